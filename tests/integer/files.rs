use policy_kernels::formats::{IntegerFile, PolicyFile};
use policy_kernels::linalg::Activation::*;
use policy_kernels::nn::Layer;
use policy_kernels::normalizer::Scaling;
use policy_kernels::policy::{Bounds, Continuous, Head, Policy};
use safetensors::SafeTensors;

use crate::support::widen;
use crate::{BYTES, HALVES, aligned, assert_says, episode, file_of, memory, network, noise, plain};
use crate::{quantize, read, relative_error};

const STORED: &str = "tests/fixtures/policy_v2.safetensors";

/// Every activation, both widths of weight, a GRU, a scaling, and every part of a head.
fn everything() -> Policy<'static, f32> {
    let dense = [(9, Relu), (8, Silu), (4, Elu), (7, Gelu), (8, GeluTanh), (17, LeakyRelu(0.2))];
    let mut layers = dense.map(|(outputs, activation)| Layer::dense(outputs, activation)).to_vec();
    layers.extend([Layer::dense(3, Identity), Layer::Gru { size: 5 }, Layer::Activate(Sigmoid)]);
    layers.push(Layer::dense(4, Identity));
    let (network, weights) = network(3, &layers);
    weights.iter_mut().for_each(|weight| *weight *= 1.5);
    let scaling = Scaling::fixed(
        &[1.0, 0.0, -1.0],
        &[2.0, 0.5, -1.0],
        &[-3.0; 3],
        &[3.0, f32::INFINITY, 3.0],
    );
    let head = Head::from(Continuous::Squashed(Bounds::new(&[-2.0, 0.0], &[2.0, 0.5]).unwrap()));
    let policy = Policy::new(network, weights, head, scaling.ok()).unwrap();
    policy.with_mean_limit(2.0).unwrap().with_rescale(&[0.5, -2.0], &[1.0, 0.0]).unwrap()
}

/// Writes whichever is missing of the stored file and the policies that the firmware counts.
#[test]
#[ignore = "it writes files"]
fn record() {
    let mlp =
        plain(13, &[Layer::dense(64, Relu), Layer::dense(64, Relu), Layer::dense(4, Identity)]);
    let tanh =
        plain(13, &[Layer::dense(64, Tanh), Layer::dense(64, Tanh), Layer::dense(4, Identity)]);
    let gru =
        plain(22, &[Layer::dense(16, Relu), Layer::Gru { size: 16 }, Layer::dense(4, Identity)]);
    for (path, policy, settings) in [
        (STORED, everything(), BYTES),
        ("examples/firmware/policies/relu.safetensors", mlp, BYTES),
        ("examples/firmware/policies/relu_16_bits.safetensors", mlp, HALVES),
        ("examples/firmware/policies/tanh.safetensors", tanh, BYTES),
        ("examples/firmware/policies/gru.safetensors", gru, BYTES),
    ] {
        let (small, _) =
            quantize(&policy, &noise(400, policy.observation_len(), 0), settings).unwrap();
        if !std::path::Path::new(path).exists() {
            std::fs::write(path, file_of(&small)).unwrap();
        }
    }
}

#[test]
fn the_stored_format_2_file_acts_as_the_policy_that_it_was_made_from() {
    let (bytes, seen) = (read(STORED), noise(100, 3, 1));
    let file = PolicyFile::<f32>::open(bytes).unwrap();
    file.self_test(memory(file.self_test_len())).unwrap();
    assert_eq!(file.policy().network(), everything().network());
    let actions = episode(file.policy(), &seen);
    assert!(relative_error(&actions, &episode(&everything(), &seen)) < 0.02);
    assert_eq!(file_of(file.policy()), bytes);

    let wide = PolicyFile::<f64>::open(bytes).unwrap();
    wide.self_test(memory(wide.self_test_len())).unwrap();
    assert!(relative_error(&episode(wide.policy(), &widen(&seen)), &widen(&actions)) < 1e-4);
    let tensors = SafeTensors::deserialize(bytes).unwrap();
    assert_eq!(tensors.tensor("integers").unwrap().dtype(), safetensors::Dtype::I32);
}

#[test]
fn both_entries_give_the_same_actions_and_allocate_nothing() {
    let (policy, seen) = (everything(), noise(100, 3, 0));
    let room = memory(policy.quantize_memory_len(&BYTES));
    let allocations =
        allocation_counter::measure(|| _ = policy.quantize(&seen, &BYTES, room).unwrap());
    assert_eq!(allocations.count_total, 0);

    let bytes = file_of(&quantize(&policy, &seen, BYTES).unwrap().0);
    let file = IntegerFile::open(bytes).unwrap();
    file.self_test(memory(file.self_test_len())).unwrap();
    let integer = file.policy();
    assert!(
        integer
            .observation_formats()
            .chain(integer.action_formats())
            .all(|format| format.fraction_bits == 16)
    );
    let (state, scratch) = (memory(integer.state_len()), memory(integer.scratch_len()));
    let expected = episode(PolicyFile::<f32>::open(bytes).unwrap().policy(), &seen);
    for (observation, expected) in seen.chunks(3).zip(expected.chunks(2)) {
        let fixed: Vec<_> =
            observation.iter().map(|value| (value * 65_536.0).round() as i32).collect();
        let mut action = [0; 2];
        integer.act_with_state(&mut action, &fixed, state, scratch).unwrap();
        assert_eq!(action.map(|value| value as f32 / 65_536.0), expected);
    }
}

/// The stored file with one word of a tensor replaced, and its checksum mended.
fn forged(tensor: &str, word: usize, value: i32) -> &'static [u8] {
    let bytes = read(STORED);
    let tensor = SafeTensors::deserialize(bytes).unwrap().tensor(tensor).unwrap();
    let at = tensor.data().as_ptr().addr() - bytes.as_ptr().addr() + 4 * word;
    aligned(&crate::support::forged(bytes, at, &value.to_le_bytes()))
}

#[test]
fn a_refusal_names_its_cause() {
    let bytes = read(STORED);
    assert_says("floating point", IntegerFile::open(read("tests/fixtures/policy_v1.safetensors")));
    assert_says("truncated", IntegerFile::open(&bytes[..bytes.len() - 1]));
    assert_says("not aligned", IntegerFile::open(&aligned(&[&[0, 0], bytes].concat())[2..]));
    assert_says("newer than this release", IntegerFile::open(forged("table", 2, 4)));
    for (word, value) in [4, 5, 6, 9].into_iter().flat_map(|word| [(word, 0), (word, -1)]) {
        assert!(IntegerFile::open(forged("table", word, value)).is_err(), "{word} {value}");
    }
    // An input's multiplier, and the first row's.
    for word in [8 + 24, 8 * 9] {
        assert_says("could overflow", PolicyFile::<f32>::open(forged("integers", word, i32::MAX)));
    }
    let miscomputed = PolicyFile::<f32>::open(forged("examples.actions", 5, 7)).unwrap();
    assert_says("at step 2", miscomputed.self_test(memory(miscomputed.self_test_len())));
}

/// Overflow checks are on in this build, but for the vector backends. `src/tests` tries the portable one.
#[test]
fn whatever_opens_can_act() {
    let words =
        SafeTensors::deserialize(read(STORED)).unwrap().tensor("integers").unwrap().shape()[0];
    for (word, value) in
        (0..words).flat_map(|word| [i32::MIN, -1, 0, 9, i32::MAX].map(|value| (word, value)))
    {
        if let Ok(file) = PolicyFile::<f32>::open(forged("integers", word, value)) {
            let actions = episode(file.policy(), &[1e15, -1e15, 1e15, -1e15, 1e15, -1e15]);
            assert!(actions.iter().all(|value| value.is_finite()));
        }
    }
}
