//! The distribution over discrete actions.

use rand_core::Rng;

use crate::error::{Domain, check_at_least, check_at_most, check_len};
use crate::memory::{DebugUnwrap, Rows};
use crate::simd::{self, formula};
use crate::{Error, Real, math, random};

/// A distribution over `columns` actions for each row of logits. A logit of −∞ masks its action,
/// which is then never drawn and gets no gradient.
///
/// ```
/// use policy_kernels::nn::Categorical;
///
/// let (mut logits, mut memory) = ([1.0_f32, 9.0, 1.0], [0.0; 6]);
/// Categorical::mask(&mut logits, &[true, false, true])?;
/// let distribution = Categorical::new(&mut memory, &logits, 3)?;
/// assert_eq!(distribution.probabilities(), [0.5, 0.0, 0.5]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Categorical<'a, T> {
    probabilities: &'a [T],
    log_probabilities: &'a [T],
    columns: usize,
}

impl<'a, T: Real> Categorical<'a, T> {
    /// Sets to −∞ each logit whose action is not `allowed`.
    pub fn mask(logits: &mut [T], allowed: &[bool]) -> Result<(), Error> {
        check_len("allowed", allowed, logits.len())?;
        simd::sweep(
            [logits],
            (allowed,),
            formula!(|[logit], allowed| [V::select(
                allowed.is_set(),
                logit,
                V::constant(f64::NEG_INFINITY)
            )]),
        );
        Ok(())
    }

    /// `memory` needs twice the length of `logits`. NaN, +∞ and a row that is all masked are errors.
    pub fn new(memory: &'a mut [T], logits: &[T], columns: usize) -> Result<Self, Error> {
        check_at_least("columns", columns, 1)?;
        Domain::Logit.check_all("logits", logits)?;
        let [probabilities, log_probabilities] =
            crate::memory::split("memory", memory, [logits.len(); 2])?;
        math::log_softmax(log_probabilities, logits, columns)?;
        math::exp(probabilities, log_probabilities)?;
        Ok(Self { probabilities, log_probabilities, columns })
    }

    /// A row for each distribution.
    pub fn probabilities(&self) -> &'a [T] {
        self.probabilities
    }

    /// A row for each distribution.
    pub fn log_probabilities(&self) -> &'a [T] {
        self.log_probabilities
    }

    /// Draws an action from one row.
    pub fn sample(&self, row: usize, rng: &mut impl Rng) -> Result<usize, Error> {
        check_at_least("logits", self.count(), 1)?;
        check_at_most("row", row, self.count() - 1)?;
        let probabilities =
            self.probabilities.get(row * self.columns..(row + 1) * self.columns).debug_unwrap();
        Ok(random::locate(probabilities, random::unit(rng)).0)
    }

    /// Writes each row's entropy.
    pub fn entropies(&self, out: &mut [T]) -> Result<(), Error> {
        check_len("out", out, self.count())?;
        out.iter_mut().zip(self.rows()).for_each(|(out, row)| *out = entropy(row));
        Ok(())
    }

    /// The gradient at the logits, from each row's action with the gradient at its log-probability,
    /// and the gradient at every row's entropy.
    pub fn backward(
        &self,
        logit_grad: &mut [T],
        actions: impl ExactSizeIterator<Item = usize> + Clone,
        log_prob_grad: &[T],
        entropy_grad: T,
    ) -> Result<(), Error> {
        let (expected, found) = (self.count(), actions.len());
        check_len("logit_grad", logit_grad, self.probabilities.len())?;
        check_len("log_prob_grad", log_prob_grad, expected)?;
        if found != expected {
            return Err(Error::Length { argument: "actions", expected, found });
        }
        actions
            .clone()
            .try_for_each(|action| check_at_most("actions", action, self.columns - 1))?;
        let rows = logit_grad.rows_mut(self.columns).zip(self.rows());
        for ((out, row), (action, &grad)) in rows.zip(actions.zip(log_prob_grad)) {
            let entropy = entropy(row);
            for (column, (out, (&p, &log_p))) in
                out.iter_mut().zip(row.0.iter().zip(row.1)).enumerate()
            {
                let chosen = if column == action { grad } else { T::ZERO };
                *out = if log_p.is_finite() {
                    chosen - p * (grad + entropy_grad * (log_p + entropy))
                } else {
                    T::ZERO
                };
            }
        }
        Ok(())
    }

    fn count(&self) -> usize {
        self.probabilities.len().checked_div(self.columns).unwrap_or(0)
    }

    fn rows(&self) -> impl Iterator<Item = (&'a [T], &'a [T])> {
        self.probabilities.rows(self.columns).zip(self.log_probabilities.rows(self.columns))
    }
}

#[inline]
fn entropy<T: Real>((probabilities, logs): (&[T], &[T])) -> T {
    if probabilities.len() >= 32 {
        let term = formula!(|[sum], p, log| [V::select(V::zero().lt(p), sum - p * log, sum)]);
        return simd::sum((probabilities, logs), term);
    }
    probabilities
        .iter()
        .zip(logs)
        .filter(|(p, _)| **p > T::ZERO)
        .fold(T::ZERO, |sum, (&p, &log)| sum - p * log)
}
