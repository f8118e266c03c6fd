//! Tiles that multiply a row of `b` by one value of `a` for each of their rows.
//!
//! Each sum adds its terms in order, so every tile shape and register width gives the same bits.
//! The last columns' tile moves left until it fits, and writes some values twice.

use super::matrix::{Column, View};
use super::pack::{Packed, pack};
use super::{Finish, Product, SHALLOW, opaque};
use crate::Real;
use crate::simd::dispatch::{HAS_VECTORS, Lanewise};
use crate::simd::lanes::{Lanes, Register};
use crate::simd::operand::{First, Whole, Window};
use crate::simd::pair::{Eight, Four, Halves, Pair};
use crate::simd::portable::HAS_FPU;

/// [`ByRows`] for a depth of 1, with that loop gone.
pub(super) struct Outer<'a, T>(pub(super) &'a Product<'a, T>);

impl<T: Real> Lanewise<T> for Outer<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        ByRows(&Product { depth: 1, ..self.0.clone() }).run::<V>();
    }
}

/// Reads `b` where it lies. Needs `b.across == 1`, and at least a register of columns.
pub(super) struct Direct<'a, T>(pub(super) &'a Product<'a, T>);

/// Copies `b` a panel at a time into aligned, contiguous rows. Needs at least a register of columns.
pub(super) struct Packing<'a, T>(pub(super) &'a Product<'a, T>);

/// Finishes one row before the next, for a product with few rows or little depth. Needs what
/// [`Direct`] needs.
pub(super) struct ByRows<'a, T>(pub(super) &'a Product<'a, T>);

/// Covers the columns with part of one register. Needs `b.across == 1`, and fewer columns than it holds.
pub(super) struct Masked<'a, T>(pub(super) &'a Product<'a, T>);

impl<T: Real> Lanewise<T> for Masked<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, columns) = (self.0, Columns { start: 0, second_half: None });
        let panel = Panel { product, columns, b: product.b, b_half: 0, resume: false };
        panel.descend::<V, V>([First(product.columns); 2]);
    }
}

impl<T: Real> Lanewise<T> for ByRows<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let product = &self.0.clone();
        // The longer the runs of `b` that are read in order, the sooner the caches bring them. Sixteen
        // sums need 512-bit registers, and must not overlap more at the end than tiles of eight would.
        let sixteen_suit = size_of::<V>() == 64
            && product.depth > SHALLOW
            && product.columns.div_ceil(8 * V::WIDTH).is_multiple_of(2);
        // Beside simd128, the portable backend gets only rows that fill no register.
        let only_short = cfg!(target_family = "wasm") && HAS_VECTORS && V::WIDTH == 1;
        match product.columns / V::WIDTH {
            _ if only_short || !HAS_FPU => by_rows::<V>(product),
            16.. if sixteen_suit => by_rows::<Pair<Eight<V>>>(product),
            8.. => by_rows::<Eight<V>>(product),
            4.. => by_rows::<Four<V>>(product),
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
            unsafe {
                tile::<P, 1>(product, product.b.from(0, column), (row, column), [Whole; 2], false)
            };
            column += P::WIDTH;
        }
    }
}

impl<T: Real> Lanewise<T> for Direct<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, mut done) = (self.0, 0);
        while let Some(columns) = Columns::next::<V>(&mut done, product.columns) {
            let b = View { across: 1, ..product.b }.from(0, columns.start);
            let b_half = columns.second_half.unwrap_or(0);
            V::enter_lanewise(Panel { product, columns, b, b_half, resume: false });
        }
    }
}

impl<T: Real> Lanewise<T> for Packing<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (whole, mut done, mut packed) = (self.0, 0, Packed::new());
        let (packed, half) = (packed.start::<T>(), V::HalfPanel::WIDTH);
        let most = Packed::room::<T>() / (2 * half);
        while let Some(columns) = Columns::next::<V>(&mut done, whole.columns) {
            let width = if columns.second_half.is_some() { 2 * half } else { V::WIDTH };
            // A deep product goes in layers, and each takes up the sums that the last one stored.
            let mut start = 0;
            loop {
                let depth = most.min(whole.depth - start);
                let last = start + depth == whole.depth;
                for lane in (0..width / V::WIDTH).map(|index| index * V::WIDTH) {
                    let column = columns.start
                        + if lane < half {
                            lane
                        } else {
                            lane - half + columns.second_half.unwrap_or(0)
                        };
                    // SAFETY: the layer is within `b`, and fits in `packed`.
                    unsafe {
                        pack::<V>(packed.add(lane), width, whole.b.from(start, column), depth)
                    };
                }
                let finish = match whole.finish {
                    finish if last => finish,
                    Finish::Bias { bias, .. } => Finish::Bias { bias, relu: false },
                    _ => Finish::Plain,
                };
                let product =
                    &Product { a: whole.a.from(0, start), depth, finish, ..whole.clone() };
                let b = View { start: packed, down: width, across: 1 };
                V::enter_lanewise(Panel { product, columns, b, b_half: half, resume: start > 0 });
                if last {
                    break;
                }
                start += depth;
            }
        }
    }
}

/// Whether a panel's halves may overlap. In narrow registers, too few shapes would gain to repay the code.
const fn overlaps<V>() -> bool {
    size_of::<V>() >= 32
}

/// The columns of a panel: one register, or two halves.
#[derive(Clone, Copy)]
struct Columns {
    start: usize,
    /// How far after the first it starts. They overlap if the result is narrower than both.
    second_half: Option<usize>,
}

impl Columns {
    /// Two halves, or one register where that wastes less.
    #[inline(always)]
    fn next<V: Register>(done: &mut usize, columns: usize) -> Option<Self> {
        let (half, left) = (V::HalfPanel::WIDTH, columns - *done);
        if left == 0 {
            return None;
        }
        let halves = left > half && (overlaps::<V>() || columns >= 2 * half);
        let width = if halves { columns.min(2 * half) } else { V::WIDTH };
        let start = (*done).min(columns - width);
        *done = start + width;
        Some(Self { start, second_half: halves.then(|| width - half) })
    }
}

/// Some columns of the result. `b` starts at them, has contiguous rows, and has the second half's
/// columns `b_half` after the first's.
struct Panel<'a, T> {
    product: &'a Product<'a, T>,
    columns: Columns,
    b: View<T>,
    b_half: usize,
    resume: bool,
}

impl<T: Real> Lanewise<T> for Panel<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        match self.columns.second_half {
            None => self.descend::<V, V>([Whole; 2]),
            Some(half) if !overlaps::<V>() || half == V::HalfPanel::WIDTH => {
                self.descend::<V, Pair<V::HalfPanel>>([Whole; 2])
            }
            Some(half) => {
                self.descend::<V, Pair<V::HalfPanel>>([Halves(self.b_half), Halves(half)])
            }
        }
    }
}

impl<T: Real> Panel<'_, T> {
    #[inline(always)]
    fn descend<V: Register, P: Lanes<Scalar = T>>(&self, windows: [impl Window<P>; 2]) {
        let product = &self.product.clone();
        let mut row = product.rows.start;
        // A panel of one register needs eight rows of sums to hide the adder's latency.
        if const { V::TILE_ROWS == 8 || (V::TILE_ROWS == 6 && P::WIDTH == V::WIDTH) } {
            self.tiles::<P, 8>(product, &mut row, windows);
        } else if const { V::TILE_ROWS == 6 } {
            self.tiles::<P, 6>(product, &mut row, windows);
        }
        self.tiles::<P, 4>(product, &mut row, windows);
        if const { V::WIDTH > 1 } {
            self.tiles::<P, 2>(product, &mut row, windows);
        }
        self.tiles::<P, 1>(product, &mut row, windows);
    }

    #[inline(always)]
    fn tiles<P: Lanes<Scalar = T>, const ROWS: usize>(
        &self,
        product: &Product<'_, T>,
        row: &mut usize,
        windows: [impl Window<P>; 2],
    ) {
        while product.rows.end - *row >= ROWS {
            // SAFETY: `ROWS` rows remain, and the windows cover the panel.
            unsafe {
                tile::<P, ROWS>(product, self.b, (*row, self.columns.start), windows, self.resume)
            };
            *row = opaque(*row + ROWS);
        }
    }
}

/// # Safety
/// The tile must lie within the result, and `b` must have `depth` contiguous rows that hold its window.
#[inline(always)]
unsafe fn tile<P: Lanes, const ROWS: usize>(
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
        if const { cfg!(target_family = "wasm") && ROWS == 4 && size_of::<P>() == 32 } {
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
