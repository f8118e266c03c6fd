//! Sums whose rounding error does not grow with their length.
//!
//! A plain `f32` sum of 3,000 like terms can be out by more than the solver's tolerance. These take a
//! few terms at a time, and join the parts by Kahan's compensated summation.

use core::ops::Range;

use crate::Real;
use crate::simd::{Scalar, add_compensated};

/// The terms in one part. The fold driver spreads them over at least four accumulators.
const PART: usize = 32;

/// The sum of `part(range)`, over short ranges that together make `0..len`.
#[inline]
pub(super) fn sum_in_parts<T: Real>(len: usize, part: impl Fn(Range<usize>) -> T) -> T {
    long_sum((0..len.div_ceil(PART)).map(|index| part(index * PART..len.min((index + 1) * PART))))
}

#[inline]
pub(super) fn long_sum<T: Real>(terms: impl Iterator<Item = T>) -> T {
    let (mut total, mut lost) = (Scalar(T::ZERO), Scalar(T::ZERO));
    for term in terms {
        (total, lost) = add_compensated(total, Scalar(term) + lost);
    }
    total.0
}
