//! The solver's outer loop: stages of falling ε, and the choice of what each pass does.

use super::options::{DEFAULT_PASSES, Options};
use super::pass::{BAND, scaling_range};
use super::problem::{CostRange, Problem};
use super::solution::Solution;
use super::start::first_unit;
use super::state::{Pass, State};
use super::work::Work;
use crate::error::{Domain, Number, check_at_least};
use crate::math::lanewise::exp;
use crate::simd::{self, formula};
use crate::{Error, Real, memory};

/// A warm start that has not converged in this many passes gives way to a cold one.
const WARM_PASSES: u32 = 1_000;
/// Above this error, textbook steps do better than Newton's.
const NEWTON_BELOW: f64 = 0.1;

impl<'a, T: Real> Work<'a, T> {
    pub(super) fn solve(
        mut self,
        problem: &Problem<'_, T>,
        options: &Options,
    ) -> Result<Solution<'a, T>, Error> {
        let target = self.target(options)?;
        let Options { max_passes, warm_start, .. } = *options;
        // A caller who lowers the cap has a deadline, and will call again. Others want an answer.
        let has_deadline = max_passes < DEFAULT_PASSES;
        let hurry = warm_start && has_deadline;
        let mut wasted = 0;
        if warm_start && self.state.shape[1] == self.b.len() && self.start_warm(problem) {
            let last_pass = if has_deadline { max_passes } else { WARM_PASSES };
            match self.run_from_start(problem.matrix, target, last_pass, hurry) {
                Err(_) if !has_deadline => wasted = self.state.passes,
                outcome => return outcome.map(|()| self.into_solution()),
            }
        }
        self.start_cold(problem, first_unit(problem))?;
        self.state.passes = wasted;
        self.run_from_start(problem.matrix, target, max_passes.saturating_add(wasted), hurry)?;
        Ok(self.into_solution())
    }

    pub(super) fn resume(
        mut self,
        matrix: &[T],
        options: &Options,
    ) -> Result<Solution<'a, T>, Error> {
        let target = self.target(options)?;
        CostRange::new(self.state.form, matrix)?;
        let last_pass = self.state.passes.saturating_add(options.max_passes);
        self.run(matrix, target, last_pass, false)?;
        Ok(self.into_solution())
    }

    pub(super) fn iterate(
        mut self,
        problem: &Problem<'_, T>,
        iterations: u32,
    ) -> Result<Solution<'a, T>, Error> {
        check_at_least("iterations", iterations as usize, 1)?;
        self.start_cold(problem, T::of(0.5) * problem.epsilon)?;
        simd::map_costly(
            self.v,
            (&*self.b, &*self.g_high, self.state.unit),
            formula!(|b, g, unit| V::select(V::zero().lt(b), exp(-g / unit), V::zero())),
        );
        for iteration in 0..iterations {
            if iteration > 0 && self.is_out_of_range() {
                self.absorb();
                self.rebuild(problem.matrix);
            }
            self.evaluate();
            self.step_plainly();
        }
        // The plan has moved on from the one that was evaluated, so `resume` must not trust its error.
        self.state.error = T::INFINITY;
        Ok(self.into_solution())
    }

    /// The error to stop at, which leaves room for the rounding of the plan.
    fn target(&self, options: &Options) -> Result<T, Error> {
        check_at_least("max_passes", options.max_passes as usize, 1)?;
        let tolerance = options.tolerance.unwrap_or(if T::IS_F32 { 1e-5 } else { 1e-9 });
        Domain::Positive.check("tolerance", tolerance)?;
        let tolerance = T::from_f32(tolerance);
        // Each addition in a plain sum may lose half an `EPSILON`. Rows are added four at a time.
        let additions = self.b.len().min(simd::longest_chain::<T>()) + self.a.len().min(BAND) / 4;
        let rounding = T::from_count(6 + additions / 2) * T::EPSILON;
        Ok((tolerance * T::of(0.999) - rounding).at_least(T::of(0.5) * tolerance))
    }

    fn run_from_start(
        &mut self,
        matrix: &[T],
        target: T,
        last_pass: u32,
        hurry: bool,
    ) -> Result<(), Error> {
        memory::copy(self.v, self.b);
        self.evaluate();
        self.choose_next(target);
        self.run(matrix, target, last_pass, hurry)
    }

    /// Takes passes until the error meets `target`. If the next call will be a warm start, which
    /// cannot finish a search for Newton's direction, `hurry` ends that search in time to use it.
    fn run(&mut self, matrix: &[T], target: T, last_pass: u32, hurry: bool) -> Result<(), Error> {
        loop {
            let State { error, passes, unit, final_unit, next, .. } = *self.state;
            if error <= target && unit == final_unit {
                return Ok(());
            }
            if passes >= last_pass {
                return Err(Error::NotConverged { passes, residual: Number::new(error) });
            }
            let left = if hurry { last_pass - passes } else { u32::MAX };
            match next {
                Pass::Conjugate if left > 1 => self.conjugate_step(target, left == 2),
                Pass::Trial => {
                    if self.try_direction() {
                        self.choose_next(target);
                    }
                }
                Pass::Leap => {
                    self.leap(matrix);
                    self.check_feasible(target)?;
                    self.evaluate();
                    if self.has_landed() {
                        self.choose_next(target);
                    }
                }
                _ => {
                    self.step_plainly();
                    if next == Pass::Sharpen || self.is_out_of_range() {
                        self.next_kernel(matrix, target)?;
                    }
                    self.evaluate();
                    self.choose_next(target);
                }
            }
        }
    }

    fn choose_next(&mut self, target: T) {
        let State { error, unit, final_unit, stage_tolerance, .. } = *self.state;
        self.state.next = if unit > final_unit && error <= stage_tolerance.at_least(target) {
            Pass::Sharpen
        } else if error > target && error < T::of(NEWTON_BELOW) && self.is_near_balance() {
            self.begin_newton();
            Pass::Conjugate
        } else {
            Pass::Plain
        };
    }

    fn next_kernel(&mut self, matrix: &[T], target: T) -> Result<(), Error> {
        self.absorb();
        let state = &mut *self.state;
        if state.next == Pass::Sharpen {
            (state.unit, state.overruns) =
                ((state.unit * T::of(0.25)).at_least(state.final_unit), 0);
            self.rebuild(matrix);
            return Ok(());
        }
        // Potentials that keep outrunning the scalings have far to go, and go faster at a larger ε.
        // Beyond the costs' span, a larger ε gives much the same kernel, and would only undo progress.
        state.overruns += 1;
        if state.overruns > 2 + state.retreats && state.unit < state.span && state.has_room() {
            state.stage_tolerance = state.stage_tolerance.at_most(T::of(0.25) * state.error);
            (state.unit, state.overruns, state.retreats) =
                (state.unit * T::of(16.0), 0, state.retreats + 1);
        }
        self.rebuild(matrix);
        self.check_feasible(target)
    }

    fn check_feasible(&mut self, target: T) -> Result<(), Error> {
        if self.proves_infeasible(target.at_least(T::of(64.0) * T::EPSILON)) {
            self.state.shape = [0; 2];
            return Err(Error::Infeasible);
        }
        Ok(())
    }

    fn is_out_of_range(&self) -> bool {
        let excess = formula!(|[most], v, b, range| [(v - b * range)
            .at_least(b - v * range)
            .at_least(most)]);
        simd::largest((&*self.v, &*self.b, scaling_range::<T>().1), excess) > T::ZERO
    }

    /// Whether Newton's model holds: every column is within a factor of e of its marginal.
    fn is_near_balance(&self) -> bool {
        let excess = formula!(|[most], v, inflow, b| {
            let (c, e) = (v * inflow, V::constant(core::f64::consts::E));
            [(c - b * e).at_least(b - c * e).at_least(most)]
        });
        simd::largest((&*self.v, &*self.inflow, &*self.b), excess) <= T::ZERO
            && !self.is_out_of_range()
    }
}
