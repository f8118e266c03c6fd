//! The view of a solver's state and buffers that all the logic works on.
//!
//! The plan is `diag(u)·K·diag(v)`, where `K = exp((f + g − cost/2) / unit)`. The potentials `f` and
//! `g` take up what the scalings `u` and `v` could not hold. Costs are halved, so that no difference
//! of two overflows.

use super::state::State;
use crate::Real;

pub(super) const COLUMN_VECTORS: usize = 10;
pub(super) const ROW_VECTORS: usize = 4;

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
