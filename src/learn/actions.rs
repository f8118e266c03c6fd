//! Actions as a learner stores them, and as its critics see them.

use rand_core::Rng;

use crate::error::{Domain, check_at_most, check_len, require};
use crate::memory::{DebugUnwrap, Rows};
use crate::policy::{Bounds, Discrete};
use crate::replay::Action;
use crate::{Error, Number, Real, random};

impl<T: Real> Bounds<'_, T> {
    /// Checks an action that is to be stored. It may pass a bound by a rounding error.
    pub(super) fn check_stored(&self, action: Action<'_, T>) -> Result<(), Error> {
        let Action::Continuous(action) = action else {
            return require(false, "action", "this learner's actions are continuous");
        };
        check_len("action", action, self.low().len())?;
        for (index, (&value, (&low, &high))) in
            action.iter().zip(self.low().iter().zip(self.high())).enumerate()
        {
            let slack = T::of(1e-3) * low.abs().at_least(high.abs());
            if !(low - slack..=high + slack).contains(&value) {
                return Err(Error::OutOfBounds { index, found: Number::new(value) });
            }
        }
        Ok(())
    }

    /// Maps rows of actions from the bounds to ±1. Where the bounds are equal, every value stands for
    /// the same action, and a random one teaches the critics so.
    pub(super) fn shrink(&self, actions: &mut [T], rng: &mut impl Rng) {
        self.apply(actions, |action, low, high| {
            if low == high {
                return random::uniform(-T::ONE, T::ONE, rng);
            }
            T::TWO * ((action - low) / (high - low)) - T::ONE
        });
    }
}

impl Discrete {
    /// Copies from each row of `outputs` the one that belongs to its stored action.
    pub(super) fn pick<T: Real>(out: &mut [T], outputs: &[T], actions: &[T]) {
        debug_assert!(actions.len() == out.len() && outputs.len().is_multiple_of(out.len()));
        let rows = outputs.rows(outputs.len().checked_div(out.len()).unwrap_or(0));
        for (out, (row, action)) in out.iter_mut().zip(rows.zip(actions)) {
            *out = row.get(action.to_count()).copied().unwrap_or(T::NAN);
        }
    }

    /// Checks that an action is an index below `count`. One that comes out of a buffer is a number.
    pub(super) fn check_stored<T: Real>(action: Action<'_, T>, count: usize) -> Result<(), Error> {
        let index = match action {
            Action::Discrete(index) => index,
            Action::Continuous(values) => {
                check_len("action", values, 1)?;
                Domain::Index.check_all("action", values)?;
                values.first().map(|value| value.to_count()).debug_unwrap()
            }
        };
        check_at_most("action", index, count.saturating_sub(1))
    }
}

/// Each action's log-probability, as the sum of a row of `values`.
pub(super) fn sum_rows<T: Real>(sums: &mut [T], values: &[T]) {
    let row = values.len().checked_div(sums.len()).unwrap_or(0);
    debug_assert_eq!(row * sums.len(), values.len());
    for (sum, row) in sums.iter_mut().zip(values.rows(row)) {
        *sum = row.iter().fold(T::ZERO, |sum, &value| sum + value);
    }
}
