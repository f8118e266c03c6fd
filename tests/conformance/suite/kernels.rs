//! The kernels against PyTorch's answers, which `fixtures/kernels.py` recorded.

use policy_kernels::nn::{
    self, Adam, AdamConfig, Categorical, Gaussian, Sgd, SgdConfig, SquashedGaussian,
};
use policy_kernels::normalizer::Moments;
use policy_kernels::returns::{self, Trajectory, VTrace};
use policy_kernels::reward::{Terminal, pbrs};
use policy_kernels::sinkhorn::cost;
use policy_kernels::{Error, math, priority, weights};

use super::answers::*;
use super::{Arena, Number, Verdict, expect_close, take, take_copy};

const LEN: usize = X.len();
type Forward<T> = fn(&mut [T], &[T]) -> Result<(), Error>;
type Backward<T> = fn(&mut [T], &[T], &[T]) -> Result<(), Error>;

/// The three inputs, and two outputs.
type Buffers<'a, T> = ([&'a [T]; 3], [&'a mut [T]; 2]);

fn buffers<'a, T: Number>(arena: &mut Arena<'a>) -> Verdict<Buffers<'a, T>> {
    Ok((
        [take_copy(arena, X)?, take_copy(arena, Y)?, take_copy(arena, Z)?],
        [take(arena, LEN)?, take(arena, LEN)?],
    ))
}

#[track_caller]
fn expect_output<T: Number, R>(
    out: &mut [T],
    expected: &[f64],
    kernel: impl FnOnce(&mut [T]) -> Result<R, Error>,
) -> Verdict {
    kernel(&mut out[..expected.len()])?;
    expect_close(&out[..expected.len()], expected)
}

pub(super) fn functions<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let ([x, grad, _], [y, out]) = buffers::<T>(&mut arena)?;
    let from_output: [(Forward<T>, Backward<T>, _); 6] = [
        (math::exp, math::exp_backward, [EXP, EXP_BACKWARD]),
        (math::relu, math::relu_backward, [RELU, RELU_BACKWARD]),
        (math::sigmoid, math::sigmoid_backward, [SIGMOID, SIGMOID_BACKWARD]),
        (math::tanh, math::tanh_backward, [TANH, TANH_BACKWARD]),
        (
            |out, x| math::softmax(out, x, 7),
            |out, grad, y| math::softmax_backward(out, grad, y, 7),
            [SOFTMAX, SOFTMAX_BACKWARD],
        ),
        (
            |out, x| math::log_softmax(out, x, 7),
            |out, grad, y| math::log_softmax_backward(out, grad, y, 7),
            [LOG_SOFTMAX, LOG_SOFTMAX_BACKWARD],
        ),
    ];
    for (forward, backward, [values, slopes]) in from_output {
        expect_output(y, values, |y| forward(y, x))?;
        expect_output(out, slopes, |out| backward(out, grad, y))?;
    }
    expect_output(out, SOFTPLUS, |out| math::softplus(out, x))?;
    expect_output(out, SOFTPLUS_BACKWARD, |out| math::softplus_backward(out, grad, x))?;
    priority::proportional(y, x, T::from_f64(0.125), T::one())?;
    expect_output(out, LN, |out| math::ln(out, y))?;
    expect_output(out, LN_BACKWARD, |out| math::ln_backward(out, grad, y))?;
    activations([x, grad], [y, out])
}

fn activations<T: Number>([x, grad]: [&[T]; 2], [y, out]: [&mut [T]; 2]) -> Verdict {
    let from_input: [(Forward<T>, Backward<T>, _); 3] = [
        (math::silu, math::silu_backward, [SILU, SILU_BACKWARD]),
        (math::gelu, math::gelu_backward, [GELU, GELU_BACKWARD]),
        (math::gelu_tanh, math::gelu_tanh_backward, [GELU_TANH, GELU_TANH_BACKWARD]),
    ];
    for (forward, backward, [values, slopes]) in from_input {
        expect_output(y, values, |y| forward(y, x))?;
        expect_output(out, slopes, |out| backward(out, grad, x))?;
    }
    expect_output(y, ELU, |y| math::elu(y, x))?;
    expect_output(out, ELU_BACKWARD, |out| math::elu_backward(out, grad, y))?;
    let slope = T::from_f64(0.25);
    expect_output(y, LEAKY_RELU, |y| math::leaky_relu(y, x, slope))?;
    expect_output(out, LEAKY_RELU_BACKWARD, |out| math::leaky_relu_backward(out, grad, y, slope))
}

pub(super) fn blends<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (([x, y, z], [out, _]), of) = (buffers::<T>(&mut arena)?, T::from_f64);
    for blend in [weights::polyak, weights::reptile] {
        out.copy_from_slice(x);
        expect_output(out, POLYAK, |out| blend(out, y, of(0.25)))?;
    }
    expect_output(out, AVERAGE, |out| weights::average(out, &[x, y, z]))?;
    expect_output(out, WEIGHTED_AVERAGE, |out| {
        weights::weighted_average(out, &[x, y], &[of(1.0), of(3.0)])
    })?;
    expect_output(out, PROPORTIONAL, |out| priority::proportional(out, x, of(0.125), of(0.625)))?;
    expect_output(out, LAP, |out| priority::lap(out, x, of(0.375)))?;
    expect_output(out, COSINE, |out| cost::cosine(out, x, y, 7))?;
    expect_output(out, SQUARED_DISTANCE, |out| cost::squared_distance(out, x, y, 7))
}

pub(super) fn returns<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (([x, y, z], [out, spare]), gamma) = (buffers::<T>(&mut arena)?, T::from_f64(0.75));
    let ended: [bool; LEN] = core::array::from_fn(|i| Z[i] > 1.0);
    let cut: [bool; LEN] = core::array::from_fn(|i| Y[i] < -2.0);
    let log_ratios: [T; LEN] = core::array::from_fn(|i| T::from_f64(Y[i] / 4.0));
    let steps = Trajectory { rewards: x, next_values: z, terminated: &ended, truncated: &cut };
    expect_output(out, PBRS, |out| pbrs(out, x, y, z, &ended, gamma, Terminal::ZeroPotential))?;
    expect_output(out, TD_TARGETS, |out| returns::td_targets(out, x, z, &ended, gamma))?;
    expect_output(out, N_STEP, |out| returns::n_step(out, &steps, gamma, 2))?;
    expect_output(out, GAE, |out| returns::gae(out, spare, &steps, y, gamma, T::from_f64(0.5)))?;
    expect_output(out, VTRACE, |out| {
        returns::vtrace(spare, out, &steps, y, &log_ratios, &VTrace::new(gamma))
    })?;
    out.copy_from_slice(x);
    returns::standardize(out);
    expect_close(out, STANDARDIZE)?;

    let mut moments = Moments::new(out, 3)?;
    moments.update(x)?;
    expect_close(moments.statistics().mean, &MOMENTS[..3])?;
    expect_close(moments.statistics().variance, &MOMENTS[3..])
}

pub(super) fn training<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (([x, y, z], [out, spare]), of) = (buffers::<T>(&mut arena)?, T::from_f64);
    let (memory, log_std) =
        (take(&mut arena, 2 * LEN)?, core::array::from_fn::<T, LEN, _>(|i| of(Y[i] / 4.0)));
    expect_output(out, MSE, |out| nn::mse(out, x, y))?;
    expect_output(out, HUBER, |out| nn::huber(out, x, y, T::one()))?;
    expect_output(out, GAUSSIAN, |out| Gaussian::new(x, &log_std)?.log_probs(out, z))?;
    expect_output(out, SQUASHED, |out| SquashedGaussian::new(x, &log_std, z)?.sample(spare, out))?;
    expect_output(out, ENTROPY, |out| Categorical::new(memory, x, 7)?.entropies(out))?;
    out.copy_from_slice(x);
    expect_output(out, CLIP, |out| nn::clip_gradient_norm(out, T::one()))?;

    out.copy_from_slice(x);
    let mut adam = Adam::new(memory, LEN, AdamConfig::adamw(of(0.125), of(0.25)))?;
    expect_output(out, ADAM, |out| adam.step(out, y).and(adam.step(out, z)))?;
    out.copy_from_slice(x);
    let mut sgd = Sgd::new(memory, SgdConfig { momentum: of(0.5), ..SgdConfig::new(of(0.125)) })?;
    expect_output(out, SGD, |out| sgd.step(out, y).and(sgd.step(out, z)))
}
