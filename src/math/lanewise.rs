//! The functions on lanes, for other modules' formulas.

pub(crate) use super::exponential::{exp, sigmoid, tanh};
pub(crate) use super::logarithm::{ln, power, softplus, split_exponent};
