//! A policy from Stable-Baselines3 goes on learning under the default settings.

use policy_kernels::envs::Pendulum;
use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Model, Sac, SacConfig};
use policy_kernels::linalg::Activation;
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::replay::{Action, Replay};
use policy_kernels::safetensors::{Document, File};

use super::TRAINED;
use super::recipes::{Setup, torques};
use super::robot::{Readings, Robot};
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
    let worst_score = |held_at: Option<f32>| {
        let (mut sac, replay) = load(SacConfig::default(), Normalization::None);
        let mut weights = sac.model().weights().to_vec();
        let (critic, last_layer, end) = (5 * 32 + 33 * 32 + 33, 33, weights.len() - 1);
        for end in [end - critic, end] {
            weights[end - last_layer..end].iter_mut().for_each(|weight| *weight *= 0.01);
        }
        sac.model_mut().set_weights(&weights).unwrap();
        let export = without_notes(sac.model());
        sac.set_temperature(1.0).unwrap();
        load_bare(&export, sac.model_mut());
        sac.config.learn_temperature = held_at.is_none();
        held_at.inspect(|&alpha| sac.set_temperature(alpha).unwrap());

        let mut robot =
            Robot::new(Box::new((sac, replay)), Pendulum::default(), |_| (3e-4, 0.0), rng(1));
        let shrink = |_, readings: &mut Readings| readings.reward *= 0.01;
        (0..12).map(|_| robot.run_with(500, shrink).score()).fold(0.0, f32::min)
    };
    let [default, at_1] = [None, Some(1.0)].map(worst_score);
    assert!(default > TRAINED && at_1 < 2.0 * TRAINED, "{default} {at_1}");
}

fn load_bare(bytes: &[u8], model: &mut Model<'_, f32>) {
    let file = File::parse(bytes).unwrap();
    let saved = StateDict::new(file, Algorithm::Sac, Activation::Relu, Normalization::None);
    saved.unwrap().load(model).unwrap();
}

/// The learner's state dict as Python's `save_file` writes it.
fn without_notes(model: &Model<'_, f32>) -> Vec<u8> {
    let mut bytes = vec![0; 200_000];
    let len = model.state_dict().write_to(&mut bytes).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes[..len]).unwrap().tensors();
    safetensors::serialize(tensors, None).unwrap()
}

#[test]
#[ignore = "trains"]
fn a_missing_temperature_is_estimated() {
    let alpha = |robot: &mut Robot| robot.agent.model().parameters().last().unwrap().exp();
    for held in [0.03, 0.3] {
        let config =
            SacConfig { initial_temperature: held, learn_temperature: false, ..Default::default() };
        let mut trained = Setup::default().sac_on(Pendulum::default(), 3, config);
        let export = without_notes(trained.run(20_000).agent.model());
        // The estimate depends on the first episodes, and errs low after quiet ones.
        let mut found = [0, 1, 2, 3, 4].map(|seed| {
            let mut loaded = Setup { seed, ..Setup::default() }.sac();
            load_bare(&export, loaded.agent.model());
            alpha(loaded.run(300))
        });
        found.sort_by(f32::total_cmp);
        assert!(found[2] > held / 2.0 && found[4] < held * 2.0, "{found:?} for {held}");
    }
}

#[test]
fn a_temperature_that_the_user_chose_stays() {
    let (mut sac, mut replay) =
        load(SacConfig { initial_temperature: 0.3, ..Default::default() }, Normalization::None);
    sac.store(&mut replay, transition(&[1.0, 0.0, 0.0], Action::Continuous(&[0.0]), -8.0)).unwrap();
    assert_close(&[sac.update(&mut replay, &mut rng(0)).unwrap().alpha], &[0.3], 1e-6);
}

#[test]
fn holding_a_temperature_that_is_still_being_estimated_does_not_make_it_1() {
    let (mut sac, mut replay) =
        load(SacConfig { learn_temperature: false, ..Default::default() }, Normalization::None);
    sac.store(&mut replay, transition(&[1.0, 0.0, 0.0], Action::Continuous(&[0.0]), -0.5)).unwrap();
    let alphas: Vec<f32> =
        (0..310).map(|_| sac.update(&mut replay, &mut rng(0)).unwrap().alpha).collect();
    assert!(alphas.iter().all(|&alpha| alpha < 0.26) && alphas[301] == alphas[309]);
}

#[test]
fn weights_that_would_overflow_every_update_do_not_load() {
    let (mut sac, _) = load(SacConfig::default(), Normalization::None);
    let mut bytes = TRAINED_SAC.to_vec();
    let data = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    bytes[data..].as_chunks_mut().0.fill(1e14_f32.to_le_bytes());
    let saved = StateDict::new(
        File::parse(&bytes).unwrap(),
        Algorithm::Sac,
        Activation::Relu,
        Normalization::None,
    );
    assert!(
        saved.unwrap().load(sac.model_mut()).unwrap_err().to_string().contains("would overflow")
    );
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
