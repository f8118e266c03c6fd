//! Running normalisation of observations and rewards, as Stable-Baselines3's `VecNormalize` does it.

mod moments;

pub use moments::{Moments, Statistics};

use crate::error::{Domain, check_len, count_rows};
use crate::memory::Rows;
use crate::simd::{self, formula};
use crate::{Error, Real, memory};

/// A normaliser's settings. The defaults are `VecNormalize`'s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config<T> {
    /// Whether to normalise observations.
    pub observations: bool,
    /// Whether to divide rewards by the deviation of the discounted return.
    pub rewards: bool,
    /// Whether the statistics still follow the data.
    pub training: bool,
    /// The bound on a normalised observation, 10 by default.
    pub clip_observation: T,
    /// The bound on a normalised reward, 10 by default.
    pub clip_reward: T,
    /// The discount of the return, 0.99 by default.
    pub gamma: T,
    /// Added to each variance, 1e-8 by default.
    pub epsilon: T,
}

impl<T: Real> Default for Config<T> {
    fn default() -> Self {
        let (clip, gamma, epsilon) = (T::of(10.0), T::of(0.99), T::of(1e-8));
        Self {
            observations: true,
            rewards: true,
            training: true,
            clip_observation: clip,
            clip_reward: clip,
            gamma,
            epsilon,
        }
    }
}

impl<T: Real> Config<T> {
    /// Settings that change nothing.
    pub fn off() -> Self {
        Self { observations: false, rewards: false, ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        Domain::Positive.check("clip_observation", self.clip_observation)?;
        Domain::Positive.check("clip_reward", self.clip_reward)?;
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Positive.check("epsilon", self.epsilon)
    }
}

/// A fixed normalisation of observations: `(x − mean) / √(variance + epsilon)`, within `±clip`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling<'a, T> {
    mean: &'a [T],
    variance: &'a [T],
    epsilon: T,
    clip: T,
}

impl<'a, T: Real> Scaling<'a, T> {
    /// What a normaliser with these statistics and settings does to observations, if anything.
    pub fn new(statistics: Statistics<'a, T>, config: &Config<T>) -> Result<Option<Self>, Error> {
        if !config.observations {
            return Ok(None);
        }
        config.check()?;
        statistics.check(statistics.mean.len())?;
        Ok(Some(Self {
            mean: statistics.mean,
            variance: statistics.variance,
            epsilon: config.epsilon,
            clip: config.clip_observation,
        }))
    }

    /// The number of values in an observation.
    pub fn width(&self) -> usize {
        self.mean.len()
    }

    /// The means and variances, then epsilon and the clip.
    pub(crate) fn parts(&self) -> ([&'a [T]; 2], [T; 2]) {
        let Self { mean, variance, epsilon, clip } = *self;
        ([mean, variance], [epsilon, clip])
    }

    /// Normalises any number of observations in place.
    pub fn apply(&self, observations: &mut [T]) -> Result<(), Error> {
        count_rows("observations", observations, self.width())?;
        for row in observations.rows_mut(self.width()) {
            simd::sweep_costly(
                [row],
                (self.mean, self.variance, self.epsilon, self.clip),
                formula!(|[x], mean, variance, epsilon, clip| [((x - mean)
                    / (variance + epsilon).sqrt())
                .at_least(-clip)
                .at_most(clip)]),
            );
        }
        Ok(())
    }
}

/// The running statistics of one environment's observations and discounted returns.
#[derive(Debug)]
pub struct Normalizer<'a, T> {
    /// May change at any time.
    pub config: Config<T>,
    /// `VecNormalize.obs_rms`
    pub observations: Moments<'a, T>,
    /// `VecNormalize.ret_rms`
    pub returns: Moments<'a, T>,
    pub(crate) discounted_return: T,
}

impl<'a, T: Real> Normalizer<'a, T> {
    /// The memory needed for observations of this many values.
    pub const fn memory_len(observations: usize) -> usize {
        Moments::<T>::memory_len(observations).saturating_add(Moments::<T>::memory_len(1))
    }

    /// A normaliser that has seen nothing. Like `VecNormalize`, it starts from a mean of 0 and a
    /// variance of 1 that count as 1e-4 of a step. [`Moments`] alone has no such prior.
    pub fn new(memory: &'a mut [T], observations: usize, config: Config<T>) -> Result<Self, Error> {
        config.check()?;
        let [first, second] =
            memory::split("memory", memory, [observations, 1].map(Moments::<T>::memory_len))?;
        let (observations, returns) = (
            Moments::new(first, observations)?.with_prior()?,
            Moments::new(second, 1)?.with_prior()?,
        );
        Ok(Self { config, observations, returns, discounted_return: T::ZERO })
    }

    /// Takes in one step: what the agent saw, what it then earned, and whether that ended the episode.
    pub fn observe(
        &mut self,
        observation: &[T],
        reward: T,
        episode_ended: bool,
    ) -> Result<(), Error> {
        self.check_step(observation, reward)?;
        if self.config.training && self.config.observations {
            self.observations.update(observation)?;
        }
        // `VecNormalize` follows the returns even while it does not use them.
        if self.config.training && (self.config.rewards || self.config.observations) {
            let total = self.discounted_return * self.config.gamma + reward;
            self.discounted_return = total.at_least(-T::MODERATE).at_most(T::MODERATE);
            self.returns.update(&[self.discounted_return])?;
        }
        if episode_ended {
            self.end_episode();
        }
        Ok(())
    }

    /// Starts the discounted return afresh, as when you reset the environment between two steps.
    pub fn end_episode(&mut self) {
        self.discounted_return = T::ZERO;
    }

    /// What it now does to observations, if anything.
    pub fn scaling(&self) -> Result<Option<Scaling<'_, T>>, Error> {
        Scaling::new(self.observations.statistics(), &self.config)
    }

    /// Normalises any number of observations in place, if the settings say so.
    pub fn normalize_observations(&self, observations: &mut [T]) -> Result<(), Error> {
        self.scaling()?.map_or(Ok(()), |scaling| scaling.apply(observations))
    }

    /// Normalises rewards in place, if the settings say so.
    pub fn normalize_rewards(&self, rewards: &mut [T]) -> Result<(), Error> {
        if let (true, [variance]) = (self.config.rewards, self.returns.statistics().variance) {
            self.config.check()?;
            let operands = (simd::sqrt(*variance + self.config.epsilon), self.config.clip_reward);
            simd::sweep(
                [rewards],
                operands,
                formula!(|[r], deviation, clip| [(r / deviation).at_least(-clip).at_most(clip)]),
            );
        }
        Ok(())
    }

    /// Whether [`observe`](Self::observe) would take this step.
    pub(crate) fn check_step(&self, observation: &[T], reward: T) -> Result<(), Error> {
        self.config.check()?;
        check_len("observation", observation, self.observations.width())?;
        Domain::Moderate.check_all("observation", observation)?;
        Domain::Moderate.check("reward", reward)
    }
}
