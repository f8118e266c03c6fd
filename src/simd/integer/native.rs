//! Stands for the vector backend in a build that has none.

use super::lanes::IntegerKernel;
use crate::simd::arch::native::Token;

pub(super) fn run<K: IntegerKernel>(token: Token, _: K) -> K::Output {
    match token {}
}
