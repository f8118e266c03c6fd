//! Inputs and assertions that the kernel tests share.

pub(super) use std::prelude::rust_2024::*;
pub(super) use std::{format, vec};

pub(super) use rand::{RngExt, SeedableRng};
pub(super) use rand_xoshiro::Xoshiro256PlusPlus as Random;

pub(super) use crate::simd::guarded::{Guarded, PLACES, Place};
pub(super) use crate::{Domain, Error, Real, backend};

pub(super) const INF: f64 = f64::INFINITY;
pub(super) const NAN: f64 = f64::NAN;

pub(super) fn rng(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// Every length to past twice the widest unroll, then some at which a sweep first aligns itself.
pub(super) fn lengths() -> impl Iterator<Item = usize> {
    (0..=140).chain([255, 256, 257, 511, 512, 513, 600, 1031])
}

pub(super) fn narrow<T: Real>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

pub(super) fn widen<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64()).collect()
}

pub(super) fn bits<T: Real>(values: &[T]) -> Vec<u64> {
    values
        .iter()
        .map(|value| if value.to_f64().is_nan() { u64::MAX } else { value.to_bits() })
        .collect()
}

pub(super) fn uniform<T: Real>(len: usize, reach: f64, rng: &mut Random) -> Vec<T> {
    (0..len).map(|_| T::of(rng.random_range(-reach..reach))).collect()
}

/// Asserts agreement to within `epsilons` of `T`'s precision, relative to `1 + |expected|`.
#[track_caller]
pub(super) fn assert_close<T: Real>(found: &[T], expected: &[f64], epsilons: f64) {
    assert_within(found, expected, epsilons * T::EPSILON.to_f64());
}

#[track_caller]
pub(super) fn assert_within<T: Real>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (i, (found, &expected)) in widen(found).into_iter().zip(expected).enumerate() {
        let agrees = match T::of(expected).to_f64() {
            special if !special.is_finite() => {
                found == special || (found.is_nan() && special.is_nan())
            }
            _ => (found - expected).abs() <= tolerance * (1.0 + expected.abs()),
        };
        assert!(agrees, "{found} is not {expected}, at {i}, on {}", backend());
    }
}

/// Asserts that `call` is refused on account of `argument`, and leaves its output alone.
#[track_caller]
pub(super) fn assert_refused<T: Real, R>(
    argument: &str,
    len: usize,
    call: impl FnOnce(&mut [T]) -> Result<R, Error>,
) {
    let before = vec![T::of(7.0); len];
    let mut out = before.clone();
    let message = call(&mut out).err().expect("the call should be refused").to_string();
    assert!(message.starts_with(&format!("{argument}: expected")), "{message}");
    assert_eq!(out, before);
}

/// Says that a test could not run. The harness would hide `eprintln!` in a test that passes.
pub(super) fn say_skipped(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    let line = format!("SKIPPED {test}: {reason}\n");
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

/// Settings for a property test that gives the same cases on every run.
pub(super) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

pub(super) fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub(super) fn elu(x: f64) -> f64 {
    if x > 0.0 { x } else { x.exp_m1() }
}

/// The standard normal distribution function.
pub(super) fn phi(x: f64) -> f64 {
    0.5 * libm::erfc(-x * core::f64::consts::FRAC_1_SQRT_2)
}

/// The argument of `tanh` in GELU's approximation.
pub(super) fn gelu_angle(x: f64) -> f64 {
    core::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)
}
