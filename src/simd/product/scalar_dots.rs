//! Tiles of dot products for a scalar FPU, which has many registers for numbers and few for pointers.
//!
//! A tile holds a short run of each of its rows of `a`, while one pointer walks down the rows of `b`.

use super::job::Product;
use crate::Real;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::opaque::opaque;
use crate::simd::arch::pair::Four;
use crate::simd::arch::portable::Scalar;
use crate::simd::arch::window::Whole;
use crate::target::HAS_FPU;

/// # Safety
/// `a` must have contiguous rows, and `b` contiguous columns.
#[inline]
pub(super) unsafe fn compute<T: Real>(product: &Product<'_, T>) {
    debug_assert!(product.a.across == 1 && product.b.down == 1);
    let mut row = product.rows.start;
    while const { HAS_FPU } && product.rows.end - row >= 4 {
        // SAFETY: four rows remain.
        unsafe { rows::<T, 4, 2>(product, row) };
        row += 4;
    }
    for row in row..product.rows.end {
        // SAFETY: the row is one of the product's.
        unsafe { rows::<T, 1, 4>(product, row) };
    }
}

/// Fills `ROWS` rows.
///
/// # Safety
/// As for [`compute`], and the rows must lie within the result.
#[inline(never)]
unsafe fn rows<T: Real, const ROWS: usize, const RUN: usize>(product: &Product<'_, T>, row: usize) {
    debug_assert!(product.rows.start <= row && row + ROWS <= product.rows.end);
    let mut column = 0;
    // SAFETY: the caller vouches for the rows, and the columns are counted here.
    unsafe {
        while HAS_FPU && product.columns - column >= 4 {
            Tile::<Four<Scalar<T>>, ROWS>::fill::<RUN>(product, row, column);
            column = opaque(column + 4);
        }
        while column < product.columns {
            Tile::<Scalar<T>, ROWS>::fill::<4>(product, row, column);
            column = opaque(column + 1);
        }
    }
}

/// `ROWS` rows of sums, as wide as `P`.
struct Tile<P: Lanes, const ROWS: usize> {
    a: *const P::Scalar,
    b: *const P::Scalar,
    strides: (usize, usize),
    left: usize,
    sums: [[P::Scalar; 4]; ROWS],
}

impl<T: Real, P: Lanes<Scalar = T>, const ROWS: usize> Tile<P, ROWS> {
    /// # Safety
    /// The tile must lie within the result.
    #[inline(always)]
    unsafe fn fill<const RUN: usize>(product: &Product<'_, T>, row: usize, column: usize) {
        let (a, b) = (product.a, product.b);
        let mut tile = Self {
            a: a.at(row, 0),
            b: b.at(0, column),
            strides: (a.down, b.across),
            left: product.depth,
            sums: [[T::ZERO; 4]; ROWS],
        };
        let mut lanes = [P::zero(); ROWS];
        // SAFETY: the caller vouches for the rows and columns, and `left` keeps each run within the depth.
        unsafe {
            let bias = product.bias::<P>(column, Whole);
            unroll!(i < ROWS => bias.store(tile.sums[i].as_mut_ptr()));
            tile.advance::<RUN>();
            tile.advance::<1>();
            unroll!(i < ROWS => lanes[i] = P::load(tile.sums[i].as_ptr()));
            product.finish(lanes, (row, column), Whole);
        }
    }

    /// Takes in runs of `RUN` values while that many are left.
    ///
    /// # Safety
    /// Each of the tile's rows of `a` and columns of `b` must have `left` values from its pointer on.
    #[inline(always)]
    unsafe fn advance<const RUN: usize>(&mut self) {
        while opaque(self.left) >= RUN {
            let (mut runs, mut a, mut b) = ([[T::ZERO; RUN]; ROWS], self.a, self.b);
            // SAFETY: the caller vouches for the rows, and a run is left in each.
            unsafe {
                unroll!(i < ROWS => {
                    a = if i == 0 { a } else { step(a, self.strides.0) };
                    runs[i] = a.cast::<[T; RUN]>().read();
                });
                unroll!(j < P::WIDTH => {
                    b = if j == 0 { b } else { step(b, self.strides.1) };
                    unroll!(k < RUN => unroll!(i < ROWS => self.sums[i][j] += runs[i][k] * *b.add(k)));
                });
            }
            self.skip(RUN);
        }
    }

    #[inline(always)]
    fn skip(&mut self, count: usize) {
        (self.a, self.b, self.left) = (step(self.a, count), step(self.b, count), self.left - count);
    }
}

#[inline(always)]
fn step<T>(pointer: *const T, by: usize) -> *const T {
    pointer.wrapping_add(by).map_addr(opaque)
}
