//! Newton's method on `ln v`, with its linear system solved by conjugate gradients, a pass a step.
//!
//! It climbs the concave semi-dual `Σ b·ln v + Σ a·ln u`. With `c` the column sums of the plan `P`,
//! the gradient is `b − c`, and the damped curvature is `(1 + λ)·diag(c) − Pᵀ·diag(1/a)·P`.

use super::pass::{SAFE_STEP, scaling_range, slope};
use super::state::{Newton, Pass};
use super::work::Work;
use crate::math::lanewise::{exp, ln};
use crate::simd::{self, Lanes, formula};
use crate::{Domain, Real};

/// λ, as a share of the error.
const DAMPING: f64 = 0.1;
/// The search ends when it has cut its residual to this share.
const FORCING: f64 = 0.15;
/// The least bound on a step in any `ln v`. It doubles while steps at the bound succeed.
const RADIUS: f64 = 3.0;

/// `r / c`, which is 0 in a column without weight.
#[inline(always)]
fn precondition<V: Lanes>(r: V, v: V, inflow: V) -> V {
    r / (v * inflow).at_least(V::either(1e-30, 1e-200))
}

impl<T: Real> Work<'_, T> {
    pub(super) fn begin_newton(&mut self) {
        simd::sweep(
            [&mut *self.x, &mut *self.r, &mut *self.p],
            (&*self.b, &*self.v, &*self.inflow),
            formula!(|[_, _, _], b, v, inflow| [
                V::zero(),
                b - v * inflow,
                precondition(b - v * inflow, v, inflow)
            ]),
        );
        let residual = simd::dot(self.r, self.p);
        self.state.newton = Newton {
            residual,
            first_residual: residual,
            searches_left: 4 * self.b.len(),
            ..self.state.newton
        };
    }

    /// One pass. When the search is done, or if this is its `last` chance, a trial comes next.
    pub(super) fn conjugate_step(&mut self, target: T, last: bool) {
        let (v, inflow, newton) = (&*self.v, &*self.inflow, &mut self.state.newton);
        self.state.passes = self.state.passes.saturating_add(1);
        simd::map(self.probe, (v, &*self.p), formula!(|v, p| v * p));
        let through_rows =
            formula!(|[sum], u, a| [V::select(V::zero().lt(a), (sum * u) * (u / a), a)]);
        simd::round_trip(
            [self.column_result, self.row_result],
            self.kernel,
            self.probe,
            (&*self.u, &*self.a),
            through_rows,
        );
        let damping = (T::of(DAMPING) * self.state.error).at_least(T::of(8.0) * T::EPSILON);
        simd::sweep(
            [&mut *self.column_result],
            (v, inflow, &*self.p, T::ONE + damping),
            formula!(|[back], v, inflow, p, stiffness| [v * (inflow * p * stiffness - back)]),
        );

        let length = newton.residual / simd::dot(self.p, self.column_result);
        let before = newton.residual;
        if !Domain::Positive.contains(length) {
            return self.end_search();
        }
        simd::sweep(
            [&mut *self.x, &mut *self.r],
            (&*self.p, &*self.column_result, length),
            formula!(|[x, r], p, curved, length| [
                p.mul_add(length, x),
                curved.mul_add(-length, r)
            ]),
        );
        newton.residual = simd::sum(
            (&*self.r, v, inflow),
            formula!(|[sum], r, v, inflow| [r.mul_add(precondition(r, v, inflow), sum)]),
        );
        newton.searches_left = newton.searches_left.saturating_sub(1);
        let enough = (T::of(FORCING * FORCING) * newton.first_residual)
            .at_least(T::of(0.25) * target * target);
        if last || newton.searches_left == 0 || newton.residual <= enough {
            return self.end_search();
        }
        simd::sweep(
            [&mut *self.p],
            (&*self.r, v, inflow, newton.residual / before),
            formula!(|[p], r, v, inflow, keep| [p.mul_add(keep, precondition(r, v, inflow))]),
        );
    }

    fn end_search(&mut self) {
        let size = simd::largest((&*self.x,), formula!(|[most], x| [x.abs().at_least(most)]));
        let newton = &mut self.state.newton;
        newton.radius = newton.radius.at_least(T::of(RADIUS));
        newton.reach = size.at_most(newton.radius);
        newton.fraction = newton.reach / size;
        let Newton { fraction, reach, .. } = *newton;
        if !Domain::Positive.contains(size) {
            self.state.next = Pass::Plain;
        } else if self.must_leap() {
            self.begin_leap(fraction, reach);
        } else {
            self.state.next = Pass::Trial;
        }
    }

    /// One pass. Returns whether the step was taken; if not, the next pass tries a shorter one.
    #[must_use]
    pub(super) fn try_direction(&mut self) -> bool {
        let Newton { fraction, reach, radius, .. } = self.state.newton;
        simd::map_costly(
            self.probe,
            (&*self.v, &*self.x, fraction),
            formula!(|v, x, fraction| v * exp(x * fraction)),
        );
        self.scale_rows();
        if reach > T::of(SAFE_STEP) && !self.has_climbed(fraction) {
            let third = T::of(1.0 / 3.0);
            self.state.newton = Newton {
                fraction: fraction * third,
                reach: reach * third,
                radius: reach * third,
                ..self.state.newton
            };
            return false;
        }
        if reach == radius {
            self.state.newton.radius = (T::TWO * radius).at_most(scaling_range::<T>().0);
        }
        self.accept();
        true
    }

    fn has_climbed(&self, fraction: T) -> bool {
        // On a concave function, still rising at the end of the step is proof enough.
        if slope(self.x, self.b, self.probe, self.column_result) >= T::ZERO {
            return true;
        }
        let by_rows =
            formula!(|[sum], a, new, old| [
                ln(V::select(V::zero().lt(a), new / old, V::one())).mul_add(a, sum)
            ]);
        fraction * simd::dot(self.b, self.x)
            + simd::sum((&*self.a, &*self.row_result, &*self.u), by_rows)
            > T::ZERO
    }
}
