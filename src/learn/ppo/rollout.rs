//! The steps that PPO collects between updates.

use crate::error::{Domain, check_at_least, check_at_most, check_len};
use crate::memory::{self, area, put};
use crate::normalizer::Normalizer;
use crate::replay::{self, Batch};
use crate::{Error, Real};

/// What came of the action that [`Ppo`](super::Ppo) last chose.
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

/// Consecutive steps of one environment, over memory that the caller owns.
///
/// It keeps each action as it was drawn, before it was clipped to the bounds, since its probability
/// depends on that.
#[derive(Debug)]
pub struct Rollout<'a, T> {
    /// Observations and rewards are normalised. During an update, `weights` holds the value targets.
    pub(super) steps: Batch<'a, T>,
    /// Each action's log-probability when it was drawn, then three working columns for an update.
    pub(super) columns: [&'a mut [T]; 4],
    /// The raw observation of a step that awaits its outcome.
    pub(super) seen: &'a mut [T],
    pub(super) awaits_outcome: bool,
    /// The episode was cut, and the normaliser has not yet been told.
    was_cut: bool,
    len: usize,
}

impl<'a, T: Real> Rollout<'a, T> {
    /// The memory needed for a rollout of this shape.
    pub const fn memory_len(shape: replay::Shape) -> usize {
        memory::sum(&[
            Batch::<T>::memory_len(shape),
            area(4, shape.transitions),
            shape.observations,
        ])
    }

    /// An empty rollout.
    pub fn new(memory: &'a mut [T], shape: replay::Shape) -> Result<Self, Error> {
        let rows = shape.transitions;
        let [steps, seen, a, b, c, d] = memory::split(
            "memory",
            memory,
            [Batch::<T>::memory_len(shape), shape.observations, rows, rows, rows, rows],
        )?;
        Ok(Self {
            steps: Batch::new(steps, shape)?,
            columns: [a, b, c, d],
            seen,
            awaits_outcome: false,
            was_cut: false,
            len: 0,
        })
    }

    /// The number of finished steps.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether it is time for an update.
    pub fn is_full(&self) -> bool {
        self.len == self.steps.rewards.len()
    }

    /// Drops every step.
    pub fn clear(&mut self) {
        (self.len, self.awaits_outcome) = (0, false);
    }

    /// Marks the last step as truncated. Call this when you reset the environment in mid-episode,
    /// or go on after a step that was refused.
    pub fn cut(&mut self) {
        put(self.steps.truncated, self.len.wrapping_sub(1), &[T::ONE]);
        (self.awaits_outcome, self.was_cut) = (false, true);
    }

    /// Checks that its rows are as wide as `shape`'s.
    pub(super) fn check(&self, shape: replay::Shape) -> Result<(), Error> {
        self.steps.check(shape)
    }

    pub(super) fn check_room(&self) -> Result<(), Error> {
        check_at_most("steps in the rollout", self.len + 1, self.steps.rewards.len())
    }

    pub(super) fn begin_step(&mut self, observation: &[T], action: &[T], log_prob: T) {
        // A step that never got its outcome leaves a gap, which no advantage may cross.
        if self.awaits_outcome {
            self.cut();
        }
        memory::copy(self.seen, observation);
        put(self.steps.actions, self.len, action);
        put(self.columns[0], self.len, &[log_prob]);
        self.awaits_outcome = true;
    }

    pub(super) fn finish_step(
        &mut self,
        outcome: Outcome<'_, T>,
        normalizer: &mut Normalizer<'_, T>,
    ) -> Result<(), Error> {
        check_at_least("actions that await an outcome", self.awaits_outcome.into(), 1)?;
        check_len("next_observation", outcome.next_observation, self.seen.len())?;
        Domain::Moderate.check_all("next_observation", outcome.next_observation)?;
        normalizer.check_step(self.seen, outcome.reward)?;

        if core::mem::take(&mut self.was_cut) {
            normalizer.end_episode();
        }
        // The observation is stored as the policy saw it, so before the statistics move.
        let (steps, row) = (&mut self.steps, self.len);
        normalizer.normalize_observations(put(steps.observations, row, self.seen))?;
        normalizer.observe(self.seen, outcome.reward, outcome.terminated || outcome.truncated)?;
        normalizer.normalize_observations(put(
            steps.next_observations,
            row,
            outcome.next_observation,
        ))?;
        normalizer.normalize_rewards(put(steps.rewards, row, &[outcome.reward]))?;
        put(steps.terminated, row, &[T::from_count(outcome.terminated.into())]);
        put(steps.truncated, row, &[T::from_count(outcome.truncated.into())]);
        (self.len, self.awaits_outcome) = (row + 1, false);
        Ok(())
    }
}
