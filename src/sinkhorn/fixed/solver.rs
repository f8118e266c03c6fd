//! The integer solver, which owns the buffers.

use super::options::Options;
use super::problem::Problem;
use super::solution::Solution;
use super::work::{State, Work};
use crate::Error;
use crate::sinkhorn::storage::Storage;

/// A solver for problems of up to `ROWS` by `COLS`.
///
/// It takes `4·COLS·(ROWS + COLS)` bytes and a few vectors, so make the shorter side the columns.
pub struct Sinkhorn<const ROWS: usize, const COLS: usize> {
    shares: Storage<u32, ROWS, COLS>,
    links: Storage<u32, COLS, COLS>,
    a: Storage<u32, 1, ROWS>,
    masses: Storage<u32, 3, COLS>,
    potentials: Storage<i64, 3, COLS>,
    state: State,
}

impl<const ROWS: usize, const COLS: usize> Sinkhorn<ROWS, COLS> {
    /// A solver that holds no solution yet. As a `static`, it takes no flash.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            shares: Storage::new(),
            links: Storage::new(),
            a: Storage::new(),
            masses: Storage::new(),
            potentials: Storage::new(),
            state: State::EMPTY,
        }
    }

    /// As [`crate::sinkhorn::Sinkhorn::solve`]. A cost may be [`FORBIDDEN`](super::FORBIDDEN).
    ///
    /// Each marginal's sum must fit in Q16.16. The two sums may differ by one step for each weight.
    pub fn solve(
        &mut self,
        cost: &[i32],
        a: &[i32],
        b: &[i32],
        epsilon: i32,
        options: &Options,
    ) -> Result<Solution<'_>, Error> {
        let problem = Problem::new(cost, [a, b], Some(epsilon), [ROWS, COLS])?;
        self.work(a.len(), b.len()).solve(&problem, options)
    }

    /// As [`crate::sinkhorn::Sinkhorn::balance`].
    pub fn balance(
        &mut self,
        kernel: &[i32],
        a: &[i32],
        b: &[i32],
        options: &Options,
    ) -> Result<Solution<'_>, Error> {
        let problem = Problem::new(kernel, [a, b], None, [ROWS, COLS])?;
        self.work(a.len(), b.len()).solve(&problem, options)
    }

    /// The last call's plan, even if it ran out of passes. See [`Solution::stage`].
    pub fn solution(&mut self) -> Result<Solution<'_>, Error> {
        match self.state.shape {
            [0, _] => Err(Error::NoSolution),
            [rows, columns] => Ok(self.work(rows, columns).into_solution()),
        }
    }

    fn work(&mut self, rows: usize, columns: usize) -> Work<'_> {
        let ([b, c, leaks], [g, step, x]) =
            (self.masses.rows(columns), self.potentials.rows(columns));
        let (shares, links) =
            (self.shares.first(rows * columns), self.links.first(columns * columns));
        Work {
            state: &mut self.state,
            shares,
            links,
            a: self.a.first(rows),
            b,
            c,
            leaks,
            g,
            step,
            x,
        }
    }
}

impl<const ROWS: usize, const COLS: usize> Default for Sinkhorn<ROWS, COLS> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const ROWS: usize, const COLS: usize> core::fmt::Debug for Sinkhorn<ROWS, COLS> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Sinkhorn").field("shape", &self.state.shape).finish_non_exhaustive()
    }
}
