//! Where a solve begins: its first ε and potentials, found afresh (cold) or kept from the last call
//! (warm).

use super::kernel::{PLAIN_SPAN, best_gain};
use super::problem::Problem;
use super::state::{Pass, State};
use super::work::Work;
use crate::memory::Rows;
use crate::simd::{self, Kernel, Vector, exact_sum, formula, sweep_on};
use crate::{Error, Real};

/// The first ε ignores costs beyond this many ε above the least, which usually stand for "never".
const WIDEST_SPAN: f64 = 1_000.0;
const STAGE_TOLERANCE: f64 = 1e-2;
/// Potentials that miss the new costs by more than this many ε belong to an unrelated problem.
const STALE: f64 = 10_000.0;

/// Half of the ε at which a cold solve begins.
pub(super) fn first_unit<T: Real>(problem: &Problem<'_, T>) -> T {
    let mut unit = T::of(0.5) * problem.epsilon;
    let mut span = (problem.costs.half_span() / unit).at_most(T::of(WIDEST_SPAN));
    while span > T::of(PLAIN_SPAN) {
        (unit, span) = (unit * T::of(4.0), span * T::of(0.25));
    }
    unit
}

impl<T: Real> Work<'_, T> {
    /// Builds the first kernel. Nothing from an earlier call has any effect on it.
    pub(super) fn start_cold(&mut self, problem: &Problem<'_, T>, unit: T) -> Result<(), Error> {
        self.reset(problem, unit);
        self.g_high.fill(T::ZERO);
        self.g_low.fill(T::ZERO);
        if problem.costs.has_gaps || self.state.span > T::of(PLAIN_SPAN) * unit {
            self.load_costs(problem.matrix);
            simd::run(Anchor { work: self, slack: T::ZERO })?;
            self.exponentiate();
        } else {
            self.plain_kernel(problem);
        }
        self.state.shape = [self.a.len(), self.b.len()];
        Ok(())
    }

    /// Builds the first kernel from the last call's column potentials, and returns whether they suit.
    #[must_use = "unless the potentials suit, there is no kernel"]
    pub(super) fn start_warm(&mut self, problem: &Problem<'_, T>) -> bool {
        self.step_plainly();
        self.absorb();
        // A call that ran out of passes may have stopped at an earlier stage.
        let sharpen = if self.state.next == Pass::Sharpen { T::of(0.25) } else { T::ONE };
        let stage = (self.state.unit * sharpen / self.state.final_unit).at_least(T::ONE);
        let unit = T::of(0.5) * problem.epsilon * stage;
        self.reset(problem, unit);
        self.drop_common_offset();
        self.load_costs(problem.matrix);
        let fit = simd::run(Anchor { work: self, slack: T::of(PLAIN_SPAN) * unit });
        // In a solution, two potentials differ by at most the costs' span for each column.
        let (stale, widest) = (T::of(STALE) * unit, self.state.span * T::from_count(self.b.len()));
        let suits = fit.is_ok_and(|fit| fit.rise <= stale && fit.spread <= widest + stale);
        if suits {
            self.exponentiate();
            self.state.shape = [self.a.len(), self.b.len()];
        }
        suits
    }

    fn reset(&mut self, problem: &Problem<'_, T>, unit: T) {
        *self.state = State {
            form: problem.form,
            mass: problem.a.mass,
            unit,
            final_unit: T::of(0.5) * problem.epsilon,
            ceiling: T::of(0.5) * problem.costs.high,
            span: problem.costs.half_span(),
            stage_tolerance: T::of(STAGE_TOLERANCE),
            ..State::EMPTY
        };
        problem.a.write_shares(self.a);
        problem.b.write_shares(self.b);
    }

    /// An offset in all of `g` changes no plan, but a huge one leaves no bits for a step of ε.
    fn drop_common_offset(&mut self) {
        let mut nearest = T::INFINITY;
        for (&g, _) in self.g_high.iter().zip(&*self.b).filter(|(_, b)| **b > T::ZERO) {
            // Usually the first column already shows that there is no such offset.
            if g.abs() <= T::of(STALE) * self.state.unit {
                return;
            }
            nearest = if g.abs() < nearest.abs() { g } else { nearest };
        }
        simd::sweep(
            [&mut *self.g_high, &mut *self.g_low],
            (nearest,),
            formula!(|[high, low], offset| {
                // TwoSum, twice, moves what is left of `g` into its high part with no loss.
                let (rest, lost) = exact_sum(high, -offset);
                exact_sum(rest, lost + low).into()
            }),
        );
    }
}

/// Raises each column's potential that is more than `slack` below being some row's best choice.
/// Finds the rows and columns that have weight and nowhere to send it.
struct Anchor<'w, 'a, T> {
    work: &'w mut Work<'a, T>,
    slack: T,
}

/// How well the potentials suited the costs.
struct Fit<T> {
    /// The most that one had to be raised.
    rise: T,
    /// The greatest minus the least, after that.
    spread: T,
}

impl<T: Real> Kernel<T> for Anchor<'_, '_, T> {
    type Output = Result<Fit<T>, Error>;

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) -> Self::Output {
        let Work { kernel, a, b, g_high, g_low, x: highest, .. } = self.work;
        for (g, &b) in g_high.iter_mut().zip(&**b) {
            *g = if b == T::ZERO {
                -T::INFINITY
            } else if g.is_finite() {
                *g
            } else {
                T::ZERO
            };
        }
        highest.fill(T::INFINITY);
        for (index, (row, _)) in
            kernel.rows(b.len()).zip(&**a).enumerate().filter(|(_, (_, a))| **a > T::ZERO)
        {
            let best = best_gain::<V>(row, g_high);
            if best == -T::INFINITY {
                return Err(Error::Stranded { argument: "a", index });
            }
            sweep_on::<V, 1, 2>(
                [highest],
                (row, best),
                formula!(|[highest], cost, best| [(cost + best).at_most(highest)]),
            );
        }
        let (mut rise, mut least, mut most) = (T::ZERO, T::INFINITY, -T::INFINITY);
        for (index, ((high, low), (&highest, &b))) in
            g_high.iter_mut().zip(g_low.iter_mut()).zip(highest.iter().zip(&**b)).enumerate()
        {
            if b == T::ZERO {
                continue;
            }
            if highest == T::INFINITY {
                return Err(Error::Stranded { argument: "b", index });
            }
            if !(highest - *high <= self.slack && low.is_finite()) {
                rise = rise.at_least(highest - *high);
                (*high, *low) = (highest, T::ZERO);
            }
            (least, most) = (least.at_most(*high), most.at_least(*high));
        }
        Ok(Fit { rise, spread: most - least })
    }
}
