//! Balances a pole with double DQN, using LAP and a shaped reward, or with PPO.

mod common;

use std::process::ExitCode;

use common::{Outcome, Random};
use lexopt::ValueExt;
use policy_kernels::learn::{Dqn, DqnConfig, Ppo, PpoConfig, Rollout, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::replay::{Action, PrioritizedReplay, Priority, Transition};
use policy_kernels::reward::{Terminal, pbrs};
use rand_core::SeedableRng;

const STEPS: usize = 60_000;

fn main() -> ExitCode {
    common::report(|| {
        let (mut algorithm, mut seed, mut json) = ("dqn".to_owned(), 0, false);
        common::parse_arguments(
            "cartpole [--algorithm dqn|ppo] [--seed N] [--json]",
            |name, value| {
                match name {
                    "algorithm" => algorithm = value()?.string()?,
                    "seed" => seed = value()?.parse()?,
                    "json" => json = true,
                    _ => return Ok(false),
                }
                Ok(true)
            },
        )?;
        let (returns, mean_return) = match algorithm.as_str() {
            "dqn" => dqn(&mut Random::seed_from_u64(seed))?,
            "ppo" => ppo(&mut Random::seed_from_u64(seed))?,
            other => {
                return Err(format!("--algorithm: expected dqn or ppo, found {other:?}").into());
            }
        };
        if json {
            println!(
                "{}",
                serde_json::json!({ "algorithm": algorithm, "mean_return": mean_return })
            );
        } else {
            common::print_curve(&returns);
            println!(
                "mean return of 100 fresh episodes, after {STEPS} steps of {algorithm}: {mean_return:.1}"
            );
        }
        Ok(())
    })
}

/// Highest with the pole upright and the cart in the middle.
fn potential([position, _, angle, _]: [f32; 4]) -> f32 {
    -position.abs() - 10.0 * angle.abs()
}

fn dqn(rng: &mut Random) -> Outcome<(Vec<f32>, f32)> {
    const SHAPE: Shape = Shape::new(4, 2, Hidden::new(&[64, 64], Activation::Relu), 64);
    // A cart drifts off the track slowly, so the horizon must be long. One push then matters so
    // little that the gap between the two actions' values needs widening.
    let config = DqnConfig { gamma: 0.995, gap_widening: 0.5, ..DqnConfig::default() };
    let mut memory = vec![0.0; Dqn::<f32>::memory_len(&SHAPE)];
    let mut dqn = Dqn::new(&mut memory, SHAPE, config, rng)?;
    let mut memory = vec![0.0; PrioritizedReplay::<f32>::memory_len(SHAPE.discrete_replay(STEPS))];
    let mut replay = PrioritizedReplay::new(
        &mut memory,
        SHAPE.discrete_replay(STEPS),
        // The Huber loss all but ignores the rare step on which the pole falls. At an α of 1, LAP
        // draws that step so much more often that it counts in full.
        Priority::Lap { alpha: 1.0 },
    )?;

    let returns = common::balance(STEPS, rng, |cart, remaining, rng| {
        let observation = cart.state;
        let action = dqn.explore(&observation, (5.0 * remaining - 4.0).max(0.02), rng)?;
        let step = cart.step(action)?;
        let (mut shaped, potentials) = ([0.0], [observation, step.observation].map(potential));
        pbrs(
            &mut shaped,
            &[step.reward],
            &potentials[..1],
            &potentials[1..],
            &[step.terminated],
            config.gamma,
            Terminal::ZeroPotential,
        )?;
        dqn.store(
            &mut replay,
            Transition { reward: shaped[0], ..step.after(&observation, Action::Discrete(action)) },
        )?;
        dqn.config.optimizer.learning_rate = 5e-3 * remaining;
        dqn.update(&mut replay, rng)?;
        Ok(step.is_last())
    })?;
    Ok((returns, common::mean_balance(rng, |seen| dqn.act(seen))?))
}

fn ppo(rng: &mut Random) -> Outcome<(Vec<f32>, f32)> {
    const SHAPE: Shape = Shape::new(4, 2, Hidden::new(&[64, 64], Activation::Tanh), 64);
    let mut memory = vec![0.0; Ppo::<f32>::memory_len(&SHAPE)];
    let mut ppo = Ppo::discrete(&mut memory, SHAPE, PpoConfig::default(), rng)?;
    let mut memory = vec![0.0; Rollout::<f32>::memory_len(SHAPE.discrete_replay(1_024))];
    let mut rollout = Rollout::new(&mut memory, SHAPE.discrete_replay(1_024))?;

    let returns = common::balance(STEPS, rng, |cart, _, rng| {
        let step = cart.step(ppo.explore(&cart.state, &mut rollout, rng)?)?;
        ppo.store(&mut rollout, step.outcome())?;
        if rollout.is_full() {
            ppo.update(&mut rollout, rng)?;
        }
        Ok(step.is_last())
    })?;
    Ok((returns, common::mean_balance(rng, |seen| ppo.act(seen))?))
}
