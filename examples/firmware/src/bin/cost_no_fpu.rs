//! Runs policies once on a Cortex-M0, which has no FPU, for `./cycles` to count.

#![no_std]
#![no_main]

use core::hint::black_box;

use firmware::measure;
use policy_kernels::Error;
use policy_kernels::linalg::Activation::Relu;
use policy_kernels::nn::{Hidden, Mlp};
use policy_kernels::policy::{Head, Policy};

const ACTOR: Mlp = Mlp::new(13, Hidden::new(&[64, 64], Relu), 4);

/// The weights outgrow this chip's RAM, so they lie in flash.
static WEIGHTS: [f32; ACTOR.parameter_len()] = scattered(0.2);

#[cortex_m_rt::entry]
fn start() -> ! {
    firmware::exit(soft_float().and_then(|()| firmware::integer::rows()))
}

fn soft_float() -> Result<(), Error> {
    let policy = Policy::new(black_box(ACTOR), &WEIGHTS, Head::Plain, None)?;
    let (observation, mut scratch) = (scattered::<13>(2.0), [0.0; ACTOR.acting_len()]);
    measure("inference_13_64_64_4", || policy.act(&mut [0.0; 4], &observation, &mut scratch))
}

/// Values that are spread evenly within `±bound`, in no order.
const fn scattered<const N: usize>(bound: f32) -> [f32; N] {
    let (mut values, mut index) = ([0.0; N], 0);
    while index < N {
        let turn = (index as u32 + 1).pow(2).wrapping_mul(0x9e37_79b9) as i32;
        values[index] = bound * turn as f32 / i32::MAX as f32;
        index += 1;
    }
    values
}
