//! Every kind of layer: against PyTorch, against finite differences, and in each learner.

use policy_kernels::learn::{Outcome, Policy, Ppo, Sac, Shape};
use policy_kernels::linalg::Activation::{
    Elu, Gelu, GeluTanh, Identity, LeakyRelu, Relu, Silu, Tanh,
};
use policy_kernels::nn::{Hidden, Layer, Network};
use policy_kernels::normalizer::Config;
use policy_kernels::policy::Head;
use policy_kernels::random;

use crate::support::agents::{KINDS, agent, bounds, memory, train};
use crate::support::{Number, assert_close, assert_refused, fixture, numbers, rng};

const ACTIVATIONS: &[Layer] = &[
    Layer::dense(5, Elu),
    Layer::dense(4, Silu),
    Layer::dense(4, Gelu),
    Layer::dense(3, LeakyRelu(0.25)),
    Layer::dense(2, GeluTanh),
];
const NORMS: &[Layer] = &[
    Layer::Norm { affine: true, epsilon: 0.25, activation: Identity },
    Layer::dense(19, Identity),
    Layer::Norm { affine: true, epsilon: 0.5, activation: Silu },
    Layer::dense(6, Relu),
    Layer::Norm { affine: false, epsilon: 0.125, activation: Tanh },
    Layer::Activate(Gelu),
    Layer::dense(2, Identity),
];
const GRU: &[Layer] = &[
    Layer::dense(4, Relu),
    Layer::Gru { size: 5 },
    Layer::Gru { size: 5 },
    Layer::dense(2, Identity),
];
const LSTM: &[Layer] = &[
    Layer::Lstm { size: 4 },
    Layer::Lstm { size: 4 },
    Layer::Activate(Elu),
    Layer::dense(2, Identity),
];

crate::in_both_precisions!(steps_match_pytorch, passes_match_pytorch);

fn tolerance<T>() -> f64 {
    if size_of::<T>() == 4 { 1e-5 } else { 1e-13 }
}

fn steps_match_pytorch<T: Number>() {
    for (name, layers) in
        [("activations", ACTIVATIONS), ("norms", NORMS), ("gru", GRU), ("lstm", LSTM)]
    {
        let (network, case) = (Network::new(3, layers), &fixture("layers")[name]);
        let [parameters, inputs] = ["parameters", "inputs"].map(|key| numbers::<T>(&case[key]));
        let (scratch, state) = (memory(network.acting_len()), memory(network.state_len()));
        for _episode in 0..2 {
            state.fill(T::zero());
            let step = |input| network.step(scratch, &parameters, input, state).unwrap().to_vec();
            let outputs: Vec<T> = inputs.chunks(3).flat_map(step).collect();
            assert_close(&outputs, &numbers(&case["outputs"]), tolerance::<T>());
        }
    }
}

/// The outputs, and the gradients of the parameters and the inputs.
fn pass<T: Number>(
    network: Network,
    parameters: &[T],
    inputs: &[T],
    output_grad: &[T],
) -> [Vec<T>; 3] {
    let batch = inputs.len() / network.inputs;
    let pass = network.forward(memory(network.activation_len(batch)), parameters, inputs).unwrap();
    let (gradient, input_grad) = (memory(parameters.len()), memory(inputs.len()));
    let scratch = memory(network.scratch_len(batch));
    pass.backward_with_input(gradient, input_grad, output_grad, scratch).unwrap();
    [pass.output(), gradient, input_grad].map(<[T]>::to_vec)
}

fn passes_match_pytorch<T: Number>() {
    for (name, layers) in [("activations", ACTIVATIONS), ("norms", NORMS)] {
        let case = &fixture("layers")[name];
        let [parameters, inputs, output_grad] =
            ["parameters", "inputs", "output_grad"].map(|key| numbers::<T>(&case[key]));
        let found = pass(Network::new(3, layers), &parameters, &inputs, &output_grad);
        for (found, key) in found.iter().zip(["outputs", "gradient", "input_grad"]) {
            assert_close(found, &numbers(&case[key]), tolerance::<T>());
        }
    }
}

fn uniform(len: usize, seed: u64) -> Vec<f64> {
    let rng = &mut rng(seed);
    (0..len).map(|_| random::uniform(-1.0, 1.0, rng)).collect()
}

/// The slope of `loss` along each of `x`.
fn slopes(x: &[f64], loss: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let nudged = |at: usize, by: f64| loss(&[&x[..at], &[x[at] + by], &x[at + 1..]].concat());
    (0..x.len()).map(|at| (nudged(at, 1e-6) - nudged(at, -1e-6)) / 2e-6).collect()
}

#[test]
fn gradients_match_finite_differences_for_every_pair_of_layers() {
    let kinds =
        [Identity, Relu, Elu, Silu, Gelu, GeluTanh, LeakyRelu(0.1)].into_iter().flat_map(|each| {
            [
                Layer::dense(5, each),
                Layer::norm(each),
                Layer::plain_norm(each),
                Layer::Activate(each),
            ]
        });
    for layers in kinds.clone().flat_map(|first| kinds.clone().map(move |second| [first, second])) {
        let network = Network::new(4, &layers);
        let (parameters, inputs) = (uniform(network.parameter_len(), 1), uniform(2 * 4, 2));
        let output_grad = uniform(2 * network.outputs, 3);
        let loss = |parameters: &[f64], inputs: &[f64]| -> f64 {
            let mut activations = vec![0.0; network.activation_len(2)];
            let outputs = network.forward(&mut activations, parameters, inputs).unwrap().output();
            outputs.iter().zip(&output_grad).map(|(output, grad)| output * grad).sum()
        };
        let [_, gradient, input_grad] = pass(network, &parameters, &inputs, &output_grad);
        assert_close(&gradient, &slopes(&parameters, |nudged| loss(nudged, &inputs)), 1e-7);
        assert_close(&input_grad, &slopes(&inputs, |nudged| loss(&parameters, nudged)), 1e-7);
    }
}

#[test]
fn the_gradients_of_parts_add_up_to_that_of_the_batch() {
    let network = Network::new(3, NORMS);
    let (parameters, inputs, output_grad) =
        (uniform(network.parameter_len(), 1), uniform(3 * 23, 2), uniform(2 * 23, 3));
    let mut gradient = vec![0.0; parameters.len()];
    for (inputs, output_grad) in inputs.chunks(3 * 11).zip(output_grad.chunks(2 * 11)) {
        let part =
            network.forward(memory(network.activation_len(11)), &parameters, inputs).unwrap();
        part.accumulate(&mut gradient, output_grad, memory(network.scratch_len(11))).unwrap();
    }
    assert_close(&gradient, &pass(network, &parameters, &inputs, &output_grad)[1], 1e-13);
}

#[test]
fn a_layer_norm_keeps_a_small_variance_beside_a_large_mean() {
    let network = Network::new(3, const { &[Layer::plain_norm(Identity)] });
    let outputs =
        network.step(memory(6), &[], &[10_000.0_f32, 10_001.0, 10_002.0], &mut []).unwrap();
    assert_close(outputs, &[-1.224_736, 0.0, 1.224_736], 1e-6);
}

#[test]
fn misuse_of_a_recurrent_network_is_refused_and_leaves_its_state() {
    let network = Network::new(3, LSTM);
    let (mut weights, mut state) = (vec![0.1_f32; network.parameter_len()], [0.5; 16]);
    assert_refused("layers", network.forward(memory(100), &weights, &[0.0; 3]));
    let policy = Policy::new(network, &weights, Head::Plain, None).unwrap();
    let (action, scratch) = (&mut [0.0; 2], memory(policy.scratch_len()));
    assert_refused("state", policy.act(action, &[0.0; 3], scratch));
    assert_refused("state", policy.act_with_state(action, &[0.0; 3], &mut state[1..], scratch));
    assert_refused(
        "scratch",
        policy.act_with_state(action, &[0.0; 3], &mut state, &mut scratch[1..]),
    );
    assert_refused(
        "observation",
        policy.act_with_state(action, &[f32::NAN; 3], &mut state, scratch),
    );
    *weights.last_mut().unwrap() = f32::INFINITY;
    assert_refused("the network's output", network.step(scratch, &weights, &[0.0; 3], &mut state));
    assert_eq!(state, [0.5; 16]);

    let shape = Shape::new(3, 2, Hidden::of(GRU), 4);
    assert_refused(
        "layers",
        Sac::<f32>::new(memory(9_000), shape, bounds(), Default::default(), &mut rng(0)),
    );
    let wrong = [
        ("layers", &[][..]),
        ("widths", &[Layer::Gru { size: 0 }, Layer::dense(1, Relu)]),
        ("slope", &[Layer::Activate(LeakyRelu(-1.0))]),
        ("epsilon", &[Layer::Norm { affine: false, epsilon: 0.0, activation: Relu }]),
    ];
    for (argument, layers) in wrong {
        assert_refused(argument, Network::new(3, layers).step(scratch, &[], &[0.0; 3], &mut []));
    }
}

#[test]
fn every_learner_learns_through_every_kind_of_layer() {
    const LAYERS: &[Layer] = &[
        Layer::dense(16, Identity),
        Layer::norm(Silu),
        Layer::dense(16, Gelu),
        Layer::plain_norm(LeakyRelu(0.1)),
        Layer::dense(16, Elu),
    ];
    for kind in KINDS {
        let mut agent = agent::<f32>(kind, Shape::new(1, 2, Hidden::of(LAYERS), 16), None, 0);
        let (rng, is_discrete) = (&mut rng(1), agent.is_discrete());
        *agent.learning_rate() = if kind.starts_with("ppo") { 1e-3 } else { 3e-3 };
        // The best action is the observation, or for discrete actions whether that is above 0.
        let best = |seen: f32| if is_discrete { f32::from(seen > 0.0) } else { seen };
        for _ in 0..if kind.starts_with("ppo") { 12_000 } else { 1_500 } {
            let (seen, mut action) = ([random::uniform(-1.5, 1.5, rng)], [0.0; 2]);
            let action = &mut action[..if is_discrete { 1 } else { 2 }];
            agent.explore(action, &seen, 0.5, rng).unwrap();
            let reward = -5.0 * (action[0] - best(seen[0])).powi(2);
            let step = crate::support::transition(
                &seen,
                policy_kernels::replay::Action::Continuous(action),
                reward,
            );
            agent.store(policy_kernels::replay::Transition { terminated: true, ..step }).unwrap();
            agent.learn(rng).unwrap();
        }
        for seen in [-1.0, 1.0] {
            let action = agent.act(&[seen]).unwrap()[0];
            assert!((action - f64::from(best(seen))).abs() < 0.4, "{kind}: {action} for {seen}");
        }
    }
}

#[test]
fn a_privileged_critic_sees_more_than_its_actor() {
    let shape = Shape::new(2, 2, Hidden::new(&[6], Tanh), 5).with_privileged(1);
    for kind in ["sac", "td3", "ppo", "ppo_discrete"] {
        let [mut first, mut second] = [0.5, -0.5].map(|privileged| {
            let (mut agent, rng) = (agent::<f32>(kind, shape, None, 0), &mut rng(1));
            for step in 0..16 {
                let seen = [0.1 * step as f32, 0.3, privileged];
                let outcome = Outcome {
                    reward: seen[0],
                    next_observation: &seen,
                    terminated: false,
                    truncated: false,
                };
                agent.live(&seen, outcome, rng).and_then(|()| agent.learn(rng)).unwrap();
            }
            agent
        });
        assert_ne!(first.model().weights(), second.model().weights(), "{kind}");
        first.model().normalizer_mut().config = Config::default();
        train(&mut *first, 3, 16, &mut rng(2));
        let action = first.act(&[0.2, 0.3]).unwrap();
        assert_eq!(
            [9.0, -9.0].map(|extra| first.act(&[0.2, 0.3, extra]).unwrap()),
            [action.clone(), action]
        );
        let outcome = Outcome {
            reward: 0.0,
            next_observation: &[0.0; 2],
            terminated: false,
            truncated: false,
        };
        assert_refused("observation", first.live(&[0.0; 2], outcome, &mut rng(0)));
    }
    let ppo =
        Ppo::continuous(memory(9_000), shape, bounds::<f32>(), Default::default(), &mut rng(0))
            .unwrap();
    assert_eq!(ppo.policy().unwrap().observation_len(), 2);
    assert_refused(
        "privileged",
        policy_kernels::learn::Dqn::<f32>::new(
            memory(9_000),
            shape,
            Default::default(),
            &mut rng(0),
        ),
    );
}

/// A critic that is blind to its privileged value must learn as one without it does.
#[test]
fn a_privileged_value_that_is_always_zero_changes_nothing() {
    for kind in ["sac", "td3", "ppo"] {
        let plain = Shape::new(2, 2, Hidden::new(&[], Tanh), 5);
        let [without, with] = [0, 1].map(|extra| {
            let (mut agent, rng) =
                (agent::<f64>(kind, plain.with_privileged(extra), None, 0), &mut rng(1));
            let weights = vec![0.1; agent.model().weights().len()];
            agent.model().set_weights(&weights).unwrap();
            for step in 0..16 {
                let seen = &[0.1 * f64::from(step), -0.3, 0.0][..2 + extra];
                let outcome = Outcome {
                    reward: seen[0],
                    next_observation: seen,
                    terminated: false,
                    truncated: false,
                };
                agent.live(seen, outcome, rng).and_then(|()| agent.learn(rng)).unwrap();
            }
            agent.model().weights()[..6].to_vec()
        });
        assert_close(&with, &without, 1e-12);
    }
}
