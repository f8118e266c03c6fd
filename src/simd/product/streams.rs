//! A matrix that is too large for the first-level cache, times one or two vectors.
//!
//! The time goes to fetching the matrix. A tile therefore takes runs that lie far apart, and the next
//! tile takes the runs right after those: each pointer then moves in one unbroken stream, which the
//! prefetcher follows much better than neighbouring runs read side by side.

use super::dot_tile::DotTile;
use super::job::Product;
use crate::Real;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::opaque::opaque;
use crate::simd::arch::register::{Lanewise, Register};
use crate::simd::arch::window::{Window, for_each_window};
use crate::target::CODE_IS_CHEAP;

const LEAST_BYTES: usize = 40 * 1024;
/// Shorter runs do not repay storing their results one by one.
const LEAST_RUN_BYTES: usize = 512;

#[inline(always)]
pub(super) fn suit<T>(product: &Product<'_, T>) -> bool {
    let (rows, run_bytes) = (product.rows.len(), product.depth * size_of::<T>());
    CODE_IS_CHEAP
        && run_bytes >= LEAST_RUN_BYTES
        && rows.min(product.columns) < 3
        && rows.max(product.columns) >= 8
        && rows.max(product.columns) * run_bytes >= LEAST_BYTES
}

/// # Safety
/// `a` must have contiguous rows, `b` contiguous columns, and the product must [`suit`].
#[inline(always)]
pub(super) unsafe fn compute<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.a.across == 1 && product.b.down == 1 && suit(product));
    backend.run_lanewise(Streams(product));
}

struct Streams<'a, T>(&'a Product<'a, T>);

impl<T: Real> Streams<'_, T> {
    #[inline(always)]
    fn cover<V: Register<Scalar = T>, const STREAMS: usize, const PARTS: usize>(self) {
        let product = &self.0.clone();
        let (top, rows) = (product.rows.start, product.rows.len());
        let (a, b) = ((product.a.from(top, 0), rows), (product.b.transposed(), product.columns));
        let a_is_matrix = rows > product.columns;
        let ((matrix, runs), (vectors, count)) = if a_is_matrix { (a, b) } else { (b, a) };
        let (run_step, vector_step) =
            if a_is_matrix { (product.columns, 1) } else { (1, product.columns) };
        // The last streams move back until they fit, and repeat some runs.
        let (length, mut firsts) = (runs.div_ceil(STREAMS), [0; STREAMS]);
        unroll!(i < STREAMS => firsts[i] = (i * length).min(runs - length));
        for step in 0..length {
            let mut starts = [matrix.start; STREAMS];
            unroll!(i < STREAMS => starts[i] = matrix.at(firsts[i], 0).wrapping_add(opaque(step * matrix.down)));
            for vector in 0..count {
                // SAFETY: each pointer starts `depth` contiguous values, and each cell is in the result.
                unsafe {
                    let out = product.out.0.add(opaque(
                        top * product.columns + step * run_step + vector * vector_step,
                    ));
                    let tile = DotTile::<V, 1, STREAMS, PARTS>::sum(
                        [vectors.at(vector, 0)],
                        starts,
                        product.depth,
                    );
                    unroll!(group < STREAMS / 4 => {
                        let totals = tile.totals(4 * group);
                        unroll!(i < 4 => *out.add(firsts[4 * group + i] * run_step) = totals[i]);
                    });
                }
            }
        }
        // SAFETY: every sum has been stored.
        unsafe { Self::finish::<V>(product, a_is_matrix) };
    }

    /// Adds the bias to the stored sums, and finishes them.
    ///
    /// # Safety
    /// Every cell of the product's rows must have been written.
    #[inline(always)]
    unsafe fn finish<V: Register<Scalar = T>>(product: &Product<'_, T>, narrow: bool) {
        debug_assert!(!narrow || product.columns <= 2);
        for row in product.rows.clone() {
            // SAFETY: the cells are within the result, and hold the sums.
            unsafe {
                let sums = product.out.0.add(row * product.columns);
                if narrow {
                    unroll!(column < 2 => if column < product.columns { product.finish_one(*sums.add(column), (row, column)) });
                } else {
                    for_each_window!(product.columns, |at, window| {
                        let sums: V = window.read(sums.add(at));
                        product.finish([sums + product.bias(at, window)], (row, at), window);
                    });
                }
            }
        }
    }
}

impl<T: Real> Lanewise<T> for Streams<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        // Pairs of 256-bit registers sum in the order that 512-bit ones do.
        if const { size_of::<V>() == 32 } {
            self.cover::<V, 4, 2>()
        } else {
            self.cover::<V, 8, 1>()
        }
    }
}
