//! A policy from Stable-Baselines3 goes on learning under the default settings.

use policy_kernels::envs::Pendulum;
use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Sac, SacConfig};
use policy_kernels::linalg::Activation;
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::replay::{Action, Replay};
use policy_kernels::safetensors::{Document, File};

use super::TRAINED;
use super::recipes::torques;
use super::robot::Robot;
use crate::support::agents::memory;
use crate::support::{assert_close, rng, transition};

/// A bare state dict, which holds no temperature.
const TRAINED_SAC: &[u8] = include_bytes!("../../../examples/models/pendulum_sac.safetensors");

fn load(
    config: SacConfig<f32>,
    normalization: Normalization<'static, f32>,
) -> (Sac<'static, f32>, Replay<'static, f32>) {
    let file = File::parse(TRAINED_SAC).unwrap();
    let saved = StateDict::new(file, Algorithm::Sac, Activation::Relu, normalization).unwrap();
    let saved = Box::leak(Box::new(saved));
    let (shape, rng) = (saved.shape(100).unwrap(), &mut rng(0));
    let learner = memory(Sac::<f32>::memory_len(&shape));
    let mut sac = Sac::new(learner, shape, torques(), config, rng).unwrap();
    saved.load(sac.model_mut()).unwrap();
    (sac, Replay::new(memory(100_000), shape.replay(10_000)).unwrap())
}

#[test]
#[ignore = "trains"]
fn a_loaded_sac_does_not_collapse() {
    // With rewards a hundredth as large, α = 1 outweighs them as it does on a balancing task.
    let worst_score = |config| {
        let (mut sac, replay) = load(config, Normalization::None);
        let mut weights = sac.model().weights().to_vec();
        let (critic, last_layer, end) = (5 * 32 + 33 * 32 + 33, 33, weights.len() - 1);
        for end in [end - critic, end] {
            weights[end - last_layer..end].iter_mut().for_each(|weight| *weight *= 0.01);
        }
        sac.model_mut().set_weights(&weights).unwrap();
        let export = without_notes(&sac);
        let file = File::parse(&export).unwrap();
        let saved = StateDict::new(file, Algorithm::Sac, Activation::Relu, Normalization::None);
        saved.unwrap().load(sac.model_mut()).unwrap();

        let mut robot =
            Robot::new(Box::new((sac, replay)), Pendulum::default(), |_| (0.0, 0.0), rng(1));
        let shrink = |_, readings: &mut super::robot::Readings| readings.reward *= 0.01;
        robot.run_with(2_000, shrink).schedule = |_| (3e-4, 0.0);
        (0..8).map(|_| robot.run_with(500, shrink).score()).fold(0.0, f32::min)
    };
    let held_at_1 = SacConfig { learn_temperature: false, ..Default::default() };
    let [default, at_1] = [SacConfig::default(), held_at_1].map(worst_score);
    assert!(default > TRAINED && at_1 < 2.0 * TRAINED, "{default} {at_1}");
}

/// The learner's state dict as Python's `save_file` writes it.
fn without_notes(sac: &Sac<'_, f32>) -> Vec<u8> {
    let mut bytes = vec![0; 100_000];
    let len = sac.model().state_dict().write_to(&mut bytes).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes[..len]).unwrap().tensors();
    safetensors::serialize(tensors, None).unwrap()
}

#[test]
fn a_missing_temperature_suits_the_rewards_unless_the_user_chose_one() {
    let chosen = SacConfig { initial_temperature: 0.3, ..Default::default() };
    for (config, alpha) in [(SacConfig::default(), 0.08), (chosen, 0.3)] {
        let (mut sac, mut replay) = load(config, Normalization::None);
        sac.store(&mut replay, transition(&[1.0, 0.0, 0.0], Action::Continuous(&[0.0]), -8.0))
            .unwrap();
        assert_close(&[sac.update(&mut replay, &mut rng(0)).unwrap().alpha], &[alpha], 1e-6);
    }
}

#[test]
fn clips_may_be_infinite_as_isaac_lab_sets_them() {
    let config =
        Config { clip_observation: f32::INFINITY, clip_reward: f32::INFINITY, ..Config::default() };
    let observations = Statistics { mean: &[0.0; 3], variance: &[1.0; 3], count: 1e6 };
    let returns = Statistics { mean: &[0.0], variance: &[1.0], count: 1e6 };
    let (mut sac, mut replay) =
        load(SacConfig::default(), Normalization::VecNormalize { config, observations, returns });
    let mut values = [20.0, 20.0, 20.0];
    sac.model().normalizer().normalize_observations(&mut values).unwrap();
    sac.model().normalizer().normalize_rewards(&mut values).unwrap();
    assert_eq!(values, [20.0; 3]);

    // With no clip to tame it, a wild observation is left out.
    for seen in [[1.0, 0.0, 0.0], [1.0, 0.0, 1e9]] {
        sac.store(&mut replay, transition(&seen, Action::Continuous(&[0.0]), -1.0)).unwrap();
    }
    assert!(sac.update(&mut replay, &mut rng(0)).unwrap().critic < 1e4);
    let mut bytes = vec![0; 100_000];
    sac.model().state_dict().write_to(&mut bytes).unwrap();
    StateDict::open(File::parse(&bytes).unwrap(), &mut [0.0; 10])
        .unwrap()
        .load(sac.model_mut())
        .unwrap();
    assert_eq!(sac.model().normalizer().config, config);
}
