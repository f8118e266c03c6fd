//! Fitting value estimates to TD targets.

use super::off_policy::Drawn;
use crate::nn::{Penalty, penalize};
use crate::replay::Experience;
use crate::simd::{self, formula};
use crate::{Domain, Error, Real, memory, returns};

/// The regression of one or more critics onto the same TD targets.
pub(super) struct TdFit<'a, T> {
    drawn: &'a Drawn<'a, T>,
    pub(super) targets: &'a mut [T],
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
        drawn: &'a Drawn<'a, T>,
        next_values: &[T],
        gamma: T,
        penalty: Penalty<T>,
    ) -> Result<Self, Error> {
        let batch = &drawn.batch;
        let [targets, errors, value_grad] =
            memory::split("memory", memory, [batch.rewards.len(); 3])?;
        returns::bootstrap(targets, batch.rewards, next_values, &*batch.terminated, gamma)?;
        errors.fill(T::ZERO);
        Ok(Self { drawn, targets, errors, value_grad, penalty })
    }

    /// The loss of one critic's `values`, and its gradient at them.
    pub(super) fn loss(&mut self, values: &[T]) -> Result<(T, &[T]), Error> {
        let batch = &self.drawn.batch;
        // A wild reward is believed only as far as `reach` from what the critic expected. A glitch then
        // pulls no harder than a few sound steps nearby pull back, while a true reward, which comes at
        // every visit, draws the critic all the way.
        if let Some(reach) = self.drawn.reward_reach {
            for ((target, &value), reward) in
                self.targets.iter_mut().zip(values).zip(&*batch.rewards)
            {
                if reward.abs() > reach {
                    *target = target.at_least(value - reach).at_most(value + reach);
                }
            }
        }
        let loss = penalize(self.value_grad, values, self.targets, &*batch.weights, self.penalty)?;
        Domain::Finite.check("the value loss", loss)?;
        simd::sweep(
            [&mut *self.errors],
            (values, &*self.targets),
            formula!(|[most], q, y| [(q - y).abs().at_least(most)]),
        );
        Ok((loss, self.value_grad))
    }

    /// Tells the buffer each transition's error.
    pub(super) fn report(self, replay: &mut impl Experience<T>) -> Result<(), Error> {
        let batch = &self.drawn.batch;
        if self.drawn.has_gaps {
            // A row that was left out gets an ordinary priority, in case it later proves to be sound.
            let kept = self.errors.iter().zip(&*batch.weights).filter(|(_, w)| **w > T::ZERO);
            let (sum, count) =
                kept.fold((T::ZERO, 0), |(sum, n), (&error, _)| (sum + error, n + 1));
            let mean = sum / T::from_count(count.max(1));
            let left_out =
                self.errors.iter_mut().zip(&*batch.weights).filter(|(_, w)| **w == T::ZERO);
            left_out.for_each(|(error, _)| *error = mean);
        }
        replay.reprioritize(batch, self.errors)
    }
}

/// `scale` times half the squared error, unless the buffer needs the Huber loss.
pub(super) fn penalty_for<T: Real>(replay: &impl Experience<T>, scale: T) -> Penalty<T> {
    if replay.needs_huber_loss() {
        return Penalty::huber(T::ONE);
    }
    // Linear beyond any real error, so that a critic that has diverged still has a finite loss.
    Penalty { scale, delta: T::of(1e9) }
}
