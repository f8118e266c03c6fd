//! Action spaces, and how a network's outputs become actions.

use rand_core::Rng;

use crate::error::{Domain, check_at_least, check_at_most, check_len, require};
use crate::memory::{DebugUnwrap, Rows};
use crate::replay::Action;
use crate::{Error, Number, Real, math, random};

/// The range of each value of a continuous action, in the environment's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds<'a, T> {
    low: &'a [T],
    high: &'a [T],
}

impl<'a, T: Real> Bounds<'a, T> {
    /// No `low` may be above its `high`. Bounds may be infinite for actions that are only clipped to
    /// them, as PPO's are.
    pub fn new(low: &'a [T], high: &'a [T]) -> Result<Self, Error> {
        check_at_least("low", low.len(), 1)?;
        check_len("high", high, low.len())?;
        Domain::Logit.check_all("low", low)?;
        Domain::Cost.check_all("high", high)?;
        let is_ordered = low.iter().zip(high).all(|(low, high)| low <= high);
        require(is_ordered, "high - low", "a low bound is above its high one")?;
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
        self.check_finite()?;
        action.fill_with(|| random::uniform(-T::ONE, T::ONE, rng));
        self.stretch(action);
        Ok(())
    }

    /// Checks that actions from −1 to 1 can be stretched to these bounds.
    pub(super) fn check_finite(&self) -> Result<(), Error> {
        let is_finite =
            self.low.iter().zip(self.high).all(|(&low, &high)| (high - low).is_finite());
        require(is_finite, "high - low", "squashed or uniform actions need finite bounds")
    }

    /// Checks an action that is to be stored. It may pass a bound by a rounding error.
    pub(super) fn check_stored(&self, action: Action<'_, T>) -> Result<(), Error> {
        let Action::Continuous(action) = action else {
            return require(false, "action", "this learner's actions are continuous");
        };
        check_len("action", action, self.low.len())?;
        for (index, (&value, (&low, &high))) in
            action.iter().zip(self.low.iter().zip(self.high)).enumerate()
        {
            let slack = T::of(1e-3) * low.abs().at_least(high.abs());
            if !(low - slack..=high + slack).contains(&value) {
                return Err(Error::OutOfBounds { index, found: Number::new(value) });
            }
        }
        Ok(())
    }

    /// Maps rows of actions from ±1 to the bounds.
    pub(super) fn stretch(&self, actions: &mut [T]) {
        self.apply(actions, |unit, low, high| low + T::of(0.5) * (unit + T::ONE) * (high - low));
        self.clip(actions);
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

    pub(super) fn clip(&self, actions: &mut [T]) {
        self.apply(actions, |action, low, high| action.at_least(low).at_most(high));
    }

    fn apply(&self, actions: &mut [T], mut change: impl FnMut(T, T, T) -> T) {
        debug_assert!(actions.len().is_multiple_of(self.low.len()));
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
