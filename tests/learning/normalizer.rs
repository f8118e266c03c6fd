//! Running statistics, and the normaliser against a run of Stable-Baselines3's `VecNormalize`.

use crate::support::{Number, assert_close, assert_refused, fixture, numbers};
use policy_kernels::normalizer::{Config, Moments, Normalizer, Statistics};

crate::in_both_precisions!(the_normalizer_matches_vec_normalize);

fn the_normalizer_matches_vec_normalize<T: Number>() {
    let (of, mut memory) = (T::from_f64, vec![T::zero(); Normalizer::<T>::memory_len(4)]);
    let config = Config {
        clip_observation: of(2.0),
        clip_reward: of(5.0),
        gamma: of(0.9),
        ..Config::default()
    };
    let mut normalizer = Normalizer::new(&mut memory, 4, config).unwrap();
    for step in fixture("policies")["vec_normalize"].as_array().unwrap() {
        let (mut seen, mut reward) = (numbers::<T>(&step["seen"]), [T::one()]);
        normalizer.observe(&seen, reward[0], step["ended"] == true).unwrap();
        normalizer.normalize_observations(&mut seen).unwrap();
        normalizer.normalize_rewards(&mut reward).unwrap();
        // SB3 rounds its results to `f32`.
        assert_close(&seen, &numbers(&step["observation"]), 1e-6);
        assert_close(&reward, &numbers(&step["reward"]), 1e-6);
    }
}

#[test]
fn f32_keeps_a_small_variance_beside_a_large_mean() {
    let mut memory = [0.0_f32; 6];
    let mut moments = Moments::new(&mut memory, 1).unwrap();
    moments.update(&[10_000.0, 10_001.0, 10_002.0]).unwrap();
    assert_close(&[moments.statistics().variance[0].sqrt()], &[0.8165], 1e-5);
}

#[test]
fn f32_keeps_following_the_data_after_many_rows() {
    let mut memory = [0.0_f32; 6];
    let mut moments = Moments::new(&mut memory, 1).unwrap();
    moments.set(Statistics { mean: &[1.0], variance: &[1.0], count: 1e8 }).unwrap();
    moments.update(&vec![2.0; 1_000_000]).unwrap();
    let Statistics { mean, count, .. } = moments.statistics();
    assert_close(&[mean[0], count], &[102.0 / 101.0, 1.01e8], 1e-6);
}

#[test]
fn bad_input_and_a_frozen_normalizer_change_nothing() {
    let mut memory = [0.0_f32; Normalizer::<f32>::memory_len(2)];
    assert_refused(
        "epsilon",
        Normalizer::new(&mut memory, 2, Config { epsilon: 0.0, ..Config::default() }),
    );
    let mut normalizer = Normalizer::new(&mut memory, 2, Config::default()).unwrap();
    let before = format!("{:?}", (&normalizer.observations, &normalizer.returns));
    assert_refused("observation", normalizer.observe(&[1.0, f32::NAN], 1.0, false));
    assert_refused("observation", normalizer.observe(&[1.0], 1.0, false));
    assert_refused("reward", normalizer.observe(&[1.0, 1.0], 1e30, false));
    assert_refused(
        "variance",
        normalizer.returns.set(Statistics { mean: &[5.0], variance: &[-1.0], count: 1.0 }),
    );
    normalizer.config.training = false;
    normalizer.observe(&[1.0, 1.0], 1.0, false).unwrap();
    assert_eq!(format!("{:?}", (&normalizer.observations, &normalizer.returns)), before);
}
