//! A solver's buffers. Only these few lines are compiled for each capacity.

use heapless::Vec;

use crate::memory::{DebugUnwrap, Rows};
use crate::target::LineAligned;

const PADDING: usize = (align_of::<LineAligned>() / size_of::<usize>()).saturating_sub(1);

/// Up to `ROWS` rows of `COLS`. Rows are written when first used, so a new one is all zero bits.
#[repr(C)]
pub(super) struct Storage<T, const ROWS: usize, const COLS: usize> {
    _start: LineAligned,
    /// With the vector's length, this fills a cache line, so that the values start on the next.
    _padding: [usize; PADDING],
    rows: Vec<[T; COLS], ROWS>,
}

impl<T: Copy + Default, const ROWS: usize, const COLS: usize> Storage<T, ROWS, COLS> {
    pub(super) const fn new() -> Self {
        Self { _start: LineAligned, _padding: [0; PADDING], rows: Vec::new() }
    }

    /// The first `len` values, taken as one run. They keep what was last written there.
    pub(super) fn first(&mut self, len: usize) -> &mut [T] {
        while self.rows.len() * COLS < len && self.rows.push([T::default(); COLS]).is_ok() {}
        self.rows.as_flattened_mut().get_mut(..len).debug_unwrap()
    }

    /// The first `len` values of each row.
    pub(super) fn rows(&mut self, len: usize) -> [&mut [T]; ROWS] {
        starts_of_rows(self.first(ROWS * COLS), len)
    }
}

/// Divides `values` into `N` rows, and gives the first `len` values of each.
#[inline]
pub(super) fn starts_of_rows<T, const N: usize>(values: &mut [T], len: usize) -> [&mut [T]; N] {
    let mut rows = values.rows_mut(values.len().checked_div(N).unwrap_or(0));
    core::array::from_fn(|_| rows.next().and_then(|row| row.get_mut(..len)).debug_unwrap())
}
