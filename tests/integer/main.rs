//! Quantised policies: their accuracy, their returns, their files, and what is refused.

mod accuracy;
mod files;
mod refusals;
mod returns;
#[path = "../support/mod.rs"]
mod support;

use policy_kernels::formats::Document;
use policy_kernels::nn::{Layer, Network};
use policy_kernels::policy::{Accuracy, Head, Policy, Quantization};
use policy_kernels::{Error, Real, random};

use crate::support::{Number, rng};

const BYTES: Quantization = Quantization { bits: 8, headroom: 8.0, tolerance: 0.1 };
const HALVES: Quantization = Quantization { bits: 16, ..BYTES };

fn memory<T: Default + Clone>(len: usize) -> &'static mut [T] {
    vec![T::default(); len].leak()
}

/// A network, with twice PyTorch's first weights so that its activations leave their linear range.
fn network<T: Number>(inputs: usize, layers: &[Layer]) -> (Network<'static>, &'static mut [T]) {
    let network = Network::new(inputs, layers.to_vec().leak());
    let weights = memory(network.parameter_len());
    network.initialize(weights, &mut rng(7)).unwrap();
    weights.iter_mut().for_each(|weight: &mut T| *weight += *weight);
    (network, weights)
}

fn plain(inputs: usize, layers: &[Layer]) -> Policy<'static, f32> {
    let (network, weights) = network(inputs, layers);
    Policy::new(network, weights, Head::Plain, None).unwrap()
}

/// Rows of values within ±2.
fn noise(rows: usize, width: usize, seed: u64) -> Vec<f32> {
    let mut rng = rng(seed);
    (0..rows * width).map(|_| random::uniform(-2.0, 2.0, &mut rng)).collect()
}

fn quantize<T: Real, Actions: Copy + Into<Head<'static, T>>>(
    policy: &Policy<'static, T, Actions>,
    observations: &[T],
    settings: Quantization,
) -> Result<(Policy<'static, T>, Accuracy), Error> {
    policy.quantize(observations, &settings, memory(policy.quantize_memory_len(&settings)))
}

/// The actions of one episode.
fn episode<T: Real>(policy: &Policy<'_, T>, observations: &[T]) -> Vec<T> {
    let [mut action, mut state, mut scratch] =
        [policy.action_len(), policy.state_len(), policy.scratch_len()]
            .map(|len| vec![T::zero(); len]);
    let step = |observation| {
        policy.act_with_state(&mut action, observation, &mut state, &mut scratch).unwrap();
        action.clone()
    };
    observations.chunks(policy.observation_len()).flat_map(step).collect()
}

/// The RMS of the differences, as a share of the RMS of `expected`.
fn relative_error<T: Number>(found: &[T], expected: &[T]) -> f64 {
    let errors = found.iter().zip(expected).map(|(&a, &b)| (a - b).into().powi(2));
    (errors.sum::<f64>() / expected.iter().map(|&b| b.into().powi(2)).sum::<f64>()).sqrt()
}

fn aligned(bytes: &[u8]) -> &'static [u8] {
    &bytemuck::cast_slice({
        let words = memory::<u64>(bytes.len().div_ceil(8));
        bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        words
    })[..bytes.len()]
}

fn file_of<T: Real>(policy: &Policy<'_, T>) -> &'static [u8] {
    let document = policy.to_file(memory(policy.file_memory_len())).unwrap();
    let mut bytes = vec![0; document.byte_len().unwrap()];
    document.write_to(&mut bytes).unwrap();
    aligned(&bytes)
}

fn read(path: &str) -> &'static [u8] {
    aligned(&std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap())
}

#[track_caller]
fn assert_says<R, E: ToString>(expected: &str, result: Result<R, E>) {
    let message = result.err().expect("this should be refused").to_string();
    assert!(message.contains(expected), "{message}");
}
