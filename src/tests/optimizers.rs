//! Optimizers against steps recorded from PyTorch, and gradient clipping.

use serde_json::Value;

use super::support::*;
use crate::nn::{Adam, AdamConfig, Sgd, SgdConfig, WeightDecay, clip_gradient_norm};

test_everywhere!(
    steps_match_pytorch,
    a_tiny_first_gradient_moves_as_in_pytorch,
    moments_skip_the_subnormals,
    bad_input_changes_nothing,
    clipping_matches_its_formula
);

type Step<'a, T> = &'a mut dyn FnMut(&mut [T], &[T]) -> Result<(), Error>;

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

fn steps_match_pytorch<T: Real>() {
    let fixture: Value =
        serde_json::from_str(include_str!("../../tests/fixtures/optimizers.json")).unwrap();
    let check = |name: &str, step: Step<'_, T>| {
        let mut parameters = Guarded::new(&narrow::<T>(&numbers(&fixture["start"])), Place::AtEnd);
        for gradient in fixture["gradients"].as_array().unwrap() {
            step(&mut parameters, &Guarded::new(&narrow(&numbers(gradient)), Place::AtEnd))
                .unwrap();
        }
        assert_close(&parameters, &numbers(&fixture[name]), 8.0);
    };
    let (rate, decay, len) = (T::of(0.1), T::of(0.2), numbers(&fixture["start"]).len());
    let tuned = AdamConfig {
        betas: (T::of(0.5), T::of(0.8)),
        epsilon: T::of(0.01),
        weight_decay: WeightDecay::L2(decay),
        ..AdamConfig::new(rate)
    };
    let mut memory = vec![T::ONE; 2 * len];
    for (name, config) in [
        ("adam", AdamConfig::new(rate)),
        ("adam_tuned", tuned),
        ("adamw", AdamConfig::adamw(rate, decay)),
    ] {
        let mut adam = Adam::new(&mut memory, len, config).unwrap();
        check(name, &mut |parameters, gradient| adam.step(parameters, gradient));
    }
    let plain = SgdConfig { weight_decay: decay, ..SgdConfig::new(rate) };
    let damped = SgdConfig { momentum: T::of(0.9), dampening: T::of(0.3), ..plain };
    let nesterov = SgdConfig { momentum: T::of(0.9), nesterov: true, ..SgdConfig::new(rate) };
    for (name, config, len) in
        [("sgd", plain, 0), ("sgd_damped", damped, len), ("sgd_nesterov", nesterov, len)]
    {
        let mut sgd = Sgd::new(&mut memory[..len], config).unwrap();
        check(name, &mut |parameters, gradient| sgd.step(parameters, gradient));
    }
}

fn a_tiny_first_gradient_moves_as_in_pytorch<T: Real>() {
    let (mut memory, mut parameter) = ([T::ZERO; 2], [T::ZERO]);
    Adam::new(&mut memory, 1, AdamConfig::new(T::of(1e-3)))
        .unwrap()
        .step(&mut parameter, &[T::of(1e-6)])
        .unwrap();
    assert_within(&parameter, &[-9.90099e-4], 1e-9);
}

fn moments_skip_the_subnormals<T: Real>() {
    let (mut moments, mut velocity, mut parameter) = ([T::ONE; 2], [T::ONE], [T::ZERO]);
    let config = AdamConfig { betas: (T::of(0.9), T::of(0.9)), ..AdamConfig::new(T::of(1e-3)) };
    let mut adam = Adam::new(&mut moments, 1, config).unwrap();
    let mut sgd =
        Sgd::new(&mut velocity, SgdConfig { momentum: T::of(0.9), ..SgdConfig::new(T::of(1e-3)) })
            .unwrap();
    for step in 0..7_500 {
        let gradient = [T::from_count(usize::from(step == 0))];
        adam.step(&mut parameter, &gradient).unwrap();
        sgd.step(&mut parameter, &gradient).unwrap();
    }
    assert_eq!((moments, velocity), ([T::ZERO; 2], [T::ZERO]));
}

fn bad_input_changes_nothing<T: Real>() {
    let (mut moments, mut velocity) = ([T::ZERO; 80], [T::ZERO; 40]);
    let mut adam = Adam::new(&mut moments, 40, AdamConfig::new(T::ONE)).unwrap();
    let mut sgd =
        Sgd::new(&mut velocity, SgdConfig { momentum: T::of(0.5), ..SgdConfig::new(T::ONE) })
            .unwrap();
    for (bad, at) in [(T::of(NAN), 0), (T::INFINITY, 39), (T::MAX, 17)] {
        let mut values = [T::ONE; 40];
        values[at] = bad;
        assert_refused("gradient", 40, |parameters| adam.step(parameters, &values));
        assert_refused("gradient", 40, |parameters| sgd.step(parameters, &values));
        assert!(
            adam.step(&mut values, &[T::ONE; 40]).is_err()
                && sgd.step(&mut values, &[T::ONE; 40]).is_err()
        );
    }
    assert_refused("parameters", 39, |parameters| adam.step(parameters, &[T::ONE; 39]));
    assert_refused("gradient", 40, |parameters| adam.step(parameters, &[T::ONE; 39]));
    assert_refused("memory", 41, |parameters| sgd.step(parameters, &[T::ONE; 41]));
    adam.config.betas.1 = T::ONE;
    assert_refused("betas", 40, |parameters| adam.step(parameters, &[T::ONE; 40]));
    assert_eq!(adam.steps(), 0);
    assert_eq!((moments, velocity), ([T::ZERO; 80], [T::ZERO; 40]));
    assert_refused("memory", 79, |memory| Adam::new(memory, 40, AdamConfig::new(T::ONE)).map(drop));
}

fn clipping_matches_its_formula<T: Real>() {
    for len in lengths() {
        let start = uniform::<T>(len, 1.0, &mut rng(12));
        let norm = widen(&start).iter().map(|g| g * g).sum::<f64>().sqrt();
        let mut gradient = Guarded::new(&start, PLACES[len % 4]);
        assert_close(&[clip_gradient_norm(&mut gradient, T::of(3.0)).unwrap()], &[norm], 4.0);
        let factor = (3.0 / (norm + 1e-6)).min(1.0);
        assert_close(&gradient, &widen(&start).iter().map(|g| g * factor).collect::<Vec<_>>(), 4.0);
    }
    let eighth = T::MAX / T::of(8.0);
    let mut huge = [T::of(3.0) * eighth, T::of(-4.0) * eighth];
    assert_close(&[clip_gradient_norm(&mut huge, T::of(10.0)).unwrap() / eighth], &[5.0], 4.0);
    assert_close(&huge, &[6.0, -8.0], 4.0);
    assert!(clip_gradient_norm(&mut [T::ONE, T::of(NAN)], T::ONE).is_err());
    assert_refused("max_norm", 2, |gradient| clip_gradient_norm(gradient, T::ZERO));
}
