//! Applying fixed statistics to observations.

use super::{Config, Statistics};
use crate::error::{Domain, check_len, count_rows, require};
use crate::memory::{DebugUnwrap, Rows, rolled};
use crate::simd::{self, formula};
use crate::{Error, Real, target};

/// A fixed normalisation of observations: `(x − mean) / deviation`, clipped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling<'a, T> {
    mean: &'a [T],
    form: Form<'a, T>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form<'a, T> {
    /// The deviation is `√(variance + epsilon)`, and the result within `±clip`.
    Statistics {
        variance: &'a [T],
        epsilon: T,
        clip: T,
    },
    Fixed {
        deviation: &'a [T],
        low: &'a [T],
        high: &'a [T],
    },
}

impl<'a, T: Real> Scaling<'a, T> {
    /// What a normaliser with these statistics and settings does to observations, if anything.
    pub fn new(statistics: Statistics<'a, T>, config: &Config<T>) -> Result<Option<Self>, Error> {
        if config.observations {
            statistics.check(statistics.mean.len())?;
        }
        Self::of_sound(statistics, config)
    }

    /// [`new`](Self::new), for statistics that are known to be sound.
    #[inline]
    pub(crate) fn of_sound(
        statistics: Statistics<'a, T>,
        config: &Config<T>,
    ) -> Result<Option<Self>, Error> {
        if !config.observations {
            return Ok(None);
        }
        config.check()?;
        let (epsilon, clip) = (config.epsilon, config.clip_observation);
        let form = Form::Statistics { variance: statistics.variance, epsilon, clip };
        Ok(Some(Self { mean: statistics.mean, form }))
    }

    /// `(x − mean) / deviation`, kept from `low` to `high`, with a value of each for every channel.
    /// All but the means may be infinite.
    pub fn fixed(
        mean: &'a [T],
        deviation: &'a [T],
        low: &'a [T],
        high: &'a [T],
    ) -> Result<Self, Error> {
        check_len("deviation", deviation, mean.len())?;
        check_len("low", low, mean.len())?;
        check_len("high", high, mean.len())?;
        let columns = mean.iter().zip(deviation).zip(low.iter().zip(high));
        for ((&mean, deviation), (low, high)) in rolled(columns) {
            Domain::Moderate.check("mean", mean)?;
            require(deviation.abs() > T::ZERO, "deviation", "expected numbers other than 0")?;
            require(low <= high, "high - low", "a low bound is above its high one")?;
        }
        Ok(Self { mean, form: Form::Fixed { deviation, low, high } })
    }

    /// The number of values in an observation.
    #[must_use]
    pub fn width(&self) -> usize {
        self.mean.len()
    }

    /// Each channel's mean, deviation, and least and greatest result.
    pub fn columns(&self) -> impl Iterator<Item = [T; 4]> + use<'a, T> {
        let form = self.form;
        self.mean.iter().enumerate().map(move |(channel, &mean)| {
            let at = |values: &[T]| values.get(channel).copied().debug_unwrap();
            match form {
                Form::Statistics { variance, epsilon, clip } => {
                    [mean, simd::sqrt(at(variance) + epsilon), -clip, clip]
                }
                Form::Fixed { deviation, low, high } => [mean, at(deviation), at(low), at(high)],
            }
        })
    }

    /// The scaling of only the first `width` channels.
    #[inline]
    pub(crate) fn first(self, width: usize) -> Self {
        let cut = |values: &'a [T]| values.get(..width).debug_unwrap();
        let form = match self.form {
            Form::Statistics { variance, epsilon, clip } => {
                Form::Statistics { variance: cut(variance), epsilon, clip }
            }
            Form::Fixed { deviation, low, high } => {
                Form::Fixed { deviation: cut(deviation), low: cut(low), high: cut(high) }
            }
        };
        Self { mean: cut(self.mean), form }
    }

    /// Normalises any number of observations in place.
    pub fn apply(&self, observations: &mut [T]) -> Result<(), Error> {
        count_rows("observations", observations, self.width())?;
        observations.rows_mut(self.width()).for_each(|row| self.apply_to_row(row));
        Ok(())
    }

    #[inline]
    pub(crate) fn apply_to_row(&self, row: &mut [T]) {
        if target::FLASH_IS_DEAR {
            for (x, [mean, deviation, low, high]) in rolled(row.iter_mut().zip(self.columns())) {
                *x = ((*x - mean) / deviation).at_least(low).at_most(high);
            }
            return;
        }
        match self.form {
            Form::Statistics { variance, epsilon, clip } => simd::sweep_costly(
                [row],
                (self.mean, variance, epsilon, clip),
                formula!(|[x], mean, variance, epsilon, clip| [((x - mean)
                    / (variance + epsilon).sqrt())
                .at_least(-clip)
                .at_most(clip)]),
            ),
            Form::Fixed { deviation, low, high } => simd::sweep_costly(
                [row],
                (self.mean, deviation, low, high),
                formula!(|[x], mean, deviation, low, high| [((x - mean) / deviation)
                    .at_least(low)
                    .at_most(high)]),
            ),
        }
    }
}
