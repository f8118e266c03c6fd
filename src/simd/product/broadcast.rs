//! Covers a product with broadcast tiles, a panel of columns at a time.
//!
//! The last columns' tile moves left until it fits, and writes some values twice.

use super::broadcast_tile::tile;
use super::job::{Finish, Product};
use super::matrix::View;
use super::pack::{Packed, pack};
use crate::Real;
use crate::memory::DebugUnwrap;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::opaque::opaque;
use crate::simd::arch::pair::{Halves, Pair};
use crate::simd::arch::register::{Lanewise, Register};
use crate::simd::arch::wide;
use crate::simd::arch::window::{First, Whole, Window};
use crate::target::{CODE_IS_CHEAP, HAS_FPU};

/// Reads `b` where it lies.
///
/// # Safety
/// `b` must have contiguous rows, and the columns must fill `backend`'s widest register.
#[inline(always)]
pub(super) unsafe fn direct<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.b.across == 1 && product.columns >= backend.widest::<T>());
    backend.run_lanewise(Direct(product));
}

/// Copies `b` a panel at a time into aligned, contiguous rows.
///
/// # Safety
/// `b` must have contiguous rows or columns, `backend` must have vectors, and the columns must fill
/// its widest register.
#[inline(always)]
pub(super) unsafe fn packing<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.b.across == 1 || product.b.down == 1);
    debug_assert!(backend.native.is_some() && product.columns >= backend.widest::<T>());
    backend.run_lanewise(Packing(product));
}

/// Covers the columns with part of one wide register.
///
/// # Safety
/// `b` must have contiguous rows, and the columns must fit in that register.
#[inline(always)]
pub(super) unsafe fn masked<T: Real>(product: &Product<'_, T>, token: wide::Token) {
    debug_assert!(product.b.across == 1 && product.columns <= wide::Token::BYTES / size_of::<T>());
    token.run_lanewise(Masked(product));
}

/// Adds the product to the result. No tile overlaps another, since that would add some terms twice.
///
/// # Safety
/// `b` must have contiguous rows.
#[inline(always)]
pub(super) unsafe fn adding<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.b.across == 1 && matches!(product.finish, Finish::Plain));
    backend.run_lanewise(Adding(product));
}

struct Adding<'a, T>(&'a Product<'a, T>);
struct Direct<'a, T>(&'a Product<'a, T>);
struct Packing<'a, T>(&'a Product<'a, T>);
struct Masked<'a, T>(&'a Product<'a, T>);

impl<T: Real> Lanewise<T> for Adding<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, half, mut start) = (self.0, V::HalfPanel::WIDTH, 0);
        while start < product.columns {
            let left = product.columns - start;
            let halves = HAS_FPU && left >= 2 * half;
            let width = if halves { 2 * half } else { left.min(V::WIDTH) };
            let columns = Columns { start, second_half: halves.then_some(half) };
            let b = product.b.from(0, start);
            let panel = Panel { product, columns, b, b_half: half, resume: true };
            if !HAS_FPU {
                // SAFETY: the window covers exactly the panel's columns.
                unsafe {
                    panel.tiles::<V, V, 1>(product, &mut { product.rows.start }, [First(width); 2])
                };
            } else if V::WIDTH > 1 && width < V::WIDTH {
                // SAFETY: the window covers exactly the panel's columns.
                unsafe { panel.descend::<V, V>([First(width); 2]) };
            } else {
                V::enter_lanewise(panel);
            }
            start += width;
        }
    }
}

impl<T: Real> Lanewise<T> for Masked<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, columns) = (self.0, Columns { start: 0, second_half: None });
        let panel = Panel { product, columns, b: product.b, b_half: 0, resume: false };
        // SAFETY: the window covers exactly the columns.
        unsafe { panel.descend::<V, V>([First(product.columns); 2]) };
    }
}

impl<T: Real> Lanewise<T> for Direct<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, mut done) = (self.0, 0);
        while let Some(columns) = Columns::next::<V>(&mut done, product.columns) {
            let b = View { across: 1, ..product.b }.from(0, columns.start);
            // A panel of one register never uses this.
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
                            lane - half + columns.second_half.debug_unwrap()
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

/// Whether panels as wide as `P` have a tile for each number of rows.
const fn has_every_height<V: Lanes, P: Lanes>() -> bool {
    CODE_IS_CHEAP && V::WIDTH > 1 && P::WIDTH > V::WIDTH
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
        // SAFETY: each arm's windows cover the register or the halves that `Columns::next` chose.
        unsafe {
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
}

impl<T: Real> Panel<'_, T> {
    /// # Safety
    /// The windows must lie within the panel: the first in `b`, and the second in the result.
    #[inline(always)]
    unsafe fn descend<V: Register, P: Lanes<Scalar = T>>(&self, windows: [impl Window<P>; 2]) {
        let product = &self.product.clone();
        let mut row = product.rows.start;
        // SAFETY: the caller vouches for the windows.
        unsafe {
            // A panel of one register needs eight rows of sums to hide the adder's latency.
            if const { V::TILE_ROWS == 8 || (V::TILE_ROWS == 6 && P::WIDTH == V::WIDTH) } {
                self.tiles::<V, P, 8>(product, &mut row, windows);
            } else if const { V::TILE_ROWS == 6 } {
                self.tiles::<V, P, 6>(product, &mut row, windows);
            }
            // Each further tile reads all of `b` again.
            if const { has_every_height::<V, P>() } {
                if const { V::TILE_ROWS == 8 } {
                    self.tiles::<V, P, 7>(product, &mut row, windows);
                    self.tiles::<V, P, 6>(product, &mut row, windows);
                }
                if const { V::TILE_ROWS >= 6 } {
                    self.tiles::<V, P, 5>(product, &mut row, windows);
                }
            }
            self.tiles::<V, P, 4>(product, &mut row, windows);
            if const { has_every_height::<V, P>() } {
                self.tiles::<V, P, 3>(product, &mut row, windows);
            }
            if const { V::WIDTH > 1 } {
                self.tiles::<V, P, 2>(product, &mut row, windows);
            }
            self.tiles::<V, P, 1>(product, &mut row, windows);
        }
    }

    /// # Safety
    /// As for [`descend`](Self::descend), and `row` must be within the product's rows or at their end.
    #[inline(always)]
    unsafe fn tiles<V: Register, P: Lanes<Scalar = T>, const ROWS: usize>(
        &self,
        product: &Product<'_, T>,
        row: &mut usize,
        windows: [impl Window<P>; 2],
    ) {
        while product.rows.end - *row >= ROWS {
            // A tile of one or two rows waits for its adder, so none is left over if that can be helped.
            if const { has_every_height::<V, P>() && ROWS > 4 }
                && matches!(product.rows.end - *row - ROWS, 1 | 2)
            {
                return;
            }
            // SAFETY: `ROWS` rows remain, and the windows cover the panel.
            unsafe {
                tile::<P, ROWS>(product, self.b, (*row, self.columns.start), windows, self.resume)
            };
            *row = opaque(*row + ROWS);
        }
    }
}
