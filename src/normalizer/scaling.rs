//! Applying fixed statistics to observations.

use super::{Config, Statistics};
use crate::error::count_rows;
use crate::memory::Rows;
use crate::simd::{self, formula};
use crate::{Error, Real};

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
