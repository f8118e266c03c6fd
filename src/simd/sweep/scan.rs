//! The scan driver: takes one position at a time from the end, and carries a number back.

use super::formula::Formula;
use super::operand::Operands;
use crate::simd::arch::portable::Scalar;
use crate::simd::arch::window::Whole;
use crate::{Real, memory};

/// `step` turns the carry, which starts at 0, and the two outputs into their new values.
#[inline(always)]
pub(crate) fn scan_back<T: Real, const N: usize>(
    [first, second]: [&mut [T]; 2],
    operands: impl Operands<T, N>,
    step: impl Formula<3, N>,
) {
    debug_assert!(operands.all_have(first.len()) && second.len() == first.len());
    let mut carry = Scalar(T::ZERO);
    for (at, (first, second)) in (0..operands.len()).zip(first.iter_mut().zip(second)).rev() {
        // SAFETY: `at` is below the operands' length.
        let operands = unsafe { operands.read(at, Whole) };
        [carry, Scalar(*first), Scalar(*second)] =
            step.apply([carry, Scalar(*first), Scalar(*second)], operands);
        memory::keep_rolled();
    }
}
