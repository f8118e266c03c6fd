//! The action distribution that PPO's actor sets, for a minibatch.

use crate::learners::actions::sum_rows;
use crate::memory::{self, Rows, area};
use crate::nn::{Categorical, Gaussian};
use crate::policy::Discrete;
use crate::{Error, Real, simd};

/// A Gaussian if the learner has a `log_std`, and categorical if that is empty.
pub(super) enum Head<'a, T> {
    Gaussian { distribution: Gaussian<'a, T>, terms: &'a mut [T], log_std_grads: &'a mut [T] },
    Categorical { distribution: Categorical<'a, T>, entropies: &'a mut [T] },
}

impl<'a, T: Real> Head<'a, T> {
    pub(super) const fn memory_len(batch: usize, outputs: usize) -> usize {
        area(3, area(batch, outputs))
    }

    pub(super) fn new(
        memory: &'a mut [T],
        outputs: &'a [T],
        rows: usize,
        log_std: &[T],
    ) -> Result<Self, Error> {
        if log_std.is_empty() {
            let [memory, entropies] = memory::split("memory", memory, [2 * outputs.len(), rows])?;
            let distribution =
                Categorical::new(memory, outputs, outputs.len().checked_div(rows).unwrap_or(0))?;
            return Ok(Self::Categorical { distribution, entropies });
        }
        let [log_stds, terms, log_std_grads] = memory::split("memory", memory, [outputs.len(); 3])?;
        log_stds.iter_mut().zip(log_std.iter().cycle()).for_each(|(cell, &value)| *cell = value);
        Ok(Self::Gaussian { distribution: Gaussian::new(outputs, log_stds)?, terms, log_std_grads })
    }

    /// Writes each row's log-probability of its action, and returns the sum of the rows' entropies.
    pub(super) fn evaluate(&mut self, log_probs: &mut [T], actions: &[T]) -> Result<T, Error> {
        let entropies = match self {
            Self::Gaussian { distribution, terms, .. } => {
                distribution.log_probs(terms, actions)?;
                sum_rows(log_probs, terms);
                distribution.entropies(terms).map(|()| terms)
            }
            Self::Categorical { distribution, entropies } => {
                Discrete::pick(log_probs, distribution.log_probabilities(), actions);
                distribution.entropies(entropies).map(|()| entropies)
            }
        };
        Ok(simd::total(entropies?))
    }

    /// Writes the gradient at the outputs, and adds to that at the log standard deviations.
    pub(super) fn backward(
        &mut self,
        [output_grad, log_std_grad]: [&mut [T]; 2],
        actions: &[T],
        log_prob_grad: &[T],
        entropy_grad: T,
    ) -> Result<(), Error> {
        match self {
            Self::Gaussian { distribution, terms, log_std_grads } => {
                let width = log_std_grad.len();
                terms.rows_mut(width).zip(log_prob_grad).for_each(|(row, &grad)| row.fill(grad));
                distribution.backward(output_grad, log_std_grads, actions, terms, entropy_grad)?;
                for row in log_std_grads.rows(width) {
                    log_std_grad.iter_mut().zip(row).for_each(|(sum, &grad)| *sum += grad);
                }
                Ok(())
            }
            Self::Categorical { distribution, .. } => distribution.backward(
                output_grad,
                actions.iter().map(|action| action.to_count()),
                log_prob_grad,
                entropy_grad,
            ),
        }
    }
}
