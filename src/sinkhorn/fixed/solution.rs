//! Reading the integer solver's result.

use super::arithmetic::{MOST_ROUGH_TERMS, times, times_rounded};
use super::work::Work;
use crate::Error;
use crate::error::check_len;
use crate::memory::{DebugUnwrap, Rows};

/// A transport plan, which stays in the solver that found it. All its numbers are Q16.16.
#[derive(Clone, Copy, Debug)]
pub struct Solution<'a> {
    shares: &'a [u32],
    a: &'a [u32],
    mass: u32,
    error: u32,
    passes: u32,
    stage: u32,
}

impl<'a> Work<'a> {
    pub(super) fn into_solution(self) -> Solution<'a> {
        Solution {
            shares: self.shares,
            a: self.a,
            mass: self.state.mass,
            error: self.state.error,
            passes: self.state.passes,
            stage: self.state.plan_stage,
        }
    }
}

impl Solution<'_> {
    /// Writes the plan, row-major, with each cell rounded to the nearest step.
    pub fn plan(&self, out: &mut [i32]) -> Result<(), Error> {
        check_len("out", out, self.shares.len())?;
        for (out, share) in out.iter_mut().zip(self.cells()) {
            *out = ((u64::from(share) * u64::from(self.mass) + (1 << 30)) >> 31) as i32;
        }
        Ok(())
    }

    /// `Σ plan·cost`, before the plan is rounded. It is wide, so that it cannot overflow.
    pub fn transport_cost(&self, cost: &[i32]) -> Result<i64, Error> {
        check_len("cost", cost, self.shares.len())?;
        let mean: i64 =
            self.cells().zip(cost).map(|(share, &cost)| i64::from(share) * i64::from(cost)).sum();
        Ok(((i128::from(mean) * i128::from(self.mass) + (1 << 46)) >> 47) as i64)
    }

    /// The L1 distance from the column sums to `b` as a share of the mass, rounded up. Rows meet `a`.
    #[must_use]
    pub fn residual(&self) -> i32 {
        self.error.div_ceil(1 << 15) as i32
    }

    /// The passes over the matrix in the last call.
    #[must_use]
    pub fn passes(&self) -> u32 {
        self.passes
    }

    /// This plan's ε is `4^stage` times yours. The stage is 0 by the time the solver converges.
    #[must_use]
    pub fn stage(&self) -> u32 {
        self.stage
    }

    /// Each cell's share of the mass, in Q31.
    fn cells(&self) -> impl Iterator<Item = u32> {
        let width = self.shares.len().checked_div(self.a.len()).debug_unwrap();
        let is_large = self.shares.len() > MOST_ROUGH_TERMS;
        let cell = move |share, a| {
            if is_large { times_rounded(share, a) } else { times(share, a) }
        };
        self.shares
            .rows(width)
            .zip(self.a)
            .flat_map(move |(row, &a)| row.iter().map(move |&share| cell(share, a)))
    }
}
