//! Entropic optimal transport and matrix balancing, in a fixed capacity.
//!
//! A solver returns a plan that meets the marginals, or an error that says why there is none.
//!
//! ```
//! use policy_kernels::sinkhorn::{Options, Sinkhorn};
//!
//! let mut solver = Sinkhorn::<f32, 8, 8>::new();
//! let cost = [0.0, 1.0, 1.0, 0.0];
//! let solution = solver.solve(&cost, &[0.75, 0.25], &[0.5, 0.5], 0.01, &Options::default())?;
//! let mut plan = [0.0; 4];
//! solution.plan(&mut plan)?;
//! assert!((plan[1] - 0.25).abs() < 1e-4);
//! assert!((solution.transport_cost(&cost)? - 0.25).abs() < 1e-4);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

pub mod cost;
pub mod fixed;
mod imitation;
mod iteration;
mod kernel;
mod leap;
mod long_sum;
mod newton;
mod problem;
mod residual;
mod solution;
mod start;
mod storage;
mod work;

pub use imitation::Imitation;
use problem::{Form, Problem};
pub use residual::{column_residual, row_residual};
pub use solution::Solution;
use storage::Storage;
use work::{COLUMN_VECTORS, ROW_VECTORS, State, Work};

use crate::error::{check_at_least, check_at_most, check_len};
use crate::{Error, Real};

const DEFAULT_PASSES: u32 = 10_000;

/// When a solver stops, and where it starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The L1 error of the marginals at which to stop, as a share of the mass.
    /// `None` means 1e-5 in `f32` and 1e-9 in `f64`.
    pub tolerance: Option<f32>,
    /// The most passes over the matrix in this call, 10,000 by default. A failed
    /// [warm start](Self::warm_start) can add to a cap of that size or more.
    pub max_passes: u32,
    /// Whether to start from the last call's potentials, if it had as many columns. This suits a
    /// problem that changes a little from call to call.
    ///
    /// Unless `max_passes` is below its default, a warm start converges wherever a cold one does: after
    /// 1,000 passes it gives way to a cold start, and those passes do not count against the cap.
    pub warm_start: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { tolerance: None, max_passes: DEFAULT_PASSES, warm_start: false }
    }
}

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

/// Checks that the matrix suits the marginals, and that they fit a solver's capacity.
fn check_shape<E>(
    (name, matrix): (&'static str, &[E]),
    [a, b]: [&[E]; 2],
    [rows, columns]: [usize; 2],
) -> Result<(), Error> {
    for (argument, len, most) in [("a", a.len(), rows), ("b", b.len(), columns)] {
        check_at_least(argument, len, 1)?;
        check_at_most(argument, len, most)?;
    }
    check_len(name, matrix, a.len() * b.len())
}
