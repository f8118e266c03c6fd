//! The floating-point solver, which owns the buffers.

use super::options::Options;
use super::problem::{Form, Problem};
use super::solution::Solution;
use super::state::State;
use super::storage::Storage;
use super::work::{COLUMN_VECTORS, ROW_VECTORS, Work};
use crate::error::check_len;
use crate::{Error, Real};

/// A solver for problems of up to `ROWS` by `COLS`.
///
/// It holds one matrix, ten vectors of `COLS` and four of `ROWS`. A large one is best a `static`,
/// which takes no flash.
pub struct Sinkhorn<T, const ROWS: usize, const COLS: usize> {
    matrix: Storage<T, ROWS, COLS>,
    column_vectors: Storage<T, COLUMN_VECTORS, COLS>,
    row_vectors: Storage<T, ROW_VECTORS, ROWS>,
    state: State<T>,
}

impl<T: Real, const ROWS: usize, const COLS: usize> Sinkhorn<T, ROWS, COLS> {
    /// A solver that holds no solution yet.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            matrix: Storage::new(),
            column_vectors: Storage::new(),
            row_vectors: Storage::new(),
            state: State::EMPTY,
        }
    }

    /// Finds the plan with row sums `a` and column sums `b` that minimises its total `cost` minus
    /// `epsilon` times its entropy. `cost` is row-major, and +∞ forbids a pair.
    ///
    /// The sums of `a` and `b` may differ by 2e-5 of their size; `b` is then scaled to match.
    /// After [`Error::NotConverged`], [`solution`](Self::solution) and [`resume`](Self::resume) work.
    pub fn solve(
        &mut self,
        cost: &[T],
        a: &[T],
        b: &[T],
        epsilon: T,
        options: &Options,
    ) -> Result<Solution<'_, T>, Error> {
        let problem = Problem::new(Form::Cost, cost, [a, b], epsilon, [ROWS, COLS])?;
        self.work(a.len(), b.len()).solve(&problem, options)
    }

    /// Finds `u` and `v` such that `diag(u)·kernel·diag(v)` has row sums `a` and column sums `b`.
    /// This is [`solve`](Self::solve) with the cost `−ln kernel` and an `epsilon` of 1.
    pub fn balance(
        &mut self,
        kernel: &[T],
        a: &[T],
        b: &[T],
        options: &Options,
    ) -> Result<Solution<'_, T>, Error> {
        let problem = Problem::new(Form::Kernel, kernel, [a, b], T::ONE, [ROWS, COLS])?;
        self.work(a.len(), b.len()).solve(&problem, options)
    }

    /// Runs exactly `iterations` textbook iterations, `u = a / Kv` and then `v = b / Kᵀu`, where
    /// `K = exp(−cost / epsilon)`. `v` starts at 1 wherever `b` is above 0.
    ///
    /// The plan meets `b`, and need not meet `a`. A `K` that would underflow does no harm.
    pub fn iterate(
        &mut self,
        cost: &[T],
        a: &[T],
        b: &[T],
        epsilon: T,
        iterations: u32,
    ) -> Result<Solution<'_, T>, Error> {
        let problem = Problem::new(Form::Cost, cost, [a, b], epsilon, [ROWS, COLS])?;
        self.work(a.len(), b.len()).iterate(&problem, iterations)
    }

    /// Goes on from where the last call stopped; after a cold start, exactly as if it had not.
    /// `matrix` must be the cost or kernel that was passed then.
    pub fn resume(&mut self, matrix: &[T], options: &Options) -> Result<Solution<'_, T>, Error> {
        let [rows, columns] = self.state.shape;
        if rows == 0 {
            return Err(Error::NoSolution);
        }
        check_len("matrix", matrix, rows * columns)?;
        self.work(rows, columns).resume(matrix, options)
    }

    /// The last call's plan, even if it ran out of passes. It may then belong to a larger ε than the
    /// one asked for: see [`Solution::epsilon`].
    pub fn solution(&mut self) -> Result<Solution<'_, T>, Error> {
        match self.state.shape {
            [0, _] => Err(Error::NoSolution),
            [rows, columns] => Ok(self.work(rows, columns).into_solution()),
        }
    }

    fn work(&mut self, rows: usize, columns: usize) -> Work<'_, T> {
        Work::new(
            &mut self.state,
            self.matrix.first(rows * columns),
            self.column_vectors.rows(columns),
            self.row_vectors.rows(rows),
        )
    }
}

impl<T: Real, const ROWS: usize, const COLS: usize> Default for Sinkhorn<T, ROWS, COLS> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const ROWS: usize, const COLS: usize> core::fmt::Debug for Sinkhorn<T, ROWS, COLS> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Sinkhorn").field("shape", &self.state.shape).finish_non_exhaustive()
    }
}
