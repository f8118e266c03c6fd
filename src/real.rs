//! The two number types that the crate computes in.

use core::fmt::{Debug, Display};
use core::ops::Neg;

use num_traits::NumAssign;

/// `f32` or `f64`. The trait is sealed.
#[expect(private_bounds, reason = "the seal also keeps `Float`'s names out of users' scopes")]
pub trait Real:
    Float + NumAssign + Neg<Output = Self> + PartialOrd + Default + Debug + Display + Send + Sync
{
}

/// What generic code inside the crate needs of a number. It calls `libm` directly, so that host
/// tests run the same maths as firmware.
pub(crate) trait Float: Copy + 'static {
    const IS_F32: bool;
    const ZERO: Self;
    const ONE: Self;
    const ONES: &'static [Self; 8];
    const TWO: Self;
    const EPSILON: Self;
    const MIN_POSITIVE: Self;
    const MAX: Self;
    /// Numbers up to this size can be squared, and many squares summed.
    const MODERATE: Self;
    const INFINITY: Self;
    const NAN: Self;
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: u64;

    /// For constants only: at run time this is software on a single-precision FPU.
    fn of(constant: f64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_count(count: usize) -> Self;
    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
    /// Little-endian numbers where they lie, if they are aligned and this target reads them so.
    #[cfg(feature = "safetensors")]
    fn view(bytes: &[u8]) -> Option<&[Self]>;
    /// Saturates at 0 and at `u32::MAX`, which converts faster than a wider integer.
    fn to_count(self) -> usize;
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
    fn is_finite(self) -> bool;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn sqrt(self) -> Self;
    fn exp(self) -> Self;
    fn exp_m1(self) -> Self;
    fn ln(self) -> Self;
    fn ln_1p(self) -> Self;
    fn sin_cos(self) -> (Self, Self);

    /// Unlike `f32::max`, this keeps a NaN in `self` and is never a call.
    fn at_least(self, floor: Self) -> Self;
    fn at_most(self, ceiling: Self) -> Self;
}

macro_rules! real {
    ($float:ident, $moderate:literal) => {
        impl Real for $float {}

        impl Float for $float {
            const IS_F32: bool = size_of::<$float>() == 4;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const ONES: &'static [Self; 8] = &[1.0; 8];
            const TWO: Self = 2.0;
            const EPSILON: Self = $float::EPSILON;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;
            const MAX: Self = $float::MAX;
            const MODERATE: Self = $moderate;
            const INFINITY: Self = $float::INFINITY;
            const NAN: Self = $float::NAN;
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: u64 = $float::MAX_EXP as u64 - 1;

            #[cfg(feature = "safetensors")]
            fn view(bytes: &[u8]) -> Option<&[Self]> {
                bytemuck::try_cast_slice(bytes).ok().filter(|_| cfg!(target_endian = "little"))
            }

            inline_always! {
                fn of(constant: f64) -> Self { constant as _ }
                fn from_f32(value: f32) -> Self { value as _ }
                fn from_count(count: usize) -> Self { count as _ }
                fn from_bits(bits: u64) -> Self { $float::from_bits(bits as _) }
                fn to_bits(self) -> u64 { $float::to_bits(self) as _ }
                fn to_count(self) -> usize { self as u32 as _ }
                fn to_f32(self) -> f32 { self as _ }
                fn to_f64(self) -> f64 { self as _ }
                fn is_finite(self) -> bool { $float::is_finite(self) }
                fn abs(self) -> Self { $float::abs(self) }
                fn floor(self) -> Self { libm::Libm::<Self>::floor(self) }
                fn sqrt(self) -> Self { libm::Libm::<Self>::sqrt(self) }
                fn exp(self) -> Self { libm::Libm::<Self>::exp(self) }
                fn exp_m1(self) -> Self { libm::Libm::<Self>::expm1(self) }
                fn ln(self) -> Self { libm::Libm::<Self>::log(self) }
                fn ln_1p(self) -> Self { libm::Libm::<Self>::log1p(self) }
                fn sin_cos(self) -> (Self, Self) { libm::Libm::<Self>::sincos(self) }
                fn at_least(self, floor: Self) -> Self { if self < floor { floor } else { self } }
                fn at_most(self, ceiling: Self) -> Self { if self > ceiling { ceiling } else { self } }
            }
        }
    };
}

/// Marks each function `#[inline(always)]`, for tables of one-line methods.
macro_rules! inline_always {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}
pub(crate) use inline_always;

real!(f32, 1e15);
real!(f64, 1e150);
