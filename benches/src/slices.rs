//! The kernels that map slices to slices.

use policy_kernels::nn::{
    self, Adam, AdamConfig, Categorical, Gaussian, Sgd, SgdConfig, SquashedGaussian,
};
use policy_kernels::normalizer::{Config, Normalizer};
use policy_kernels::returns::{Trajectory, VTrace};
use policy_kernels::reward::{Terminal, pbrs};
use policy_kernels::{Error, math, priority, random, returns, weights};

use crate::data::{Inputs, Number, rng};
use crate::harness::Bench;
use crate::{limits, peers};

/// Rows at one length and alignment.
pub struct Rows<'a, T> {
    pub bench: &'a mut Bench,
    pub inputs: &'a Inputs<T>,
}

impl<T: Number> Rows<'_, T> {
    /// Times a kernel that writes to one slice, and reads or writes `moved` slices in all. A kernel
    /// that is bound by arithmetic gives 0, and has no copy beside it.
    pub fn add<R>(
        &mut self,
        kernel: &str,
        moved: usize,
        mut ours: impl FnMut(&mut [T]) -> Result<R, Error>,
    ) {
        let (inputs, name) = (self.inputs, self.inputs.name(kernel));
        if !self.bench.wants(&name) {
            return;
        }
        let mut out = inputs.output();
        let rivals = || {
            let mut rivals = peers::of(kernel, inputs);
            rivals.extend((moved > 0).then(|| limits::copy::<T>(moved * inputs.len)));
            rivals
        };
        self.bench.row(&name, || ours(&mut out), rivals);
    }
}

pub fn run<T: Number>(bench: &mut Bench, inputs: &Inputs<T>) {
    let mut rows = Rows { bench, inputs };
    reinforcement(&mut rows);
    functions(&mut rows);
    training(&mut rows);
}

fn reinforcement<T: Number>(rows: &mut Rows<'_, T>) {
    let (Inputs { signed: [a, b, c, d], flags, .. }, of) = (rows.inputs, T::from_f64);
    rows.add("polyak", 3, |out| weights::polyak(out, a, of(0.005)));
    rows.add("reptile", 3, |out| weights::reptile(out, a, of(0.1)));
    rows.add("average of 4", 5, |out| weights::average(out, &[a, b, c, d]));
    rows.add("weighted_average of 4", 5, |out| {
        weights::weighted_average(out, &[a, b, c, d], &[1.0, 2.0, 3.0, 4.0].map(of))
    });
    rows.add("pbrs", 4, |out| pbrs(out, a, b, c, flags, of(0.99), Terminal::ZeroPotential));
    rows.add("proportional α=1", 2, |out| priority::proportional(out, a, of(1e-6), of(1.0)));
    rows.add("proportional α=0.6", 0, |out| priority::proportional(out, a, of(1e-6), of(0.6)));
    rows.add("lap", 0, |out| priority::lap(out, a, of(0.4)));
    let (never, mut second) = (vec![false; flags.len()], rows.inputs.output());
    let steps = Trajectory { rewards: a, next_values: c, terminated: flags, truncated: &never };
    rows.add("n_step", 0, |out| returns::n_step(out, &steps, of(0.99), 5));
    rows.add("gae", 0, |out| returns::gae(out, &mut second, &steps, b, of(0.99), of(0.95)));
    rows.add("vtrace", 0, |out| {
        returns::vtrace(out, &mut second, &steps, b, d, &VTrace::new(of(0.99)))
    });
    rows.add("standardize", 0, |out| {
        returns::standardize(out);
        Ok(())
    });
    rows.add("td_targets", 3, |out| returns::td_targets(out, a, b, flags, of(0.99)));
}

fn functions<T: Number>(rows: &mut Rows<'_, T>) {
    let Inputs { signed: [x, grad, ..], positive, len, .. } = rows.inputs;
    rows.add("exp", 0, |out| math::exp(out, x));
    rows.add("ln", 0, |out| math::ln(out, positive));
    rows.add("relu", 2, |out| math::relu(out, x));
    rows.add("sigmoid", 0, |out| math::sigmoid(out, x));
    rows.add("tanh", 0, |out| math::tanh(out, x));
    rows.add("softplus", 0, |out| math::softplus(out, x));
    rows.add("elu", 0, |out| math::elu(out, x));
    rows.add("silu", 0, |out| math::silu(out, x));
    rows.add("gelu", 0, |out| math::gelu(out, x));
    rows.add("gelu_tanh", 0, |out| math::gelu_tanh(out, x));
    rows.add("leaky_relu", 2, |out| math::leaky_relu(out, x, T::from_f64(0.01)));
    rows.add("softmax", 0, |out| math::softmax(out, x, *len));
    rows.add("log_softmax", 0, |out| math::log_softmax(out, x, *len));
    let whole = len / 4 * 4;
    rows.add("softmax rows of 4", 0, |out| math::softmax(&mut out[..whole], &x[..whole], 4));
    rows.add("exp_backward", 3, |out| math::exp_backward(out, grad, positive));
    rows.add("ln_backward", 0, |out| math::ln_backward(out, grad, positive));
    rows.add("relu_backward", 3, |out| math::relu_backward(out, grad, x));
    rows.add("sigmoid_backward", 3, |out| math::sigmoid_backward(out, grad, positive));
    rows.add("tanh_backward", 3, |out| math::tanh_backward(out, grad, positive));
    rows.add("softplus_backward", 0, |out| math::softplus_backward(out, grad, x));
    rows.add("elu_backward", 3, |out| math::elu_backward(out, grad, x));
    rows.add("silu_backward", 0, |out| math::silu_backward(out, grad, x));
    rows.add("gelu_backward", 0, |out| math::gelu_backward(out, grad, x));
    rows.add("gelu_tanh_backward", 0, |out| math::gelu_tanh_backward(out, grad, x));
    rows.add("leaky_relu_backward", 3, |out| {
        math::leaky_relu_backward(out, grad, x, T::from_f64(0.01))
    });
    rows.add("softmax_backward", 0, |out| math::softmax_backward(out, grad, positive, *len));
    rows.add("log_softmax_backward", 0, |out| math::log_softmax_backward(out, grad, x, *len));
}

fn training<T: Number>(rows: &mut Rows<'_, T>) {
    let (inputs, of) = (rows.inputs, T::from_f64);
    let ([a, b, c, d], mut second, mut rng) = (&inputs.signed, inputs.output(), rng(0));
    rows.add("mse", 3, |out| nn::mse(out, a, b));
    rows.add("huber", 3, |out| nn::huber(out, a, b, of(1.0)));
    rows.add("clip_gradient_norm", 1, |out| nn::clip_gradient_norm(out, of(1e6)));
    rows.add("fill_normal", 0, |out| {
        random::fill_normal(out, &mut rng);
        Ok(())
    });
    rows.add("squashed sample", 0, |out| SquashedGaussian::new(a, b, c)?.sample(out, &mut second));
    rows.add("squashed backward", 0, |out| {
        SquashedGaussian::new(a, b, c)?.backward(out, &mut second, d, d)
    });

    rows.add("gaussian log_probs", 0, |out| Gaussian::new(a, b)?.log_probs(out, c));
    rows.add("gaussian backward", 0, |out| {
        Gaussian::new(a, b)?.backward(out, &mut second, c, d, of(0.1))
    });

    let (mut memory, count) =
        (vec![T::zero(); Normalizer::<T>::memory_len(inputs.len)], inputs.len / 4);
    rows.add("categorical rows of 4", 0, |out| {
        Categorical::new(&mut memory, &a[..4 * count], 4)?.entropies(&mut out[..count])
    });
    let mut normalizer =
        Normalizer::new(&mut memory, inputs.len, Config::default()).expect("the memory fits");
    let mut turns = [a, b].into_iter().cycle();
    rows.add("normalizer observe", 0, |_| {
        normalizer.observe(turns.next().unwrap_or(a), of(1.0), false)
    });
    rows.add("normalizer apply", 0, |out| normalizer.normalize_observations(out));

    let mut adam =
        Adam::new(&mut memory, inputs.len, AdamConfig::new(of(1e-3))).expect("the memory fits");
    rows.add("adam", 0, |out| adam.step(out, a));
    let config = SgdConfig { momentum: of(0.9), ..SgdConfig::new(of(1e-3)) };
    let mut sgd = Sgd::new(&mut memory[..inputs.len], config).expect("the settings are valid");
    rows.add("sgd", 0, |out| sgd.step(out, a));
}
