//! Trains SAC to swing up a pendulum.

mod common;

use std::process::ExitCode;
use std::time::Instant;

use common::{Outcome, Random};
use lexopt::ValueExt;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::replay::{Action, CompactReplay};
use rand_core::SeedableRng;

const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[64, 64], Activation::Relu), 100);
/// This takes two fifths off the learner's memory. A PC is faster with the whole batch at once.
const MICRO_BATCH: usize = 20;
const STEPS: usize = 10_000;
const RANDOM_STEPS: usize = 100;

fn main() -> ExitCode {
    common::report(|| {
        let (mut seed, mut rows, mut json) = (0, MICRO_BATCH, false);
        common::parse_arguments(
            "pendulum [--seed N] [--micro-batch ROWS] [--json]",
            |name, value| {
                match name {
                    "seed" => seed = value()?.parse()?,
                    "micro-batch" => rows = value()?.parse()?,
                    "json" => json = true,
                    _ => return Ok(false),
                }
                Ok(true)
            },
        )?;
        train(seed, SHAPE.with_micro_batch(rows), json)
    })
}

fn train(seed: u64, shape: Shape, json: bool) -> Outcome {
    // Firmware would declare these two as zeroed statics.
    let mut learner_memory = vec![0.0_f32; Sac::<f32>::memory_len(&shape)];
    let mut replay_memory = vec![0.0_f32; CompactReplay::<f32>::memory_len(shape.replay(STEPS))];
    let memory_bytes = size_of_val(&*learner_memory) + size_of_val(&*replay_memory);

    let mut rng = Random::seed_from_u64(seed);
    let bounds = Bounds::new(&[-2.0], &[2.0])?;
    let config = SacConfig { optimizer: AdamConfig::new(1e-3), ..SacConfig::default() };
    let mut sac = Sac::new(&mut learner_memory, shape, bounds, config, &mut rng)?;
    let mut replay = CompactReplay::<f32>::new(&mut replay_memory, shape.replay(STEPS))?;
    let state_bytes = memory_bytes + size_of_val(&sac) + size_of_val(&replay);

    let mut pendulum = Pendulum::default();
    let (mut observation, mut torque) = (pendulum.reset(&mut rng), [0.0]);
    let (mut returns, mut earned) = (Vec::new(), 0.0);
    let start = Instant::now();
    for count in 1..=STEPS {
        let learning = count > RANDOM_STEPS;
        if learning {
            sac.explore(&mut torque, &observation, &mut rng)?;
        } else {
            bounds.sample(&mut torque, &mut rng)?;
        }
        let step = pendulum.step(torque[0])?;
        sac.store(&mut replay, step.after(&observation, Action::Continuous(&torque)))?;
        (observation, earned) = (step.observation, earned + step.reward);
        if step.is_last() {
            returns.push(std::mem::take(&mut earned));
            observation = pendulum.reset(&mut rng);
        }
        if learning {
            let losses = sac.update(&mut replay, &mut rng)?;
            if let (false, 0, Some(last)) = (json, count % 1000, returns.last()) {
                let (critic, alpha) = (losses.critic, losses.alpha);
                println!(
                    "step {count:5}  return {last:7.1}  critic loss {critic:6.2}  temperature {alpha:.3}"
                );
            }
        }
    }
    let updates = sac.model().updates();
    let update_us = start.elapsed().as_secs_f64() * 1e6 / updates as f64;

    let mean_return =
        common::mean_return(pendulum, 100, &mut rng, |torque, seen| sac.act(torque, seen))?;
    let backend = policy_kernels::backend();
    if json {
        let line = serde_json::json!({
            "backend": backend,
            "updates": updates,
            "update_us": update_us,
            "mean_return": mean_return,
            "state_bytes": state_bytes,
        });
        println!("{line}");
    } else {
        common::print_curve(&returns);
        println!(
            "{updates} updates on the {backend} path, {update_us:.0} µs each, in {state_bytes} bytes"
        );
        println!("mean return of 100 fresh episodes: {mean_return:.1}");
    }
    Ok(())
}
