//! Tiles of dot products, in vector registers, for few rows and for thin layers.
//!
//! The last tile moves back until it fits. Where a tile is wider than the whole result, it repeats the
//! last column, and stores only what is inside.

use super::dot_tile::DotTile;
use super::job::Product;
use super::{scalar_dots, streams};
use crate::Real;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::opaque::opaque;
use crate::simd::arch::pair::Four;
use crate::simd::arch::portable::Scalar;
use crate::simd::arch::register::{Kernel, Vector};
use crate::simd::arch::window::Whole;
use crate::target::{IS_WASM, inline_except_in_wasm};

/// # Safety
/// `a` must have contiguous rows, and `b` contiguous columns.
#[inline(always)]
pub(super) unsafe fn compute<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.a.across == 1 && product.b.down == 1);
    let Some(token) = backend.native else {
        // SAFETY: the caller vouches for the strides.
        return unsafe { scalar_dots::compute(product) };
    };
    match (product.rows.len(), product.columns) {
        // SAFETY: the product suits, and the caller vouches for the strides.
        _ if streams::suit(product) => unsafe { streams::compute(product, backend) },
        (8.., ..3) => token.run(Tiling::<T, 8, 1>(product)),
        (..3, 8..) if !IS_WASM => token.run(Tiling::<T, 1, 8>(product)),
        (..3, _) => token.run(Tiling::<T, 1, 4>(product)),
        _ => token.run(Tiling::<T, 3, 4>(product)),
    }
}

/// Covers a product with tiles of one shape: one column or a multiple of four, and no more rows than
/// the product has. Only a tile of four columns may be wider than the product.
struct Tiling<'a, T, const ROWS: usize, const COLUMNS: usize>(&'a Product<'a, T>);

impl<T: Real, const ROWS: usize, const COLUMNS: usize> Kernel<T> for Tiling<'_, T, ROWS, COLUMNS> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        let product = &self.0.clone();
        debug_assert!(product.rows.len() >= ROWS && (COLUMNS == 4 || product.columns >= COLUMNS));
        let mut row = product.rows.start;
        while row < product.rows.end {
            row = row.min(product.rows.end - ROWS);
            let mut column = 0;
            while column < product.columns {
                column = column.min(product.columns.saturating_sub(COLUMNS));
                (row, column) = (opaque(row), opaque(column));
                // SAFETY: the tile has moved back until it fits, or until it starts at the first column.
                unsafe { Self::store(product, &Self::sum::<V>(product, row, column), row, column) };
                column += COLUMNS;
            }
            row += ROWS;
        }
    }
}

impl<T: Real, const ROWS: usize, const COLUMNS: usize> Tiling<'_, T, ROWS, COLUMNS> {
    /// # Safety
    /// The tile must lie within the result, or have four columns and start at the first.
    #[inline(always)]
    unsafe fn sum<V: Vector<Scalar = T>>(
        product: &Product<'_, T>,
        row: usize,
        column: usize,
    ) -> DotTile<V, ROWS, COLUMNS, 1> {
        let (mut a, mut b) = ([product.a.start; ROWS], [product.b.start; COLUMNS]);
        (a[0], b[0]) = (product.a.at(row, 0), product.b.at(0, column));
        unroll!(i < ROWS - 1 => a[i + 1] = a[i].wrapping_add(product.a.down));
        unroll!(j < COLUMNS - 1 => {
            let inside = COLUMNS != 4 || j + 1 < product.columns;
            b[j + 1] = b[j].wrapping_add(if inside { product.b.across } else { 0 });
        });
        // SAFETY: each pointer starts `depth` contiguous values.
        unsafe { DotTile::sum(a, b, product.depth) }
    }

    /// # Safety
    /// As for [`sum`](Self::sum).
    #[inline(always)]
    unsafe fn store<V: Vector<Scalar = T>>(
        product: &Product<'_, T>,
        tile: &DotTile<V, ROWS, COLUMNS, 1>,
        row: usize,
        column: usize,
    ) {
        unroll!(group < ROWS * COLUMNS / 4 => {
            let (first, totals) = (4 * group, tile.totals(4 * group));
            let at @ (_, column) = (row + first / COLUMNS, column + first % COLUMNS);
            // SAFETY: the tile's rows lie within the result, and so do the columns that each window covers.
            unsafe {
                if COLUMNS == 1 {
                    let ([a, b, c, d], bias) = (totals, product.bias::<Scalar<T>>(column, Whole));
                    product.finish([Scalar(a) + bias, Scalar(b) + bias, Scalar(c) + bias, Scalar(d) + bias], at, Whole);
                } else if COLUMNS > 4 || product.columns >= 4 {
                    product.finish([Four::<Scalar<T>>::load(totals.as_ptr()) + product.bias(column, Whole)], at, Whole);
                } else {
                    finish_narrow(product, totals, at.0);
                }
            }
        });
    }
}

inline_except_in_wasm! {
    /// Stores a row of a result that has under four columns.
    ///
    /// # Safety
    /// The row must lie within the result.
    unsafe fn finish_narrow<T: Real>(product: &Product<'_, T>, totals: [T; 4], row: usize) {
        unroll!(column < 3 => if column < product.columns {
            // SAFETY: the cell is within the result.
            unsafe { product.finish_one(totals[column], (row, column)) };
        });
    }
}
