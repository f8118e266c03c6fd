//! One pass over the matrix, and the measures that every kind of step takes from it.

use super::work::Work;
use crate::memory::Rows;
use crate::simd::{self, add_compensated, formula};
use crate::{Real, memory};

/// Over a step this short, the curvature changes too little for it to fail.
pub(super) const SAFE_STEP: f64 = 0.1;
/// The most rows that a column's sum adds up plainly.
pub(super) const BAND: usize = 128;

/// How far `v / b` may move from 1 before it is absorbed into the potentials: the logarithm of that
/// factor, and the factor.
pub(super) fn scaling_range<T: Real>() -> (T, T) {
    if T::IS_F32 { (T::of(13.8), T::of(1e6)) } else { (T::of(69.0), T::of(1e30)) }
}

/// `Σ x·(b − c)`: the semi-dual's slope along `x`.
pub(super) fn slope<T: Real>(x: &[T], b: &[T], v: &[T], inflow: &[T]) -> T {
    simd::sum(
        (x, b, v, inflow),
        formula!(|[sum], x, b, v, inflow| [x.mul_add(b - v * inflow, sum)]),
    )
}

impl<T: Real> Work<'_, T> {
    /// One pass: makes the rows meet `a`, and measures the columns.
    pub(super) fn evaluate(&mut self) {
        memory::copy(self.probe, self.v);
        self.scale_rows();
        self.accept();
    }

    /// Finds the `u` that goes with `probe` as `v`, and then `Kᵀu`.
    pub(super) fn scale_rows(&mut self) {
        self.state.passes = self.state.passes.saturating_add(1);
        let scaling = formula!(|[sum], a| [V::select(V::zero().lt(a), a / sum, a)]);
        if self.a.len() <= BAND {
            let results = [&mut *self.column_result, &mut *self.row_result];
            return simd::round_trip(results, self.kernel, self.probe, (&*self.a,), scaling);
        }
        // Bands are joined by Kahan's summation. No search is using `p` or `r` now.
        self.column_result.fill(T::ZERO);
        self.r.fill(T::ZERO);
        let bands = self.kernel.rows(BAND.saturating_mul(self.b.len())).zip(self.a.rows(BAND));
        for ((band, a), u) in bands.zip(self.row_result.rows_mut(BAND)) {
            simd::round_trip([self.p, u], band, self.probe, (a,), scaling);
            simd::sweep(
                [&mut *self.column_result, &mut *self.r],
                (&*self.p,),
                formula!(|[total, lost], sum| add_compensated(total, sum + lost).into()),
            );
        }
    }

    /// Takes what [`scale_rows`](Self::scale_rows) found as the plan.
    pub(super) fn accept(&mut self) {
        memory::copy(self.u, self.row_result);
        memory::copy(self.v, self.probe);
        memory::copy(self.inflow, self.column_result);
        self.state.error = simd::sum(
            (&*self.b, &*self.v, &*self.inflow),
            formula!(|[sum], b, v, inflow| [sum + (b - v * inflow).abs()]),
        );
    }

    /// Makes the columns meet `b`. One whose kernel has underflowed is raised a long way.
    pub(super) fn step_plainly(&mut self) {
        simd::map(
            self.v,
            (&*self.b, &*self.inflow),
            formula!(|b, inflow| b / inflow.at_least(V::either(1e-30, 1e-200))),
        );
    }
}
