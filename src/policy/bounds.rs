//! The range of a continuous action.

use rand_core::Rng;

use crate::error::{Domain, check_at_least, check_len, require};
use crate::memory::rolled;
use crate::{Error, Real, random};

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
        for (&low, &high) in rolled(low.iter().zip(high)) {
            Domain::Logit.check("low", low)?;
            Domain::Cost.check("high", high)?;
            require(low <= high, "high - low", "a low bound is above its high one")?;
        }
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
    pub(crate) fn check_finite(&self) -> Result<(), Error> {
        let is_finite =
            rolled(self.low.iter().zip(self.high)).all(|(&low, &high)| (high - low).is_finite());
        require(is_finite, "high - low", "squashed or uniform actions need finite bounds")
    }

    /// Maps rows of actions from ±1 to the bounds.
    pub(crate) fn stretch(&self, actions: &mut [T]) {
        self.apply(actions, |unit, low, high| {
            (low + T::of(0.5) * (unit + T::ONE) * (high - low)).at_least(low).at_most(high)
        });
    }

    pub(crate) fn clip(&self, actions: &mut [T]) {
        self.apply(actions, |action, low, high| action.at_least(low).at_most(high));
    }

    pub(crate) fn apply(&self, actions: &mut [T], mut change: impl FnMut(T, T, T) -> T) {
        debug_assert!(actions.len().is_multiple_of(self.low.len()));
        for (action, (&low, &high)) in
            rolled(actions.iter_mut().zip(self.low.iter().zip(self.high).cycle()))
        {
            *action = change(*action, low, high);
        }
    }
}
