//! Devices with different pendulums each adapt a shared start, and Reptile merges what they learn.
//! A new device then learns faster from the merged start than from a fresh one.

mod common;

use std::process::ExitCode;

use common::{Outcome, Random};
use lexopt::ValueExt;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::weights;
use rand_core::SeedableRng;

const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[32, 32], Activation::Relu), 64);
/// Each device's mass and length.
const FLEET: [(f32, f32); 4] = [(0.7, 1.0), (1.2, 0.9), (1.0, 0.7), (0.8, 1.2)];
const NEWCOMER: (f32, f32) = (1.1, 0.8);
const ROUNDS: usize = 10;

fn pendulum((mass, length): (f32, f32)) -> Pendulum<f32> {
    Pendulum { mass, length, ..Pendulum::default() }
}

fn main() -> ExitCode {
    common::report(|| {
        let mut seed = 0;
        common::parse_arguments("fleet [--seed N]", |name, value| {
            if name == "seed" {
                seed = value()?.parse()?;
            }
            Ok(name == "seed")
        })?;
        let rng = &mut Random::seed_from_u64(seed);
        let config =
            SacConfig { tau: 0.02, optimizer: AdamConfig::new(3e-3), ..SacConfig::default() };
        let mut memory = vec![0.0; Sac::<f32>::memory_len(&SHAPE)];
        let mut device = Sac::new(&mut memory, SHAPE, Bounds::new(&[-2.0], &[2.0])?, config, rng)?;
        let fresh = device.model().weights().to_vec();
        let merged = merge(&mut device, fresh.clone(), rng)?;

        println!(
            "\nA new pendulum's return after adapting from each start:\nsteps   fresh  merged"
        );
        for episodes in [2, 3, 4] {
            let mut adapt = |start: &[f32]| -> Outcome<f32> {
                device.model_mut().set_weights(start)?;
                common::practice(&mut device, pendulum(NEWCOMER), episodes, rng)?;
                Ok(common::mean_return(pendulum(NEWCOMER), 50, rng, |torque, seen| {
                    device.act(torque, seen)
                })?)
            };
            let (from_fresh, from_merged) = (adapt(&fresh)?, adapt(&merged)?);
            println!("{:5}{from_fresh:8.0}{from_merged:8.0}", 200 * episodes);
            if from_merged <= from_fresh {
                return Err("the merged start did no better than a fresh one".into());
            }
        }
        Ok(())
    })
}

/// One learner stands in for each device in turn. Only weights pass between them.
fn merge(device: &mut Sac<'_, f32>, mut shared: Vec<f32>, rng: &mut Random) -> Outcome<Vec<f32>> {
    let (mut adapted, mut mean) = (FLEET.map(|_| shared.clone()), shared.clone());
    for round in 1..=ROUNDS {
        print!("round {round:2}, each device's mean return:");
        for (physics, adapted) in FLEET.into_iter().zip(&mut adapted) {
            device.model_mut().set_weights(&shared)?;
            let returns = common::practice(device, pendulum(physics), 8, rng)?;
            adapted.copy_from_slice(device.model().weights());
            print!("{:7.0}", returns.iter().sum::<f32>() / returns.len() as f32);
        }
        println!();
        weights::average(&mut mean, &adapted.each_ref().map(Vec::as_slice))?;
        weights::reptile(&mut shared, &mean, 0.8)?;
    }
    Ok(shared)
}
