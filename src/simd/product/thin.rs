//! Products whose result is narrow, recast so that their lanes are full.

use core::slice::{from_raw_parts, from_raw_parts_mut};

use super::job::{Finish, Product};
use super::matrix::View;
use super::pack::Packed;
use super::{dots, unpacked};
use crate::Real;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::threads::Shared;
use crate::simd::copy::transpose::transpose;
use crate::target::CODE_IS_CHEAP;

/// Transposes `b`, then takes dot products.
///
/// # Safety
/// `a` must have contiguous rows, and all of `b` must fit in [`Packed`].
#[inline(never)]
pub(super) unsafe fn by_dots<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.a.across == 1 && product.depth * product.columns <= Packed::room::<T>());
    let mut packed = Packed::new();
    let packed = packed.start::<T>();
    for column in 0..product.columns {
        for row in 0..product.depth {
            // SAFETY: the cell is within `b`, all of which fits in `packed`.
            unsafe { *packed.add(column * product.depth + row) = *product.b.at(row, column) };
        }
    }
    let b = View { start: packed.cast_const(), down: 1, across: product.depth };
    // SAFETY: the packed columns are contiguous, and the caller vouches for `a`.
    unsafe { dots::compute(&Product { b, ..product.clone() }, backend) };
}

/// Whether the transposed product leaves so many fewer of `lanes` empty that it repays transposing
/// the result back.
#[inline(always)]
pub(super) fn gains_by_transposing<T: Real>(product: &Product<'_, T>, lanes: usize) -> bool {
    let (rows, columns, depth) = (product.rows.len(), product.columns, product.depth);
    let narrow = columns <= 3 * lanes && rows >= 2 * lanes && depth >= 32;
    CODE_IS_CHEAP && narrow && {
        let (direct, transposed) = (rows * columns.div_ceil(lanes), columns * rows.div_ceil(lanes));
        // Reading `a` unpacked costs about an eighth more, and moving a value about three multiply-adds.
        depth.saturating_mul(direct.saturating_sub(transposed * 9 / 8)) > 3 * rows * columns
    }
}

/// Computes the transposed product. The finish must be plain.
///
/// # Safety
/// `a` must have contiguous columns. The result must have at least a register of rows, and at most
/// three of the widest registers of columns.
#[inline(never)]
pub(super) unsafe fn by_transposing<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.a.down == 1 && matches!(product.finish, Finish::Plain));
    debug_assert!(product.rows.len() >= backend.width::<T>());
    debug_assert!(product.columns <= 3 * backend.widest::<T>());
    // As many rows as fit, in whole panels. The limit on columns leaves room for two.
    let group = (Packed::room::<T>() / product.columns.max(1)).min(256) / 32 * 32;
    let mut packed = Packed::new();
    let (packed, mut row) = (packed.start::<T>(), product.rows.start);
    while row < product.rows.end {
        row = row.min(product.rows.end - backend.width::<T>());
        let count = group.min(product.rows.end - row);
        let transposed = Product {
            out: Shared(packed),
            a: product.b.transposed(),
            b: product.a.from(row, 0).transposed(),
            finish: Finish::Plain,
            rows: 0..product.columns,
            depth: product.depth,
            columns: count,
        };
        // SAFETY: its `b` is `a` transposed, and `count` is at least a register.
        unsafe { unpacked::compute(&transposed, backend) };
        let len = count * product.columns;
        // SAFETY: these rows of the result are this thread's own, and `packed` holds as many values.
        let (out, packed) = unsafe {
            (
                from_raw_parts_mut(product.out.0.add(row * product.columns), len),
                from_raw_parts(packed, len),
            )
        };
        transpose(out, packed, product.columns);
        row += count;
    }
}
