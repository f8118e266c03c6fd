//! Products whose result is narrower than a register, recast so that their lanes are full.

use super::matrix::View;
use super::pack::Packed;
use super::{Finish, Product, dots};
use crate::Real;
use crate::simd::dispatch::Backend;
use crate::simd::threads::Shared;

/// Transposes `b`, then takes dot products. Needs `a.across == 1`, and all of `b` to fit in [`Packed`].
#[inline(never)]
pub(super) fn by_dots<T: Real>(product: &Product<'_, T>, backend: Backend) {
    let mut packed = Packed::new();
    let packed = packed.start::<T>();
    for column in 0..product.columns {
        for row in 0..product.depth {
            // SAFETY: the cell is within `b`, all of which fits in `packed`.
            unsafe { *packed.add(column * product.depth + row) = *product.b.at(row, column) };
        }
    }
    let b = View { start: packed.cast_const(), down: 1, across: product.depth };
    dots::compute(&Product { b, ..product.clone() }, backend);
}

/// Computes the transposed product. Needs `a.down == 1`, a register of rows, and a plain finish.
#[inline(never)]
pub(super) fn by_transposing<T: Real>(product: &Product<'_, T>, backend: Backend) {
    const GROUP: usize = 256;
    let mut packed = Packed::new();
    let (packed, mut row) = (packed.start::<T>(), product.rows.start);
    while row < product.rows.end {
        row = row.min(product.rows.end - backend.width::<T>());
        let count = GROUP.min(product.rows.end - row);
        let transposed = Product {
            out: Shared(packed),
            a: product.b.transposed(),
            b: product.a.from(row, 0).transposed(),
            finish: Finish::Plain,
            rows: 0..product.columns,
            depth: product.depth,
            columns: count,
        };
        transposed.compute_in_place(backend);
        for column in 0..product.columns {
            for i in 0..count {
                // SAFETY: `packed` holds `columns` rows of `count`, which is under 8 × 256 values.
                unsafe {
                    *product.out.0.add((row + i) * product.columns + column) =
                        *packed.add(column * count + i)
                };
            }
        }
        row += count;
    }
}
