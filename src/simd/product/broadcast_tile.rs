//! The tile that multiplies a row of `b` by one value of `a` for each of its rows.
//!
//! Each sum adds its terms in order, so every tile shape and register width gives the same bits.

use super::job::Product;
use super::matrix::{Column, View};
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::window::Window;
use crate::target::IS_WASM;

/// # Safety
/// The tile must lie within the result, and `b` must have `depth` contiguous rows that hold its window.
#[inline(always)]
pub(super) unsafe fn tile<P: Lanes, const ROWS: usize>(
    product: &Product<'_, P::Scalar>,
    b: View<P::Scalar>,
    (row, column): (usize, usize),
    [in_b, in_out]: [impl Window<P>; 2],
    resume: bool,
) {
    // SAFETY: the caller vouches for every cell that is read or written.
    unsafe {
        // A repeat expression would be a loop at `opt-level = "s"`.
        let (mut sums, bias) = ([P::zero(); ROWS], product.bias::<P>(column, in_out));
        unroll!(i < ROWS => sums[i] = bias);
        if resume {
            unroll!(i < ROWS => sums[i] = in_out.read(product.out.0.add((row + i) * product.columns + column)));
        }
        let a = product.a.from(row, 0);
        // A WebAssembly engine spends much of a short turn on addresses and on checking its stack.
        // One of `a`'s strides is always 1.
        if const { IS_WASM && ROWS == 4 && size_of::<P>() == 32 } {
            if a.across == 1 {
                accumulate::<P, ROWS, 4>(
                    &mut sums,
                    View { across: 1, ..a },
                    b,
                    in_b,
                    product.depth,
                );
            } else {
                accumulate::<P, ROWS, 4>(&mut sums, View { down: 1, ..a }, b, in_b, product.depth);
            }
        } else {
            accumulate::<P, ROWS, 1>(&mut sums, a, b, in_b, product.depth);
        }
        product.finish(sums, (row, column), in_out);
    }
}

/// Adds `a·b` to the sums, `STEPS` rows of `b` in each turn of the loop.
///
/// # Safety
/// `a` must have `ROWS` rows of `depth` values, and `b` as many contiguous rows that hold the window.
#[inline(always)]
unsafe fn accumulate<P: Lanes, const ROWS: usize, const STEPS: usize>(
    sums: &mut [P; ROWS],
    a: View<P::Scalar>,
    b: View<P::Scalar>,
    window: impl Window<P>,
    mut depth: usize,
) {
    let (mut a, mut b_row) = (Column::<_, ROWS>::new(a), b.start);
    while depth > 0 {
        unroll!(step < STEPS => {
            // SAFETY: the caller vouches for this column of `a` and this row of `b`.
            unsafe {
                let lanes = window.read(b_row);
                unroll!(i < ROWS => sums[i] = P::splat(*a.at(i)).mul_add(lanes, sums[i]));
            }
            a.advance();
            b_row = b_row.wrapping_add(b.down);
            if STEPS > 1 && depth == step + 1 {
                return;
            }
        });
        depth -= STEPS;
    }
}
