//! The functions on lanes, for other modules' formulas.

pub(crate) use super::exponential::exp;
pub(crate) use super::logarithm::{ln, power, split_exponent};
use super::piecewise::{self, Sigmoid, Softplus, Tabled, Tanh};
use super::{exponential, logarithm};
use crate::simd::Lanes;

#[inline(always)]
pub(crate) fn sigmoid<V: Lanes>(x: V) -> V {
    if const { V::ON_FPU_CHIP } { Sigmoid::at(x) } else { exponential::sigmoid(x) }
}

#[inline(always)]
pub(crate) fn softplus<V: Lanes>(x: V) -> V {
    if const { V::ON_FPU_CHIP } { Softplus::at(x) } else { logarithm::softplus(x) }
}

#[inline(always)]
pub(crate) fn tanh<V: Lanes>(x: V) -> V {
    if const { V::ON_FPU_CHIP } { Tanh::at(x) } else { exponential::tanh(x) }
}

/// `tanh(x)`, and `softplus(−2|x|)` for a sum with `|x|`, beside which its own fading does not show.
#[inline(always)]
pub(crate) fn tanh_and_tail<V: Lanes>(x: V) -> (V, V) {
    if const { V::ON_FPU_CHIP } {
        return piecewise::tanh_and_tail(x);
    }
    let tail = softplus(V::constant(-2.0) * x.abs());
    (tanh(x), tail)
}
