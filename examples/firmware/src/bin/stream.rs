//! Learns Pendulum from scratch with the streaming learner, in a Cortex-M0's 16 KB of RAM.

#![no_std]
#![no_main]

use firmware::{Random, STREAM};
use policy_kernels::Error;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Stream, StreamConfig};
use rand_core::SeedableRng;
use semihosting::println;

const MEMORY_LEN: usize = Stream::<f32>::memory_len(&STREAM);
const EPISODES: u32 = if cfg!(feature = "short") { 4 } else { 1_000 };

#[cortex_m_rt::entry]
fn start() -> ! {
    static mut MEMORY: [f32; MEMORY_LEN] = [0.0; MEMORY_LEN];
    firmware::exit(train(MEMORY))
}

fn train(memory: &mut [f32]) -> Result<(), Error> {
    let (rng, config) =
        (&mut Random::seed_from_u64(0), StreamConfig { gamma: 0.98, ..Default::default() });
    let mut stream =
        Stream::continuous(memory, STREAM, Bounds::new(&[-2.0], &[2.0])?, config, rng)?;
    let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
    for episode in 0..EPISODES {
        let share = 2.0 * (EPISODES - episode) as f32 / EPISODES as f32;
        stream.config.actor_rate = share * config.actor_rate;
        stream.config.critic_rate = share * config.critic_rate;
        let (mut observation, mut earned) = (pendulum.reset(rng), 0.0);
        for _ in 0..Pendulum::<f32>::STEPS {
            stream.explore(&mut torque, &observation, rng)?;
            let step = pendulum.step(torque[0])?;
            stream.learn(step.outcome())?;
            (observation, earned) = (step.observation, earned + step.reward);
        }
        if episode % 100 == 99 {
            println!("episode {} return {}", episode + 1, earned as i32);
        }
    }
    println!("updates {}", stream.model().updates());
    firmware::print_score(rng, |torque, seen| stream.act(torque, seen))?;
    firmware::print_memory();
    Ok(())
}
