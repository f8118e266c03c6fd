//! The integer solver's outer loop. Each pass builds the plan anew from the column potentials, so
//! rounding errors never accumulate.

use super::arithmetic::{
    Divisor, MOST_ROUGH_TERMS, POWER_BITS, WHOLE, exp2_negative, log2, times, times_carrying,
};
use super::options::Options;
use super::problem::{Problem, check_positive};
use super::solution::Solution;
use super::work::{STEP_BITS, State, Work};
use crate::Error;
use crate::error::{Number, check_at_least};
use crate::memory::{DebugUnwrap, Rows};

/// The first stage's costs span at most this many halvings of the kernel.
const FIRST_SPAN: i64 = 32;
const STAGE_TOLERANCE: u32 = WHOLE / 32;
const PATIENCE: u32 = 24;
const NEWTON_BELOW: u32 = WHOLE / 3;
/// Potentials stay within this, so that no sum of them and a cost can overflow.
const POTENTIAL_LIMIT: i64 = 1 << 61;
/// The least and greatest bound on a Newton step, in halvings.
const RADII: (u32, u32) = (4, 1 << 12);

impl<'a> Work<'a> {
    pub(super) fn solve(
        mut self,
        problem: &Problem<'_>,
        options: &Options,
    ) -> Result<Solution<'a>, Error> {
        check_at_least("max_passes", options.max_passes as usize, 1)?;
        let target =
            (check_positive("tolerance", options.tolerance)? << 15).min(u32::MAX.into()) as u32;
        let first_stage = (0..)
            .find(|stage| problem.span >> (2 * stage) <= FIRST_SPAN * problem.halving)
            .debug_unwrap();
        let (old, fingerprint) = (&*self.state, problem.fingerprint());
        let warm = options.warm_start && old.shape[1] == self.b.len();
        let (stage, shape) = (
            if warm { old.stage.min(first_stage) } else { first_stage },
            [self.a.len(), self.b.len()],
        );
        // What a call has learned about stalls and steps holds only for its own problem.
        if !warm || old.fingerprint != fingerprint {
            let (stage_tolerance, patience, radius) = (STAGE_TOLERANCE, PATIENCE, RADII.0);
            *self.state = State { fingerprint, stage_tolerance, patience, radius, ..State::EMPTY };
        }
        let state = &mut *self.state;
        (state.shape, state.mass, state.stage, state.passes) = (shape, problem.a.mass, stage, 0);
        if !warm {
            self.g.fill(0);
        }
        problem.a.write_shares(self.a);
        problem.b.write_shares(self.b);

        while self.state.passes < options.max_passes {
            let halving = problem.halving << (2 * self.state.stage);
            self.evaluate(problem, halving);
            if self.state.error <= target && self.state.stage == 0 {
                (self.state.slope, self.state.stage_passes) = (0, 0);
                return Ok(self.into_solution());
            }
            let direction = self.choose_step();
            self.take_step(direction * halving);
            self.retreat_if_stalled(first_stage, target);
        }
        Err(Error::NotConverged {
            passes: self.state.passes,
            residual: Number::Fixed(self.state.error.div_ceil(1 << 15) as i32),
        })
    }

    /// One pass: builds the plan whose rows meet `a`, and measures its columns.
    fn evaluate(&mut self, problem: &Problem<'_>, halving: i64) {
        // A cost 32 halvings above its row's best adds nothing in Q31.
        let (horizon, width) = (32 * halving as u64, self.b.len());
        debug_assert_eq!(problem.matrix.len(), self.shares.len());
        let per_horizon = Divisor::new(horizon);
        self.c.fill(0);
        for ((shares, entries), &a) in
            self.shares.rows_mut(width).zip(problem.matrix.rows(width)).zip(&*self.a)
        {
            if a == 0 {
                shares.fill(0);
                continue;
            }
            let mut best = i64::MAX;
            for ((price, &entry), (&g, &b)) in
                self.x.iter_mut().zip(entries).zip(self.g.iter().zip(&*self.b))
            {
                *price = problem.cost(entry).filter(|_| b > 0).map_or(i64::MAX, |cost| cost - g);
                best = best.min(*price);
            }
            let mut total = 0;
            for (term, &price) in shares.iter_mut().zip(&*self.x) {
                let excess = price.wrapping_sub(best) as u64;
                *term = if excess < horizon { exp2_negative(per_horizon.share(excess)) } else { 0 };
                total += u64::from(*term);
            }
            let per_total = Divisor::new(total);
            for (share, c) in
                shares.iter_mut().zip(self.c.iter_mut()).filter(|(term, _)| **term > 0)
            {
                *share = per_total.share((*share).into());
                *c += times(*share, a);
            }
        }
        if self.shares.len() > MOST_ROUGH_TERMS {
            self.sum_columns_exactly();
        }
        self.state.error =
            self.b.iter().zip(&*self.c).fold(0, |sum, (&b, &c)| b.abs_diff(c).saturating_add(sum));
        (self.state.passes, self.state.plan_stage) = (self.state.passes + 1, self.state.stage);
    }

    fn sum_columns_exactly(&mut self) {
        let carries = &mut *self.leaks;
        carries.fill(0);
        self.c.fill(0);
        for (shares, &a) in self.shares.rows(self.b.len()).zip(&*self.a) {
            for (&share, (c, carry)) in shares.iter().zip(self.c.iter_mut().zip(&mut *carries)) {
                *c += times_carrying(share, a, carry);
            }
        }
    }

    /// Sets the step, and returns 1 to take it or −1 to take it back.
    fn choose_step(&mut self) -> i64 {
        let on_trial = core::mem::take(&mut self.state.slope);
        if on_trial > 0 && self.slope() < -on_trial / 2 {
            // The last step overshot by far. Go back half of it.
            self.step.iter_mut().for_each(|step| *step /= 2);
            (self.state.slope, self.state.radius) = (on_trial / 2, RADII.0);
            return -1;
        }
        let State { error, stage, stage_tolerance, .. } = *self.state;
        let balanced = self.b.iter().zip(&*self.c).all(|(&b, &c)| b.max(c) / 3 <= b.min(c) + 256);
        if stage > 0 && error <= stage_tolerance {
            (self.state.stage, self.state.stage_passes) = (stage - 1, 0);
            self.step_plainly();
        } else if error < NEWTON_BELOW && balanced {
            self.step_by_newton();
        } else {
            self.step_plainly();
        }
        1
    }

    /// A stage stalls on a bad warm start, or on an imbalance that earlier stages let pass and that
    /// their larger steps would have settled. So the solver starts again, with a lower tolerance.
    fn retreat_if_stalled(&mut self, first_stage: u32, target: u32) {
        let state = &mut *self.state;
        state.stage_passes = state.stage_passes.saturating_add(1);
        if state.stage_passes > state.patience {
            state.stage_tolerance = state.stage_tolerance.min(state.error / 8).max(target / 2);
            state.patience = state.patience.saturating_add(PATIENCE);
            (state.stage, state.stage_passes, state.slope) = (first_stage, 0, 0);
            self.g.fill(0);
        }
    }

    /// The step that would make the columns meet `b`.
    fn step_plainly(&mut self) {
        for (step, (&b, &c)) in self.step.iter_mut().zip(self.b.iter().zip(&*self.c)) {
            *step = ((log2(b) - log2(c)) >> (POWER_BITS - STEP_BITS)).into();
        }
    }

    fn step_by_newton(&mut self) {
        self.newton_direction();
        let size = self.x.iter().fold(1, |most, x| x.abs().max(most));
        let bound = i64::from(self.state.radius) << STEP_BITS;
        for (step, &x) in self.step.iter_mut().zip(&*self.x) {
            *step = if size > bound { (x * bound).checked_div(size).debug_unwrap() } else { x };
        }
        if size > bound {
            self.state.radius = (2 * self.state.radius).min(RADII.1);
        }
        self.state.slope = self.slope().max(0);
    }

    fn take_step(&mut self, per_halving: i64) {
        for (g, &step) in self.g.iter_mut().zip(&*self.step) {
            let change = (i128::from(step) * i128::from(per_halving)) >> STEP_BITS;
            *g = (i128::from(*g) + change).clamp((-POTENTIAL_LIMIT).into(), POTENTIAL_LIMIT.into())
                as i64;
        }
    }

    /// The semi-dual's slope along the step. Masses sum to 2³¹ and steps are below it, so it fits.
    fn slope(&self) -> i64 {
        let gaps = self.b.iter().zip(&*self.c).map(|(&b, &c)| i64::from(b) - i64::from(c));
        gaps.zip(&*self.step).map(|(gap, step)| gap * step).sum()
    }
}
