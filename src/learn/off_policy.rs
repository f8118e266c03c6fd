//! What every off-policy learner does: store, draw a batch, and fit value estimates to it.

use rand_core::Rng;

use super::Model;
use crate::nn::{Penalty, penalize};
use crate::replay::{self, Batch, Experience, Transition};
use crate::simd::{self, formula};
use crate::{Domain, Error, Real, memory, returns};

impl<T: Real> Model<'_, T> {
    pub(super) fn store(
        &mut self,
        replay: &mut impl Experience<T>,
        step: Transition<'_, T>,
    ) -> Result<(), Error> {
        self.normalizer.check_step(step.observation, step.reward)?;
        replay.push(step)?;
        self.normalizer.observe(step.observation, step.reward, step.terminated || step.truncated)
    }

    /// A batch as the networks see it: normalised, with continuous actions from −1 to 1.
    pub(super) fn draw_batch<'b>(
        &self,
        memory: &'b mut [T],
        shape: replay::Shape,
        replay: &impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<Batch<'b, T>, Error> {
        let mut batch = Batch::new(memory, shape)?;
        replay.sample(&mut batch, rng)?;
        self.normalizer.normalize_observations(batch.observations)?;
        self.normalizer.normalize_observations(batch.next_observations)?;
        self.normalizer.normalize_rewards(batch.rewards)?;
        self.bounds.inspect(|bounds| bounds.shrink(batch.actions));
        Ok(batch)
    }

    /// Whether the update that is under way is one of every `interval`.
    pub(super) fn is_due(&self, interval: u32) -> bool {
        self.updates.wrapping_add(1).checked_rem(interval.into()) == Some(0)
    }
}

/// The regression of one or more critics onto the same TD targets.
pub(super) struct TdFit<'a, T> {
    targets: &'a [T],
    weights: &'a [T],
    /// Each transition's largest error so far.
    errors: &'a mut [T],
    value_grad: &'a mut [T],
    penalty: Penalty<T>,
}

impl<'a, T: Real> TdFit<'a, T> {
    pub(super) const fn memory_len(batch: usize) -> usize {
        memory::area(3, batch)
    }

    pub(super) fn new(
        memory: &'a mut [T],
        batch: &'a Batch<'_, T>,
        next_values: &[T],
        gamma: T,
        penalty: Penalty<T>,
    ) -> Result<Self, Error> {
        let [targets, errors, value_grad] =
            memory::split("memory", memory, [batch.rewards.len(); 3])?;
        returns::bootstrap(targets, batch.rewards, next_values, &*batch.terminated, gamma)?;
        errors.fill(T::ZERO);
        Ok(Self { targets, weights: batch.weights, errors, value_grad, penalty })
    }

    /// The loss of one critic's `values`, and its gradient at them.
    pub(super) fn loss(&mut self, values: &[T]) -> Result<(T, &[T]), Error> {
        let loss = penalize(self.value_grad, values, self.targets, self.weights, self.penalty)?;
        Domain::Finite.check("the value loss", loss)?;
        simd::sweep(
            [&mut *self.errors],
            (values, self.targets),
            formula!(|[most], q, y| [(q - y).abs().at_least(most)]),
        );
        Ok((loss, self.value_grad))
    }

    pub(super) fn report(
        self,
        replay: &mut impl Experience<T>,
        batch: &Batch<'_, T>,
    ) -> Result<(), Error> {
        replay.reprioritize(batch, self.errors)
    }
}

/// The learner's `usual` penalty, unless the buffer needs the Huber loss.
pub(super) fn penalty_for<T: Real>(replay: &impl Experience<T>, usual: Penalty<T>) -> Penalty<T> {
    if replay.needs_huber_loss() { Penalty::huber(T::ONE) } else { usual }
}
