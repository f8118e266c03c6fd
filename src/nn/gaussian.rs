//! Gaussian action distributions, element by element. Sum a row's log-probabilities for an action's.

use core::f64::consts::LN_2;

use crate::error::check_len;
use crate::math::lanewise::{exp, tanh, tanh_and_tail};
use crate::simd::{self, Lanes, formula};
use crate::{Error, Real};

/// `ln √(2π)`
const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;

/// Independent normal distributions, as in PPO.
#[derive(Clone, Copy, Debug)]
pub struct Gaussian<'a, T> {
    mean: &'a [T],
    log_std: &'a [T],
}

impl<'a, T: Real> Gaussian<'a, T> {
    /// The two slices have one length.
    pub fn new(mean: &'a [T], log_std: &'a [T]) -> Result<Self, Error> {
        check_len("log_std", log_std, mean.len())?;
        Ok(Self { mean, log_std })
    }

    /// `mean + exp(log_std)·noise`
    pub fn sample(&self, actions: &mut [T], noise: &[T]) -> Result<(), Error> {
        check_len("actions", actions, self.mean.len())?;
        check_len("noise", noise, self.mean.len())?;
        simd::map_costly(
            actions,
            (self.mean, self.log_std, noise),
            formula!(|mean, log_std, noise| exp(log_std).mul_add(noise, mean)),
        );
        Ok(())
    }

    /// Writes the log-density of each action.
    pub fn log_probs(&self, out: &mut [T], actions: &[T]) -> Result<(), Error> {
        check_len("out", out, self.mean.len())?;
        check_len("actions", actions, self.mean.len())?;
        let density =
            formula!(|mean, log_std, action| log_density((action - mean) * exp(-log_std), log_std));
        simd::map_costly(out, (self.mean, self.log_std, actions), density);
        Ok(())
    }

    /// Writes each distribution's entropy.
    pub fn entropies(&self, out: &mut [T]) -> Result<(), Error> {
        check_len("out", out, self.mean.len())?;
        simd::map(
            out,
            (self.log_std,),
            formula!(|log_std| log_std + V::constant(0.5 + LN_SQRT_TAU)),
        );
        Ok(())
    }

    /// Carries the gradients at the actions' log-densities, and at every entropy, back to `mean` and
    /// `log_std`. The actions count as fixed.
    pub fn backward(
        &self,
        mean_grad: &mut [T],
        log_std_grad: &mut [T],
        actions: &[T],
        log_prob_grad: &[T],
        entropy_grad: T,
    ) -> Result<(), Error> {
        check_len("mean_grad", mean_grad, self.mean.len())?;
        check_len("log_std_grad", log_std_grad, self.mean.len())?;
        check_len("actions", actions, self.mean.len())?;
        check_len("log_prob_grad", log_prob_grad, self.mean.len())?;
        simd::sweep_costly(
            [mean_grad, log_std_grad],
            (self.mean, self.log_std, actions, log_prob_grad, entropy_grad),
            formula!(|[_, _], mean, log_std, action, grad, entropy_grad| {
                let precision = exp(-log_std);
                let z = (action - mean) * precision;
                [grad * z * precision, z.mul_add(z, -V::one()).mul_add(grad, entropy_grad)]
            }),
        );
        Ok(())
    }
}

/// A draw from SAC's policy: `tanh(mean + exp(log_std)·noise)`, with standard normal `noise`.
///
/// `log_std` is clamped from −20 to 2, as in Stable-Baselines3.
#[derive(Clone, Copy, Debug)]
pub struct SquashedGaussian<'a, T> {
    mean: &'a [T],
    log_std: &'a [T],
    noise: &'a [T],
}

impl<'a, T: Real> SquashedGaussian<'a, T> {
    /// The three slices have one length. [`random::fill_normal`](crate::random::fill_normal) makes noise.
    pub fn new(mean: &'a [T], log_std: &'a [T], noise: &'a [T]) -> Result<Self, Error> {
        check_len("log_std", log_std, mean.len())?;
        check_len("noise", noise, mean.len())?;
        Ok(Self { mean, log_std, noise })
    }

    /// Writes the actions, from −1 to 1, and their log-densities, which stay exact as tanh saturates.
    pub fn sample(&self, actions: &mut [T], log_probs: &mut [T]) -> Result<(), Error> {
        check_len("actions", actions, self.mean.len())?;
        check_len("log_probs", log_probs, self.mean.len())?;
        simd::sweep_costly(
            [actions, log_probs],
            (self.mean, self.log_std, self.noise),
            formula!(|[_, _], mean, log_std, noise| {
                let log_std = clamp_log_std(log_std);
                let u = exp(log_std).mul_add(noise, mean);
                // ln(1 − tanh² u) = 2·(ln 2 − |u| − softplus(−2|u|))
                let (action, tail) = tanh_and_tail(u);
                let log_slope = V::constant(2.0) * (V::constant(LN_2) - u.abs() - tail);
                [action, log_density(noise, log_std) - log_slope]
            }),
        );
        Ok(())
    }

    /// Carries the gradients at the outputs of [`sample`](Self::sample) back to `mean` and `log_std`.
    pub fn backward(
        &self,
        mean_grad: &mut [T],
        log_std_grad: &mut [T],
        action_grad: &[T],
        log_prob_grad: &[T],
    ) -> Result<(), Error> {
        check_len("mean_grad", mean_grad, self.mean.len())?;
        check_len("log_std_grad", log_std_grad, self.mean.len())?;
        check_len("action_grad", action_grad, self.mean.len())?;
        check_len("log_prob_grad", log_prob_grad, self.mean.len())?;
        simd::sweep_costly(
            [mean_grad, log_std_grad],
            (self.mean, self.log_std, self.noise, action_grad, log_prob_grad),
            formula!(|[_, _], mean, log_std, noise, action_grad, log_prob_grad| {
                let clamped = clamp_log_std(log_std);
                let offset = exp(clamped) * noise;
                let action = tanh(mean + offset);
                let u_grad = action_grad * action.mul_add(-action, V::one())
                    + log_prob_grad * (action + action);
                [u_grad, V::select(clamped.eq(log_std), u_grad * offset - log_prob_grad, V::zero())]
            }),
        );
        Ok(())
    }
}

#[inline(always)]
fn clamp_log_std<V: Lanes>(log_std: V) -> V {
    log_std.at_least(V::constant(-20.0)).at_most(V::constant(2.0))
}

/// The log-density of a point `z` standard deviations from the mean.
#[inline(always)]
fn log_density<V: Lanes>(z: V, log_std: V) -> V {
    (z * z).mul_add(V::constant(-0.5), -log_std - V::constant(LN_SQRT_TAU))
}
