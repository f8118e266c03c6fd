//! Policy files.

use policy_kernels::formats::{Cause, PolicyFile};
use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Dqn, Ppo, Sac, Shape, Td3};
use policy_kernels::linalg::Activation::{
    self, Elu, Gelu, GeluTanh, Identity, LeakyRelu, Relu, Sigmoid, Silu, Tanh,
};
use policy_kernels::nn::{Hidden, Layer, Network};
use policy_kernels::normalizer::{Config, Scaling};
use policy_kernels::policy::{Bounds, Continuous, Head, Policy};
use policy_kernels::safetensors::File;

use super::support::agents::{Agent, agent, bounds, memory, rollout, train};
use super::support::{Number, assert_close, rng, widen};
use super::{assert_says, bytes_of, forged, read, tensors};

/// A copy at an address that suits any number.
fn aligned(bytes: &[u8]) -> &'static [u8] {
    let words = vec![0_u64; bytes.len().div_ceil(8)].leak();
    let copy = &mut bytemuck::cast_slice_mut(words)[..bytes.len()];
    copy.copy_from_slice(bytes);
    copy
}

fn file_of<'a, T: Number, A: Copy + Into<Head<'a, T>>>(policy: &Policy<'a, T, A>) -> &'static [u8] {
    aligned(&bytes_of(&policy.to_file(memory(policy.file_memory_len())).unwrap()))
}

/// The actions of an episode of three steps.
fn episode<'a, T: Number, A: Copy + Into<Head<'a, T>>>(policy: &Policy<'a, T, A>) -> Vec<f64> {
    let (mut state, action) = (vec![T::zero(); policy.state_len()], memory(policy.action_len()));
    let step = |seen: [f64; 3]| {
        let (seen, scratch) = (seen.map(T::from_f64), memory(policy.scratch_len()));
        policy.act_with_state(action, &seen, &mut state, scratch).unwrap();
        widen(action)
    };
    [[0.3, -0.2, 0.1], [-0.9, 0.5, 0.7], [50.0, -4.0, 0.0]].into_iter().flat_map(step).collect()
}

fn every_learner_writes_a_file_that_acts_as_it_does<T: Number>() {
    const LAYERS: &[Layer] = &[Layer::dense(5, Identity), Layer::norm(Elu)];
    let (shape, rng) = (Shape::new(3, 2, Hidden::of(LAYERS), 4), &mut rng(0));
    let replay = |rows| policy_kernels::replay::Replay::new(memory(1_000), rows).unwrap();
    let (rows, choices, privileged) =
        (shape.replay(8), shape.discrete_replay(8), shape.with_privileged(2));
    macro_rules! check {
        ($learner:expr, $buffer:expr, $width:expr) => {
            let mut pair = ($learner.unwrap(), $buffer);
            pair.model().normalizer_mut().config = Config::default();
            train(&mut pair, $width, 16, rng);
            let file = PolicyFile::<T>::open(file_of(&pair.0.policy().unwrap())).unwrap();
            assert_eq!(file.self_test(memory(file.self_test_len())), Ok(()));
            assert_eq!(episode(file.policy()), episode(&pair.0.policy().unwrap()));
            assert!(
                episode(file.policy())
                    .starts_with(&pair.act(&[0.3, -0.2, 0.1].map(T::from_f64)).unwrap())
            );
        };
    }
    check!(
        Sac::new(memory(9_000), privileged, bounds(), Default::default(), rng),
        replay(privileged.replay(8)),
        5
    );
    check!(Td3::new(memory(9_000), shape, bounds(), Default::default(), rng), replay(rows), 3);
    check!(Dqn::new(memory(9_000), shape, Default::default(), rng), replay(choices), 3);
    check!(
        Ppo::continuous(memory(9_000), shape, bounds(), Default::default(), rng),
        rollout(rows),
        3
    );
    check!(Ppo::discrete(memory(9_000), shape, Default::default(), rng), rollout(choices), 3);
}

crate::in_both_precisions!(every_learner_writes_a_file_that_acts_as_it_does);

/// A policy with every kind of layer and activation, and every part of a head.
fn everything() -> Policy<'static, f32> {
    const LAYERS: &[Layer] = &[
        Layer::dense(4, Silu),
        Layer::Gru { size: 3 },
        Layer::norm(LeakyRelu(0.25)),
        Layer::Lstm { size: 3 },
        Layer::plain_norm(Gelu),
        Layer::Activate(GeluTanh),
        Layer::dense(3, Elu),
        Layer::dense(3, Sigmoid),
        Layer::dense(3, Relu),
        Layer::dense(3, Tanh),
        Layer::dense(2, Identity),
    ];
    let network = Network::new(3, LAYERS);
    let weights: Vec<f32> =
        (0..network.parameter_len()).map(|at| (at * 7 % 17) as f32 / 8.0 - 0.875).collect();
    let scaling = Scaling::fixed(
        &[1.0, 0.0, -1.0],
        &[2.0, 0.5, -1.0],
        &[-3.0; 3],
        &[3.0, f32::INFINITY, 3.0],
    );
    let policy = Policy::new(
        network,
        weights.leak(),
        Head::from(Continuous::Squashed(bounds())),
        scaling.ok(),
    );
    policy
        .and_then(|policy| policy.with_mean_limit(2.0)?.with_rescale(&[0.5, -2.0], &[1.0, 0.0]))
        .unwrap()
}

#[test]
fn the_recorded_format_1_file_opens_whole() {
    let (bytes, policy) = (aligned(read("policy_v1.safetensors")), everything());
    let file = PolicyFile::<f32>::open(bytes).unwrap();
    let opened = file.policy();
    assert_eq!(
        (opened.network(), opened.weights(), opened.head()),
        (policy.network(), policy.weights(), policy.head())
    );
    assert_eq!(
        (opened.scaling(), opened.mean_limit(), opened.rescale()),
        (policy.scaling(), policy.mean_limit(), policy.rescale())
    );
    assert_eq!(
        (file.self_test(memory(file.self_test_len())), episode(opened)),
        (Ok(()), episode(&policy))
    );

    // The weights are read where they lie, on a cache line of the file, and any reader finds them.
    assert_eq!(opened.weights().as_ptr().addr(), tensors(bytes)["weights"].data().as_ptr().addr());
    assert_eq!((opened.weights().as_ptr().addr() - bytes.as_ptr().addr()) % 64, 0);
    assert_eq!(File::parse(bytes).and_then(|file| file.verify()), Ok(()));
    // The recorded actions may differ in their last bits between backends.
    let (written, before_actions) = (file_of(&policy), bytes.len() - 4 - 4 * 8);
    assert!(written.len() == bytes.len() && written[..before_actions] == bytes[..before_actions]);
}

#[test]
fn the_parts_of_a_head_apply_in_order() {
    let network = Network::new(3, const { &[Layer::Activate(Identity)] });
    let head =
        Head::from(Continuous::Clipped(Bounds::new(&[-9.0, 0.0, -9.0], &[9.0, 9.0, 0.5]).unwrap()));
    let policy = Policy::new(network, &[], head, None).unwrap().with_mean_limit(2.0).unwrap();
    let policy = policy.with_rescale(&[10.0, 1.0, -1.0], &[1.0, 0.0, 0.0]).unwrap();
    let file = PolicyFile::<f64>::open(file_of(&policy)).unwrap();
    assert_close(
        &episode(file.policy()),
        &[4.0, 0.0, -0.1, -8.0, 0.5, -0.5, 21.0, 0.0, 0.0],
        1e-15,
    );
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let mut bytes = file_of(&everything()).to_vec();
    let partition = aligned(&[&bytes[..], &[0xff; 100]].concat());
    assert_eq!(PolicyFile::<f32>::open(partition).unwrap().byte_len(), bytes.len());
    (0..bytes.len())
        .for_each(|len| assert_says("truncated", PolicyFile::<f32>::open(&partition[..len])));
    for bit in 0..8 * bytes.len() {
        bytes[bit / 8] ^= 1 << (bit % 8);
        let refusal = PolicyFile::<f32>::open(&bytes).expect_err("a flipped bit should be refused");
        assert_ne!(refusal.cause, Cause::Misaligned);
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let bytes = file_of(&everything());
    let start = |name: &str| tensors(bytes)[name].data().as_ptr().addr() - bytes.as_ptr().addr();
    let with = |name, word: usize, value: [u8; 4]| {
        PolicyFile::<f32>::open(aligned(&forged(bytes, start(name) + 4 * word, &value)))
    };
    assert_says("the policy is in F32", PolicyFile::<f64>::open(bytes));
    assert_says("not aligned", PolicyFile::<f32>::open(&aligned(&[&[0], bytes].concat())[1..]));
    assert_says("not a policy file", PolicyFile::<f32>::open(read("sac.safetensors")));
    assert_says("not a policy file", PolicyFile::<f32>::open(read("checkpoint_v1.safetensors")));
    assert_says("blank", PolicyFile::<f32>::open(&[0xff; 64]));
    // The version, the head, the flags, and a layer's kind and activation.
    for word in [2, 7, 8, 10, 12] {
        assert_says("newer than this release", with("table", word, 99_u32.to_le_bytes()));
    }
    // The observations, the actions, the examples, and a layer's size.
    for (word, value) in [4, 5, 9, 11].into_iter().flat_map(|word| [(word, 0), (word, u32::MAX)]) {
        assert_says("do not fit", with("table", word, value.to_le_bytes()));
    }
    assert_says("more than 32 layers", with("table", 6, u32::MAX.to_le_bytes()));
    assert_says("deviation", with("scaling.deviation", 0, [0; 4]));

    let miscomputed = with("examples.actions", 5, 7_f32.to_le_bytes()).unwrap();
    assert_says("its recorded action at step 2", miscomputed.self_test(memory(100)));
    assert_says("memory", miscomputed.self_test(memory(miscomputed.self_test_len() - 1)));
}

#[test]
fn the_examples_policy_is_the_actor_of_its_state_dict() {
    let model = |name: &str| read(&format!("../../examples/models/pendulum_{name}.safetensors"));
    let file = File::parse(model("sac")).unwrap();
    let saved =
        StateDict::new(file, Algorithm::Sac, Activation::Relu, Normalization::None).unwrap();
    let bounds = Bounds::new(&[-2.0_f32], &[2.0]).unwrap();
    let policy = saved.policy(memory(saved.actor().parameter_len()), bounds).unwrap();
    assert_eq!(
        episode(PolicyFile::<f32>::open(aligned(model("policy"))).unwrap().policy()),
        episode(&policy)
    );
}

#[test]
fn a_checkpoint_holds_the_kind_of_each_layer() {
    let learner = |layers: &[Layer]| {
        let hidden = Hidden::of([&[Layer::dense(4, Identity)], layers].concat().leak());
        agent::<f32>("sac", Shape::new(3, 2, hidden, 4), None, 0)
    };
    let mut saved = learner(&[Layer::plain_norm(LeakyRelu(0.1))]);
    train(&mut *saved, 3, 4, &mut rng(0));
    let bytes = bytes_of(&saved.model().checkpoint());
    let restore = |layer| {
        let mut other = learner(&[layer]);
        other.model().restore(&bytes).map(|()| other.model().weights().to_vec())
    };
    assert_eq!(restore(Layer::plain_norm(LeakyRelu(0.1))).unwrap(), saved.model().weights());
    assert_says("another slope", restore(Layer::plain_norm(LeakyRelu(0.2))));
    assert_says("another kind of layer", restore(Layer::Activate(LeakyRelu(0.1))));
    assert_says("another kind of layer", restore(Layer::dense(4, Relu)));
    assert_says(
        "another epsilon",
        restore(Layer::Norm { affine: false, epsilon: 0.1, activation: LeakyRelu(0.1) }),
    );
    assert_says(
        "not supported",
        policy_kernels::formats::Document::byte_len(&saved.model().state_dict()),
    );
}
