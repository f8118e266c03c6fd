//! What the integration tests share.

#![allow(dead_code, reason = "each test file uses its own part")]

pub mod agents;
pub mod transport;

use policy_kernels::Real;
use policy_kernels::replay::{Action, Transition};
use rand_core::SeedableRng;
pub use rand_xoshiro::Xoshiro128PlusPlus as Random;
use serde_json::Value;

pub trait Number: Real + Into<f64> + 'static {
    fn from_f64(value: f64) -> Self;
}

impl Number for f32 {
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Number for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

pub fn rng(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub fn fixture(name: &str) -> Value {
    let path = format!("{}/tests/fixtures/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Every number in `value`, in order. Strings such as `"inf"` count, and so do flags.
pub fn numbers<T: Number>(value: &Value) -> Vec<T> {
    match value {
        Value::Array(values) => values.iter().flat_map(numbers).collect(),
        Value::String(text) => vec![T::from_f64(text.parse().unwrap())],
        Value::Bool(flag) => vec![T::from_f64((*flag).into())],
        _ => vec![T::from_f64(value.as_f64().unwrap())],
    }
}

/// Asserts agreement to within `tolerance`, relative to `1 + |expected|`.
#[track_caller]
pub fn assert_close<T: Number>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (i, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found.into() - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "{found} is not {expected}, at {i}"
        );
    }
}

/// Asserts that a call was refused on account of `argument`.
#[track_caller]
pub fn assert_refused<R, E: ToString>(argument: &str, result: Result<R, E>) {
    let message = result.err().expect("the call should be refused").to_string();
    assert!(message.starts_with(&format!("{argument}: ")), "{message}");
}

/// A transition that ends nothing and goes nowhere.
pub fn transition<'a, T>(
    observation: &'a [T],
    action: Action<'a, T>,
    reward: T,
) -> Transition<'a, T> {
    Transition {
        observation,
        action,
        reward,
        next_observation: observation,
        terminated: false,
        truncated: false,
    }
}

pub fn narrow<T: Number>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::from_f64(value)).collect()
}

pub fn widen<T: Number>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// Makes a test of each generic function, for `f32` and for `f64`.
#[macro_export]
macro_rules! in_both_precisions {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn in_f32() {
                super::$name::<f32>();
            }

            #[test]
            fn in_f64() {
                super::$name::<f64>();
            }
        }
    )+};
}

/// Replaces some bytes, and mends the checksum, as only a faulty writer would.
pub fn forged(bytes: &[u8], at: usize, with: &[u8]) -> Vec<u8> {
    let mut body = bytes[..bytes.len() - 4].to_vec();
    body[at..][..with.len()].copy_from_slice(with);
    let step = |crc: u32, _| (crc >> 1) ^ if crc & 1 == 1 { 0xedb8_8320 } else { 0 };
    let crc = !body.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step));
    [body, crc.to_le_bytes().into()].concat()
}
