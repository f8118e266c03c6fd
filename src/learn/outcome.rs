//! What came of an action, for the learners that draw their own and see each step once.

use crate::error::{Domain, check_len};
use crate::normalizer::Normalizer;
use crate::{Error, Real};

/// What came of the action that was last explored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome<'a, T> {
    /// What the agent earned.
    pub reward: T,
    /// What it saw next. At the end of an episode, this is from before the reset.
    pub next_observation: &'a [T],
    /// The episode reached a final state.
    pub terminated: bool,
    /// The episode was cut short.
    pub truncated: bool,
}

impl<'a, T: Real> Outcome<'a, T> {
    /// Checks the step that began with the observation `seen`.
    pub(super) fn check(&self, seen: &[T], normalizer: &Normalizer<'_, T>) -> Result<(), Error> {
        check_len("next_observation", self.next_observation, seen.len())?;
        Domain::Moderate.check_all("next_observation", self.next_observation)?;
        normalizer.check_step(seen, self.reward)?;
        normalizer.check_units(seen)
    }

    /// Shows that step to the normaliser. It returns the next observation to learn from, or `None` if a
    /// wild reading leaves the step out.
    pub(super) fn show(
        &self,
        seen: &'a [T],
        normalizer: &mut Normalizer<'_, T>,
    ) -> Result<Option<&'a [T]>, Error> {
        normalizer.take_in(seen, self.reward, self.terminated || self.truncated)?;
        normalizer.glance_at(self.next_observation);
        // Nothing is learned from a final state, which is often extreme, as a crash is.
        let next = if self.terminated { seen } else { self.next_observation };
        let is_harmless = normalizer.are_harmless(seen) && normalizer.are_harmless(next);
        if !is_harmless {
            normalizer.guard.count_left_out();
        }
        Ok(is_harmless.then_some(next))
    }
}
