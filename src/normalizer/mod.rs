//! Running normalisation of observations and rewards, as Stable-Baselines3's `VecNormalize` does it,
//! with a guard that keeps a sensor's glitches out of the statistics.

mod channel;
mod guard;
mod moments;
mod scaling;
mod summary;
mod suspicion;

pub use guard::Glitches;
pub(crate) use guard::Guard;
pub use moments::{Moments, Statistics};
pub use scaling::Scaling;

use crate::error::{Domain, check_len, require};
use crate::memory::DebugUnwrap;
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
    /// The bound on a normalised observation, 10 by default. It may be infinite.
    pub clip_observation: T,
    /// The bound on a normalised reward, 10 by default. It may be infinite.
    pub clip_reward: T,
    /// The discount of the return, 0.99 by default.
    pub gamma: T,
    /// Added to each variance, 1e-8 by default.
    pub epsilon: T,
    /// While observations are not normalised, a learner [refuses](Error::Unscaled) a channel whose
    /// root mean square is above this, or whose mean is above a fifth of it. It is 100 by default, and may be infinite.
    pub raw_limit: T,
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
            raw_limit: T::of(100.0),
        }
    }
}

impl<T: Real> Config<T> {
    /// Settings that change nothing.
    pub fn off() -> Self {
        Self { observations: false, rewards: false, ..Self::default() }
    }

    /// Refuses settings that a normaliser would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Limit.check("clip_observation", self.clip_observation)?;
        Domain::Limit.check("clip_reward", self.clip_reward)?;
        Domain::Limit.check("raw_limit", self.raw_limit)?;
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Positive.check("epsilon", self.epsilon)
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
    pub(crate) guard: Guard<'a, T>,
}

impl<'a, T: Real> Normalizer<'a, T> {
    /// The memory needed for observations of this many values.
    pub const fn memory_len(observations: usize) -> usize {
        memory::sum(&Self::lens(observations))
    }

    /// A normaliser that has seen nothing. Like `VecNormalize`, it starts from a mean of 0 and a
    /// variance of 1 that count as 1e-4 of a step. A channel whose first reading is far from 0 starts
    /// from that reading instead. [`Moments`] alone has no prior.
    pub fn new(memory: &'a mut [T], observations: usize, config: Config<T>) -> Result<Self, Error> {
        config.check()?;
        let [first, second, guard] = memory::split("memory", memory, Self::lens(observations))?;
        let (observations, returns) = (
            Moments::new(first, observations)?.with_prior()?,
            Moments::new(second, 1)?.with_prior()?,
        );
        Ok(Self {
            config,
            observations,
            returns,
            discounted_return: T::ZERO,
            guard: Guard::new(guard),
        })
    }

    /// Takes in one step: what the agent saw, what it then earned, and whether that ended the episode.
    /// A [glitch](Glitches) is counted, and kept out of the statistics.
    pub fn observe(
        &mut self,
        observation: &[T],
        reward: T,
        episode_ended: bool,
    ) -> Result<(), Error> {
        self.check_step(observation, reward)?;
        self.take_in(observation, reward, episode_ended)
    }

    /// The wild readings so far. They are counted while the normaliser is switched off, too.
    pub fn glitches(&self) -> Glitches {
        self.guard.glitches
    }

    /// Starts the discounted return afresh, as when you reset the environment between two steps.
    pub fn end_episode(&mut self) {
        self.discounted_return = T::ZERO;
    }

    /// What it now does to observations, if anything.
    #[inline]
    pub fn scaling(&self) -> Result<Option<Scaling<'_, T>>, Error> {
        if self.config.observations {
            self.check_widths()?;
        }
        Scaling::of_sound(self.observations.statistics(), &self.config)
    }

    /// Normalises any number of observations in place, if the settings say so.
    pub fn normalize_observations(&self, observations: &mut [T]) -> Result<(), Error> {
        self.scaling()?.map_or(Ok(()), |scaling| scaling.apply(observations))
    }

    /// Normalises rewards in place, if the settings say so.
    pub fn normalize_rewards(&self, rewards: &mut [T]) -> Result<(), Error> {
        if self.config.rewards {
            self.config.check()?;
            let operands = (self.reward_unit(), self.config.clip_reward);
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
        self.check_widths()?;
        check_len("observation", observation, self.observations.width())?;
        Domain::Moderate.check_all("observation", observation)?;
        Domain::Moderate.check("reward", reward)
    }

    /// [`observe`](Self::observe), for a step that has been checked.
    pub(crate) fn take_in(
        &mut self,
        observation: &[T],
        reward: T,
        episode_ended: bool,
    ) -> Result<(), Error> {
        let Config { observations, rewards, training, gamma, raw_limit, .. } = self.config;
        let learns = training && observations;
        let is_accepted = learns && self.guard.watch_scaled(observation, &mut self.observations)?;
        if observations && !training {
            self.guard.watch_frozen(observation, self.observations.statistics());
        }
        let is_wild = match observations {
            true => !is_accepted && !self.observations.statistics().cover(observation),
            false => self.guard.watch_raw(observation, raw_limit),
        };
        let tamed_reward = self.guard.watch_reward(reward);
        self.guard.count_step(is_wild, tamed_reward != reward);
        if is_accepted {
            self.observations.update(observation)?;
        }
        // `VecNormalize` follows the returns even while it does not use them.
        if training && (rewards || observations) {
            let total = self.discounted_return * gamma + tamed_reward;
            self.discounted_return = total.at_least(-T::MODERATE).at_most(T::MODERATE);
            self.returns.update(&[self.discounted_return])?;
        }
        if episode_ended {
            self.end_episode();
        }
        Ok(())
    }

    /// The statistics are public fields, so others may have been put in their place.
    #[inline]
    pub(crate) fn check_widths(&self) -> Result<(), Error> {
        let fits = (self.observations.width(), self.returns.width()) == (self.guard.width(), 1);
        require(fits, "normalizer", "its statistics were replaced by some of another width")
    }

    /// What rewards are divided by.
    pub(crate) fn reward_unit(&self) -> T {
        if !self.config.rewards {
            return T::ONE;
        }
        let variance = self.returns.statistics().variance.first().copied().debug_unwrap();
        simd::sqrt(variance + self.config.epsilon)
    }

    const fn lens(observations: usize) -> [usize; 3] {
        [
            Moments::<T>::memory_len(observations),
            Moments::<T>::memory_len(1),
            Guard::<T>::memory_len(observations),
        ]
    }
}
