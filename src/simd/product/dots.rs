//! Tiles of dot products, in vector registers, for few rows and for thin layers.
//!
//! A tile that hangs over an edge repeats the last row or column, and stores only what is inside.

use super::{Product, opaque};
use crate::Real;
use crate::simd::dispatch::Backend;
use crate::simd::operand::{Window, for_each_window};
use crate::simd::pair::Four;
use crate::simd::{Kernel, Lanes, Scalar, Vector};

/// Needs `a.across == 1` and `b.down == 1`.
#[inline(always)]
pub(super) fn compute<T: Real>(product: &Product<'_, T>, backend: Backend) {
    let Some(token) = backend.native else { return super::scalar_dots::compute(product) };
    let (rows, columns) = (product.rows.len(), product.columns);
    if columns < 3 && rows > columns {
        token.run(Tiling::<T, 8, 1>(product));
    } else if rows < 3 && columns > 4 {
        token.run(Tiling::<T, 1, 8>(product));
    } else if rows < 3 {
        token.run(Tiling::<T, 1, 4>(product));
    } else {
        token.run(Tiling::<T, 3, 4>(product));
    }
}

/// Covers a product with tiles of one shape, which has one column or a multiple of four.
struct Tiling<'a, T, const ROWS: usize, const COLUMNS: usize>(&'a Product<'a, T>);

impl<T: Real, const ROWS: usize, const COLUMNS: usize> Kernel<T> for Tiling<'_, T, ROWS, COLUMNS> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        let product = &self.0.clone();
        let mut row = product.rows.start;
        while row < product.rows.end {
            let mut column = 0;
            while column < product.columns {
                (row, column) = (opaque(row), opaque(column));
                let tile = Tile::<V, ROWS, COLUMNS>::sum(product, row, column);
                tile.store(product, row, column);
                column += COLUMNS;
            }
            row += ROWS;
        }
    }
}

struct Tile<V: Vector, const ROWS: usize, const COLUMNS: usize> {
    a: [*const V::Scalar; ROWS],
    b: [*const V::Scalar; COLUMNS],
    sums: [[V; COLUMNS]; ROWS],
}

impl<T: Real, V: Vector<Scalar = T>, const ROWS: usize, const COLUMNS: usize>
    Tile<V, ROWS, COLUMNS>
{
    #[inline(always)]
    fn sum(product: &Product<'_, T>, row: usize, column: usize) -> Self {
        let (a, b) = (product.a, product.b);
        let mut tile =
            Self { a: [a.start; ROWS], b: [b.start; COLUMNS], sums: [[V::zero(); COLUMNS]; ROWS] };
        (tile.a[0], tile.b[0]) = (a.at(row, 0), b.at(0, column));
        let inside = (product.rows.end - row, product.columns - column);
        unroll!(i < ROWS - 1 => tile.a[i + 1] = tile.a[i].wrapping_add(if i + 1 < inside.0 { a.down } else { 0 }));
        unroll!(j < COLUMNS - 1 => tile.b[j + 1] = tile.b[j].wrapping_add(if j + 1 < inside.1 { b.across } else { 0 }));

        // SAFETY: each pointer starts `depth` contiguous values, and each step ends within them.
        for_each_window!(product.depth, |at, window| unsafe { tile.step(at, window) });
        tile
    }

    #[inline(always)]
    unsafe fn step(&mut self, at: usize, window: impl Window<V>) {
        let mut a = [V::zero(); ROWS];
        // SAFETY: the caller keeps the window within the depth.
        unsafe {
            unroll!(i < ROWS => a[i] = window.read(self.a[i].add(at)));
            unroll!(j < COLUMNS => {
                let b = window.read(self.b[j].add(at));
                unroll!(i < ROWS => self.sums[i][j] = a[i].mul_add(b, self.sums[i][j]));
            });
        }
    }

    #[inline(always)]
    fn store(&self, product: &Product<'_, T>, row: usize, column: usize) {
        let sums = self.sums.as_flattened();
        unroll!(group < ROWS * COLUMNS / 4 => {
            let first = 4 * group;
            let totals = V::sum_each([sums[first], sums[first + 1], sums[first + 2], sums[first + 3]]);
            let (row, column) = (row + first / COLUMNS, column + first % COLUMNS);
            let (rows, columns) = (product.rows.end.saturating_sub(row), product.columns.saturating_sub(column));
            // SAFETY: `rows` and `columns` count what lies within the result from here.
            unsafe {
                if COLUMNS == 1 && rows >= 4 {
                    let ([a, b, c, d], bias) = (totals, product.bias::<Scalar<T>>(column));
                    product.finish([Scalar(a) + bias, Scalar(b) + bias, Scalar(c) + bias, Scalar(d) + bias], row, column);
                } else if COLUMNS > 1 && rows > 0 && columns >= 4 {
                    product.finish([Four::<Scalar<T>>::load(totals.as_ptr()) + product.bias(column)], row, column);
                } else {
                    finish_edge(product, totals, (row, column), COLUMNS == 1);
                }
            }
        });
    }
}

/// Stores those of four sums, in a column or in a row, that lie within the result.
#[inline]
fn finish_edge<T: Real>(
    product: &Product<'_, T>,
    totals: [T; 4],
    (row, column): (usize, usize),
    downward: bool,
) {
    for (i, total) in totals.into_iter().enumerate() {
        let (row, column) = if downward { (row + i, column) } else { (row, column + i) };
        if row < product.rows.end && column < product.columns {
            // SAFETY: the cell is within the result.
            unsafe { product.finish([Scalar(total) + product.bias(column)], row, column) };
        }
    }
}
