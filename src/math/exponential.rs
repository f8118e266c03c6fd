//! `exp` of a group of lanes, and the functions built on it.
//!
//! Where a function has a short way and a careful way, both give the same bits for any input that
//! the short way accepts. A lane's result therefore never depends on its neighbours.

use core::f64::consts::LN_2;

use super::eighths;
use super::reduction::{exp_reach, normal_reach, reduce_by, rounder};
use crate::real::Float;
use crate::simd::{Lanes, formula, out_of_line, polynomial, rare};

/// Cody–Waite reduction with a whole `n`, so that `|r| ≤ ½·ln 2`.
#[inline(always)]
fn reduce<V: Lanes>(x: V) -> (V, V) {
    reduce_by(x, rounder())
}

/// `(exp(r) − 1 − r) / r²` for a reduced `r`. The coefficients come from `fit.py`.
#[inline(always)]
fn curvature<V: Lanes>(r: V) -> V {
    if V::Scalar::IS_F32 {
        polynomial!(
            r,
            0.4999999814366236,
            0.166665431721908,
            0.04166720192749227,
            0.008366580893928182,
            0.001388249996616666
        )
    } else {
        polynomial!(
            r,
            0.5000000000000006,
            0.16666666666666588,
            0.041666666666576084,
            0.008333333333389896,
            0.0013888888931800954,
            0.0001984126971849142,
            2.4801504972895207e-5,
            2.755740772246063e-6,
            2.7626163485322016e-7,
            2.5053823723919508e-8,
        )
    }
}

#[inline(always)]
fn exp_reduced<V: Lanes>(r: V) -> V {
    curvature(r).mul_add(r, V::one()).mul_add(r, V::one())
}

/// `x·2ⁿ` from `n + rounder`, where `x` and the result are normal numbers.
#[inline(always)]
fn scale_normal<V: Lanes>(x: V, rounded: V) -> V {
    x.add_bits(rounded.shift_to_exponent())
}

/// `x·2ⁿ` for an `x` near 1, in two steps, so that it overflows and underflows as it should.
#[inline(always)]
fn scale<V: Lanes>(x: V, rounded: V) -> V {
    let (n, most) = (rounded - rounder(), V::either(120.0, 1000.0));
    let first = n.at_least(-most).at_most(most);
    let second = (n - first).at_least(-most).at_most(most);
    x * scale_normal(V::one(), first + rounder()) * scale_normal(V::one(), second + rounder())
}

#[inline(always)]
pub(crate) fn exp<V: Lanes>(x: V) -> V {
    if let Some(y) = eighths::exp(x) {
        return y;
    }
    if x.all_within(normal_reach()) {
        let (rounded, r) = reduce(x);
        return scale_normal(exp_reduced(r), rounded);
    }
    rare();
    exp_anywhere(x)
}

/// The careful way of [`exp`], without the table.
#[inline(always)]
pub(super) fn exp_anywhere<V: Lanes>(x: V) -> V {
    out_of_line(
        [x],
        formula!(|x| {
            let (rounded, r) = reduce(x.at_least(-exp_reach::<V>()).at_most(exp_reach()));
            scale(exp_reduced(r), rounded)
        }),
    )
}

/// [`exp`], of which a chip keeps one copy for all the formulas that call this.
#[inline(always)]
pub(super) fn shared_exp<V: Lanes>(x: V) -> V {
    out_of_line([x], formula!(|x| exp(x)))
}

/// `libm`'s on the portable path, and [`exp`] on the others.
#[inline(always)]
pub(super) fn exp_or_libm<V: Lanes>(x: V) -> V {
    if !V::ON_FPU_CHIP
        && let Some(y) = x.try_each(|x| Some(x.exp()))
    {
        y
    } else {
        exp(x)
    }
}

/// `2^(whole + part)`, where `whole` is exact and may be large.
#[inline(always)]
pub(super) fn exp2_of_sum<V: Lanes>(whole: V, part: V) -> V {
    let sum = whole + part;
    let rounded = sum + rounder();
    let r = ((whole - (rounded - rounder())) + part) * V::constant(LN_2);
    if sum.all_within(V::either(125.0, 1021.0)) {
        return scale_normal(exp_reduced(r), rounded);
    }
    // Where the result is far into overflow or underflow, `r` is not small, and must not spoil it.
    rare();
    out_of_line(
        [r, rounded],
        formula!(|r, rounded| {
            scale(exp_reduced(r.at_least(V::constant(-0.5)).at_most(V::constant(0.5))), rounded)
        }),
    )
}

#[inline(always)]
pub(super) fn sigmoid<V: Lanes>(x: V) -> V {
    let reach = normal_reach::<V>();
    if x.none_beyond(reach) {
        return logistic(x);
    }
    // Below `−reach`, `exp(−x)` would overflow. There `1 + exp(x)` rounds to 1, so the result is `exp(x)`.
    V::select(x.lt(-reach), exp(x), logistic(x.at_least(-reach).at_most(reach)))
}

/// [`sigmoid`] within [`normal_reach`].
#[inline(always)]
fn logistic<V: Lanes>(x: V) -> V {
    if let Some(divisor) = eighths::one_plus_exp(-x) {
        return V::one() / divisor;
    }
    let (rounded, r) = reduce(-x);
    V::one() / exp_reduced(r).mul_add(scale_normal(V::one(), rounded), V::one())
}

/// `exp(x) − 1` within [`normal_reach`], which keeps its precision near 0.
#[inline(always)]
fn exp_m1<V: Lanes>(x: V) -> V {
    let (rounded, r) = reduce(x);
    let two_to_n = scale_normal(V::one(), rounded);
    (r * r).mul_add(curvature(r), r).mul_add(two_to_n, two_to_n - V::one())
}

#[inline(always)]
pub(super) fn tanh<V: Lanes>(x: V) -> V {
    // With `t = exp(−2|x|) − 1`, `tanh |x| = −t / (2 + t)`.
    let t = exp_m1(x.abs().at_most(V::constant(20.0)) * V::constant(-2.0));
    (t / (t + V::constant(2.0))).abs().xor_bits(x.and_bits(V::constant(-0.0)))
}

#[inline(always)]
pub(super) fn elu<V: Lanes>(x: V) -> V {
    // From −40 down, the result rounds to −1.
    V::select(x.lt(V::zero()), exp_m1(x.at_least(V::constant(-40.0))), x)
}
