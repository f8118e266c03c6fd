//! What real episodes have shown, and what was decided from that.

use crate::{Real, simd};

/// Older episodes fade, as if only so many counted. A machine changes.
const REMEMBERED: u32 = 12;

/// The returns that one policy has earned on the machine. After 12 episodes, the older ones fade.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Evidence<T> {
    /// The whole episodes that it has run.
    pub episodes: u32,
    /// The mean of their returns.
    pub mean: T,
    /// The standard deviation of their returns.
    pub deviation: T,
}

impl<T: Real> Evidence<T> {
    pub(super) fn add(&mut self, earned: T) {
        self.episodes = self.episodes.saturating_add(1);
        let (share, distance) = (T::ONE / self.weight(), earned - self.mean);
        let variance = self.deviation * self.deviation + share * distance * distance;
        self.mean += share * distance;
        self.deviation = simd::sqrt((T::ONE - share) * variance).at_most(T::MODERATE);
    }

    /// The standard error of the difference from `other`'s mean, as in Welch's t-test. A single episode
    /// is taken to vary as `other`'s do.
    pub(super) fn error_against(&self, other: &Self) -> T {
        let [own, others] = [if self.episodes > 1 { self } else { other }, other]
            .map(|evidence| evidence.deviation * evidence.deviation);
        let [count, other_count] = [self, other].map(|e| (e.weight() - T::ONE).at_least(T::ONE));
        simd::sqrt(own / count + others / other_count)
    }

    fn weight(&self) -> T {
        T::from_count(self.episodes.min(REMEMBERED) as usize)
    }

    pub(super) fn load([episodes, mean, deviation]: [T; 3]) -> Self {
        Self { episodes: episodes.to_count() as u32, mean, deviation: deviation.abs() }
    }

    pub(super) fn stored(self) -> [T; 3] {
        [T::from_count(self.episodes as usize), self.mean, self.deviation]
    }
}

/// Why the live policy changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Change {
    /// A candidate earned clearly more in its trial.
    Promoted,
    /// The live policy went on to earn less than the one before it, which came back.
    RolledBack,
    /// The user brought the original back.
    Restored,
}

/// A change of the live policy, with the returns that it rested on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Decision<T> {
    /// What happened.
    pub change: Change,
    /// How many episodes the machine had run.
    pub episode: u32,
    /// What the policy that stepped down had earned.
    pub before: Evidence<T>,
    /// What the policy that took over had earned.
    pub after: Evidence<T>,
}

/// The numbers in a stored decision. All zeros stand for none.
pub(super) const DECISION_LEN: usize = 8;
const CHANGES: [Change; 3] = [Change::Promoted, Change::RolledBack, Change::Restored];

impl<T: Real> Decision<T> {
    pub(super) fn load(stored: [T; DECISION_LEN]) -> Option<Self> {
        let [change, episode, a, b, c, after @ ..] = stored;
        Some(Self {
            change: *CHANGES.get(change.to_count().checked_sub(1)?)?,
            episode: episode.to_count() as u32,
            before: Evidence::load([a, b, c]),
            after: Evidence::load(after),
        })
    }

    pub(super) fn stored(self) -> [T; DECISION_LEN] {
        let ([a, b, c], [x, y, z]) = (self.before.stored(), self.after.stored());
        let [change, episode] =
            [self.change as usize + 1, self.episode as usize].map(T::from_count);
        [change, episode, a, b, c, x, y, z]
    }
}
