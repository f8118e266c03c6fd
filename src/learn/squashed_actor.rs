//! SAC's actor on a batch: a network whose outputs set a tanh-squashed Gaussian.

use rand_core::Rng;

use super::actions::sum_rows;
use super::part::Backprop;
use crate::memory::{self, area};
use crate::nn::{Mlp, Pass, Plan, SquashedGaussian};
use crate::{Error, Real, layout, random, simd};

#[derive(Debug)]
pub(super) struct SquashedActor<'a> {
    plan: Plan<'a>,
    lens: Memory<usize>,
}

/// Actions drawn for a batch, with what their gradient needs.
pub(super) struct Sample<'a, T> {
    pub(super) actions: &'a [T],
    /// One for each row.
    pub(super) log_probs: &'a [T],
    pass: Pass<'a, T>,
    gaussian: SquashedGaussian<'a, T>,
    term_grad: &'a mut [T],
    mean_grad: &'a mut [T],
    log_std_grad: &'a mut [T],
    output_grad: &'a mut [T],
}

memory::layout! {
    packed struct Memory {
        activations,
        log_probs,
        output_grad,
        mean,
        log_std,
        noise,
        actions,
        /// Each action value's share of its row's log-probability.
        terms,
        mean_grad,
        log_std_grad,
    }
}

impl<'a> SquashedActor<'a> {
    const fn lens(network: &Mlp<'_>, batch: usize) -> Memory<usize> {
        let each = area(batch, network.outputs / 2);
        Memory {
            activations: network.activation_len(batch),
            log_probs: batch,
            output_grad: area(2, each),
            mean: each,
            log_std: each,
            noise: each,
            actions: each,
            terms: each,
            mean_grad: each,
            log_std_grad: each,
        }
    }

    pub(super) const fn memory_len(network: &Mlp<'_>, batch: usize) -> usize {
        Self::lens(network, batch).len()
    }

    pub(super) fn new(network: &Mlp<'a>, batch: usize) -> Result<Self, Error> {
        Ok(Self { plan: network.network().plan()?, lens: Self::lens(network, batch) })
    }

    /// Draws an action for each observation by the reparameterisation trick.
    pub(super) fn sample<'d, T: Real>(
        &'d self,
        memory: &'d mut [T],
        weights: &'d [T],
        observations: &'d [T],
        rng: &mut impl Rng,
    ) -> Result<Sample<'d, T>, Error> {
        let Memory {
            activations,
            log_probs,
            output_grad,
            mean,
            log_std,
            noise,
            actions,
            terms,
            mean_grad,
            log_std_grad,
        } = self.lens.carve(memory)?;
        let pass = self.plan.forward(activations, weights, observations)?;
        layout::split(
            &mut [mean, log_std],
            pass.output(),
            &[log_probs.len(), self.plan.network.outputs],
            1,
        )?;
        random::fill_normal(noise, rng);
        let gaussian = SquashedGaussian::new(mean, log_std, noise)?;
        gaussian.sample(actions, terms)?;
        sum_rows(log_probs, terms);
        Ok(Sample {
            actions,
            log_probs,
            pass,
            gaussian,
            term_grad: terms,
            mean_grad,
            log_std_grad,
            output_grad,
        })
    }
}

impl<T: Real> Sample<'_, T> {
    /// After [`backward`](Self::backward), the loss's slope if every log standard deviation rose alike.
    pub(super) fn log_std_slope(&self) -> T {
        simd::total(self.log_std_grad)
    }

    /// The gradient of the actor's parameters. Every row's log-probability has the same gradient.
    pub(super) fn backward<'b>(
        &mut self,
        action_grad: &[T],
        log_prob_grad: T,
        backprop: &'b mut Backprop<'_, T>,
    ) -> Result<&'b mut [T], Error> {
        let Self { term_grad, mean_grad, log_std_grad, output_grad, .. } = self;
        term_grad.fill(log_prob_grad);
        self.gaussian.backward(mean_grad, log_std_grad, action_grad, term_grad)?;
        let shape = [self.log_probs.len(), self.pass.plan().network.outputs];
        layout::concat(output_grad, &[mean_grad, log_std_grad], &shape, 1)?;
        backprop.run(&self.pass, output_grad)
    }
}
