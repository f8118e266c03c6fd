//! A normaliser as a row of numbers that can be copied and averaged along with a network's weights.

use super::{Config, Moments, Normalizer, Statistics};
use crate::error::{Domain, require};
use crate::memory::{self, DebugUnwrap, area};
use crate::{Error, Real, simd};

/// The two switches, the two clips, and epsilon.
const SETTINGS_LEN: usize = 5;

/// The means, deviations and variances, then the count.
const fn statistics_len(width: usize) -> usize {
    area(3, width).saturating_add(1)
}

const fn lens(observations: usize) -> [usize; 3] {
    [SETTINGS_LEN, statistics_len(observations), statistics_len(1)]
}

impl<T: Real> Normalizer<'_, T> {
    pub(crate) const fn summary_len(observations: usize) -> usize {
        memory::sum(&lens(observations))
    }

    pub(crate) fn has_summary(&self) -> bool {
        (self.config.observations || self.config.rewards) && self.check_widths().is_ok()
    }

    pub(crate) fn summarize(&self, mut out: &mut [T]) {
        let Config { observations, rewards, clip_observation, clip_reward, epsilon, .. } =
            self.config;
        let switches = [observations, rewards].map(|on| T::from_count(on.into()));
        // No infinity goes among the weights. A clip this large never acts.
        let sizes = [clip_observation, clip_reward, epsilon].map(|size| size.at_most(T::MODERATE));
        let mut append = |values: &[T], change: fn(T) -> T| {
            let cells = out.split_off_mut(..values.len()).debug_unwrap();
            cells.iter_mut().zip(values).for_each(|(cell, &value)| *cell = change(value));
        };
        append(&switches, |value| value);
        append(&sizes, |value| value);
        for moments in [&self.observations, &self.returns] {
            let Statistics { mean, variance, count } = moments.statistics();
            append(mean, |value| value);
            append(variance, simd::sqrt);
            append(variance, |value| value);
            append(&[count], |value| value);
        }
        debug_assert!(out.is_empty());
    }

    /// Takes on a summary, or a blend of several. If that is refused, nothing has changed.
    pub(crate) fn adopt(&mut self, mut summary: &[T]) -> Result<(), Error> {
        self.check_widths()?;
        let [settings, observations, returns] =
            lens(self.observations.width()).map(|len| summary.split_off(..len).debug_unwrap());
        let [switches @ .., clip_observation, clip_reward, epsilon] =
            settings.first_chunk::<SETTINGS_LEN>().copied().debug_unwrap();
        let is_near = |switch: T, whole: T| (switch - whole).abs() < T::of(1e-5);
        require(
            switches.iter().all(|&switch| is_near(switch, T::ZERO) || is_near(switch, T::ONE)),
            "weights",
            "they mix learners whose normalisers are switched differently",
        )?;
        let [observations_on, rewards] = switches.map(|switch| is_near(switch, T::ONE));
        let config = Config {
            observations: observations_on,
            rewards,
            clip_observation,
            clip_reward,
            epsilon,
            ..self.config
        };
        config.check()?;
        let (observations, returns) = (Summarized::new(observations)?, Summarized::new(returns)?);

        observations.replace(&mut self.observations)?;
        returns.replace(&mut self.returns)?;
        (self.config, self.discounted_return) = (config, T::ZERO);
        Ok(())
    }
}

/// The statistics in a summary.
struct Summarized<'a, T> {
    mean: &'a [T],
    deviation: &'a [T],
    variance: &'a [T],
    count: T,
}

impl<'a, T: Real> Summarized<'a, T> {
    fn new(mut values: &'a [T]) -> Result<Self, Error> {
        let width = values.len() / 3;
        let [mean, deviation, variance] =
            [(); 3].map(|()| values.split_off(..width).debug_unwrap());
        let count = values.first().copied().debug_unwrap();
        // A Reptile step past its source can take the count below 0.
        let count = if count < T::ZERO { T::ONE } else { count };
        Domain::NonNegative.check_all("deviation", deviation)?;
        Statistics { mean, variance: deviation, count }.check(width)?;
        deviation.iter().try_for_each(|&each| Domain::Finite.check("deviation", each * each))?;
        Ok(Self { mean, deviation, variance, count })
    }

    /// A first layer's weights grow with the deviation that its inputs are divided by. So it is the
    /// mean of the deviations, not of the variances, that suits the mean of such layers. The variance
    /// only serves to keep the last bit of a plain copy.
    fn replace(&self, moments: &mut Moments<'_, T>) -> Result<(), Error> {
        moments.set(Statistics { mean: self.mean, variance: self.deviation, count: self.count })?;
        let mut columns = self.deviation.iter().zip(self.variance);
        moments.revise(|mut column| {
            let (&deviation, &variance) = columns.next()?;
            let is_copy = variance >= T::ZERO && simd::sqrt(variance) == deviation;
            column.variance = if is_copy { variance } else { deviation * deviation };
            Some(column)
        })
    }
}
