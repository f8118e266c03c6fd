//! SAC's actor on a micro-batch: a network whose outputs set a tanh-squashed Gaussian.

use crate::learners::actions::sum_rows;
use crate::learners::pieces::{Forward, work};
use crate::learners::turn::{Span, Turn};
use crate::memory::{self, area};
use crate::nn::{Mlp, Plan, SquashedGaussian};
use crate::{Error, Real, layout, simd};

#[derive(Debug)]
pub(super) struct SquashedActor<'a> {
    plan: Plan<'a>,
    row: Memory<usize>,
}

/// Actions drawn for a micro-batch, with what their gradient needs.
pub(super) struct Sample<'a, T> {
    pub(super) actions: &'a [T],
    /// One for each row.
    pub(super) log_probs: &'a [T],
    pub(super) pass: Forward<'a, T>,
    /// What [`backward`](Self::backward) writes.
    pub(super) output_grad: &'a mut [T],
    gaussian: SquashedGaussian<'a, T>,
    term_grad: &'a mut [T],
    halves_grad: &'a mut [T],
}

memory::layout! {
    packed struct Memory {
        activations,
        log_probs,
        output_grad,
        mean,
        log_std,
        actions,
        /// Each action value's share of its row's log-probability.
        terms,
        /// The gradient at the means, then at the log standard deviations.
        halves_grad,
    }
}

impl<'a> SquashedActor<'a> {
    const fn row(network: &Mlp<'_>) -> Memory<usize> {
        let each = network.outputs / 2;
        Memory {
            activations: network.activation_len(1),
            log_probs: 1,
            output_grad: network.outputs,
            mean: each,
            log_std: each,
            actions: each,
            terms: each,
            halves_grad: network.outputs,
        }
    }

    pub(super) const fn memory_len(network: &Mlp<'_>, rows: usize) -> usize {
        Self::row(network).times(rows).len()
    }

    pub(super) fn new(network: &Mlp<'a>) -> Result<Self, Error> {
        Ok(Self { plan: network.network().plan()?, row: Self::row(network) })
    }

    /// Draws an action for each observation by the reparameterisation trick.
    #[inline(always)]
    pub(super) fn sample<'d, T: Real>(
        &'d self,
        turn: &mut Turn,
        memory: &'d mut [T],
        weights: &'d [T],
        rows: Span,
        [observations, noise]: [&'d [T]; 2],
    ) -> Result<Sample<'d, T>, Error> {
        let Memory {
            activations,
            log_probs,
            output_grad,
            mean,
            log_std,
            actions,
            terms,
            halves_grad,
        } = self.row.times(rows.len).carve(memory)?;
        let pass = turn.forward(&self.plan, activations, weights, observations)?;
        if turn.is_due(area(actions.len(), work::GAUSSIAN)) {
            draw([mean, log_std, actions, terms, log_probs], pass.output(), noise)?;
        }
        let gaussian = SquashedGaussian::new(mean, log_std, noise)?;
        Ok(Sample {
            actions,
            log_probs,
            pass,
            output_grad,
            gaussian,
            term_grad: terms,
            halves_grad,
        })
    }
}

#[inline(never)]
fn draw<T: Real>(
    [mean, log_std, actions, terms, log_probs]: [&mut [T]; 5],
    outputs: &[T],
    noise: &[T],
) -> Result<(), Error> {
    let shape = [log_probs.len(), outputs.len() / log_probs.len().max(1)];
    layout::split(&mut [mean, log_std], outputs, &shape, 1)?;
    SquashedGaussian::new(mean, log_std, noise)?.sample(actions, terms)?;
    sum_rows(log_probs, terms);
    Ok(())
}

impl<T: Real> Sample<'_, T> {
    /// Carries the gradient back to the network's outputs. Every row's log-probability has the same one.
    /// It returns the loss's slope if every log standard deviation rose alike.
    pub(super) fn backward(&mut self, action_grad: &[T], log_prob_grad: T) -> Result<T, Error> {
        let (mean_grad, log_std_grad) = self.halves_grad.split_at_mut(self.halves_grad.len() / 2);
        self.term_grad.fill(log_prob_grad);
        self.gaussian.backward(mean_grad, log_std_grad, action_grad, self.term_grad)?;
        let shape = [self.log_probs.len(), self.pass.plan.network.outputs];
        layout::concat(self.output_grad, &[mean_grad, log_std_grad], &shape, 1)?;
        Ok(simd::total(log_std_grad))
    }
}
