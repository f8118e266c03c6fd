//! What a kernel may ask of a group of lanes, and what a backend must supply.

use core::ops::{Add, Div, Mul, Neg, Sub};

use super::dispatch::{Kernel, Lanewise};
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
        /// `exp` of each lane from `libm`, on a backend that has no vectors.
        fn libm_exp(self) -> Option<Self> { None }

        /// `2^(k/8)`, on a backend that can keep a table in a register. Each lane is `k + 1.5·2ᶠ` times
        /// a power of two, where `f` counts the fraction's bits, and the result must be a normal number.
        ///
        /// The second value is the share that rounding took from the first.
        fn two_to_eighths(self) -> Option<(Self, Self)> { None }

        /// The larger magnitude, on a backend that has an instruction for it. Beside a NaN, it is
        /// either that NaN or the other lane's magnitude.
        fn larger_size(self, _other: Self) -> Option<Self> { None }

        /// Whether no lane is beyond `±bound`, a constant. A NaN may count either way.
        fn none_beyond(self, bound: Self) -> bool { Self::all(self.abs().le(bound)) }

        /// True only if every lane is finite. It may also be false for lanes too large to multiply.
        fn surely_finite(self) -> bool { Self::all(self.is_finite()) }

        /// The same for two groups at once, in half the instructions.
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

/// One register of a backend, with the unroll and tile sizes that suit it.
pub(crate) trait Register: Lanes {
    /// What a sweep handles at a time.
    type Block: Lanes<Scalar = Self::Scalar>;
    /// The same for a long formula, such as `exp`.
    type CostlyBlock: Lanes<Scalar = Self::Scalar>;
    /// Half the columns of a register tile.
    type HalfPanel: Lanes<Scalar = Self::Scalar>;
    /// The rows of a register tile: 4, 6 or 8.
    const TILE_ROWS: usize;
    /// How many registers a fold accumulates in, 4 or 8, and how many lanes it ends in. Registers of
    /// one backend agree on this width, and on the lanes of all their accumulators together.
    const FOLD_REGISTERS: usize = 4;
    const FOLD_WIDTH: usize = Self::WIDTH;

    /// Runs `kernel` on these registers, in a function of its own.
    fn enter_lanewise<K: Lanewise<Self::Scalar>>(kernel: K) -> K::Output;

    /// Combines all lanes into the first `FOLD_WIDTH`.
    #[inline(always)]
    fn narrow(self, _combine: impl Fn(Self, Self) -> Self) -> Self {
        self
    }

    /// Combines the first `FOLD_WIDTH` lanes into one, in a fixed order.
    fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> Self::Scalar;

    /// The sum of the first `FOLD_WIDTH` lanes of each register.
    fn sum_each(registers: [Self; 4]) -> [Self::Scalar; 4];

    /// Fills the first `count` lanes, from 1 to `WIDTH`, and zeroes the others.
    /// # Safety
    /// `count` values must be readable.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Scalar, count: usize) -> Self {
        let mut lanes = [Self::Scalar::ZERO; 8];
        // SAFETY: the caller vouches for `count`, and `unroll` checks that the array covers a register.
        unsafe {
            if Self::WIDTH == 1 || count == Self::WIDTH {
                return Self::load(from);
            }
            unroll!(lane < Self::WIDTH - 1 => if lane < count { lanes[lane] = *from.add(lane) });
            Self::load(lanes.as_ptr())
        }
    }

    /// # Safety
    /// `count` values, from 1 to `WIDTH`, must be writable.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Scalar, count: usize) {
        let mut lanes = [Self::Scalar::ZERO; 8];
        // SAFETY: as for `load_first`.
        unsafe {
            if Self::WIDTH == 1 || count == Self::WIDTH {
                return self.store(to);
            }
            self.store(lanes.as_mut_ptr());
            unroll!(lane < Self::WIDTH - 1 => if lane < count { *to.add(lane) = lanes[lane] });
        }
    }

    /// # Safety
    /// `count` flags, from 1 to `WIDTH`, must be readable.
    #[inline(always)]
    unsafe fn load_first_flags(from: *const bool, count: usize) -> Self {
        let mut flags = [false; 8];
        // SAFETY: the caller vouches for `count`, and `unroll` checks that the array covers a register.
        unsafe {
            unroll!(lane < Self::WIDTH => flags[lane] = lane < count && *from.add(lane));
            Self::load_flags(flags.as_ptr())
        }
    }

    /// Fills each 128 bits of the register from its own address, `stride` values after the last.
    /// # Safety
    /// 128 bits, or one lane if that is the whole register, must be readable at each.
    #[inline(always)]
    unsafe fn load_groups(from: *const Self::Scalar, _stride: usize) -> Self {
        // SAFETY: a backend that keeps this default has one group.
        unsafe { Self::load(from) }
    }

    /// Takes lanes from both registers in turn, within each 128 bits: the first half of that
    /// sequence, and the second.
    fn interleave(self, other: Self) -> (Self, Self);

    #[inline(always)]
    fn add_interleaved(self, other: Self) -> Self {
        let (low, high) = self.interleave(other);
        low + high
    }
}

/// The register of a backend whose width may show in a result.
pub(crate) trait Vector: Register {
    /// Runs `kernel` on this backend, in a function of its own.
    fn enter<K: Kernel<Self::Scalar>>(kernel: K) -> K::Output;
}

/// `a + b` as rounded, and what the rounding lost.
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
