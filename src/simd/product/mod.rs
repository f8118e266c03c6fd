//! The tile driver: matrix products in register tiles.
//!
//! [`broadcast`] tiles run along the columns of the result, and need rows of `b` that are contiguous
//! or packed. [`dots`] tiles run along the shared dimension, and need it contiguous on both sides.
//! [`streams`] orders dot tiles for a large matrix, and [`thin`] recasts narrow products.
//!
//! Each way of covering a product suits only some shapes and strides. Its entry is therefore an
//! `unsafe fn` that asserts them in a debug build, and its kernel type is private to its file.

mod broadcast;
mod broadcast_tile;
mod by_rows;
mod dot_tile;
mod dots;
mod matrix;
mod pack;
mod scalar_dots;
mod streams;
mod thin;

use core::ops::Range;

pub(crate) use matrix::Matrix;
use matrix::View;
use pack::Packed;

use super::dispatch::Backend;
use super::operand::{Whole, Window};
use super::portable::HAS_FPU;
use super::threads::{self, Shared};
use super::{HAS_VECTORS, Lanes, Scalar, opaque};
use crate::error::check_len;
use crate::memory::area;
use crate::{Error, Real};

/// Which operand of a product is transposed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    AB,
    ABt,
    AtB,
}

/// What happens to each sum on its way to memory.
#[derive(Clone, Copy)]
pub(crate) enum Finish<'a, T> {
    Plain,
    /// Adds a value to each column, then applies ReLU if asked.
    Bias {
        bias: &'a [T],
        relu: bool,
    },
    /// Zeroes the result wherever this matrix of the same shape is 0 or below.
    Gate(&'a [T]),
}

/// A thread's least share of a product, in multiply-adds.
const WORK_PER_THREAD: usize = 8_000_000;
/// Threads split a product at a multiple of this many rows, which every tile's height divides.
const ROW_STEP: usize = 24;
/// Below these many rows, transposing `b`, or copying it, costs more than it saves.
const TRANSPOSE_FROM_ROWS: usize = 4;
const COPY_FROM_ROWS: usize = 24;
/// Up to this depth, a product is bound by its stores, which are best made in order.
const SHALLOW: usize = 2;

/// `out = finish(form(a, b))`, row-major.
// Where code size matters little, a small product gains from keeping its arguments in registers.
#[cfg_attr(target_pointer_width = "64", inline(always))]
#[cfg_attr(not(target_pointer_width = "64"), inline)]
pub(crate) fn multiply<T: Real>(
    out: &mut [T],
    form: Form,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    finish: Finish<'_, T>,
) -> Result<(), Error> {
    let a = if form == Form::AtB { a.transposed() } else { a };
    let b = if form == Form::ABt { b.transposed() } else { b };
    share_rows(
        out,
        a,
        b,
        finish,
        #[inline(always)]
        // SAFETY: a `Matrix` has contiguous rows, and only `form` has transposed these.
        |product, backend| unsafe { product.compute(form, backend) },
    )
}

/// `out += aᵀ·b`, row-major. Each sum goes on from the value in `out`, and adds its terms in order.
#[inline]
pub(crate) fn add_product<T: Real>(
    out: &mut [T],
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<(), Error> {
    // SAFETY: a `Matrix` has contiguous rows, and `b` is not transposed.
    share_rows(out, a.transposed(), b, Finish::Plain, |product, backend| unsafe {
        broadcast::adding(product, backend)
    })
}

/// Checks the shapes, then calls `compute` on each thread's rows of the product.
#[inline(always)]
fn share_rows<T: Real>(
    out: &mut [T],
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    finish: Finish<'_, T>,
    compute: impl Fn(&Product<'_, T>, Backend) + Sync,
) -> Result<(), Error> {
    let (rows, depth, columns) = (a.rows, a.columns, b.columns);
    if b.rows != depth {
        return Err(Error::Length { argument: "input", expected: depth, found: b.rows });
    }
    check_len("out", out, area(rows, columns))?;
    match finish {
        Finish::Plain => {}
        Finish::Bias { bias, .. } => check_len("bias", bias, columns)?,
        Finish::Gate(gate) => check_len("input", gate, out.len())?,
    }
    if out.is_empty() {
        return Ok(());
    }
    let backend = Backend::detect();
    let least = (WORK_PER_THREAD / depth.saturating_mul(columns).max(1)).max(ROW_STEP);
    let out = Shared(out.as_mut_ptr());
    threads::spread(
        0..rows,
        least,
        ROW_STEP,
        #[inline(always)]
        |rows| {
            let product = Product { out, a: a.view(), b: b.view(), finish, rows, depth, columns };
            compute(&product, backend);
        },
    );
    Ok(())
}

/// Some rows of a product whose shapes agree, with at least one row and one column.
///
/// Tiles work on a clone, so that the compiler can see that storing results does not change it.
#[derive(Clone)]
struct Product<'a, T> {
    out: Shared<T>,
    a: View<T>,
    b: View<T>,
    finish: Finish<'a, T>,
    rows: Range<usize>,
    depth: usize,
    columns: usize,
}

impl<T: Real> Product<'_, T> {
    /// Picks the tiles. A thread's share has at least [`ROW_STEP`] rows, and is far larger than
    /// [`streams`] asks, so it sums in the order that the whole would.
    ///
    /// # Safety
    /// An operand that `form` transposes must have contiguous columns, and any other contiguous rows.
    #[inline(always)]
    unsafe fn compute(&self, form: Form, backend: Backend) {
        debug_assert!(!self.rows.is_empty() && self.columns > 0);
        debug_assert_eq!(1, if form == Form::AtB { self.a.down } else { self.a.across });
        debug_assert_eq!(1, if form == Form::ABt { self.b.down } else { self.b.across });
        let (width, rows) = (backend.width::<T>(), self.rows.len());
        let wide = self.columns >= width;
        let packs = match form {
            Form::ABt => rows >= TRANSPOSE_FROM_ROWS,
            _ => rows >= COPY_FROM_ROWS && self.depth > SHALLOW && !self.b.is_compact(self.depth),
        };
        let widest = backend.widest::<T>();
        let part_filled =
            form != Form::ABt && rows >= 4 && (width + 1..widest).contains(&self.columns);
        let transposable =
            self.a.down == 1 && rows >= width && matches!(self.finish, Finish::Plain);
        // SAFETY: `form` gives the strides, and each condition the sizes, that its branch needs. A result
        // that is not `wide` has under a register of columns.
        unsafe {
            if form == Form::AtB && transposable && thin::gains_by_transposing(self, widest) {
                thin::by_transposing(self, backend);
            } else if let Some(token) = backend.wide.filter(|_| part_filled) {
                broadcast::masked(self, token);
            } else if width > 1 && wide && packs {
                broadcast::packing(self, backend.fitting::<T>(self.columns));
            } else if form == Form::ABt {
                dots::compute(self, backend);
            } else if wide || width == 1 {
                self.compute_in_place(backend);
            } else if form == Form::AB
                && self.depth.saturating_mul(self.columns) <= Packed::room::<T>()
            {
                thin::by_dots(self, backend);
            } else if transposable {
                thin::by_transposing(self, backend);
            } else {
                by_rows::compute(self, Backend::PORTABLE);
            }
        }
    }

    /// # Safety
    /// `b` must have contiguous rows, and the result at least a [`Vector`](super::Vector) of columns.
    #[inline(always)]
    unsafe fn compute_in_place(&self, backend: Backend) {
        let backend = backend.fitting::<T>(self.columns);
        // One row needs many registers of sums to hide the adder's latency.
        let long_rows = !HAS_VECTORS || self.columns >= backend.widest::<T>() * 4;
        // SAFETY: the columns fill the widest register that is left in `backend`.
        unsafe {
            if cfg!(target_pointer_width = "64") && self.depth == 1 {
                by_rows::outer(self, backend);
            } else if !HAS_FPU || (long_rows && (self.rows.len() < 3 || self.depth <= SHALLOW)) {
                by_rows::compute(self, backend);
            } else {
                broadcast::direct(self, backend);
            }
        }
    }

    /// What the sums from `column` on start at.
    ///
    /// # Safety
    /// They must lie within the result.
    #[inline(always)]
    unsafe fn bias<V: Lanes<Scalar = T>>(&self, column: usize, window: impl Window<V>) -> V {
        match self.finish {
            // SAFETY: `multiply` has checked the bias's length.
            Finish::Bias { bias, .. } => unsafe { window.read(bias.as_ptr().add(column)) },
            _ => V::zero(),
        }
    }

    /// Adds the bias to one dot product, then finishes and stores it.
    ///
    /// # Safety
    /// The cell must lie within the result.
    #[inline(always)]
    unsafe fn finish_one(&self, total: T, cell: (usize, usize)) {
        // SAFETY: the caller vouches for the cell.
        unsafe { self.finish([Scalar(total) + self.bias(cell.1, Whole)], cell, Whole) }
    }

    /// Finishes and stores sums that start at `row` and `column`.
    ///
    /// # Safety
    /// They must lie within the result.
    #[inline(always)]
    unsafe fn finish<V: Lanes<Scalar = T>, const ROWS: usize>(
        &self,
        mut sums: [V; ROWS],
        (row, column): (usize, usize),
        window: impl Window<V>,
    ) {
        debug_assert!(
            self.rows.start <= row && row + ROWS <= self.rows.end && column < self.columns
        );
        let at = row * self.columns + column;
        // SAFETY: `multiply` has checked the lengths of the result and the gate.
        unsafe {
            match self.finish {
                Finish::Plain | Finish::Bias { relu: false, .. } => {}
                Finish::Bias { relu: true, .. } => {
                    unroll!(i < ROWS => sums[i] = sums[i].at_least(V::zero()))
                }
                Finish::Gate(gate) => unroll!(i < ROWS => {
                    let gate = window.read(gate.as_ptr().add(at + i * self.columns));
                    sums[i] = V::select(gate.le(V::zero()), V::zero(), sums[i]);
                }),
            }
            unroll!(i < ROWS => window.write(self.out.0.add(at + i * self.columns), sums[i]));
        }
    }
}
