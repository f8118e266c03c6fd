//! Learns Pendulum from scratch with SAC, in an STM32F405's 192 KB of RAM.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use firmware::Random;
use policy_kernels::Error;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::replay::{self, Action, Replay};
use rand_core::SeedableRng;
use semihosting::println;

const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[32, 32], Activation::Relu), 40);
const REPLAY: replay::Shape = SHAPE.replay(1_700);
const LEARNER_LEN: usize = Sac::<f32>::memory_len(&SHAPE);
const REPLAY_LEN: usize = Replay::<f32>::memory_len(REPLAY);
const EPISODES: u32 = if cfg!(feature = "short") { 2 } else { 50 };

/// Start-up code zeroes only the main RAM, so `start` zeroes this.
#[unsafe(link_section = ".ccm")]
static mut REPLAY_MEMORY: MaybeUninit<[f32; REPLAY_LEN]> = MaybeUninit::uninit();

#[cortex_m_rt::entry]
fn start() -> ! {
    // `entry` turns this into a `&'static mut`.
    static mut LEARNER_MEMORY: [f32; LEARNER_LEN] = [0.0; LEARNER_LEN];

    let replay_memory = (&raw mut REPLAY_MEMORY).cast::<[f32; REPLAY_LEN]>();
    // SAFETY: `start` runs once, nothing else names this static, and zero bytes are a valid `f32`.
    let replay_memory = unsafe {
        replay_memory.write_bytes(0, 1);
        &mut *replay_memory
    };
    firmware::exit(train(LEARNER_MEMORY, replay_memory))
}

fn train(learner_memory: &mut [f32], replay_memory: &mut [f32]) -> Result<(), Error> {
    let mut rng = Random::seed_from_u64(0);
    let config = SacConfig { tau: 0.01, optimizer: AdamConfig::new(3e-3), ..SacConfig::default() };
    let mut sac = Sac::new(learner_memory, SHAPE, Bounds::new(&[-2.0], &[2.0])?, config, &mut rng)?;
    let mut replay = Replay::new(replay_memory, REPLAY)?;
    let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);

    for episode in 1..=EPISODES {
        let (mut observation, mut earned) = (pendulum.reset(&mut rng), 0.0);
        for _ in 0..Pendulum::<f32>::STEPS {
            sac.explore(&mut torque, &observation, &mut rng)?;
            let step = pendulum.step(torque[0])?;
            sac.store(&mut replay, step.after(&observation, Action::Continuous(&torque)))?;
            sac.update(&mut replay, &mut rng)?;
            (observation, earned) = (step.observation, earned + step.reward);
        }
        println!("episode {episode} return {}", earned as i32);
    }

    let mut earned = 0.0;
    for _ in 0..100 {
        pendulum.reset(&mut rng);
        for _ in 0..Pendulum::<f32>::STEPS {
            sac.act(&mut torque, &pendulum.observation())?;
            earned += pendulum.step(torque[0])?.reward;
        }
    }
    println!("mean_return {:.1}", earned / 100.0);
    print_memory();
    Ok(())
}

fn print_memory() {
    // The memory map defines these. The first two are sizes, which it can give only as addresses.
    unsafe extern "C" {
        static _flash_used: u8;
        static _ram_used: u8;
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (bottom, top) = (&raw const _stack_end, &raw const _stack_start);
    let words = (top.addr() - bottom.addr()) / 4;
    // SAFETY: each word is within the stack, which start-up code painted.
    let untouched = (0..words).take_while(|&word| unsafe { bottom.wrapping_add(word).read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE);
    let peak = 4 * (words - untouched.count());
    println!("flash_bytes {}", (&raw const _flash_used).addr());
    println!("ram_bytes {}", (&raw const _ram_used).addr());
    println!("peak_stack_bytes {peak}");
    assert!(peak < 4 * words, "the stack overflowed");
}
