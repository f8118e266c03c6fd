//! Runs each kernel once on a Cortex-M4F, in `f32`, for `./cycles` to count.

#![no_std]
#![no_main]

mod learners;
mod networks;
mod sliced;
mod slices;

use core::hint::black_box;

use firmware::Random;
use policy_kernels::random;
use rand_core::SeedableRng;

const MEMORY_LEN: usize = 200_000;

#[cortex_m_rt::entry]
fn start() -> ! {
    static mut MEMORY: [f32; MEMORY_LEN] = [0.0; MEMORY_LEN];
    let groups = [
        slices::arithmetic,
        slices::layouts,
        networks::dense,
        networks::policies,
        |_: &mut Bench| firmware::integer::rows(),
        learners::sac,
        learners::td3,
        learners::dqn,
        learners::ppo,
        learners::stream,
        learners::adapter,
        sliced::sac,
        sliced::td3,
        sliced::dqn,
        sliced::ppo,
    ];
    firmware::exit(
        groups.into_iter().try_for_each(|group| {
            group(&mut Bench { memory: MEMORY, rng: Random::seed_from_u64(0) })
        }),
    )
}

/// The memory and the random numbers for one group of rows.
struct Bench<'a> {
    memory: &'a mut [f32],
    rng: Random,
}

impl<'a> Bench<'a> {
    /// Values from −2 to 2, whose length the compiler cannot see.
    fn values(&mut self, len: usize) -> &'a mut [f32] {
        let values = self.memory.split_off_mut(..len).expect("MEMORY_LEN is large enough");
        values.fill_with(|| random::uniform(-2.0, 2.0, &mut self.rng));
        black_box(values)
    }
}
