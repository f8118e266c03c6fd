//! What a kernel may ask of a group of lanes.

use core::ops::{Add, Div, Mul, Neg, Sub};

use crate::Real;
use crate::real::{Float, inline_always};

/// Numbers that are computed on together, each as if it were alone.
///
/// A backend's type is private to its file, and reaches a kernel only as the type argument that the
/// backend's token passes. Code that can name the type may therefore use its instructions.
pub(crate) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Scalar: Real;
    type Mask: Copy;
    const WIDTH: usize;
    /// Whether these are `f32` registers of a microcontroller's FPU, one for each lane.
    const ON_FPU_CHIP: bool = false;

    fn splat(value: Self::Scalar) -> Self;
    /// # Safety
    /// `WIDTH` values must be readable, at any alignment that suits `Scalar`.
    unsafe fn load(from: *const Self::Scalar) -> Self;
    /// Lanes for [`is_set`](Self::is_set) to test.
    /// # Safety
    /// `WIDTH` flags must be readable.
    unsafe fn load_flags(from: *const bool) -> Self;
    /// # Safety
    /// `WIDTH` values must be writable.
    unsafe fn store(self, to: *mut Self::Scalar);

    /// `self * factor + addend`, fused only where the hardware fuses it.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// Of lanes that are not negative.
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    /// `self`, unless it is below `floor`. So a NaN in `self` stays, and one in the bound is ignored.
    fn at_least(self, floor: Self) -> Self;
    /// `self`, unless it is above `ceiling`.
    fn at_most(self, ceiling: Self) -> Self;

    fn lt(self, other: Self) -> Self::Mask;
    fn le(self, other: Self) -> Self::Mask;
    fn eq(self, other: Self) -> Self::Mask;
    /// Whether any bit of the lane is set.
    fn is_set(self) -> Self::Mask;
    fn both(first: Self::Mask, second: Self::Mask) -> Self::Mask;
    fn all(mask: Self::Mask) -> bool;
    fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self;

    fn and_bits(self, other: Self) -> Self;
    fn xor_bits(self, other: Self) -> Self;
    /// Adds the lanes' bits as wrapping integers.
    fn add_bits(self, other: Self) -> Self;
    /// Shifts the lowest bits up into the exponent field.
    fn shift_to_exponent(self) -> Self;
    /// Shifts the exponent field down into the lowest bits.
    fn shift_from_exponent(self) -> Self;

    inline_always! {
        /// A function of each lane of the operands, on a backend that has no vectors, unless it refuses one.
        fn try_zip<const N: usize>(_operands: [Self; N], _function: impl Fn([Self::Scalar; N]) -> Option<Self::Scalar> + Copy) -> Option<Self> { None }

        /// [`try_zip`](Self::try_zip) for one operand.
        fn try_each(self, function: impl Fn(Self::Scalar) -> Option<Self::Scalar> + Copy) -> Option<Self> {
            Self::try_zip([self], #[inline(always)] move |[lane]| function(lane))
        }

        /// `self − a·b`, as [`mul_add`](Self::mul_add) rounds it.
        fn sub_product(self, a: Self, b: Self) -> Self {
            // Given a negated factor, the compiler would move the product to the subtraction.
            if Self::ON_FPU_CHIP { self - a * b } else { a.mul_add(-b, self) }
        }

        /// `2^(k/8)`, on a backend that can keep a table in a register. Each lane is `k + 1.5·2ᶠ` times
        /// a power of two, where `f` counts the fraction's bits, and the result must be a normal number.
        ///
        /// The second value is the share that rounding took from the first.
        fn two_to_eighths(self) -> Option<(Self, Self)> { None }

        /// The larger magnitude, on a backend that has an instruction for it. Beside a NaN, it is
        /// either that NaN or the other lane's magnitude.
        fn larger_size(self, _other: Self) -> Option<Self> { None }

        /// Whether every lane is a number within `±bound`.
        fn all_within(self, bound: Self) -> bool { Self::all(self.abs().le(bound)) }

        /// Whether no lane is beyond `±bound`, a constant. A NaN may count either way.
        fn none_beyond(self, bound: Self) -> bool { self.all_within(bound) }

        /// True only if every lane is finite. It may also be false for lanes too large to multiply.
        fn surely_finite(self) -> bool { Self::all(self.is_finite()) }

        /// [`surely_finite`](Self::surely_finite) for two groups at once, in half the instructions.
        fn product_surely_finite(self, other: Self) -> bool { (self * other).surely_finite() }

        fn is_finite(self) -> Self::Mask { self.abs().lt(Self::constant(f64::INFINITY)) }
        fn constant(value: f64) -> Self { Self::splat(Float::of(value)) }
        fn from_bits(bits: u64) -> Self { Self::splat(Float::from_bits(bits)) }
        fn zero() -> Self { Self::constant(0.0) }
        fn one() -> Self { Self::constant(1.0) }

        /// The constant that suits this precision.
        fn either(for_f32: f64, for_f64: f64) -> Self {
            Self::constant(if Self::Scalar::IS_F32 { for_f32 } else { for_f64 })
        }
    }
}

/// Knuth's TwoSum: `a + b` as rounded, and exactly what the rounding lost, whichever is the larger.
#[inline(always)]
pub(crate) fn exact_sum<V: Lanes>(a: V, b: V) -> (V, V) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

/// One step of Kahan's summation: the new total, and what rounding lost, to add to the next term.
/// An infinite total loses nothing, so that it does not turn into NaN.
#[inline(always)]
pub(crate) fn add_compensated<V: Lanes>(total: V, term: V) -> (V, V) {
    let sum = total + term;
    (sum, V::select(sum.is_finite(), term - (sum - total), V::zero()))
}

/// `c₀ + x·(c₁ + x·(…))`, unrolled in the source.
macro_rules! polynomial {
    ($x:ident, $last:expr $(,)?) => { V::constant($last) };
    ($x:ident, $first:expr, $($rest:expr),+ $(,)?) => {
        polynomial!($x, $($rest),+).mul_add($x, V::constant($first))
    };
}
pub(crate) use polynomial;

/// Implements `+`, `-`, `*`, `/` and negation for a lane type, from one expression each.
macro_rules! operators {
    (
        impl<$param:ident: $bound:path> $lanes:ty, |$a:ident, $b:ident|
        $add:expr, $sub:expr, $mul:expr, $div:expr, $neg:expr $(,)?
    ) => {
        operators!(@binary $param, $bound, $lanes, Add, add, $a, $b, $add);
        operators!(@binary $param, $bound, $lanes, Sub, sub, $a, $b, $sub);
        operators!(@binary $param, $bound, $lanes, Mul, mul, $a, $b, $mul);
        operators!(@binary $param, $bound, $lanes, Div, div, $a, $b, $div);
        impl<$param: $bound> core::ops::Neg for $lanes {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                let $a = self;
                $neg
            }
        }
    };
    (@binary $param:ident, $bound:path, $lanes:ty, $op:ident, $name:ident, $a:ident, $b:ident, $body:expr) => {
        impl<$param: $bound> core::ops::$op for $lanes {
            type Output = Self;
            #[inline(always)]
            fn $name(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    };
}
pub(super) use operators;

/// Lanes from the intrinsic for `f32` or the one for `f64`, whichever `T` is. The form with `||`
/// takes two whole expressions, for calls whose arguments are not all lanes.
#[allow(unused_macros, reason = "the portable backend has no intrinsics")]
macro_rules! by_type {
    (|| $single:expr, $double:expr) => {{
        #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
        // SAFETY: only its token lets a backend's type be named, and its register types are plain
        // bits of one size. Where a pointer is read, the enclosing function's caller vouches for it.
        let bits = unsafe {
            if T::IS_F32 { core::mem::transmute($single) } else { core::mem::transmute($double) }
        };
        Self(bits, PhantomData)
    }};
    ($single:expr, $double:expr $(, $lanes:expr)+) => {
        by_type!(|| $single($(core::mem::transmute($lanes.0)),+), $double($(core::mem::transmute($lanes.0)),+))
    };
}
#[allow(unused_imports, reason = "the portable backend has no intrinsics")]
pub(super) use by_type;
