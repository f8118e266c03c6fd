//! Long runs: every seed learns, and bad sensors cost a trained learner little.

use policy_kernels::Error;
use rand::RngExt;

use super::recipes::{DQN_PRIORITY, Setup};
use super::robot::Robot;
use crate::support::rng;

const SOAK_STEPS: usize = 300_000;
const WILD: [f32; 5] = [32_768.0, -32_768.0, 65_535.0, 1e9, -1e9];

/// Replaces one value in 2,000. One channel sticks twice for 2,000 steps: where it was, then at its rail.
fn soak(robot: &mut Robot, seed: u64) {
    let (mut rng, mut held) = (rng(1_000 + seed), 0.0);
    robot.run_with(SOAK_STEPS, |step, readings| {
        let channel = &mut readings.next_observation[2];
        match step {
            100_000..102_000 => *channel = held,
            200_000..202_000 => *channel = 65_535.0,
            _ => held = *channel,
        }
        let others = [&mut readings.action, &mut readings.reward];
        for value in readings.next_observation.iter_mut().chain(others) {
            if rng.random_ratio(1, 2_000) {
                *value = WILD[rng.random_range(0..WILD.len())];
            }
        }
    });
    // A wild action is refused, and so is a raw channel for as long as it stays at its rail.
    for (step, error) in &robot.errors {
        let is_at_rail = (200_000..=202_000).contains(&(step + SOAK_STEPS - robot.steps));
        match error {
            Error::Unscaled { channel: 2, .. } if is_at_rail => {}
            _ => assert!(error.to_string().starts_with("action: "), "step {step}: {error}"),
        }
    }
    let glitches = robot.agent.model().glitches();
    assert!(glitches.observations > 400 && (100..200).contains(&glitches.rewards), "{glitches:?}");
}

fn median(mut returns: [f32; 5]) -> f32 {
    returns.sort_by(f32::total_cmp);
    returns[2]
}

/// Set `NORMALIZE` to 0 or 1 to try the setting that `setup` does not have.
fn survives(name: &str, setup: Setup, build: fn(Setup) -> Robot, training: usize) {
    let normalize = std::env::var("NORMALIZE").map_or(setup.normalize, |switch| switch == "1");
    let [clean, soaked] = [false, true].map(|is_soaked| {
        [0, 1, 2, 3, 4].map(|seed| {
            let mut robot = build(Setup { seed, normalize, ..setup });
            robot.run(training);
            match is_soaked {
                true => soak(&mut robot, seed),
                false => assert_eq!(robot.run(SOAK_STEPS).errors, []),
            }
            robot.score()
        })
    });
    println!("{name}, normaliser {normalize}: clean {clean:.0?}, soaked {soaked:.0?}");
    assert!(median(soaked) >= median(clean) - 0.15 * median(clean).abs());
    assert!(median(clean) > if name == "DQN" { 475.0 } else { super::TRAINED });
}

const NORMALIZED: Setup = Setup { seed: 0, normalize: true, priority: None, extra_channels: 0 };

#[test]
#[ignore = "trains"]
fn sac_survives_a_soak() {
    survives("SAC", Setup::default(), Setup::sac, Setup::SAC_STEPS);
}

#[test]
#[ignore = "trains"]
fn td3_survives_a_soak() {
    survives("TD3", NORMALIZED, Setup::td3, Setup::TD3_STEPS);
}

#[test]
#[ignore = "trains"]
fn ppo_survives_a_soak() {
    survives("PPO", NORMALIZED, Setup::ppo, Setup::PPO_STEPS);
}

#[test]
#[ignore = "trains"]
fn the_streaming_learner_survives_a_soak() {
    survives("Stream", NORMALIZED, Setup::stream, Setup::STREAM_STEPS);
}

#[test]
#[ignore = "trains"]
fn dqn_survives_a_soak() {
    survives(
        "DQN",
        Setup { priority: DQN_PRIORITY, ..Setup::default() },
        Setup::dqn,
        Setup::DQN_STEPS,
    );
}

#[test]
#[ignore = "trains"]
fn ppo_learns_pendulum_from_every_seed() {
    let returns: Vec<f32> = (0..14)
        .map(|seed| Setup { seed, ..NORMALIZED }.ppo().run(Setup::PPO_STEPS).score())
        .collect();
    println!("PPO on Pendulum: {returns:.0?}");
    assert!(returns.iter().all(|&mean| mean >= -250.0));
}

#[test]
#[ignore = "trains"]
fn td3_learns_pendulum() {
    let returns = [0, 1, 2, 3, 4]
        .map(|seed| Setup { seed, ..Setup::default() }.td3().run(Setup::TD3_STEPS).score());
    println!("TD3 on Pendulum: {returns:.0?}");
    assert!(median(returns) >= -180.0);
}
