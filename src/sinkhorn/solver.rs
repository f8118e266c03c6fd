//! The floating-point solvers, which hold the buffers.

use super::imitation::Imitation;
use super::options::Options;
use super::problem::{Form, Problem};
use super::solution::Solution;
use super::state::State;
use super::storage::{Storage, starts_of_rows};
use super::work::{COLUMN_VECTORS, ROW_VECTORS, Work};
use crate::error::{check_at_least, check_len};
use crate::memory::{self, DebugUnwrap, area};
use crate::{Error, Real};

/// The calls of both solvers, which differ only in where their buffers lie.
macro_rules! calls {
    () => {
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
            let problem = Problem::new(Form::Cost, cost, [a, b], epsilon, self.capacity())?;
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
            let problem = Problem::new(Form::Kernel, kernel, [a, b], T::ONE, self.capacity())?;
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
            let problem = Problem::new(Form::Cost, cost, [a, b], epsilon, self.capacity())?;
            self.work(a.len(), b.len()).iterate(&problem, iterations)
        }

        /// Goes on from where the last call stopped; after a cold start, exactly as if it had not.
        /// `matrix` must be the cost or kernel that was passed then.
        pub fn resume(
            &mut self,
            matrix: &[T],
            options: &Options,
        ) -> Result<Solution<'_, T>, Error> {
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

        /// Matches a rollout to a demonstration with uniform weights, and rewards step `i` of the rollout
        /// with `−scale·Σⱼ planᵢⱼ·costᵢⱼ`. `cost` has a row for each reward.
        ///
        /// For padded rollouts, call [`solve`](Self::solve) with weights of 0, then [`Solution::row_costs`].
        pub fn imitation_rewards(
            &mut self,
            rewards: &mut [T],
            cost: &[T],
            settings: &Imitation<T>,
        ) -> Result<Solution<'_, T>, Error> {
            let [rows, columns] = settings.check(rewards, cost, self.capacity())?;
            self.with_spare(rows, columns, |work, spare| {
                settings.reward(rewards, cost, work, spare)
            })
        }
    };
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

    calls!();

    /// The most rows and columns that a problem may have.
    pub const fn capacity(&self) -> [usize; 2] {
        [ROWS, COLS]
    }

    /// Lends a value for each row and each column, besides the buffers.
    fn with_spare<'s, R>(
        &'s mut self,
        rows: usize,
        columns: usize,
        call: impl FnOnce(Work<'s, T>, [&mut [T]; 2]) -> R,
    ) -> R {
        call(self.work(rows, columns), [&mut [T::ZERO; ROWS], &mut [T::ZERO; COLS]])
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

/// A [`Sinkhorn`] whose capacity is chosen at run time, over memory that the caller owns.
pub struct SliceSinkhorn<'a, T> {
    memory: Memory<&'a mut [T]>,
    state: State<T>,
}

memory::layout! {
    aligned struct Memory { matrix, column_vectors, row_vectors, spare_row, spare_column }
}

impl<'a, T: Real> SliceSinkhorn<'a, T> {
    /// The memory needed for problems of up to `rows` by `columns`.
    pub const fn memory_len(rows: usize, columns: usize) -> usize {
        Self::lens(rows, columns).len()
    }

    /// A solver that holds no solution yet.
    pub fn new(memory: &'a mut [T], rows: usize, columns: usize) -> Result<Self, Error> {
        check_at_least("rows", rows, 1)?;
        check_at_least("columns", columns, 1)?;
        Ok(Self { memory: Self::lens(rows, columns).carve(memory)?, state: State::EMPTY })
    }

    calls!();

    /// The most rows and columns that a problem may have.
    pub const fn capacity(&self) -> [usize; 2] {
        [self.memory.spare_column.len(), self.memory.spare_row.len()]
    }

    const fn lens(rows: usize, columns: usize) -> Memory<usize> {
        Memory {
            matrix: area(rows, columns),
            column_vectors: area(COLUMN_VECTORS, columns),
            row_vectors: area(ROW_VECTORS, rows),
            spare_row: columns,
            spare_column: rows,
        }
    }

    fn with_spare<'s, R>(
        &'s mut self,
        rows: usize,
        columns: usize,
        call: impl FnOnce(Work<'s, T>, [&mut [T]; 2]) -> R,
    ) -> R {
        let Memory { matrix, column_vectors, row_vectors, spare_row, spare_column } =
            &mut self.memory;
        let work = Work::new(
            &mut self.state,
            matrix.get_mut(..rows * columns).debug_unwrap(),
            starts_of_rows(column_vectors, columns),
            starts_of_rows(row_vectors, rows),
        );
        call(work, [spare_column, spare_row])
    }

    fn work(&mut self, rows: usize, columns: usize) -> Work<'_, T> {
        self.with_spare(rows, columns, |work, _| work)
    }
}

impl<T> core::fmt::Debug for SliceSinkhorn<'_, T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SliceSinkhorn").field("shape", &self.state.shape).finish_non_exhaustive()
    }
}
