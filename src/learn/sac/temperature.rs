//! SAC's temperature α, the weight of entropy. Its parameter is `log α`.

use crate::error::require;
use crate::learners::off_policy::Drawn;
use crate::{Error, Real};

/// A loaded policy's learning rate rises from 0 over this many updates. At the full rate, it would fit
/// the first few transitions of its empty replay, and forget the rest of what it knows.
const WARM_UP_UPDATES: u64 = 2_000;
/// If it came without its α, that is sought in these first ones, while the actor has hardly moved.
pub(super) const SEEKING_UPDATES: u64 = 300;

pub(super) fn check<T: Real>(argument: &'static str, alpha: T) -> Result<(), Error> {
    require((T::of(1e-8)..=T::of(1e8)).contains(&alpha), argument, "expected 1e-8 to 1e8")
}

/// Keeps α within about 2e-9 and 5e8, whatever was learned or loaded.
pub(super) fn bounded<T: Real>(log_alpha: T) -> T {
    log_alpha.at_least(T::of(-20.0)).at_most(T::of(20.0))
}

/// The share of the learning rate that a loaded policy has after so many `updates`.
pub(super) fn warm_up<T: Real>(updates: u64) -> T {
    let share =
        T::from_count(updates.min(WARM_UP_UPDATES) as usize) / T::of(WARM_UP_UPDATES as f64);
    share * share
}

/// A step towards the α that loaded networks were trained with.
///
/// The actor's spread was the best for that α, so there its loss has no `slope` in each log σ. Raising α
/// lowers the slope by about as much. An α that is too small only rises again later, while one too
/// large ruins the policy, so it stays below half of a step's reward.
pub(super) fn seek<T: Real>(alpha: T, slope: T, drawn: &Drawn<'_, T>) -> T {
    let (rewards, reach) = (&*drawn.batch.rewards, drawn.marks.reward_reach.unwrap_or(T::INFINITY));
    let sizes = rewards.iter().map(|reward| reward.abs()).filter(|&size| size <= reach);
    let mean_reward = sizes.fold(T::ZERO, |sum, size| sum + size) / T::from_count(rewards.len());
    let step = T::of(0.05) * slope.at_least(-alpha).at_most(alpha);
    (alpha + step).at_most(T::of(0.5) * mean_reward).at_least(T::of(1e-4))
}
