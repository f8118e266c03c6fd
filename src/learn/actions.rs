//! Action spaces, and how a network's outputs become actions.

use rand_core::Rng;

use crate::error::{Domain, check_at_least, check_at_most, check_len};
use crate::memory::Rows;
use crate::{Error, Real, math, random};

/// The range of each value of a continuous action, in the environment's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds<'a, T> {
    low: &'a [T],
    high: &'a [T],
}

impl<'a, T: Real> Bounds<'a, T> {
    /// Each `low` must be finite and below its `high`.
    pub fn new(low: &'a [T], high: &'a [T]) -> Result<Self, Error> {
        check_at_least("low", low.len(), 1)?;
        check_len("high", high, low.len())?;
        low.iter()
            .zip(high)
            .try_for_each(|(&low, &high)| Domain::Positive.check("high - low", high - low))?;
        Ok(Self { low, high })
    }

    /// The least value of each part of an action.
    pub fn low(&self) -> &'a [T] {
        self.low
    }

    /// The greatest value of each part of an action.
    pub fn high(&self) -> &'a [T] {
        self.high
    }

    /// Writes a uniformly random action, as for the steps before learning starts.
    pub fn sample(&self, action: &mut [T], rng: &mut impl Rng) -> Result<(), Error> {
        check_len("action", action, self.low.len())?;
        action.fill_with(|| random::uniform(-T::ONE, T::ONE, rng));
        self.stretch(action);
        Ok(())
    }

    /// Maps rows of actions from ±1 to the bounds.
    pub(super) fn stretch(&self, actions: &mut [T]) {
        self.apply(actions, |unit, low, high| low + T::of(0.5) * (unit + T::ONE) * (high - low));
        self.clip(actions);
    }

    /// Maps rows of actions from the bounds to ±1.
    pub(super) fn shrink(&self, actions: &mut [T]) {
        self.apply(actions, |action, low, high| T::TWO * ((action - low) / (high - low)) - T::ONE);
    }

    pub(super) fn clip(&self, actions: &mut [T]) {
        self.apply(actions, |action, low, high| action.at_least(low).at_most(high));
    }

    fn apply(&self, actions: &mut [T], change: impl Fn(T, T, T) -> T) {
        for (action, (&low, &high)) in
            actions.iter_mut().zip(self.low.iter().zip(self.high).cycle())
        {
            *action = change(*action, low, high);
        }
    }
}

/// How a network's first outputs become a continuous action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Continuous<'a, T> {
    /// Through tanh, then stretched to the bounds, as in SAC and TD3.
    Squashed(Bounds<'a, T>),
    /// Clipped to the bounds, as in PPO.
    Clipped(Bounds<'a, T>),
}

impl<'a, T: Real> Continuous<'a, T> {
    pub(super) fn bounds(&self) -> Bounds<'a, T> {
        let (Self::Squashed(bounds) | Self::Clipped(bounds)) = *self;
        bounds
    }

    pub(super) fn finish(&self, action: &mut [T]) {
        match self {
            Self::Squashed(bounds) => {
                math::tanh_in_place(action);
                bounds.stretch(action);
            }
            Self::Clipped(bounds) => bounds.clip(action),
        }
    }
}

/// Actions that are indices, with one network output for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discrete;

impl Discrete {
    /// The index of the first greatest output.
    pub(super) fn best<T: Real>(outputs: &[T]) -> usize {
        let better = |best: (usize, T), (index, &output): (usize, &T)| {
            if output > best.1 { (index, output) } else { best }
        };
        outputs.iter().enumerate().fold((0, -T::INFINITY), better).0
    }

    /// Copies from each row of `outputs` the one that belongs to its stored action.
    pub(super) fn pick<T: Real>(out: &mut [T], outputs: &[T], actions: &[T]) {
        let rows = outputs.rows(outputs.len().checked_div(out.len()).unwrap_or(0));
        for (out, (row, action)) in out.iter_mut().zip(rows.zip(actions)) {
            *out = row.get(action.to_count()).copied().unwrap_or(T::NAN);
        }
    }

    /// Checks that each stored action is an index below `count`.
    pub(super) fn check_stored<T: Real>(actions: &[T], count: usize) -> Result<(), Error> {
        actions.iter().try_for_each(|&action| {
            Domain::Index.check("action", action)?;
            check_at_most("action", action.to_count(), count.saturating_sub(1))
        })
    }
}
