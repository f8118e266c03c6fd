//! Tiles that multiply a row of `b` by one value of `a` for each of their rows.
//!
//! Each sum adds its terms in order, so every tile shape and register width gives the same bits.
//! The last columns need no mask: their tile moves left until it fits, and writes some values twice.

use super::matrix::View;
use super::pack::{Packed, pack};
use super::{Finish, Product, opaque};
use crate::Real;
use crate::simd::dispatch::Lanewise;
use crate::simd::lanes::{Lanes, Register};
use crate::simd::pair::{Eight, Four};
use crate::simd::portable::HAS_FPU;

/// Reads `b` where it lies. Needs `b.across == 1`, and at least a register of columns.
pub(super) struct Direct<'a, T>(pub(super) &'a Product<'a, T>);

/// Copies `b` a panel at a time into aligned, contiguous rows. Needs at least a register of columns.
pub(super) struct Packing<'a, T>(pub(super) &'a Product<'a, T>);

/// Finishes one row before the next, for a product with few rows or little depth. Needs what
/// [`Direct`] needs.
pub(super) struct ByRows<'a, T>(pub(super) &'a Product<'a, T>);

impl<T: Real> Lanewise<T> for ByRows<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        // One row needs many registers of sums to hide the adder's latency.
        let product = &self.0.clone();
        match product.columns / V::WIDTH {
            8.. if HAS_FPU => by_rows::<Eight<V>>(product),
            4.. if HAS_FPU => by_rows::<Four<V>>(product),
            _ => by_rows::<V>(product),
        }
    }
}

#[inline(always)]
fn by_rows<P: Lanes>(product: &Product<'_, P::Scalar>) {
    for row in product.rows.clone() {
        let mut column = 0;
        while column < product.columns {
            column = column.min(product.columns - P::WIDTH);
            // SAFETY: the tile is within the result, and `b`'s rows are contiguous.
            unsafe { tile::<P, 1>(product, product.b.from(0, column), (row, column), false) };
            column += P::WIDTH;
        }
    }
}

impl<T: Real> Lanewise<T> for Direct<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, mut done) = (self.0, 0);
        while let Some((column, width)) = next_panel::<V>(&mut done, product.columns) {
            V::enter_lanewise(Panel {
                product,
                b: product.b.from(0, column),
                column,
                width,
                resume: false,
            });
        }
    }
}

impl<T: Real> Lanewise<T> for Packing<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (whole, mut done, mut packed) = (self.0, 0, Packed::new());
        let (packed, most) = (packed.start(), Packed::room::<T>() / V::Panel::WIDTH);
        while let Some((column, width)) = next_panel::<V>(&mut done, whole.columns) {
            // A deep product goes in layers, and each takes up the sums that the last one stored.
            let mut start = 0;
            loop {
                let depth = most.min(whole.depth - start);
                let last = start + depth == whole.depth;
                // SAFETY: the layer is within `b`, and fits in `packed`.
                unsafe { pack::<V>(packed, whole.b.from(start, column), depth, width) };
                let finish = match whole.finish {
                    finish if last => finish,
                    Finish::Bias { bias, .. } => Finish::Bias { bias, relu: false },
                    _ => Finish::Plain,
                };
                let product =
                    &Product { a: whole.a.from(0, start), depth, finish, ..whole.clone() };
                let b = View { start: packed, down: width, across: 1 };
                V::enter_lanewise(Panel { product, b, column, width, resume: start > 0 });
                if last {
                    break;
                }
                start += depth;
            }
        }
    }
}

/// The start and width of the next panel: a whole one, or one register where that wastes less.
#[inline(always)]
fn next_panel<V: Register>(done: &mut usize, columns: usize) -> Option<(usize, usize)> {
    if *done == columns {
        return None;
    }
    let whole = columns >= V::Panel::WIDTH && 2 * (columns - *done) > V::Panel::WIDTH;
    let width = if whole { V::Panel::WIDTH } else { V::WIDTH };
    let start = (*done).min(columns - width);
    *done = start + width;
    Some((start, width))
}

/// `width` columns of the result, from `column` on. `b` starts at them and has contiguous rows.
struct Panel<'a, T> {
    product: &'a Product<'a, T>,
    b: View<T>,
    column: usize,
    width: usize,
    resume: bool,
}

impl<T: Real> Lanewise<T> for Panel<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        if self.width == V::WIDTH { self.descend::<V, V>() } else { self.descend::<V, V::Panel>() }
    }
}

impl<T: Real> Panel<'_, T> {
    #[inline(always)]
    fn descend<V: Register, P: Lanes<Scalar = T>>(&self) {
        let product = &self.product.clone();
        let mut row = product.rows.start;
        if const { V::TILE_ROWS == 8 } {
            self.tiles::<P, 8>(product, &mut row);
        } else if const { V::TILE_ROWS == 6 } {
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
            unsafe { tile::<P, ROWS>(product, self.b, (*row, self.column), self.resume) };
            *row = opaque(*row + ROWS);
        }
    }
}

/// # Safety
/// The tile must lie within the result, and `b` must have `depth` contiguous rows of `P::WIDTH`.
#[inline(always)]
unsafe fn tile<P: Lanes, const ROWS: usize>(
    product: &Product<'_, P::Scalar>,
    b: View<P::Scalar>,
    (row, column): (usize, usize),
    resume: bool,
) {
    let (mut a, mut b_row) = (product.a.from(row, 0), b.start);
    // SAFETY: the caller vouches for every cell that is read or written.
    unsafe {
        // A repeat expression would be a loop at `opt-level = "s"`.
        let (mut sums, bias) = ([P::zero(); ROWS], product.bias::<P>(column));
        unroll!(i < ROWS => sums[i] = bias);
        if resume {
            unroll!(i < ROWS => sums[i] = P::load(product.out.0.add((row + i) * product.columns + column)));
        }
        for _ in 0..product.depth {
            let lanes = P::load(b_row);
            unroll!(i < ROWS => sums[i] = P::splat(*a.at(i, 0)).mul_add(lanes, sums[i]));
            (a, b_row) = (a.from(0, 1), b_row.wrapping_add(b.down));
        }
        product.finish(sums, row, column);
    }
}
