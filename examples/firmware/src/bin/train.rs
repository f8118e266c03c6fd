//! Learns Pendulum from scratch with SAC, in an STM32F405's 192 KB of RAM.

#![no_std]
#![no_main]

use core::mem::MaybeUninit;

use firmware::Random;
use policy_kernels::Error;
use policy_kernels::envs::{Pendulum, Step};
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer;
use policy_kernels::replay::{self, Action, Replay};
use rand_core::SeedableRng;
use semihosting::println;

const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[24, 20], Activation::Relu), 28);
const REPLAY: replay::Shape = SHAPE.replay(3_600);
const LEARNER_LEN: usize = Sac::<f32>::memory_len(&SHAPE);
const REPLAY_LEN: usize = Replay::<f32>::memory_len(REPLAY);
const EPISODES: u32 = if cfg!(feature = "short") { 4 } else { 100 };
/// Short episodes keep the small buffer varied: most of a long one is spent standing still.
const EPISODE_STEPS: u32 = 100;

/// Start-up code zeroes only the main RAM, so `start` zeroes this.
#[unsafe(link_section = ".ccm")]
static mut LEARNER_MEMORY: MaybeUninit<[f32; LEARNER_LEN]> = MaybeUninit::uninit();

#[cortex_m_rt::entry]
fn start() -> ! {
    // `entry` turns this into a `&'static mut`.
    static mut REPLAY_MEMORY: [f32; REPLAY_LEN] = [0.0; REPLAY_LEN];

    let learner_memory = (&raw mut LEARNER_MEMORY).cast::<[f32; LEARNER_LEN]>();
    // SAFETY: `start` runs once, nothing else names this static, and zero bytes are a valid `f32`.
    let learner_memory = unsafe {
        learner_memory.write_bytes(0, 1);
        &mut *learner_memory
    };
    firmware::exit(train(learner_memory, REPLAY_MEMORY))
}

fn train(learner_memory: &mut [f32], replay_memory: &mut [f32]) -> Result<(), Error> {
    let mut rng = Random::seed_from_u64(0);
    let config = SacConfig { gamma: 0.98, tau: 0.02, ..SacConfig::default() };
    let mut sac = Sac::new(learner_memory, SHAPE, Bounds::new(&[-2.0], &[2.0])?, config, &mut rng)?;
    // So small a network learns reliably only from inputs and rewards of about unit size.
    sac.model_mut().normalizer_mut().config = normalizer::Config::default();
    let mut replay = Replay::new(replay_memory, REPLAY)?;
    let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);

    for episode in 0..EPISODES {
        sac.config.optimizer.learning_rate = 3e-3 * (EPISODES - episode) as f32 / EPISODES as f32;
        let (mut observation, mut earned) = (pendulum.reset(&mut rng), 0.0);
        for count in 1..=EPISODE_STEPS {
            sac.explore(&mut torque, &observation, &mut rng)?;
            let step = Step { truncated: count == EPISODE_STEPS, ..pendulum.step(torque[0])? };
            sac.store(&mut replay, step.after(&observation, Action::Continuous(&torque)))?;
            sac.update(&mut replay, &mut rng)?;
            (observation, earned) = (step.observation, earned + step.reward);
        }
        if episode % 10 == 9 {
            println!("episode {} return {}", episode + 1, earned as i32);
        }
    }

    firmware::print_score(&mut rng, |torque, seen| sac.act(torque, seen))?;
    firmware::print_memory();
    Ok(())
}
