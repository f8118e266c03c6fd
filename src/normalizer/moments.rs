//! A running mean and variance.

use super::suspicion::Spread;
use crate::error::{Domain, check_at_least, check_len, count_rows};
use crate::memory::{DebugUnwrap, Rows};
use crate::simd::{self, Lanes, exact_sum, formula};
use crate::{Error, Real, memory};

/// The mean and variance of each column, over `count` rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics<'a, T> {
    /// One for each column.
    pub mean: &'a [T],
    /// One for each column, with the divisor `count`.
    pub variance: &'a [T],
    /// How many rows these stand for.
    pub count: T,
}

impl<T: Real> Statistics<'_, T> {
    /// Whether each value of `row` lies among these.
    #[inline]
    pub(super) fn cover(&self, row: &[T]) -> bool {
        debug_assert_eq!(row.len(), self.mean.len());
        self.columns().zip(row).all(|(column, &x)| column.covers(x))
    }

    #[inline]
    pub(super) fn columns(&self) -> impl Iterator<Item = Spread<T>> {
        let columns = self.mean.iter().zip(self.variance);
        columns.map(|(&mean, &variance)| Spread { mean, variance, count: self.count })
    }

    pub(crate) fn check(&self, width: usize) -> Result<(), Error> {
        check_len("mean", self.mean, width)?;
        check_len("variance", self.variance, width)?;
        Domain::Moderate.check_all("mean", self.mean)?;
        Domain::NonNegative.check_all("variance", self.variance)?;
        Domain::NonNegative.check("count", self.count)
    }
}

/// Running statistics by Welford's method. Each sum carries its rounding error, so that `f32` keeps
/// following the data after any number of rows.
#[derive(Debug)]
pub struct Moments<'a, T> {
    /// The means, the variances and the count, then the rounding error of each.
    pub(crate) values: &'a mut [T],
}

impl<'a, T: Real> Moments<'a, T> {
    /// The memory needed for rows of `width` values.
    pub const fn memory_len(width: usize) -> usize {
        memory::area(4, width).saturating_add(2)
    }

    /// Statistics of no rows yet.
    pub fn new(memory: &'a mut [T], width: usize) -> Result<Self, Error> {
        check_at_least("width", width, 1)?;
        let values = memory::first("memory", memory, Self::memory_len(width))?;
        values.fill(T::ZERO);
        Ok(Self { values })
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.values.len() / 4
    }

    /// The statistics so far.
    pub fn statistics(&self) -> Statistics<'_, T> {
        let mut values = &*self.values;
        let [mean, variance] = [(); 2].map(|()| values.split_off(..self.width()).debug_unwrap());
        Statistics { mean, variance, count: values.first().copied().debug_unwrap() }
    }

    /// Replaces the statistics.
    pub fn set(&mut self, statistics: Statistics<'_, T>) -> Result<(), Error> {
        statistics.check(self.width())?;
        self.values.fill(T::ZERO);
        let [mean, variance, count, ..] = self.fields()?;
        memory::copy(mean, statistics.mean);
        memory::copy(variance, statistics.variance);
        count.fill(statistics.count);
        Ok(())
    }

    /// Takes each column's mean and variance, as if from so many rows that more would hardly move them.
    pub(crate) fn fix(&mut self, columns: impl Iterator<Item = [T; 2]>) -> Result<(), Error> {
        self.values.fill(T::ZERO);
        let [means, variances, count, ..] = self.fields()?;
        for ((mean, variance), column) in means.iter_mut().zip(variances).zip(columns) {
            [*mean, *variance] = column;
        }
        count.fill(T::of(1e6));
        Ok(())
    }

    /// Takes in any number of rows, whose values must be [moderate](Domain::Moderate).
    pub fn update(&mut self, rows: &[T]) -> Result<(), Error> {
        let width = self.width();
        count_rows("rows", rows, width)?;
        Domain::Moderate.check_all("rows", rows)?;
        let [mean, variance, count, mean_error, variance_error, count_error] = self.fields()?;
        debug_assert!(count.len() == 1 && count_error.len() == 1);
        let ([count], [count_error]) = (count, count_error) else { return Ok(()) };
        for row in rows.rows(width) {
            let before = *count;
            [*count, *count_error] =
                add([simd::Scalar(*count), simd::Scalar(*count_error)], simd::Scalar(T::ONE))
                    .map(|sum| sum.0);
            simd::sweep(
                [&mut *mean, &mut *mean_error, &mut *variance, &mut *variance_error],
                (row, T::ONE / *count, before / *count),
                formula!(|[mean, mean_error, variance, variance_error],
                          x,
                          new_share,
                          old_share| {
                    let gap = (x - mean) - mean_error;
                    let [mean, mean_error] = add([mean, mean_error], gap * new_share);
                    // A step from the old variance would cancel it while the new row outweighs the old ones.
                    let early = old_share.lt(new_share);
                    let step =
                        (gap * gap * old_share - V::select(early, V::zero(), variance)) * new_share;
                    let kept = V::select(early, old_share, V::one());
                    let [variance, variance_error] =
                        add([variance * kept, variance_error * kept], step);
                    [mean, mean_error, variance.at_least(V::zero()), variance_error]
                }),
            );
        }
        Ok(())
    }

    /// VecNormalize's start: a mean of 0 and a variance of 1, which count as 1e-4 of a row.
    pub(super) fn with_prior(mut self) -> Result<Self, Error> {
        let [_, variance, count, ..] = self.fields()?;
        variance.fill(T::ONE);
        count.fill(T::of(1e-4));
        Ok(self)
    }

    /// Shows each column's statistics to `revise`, which may replace its mean and variance.
    #[inline]
    pub(super) fn revise(
        &mut self,
        mut revise: impl FnMut(Spread<T>) -> Option<Spread<T>>,
    ) -> Result<(), Error> {
        let [means, variances, count, mean_errors, variance_errors, _] = self.fields()?;
        let count = count.first().copied().debug_unwrap();
        let errors = mean_errors.iter_mut().zip(variance_errors);
        for ((mean, variance), errors) in means.iter_mut().zip(variances).zip(errors) {
            if let Some(new) = revise(Spread { mean: *mean, variance: *variance, count }) {
                (*mean, *variance) = (new.mean, new.variance);
                (*errors.0, *errors.1) = (T::ZERO, T::ZERO);
            }
        }
        Ok(())
    }

    fn fields(&mut self) -> Result<[&mut [T]; 6], Error> {
        let width = self.width();
        memory::split("memory", self.values, [width, width, 1, width, width, 1])
    }
}

#[inline(always)]
fn add<V: Lanes>([sum, error]: [V; 2], term: V) -> [V; 2] {
    exact_sum(sum, term + error).into()
}
