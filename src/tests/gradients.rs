//! Every gradient against central finite differences, in `f64`.

use super::support::*;
use crate::linalg::Activation;
use crate::math;
use crate::nn::{self, Hidden, Mlp, SquashedGaussian};
use crate::simd::testing::on_every_backend;

/// Asserts that `found` is the gradient of `loss` at `x`.
#[track_caller]
pub(super) fn assert_gradient(found: &[f64], x: &[f64], loss: impl Fn(&[f64]) -> f64) {
    const STEP: f64 = 1e-6;
    let nudged = |i: usize, by: f64| {
        let mut x = x.to_vec();
        x[i] += by;
        loss(&x)
    };
    let slopes: Vec<f64> =
        (0..x.len()).map(|i| (nudged(i, STEP) - nudged(i, -STEP)) / (2.0 * STEP)).collect();
    assert_within(found, &slopes, 1e-7);
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(super) fn output<R>(
    len: usize,
    kernel: impl FnOnce(&mut [f64]) -> Result<R, Error>,
) -> Vec<f64> {
    let mut out = vec![0.0; len];
    kernel(&mut out).unwrap();
    out
}

#[test]
fn of_math_functions() {
    type Forward = fn(&mut [f64], &[f64]) -> Result<(), Error>;
    type Backward = fn(&mut [f64], &[f64], &[f64]) -> Result<(), Error>;
    let from_output: [(Forward, Backward); 8] = [
        (math::exp, math::exp_backward),
        (math::relu, math::relu_backward),
        (math::sigmoid, math::sigmoid_backward),
        (math::tanh, math::tanh_backward),
        (math::elu, math::elu_backward),
        (
            |out, x| math::leaky_relu(out, x, 0.1),
            |out, grad, y| math::leaky_relu_backward(out, grad, y, 0.1),
        ),
        (|out, x| math::softmax(out, x, 7), |out, grad, y| math::softmax_backward(out, grad, y, 7)),
        (
            |out, x| math::log_softmax(out, x, 7),
            |out, grad, y| math::log_softmax_backward(out, grad, y, 7),
        ),
    ];
    let (x, grad) = (uniform(21, 2.0, &mut rng(7)), uniform(21, 1.0, &mut rng(8)));
    let check = |forward: Forward, backward: Backward, x: &[f64], at: &[f64]| {
        let found = output(21, |out| backward(out, &grad, at));
        assert_gradient(&found, x, |x| dot(&grad, &output(21, |out| forward(out, x))));
    };
    on_every_backend(|| {
        for (forward, backward) in from_output {
            check(forward, backward, &x, &output(21, |out| forward(out, &x)));
        }
        check(math::softplus, math::softplus_backward, &x, &x);
        check(math::silu, math::silu_backward, &x, &x);
        check(math::gelu, math::gelu_backward, &x, &x);
        check(math::gelu_tanh, math::gelu_tanh_backward, &x, &x);
        let positive: Vec<f64> = x.iter().map(|x| x.abs() + 0.1).collect();
        check(math::ln, math::ln_backward, &positive, &positive);
    });
}

#[test]
fn of_activations() {
    use Activation::*;
    let (x, grad) = (uniform(21, 3.0, &mut rng(7)), uniform(21, 1.0, &mut rng(8)));
    for activation in [Identity, Relu, Tanh, Sigmoid, Elu, Silu, Gelu, GeluTanh, LeakyRelu(0.1)] {
        let apply = |x: &[f64]| {
            let mut y = x.to_vec();
            activation.apply(&mut y);
            y
        };
        let (y, mut found) = (apply(&x), grad.clone());
        activation.backward(&mut found, if activation.keeps_input() { &x } else { &y }).unwrap();
        assert_gradient(&found, &x, |x| dot(&grad, &apply(x)));
    }
}

#[test]
fn of_losses() {
    let (x, y) = (uniform(21, 2.0, &mut rng(7)), uniform(21, 2.0, &mut rng(8)));
    let mean = |x: &[f64], penalty: fn(f64) -> f64| {
        x.iter().zip(&y).map(|(x, y)| penalty((x - y).abs())).sum::<f64>() / 21.0
    };
    let huber = |error: f64| if error < 1.5 { 0.5 * error * error } else { 1.5 * (error - 0.75) };
    on_every_backend(|| {
        let mut grad = [0.0; 21];
        assert_close(
            &[nn::mse(&mut grad, &x, &y).unwrap()],
            &[mean(&x, |error| error * error)],
            8.0,
        );
        assert_gradient(&grad, &x, |x| mean(x, |error| error * error));
        assert_close(&[nn::huber(&mut grad, &x, &y, 1.5).unwrap()], &[mean(&x, huber)], 8.0);
        assert_gradient(&grad, &x, |x| mean(x, huber));
    });
    assert_refused("delta", 21, |grad| nn::huber(grad, &x, &y, 0.0));
    assert_refused("target", 21, |grad| nn::mse(grad, &x, &y[1..]));
    assert_refused("grad", 20, |grad| nn::mse(grad, &x, &y));
    assert_refused::<f64, _>("prediction", 0, |grad| nn::mse(grad, &[], &[]));
}

#[test]
fn of_networks_of_any_depth() {
    let hidden = [&[][..], &[9], &[5, 18], &[17, 3, 9], &[4, 9, 2, 6]];
    let activations =
        [Activation::Relu, Activation::Tanh, Activation::Sigmoid, Activation::Identity];
    on_every_backend(|| {
        for (widths, activation) in
            hidden.into_iter().flat_map(|widths| activations.map(|activation| (widths, activation)))
        {
            (0..=widths.len()).for_each(|frozen| {
                check_network(Mlp::new(3, Hidden::new(widths, activation).freeze(frozen), 2))
            });
        }
    });
}

fn check_network(mlp: Mlp<'_>) {
    const BATCH: usize = 5;
    let parameters = output(mlp.parameter_len(), |out| mlp.initialize(out, &mut rng(9)));
    let (input, grad) =
        (uniform(3 * BATCH, 2.0, &mut rng(10)), uniform(2 * BATCH, 1.0, &mut rng(11)));
    let activations = || vec![0.0; mlp.activation_len(BATCH)];
    let loss = |parameters: &[f64], input: &[f64]| {
        dot(&grad, mlp.forward(&mut activations(), parameters, input).unwrap().output())
    };

    let (mut activations, mut scratch) = (activations(), vec![0.0; mlp.scratch_len(BATCH)]);
    let pass = mlp.forward(&mut activations, &parameters, &input).unwrap();
    let by_parameters = output(mlp.trainable_len(), |out| pass.backward(out, &grad, &mut scratch));
    let by_input = output(input.len(), |out| pass.input_gradient(out, &grad, &mut scratch));
    let (frozen, trainable) = parameters.split_at(mlp.parameter_len() - mlp.trainable_len());
    assert_gradient(&by_parameters, trainable, |trainable| {
        loss(&[frozen, trainable].concat(), &input)
    });
    assert_gradient(&by_input, &input, |input| loss(&parameters, input));

    let mut both = (vec![0.0; by_parameters.len()], vec![0.0; by_input.len()]);
    pass.backward_with_input(&mut both.0, &mut both.1, &grad, &mut scratch).unwrap();
    assert_eq!(both, (by_parameters, by_input));
}

#[test]
fn of_the_squashed_gaussian() {
    let [mean, mut log_std, noise, action_grad, log_prob_grad] =
        [1, 2, 3, 4, 5].map(|seed| uniform::<f64>(19, 1.0, &mut rng(seed)));
    (log_std[0], log_std[1]) = (2.5, -21.0);
    let sample = |mean: &[f64], log_std: &[f64]| {
        let mut log_probs = vec![0.0; 19];
        (
            output(19, |actions| {
                SquashedGaussian::new(mean, log_std, &noise)?.sample(actions, &mut log_probs)
            }),
            log_probs,
        )
    };
    let loss = |(actions, log_probs): (Vec<f64>, Vec<f64>)| {
        dot(&actions, &action_grad) + dot(&log_probs, &log_prob_grad)
    };
    on_every_backend(|| {
        let (gaussian, mut by_log_std) =
            (SquashedGaussian::new(&mean, &log_std, &noise).unwrap(), [0.0; 19]);
        let by_mean =
            output(19, |out| gaussian.backward(out, &mut by_log_std, &action_grad, &log_prob_grad));
        assert_gradient(&by_mean, &mean, |mean| loss(sample(mean, &log_std)));
        assert_gradient(&by_log_std, &log_std, |log_std| loss(sample(&mean, log_std)));

        // With no noise and unit deviation, only the squash separates this from the normal's peak.
        let [mut action, mut log_prob] = [[0.0_f32]; 2];
        SquashedGaussian::new(&[10.0], &[0.0], &[0.0])
            .unwrap()
            .sample(&mut action, &mut log_prob)
            .unwrap();
        assert_close(&log_prob, &[18.613706 - 0.5 * core::f64::consts::TAU.ln()], 2.0);
    });
}

#[test]
fn of_the_gaussian() {
    let [mean, log_std, actions, grad] =
        [1, 2, 3, 4].map(|seed| uniform::<f64>(19, 1.0, &mut rng(seed)));
    let loss = |mean: &[f64], log_std: &[f64]| {
        let gaussian = nn::Gaussian::new(mean, log_std).unwrap();
        dot(&grad, &output(19, |out| gaussian.log_probs(out, &actions)))
            + dot(&[0.3; 19], &output(19, |out| gaussian.entropies(out)))
    };
    on_every_backend(|| {
        let (gaussian, mut by_log_std) = (nn::Gaussian::new(&mean, &log_std).unwrap(), [0.0; 19]);
        let by_mean =
            output(19, |out| gaussian.backward(out, &mut by_log_std, &actions, &grad, 0.3));
        assert_gradient(&by_mean, &mean, |mean| loss(mean, &log_std));
        assert_gradient(&by_log_std, &log_std, |log_std| loss(&mean, log_std));
    });
}

#[test]
fn of_the_masked_categorical() {
    let (mut logits, actions, grad) =
        (uniform::<f64>(12, 2.0, &mut rng(1)), [3, 0, 2], [0.5, -1.0, 2.0]);
    nn::Categorical::mask(&mut logits, &core::array::from_fn::<_, 12, _>(|at| at % 5 != 1))
        .unwrap();
    let loss = |logits: &[f64]| {
        let mut memory = [0.0; 24];
        let distribution = nn::Categorical::new(&mut memory, logits, 4).unwrap();
        let chosen = [0, 1, 2].map(|row| distribution.log_probabilities()[4 * row + actions[row]]);
        dot(&grad, &chosen) + dot(&[0.3; 3], &output(3, |out| distribution.entropies(out)))
    };
    on_every_backend(|| {
        let mut memory = [0.0; 24];
        let distribution = nn::Categorical::new(&mut memory, &logits, 4).unwrap();
        let found = output(12, |out| distribution.backward(out, actions.into_iter(), &grad, 0.3));
        assert_gradient(&found, &logits, loss);
        assert_eq!([found[1], found[6], found[11]], [0.0; 3]);
        assert_refused("actions", 12, |out| {
            distribution.backward(out, [0, 0, 4].into_iter(), &grad, 0.0)
        });
    });
}
