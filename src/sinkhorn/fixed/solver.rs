//! The integer solvers, which hold the buffers.

use super::options::Options;
use super::problem::Problem;
use super::solution::Solution;
use super::work::{State, Work};
use crate::Error;
use crate::error::check_at_least;
use crate::memory::{self, DebugUnwrap, area};
use crate::sinkhorn::storage::{Storage, starts_of_rows};

/// The calls of both solvers, which differ only in where their buffers lie.
macro_rules! calls {
    () => {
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
            let problem = Problem::new(cost, [a, b], Some(epsilon), self.capacity())?;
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
            let problem = Problem::new(kernel, [a, b], None, self.capacity())?;
            self.work(a.len(), b.len()).solve(&problem, options)
        }

        /// The last call's plan, even if it ran out of passes. See [`Solution::stage`].
        pub fn solution(&mut self) -> Result<Solution<'_>, Error> {
            match self.state.shape {
                [0, _] => Err(Error::NoSolution),
                [rows, columns] => Ok(self.work(rows, columns).into_solution()),
            }
        }
    };
}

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

    calls!();

    /// The most rows and columns that a problem may have.
    pub const fn capacity(&self) -> [usize; 2] {
        [ROWS, COLS]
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

/// A [`Sinkhorn`] whose capacity is chosen at run time, over memory that the caller owns.
pub struct SliceSinkhorn<'a> {
    words: Words<&'a mut [u32]>,
    potentials: &'a mut [i64],
    state: State,
}

memory::layout! {
    packed struct Words { shares, links, a, masses }
}

impl<'a> SliceSinkhorn<'a> {
    /// The lengths of the two slices that problems of up to `rows` by `columns` need.
    pub const fn memory_lens(rows: usize, columns: usize) -> [usize; 2] {
        [Self::lens(rows, columns).len(), area(3, columns)]
    }

    /// A solver that holds no solution yet.
    pub fn new(
        words: &'a mut [u32],
        potentials: &'a mut [i64],
        rows: usize,
        columns: usize,
    ) -> Result<Self, Error> {
        check_at_least("rows", rows, 1)?;
        check_at_least("columns", columns, 1)?;
        Ok(Self {
            words: Self::lens(rows, columns).carve(words)?,
            potentials: memory::first("potentials", potentials, area(3, columns))?,
            state: State::EMPTY,
        })
    }

    calls!();

    /// The most rows and columns that a problem may have.
    pub const fn capacity(&self) -> [usize; 2] {
        [self.words.a.len(), self.words.masses.len() / 3]
    }

    const fn lens(rows: usize, columns: usize) -> Words<usize> {
        let (shares, links) = (area(rows, columns), area(columns, columns));
        Words { shares, links, a: rows, masses: area(3, columns) }
    }

    fn work(&mut self, rows: usize, columns: usize) -> Work<'_> {
        let Words { shares, links, a, masses } = &mut self.words;
        let [b, c, leaks] = starts_of_rows(masses, columns);
        let [g, step, x] = starts_of_rows(self.potentials, columns);
        Work {
            state: &mut self.state,
            shares: shares.get_mut(..rows * columns).debug_unwrap(),
            links: links.get_mut(..columns * columns).debug_unwrap(),
            a: a.get_mut(..rows).debug_unwrap(),
            b,
            c,
            leaks,
            g,
            step,
            x,
        }
    }
}

impl core::fmt::Debug for SliceSinkhorn<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("SliceSinkhorn").field("shape", &self.state.shape).finish_non_exhaustive()
    }
}
