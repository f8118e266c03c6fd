//! The steps that PPO collects between updates.

use crate::error::require;
use crate::learners::Outcome;
use crate::memory::{self, area, put};
use crate::normalizer::Normalizer;
use crate::replay::{self, Batch};
use crate::{Error, Real};

/// The kind of steps that a learner takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Space {
    /// The widths of a rollout's rows.
    pub(crate) rows: replay::Shape,
    /// The number of actions, if they are discrete.
    pub(super) choices: Option<usize>,
}

/// Consecutive steps of one environment, over memory that the caller owns.
///
/// It keeps each action as it was drawn, before it was clipped to the bounds, since its probability
/// depends on that. A step with a wild observation is [counted](crate::normalizer::Glitches), and
/// left out.
#[derive(Debug)]
pub struct Rollout<'a, T> {
    /// Observations and rewards are normalised. `slots` holds how far each reward is to be believed,
    /// which is +∞ unless it is wild. During an update, `weights` holds the value targets.
    pub(super) steps: Batch<'a, T>,
    /// Each action's log-probability when it was drawn, then three working columns for an update.
    pub(super) columns: [&'a mut [T]; 4],
    /// The raw observation of a step that awaits its outcome.
    seen: &'a mut [T],
    awaits_outcome: bool,
    /// The episode was cut, and the normaliser has not yet been told.
    was_cut: bool,
    /// That of the learner that took these steps.
    space: Option<Space>,
    /// A step was left out for a wild observation.
    pub(super) has_gaps: bool,
    /// The number of the update that has begun to learn from it.
    pub(super) update: Option<u32>,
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
            space: None,
            has_gaps: false,
            update: None,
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

    /// Whether it is time for an update, or one is under way.
    pub fn is_full(&self) -> bool {
        self.len == self.steps.rewards.len() || self.update.is_some()
    }

    /// Drops every step.
    pub fn clear(&mut self) {
        (self.len, self.awaits_outcome, self.space, self.has_gaps) = (0, false, None, false);
        self.update = None;
    }

    /// Gives it to an update. It takes no more steps until that has emptied it.
    pub(super) fn close(&mut self, update: u32) {
        (self.update, self.awaits_outcome) = (Some(update), false);
    }

    /// Marks the last step as truncated. Call this when you reset the environment in mid-episode.
    pub fn cut(&mut self) {
        self.leave_gap();
        self.was_cut = true;
    }

    /// No advantage may cross a step that is missing.
    fn leave_gap(&mut self) {
        if let (Some(last), None) = (self.len.checked_sub(1), self.update) {
            put(self.steps.truncated, last, &[T::ONE]);
        }
        self.awaits_outcome = false;
    }

    /// Checks that it suits a learner of this `space`, and holds no other kind of step.
    pub(super) fn check(&self, space: Space) -> Result<(), Error> {
        self.steps.check(space.rows)?;
        let reason = "it holds the steps of a learner with other actions; clear it";
        require(self.space.is_none_or(|held| held == space), "rollout", reason)
    }

    pub(super) fn check_room(&self) -> Result<(), Error> {
        if self.is_full() { Err(Error::Full { argument: "rollout" }) } else { Ok(()) }
    }

    pub(crate) fn begin_step(
        &mut self,
        space: Space,
        observation: &[T],
        action: &[T],
        log_prob: T,
    ) {
        // The last step never got its outcome, or that was refused.
        if self.awaits_outcome {
            self.cut();
        }
        memory::copy(self.seen, observation);
        put(self.steps.actions, self.len, action);
        put(self.columns[0], self.len, &[log_prob]);
        (self.awaits_outcome, self.space) = (true, Some(space));
    }

    pub(super) fn finish_step(
        &mut self,
        outcome: Outcome<'_, T>,
        normalizer: &mut Normalizer<'_, T>,
    ) -> Result<(), Error> {
        if !self.awaits_outcome {
            return Err(Error::OutOfOrder { call: "store", needs: "explore" });
        }
        outcome.check(self.seen, normalizer)?;

        if core::mem::take(&mut self.was_cut) {
            normalizer.end_episode();
        }
        // The observation is stored as the policy saw it, so before the statistics move.
        let (steps, row) = (&mut self.steps, self.len);
        normalizer.normalize_observations(put(steps.observations, row, self.seen))?;
        let Some(next) = outcome.show(self.seen, normalizer)? else {
            self.leave_gap();
            self.has_gaps = true;
            return Ok(());
        };
        normalizer.normalize_observations(put(steps.next_observations, row, next))?;
        let reach = normalizer.normalize_doubted(put(steps.rewards, row, &[outcome.reward]))?;
        put(steps.slots, row, &[reach.unwrap_or(T::INFINITY)]);
        put(steps.terminated, row, &[T::from_count(outcome.terminated.into())]);
        put(steps.truncated, row, &[T::from_count(outcome.truncated.into())]);
        (self.len, self.awaits_outcome) = (row + 1, false);
        Ok(())
    }
}
