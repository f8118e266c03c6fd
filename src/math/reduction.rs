//! Splits `x` into `n·ln 2 + r`, so that `exp(x) = 2ⁿ·exp(r)` needs a polynomial only for a small `r`.

use core::f64::consts::LOG2_E;

use crate::real::Float;
use crate::simd::Lanes;

/// ln 2 in two parts, after Cody and Waite. The first is short enough that its product with any
/// exponent is exact.
#[inline(always)]
pub(super) fn ln_2<V: Lanes>() -> (V, V) {
    (
        V::either(0.693115234375, 0.6931471806019545),
        V::either(3.1946184945309415e-5, -4.2009150726810846e-11),
    )
}

/// Adding this rounds a small number to an integer, which is left in the sum's lowest bits.
#[inline(always)]
pub(super) fn rounder<V: Lanes>() -> V {
    V::constant((3_u64 << (V::Scalar::FRACTION_BITS - 1)) as f64)
}

/// Within ± this, `exp` is a normal number.
#[inline(always)]
pub(super) fn normal_reach<V: Lanes>() -> V {
    V::either(87.0, 708.0)
}

/// Beyond ± this, `exp` is 0 or ∞.
#[inline(always)]
pub(super) fn exp_reach<V: Lanes>() -> V {
    V::either(110.0, 750.0)
}

/// `n + rounder` and `r`, where `x = n·ln 2 + r` and `n` is the nearest number that the sum can hold.
///
/// This is Cody–Waite reduction: `n·ln 2` is subtracted in the two parts of [`ln_2`]. The first
/// subtraction is exact, so `r` keeps its precision though most of `x` cancels.
#[inline(always)]
pub(super) fn reduce_by<V: Lanes>(x: V, rounder: V) -> (V, V) {
    let (high, low) = ln_2::<V>();
    let rounded = x.mul_add(V::constant(LOG2_E), rounder);
    let n = rounded - rounder;
    (rounded, n.mul_add(-low, n.mul_add(-high, x)))
}
