//! The handle that learns.

use core::{fmt, mem};

use heapless::spsc::{Consumer, Producer};
use rand_core::Rng;

use super::snapshot::Snapshot;
use super::step::{Step, Widths};
use super::{Learner, hand_over};
use crate::learners::pieces::work;
use crate::learners::{Adapter, Algorithm};
use crate::memory::area;
use crate::{Error, Real};

/// The trainer's end of each queue.
pub(super) struct Ends<'a, T> {
    pub(super) steps: Consumer<'a, Step<'a, T>>,
    pub(super) free_rows: Producer<'a, &'a mut [T]>,
    pub(super) published: Producer<'a, Snapshot<'a, T>>,
    pub(super) retired: Consumer<'a, Snapshot<'a, T>>,
}

/// How fast a learner with a replay buffer may update. Many updates on few steps would overfit them.
/// PPO has no pace: it updates when its rollout is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// The steps to store before the first update, 100 by default.
    pub first_steps: u32,
    /// The most updates for each later step, 1 by default, and 5 for an adapter. At 0, none begins.
    pub updates_per_step: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self { first_steps: 100, updates_per_step: 1 }
    }
}

/// The half of a learner that stores the [`Actor`](super::Actor)'s steps, learns, and publishes.
pub struct Trainer<'a, T, L, Buffer> {
    /// May change at any time.
    pub pace: Pace,
    learner: L,
    buffer: Buffer,
    widths: Widths,
    steps: u64,
    /// The updates that the pace allows, and that have not begun.
    owed: u64,
    dropped: u32,
    /// The learner refused a step, so the next does not follow from the one before.
    has_gap: bool,
    /// The learner may act otherwise than what was last published.
    is_stale: bool,
    ends: Ends<'a, T>,
}

impl<'a, 'm, T: Real, L: Learner<'m, T, Buffer>, Buffer> Trainer<'a, T, L, Buffer> {
    pub(super) fn new(learner: L, buffer: Buffer, ends: Ends<'a, T>) -> Self {
        let mut pace = Pace::default();
        if learner.model().algorithm() == Algorithm::Adapter {
            pace.updates_per_step = Adapter::<T>::UPDATES_PER_STEP;
        }
        Self {
            pace,
            widths: Widths::of(learner.model()),
            learner,
            buffer,
            steps: 0,
            owed: 0,
            dropped: 0,
            has_gap: false,
            is_stale: false,
            ends,
        }
    }

    /// Does about `work` multiply-adds: it publishes the last update, stores waiting steps, and does a
    /// [slice](crate::learn#slices) of an update if one is due. It returns the losses of one that ended.
    /// With `usize::MAX`, that is a whole update.
    ///
    /// After an error, the step or the update that was refused is gone, and the next call goes on.
    pub fn work(&mut self, rng: &mut impl Rng, work: usize) -> Result<Option<L::Losses>, Error> {
        let mut left = work.saturating_sub(self.publish()?);
        // Storing gets a quarter, but always more than the one step that a call in each tick must take.
        let each = area(self.widths.row(), work::RANDOM).saturating_add(2 * work::PRIORITY);
        let stored = self.store((work / 4 / each).max(2))?;
        left = left.saturating_sub(area(stored, each));

        if !self.learner.model().is_updating() {
            if !self.is_update_due() {
                return Ok(None);
            }
            self.owed = self.owed.saturating_sub(1);
        }
        self.is_stale = true;
        self.learner.update_slice(&mut self.buffer, rng, left)
    }

    /// Whether [`work`](Self::work) has nothing to do until the actor next runs, so the core may sleep.
    #[must_use]
    pub fn is_idle(&self) -> bool {
        let can_publish = self.is_stale && self.ends.retired.ready();
        let is_learning = self.learner.model().is_updating() || self.is_update_due();
        !(can_publish || is_learning || self.ends.steps.ready())
    }

    /// The learner, as for a checkpoint.
    pub fn learner(&self) -> &L {
        &self.learner
    }

    /// The learner, to change its settings or restore it. [`work`](Self::work) publishes the change.
    pub fn learner_mut(&mut self) -> &mut L {
        self.is_stale = true;
        &mut self.learner
    }

    /// The replay buffer or rollout.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// The replay buffer or rollout, as to change its priorities' settings.
    pub fn buffer_mut(&mut self) -> &mut Buffer {
        &mut self.buffer
    }

    /// How many steps it has stored.
    #[must_use]
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How many steps had found the queue full, before the last that it took.
    #[must_use]
    pub fn dropped(&self) -> u32 {
        self.dropped
    }

    fn is_update_due(&self) -> bool {
        match self.learner.model().algorithm() {
            Algorithm::Ppo => self.learner.is_full(&self.buffer),
            _ => self.owed > 0 && self.pace.updates_per_step > 0,
        }
    }

    /// Sends the policy to the actor, unless an update has half changed it, or the actor has yet to
    /// collect the last. Returns the work.
    fn publish(&mut self) -> Result<usize, Error> {
        if !self.is_stale || self.learner.model().is_updating() {
            return Ok(0);
        }
        let Some(mut snapshot) = self.ends.retired.dequeue() else { return Ok(0) };
        let (len, taken) = (snapshot.len(), snapshot.take(&self.learner));
        hand_over(self.ends.published.enqueue(snapshot));
        self.is_stale = false;
        taken.map(|()| area(len, work::COPY))
    }

    /// Stores up to `most` waiting steps, and returns how many.
    fn store(&mut self, most: usize) -> Result<usize, Error> {
        let mut stored = 0;
        while stored < most
            && !self.learner.is_full(&self.buffer)
            && let Some(mut step) = self.ends.steps.dequeue()
        {
            step.follows_gap |= mem::take(&mut self.has_gap);
            let outcome = self.learner.take_step(&mut self.buffer, step.read(self.widths));
            (self.dropped, self.has_gap) = (step.dropped, outcome.is_err());
            hand_over(self.ends.free_rows.enqueue(step.row));
            // Any step may end an episode, or show that one was broken off.
            self.is_stale |= self.learner.model().algorithm() == Algorithm::Adapter;
            outcome?;
            (self.steps, stored) = (self.steps.saturating_add(1), stored + 1);
            if self.steps > self.pace.first_steps.into() {
                self.owed = self.owed.saturating_add(self.pace.updates_per_step.into());
            }
            let normalizing = self.learner.model().normalizer().config;
            self.is_stale |= normalizing.observations && normalizing.training;
        }
        Ok(stored)
    }
}

impl<T, L: fmt::Debug, Buffer> fmt::Debug for Trainer<'_, T, L, Buffer> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer").field("learner", &self.learner).finish_non_exhaustive()
    }
}
