//! The work that every kind of tile is given, and the last steps that they share.

use core::ops::Range;

use super::matrix::View;
use crate::Real;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::portable::Scalar;
use crate::simd::arch::threads::Shared;
use crate::simd::arch::window::{Whole, Window};

/// Which operand of a product is transposed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    AB,
    ABt,
    AtB,
}

/// What happens to each sum on its way to memory.
#[derive(Clone, Copy)]
pub(crate) enum Finish<'a, T> {
    Plain,
    /// Adds a value to each column, then applies ReLU if asked.
    Bias {
        bias: &'a [T],
        relu: bool,
    },
    /// Zeroes the result wherever this matrix of the same shape is 0 or below.
    Gate(&'a [T]),
}

/// Some rows of a product whose shapes agree, with at least one row and one column.
///
/// Tiles work on a clone, so that the compiler can see that storing results does not change it.
#[derive(Clone)]
pub(super) struct Product<'a, T> {
    pub(super) out: Shared<T>,
    pub(super) a: View<T>,
    pub(super) b: View<T>,
    pub(super) finish: Finish<'a, T>,
    pub(super) rows: Range<usize>,
    pub(super) depth: usize,
    pub(super) columns: usize,
}

impl<T: Real> Product<'_, T> {
    /// What the sums from `column` on start at.
    ///
    /// # Safety
    /// They must lie within the result.
    #[inline(always)]
    pub(super) unsafe fn bias<V: Lanes<Scalar = T>>(
        &self,
        column: usize,
        window: impl Window<V>,
    ) -> V {
        match self.finish {
            // SAFETY: `multiply` has checked the bias's length.
            Finish::Bias { bias, .. } => unsafe { window.read(bias.as_ptr().add(column)) },
            _ => V::zero(),
        }
    }

    /// Adds the bias to one dot product, then finishes and stores it.
    ///
    /// # Safety
    /// The cell must lie within the result.
    #[inline(always)]
    pub(super) unsafe fn finish_one(&self, total: T, cell: (usize, usize)) {
        // SAFETY: the caller vouches for the cell.
        unsafe { self.finish([Scalar(total) + self.bias(cell.1, Whole)], cell, Whole) }
    }

    /// Finishes and stores sums that start at `row` and `column`.
    ///
    /// # Safety
    /// They must lie within the result.
    #[inline(always)]
    pub(super) unsafe fn finish<V: Lanes<Scalar = T>, const ROWS: usize>(
        &self,
        mut sums: [V; ROWS],
        (row, column): (usize, usize),
        window: impl Window<V>,
    ) {
        debug_assert!(
            self.rows.start <= row && row + ROWS <= self.rows.end && column < self.columns
        );
        let at = row * self.columns + column;
        // SAFETY: `multiply` has checked the lengths of the result and the gate.
        unsafe {
            match self.finish {
                Finish::Plain | Finish::Bias { relu: false, .. } => {}
                Finish::Bias { relu: true, .. } => {
                    unroll!(i < ROWS => sums[i] = sums[i].at_least(V::zero()))
                }
                Finish::Gate(gate) => unroll!(i < ROWS => {
                    let gate = window.read(gate.as_ptr().add(at + i * self.columns));
                    sums[i] = V::select(gate.le(V::zero()), V::zero(), sums[i]);
                }),
            }
            unroll!(i < ROWS => window.write(self.out.0.add(at + i * self.columns), sums[i]));
        }
    }
}
