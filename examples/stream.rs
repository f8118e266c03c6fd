//! Learns from each step once, with no replay, in under 10 KB.

mod common;

use std::process::ExitCode;

use common::{Outcome, Random};
use lexopt::ValueExt;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Shape, Stream, StreamConfig};
use policy_kernels::linalg::Activation::{Identity, LeakyRelu};
use policy_kernels::nn::{Hidden, Layer};
use rand_core::SeedableRng;

const fn layers(width: usize) -> [Layer; 4] {
    let (dense, norm) = (Layer::dense(width, Identity), Layer::plain_norm(LeakyRelu(0.01)));
    [dense, norm, dense, norm]
}

const ACTOR: Hidden = Hidden::of(&layers(12));
const CRITIC: Hidden = Hidden::of(&layers(14));

/// What a run gives.
struct Run {
    returns: Vec<f32>,
    mean_return: f32,
    state_bytes: usize,
}

fn main() -> ExitCode {
    common::report(|| {
        let (mut task, mut seed, mut json) = ("pendulum".to_owned(), 0, false);
        common::parse_arguments(
            "stream [--task pendulum|cartpole] [--seed N] [--json]",
            |name, value| {
                match name {
                    "task" => task = value()?.string()?,
                    "seed" => seed = value()?.parse()?,
                    "json" => json = true,
                    _ => return Ok(false),
                }
                Ok(true)
            },
        )?;
        let Run { returns, mean_return, state_bytes } = match task.as_str() {
            "pendulum" => pendulum(&mut Random::seed_from_u64(seed))?,
            "cartpole" => cartpole(&mut Random::seed_from_u64(seed))?,
            other => {
                return Err(
                    format!("--task: expected pendulum or cartpole, found {other:?}").into()
                );
            }
        };
        if json {
            println!(
                "{}",
                serde_json::json!({ "task": task, "mean_return": mean_return, "state_bytes": state_bytes })
            );
        } else {
            common::print_curve(&returns);
            println!("mean return of 100 fresh episodes: {mean_return:.1}, in {state_bytes} bytes");
        }
        Ok(())
    })
}

fn pendulum(rng: &mut Random) -> Outcome<Run> {
    const SHAPE: Shape = Shape { critic: CRITIC, ..Shape::new(3, 1, ACTOR, 1) };
    const STEPS: usize = 200_000;
    let mut memory = [0.0_f32; Stream::<f32>::memory_len(&SHAPE)];
    let state_bytes = size_of_val(&memory) + size_of::<Stream<f32>>();
    let config = StreamConfig { gamma: 0.98, ..Default::default() };
    let mut stream =
        Stream::continuous(&mut memory, SHAPE, Bounds::new(&[-2.0], &[2.0])?, config, rng)?;

    let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
    let (mut observation, mut returns, mut earned) = (pendulum.reset(rng), Vec::new(), 0.0);
    for count in 0..STEPS {
        // Rates that fall to 0 from twice the defaults leave a steadier policy at the end.
        let share = 2.0 * (STEPS - count) as f32 / STEPS as f32;
        stream.config.actor_rate = share * config.actor_rate;
        stream.config.critic_rate = share * config.critic_rate;
        stream.explore(&mut torque, &observation, rng)?;
        let step = pendulum.step(torque[0])?;
        stream.learn(step.outcome())?;
        (observation, earned) = (step.observation, earned + step.reward);
        if step.is_last() {
            returns.push(std::mem::take(&mut earned));
            observation = pendulum.reset(rng);
        }
    }
    let mean_return =
        common::mean_return(pendulum, 100, rng, |torque, seen| stream.act(torque, seen))?;
    Ok(Run { returns, mean_return, state_bytes })
}

fn cartpole(rng: &mut Random) -> Outcome<Run> {
    const SHAPE: Shape = Shape { critic: CRITIC, ..Shape::new(4, 2, ACTOR, 1) };
    let mut memory = [0.0_f32; Stream::<f32>::memory_len(&SHAPE)];
    let state_bytes = size_of_val(&memory) + size_of::<Stream<f32>>();
    let mut stream = Stream::discrete(&mut memory, SHAPE, StreamConfig::default(), rng)?;

    let returns = common::balance(100_000, rng, |cart, _, rng| {
        let step = cart.step(stream.explore(&cart.state, rng)?)?;
        stream.learn(step.outcome()).map(|_| step.is_last())
    })?;
    let mean_return = common::mean_balance(rng, |seen| stream.act(seen))?;
    Ok(Run { returns, mean_return, state_bytes })
}
