//! Watching the stream of observations and rewards for glitches.

use super::channel::{Channel, Ruling, STORED_LEN, Stored, reach_squared};
use super::suspicion::REACH;
use super::{Moments, Normalizer, Statistics};
use crate::memory::{DebugUnwrap, Rows, area};
use crate::{Domain, Error, Number, Real, simd};

/// How many wild readings were seen.
///
/// A reading is wild if it is over 30 times its channel's usual size, and beyond ±30. A normalised
/// one is wild if it lies over 30 deviations from its mean. About 100 that agree with one another are
/// a lasting change, and count no more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Glitches {
    /// Observations with a wild value.
    pub observations: u64,
    /// Wild rewards. A true reward that is both large and rare is among them.
    pub rewards: u64,
    /// Steps that were left out of a rollout, or of a batch drawn from replay, for a wild value.
    pub left_out: u64,
}

#[derive(Debug)]
pub(crate) struct Guard<'a, T> {
    /// A channel for each value of an observation, then the reward's.
    pub(crate) values: &'a mut [T],
    steps: u64,
    pub(super) glitches: Glitches,
    /// The coming observation was counted already, as the last step's `next_observation`.
    has_counted_next: bool,
    /// Steps are stored through the learner, and not pushed straight into its buffer.
    is_shown_steps: bool,
}

impl<'a, T: Real> Guard<'a, T> {
    pub(super) const fn memory_len(observations: usize) -> usize {
        area(STORED_LEN, observations.saturating_add(1))
    }

    pub(super) fn new(values: &'a mut [T]) -> Self {
        values.fill(T::ZERO);
        Self {
            values,
            steps: 0,
            glitches: Glitches::default(),
            has_counted_next: false,
            is_shown_steps: false,
        }
    }

    #[cfg(feature = "safetensors")]
    pub(crate) fn counters(&self) -> [u64; 6] {
        let Glitches { observations, rewards, left_out } = self.glitches;
        [
            self.steps,
            observations,
            rewards,
            left_out,
            self.has_counted_next.into(),
            self.is_shown_steps.into(),
        ]
    }

    #[cfg(feature = "safetensors")]
    pub(crate) fn set_counters(&mut self, counters: [u64; 6]) {
        let [steps, observations, rewards, left_out, has_counted_next, is_shown_steps] = counters;
        self.glitches = Glitches { observations, rewards, left_out };
        (self.steps, self.has_counted_next) = (steps, has_counted_next != 0);
        self.is_shown_steps = is_shown_steps != 0;
    }

    /// What the value at this index of `values` can be.
    #[cfg(feature = "safetensors")]
    pub(crate) fn domain(index: usize) -> Domain {
        if index % STORED_LEN < super::channel::UNSIGNED_LEN {
            Domain::NonNegative
        } else {
            Domain::Moderate
        }
    }

    /// Takes in an observation that is used as it is, and returns whether it is wild.
    #[inline]
    pub(super) fn watch_raw(&mut self, observation: &[T], limit: T) -> bool {
        let (mut any_is_wild, share) = (false, T::ONE / (self.history() + T::ONE));
        for (stored, &x) in self.channels_mut().iter_mut().zip(observation) {
            let is_wild = x * x > reach_squared(stored);
            Channel::new(stored).watch_raw(x, is_wild, share, limit);
            any_is_wild |= is_wild;
        }
        any_is_wild
    }

    /// Takes in an observation that `moments` normalise, and returns whether they may take it in.
    /// It gives new moments to a channel that has changed for good.
    #[inline]
    pub(super) fn watch_scaled(
        &mut self,
        observation: &[T],
        moments: &mut Moments<'_, T>,
    ) -> Result<bool, Error> {
        let mut readings = self.channels_mut().iter_mut().zip(observation);
        let mut is_accepted = true;
        moments.revise(|usual| {
            let (stored, &x) = readings.next()?;
            match Channel::new(stored).watch_scaled(x, usual) {
                Ruling::Accept => {}
                Ruling::Withhold => is_accepted = false,
                Ruling::Revise(statistics) => return Some(statistics),
            }
            None
        })?;
        Ok(is_accepted)
    }

    /// Takes in an observation that frozen `statistics` normalise.
    pub(super) fn watch_frozen(&mut self, observation: &[T], statistics: Statistics<'_, T>) {
        let readings = self.channels_mut().iter_mut().zip(observation);
        for ((stored, &x), usual) in readings.zip(statistics.columns()) {
            Channel::new(stored).watch_frozen(x, usual);
        }
    }

    /// Takes in a reward, and returns it cut to the [reach](Self::reward_reach).
    #[inline]
    pub(super) fn watch_reward(&mut self, reward: T) -> T {
        let history = self.history();
        let Some(stored) = self.channels_mut().last_mut() else { return reward };
        let is_wild = reward * reward > reach_squared(stored);
        Channel::new(stored).watch_reward(reward, is_wild, history);
        if !is_wild {
            return reward;
        }
        let reach = self.reward_reach();
        reward.at_least(-reach).at_most(reach)
    }

    pub(super) fn count_step(&mut self, wild_observation: bool, wild_reward: bool) {
        let is_new = !core::mem::take(&mut self.has_counted_next);
        self.is_shown_steps = true;
        count(&mut self.steps, true);
        count(&mut self.glitches.observations, wild_observation && is_new);
        count(&mut self.glitches.rewards, wild_reward);
    }

    pub(crate) fn count_left_out(&mut self) {
        count(&mut self.glitches.left_out, true);
    }

    /// The size of the largest reward that is not wild.
    pub(crate) fn reward_reach(&self) -> T {
        simd::sqrt(self.channels().last().map(reach_squared).debug_unwrap())
    }

    /// The number of values in an observation.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.channels().len().saturating_sub(1)
    }

    /// The number of steps so far.
    #[inline]
    fn history(&self) -> T {
        T::from_count(u32::try_from(self.steps).unwrap_or(u32::MAX) as usize)
    }

    #[inline]
    fn covers_raw(&self, observation: &[T]) -> bool {
        self.channels().iter().zip(observation).all(|(stored, &x)| x * x <= reach_squared(stored))
    }

    fn channels(&self) -> &[Stored<T>] {
        self.values.as_chunks().0
    }

    fn channels_mut(&mut self) -> &mut [Stored<T>] {
        self.values.as_chunks_mut().0
    }
}

fn count(counter: &mut u64, happened: bool) {
    *counter = counter.saturating_add(happened.into());
}

/// What a learner asks of the guard.
impl<T: Real> Normalizer<'_, T> {
    /// Whether all these values are so small that none is wild, unless it is normalised.
    #[inline]
    fn are_small(values: &[T]) -> bool {
        // A loop that never leaves early is one that the compiler can vectorise.
        values.iter().fold(true, |small, x| small & (x.abs() <= T::of(REACH)))
    }

    /// Whether a network can learn from each of these raw observations.
    #[inline]
    pub(crate) fn are_harmless(&self, observations: &[T]) -> bool {
        let statistics = self.observations.statistics();
        let mut rows = observations.rows(statistics.mean.len());
        if !self.config.observations {
            return Self::are_small(observations) || rows.all(|row| self.guard.covers_raw(row));
        }
        let reach = T::of(REACH * REACH);
        let is_clipped = self.config.clip_observation <= T::of(REACH);
        rows.all(|row| {
            let mut values = row.iter().zip(statistics.columns()).zip(self.guard.channels());
            values.all(|((&x, usual), stored)| {
                let square = (x - usual.mean) * (x - usual.mean);
                // A small step may be a rare contact, and the clip makes it safe to learn from.
                let has_moved = || Channel::new(&mut { *stored }).has_moved();
                square <= reach * (usual.variance + self.config.epsilon)
                    || (is_clipped && square <= reach)
                    || usual.is_flag(x)
                    || (!self.config.training && Domain::Moderate.contains(x) && has_moved())
            })
        })
    }

    /// Normalises rewards, but does not clip wild ones, since that would make all large rewards
    /// equal. If there are any, this returns the size that only they exceed.
    #[inline]
    pub(crate) fn normalize_doubted(&self, rewards: &mut [T]) -> Result<Option<T>, Error> {
        let reach = if Self::are_small(rewards) { None } else { Some(self.guard.reward_reach()) };
        let Some(reach) = reach.filter(|&reach| rewards.iter().any(|r| r.abs() > reach)) else {
            return self.normalize_rewards(rewards).map(|()| None);
        };
        let unit = self.reward_unit();
        let clip = if self.config.rewards { self.config.clip_reward } else { T::INFINITY };
        for reward in rewards {
            let clip = if reward.abs() > reach { T::MAX } else { clip };
            *reward = (*reward / unit).at_least(-clip).at_most(clip);
        }
        Ok(Some((reach / unit).at_most(clip)))
    }

    /// Refuses an observation that carries on in units too large to learn from.
    #[inline]
    pub(crate) fn check_units(&self, observation: &[T]) -> Result<(), Error> {
        let limit = self.config.raw_limit;
        if self.config.observations {
            return Ok(());
        }
        for (channel, (&x, stored)) in observation.iter().zip(self.guard.channels()).enumerate() {
            if Channel::is_large(x, limit)
                && let Some(square) =
                    Channel::new(&mut { *stored }).excess(limit, self.guard.history())
            {
                return Err(Error::Unscaled { channel, size: Number::new(simd::sqrt(square)) });
            }
        }
        Ok(())
    }

    /// Counts a wild `next_observation` at once, since after an episode's end it is not seen again.
    #[inline]
    pub(crate) fn glance_at(&mut self, next_observation: &[T]) {
        let is_wild = if self.config.observations {
            !self.observations.statistics().cover(next_observation)
        } else {
            !self.guard.covers_raw(next_observation)
        };
        count(&mut self.guard.glitches.observations, is_wild);
        self.guard.has_counted_next = is_wild;
    }

    /// Learns the usual sizes from a step drawn from replay, if the guard is shown no others.
    pub(crate) fn watch_drawn(&mut self, observation: &[T], reward: T) -> Result<(), Error> {
        if self.guard.is_shown_steps || self.check_step(observation, reward).is_err() {
            return Ok(());
        }
        self.check_units(observation)?;
        if !self.config.observations {
            self.guard.watch_raw(observation, self.config.raw_limit);
        }
        self.guard.watch_reward(reward);
        count(&mut self.guard.steps, true);
        Ok(())
    }
}
