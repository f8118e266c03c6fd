//! `ln` of a group of lanes, and the functions built on it.

use core::f64::consts::{FRAC_1_SQRT_2, LOG2_E, SQRT_2};

use super::exponential::{exp, exp2_of_sum};
use super::reduction::{ln_2, rounder};
use crate::Real;
use crate::real::Float;
use crate::simd::{Lanes, formula, out_of_line, polynomial, rare};

#[inline(always)]
fn all_positive_normal<V: Lanes>(x: V) -> bool {
    if const { V::ON_FPU_CHIP } {
        // One comparison of the bits, which are needed in a core register anyway.
        let normal = f32::MIN_POSITIVE.to_bits()..f32::INFINITY.to_bits();
        return x
            .try_each(
                #[inline(always)]
                |x| normal.contains(&(x.to_bits() as u32)).then_some(x),
            )
            .is_some();
    }
    V::all(V::both(V::splat(Float::MIN_POSITIVE).le(x), x.le(V::splat(Float::MAX))))
}

/// `k` and `f`, where a positive normal `x = 2ᵏ·(1 + f)` and `1 + f` is from √½ to √2.
#[inline(always)]
fn decompose_normal<V: Lanes>(x: V) -> (V, V) {
    let (one, least) = (V::Scalar::ONE.to_bits(), V::Scalar::of(FRAC_1_SQRT_2).to_bits());
    // This carries into the exponent exactly when the significand is √2 or more.
    let carried = x.add_bits(V::from_bits(one - least));
    let biased = carried.shift_from_exponent().add_bits(rounder());
    let fraction = carried.and_bits(V::from_bits((1 << V::Scalar::FRACTION_BITS) - 1));
    let bias = V::constant(V::Scalar::EXPONENT_BIAS as f64);
    (biased - (rounder::<V>() + bias), fraction.add_bits(V::from_bits(least)) - V::one())
}

/// [`decompose_normal`] for any positive finite `x`. A subnormal one is first scaled up by 2⁶⁰.
#[inline(always)]
fn decompose<V: Lanes>(x: V) -> (V, V) {
    let subnormal = x.lt(V::splat(Float::MIN_POSITIVE));
    let (k, f) =
        decompose_normal(x * V::select(subnormal, V::constant((1_u64 << 60) as f64), V::one()));
    (V::select(subnormal, k - V::constant(60.0), k), f)
}

/// `f − ln(1 + f)`, which is small, so that its error hardly shows in the logarithm.
/// It comes from `ln(1 + f) = 2·atanh(s)`, and its coefficients from `fit.py`.
#[inline(always)]
fn shortfall<V: Lanes>(f: V) -> V {
    let s = f / (f + V::constant(2.0));
    let z = s * s;
    let series = if V::Scalar::IS_F32 {
        polynomial!(z, 0.6666677672388372, 0.3997749491894729, 0.29873088178789864)
    } else {
        polynomial!(
            z,
            0.6666666666666735,
            0.39999999999411057,
            0.28571428743269106,
            0.22222198475412458,
            0.18183569766424432,
            0.15313902627721016,
            0.14797513413424923,
        )
    };
    s * f.sub_product(series, z)
}

/// `ln(2ᵏ·(1 + f))`. The exact part of `k·ln 2` is added last, as in Cody–Waite reduction run backwards.
#[inline(always)]
fn compose<V: Lanes>((k, f): (V, V)) -> V {
    let (high, low) = ln_2::<V>();
    k.mul_add(high, f - shortfall(f).sub_product(k, low))
}

#[inline(always)]
pub(crate) fn ln<V: Lanes>(x: V) -> V {
    if all_positive_normal(x) {
        return compose(decompose_normal(x));
    }
    rare();
    out_of_line(
        [x],
        formula!(|x| {
            let above_zero = V::select(x.is_finite(), compose(decompose(x)), x);
            let otherwise =
                V::select(x.eq(V::zero()), V::constant(f64::NEG_INFINITY), V::constant(f64::NAN));
            V::select(V::zero().lt(x), above_zero, otherwise)
        }),
    )
}

/// `ln(1 + x)` for `x` from 0 to 1, without rounding `1 + x`.
#[inline(always)]
fn ln_1p_unit<V: Lanes>(x: V) -> V {
    let (halve, half) = (V::constant(SQRT_2 - 1.0).lt(x), V::constant(0.5));
    compose((V::select(halve, V::one(), V::zero()), V::select(halve, x.mul_add(half, -half), x)))
}

#[inline(always)]
pub(super) fn softplus<V: Lanes>(x: V) -> V {
    x.at_least(V::zero()) + ln_1p_unit(exp(-x.abs()))
}

/// Splits the exponent of a [`power`], so that the first part times any float's exponent is exact.
#[inline]
pub(crate) fn split_exponent<T: Real>(exponent: T) -> (T, T) {
    // Past this bound every power is 0, 1 or ∞ already, and the products might overflow.
    let exponent = exponent.at_most(T::of(1e30));
    let high = T::from_bits(exponent.to_bits() & !0xfff);
    (high, exponent - high)
}

/// `x^(high + low)`, for an `x` that is not negative and a positive exponent.
#[inline(always)]
pub(crate) fn power<V: Lanes>(x: V, high: V, low: V) -> V {
    if all_positive_normal(x) {
        return power_of_parts(decompose_normal(x), high, low);
    }
    rare();
    out_of_line(
        [x, high, low],
        formula!(|x, high, low| {
            V::select(
                V::both(V::zero().lt(x), x.is_finite()),
                power_of_parts(decompose(x), high, low),
                x,
            )
        }),
    )
}

#[inline(always)]
fn power_of_parts<V: Lanes>((k, f): (V, V), high: V, low: V) -> V {
    let per_nat = (high + low) * V::constant(LOG2_E);
    exp2_of_sum(k * high, (f - shortfall(f)).mul_add(per_nat, k * low))
}
