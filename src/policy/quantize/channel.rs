//! What calibration learns about the values that pass between two layers.

use crate::Real;
use crate::memory::{DebugUnwrap, Rows, area};

/// The greatest 16-bit value.
pub(super) const FULL: f64 = i16::MAX as f64;
/// Covariances are kept within groups of this many channels, which bounds their memory and time.
pub(super) const GROUP: usize = 512;

/// A value's `[least, greatest, mean, step, zero]`. The integer `n` will stand for `zero + n·step`.
pub(super) type Channel<T> = [T; 5];

pub(super) fn step<T: Real>(&[.., step, _]: &Channel<T>) -> f64 {
    step.to_f64()
}

pub(super) fn set_step<T: Real>([.., step, _]: &mut Channel<T>, to: f64) {
    *step = T::of(to);
}

/// How far a channel went from its zero.
pub(super) fn reach<T: Real>(&[least, greatest, _, _, zero]: &Channel<T>) -> f64 {
    (greatest - zero).at_least(zero - least).to_f64()
}

/// The inputs of the policy, or the outputs of one of its layers.
pub(super) struct Channels<'m, T> {
    pub(super) each: &'m mut [Channel<T>],
    /// A row for each channel: its covariances with those of its group, up to itself, times the count of
    /// observations. [`factor`](Self::factor) replaces them.
    moments: &'m mut [T],
}

impl<'m, T: Real> Channels<'m, T> {
    pub(super) fn memory_len(width: usize) -> usize {
        area(width, size_of::<Channel<u8>>() + width.min(GROUP))
    }

    pub(super) fn take(memory: &mut &'m mut [T], width: usize) -> Self {
        let own = memory.split_off_mut(..Self::memory_len(width)).debug_unwrap();
        let (moments, each) = own.split_at_mut_checked(width * width.min(GROUP)).debug_unwrap();
        Self { each: each.as_chunks_mut().0, moments }
    }

    /// Takes in `values`, after `earlier` others, by Welford's method. The memory starts as zeros.
    pub(super) fn note(&mut self, values: &[T], earlier: usize) {
        let rows = self.moments.rows_mut(values.len().min(GROUP));
        for (index, (row, &value)) in rows.zip(values).enumerate() {
            let Some([least, greatest, mean, ..]) = self.each.get_mut(index) else { return };
            let (low, high) = if earlier == 0 { (value, value) } else { (*least, *greatest) };
            let surprise = value - *mean;
            (*least, *greatest) = (low.at_most(value), high.at_least(value));
            *mean += surprise / T::from_count(earlier + 1);

            let group = index / GROUP * GROUP..index + 1;
            let others = values.get(group.clone()).debug_unwrap();
            let others = others.iter().zip(self.each.get(group).debug_unwrap());
            for (moment, (&other, &[_, _, mean, ..])) in row.iter_mut().zip(others) {
                *moment += surprise * (other - mean);
            }
        }
    }

    /// Once the steps are set, turns the moments into the Cholesky factor of the integers' covariance.
    ///
    /// The diagonal is raised first, the more so the fewer `observations` there were for each channel.
    /// Otherwise rounding would trust correlations that hold only by chance.
    pub(super) fn factor(&mut self, observations: usize) {
        let (width, count) = (self.each.len().min(GROUP), observations as f64);
        for (group, square) in self.each.rows(GROUP).zip(self.moments.rows_mut(width * GROUP)) {
            let mut trace = 0.0;
            for (index, (row, own)) in square.rows_mut(width).zip(group).enumerate() {
                for (moment, other) in row.iter_mut().zip(group) {
                    let unit = count * step(own) * step(other);
                    *moment = T::of(if unit == 0.0 { 0.0 } else { moment.to_f64() / unit });
                }
                trace += row.get(index).copied().debug_unwrap().to_f64();
            }
            let damping = T::of(trace * (0.05 / group.len() as f64 + 0.1 / count) + 1.0);

            for index in 0..group.len() {
                let (above, row) = square.split_at_mut_checked(index * width).debug_unwrap();
                for (column, earlier) in above.rows(width).enumerate() {
                    if let (Some((done, [cell, ..])), Some(&pivot)) =
                        (row.split_at_mut_checked(column), earlier.get(column))
                    {
                        *cell = (*cell - dot(done, earlier)) / pivot;
                    }
                }
                if let Some((done, [pivot, ..])) = row.split_at_mut_checked(index) {
                    *pivot =
                        ((*pivot - dot(done, done)).at_least(-damping / T::TWO) + damping).sqrt();
                }
            }
        }
    }

    /// A channel's row of the factor: the part before the diagonal, and the diagonal.
    pub(super) fn factor_row(&self, index: usize) -> (&[T], T) {
        let row = self.moments.get(index * self.each.len().min(GROUP)..).debug_unwrap();
        (row.get(..index % GROUP).debug_unwrap(), row.get(index % GROUP).copied().debug_unwrap())
    }
}

fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).fold(T::ZERO, |sum, (&a, &b)| sum + a * b)
}
