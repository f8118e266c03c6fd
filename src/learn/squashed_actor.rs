//! SAC's actor on a batch: a network whose outputs set a tanh-squashed Gaussian.

use rand_core::Rng;

use super::part::Backprop;
use crate::memory::{self, area};
use crate::nn::{Mlp, Pass, SquashedGaussian};
use crate::{Error, Real, layout, random};

pub(super) struct SquashedActor<'a, T> {
    network: Mlp<'a>,
    batch: usize,
    memory: &'a mut [T],
}

/// Actions drawn for a batch, with what their gradient needs.
pub(super) struct Draw<'a, T> {
    pub(super) actions: &'a [T],
    /// One for each row.
    pub(super) log_probs: &'a [T],
    pass: Pass<'a, T>,
    gaussian: SquashedGaussian<'a, T>,
    spare: [&'a mut [T]; 4],
}

impl<'a, T: Real> SquashedActor<'a, T> {
    const fn lens(network: &Mlp<'_>, batch: usize) -> [usize; 10] {
        let each = area(batch, network.outputs / 2);
        [
            network.activation_len(batch),
            batch,
            area(2, each),
            each,
            each,
            each,
            each,
            each,
            each,
            each,
        ]
    }

    pub(super) const fn memory_len(network: &Mlp<'_>, batch: usize) -> usize {
        memory::sum(&Self::lens(network, batch))
    }

    pub(super) fn new(memory: &'a mut [T], network: Mlp<'a>, batch: usize) -> Self {
        Self { network, batch, memory }
    }

    pub(super) fn draw<'d>(
        &'d mut self,
        weights: &'d [T],
        observations: &'d [T],
        rng: &mut impl Rng,
    ) -> Result<Draw<'d, T>, Error> {
        let [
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
        ] = memory::split("memory", self.memory, Self::lens(&self.network, self.batch))?;
        let pass = self.network.forward(activations, weights, observations)?;
        layout::split(&mut [mean, log_std], pass.output(), &[self.batch, self.network.outputs], 1)?;
        random::fill_normal(noise, rng);
        let gaussian = SquashedGaussian::new(mean, log_std, noise)?;
        gaussian.sample(actions, terms)?;
        super::sum_rows(log_probs, terms);
        Ok(Draw {
            actions,
            log_probs,
            pass,
            gaussian,
            spare: [terms, mean_grad, log_std_grad, output_grad],
        })
    }
}

impl<T: Real> Draw<'_, T> {
    /// The gradient of the actor's parameters. Every row's log-probability has the same gradient.
    pub(super) fn backward<'b>(
        &mut self,
        action_grad: &[T],
        log_prob_grad: T,
        backprop: &'b mut Backprop<'_, T>,
    ) -> Result<&'b mut [T], Error> {
        let [term_grad, mean_grad, log_std_grad, output_grad] = &mut self.spare;
        term_grad.fill(log_prob_grad);
        self.gaussian.backward(mean_grad, log_std_grad, action_grad, term_grad)?;
        let shape = [self.log_probs.len(), self.pass.network().outputs];
        layout::concat(output_grad, &[mean_grad, log_std_grad], &shape, 1)?;
        backprop.run(&self.pass, output_grad)
    }
}
