//! Tiles that multiply a row of `b` by one value of `a` for each of their rows.
//!
//! No sum is ever split, so the last columns need no mask: their tile moves left until it fits, and
//! writes some values a second time.

use super::matrix::View;
use super::{Finish, Packed, Product};
use crate::Real;
use crate::simd::pair::Eight;
use crate::simd::threads::Shared;
use crate::simd::{Kernel, Lanes, Vector};

/// Reads `b` where it lies. Needs `b.across == 1` and at least a register of columns.
pub(super) struct Direct<'a, T>(pub(super) &'a Product<'a, T>);

/// Transposes `b` a panel at a time. Needs `b.down == 1`, at least a register of columns, and a
/// depth at which a panel fits in [`Packed`].
pub(super) struct Packing<'a, T>(pub(super) &'a Product<'a, T>);

/// Computes the transposed product, for a result narrower than a register. Needs `a.down == 1`, at
/// least a register of rows, and a plain finish.
pub(super) struct Transposed<'a, T>(pub(super) &'a Product<'a, T>);

impl<T: Real> Kernel<T> for Direct<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        let product = self.0;
        // Few rows leave a panel with too few sums to hide the adder's latency.
        if product.rows.len() < 3 && product.columns >= Eight::<V>::WIDTH {
            for row in product.rows.clone() {
                let mut column = 0;
                while column < product.columns {
                    column = column.min(product.columns - Eight::<V>::WIDTH);
                    // SAFETY: the tile is within the result, and `b`'s rows are contiguous.
                    unsafe { tile::<Eight<V>, 1>(product, product.b.from(0, column), row, column) };
                    column += Eight::<V>::WIDTH;
                }
            }
            return;
        }
        let mut column = 0;
        while let Some((start, width)) = next_panel::<V>(&mut column, product.columns) {
            V::enter(Panel { product, b: product.b.from(0, start), column: start, width });
        }
    }
}

impl<T: Real> Kernel<T> for Packing<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        let (product, mut column, mut packed) = (self.0, 0, Packed::new());
        let packed = packed.start();
        while let Some((start, width)) = next_panel::<V>(&mut column, product.columns) {
            // SAFETY: the panel is within `b`, and fits in `packed`.
            unsafe { pack::<V>(packed, product.b.from(0, start), product.depth, width) };
            let b = View { start: packed, down: width, across: 1 };
            V::enter(Panel { product, b, column: start, width });
        }
    }
}

impl<T: Real> Kernel<T> for Transposed<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        const GROUP: usize = 256;
        let (product, mut packed) = (self.0, Packed::new());
        let (packed, mut row) = (packed.start::<T>(), product.rows.start);
        while row < product.rows.end {
            row = row.min(product.rows.end - V::WIDTH);
            let count = GROUP.min(product.rows.end - row);
            V::enter(Direct(&Product {
                out: Shared(packed),
                a: product.b.transposed(),
                b: product.a.from(row, 0).transposed(),
                transposed: false,
                finish: Finish::Plain,
                rows: 0..product.columns,
                depth: product.depth,
                columns: count,
            }));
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
}

/// The start and width of the next panel: a whole one, or one register where that wastes less.
#[inline(always)]
fn next_panel<V: Vector>(done: &mut usize, columns: usize) -> Option<(usize, usize)> {
    if *done == columns {
        return None;
    }
    let whole = columns >= V::Panel::WIDTH && 2 * (columns - *done) > V::Panel::WIDTH;
    let width = if whole { V::Panel::WIDTH } else { V::WIDTH };
    let start = (*done).min(columns - width);
    *done = start + width;
    Some((start, width))
}

/// Copies `depth` rows of `width` values from a view whose columns are contiguous.
///
/// # Safety
/// Both sides must be in bounds, and `width` a multiple of the register's.
#[inline(always)]
unsafe fn pack<V: Vector>(to: *mut V::Scalar, from: View<V::Scalar>, depth: usize, width: usize) {
    for column in (0..width).step_by(V::WIDTH) {
        // SAFETY: every cell is above `depth` and left of `width`.
        unsafe {
            if depth < V::WIDTH {
                for row in 0..depth {
                    unroll!(i < V::WIDTH => *to.add(row * width + column + i) = *from.at(row, column + i));
                }
                continue;
            }
            for row in (0..depth).step_by(V::WIDTH) {
                let row = row.min(depth - V::WIDTH);
                V::transpose(
                    to.add(row * width + column),
                    width,
                    from.at(row, column),
                    from.across,
                );
            }
        }
    }
}

/// `width` columns of the result, from `column` on. `b` starts at them and has contiguous rows.
struct Panel<'a, T> {
    product: &'a Product<'a, T>,
    b: View<T>,
    column: usize,
    width: usize,
}

impl<T: Real> Kernel<T> for Panel<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        if self.width == V::WIDTH { self.descend::<V, V>() } else { self.descend::<V, V::Panel>() }
    }
}

impl<T: Real> Panel<'_, T> {
    #[inline(always)]
    fn descend<V: Vector, P: Lanes<Scalar = T>>(&self) {
        // A copy, so that stores to the result cannot be taken to change it.
        let product = &Product { rows: self.product.rows.clone(), ..*self.product };
        let mut row = product.rows.start;
        if const { V::TILE_ROWS >= 6 } {
            self.tiles::<P, 6>(product, &mut row);
        }
        self.tiles::<P, 4>(product, &mut row);
        if const { V::WIDTH > 1 } {
            self.tiles::<P, 2>(product, &mut row);
        }
        self.tiles::<P, 1>(product, &mut row);
    }

    #[inline(always)]
    fn tiles<P: Lanes<Scalar = T>, const ROWS: usize>(
        &self,
        product: &Product<'_, T>,
        row: &mut usize,
    ) {
        while product.rows.end - *row >= ROWS {
            // SAFETY: `ROWS` rows remain, and the panel is as wide as `P`.
            unsafe { tile::<P, ROWS>(product, self.b, *row, self.column) };
            *row += ROWS;
        }
    }
}

/// # Safety
/// The tile must lie within the result, and `b` must have `depth` contiguous rows of `P::WIDTH`.
#[inline(always)]
unsafe fn tile<P: Lanes, const ROWS: usize>(
    product: &Product<'_, P::Scalar>,
    b: View<P::Scalar>,
    row: usize,
    column: usize,
) {
    let mut sums = [P::zero(); ROWS];
    let (mut a, mut b_row) = (product.a.from(row, 0), b.start);
    // SAFETY: the caller vouches for every cell that is read or written.
    unsafe {
        for _ in 0..product.depth {
            let lanes = P::load(b_row);
            unroll!(i < ROWS => sums[i] = P::splat(*a.at(i, 0)).mul_add(lanes, sums[i]));
            (a, b_row) = (a.from(0, 1), b_row.wrapping_add(b.down));
        }
        product.finish(sums, row, column);
    }
}
