//! Borrowed matrices, and the raw views of them that tiles read.

use crate::error::{check_len, count_rows};
use crate::memory::{DebugUnwrap, area};
use crate::simd::arch::opaque::opaque;
use crate::target::CHAINS_ADDRESSES;
use crate::{Error, Real};

/// A matrix over a slice. Outside this module, its rows are always contiguous.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix<'a, T> {
    values: &'a [T],
    pub(super) rows: usize,
    pub(super) columns: usize,
    down: usize,
    across: usize,
}

impl<'a, T: Real> Matrix<'a, T> {
    #[inline]
    pub(crate) fn new(
        argument: &'static str,
        values: &'a [T],
        rows: usize,
        columns: usize,
    ) -> Result<Self, Error> {
        check_len(argument, values, area(rows, columns))?;
        Ok(Self { values, rows, columns, down: columns, across: 1 })
    }

    /// As many rows as `values` holds.
    #[inline]
    pub(crate) fn with_columns(
        argument: &'static str,
        values: &'a [T],
        columns: usize,
    ) -> Result<Self, Error> {
        let rows = count_rows(argument, values, columns)?;
        Ok(Self { values, rows, columns, down: columns, across: 1 })
    }

    #[inline]
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    /// At most the last `count` columns.
    #[inline]
    #[must_use]
    pub(crate) fn last_columns(self, count: usize) -> Self {
        let columns = count.min(self.columns);
        let skipped = if self.rows == 0 { 0 } else { self.columns - columns };
        Self { values: self.values.get(skipped..).debug_unwrap(), columns, ..self }
    }

    #[inline]
    #[must_use]
    pub(super) fn transposed(self) -> Self {
        Self {
            values: self.values,
            rows: self.columns,
            columns: self.rows,
            down: self.across,
            across: self.down,
        }
    }

    #[inline]
    pub(super) fn view(self) -> View<T> {
        View { start: self.values.as_ptr(), down: self.down, across: self.across }
    }
}

/// Strides count values.
#[derive(Clone, Copy)]
pub(super) struct View<T> {
    pub(super) start: *const T,
    pub(super) down: usize,
    pub(super) across: usize,
}

impl<T> View<T> {
    /// The address of a cell. It is in bounds only if the cell is.
    #[inline(always)]
    pub(super) fn at(&self, row: usize, column: usize) -> *const T {
        self.start.wrapping_add(row * self.down + column * self.across)
    }

    /// Whether this many rows fit the first-level cache together.
    #[inline(always)]
    pub(super) fn is_compact(&self, rows: usize) -> bool {
        self.down * size_of::<T>() * rows <= 32 * 1024
    }

    /// Whether the rows lie so that a column falls in one or two sets of the first-level cache.
    #[inline(always)]
    pub(super) fn is_aliased(&self) -> bool {
        (self.down * size_of::<T>()).is_multiple_of(2048)
    }

    /// The part below and to the right of a cell.
    #[inline(always)]
    pub(super) fn from(&self, row: usize, column: usize) -> Self {
        Self { start: self.at(row, column), ..*self }
    }

    #[inline(always)]
    pub(super) fn transposed(&self) -> Self {
        Self { start: self.start, down: self.across, across: self.down }
    }
}

/// A walk along `ROWS` rows of a view, up to 8, that stands at one column.
///
/// Left to itself, the x86-64 compiler reaches each row by adding the stride to the last row's
/// address, and that chain takes longer than a narrow tile's arithmetic. So each four rows get a
/// pointer that it cannot see through.
pub(super) struct Column<T, const ROWS: usize> {
    groups: [*const T; 2],
    offsets: [usize; 4],
    across: usize,
}

impl<T, const ROWS: usize> Column<T, ROWS> {
    #[inline(always)]
    pub(super) fn new(view: View<T>) -> Self {
        // An offset can wrap only if it belongs to a row that the tile does not have.
        let offset = |row: usize| view.down.wrapping_mul(row * size_of::<T>());
        let offsets = [0, offset(1), offset(2), Self::hide(offset(3))];
        let groups = [view.start, view.start.wrapping_byte_add(offset(4))];
        Self { groups, offsets, across: view.across }
    }

    #[inline(always)]
    pub(super) fn at(&self, row: usize) -> *const T {
        self.groups[row / 4].wrapping_byte_add(self.offsets[row % 4])
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        unroll!(i < ROWS.div_ceil(4) => {
            self.groups[i] = self.groups[i].wrapping_add(self.across).map_addr(Self::hide);
        });
    }

    #[inline(always)]
    fn hide(value: usize) -> usize {
        if CHAINS_ADDRESSES && ROWS > 2 { opaque(value) } else { value }
    }
}
