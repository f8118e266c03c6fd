//! The functions on lanes, for other modules' formulas.

pub(crate) use super::exponential::exp;
pub(crate) use super::logarithm::{ln, ln_1p_unit, power, split_exponent};
use super::piecewise::{Sigmoid, Softplus, Tabled, Tanh};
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
