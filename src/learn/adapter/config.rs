//! An adapter's settings.

use crate::error::{Domain, check_at_least};
use crate::learners::Td3Config;
use crate::nn::AdamConfig;
use crate::{Error, Real};

/// The settings of an [`Adapter`](super::Adapter).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdapterConfig<T> {
    /// The discount, 0.99 by default.
    pub gamma: T,
    /// How far the targets move when they do, 0.02 by default.
    pub tau: T,
    /// For the critics. Its rate is 1e-3 by default.
    pub optimizer: AdamConfig<T>,
    /// The rate of the same optimizer for the residual, 3e-4 by default.
    pub actor_rate: T,
    /// The largest deviation of exploration, as a share of the action's range. It is 0.1 by default.
    pub exploration_noise: T,
    /// The share of the live policy's return that exploring and trials may lose on average, beside a
    /// quarter of that return's deviation. It is 0.15 by default.
    pub tolerance: T,
    /// By how many standard errors a candidate must win, 1.5 by default. Above 1, no single wild
    /// return can decide a trial.
    pub confidence: T,
    /// The fewest episodes that measure a policy, 3 by default. A trial may take three times as many.
    pub trial_episodes: u32,
    /// The fewest steps of exploring between two trials, and of measuring the original. It is 1,000 by
    /// default.
    pub round_steps: u32,
}

impl<T: Real> Default for AdapterConfig<T> {
    fn default() -> Self {
        Self {
            gamma: T::of(0.99),
            tau: T::of(0.02),
            optimizer: AdamConfig::new(T::of(1e-3)),
            actor_rate: T::of(3e-4),
            exploration_noise: T::of(0.1),
            tolerance: T::of(0.15),
            confidence: T::of(1.5),
            trial_episodes: 3,
            round_steps: 1_000,
        }
    }
}

impl<T: Real> AdapterConfig<T> {
    /// Refuses settings that a step or an update would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Unit.check("actor_rate", self.actor_rate)?;
        Domain::Unit.check("exploration_noise", self.exploration_noise)?;
        Domain::Unit.check("tolerance", self.tolerance)?;
        Domain::NonNegative.check("confidence", self.confidence)?;
        check_at_least("trial_episodes", self.trial_episodes as usize, 2)?;
        self.for_td3(T::ONE).check()
    }

    /// TD3 counts noise in the residual's reach, which is the share `limit` of the action's range.
    pub(super) fn for_td3(&self, limit: T) -> Td3Config<T> {
        let target_noise = within_reach(T::of(0.025), limit);
        let (gamma, tau, optimizer) = (self.gamma, self.tau, self.optimizer);
        let target_noise_clip = T::of(2.5) * target_noise;
        Td3Config { gamma, tau, optimizer, target_noise, target_noise_clip, ..Default::default() }
    }
}

/// A share of the action's range, as a share of the reach. More noise than this would drown a residual.
pub(super) fn within_reach<T: Real>(noise: T, limit: T) -> T {
    (noise / limit).at_most(T::of(0.3))
}
