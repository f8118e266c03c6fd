use policy_kernels::linalg::Activation::{Identity, Relu};
use policy_kernels::nn::Layer;
use policy_kernels::policy::Quantization;

use crate::{BYTES, assert_says, memory, noise, plain, quantize};

const LAYERS: [Layer; 2] = [Layer::Gru { size: 9 }, Layer::dense(2, Identity)];

#[test]
fn quantize_names_what_it_cannot_do() {
    let (policy, seen) = (plain(3, &LAYERS), noise(40, 3, 0));
    assert_eq!(Quantization::default(), BYTES);
    assert_says("at least 10, found 9", quantize(&policy, &seen[..27], BYTES));
    assert_says("whole rows of 3", quantize(&policy, &seen[1..], BYTES));
    assert_says("all the same", quantize(&policy, &[0.5; 120], BYTES));
    for bad in [f32::NAN, f32::INFINITY, 1e20] {
        assert_says(
            "observations: expected a number",
            quantize(&policy, &[&seen[1..], &[bad]].concat(), BYTES),
        );
    }
    assert_says("bits", quantize(&policy, &seen, Quantization { bits: 4, ..BYTES }));
    assert_says("headroom", quantize(&policy, &seen, Quantization { headroom: f32::NAN, ..BYTES }));
    assert_says("tolerance:", quantize(&policy, &seen, Quantization { tolerance: 0.0, ..BYTES }));
    assert_says("are off by", quantize(&policy, &seen, Quantization { tolerance: 1e-6, ..BYTES }));
    assert_says(
        "memory",
        policy.quantize(&seen, &BYTES, memory(policy.quantize_memory_len(&BYTES) - 1)),
    );
    assert_says("an LSTM", quantize(&plain(3, &[Layer::Lstm { size: 4 }]), &seen, BYTES));
    assert_says("a layer norm", quantize(&plain(3, &[Layer::norm(Relu)]), &seen, BYTES));
    assert_says("already", quantize(&quantize(&policy, &seen, BYTES).unwrap().0, &seen, BYTES));
    let huge: Vec<_> = seen.iter().map(|value| value * 1e9).collect();
    assert_says("range too widely", quantize(&policy, &huge, BYTES));
}

#[test]
fn an_offset_in_the_action_hides_no_error() {
    let policy = plain(3, &[Layer::dense(2, Identity)]).with_rescale(&[1.0; 2], &[1e4; 2]).unwrap();
    let mut seen = noise(40, 3, 0);
    seen[90..].iter_mut().for_each(|value| *value *= 50.0);
    assert_says("are off by", quantize(&policy, &seen, BYTES));
}

#[test]
fn a_refused_step_changes_nothing() {
    let (small, _) = quantize(&plain(3, &LAYERS), &noise(40, 3, 0), BYTES).unwrap();
    let (mut action, mut state, scratch) = ([7.0; 2], [0.3; 9], memory(small.scratch_len()));
    assert_says(
        "observation",
        small.act_with_state(&mut action, &[0.0, f32::NAN, 0.0], &mut state, scratch),
    );
    assert_says("observation", small.act_with_state(&mut action, &[0.0; 4], &mut state, scratch));
    assert_says("action", small.act_with_state(&mut action[1..], &[0.0; 3], &mut state, scratch));
    assert_says("state", small.act_with_state(&mut action, &[0.0; 3], &mut state[1..], scratch));
    assert_says("state", small.act_with_state(&mut action, &[0.0; 3], &mut [f32::NAN; 9], scratch));
    assert_says(
        "scratch",
        small.act_with_state(&mut action, &[0.0; 3], &mut state, &mut scratch[1..]),
    );
    assert_says("recurrent", small.act(&mut action, &[0.0; 3], scratch));
    assert_says("quantised", small.outputs(&[0.0; 3], scratch));
    assert_says("quantised", small.with_mean_limit(1.0));
    assert_says("quantised", small.with_rescale(&[1.0; 2], &[0.0; 2]));
    assert_eq!((action, state), ([7.0; 2], [0.3; 9]));

    let integer = small.integer().unwrap();
    let short = memory(integer.scratch_len() - 1);
    assert_says("scratch", integer.act_with_state(&mut [0; 2], &[0; 3], &mut [0; 9], short));
}
