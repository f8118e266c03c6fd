//! What the guard knows of one value of the observation, or of the reward.

use super::suspicion::{PATIENCE, Packed, REACH, Spread, Suspicion};
use crate::Real;

/// The share of wild readings that an observation's channel may keep giving without having changed.
const OBSERVATION_LEAK: f64 = 1.0 / 16.0;
/// The reward's share is lower, since true rewards are often rare.
const REWARD_LEAK: f64 = 1.0 / 256.0;
/// How far a channel's mean square moves towards each reading's square.
const SIZE_RATE: f64 = 1.0 / 16_384.0;
/// A network learns from an offset far worse than from a swing of the same size: SAC learns Pendulum
/// with a speed that swings by 100, and does not once 20 is added to it.
const OFFSET_SHARE: f64 = 0.2;
/// Readings that stay this many deviations away, where the usual clip hides them, have changed level.
const FAR: f64 = 10.0;
/// So many far readings may be a burst, a stumble or a visit. More are held back until that is clear.
const FEW: f64 = 4.0;
/// Statistics that were widened narrow again after this many readings in the old range, and after four
/// times as many the next time.
const SETTLING: f64 = 200.0;
/// A change of level is remembered for this many steps.
const MEMORY: f64 = 100_000.0;

/// A channel's state as it lies in memory, and in a checkpoint.
pub(super) type Stored<T> = [T; STORED_LEN];
pub(super) const STORED_LEN: usize = 12;
/// The values that cannot be negative come first.
#[cfg(feature = "safetensors")]
pub(super) const UNSIGNED_LEN: usize = 8;

pub(super) struct Channel<'a, T> {
    /// The running mean square and the mean of ordinary readings, while the channel is raw.
    square: &'a mut T,
    mean: &'a mut T,
    /// While it is normalised: the steps for which its last change of level is still remembered, and
    /// the statistics from before that change. Their variance is 0 if there is no going back.
    changed: &'a mut T,
    old_mean: &'a mut T,
    old_variance: &'a mut T,
    /// The readings in a row that those cover, and how many it takes to go back to them.
    settled: &'a mut T,
    settling: &'a mut T,
    suspicion: &'a mut Packed<T>,
}

/// What to do with a reading of a normalised channel.
pub(super) enum Ruling<T> {
    Accept,
    /// Keep it out of the statistics.
    Withhold,
    /// The channel has changed. Go on from these statistics.
    Revise(Spread<T>),
}

/// The square of the greatest ordinary size. Networks and learning rates suit values of about 1, so
/// nothing within [`REACH`] of 0 is wild.
#[inline]
pub(super) fn reach_squared<T: Real>([square, ..]: &Stored<T>) -> T {
    T::of(REACH * REACH) * square.at_least(T::ONE)
}

impl<'a, T: Real> Channel<'a, T> {
    #[inline]
    pub(super) fn new(stored: &'a mut Stored<T>) -> Self {
        let [square, changed, old_variance, settled, settling, suspicion @ .., mean, old_mean] =
            stored;
        Self { square, mean, changed, old_mean, old_variance, settled, settling, suspicion }
    }

    /// Whether a raw reading is large enough for [`excess`](Self::excess) to matter.
    #[inline]
    pub(super) fn is_large(x: T, limit: T) -> bool {
        x.abs() > T::of(OFFSET_SHARE) * limit
    }

    /// The usual size of a raw channel, squared, if after so many `steps` it is beyond `limit`.
    pub(super) fn excess(&self, limit: T, steps: T) -> Option<T> {
        let suspicion = Suspicion::unpack(self.suspicion);
        let square =
            if suspicion.is_confirmed() { suspicion.recent.mean_square() } else { *self.square };
        let is_offset = steps >= T::of(PATIENCE) && Self::is_large(*self.mean, limit);
        (square > limit * limit || is_offset).then_some(square.at_least(*self.mean * *self.mean))
    }

    /// Takes in a reading that a network sees as it is. `share` is one over the number of steps. The
    /// channel's usual size may grow to `limit`.
    #[inline]
    pub(super) fn watch_raw(&mut self, x: T, is_wild: bool, share: T, limit: T) {
        if !is_wild {
            *self.mean += (x - *self.mean) * share;
        }
        if let Some(recent) = self.watch_size(x, is_wild, T::of(OBSERVATION_LEAK), T::ZERO, limit) {
            *self.mean += (recent.mean - *self.mean) * (recent.count * share).at_most(T::ONE);
        }
    }

    /// Takes in a reward, after `history` others.
    #[inline]
    pub(super) fn watch_reward(&mut self, x: T, is_wild: bool, history: T) {
        self.watch_size(x, is_wild, T::of(REWARD_LEAK), history, T::INFINITY);
    }

    /// Returns the recent readings, if they have now changed the usual size.
    #[inline]
    fn watch_size(
        &mut self,
        x: T,
        is_wild: bool,
        leak: T,
        history: T,
        limit: T,
    ) -> Option<Spread<T>> {
        if !is_wild {
            *self.square += (x * x - *self.square) * T::of(SIZE_RATE);
            self.calm(x, leak);
            return None;
        }
        let suspicion = Suspicion::change(self.suspicion, |held| held.alarm(x, history));
        let square = suspicion.recent.mean_square();
        (suspicion.is_confirmed() && square <= limit * limit).then(|| {
            *self.square = self.square.at_least(square);
            self.acquit();
            suspicion.recent
        })
    }

    /// Takes in a reading that is normalised by the `usual` statistics.
    #[inline]
    pub(super) fn watch_scaled(&mut self, x: T, usual: Spread<T>) -> Ruling<T> {
        *self.changed = (*self.changed - T::ONE).at_least(T::ZERO);
        if usual.count < T::ONE {
            // The prior's mean of 0 would inflate the variance of data that lies far from it.
            self.acquit();
            return Ruling::Revise(Spread {
                mean: if usual.covers(x) { usual.mean } else { x },
                ..usual
            });
        }
        if usual.is_within(x, T::of(FAR)) {
            self.calm(x, T::of(OBSERVATION_LEAK));
            return if *self.old_variance > T::ZERO {
                self.settle(x, usual)
            } else {
                Ruling::Accept
            };
        }
        *self.settled = T::ZERO;
        self.watch_far(x, usual)
    }

    /// Takes in a reading that is normalised by statistics that may not change.
    #[inline]
    pub(super) fn watch_frozen(&mut self, x: T, usual: Spread<T>) {
        if usual.covers(x) {
            self.calm(x, T::of(OBSERVATION_LEAK));
        } else {
            Suspicion::change(self.suspicion, |held| held.alarm(x, usual.count));
        }
    }

    /// Whether a channel whose statistics are frozen has moved away from them, and stayed away.
    pub(super) fn has_moved(&self) -> bool {
        Suspicion::unpack(self.suspicion).votes >= T::of(0.9 * PATIENCE)
    }

    /// Statistics that a flickering sensor has widened cover its sound readings too, and drown them. So
    /// the way back is a long run of readings that the old ones cover.
    #[cold]
    fn settle(&mut self, x: T, usual: Spread<T>) -> Ruling<T> {
        let old = self.old(usual);
        *self.settled = if old.is_within(x, T::of(FAR)) { *self.settled + T::ONE } else { T::ZERO };
        if *self.settled < *self.settling {
            return Ruling::Accept;
        }
        *self.settling = (T::of(4.0) * *self.settling).at_most(T::of(MEMORY));
        self.go_back(old)
    }

    fn old(&self, usual: Spread<T>) -> Spread<T> {
        Spread { mean: *self.old_mean, variance: *self.old_variance, ..usual }
    }

    fn go_back(&mut self, old: Spread<T>) -> Ruling<T> {
        (*self.old_variance, *self.settled) = (T::ZERO, T::ZERO);
        self.acquit();
        Ruling::Revise(old)
    }

    #[cold]
    fn watch_far(&mut self, x: T, usual: Spread<T>) -> Ruling<T> {
        let suspicion = Suspicion::change(self.suspicion, |held| held.alarm(x, usual.count));
        let recent = suspicion.recent;
        let old = self.old(usual);
        let is_back = old.variance > T::ZERO && old.is_within(x, T::of(FAR));
        if is_back && suspicion.votes >= T::of(FEW) {
            // A fault has cleared, or a fallen robot has been stood up.
            return self.go_back(old);
        }
        if suspicion.is_confirmed() {
            self.acquit();
            return Ruling::Revise(self.after_change(usual, recent));
        }
        let is_few = recent.count <= T::of(FEW);
        if is_few && usual.covers(x) { Ruling::Accept } else { Ruling::Withhold }
    }

    fn after_change(&mut self, usual: Spread<T>, recent: Spread<T>) -> Spread<T> {
        // The fewer readings were the glitch, as from a sensor that was still starting up.
        if usual.count < T::of(PATIENCE) {
            return recent;
        }
        let is_repeated = core::mem::replace(self.changed, T::of(MEMORY)) > T::ZERO;
        if !is_repeated || *self.old_variance == T::ZERO {
            (*self.old_mean, *self.old_variance) = (usual.mean, usual.variance);
        }
        // A channel that keeps changing level has its levels as its signal.
        if is_repeated {
            return usual.pooled(recent);
        }
        // Otherwise, pooling two far levels would drown the signal in the gap between them.
        *self.settling = T::of(SETTLING);
        Spread { variance: usual.variance.at_least(recent.variance), ..recent }
    }

    #[inline]
    fn calm(&mut self, x: T, leak: T) {
        if Suspicion::unpack(self.suspicion).votes > T::ZERO {
            Suspicion::change(self.suspicion, |held| held.calm(x, leak));
        }
    }

    fn acquit(&mut self) {
        self.suspicion.fill(T::ZERO);
    }
}
