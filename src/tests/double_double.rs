//! References with about 100 bits, against which an `f64` result's error can be told in ULP.

use core::ops::{Add, Div, Mul, Sub};

/// The sum of two `f64`s, of which the second is far the smaller.
#[derive(Clone, Copy)]
pub(super) struct Wide(pub(super) f64, pub(super) f64);

/// A [`Wide`] times a power of two, so that it can lie beyond `f64`'s range.
pub(super) type Scaled = (Wide, i32);

const LN_2: Wide = Wide(core::f64::consts::LN_2, 2.319_046_813_846_299_6e-17);
const ROOT_TWO_OVER_PI: Wide = Wide(0.7978845608028654, -4.98465440455546e-17);
const ONE: Wide = Wide(1.0, 0.0);

pub(super) fn wide(x: f64) -> Wide {
    Wide(x, 0.0)
}

fn exact_sum(a: f64, b: f64) -> Wide {
    let sum = a + b;
    let b_part = sum - a;
    Wide(sum, (a - (sum - b_part)) + (b - b_part))
}

impl Add for Wide {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let Wide(high, low) = exact_sum(self.0, other.0);
        exact_sum(high, low + self.1 + other.1)
    }
}

impl Sub for Wide {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + Wide(-other.0, -other.1)
    }
}

impl Mul for Wide {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.0 * other.0;
        exact_sum(high, self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Wide {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let first = wide(self.0 / other.0);
        first + wide((self - first * other).0 / other.0)
    }
}

pub(super) fn unscale((x, exponent): Scaled) -> Wide {
    Wide(libm::scalbn(x.0, exponent), libm::scalbn(x.1, exponent))
}

fn taylor_exp_m1(x: Wide) -> Wide {
    (2..24).rev().fold(ONE, |tail, k| ONE + tail * x / wide(k.into())) * x
}

fn exp_wide(x: Wide) -> Scaled {
    let n = (x.0 / LN_2.0).round();
    (ONE + taylor_exp_m1(x - wide(n) * LN_2), n as i32)
}

fn exp_m1(x: f64) -> Wide {
    if x.abs() < 0.35 { taylor_exp_m1(wide(x)) } else { unscale(exp(x)) - ONE }
}

/// `ln(1 + x)`, by one Newton step from `std`'s answer.
fn ln_1p(x: Wide) -> Wide {
    let guess = x.0.ln_1p();
    wide(guess) + (x - exp_m1(guess)) / (ONE + exp_m1(guess))
}

pub(super) fn exp(x: f64) -> Scaled {
    exp_wide(wide(x.clamp(-800.0, 800.0)))
}

pub(super) fn ln(x: f64) -> Scaled {
    let exponent = x.log2().round();
    (ln_1p(wide(libm::scalbn(x, -exponent as i32)) - ONE) + wide(exponent) * LN_2, 0)
}

pub(super) fn power(x: f64, alpha: f64) -> Scaled {
    exp_wide(ln(x).0 * wide(alpha))
}

pub(super) fn sigmoid(x: f64) -> Scaled {
    let small = exp(-x.abs());
    let divisor = ONE + unscale(small);
    if x < 0.0 { (small.0 / divisor, small.1) } else { (ONE / divisor, 0) }
}

pub(super) fn tanh(x: f64) -> Scaled {
    if x.abs() < 1e-30 {
        return (wide(x), 0);
    }
    let t = exp_m1(2.0 * x.clamp(-40.0, 40.0));
    (t / (t + wide(2.0)), 0)
}

pub(super) fn softplus(x: f64) -> Scaled {
    if x < -80.0 { exp(x) } else { (wide(x.max(0.0)) + ln_1p(unscale(exp(-x.abs()))), 0) }
}

pub(super) fn elu(x: f64) -> Scaled {
    (if x > -1e-30 { wide(x) } else { exp_m1(x) }, 0)
}

/// `x·gate`, which keeps its precision for a subnormal `x`.
fn gated(x: f64, (gate, scale): Scaled) -> Scaled {
    let (fraction, exponent) = libm::frexp(x);
    (wide(fraction) * gate, scale + exponent)
}

pub(super) fn silu(x: f64) -> Scaled {
    gated(x, sigmoid(x))
}

/// By the series `Φ(x) = ½ + Φ′(x)·(x + x³/3 + x⁵/(3·5) + …)`, which cancels far below 0.
pub(super) fn gelu(x: f64) -> Scaled {
    if x.abs() > 10.0 {
        return (wide(x.max(0.0)), 0);
    }
    let (square, mut term, mut sum, mut odd) = (wide(x) * wide(x), wide(x), wide(x), 1.0);
    while term.0.abs() > 1e-30 * sum.0.abs() {
        odd += 2.0;
        term = term * square / wide(odd);
        sum = sum + term;
    }
    let bell = unscale(exp_wide(square * wide(-0.5)));
    gated(x, (wide(0.5) * (ONE + ROOT_TWO_OVER_PI * bell * sum), 0))
}

pub(super) fn gelu_tanh(x: f64) -> Scaled {
    let near = wide(x.clamp(-15.0, 15.0));
    let u = ROOT_TWO_OVER_PI * (near + wide(44_715.0) / wide(1e6) * near * near * near);
    gated(x.max(-15.0), (ONE / (ONE + unscale(exp_wide(u * wide(-2.0)))), 0))
}
