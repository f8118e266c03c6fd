//! Telling a glitch from a lasting change, on one channel.

use crate::Real;

/// A reading is wild if it lies this many deviations from the usual ones, or is this many times
/// their size.
pub(super) const REACH: f64 = 30.0;
/// This many wild readings that agree with one another are a lasting change.
pub(super) const PATIENCE: f64 = 100.0;
/// The most readings that it takes when they are all the same, as those of a stuck sensor are.
const STUCK_PATIENCE: f64 = 10_000.0;

/// The mean and variance of `count` readings.
#[derive(Clone, Copy, Default)]
pub(super) struct Spread<T> {
    pub(super) mean: T,
    pub(super) variance: T,
    pub(super) count: T,
}

impl<T: Real> Spread<T> {
    /// Whether `x` is within [`REACH`] deviations of the mean.
    #[inline]
    pub(super) fn covers(&self, x: T) -> bool {
        self.is_within(x, T::of(REACH))
    }

    #[inline]
    pub(super) fn is_within(&self, x: T, deviations: T) -> bool {
        let gap = x - self.mean;
        let excess = gap * gap - deviations * deviations * self.variance;
        if excess <= T::ZERO || self.is_flag(x) {
            return true;
        }
        // A few readings say little about the variance. So allow for a further deviation of 1, or
        // of the readings' own size, which fades as they add up.
        let share = T::ONE / self.count.at_least(T::ONE);
        let size = x.abs().at_most(self.mean.abs()) * share;
        excess <= T::of(REACH * REACH) * (T::ONE + size * size) * share
    }

    /// Whether `x` is the rare value of a channel that has given only 0 and 1. Such a channel has a
    /// variance of `mean·(1 − mean)`, and any other within that range has less.
    pub(super) fn is_flag(&self, x: T) -> bool {
        let room = self.mean * (T::ONE - self.mean);
        (x == T::ZERO || x == T::ONE) && room >= T::ZERO && self.variance >= T::of(0.99) * room
    }

    pub(super) fn mean_square(&self) -> T {
        self.mean * self.mean + self.variance
    }

    /// The spread of both sets of readings together.
    pub(super) fn pooled(self, other: Self) -> Self {
        let count = self.count + other.count;
        let (gap, share) = (other.mean - self.mean, other.count / count);
        let variance =
            (self.variance + gap * gap * share) * (T::ONE - share) + other.variance * share;
        Self { mean: self.mean + gap * share, variance, count }
    }

    /// The count stops rising, so that a long run still follows its readings.
    fn add(&mut self, x: T) {
        *self = self.pooled(Self::of(x));
        self.count = self.count.at_most(T::of(STUCK_PATIENCE));
    }

    fn of(x: T) -> Self {
        Self { mean: x, variance: T::ZERO, count: T::ONE }
    }
}

/// The evidence that a channel has changed for good. Wild readings vote as in Boyer and Moore's
/// majority algorithm, so that a glitch in the midst of a real change stays out of its statistics.
#[derive(Clone, Copy, Default)]
pub(super) struct Suspicion<T> {
    /// The readings since the suspicion arose.
    pub(super) recent: Spread<T>,
    /// From 0 to [`PATIENCE`].
    pub(super) votes: T,
    last: T,
}

/// A [`Suspicion`] as it lies in memory. The values that cannot be negative come first.
pub(super) type Packed<T> = [T; 5];

impl<T: Real> Suspicion<T> {
    #[inline]
    pub(super) fn unpack(&[variance, count, votes, mean, last]: &Packed<T>) -> Self {
        Self { recent: Spread { mean, variance, count }, votes, last }
    }

    /// Applies `change` to a suspicion in memory, and returns the result.
    pub(super) fn change(packed: &mut Packed<T>, change: impl FnOnce(&mut Self)) -> Self {
        let mut suspicion = Self::unpack(packed);
        change(&mut suspicion);
        let Self { recent: Spread { mean, variance, count }, votes, last } = suspicion;
        *packed = [variance, count, votes, mean, last];
        suspicion
    }

    /// Takes in an ordinary reading, which cancels `leak` votes.
    #[inline]
    pub(super) fn calm(&mut self, x: T, leak: T) {
        self.votes -= leak;
        if self.votes > T::ZERO {
            self.recent.add(x);
            self.last = x;
        } else {
            *self = Self::default();
        }
    }

    /// Takes in a wild reading. `history` is the number of ordinary ones that the channel has given:
    /// a value that only repeats must outlast them, or [`STUCK_PATIENCE`].
    pub(super) fn alarm(&mut self, x: T, history: T) {
        let patience = T::of(PATIENCE);
        let repeat_vote = patience / history.at_least(patience).at_most(T::of(STUCK_PATIENCE));
        let is_repeat = core::mem::replace(&mut self.last, x) == x;
        if is_repeat || self.recent.covers(x) {
            self.votes += if is_repeat { repeat_vote } else { T::ONE };
            self.votes = self.votes.at_most(patience);
            self.recent.add(x);
        } else if self.recent.count < T::TWO || self.votes <= repeat_vote {
            *self = Self { recent: Spread::of(x), votes: T::ONE, last: x };
        } else {
            self.votes -= repeat_vote;
        }
    }

    pub(super) fn is_confirmed(&self) -> bool {
        self.votes >= T::of(PATIENCE)
    }
}
