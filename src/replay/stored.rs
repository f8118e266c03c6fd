//! The types in which a compact buffer can keep its numbers.

use crate::Real;

/// What a [`CompactReplay`](super::CompactReplay) of `T` keeps: `T` itself, or with the `half` feature,
/// `half::f16`. The trait is sealed.
#[expect(private_bounds, reason = "it is the seal")]
pub trait Stored<T: Real>: Rounding<T> {}

pub(super) trait Rounding<T>: Copy {
    /// Every whole number of up to this many bits is kept exactly.
    const EXACT_BITS: u32;
    /// The nearest number, which is infinite if `value` is too large.
    fn round(value: T) -> Self;
    fn value(self) -> T;
}

impl<T: Real> Stored<T> for T {}

impl<T: Real> Rounding<T> for T {
    const EXACT_BITS: u32 = f32::MANTISSA_DIGITS;

    #[inline]
    fn round(value: T) -> Self {
        value
    }

    #[inline]
    fn value(self) -> T {
        self
    }
}

#[cfg(feature = "half")]
impl<T: Real> Stored<T> for half::f16 {}

#[cfg(feature = "half")]
impl<T: Real> Rounding<T> for half::f16 {
    const EXACT_BITS: u32 = Self::MANTISSA_DIGITS;

    #[inline]
    fn round(value: T) -> Self {
        if T::IS_F32 { Self::from_f32(value.to_f32()) } else { Self::from_f64(value.to_f64()) }
    }

    #[inline]
    fn value(self) -> T {
        T::from_f32(self.to_f32())
    }
}
