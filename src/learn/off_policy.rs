//! Fitting value estimates to a sampled batch, as every off-policy learner does.

use crate::nn::{Penalty, penalize};
use crate::replay::{Batch, Experience};
use crate::simd::{self, formula};
use crate::{Error, Real, memory, returns};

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
