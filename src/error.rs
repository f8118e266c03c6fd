//! The crate's error, and the checks that raise it.

use core::fmt;

use crate::Real;
use crate::target::{IS_MICROCONTROLLER, keep_rolled};

/// Why a call was refused. Unless a function says otherwise, it has then written nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Error {
    /// A slice does not have the `expected` length.
    Length { argument: &'static str, expected: usize, found: usize },
    /// A slice does not divide into rows of `row` values.
    Rows { argument: &'static str, row: usize, found: usize },
    /// A length, count or index is below the `least` allowed.
    TooSmall { argument: &'static str, least: usize, found: usize },
    /// A length, count or index is above the `most` allowed.
    TooLarge { argument: &'static str, most: usize, found: usize },
    /// A shape has more elements than `usize` can count.
    Overflow { argument: &'static str },
    /// A number, or an element of a slice, is outside its domain.
    Value { argument: &'static str, expected: Domain, found: Number },
    /// This is not what the call can work with, for the given `reason`.
    Unsuitable { argument: &'static str, reason: &'static str },
    /// A buffer holds nothing to work on.
    Empty { argument: &'static str },
    /// A rollout has no room for another step.
    Full { argument: &'static str },
    /// This `call` must come after the one that it `needs`.
    OutOfOrder { call: &'static str, needs: &'static str },
    /// The value at this `index` of an action lies outside its bounds.
    OutOfBounds { index: usize, found: Number },
    /// This `channel` of the observations is usually of a `size` that no network can learn from.
    Unscaled { channel: usize, size: Number },
    /// Every entry of this `row` is masked, so it has no distribution.
    AllMasked { argument: &'static str, row: usize },
    /// The marginals of a transport problem have different sums.
    UnequalMass { a: Number, b: Number },
    /// No plan exists, because every pair is forbidden for the weight at this `index`.
    Stranded { argument: &'static str, index: usize },
    /// No plan exists, because some rows together hold more than the columns that they may reach.
    Infeasible,
    /// A solver used its `passes`, and the marginals are still off by this share of the mass.
    NotConverged { passes: u32, residual: Number },
    /// A solver was asked for a solution that it does not hold.
    NoSolution,
    /// A quantised policy's actions are off by this share of their size.
    Inaccurate { error: Number, tolerance: Number },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Length { argument, expected, found } => {
                write!(f, "{argument}: expected length {expected}, found {found}")
            }
            Self::Rows { argument, row, found } => {
                write!(f, "{argument}: expected whole rows of {row}, found length {found}")
            }
            Self::TooSmall { argument, least, found } => {
                write!(f, "{argument}: expected at least {least}, found {found}")
            }
            Self::TooLarge { argument, most, found } => {
                write!(f, "{argument}: expected at most {most}, found {found}")
            }
            Self::Overflow { argument } => {
                write!(f, "{argument}: expected a size that fits usize, found an overflow")
            }
            Self::Value { argument, expected, found } => {
                write!(f, "{argument}: expected {expected}, found {found}")
            }
            Self::Unsuitable { argument, reason } => write!(f, "{argument}: {reason}"),
            Self::Empty { argument } => write!(f, "{argument}: it is empty; store a step first"),
            Self::Full { argument } => write!(f, "{argument}: it is full; update, or clear it"),
            Self::OutOfOrder { call, needs } => {
                write!(f, "{call}: out of order; call {needs} first")
            }
            Self::OutOfBounds { index, found } => {
                write!(f, "action: value {index} is {found}, which is outside its bounds")
            }
            Self::Unscaled { channel, size } => write!(
                f,
                "observation: channel {channel} stays near a size of {size}, too large to learn \
                 from; scale it to about 1, or switch the normaliser on"
            ),
            Self::AllMasked { argument, row } => {
                write!(f, "{argument}: expected an entry above -inf, found none in row {row}")
            }
            Self::UnequalMass { a, b } => write!(f, "b: expected a's sum of {a}, found {b}"),
            Self::Stranded { argument, index } => {
                write!(f, "{argument}: infeasible, since weight {index} has no pair open to it")
            }
            Self::Infeasible => {
                f.write_str("infeasible: no plan over the open pairs meets the marginals")
            }
            Self::NotConverged { passes, residual } => {
                write!(f, "not converged: the residual is {residual} after {passes} passes")
            }
            Self::NoSolution => f.write_str("the solver holds no solution"),
            Self::Inaccurate { error, tolerance } => write!(
                f,
                "quantised, the actions are off by {error} of their size, and the tolerance is \
                 {tolerance}; use 16 bits, or observations that cover more"
            ),
        }
    }
}

impl core::error::Error for Error {}

/// The numbers that an argument may take. None of them includes NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Domain {
    /// Any finite number.
    Finite,
    /// Small enough to square and sum: within ±1e15 in `f32`, ±1e150 in `f64`.
    Moderate,
    /// Finite, and 0 or above.
    NonNegative,
    /// Finite, and above 0.
    Positive,
    /// Above 0, or +∞.
    Limit,
    /// Finite, above 0, and not subnormal.
    Normal,
    /// A whole number, 0 or above.
    Index,
    /// Finite, or −∞.
    Logit,
    /// Finite, or infinite.
    NotNan,
    /// Finite, or +∞.
    Cost,
    /// From 0 to 1.
    Unit,
    /// From 0 to below 1.
    BelowOne,
}

impl Domain {
    #[inline(always)]
    pub(crate) fn contains<T: Real>(self, value: T) -> bool {
        match self {
            Self::Finite => value.is_finite(),
            Self::Moderate => value.abs() <= T::MODERATE,
            Self::NonNegative => value >= T::ZERO && value <= T::MAX,
            Self::Positive => value > T::ZERO && value <= T::MAX,
            Self::Limit => value > T::ZERO,
            Self::Normal => value >= T::MIN_POSITIVE && value <= T::MAX,
            Self::Index => T::from_count(value.to_count()) == value,
            Self::Logit => value < T::INFINITY,
            Self::NotNan => value <= T::INFINITY,
            Self::Cost => value > -T::INFINITY,
            Self::Unit => value >= T::ZERO && value <= T::ONE,
            Self::BelowOne => value >= T::ZERO && value < T::ONE,
        }
    }

    #[inline(always)]
    pub(crate) fn check<T: Real>(self, argument: &'static str, value: T) -> Result<(), Error> {
        if self.contains(value) {
            return Ok(());
        }
        Err(Error::Value { argument, expected: self, found: Number::new(value) })
    }

    #[inline]
    pub(crate) fn check_all<T: Real>(self, argument: &'static str, all: &[T]) -> Result<(), Error> {
        let rest = match self {
            Self::Finite if IS_MICROCONTROLLER => from_first_beyond(all, T::MAX),
            Self::Moderate if IS_MICROCONTROLLER => from_first_beyond(all, T::MODERATE),
            _ => return all.iter().try_for_each(|&value| self.check(argument, value)),
        };
        rest.first().map_or(Ok(()), |&value| self.check(argument, value))
    }
}

/// The values from the first that is NaN or beyond `±limit`. On a chip, comparing bits takes a third of
/// the cycles that comparing numbers does.
#[inline(never)]
fn from_first_beyond<T: Real>(mut values: &[T], limit: T) -> &[T] {
    let is_within = |value: T| match T::IS_F32 {
        true => (value.to_bits() as u32) << 1 <= (limit.to_bits() as u32) << 1,
        false => value.to_bits() << 1 <= limit.to_bits() << 1,
    };
    while let [a, b, c, d, rest @ ..] = values
        && is_within(*a)
        && is_within(*b)
        && is_within(*c)
        && is_within(*d)
    {
        values = rest;
        keep_rolled();
    }
    while let [first, rest @ ..] = values
        && is_within(*first)
    {
        values = rest;
        keep_rolled();
    }
    values
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Finite => "a finite number",
            Self::Moderate => "a number within ±1e15 (f32) or ±1e150 (f64)",
            Self::NonNegative => "a finite number, 0 or above",
            Self::Positive => "a finite number above 0",
            Self::Limit => "a number above 0, or +inf",
            Self::Normal => "a finite number above 0, not subnormal",
            Self::Index => "a whole number, 0 or above",
            Self::Logit => "a finite number or -inf",
            Self::NotNan => "a number",
            Self::Cost => "a finite number or +inf",
            Self::Unit => "a number from 0 to 1",
            Self::BelowOne => "a number from 0 to below 1",
        })
    }
}

/// A number in an [`Error`], in its own type, so that `f32` firmware links no `f64` conversion.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Number {
    /// From an `f32` call.
    F32(f32),
    /// From an `f64` call.
    F64(f64),
    /// Q16.16, from the fixed-point solver.
    Fixed(i32),
}

impl Number {
    pub(crate) fn new<T: Real>(value: T) -> Self {
        if T::IS_F32 { Self::F32(value.to_f32()) } else { Self::F64(value.to_f64()) }
    }
}

impl From<Number> for f64 {
    fn from(number: Number) -> f64 {
        match number {
            Number::F32(value) => value.into(),
            Number::F64(value) => value,
            Number::Fixed(value) => f64::from(value) / 65_536.0,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `Debug` switches to an exponent for very large and very small values.
        match self {
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Fixed(value) => write!(f, "{value}/65536"),
        }
    }
}

#[inline]
pub(crate) fn check_len<E>(
    argument: &'static str,
    slice: &[E],
    expected: usize,
) -> Result<(), Error> {
    let found = slice.len();
    if found == expected { Ok(()) } else { Err(Error::Length { argument, expected, found }) }
}

#[inline]
pub(crate) fn check_at_least(
    argument: &'static str,
    found: usize,
    least: usize,
) -> Result<(), Error> {
    if found >= least { Ok(()) } else { Err(Error::TooSmall { argument, least, found }) }
}

#[inline]
pub(crate) fn check_at_most(
    argument: &'static str,
    found: usize,
    most: usize,
) -> Result<(), Error> {
    if found <= most { Ok(()) } else { Err(Error::TooLarge { argument, most, found }) }
}

#[inline]
pub(crate) fn require(
    holds: bool,
    argument: &'static str,
    reason: &'static str,
) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Unsuitable { argument, reason }) }
}

/// The number of rows of `row` values in `slice`.
#[inline]
pub(crate) fn count_rows<E>(
    argument: &'static str,
    slice: &[E],
    row: usize,
) -> Result<usize, Error> {
    let found = slice.len();
    // One row is the commonest when acting, and needs no division.
    if found == row && row > 0 {
        return Ok(1);
    }
    match found.checked_div(row) {
        Some(rows) if rows * row == found => Ok(rows),
        None if found == 0 => Ok(0),
        _ => Err(Error::Rows { argument, row, found }),
    }
}

/// The number of elements of a shape. One with an empty axis has none, however long the others are.
#[inline]
pub(crate) fn volume(argument: &'static str, shape: &[usize]) -> Result<usize, Error> {
    let product = shape.iter().try_fold(1_usize, |product, &size| product.checked_mul(size));
    product.or_else(|| shape.contains(&0).then_some(0)).ok_or(Error::Overflow { argument })
}
