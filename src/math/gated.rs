//! SiLU and GELU, which multiply their input by a gate from 0 to 1, and their derivatives.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::exponential::shared_exp;
use crate::real::Float;
use crate::simd::{Lanes, polynomial};

/// `√(2/π)`
const ROOT_TWO_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
/// The gate of [`gelu_tanh`] is `sigmoid(LINEAR·x + CUBIC·x³)`, since `½(1 + tanh u) = sigmoid(2u)`.
const LINEAR: f64 = 2.0 * ROOT_TWO_OVER_PI;
const CUBIC: f64 = 0.044715 * LINEAR;

/// `x·sigmoid(logit)`
#[inline(always)]
fn gate<V: Lanes>(x: V, logit: V) -> V {
    x / (V::one() + shared_exp(-logit))
}

/// The derivative of [`gate`], where the logit's own derivative is `rate`.
#[inline(always)]
fn gate_derivative<V: Lanes>(x: V, logit: V, rate: V) -> V {
    let open = gate(V::one(), logit);
    (x * open * (V::one() - open)).mul_add(rate, open)
}

#[inline(always)]
pub(super) fn silu<V: Lanes>(x: V) -> V {
    gate(x, x)
}

#[inline(always)]
pub(super) fn silu_derivative<V: Lanes>(x: V) -> V {
    gate_derivative(x, x, V::one())
}

#[inline(always)]
fn cubic_logit<V: Lanes>(x: V) -> V {
    x * (x * x).mul_add(V::constant(CUBIC), V::constant(LINEAR))
}

#[inline(always)]
pub(super) fn gelu_tanh<V: Lanes>(x: V) -> V {
    gate(x, cubic_logit(x))
}

#[inline(always)]
pub(super) fn gelu_tanh_derivative<V: Lanes>(x: V) -> V {
    let rate = (x * x).mul_add(V::constant(3.0 * CUBIC), V::constant(LINEAR));
    gate_derivative(x, cubic_logit(x), rate)
}

/// `Φ(−a)·exp(a²/2)` for `a ≥ 0`, which is Mills' ratio over `√(2π)`. It falls only as `1/a`, so a
/// polynomial in `a / (a + 4)` can follow it. The coefficients come from `fit.py`.
#[inline(always)]
fn scaled_tail<V: Lanes>(a: V) -> V {
    // The fit ends here, where `exp(−a²/2)` is already 0.
    let a = a.at_most(V::either(15.0, 39.0));
    let u = a / (a + V::constant(4.0));
    let slope = if V::Scalar::IS_F32 {
        polynomial!(
            u,
            -1.5957671045468427,
            2.404137608522684,
            -2.1050644049779614,
            0.860829958024543,
            0.15020731990656966,
            -0.3109945520756386,
            0.09675372701983335,
            9.198349105849773e-5,
        )
    } else {
        polynomial!(
            u,
            -1.5957691216056575,
            2.4042308783802864,
            -2.106537769223918,
            0.8719248999792554,
            0.10515999267711927,
            -0.2090966588414008,
            -0.02429809080590496,
            0.05335804688617748,
            0.021312724414155063,
            -0.023954763781670704,
            0.027780734922809695,
            -0.08691929302930652,
            0.15563599778999937,
            -0.20098293115100796,
            0.19948433248628356,
            -0.1403142713119295,
            0.06370080771140442,
            -0.016601779811362127,
            0.0018862641884856252,
        )
    };
    slope.mul_add(u, V::constant(0.5))
}

/// The standard normal distribution function `Φ(x)`, and `exp(−x²/2)`.
#[inline(always)]
fn normal<V: Lanes>(x: V) -> (V, V) {
    let bell = shared_exp(x * V::constant(-0.5) * x);
    let tail = bell * scaled_tail(x.abs());
    (V::select(x.lt(V::zero()), tail, V::one() - tail), bell)
}

#[inline(always)]
pub(super) fn gelu<V: Lanes>(x: V) -> V {
    x * normal(x).0
}

#[inline(always)]
pub(super) fn gelu_derivative<V: Lanes>(x: V) -> V {
    let (below, bell) = normal(x);
    (x * bell).mul_add(V::constant(0.5 * ROOT_TWO_OVER_PI), below)
}
