//! Covers a product with broadcast tiles, one long row at a time.

use super::broadcast_tile::tile;
use super::job::Product;
use super::matrix::View;
use super::pack::{Packed, pack};
use crate::Real;
use crate::simd::arch::dispatch::{Backend, HAS_VECTORS};
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::pair::{Eight, Four, Pair};
use crate::simd::arch::register::{Lanewise, Register};
use crate::simd::arch::window::Whole;
use crate::target::{CODE_IS_CHEAP, HAS_FPU, IS_WASM};

/// Up to this depth, a product is bound by its stores, which are best made in order.
pub(super) const SHALLOW: usize = 2;

/// For a product with few rows or little depth.
///
/// # Safety
/// `b` must have contiguous rows, and the columns must fill `backend`'s widest register.
#[inline(always)]
pub(super) unsafe fn compute<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.b.across == 1 && product.columns >= backend.widest::<T>());
    backend.run_lanewise(ByRows(product));
}

/// [`compute`] for a depth of 1, with that loop gone.
///
/// # Safety
/// As for [`compute`], and the depth must be 1.
#[inline(always)]
pub(super) unsafe fn outer<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.b.across == 1 && product.columns >= backend.widest::<T>());
    debug_assert_eq!(product.depth, 1);
    backend.run_lanewise(Outer(product));
}

struct ByRows<'a, T>(&'a Product<'a, T>);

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
        let only_short = IS_WASM && HAS_VECTORS && V::WIDTH == 1;
        // SAFETY: the columns fill one register, and as many as each arm takes.
        unsafe {
            match product.columns / V::WIDTH {
                _ if only_short || !HAS_FPU => by_rows::<V>(product),
                16.. if sixteen_suit => by_rows::<Pair<Eight<V>>>(product),
                8.. => by_rows::<Eight<V>>(product),
                4.. => by_rows::<Four<V>>(product),
                _ => by_rows::<V>(product),
            }
        }
    }
}

/// # Safety
/// `b` must have contiguous rows, and the columns must fill `P`.
#[inline(always)]
unsafe fn by_rows<P: Lanes>(product: &Product<'_, P::Scalar>) {
    debug_assert!(product.columns >= P::WIDTH);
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

struct Outer<'a, T>(&'a Product<'a, T>);

impl<T: Real> Lanewise<T> for Outer<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        ByRows(&Product { depth: 1, ..self.0.clone() }).run::<V>();
    }
}

/// Whether [`copying`] gains. In a deeper product, register tiles have enough work to hide their stores.
#[inline(always)]
pub(super) fn gains_by_copying<T: Real>(product: &Product<'_, T>, backend: Backend) -> bool {
    CODE_IS_CHEAP
        && product.b.is_aliased()
        && backend.native.is_some()
        && (SHALLOW + 1..=14).contains(&product.depth)
        && product.rows.len() >= 64
        && product.columns >= 16 * backend.widest::<T>()
}

/// [`compute`] on a copy of some columns of `b` at a time, for rows that would push each other out of the
/// cache. A register tile's stores would do the same to each other.
///
/// # Safety
/// `b` must have contiguous rows, and [`gains_by_copying`] must hold.
#[inline(never)]
pub(super) unsafe fn copying<T: Real>(product: &Product<'_, T>, backend: Backend) {
    debug_assert!(product.b.across == 1 && gains_by_copying(product, backend));
    backend.run_lanewise(Copying(product));
}

struct Copying<'a, T>(&'a Product<'a, T>);

impl<T: Real> Lanewise<T> for Copying<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let (product, mut packed, width) = (&self.0.clone(), Packed::new(), 16 * V::WIDTH);
        let packed = packed.start::<T>();
        let b = View { start: packed.cast_const(), down: width, across: 1 };
        for column in
            (0..product.columns).step_by(width).map(|column| column.min(product.columns - width))
        {
            // SAFETY: the columns are within `b` and the result, and fit in `packed`.
            unsafe {
                for lane in (0..width).step_by(V::WIDTH) {
                    pack::<V>(
                        packed.add(lane),
                        width,
                        product.b.from(0, column + lane),
                        product.depth,
                    );
                }
                for row in product.rows.clone() {
                    unroll!(half < 2 => {
                        let lane = half * 8 * V::WIDTH;
                        tile::<Eight<V>, 1>(product, b.from(0, lane), (row, column + lane), [Whole; 2], false);
                    });
                }
            }
        }
    }
}
