//! A solver's state, and the view of its buffers that all the logic works on.
//!
//! The plan is `diag(u)·K·diag(v)`, where `K = exp((f + g − cost/2) / unit)`. The potentials `f` and
//! `g` take up what the scalings `u` and `v` could not hold. Costs are halved, so that no difference
//! of two overflows.

use super::leap::Leap;
use super::newton::Newton;
use super::problem::{Form, Mass};
use crate::Real;

pub(super) const COLUMN_VECTORS: usize = 10;
pub(super) const ROW_VECTORS: usize = 4;

/// What the next pass over the matrix is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    /// A textbook step on `v`.
    Plain,
    /// The same, then a quarter of ε.
    Sharpen,
    /// A conjugate-gradient step towards Newton's direction.
    Conjugate,
    /// A step along that direction.
    Trial,
    /// A step along it that goes into the potentials, and so may be longer.
    Leap,
}

/// Everything but the buffers. `EMPTY` is all zero bits, so that a `static` solver lands in `.bss`.
pub(super) struct State<T> {
    /// Rows and columns, or zeros while there is no solution.
    pub(super) shape: [usize; 2],
    pub(super) form: Form,
    pub(super) mass: Mass<T>,
    /// Half of this stage's ε, and half of the ε that was asked for.
    pub(super) unit: T,
    pub(super) final_unit: T,
    /// Half of the greatest finite cost.
    pub(super) ceiling: T,
    /// Half of the greatest finite cost minus the least.
    pub(super) span: T,
    /// The error at which a stage before the last is done.
    pub(super) stage_tolerance: T,
    /// How often this stage has outrun its scalings, and how often ε was raised for that.
    pub(super) overruns: u32,
    pub(super) retreats: u32,
    /// The L1 error of the column sums.
    pub(super) error: T,
    pub(super) passes: u32,
    pub(super) next: Pass,
    pub(super) newton: Newton<T>,
    pub(super) leap: Leap<T>,
}

impl<T: Real> State<T> {
    pub(super) const EMPTY: Self = Self {
        shape: [0; 2],
        form: Form::Cost,
        mass: Mass { peak: T::ZERO, peaks: T::ZERO },
        unit: T::ZERO,
        final_unit: T::ZERO,
        ceiling: T::ZERO,
        span: T::ZERO,
        stage_tolerance: T::ZERO,
        overruns: 0,
        retreats: 0,
        error: T::ZERO,
        passes: 0,
        next: Pass::Plain,
        newton: Newton::EMPTY,
        leap: Leap::EMPTY,
    };

    /// Whether ε can be multiplied, by a leap or a retreat, with no risk of overflow.
    pub(super) fn has_room(&self) -> bool {
        self.unit < T::MAX * T::of(1e-6)
    }
}

pub(super) struct Work<'a, T> {
    pub(super) state: &'a mut State<T>,
    pub(super) kernel: &'a mut [T],
    /// The marginals, as shares of the mass.
    pub(super) a: &'a mut [T],
    pub(super) b: &'a mut [T],
    pub(super) f: &'a mut [T],
    /// `g` is the sum of these two, so that a step of ε still counts beside a huge cost.
    pub(super) g_high: &'a mut [T],
    pub(super) g_low: &'a mut [T],
    pub(super) u: &'a mut [T],
    pub(super) v: &'a mut [T],
    /// `Kᵀu`, which times `v` gives the plan's column sums. Its row sums are `a`.
    pub(super) inflow: &'a mut [T],
    /// A pass takes `probe` through `K` to `row_result`, and back to `column_result`.
    pub(super) probe: &'a mut [T],
    pub(super) row_result: &'a mut [T],
    pub(super) column_result: &'a mut [T],
    /// Conjugate gradients' answer so far, its residual, and its search direction.
    pub(super) x: &'a mut [T],
    pub(super) r: &'a mut [T],
    pub(super) p: &'a mut [T],
}

impl<'a, T: Real> Work<'a, T> {
    pub(super) fn new(
        state: &'a mut State<T>,
        kernel: &'a mut [T],
        [b, g_high, g_low, v, inflow, probe, column_result, x, r, p]: [&'a mut [T]; COLUMN_VECTORS],
        [a, f, u, row_result]: [&'a mut [T]; ROW_VECTORS],
    ) -> Self {
        debug_assert_eq!(kernel.len(), a.len() * b.len());
        Self {
            state,
            kernel,
            a,
            b,
            f,
            g_high,
            g_low,
            u,
            v,
            inflow,
            probe,
            row_result,
            column_result,
            x,
            r,
            p,
        }
    }
}
