//! `exp` and `sigmoid` for a backend that has a table of `2^(k/8)` in a register. The table leaves an
//! eighth of the range to the polynomial, which then needs half the terms.

use super::reduction::{exp_reach, normal_reach, reduce_by, rounder};
use crate::real::Float;
use crate::simd::{Lanes, polynomial};

/// Cody–Waite reduction with an `n` that is a multiple of ⅛. It gives `n + rounder / 8`, and `r`.
#[inline(always)]
fn reduce<V: Lanes>(x: V) -> (V, V) {
    reduce_by(x, rounder::<V>() * V::constant(0.125))
}

/// `(exp(r) − 1) / r` for a reduced `r`. The coefficients come from `fit.py`.
#[inline(always)]
fn slope<V: Lanes>(r: V) -> V {
    if V::Scalar::IS_F32 {
        polynomial!(r, 1.0, 0.5000647759330367, 0.16667251695361576)
    } else {
        polynomial!(
            r,
            1.0,
            0.50000000000003,
            0.16666666666664443,
            0.04166666656941439,
            0.008333333361010794,
            0.001388978334975447,
            0.00019840907745548693,
        )
    }
}

/// `2ⁿ·exp(r)`, where `2ⁿ` is a normal number.
#[inline(always)]
fn compose<V: Lanes>((rounded, r): (V, V)) -> Option<V> {
    let (power, loss) = rounded.two_to_eighths()?;
    Some(power.mul_add(r.mul_add(slope(r), loss), power))
}

/// `None` on a backend without the table.
#[inline(always)]
pub(super) fn exp<V: Lanes>(x: V) -> Option<V> {
    if x.none_beyond(normal_reach()) {
        return compose(reduce(x));
    }
    // A last, exact factor makes the result overflow and underflow as it should.
    let (rounded, r) = reduce(x.at_least(-exp_reach::<V>()).at_most(exp_reach()));
    let (negative, shift) = (x.lt(V::zero()), V::constant(62.0));
    let (up, down) = (V::constant((1_u64 << 62) as f64), V::constant(1.0 / (1_u64 << 62) as f64));
    let nearer_one = compose((rounded + V::select(negative, shift, -shift), r))?;
    Some(nearer_one * V::select(negative, down, up))
}

/// `1 + exp(x)` within [`normal_reach`], or `None` on a backend without the table.
#[inline(always)]
pub(super) fn one_plus_exp<V: Lanes>(x: V) -> Option<V> {
    let (rounded, r) = reduce(x);
    Some(rounded.two_to_eighths()?.0.mul_add(slope(r).mul_add(r, V::one()), V::one()))
}
