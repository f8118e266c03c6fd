//! Fitting value estimates to TD targets.

use super::Shape;
use super::off_policy::Drawn;
use super::pieces::work;
use super::turn::{Span, Turn};
use crate::memory::{self, area};
use crate::nn::{Penalty, penalize};
use crate::replay::{self, Batch, Experience};
use crate::simd::{self, formula};
use crate::{Domain, Error, Real, returns};

memory::layout! {
    /// What an update from replay works in. `work` is the learner's to divide.
    pub(super) aligned struct Scratch { batch, fit, work }
}

impl Scratch<usize> {
    pub(super) const fn of(shape: &Shape<'_>, batch: replay::Shape, work: usize) -> Self {
        let fit = area(2, shape.batch).saturating_add(shape.rows());
        Self { batch: Batch::<f32>::memory_len(batch), fit, work }
    }
}

/// The regression of one or more critics onto the same TD targets.
pub(super) struct TdFit<'a, T> {
    pub(super) drawn: &'a Drawn<'a, T>,
    pub(super) targets: &'a mut [T],
    /// Each transition's largest error so far.
    errors: &'a mut [T],
    /// The gradient of the last [`loss`](Self::loss).
    value_grad: &'a mut [T],
    penalty: Penalty<T>,
}

impl<'a, T: Real> TdFit<'a, T> {
    #[inline]
    pub(super) fn new(
        memory: &'a mut [T],
        shape: &Shape<'_>,
        drawn: &'a Drawn<'a, T>,
        penalty: Penalty<T>,
    ) -> Result<Self, Error> {
        let [targets, errors, value_grad] =
            memory::split("memory", memory, [shape.batch, shape.batch, shape.rows()])?;
        Ok(Self { drawn, targets, errors, value_grad, penalty })
    }

    /// Sets the targets of these rows to `r + γ·next_value`.
    pub(super) fn aim(&mut self, rows: Span, next_values: &[T], gamma: T) -> Result<(), Error> {
        let batch = &self.drawn.batch;
        let (rewards, terminated) = (rows.of(batch.rewards, 1), rows.of(batch.terminated, 1));
        rows.of_mut(self.errors, 1).fill(T::ZERO);
        returns::bootstrap(rows.of_mut(self.targets, 1), rewards, next_values, terminated, gamma)
    }

    /// These rows' share of the loss of one critic's `values`.
    pub(super) fn loss(&mut self, rows: Span, values: &[T]) -> Result<T, Error> {
        let (batch, targets) = (&self.drawn.batch, rows.of_mut(self.targets, 1));
        // A wild reward is believed only as far as `reach` from what the critic expected. A glitch then
        // pulls no harder than a few sound steps nearby pull back, while a true reward, which comes at
        // every visit, draws the critic all the way.
        if let Some(reach) = self.drawn.marks.reward_reach {
            for ((target, &value), reward) in
                targets.iter_mut().zip(values).zip(rows.of(batch.rewards, 1))
            {
                if reward.abs() > reach {
                    *target = target.at_least(value - reach).at_most(value + reach);
                }
            }
        }
        let share = T::from_count(rows.len) / T::from_count(batch.rewards.len());
        let penalty = Penalty { scale: self.penalty.scale * share, ..self.penalty };
        let (value_grad, weights) = (rows.room(self.value_grad, 1), rows.of(batch.weights, 1));
        let loss = penalize(value_grad, values, targets, weights, penalty)?;
        Domain::Finite.check("the value loss", loss)?;
        simd::sweep(
            [rows.of_mut(self.errors, 1)],
            (values, &*targets),
            formula!(|[most], q, y| [(q - y).abs().at_least(most)]),
        );
        Ok(loss)
    }

    /// The gradient of the last [`loss`](Self::loss) at its values.
    pub(super) fn value_grad(&mut self, rows: Span) -> &[T] {
        rows.room(self.value_grad, 1)
    }

    /// Tells the buffer each transition's error.
    pub(super) fn report(
        &mut self,
        turn: &mut Turn,
        replay: &mut impl Experience<T>,
    ) -> Result<(), Error> {
        let batch = &self.drawn.batch;
        let each = if batch.drawn_at.is_some() { work::PRIORITY } else { work::ARITHMETIC };
        if !turn.is_due(area(self.errors.len(), each)) {
            return Ok(());
        }
        if self.drawn.marks.has_gaps {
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
