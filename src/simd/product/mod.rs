//! The tile driver: matrix products in register tiles.
//!
//! [`broadcast`] tiles run along the columns of the result, and need rows of `b` that are contiguous
//! or packed. [`dots`] tiles run along the shared dimension, and need it contiguous on both sides.

mod broadcast;
mod dots;
mod matrix;

use core::mem::MaybeUninit;
use core::ops::Range;

pub(crate) use matrix::Matrix;
use matrix::View;

use super::dispatch::Backend;
use super::threads::{self, Shared};
use super::{Kernel, Lanes, Scalar, Vector};
use crate::error::{check_len, volume};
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
const WORK_PER_THREAD: usize = 2_000_000;
/// Threads split a product at a multiple of this many rows, which every tile's height divides.
const ROW_STEP: usize = 24;
/// Below this many rows, packing `b` costs more than it saves.
const PACK_FROM_ROWS: usize = 4;

/// `out = finish(form(a, b))`, row-major.
#[inline]
pub(crate) fn multiply<T: Real>(
    out: &mut [T],
    form: Form,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    finish: Finish<'_, T>,
) -> Result<(), Error> {
    let a = if form == Form::AtB { a.transposed() } else { a };
    let b = if form == Form::ABt { b.transposed() } else { b };
    let (rows, depth, columns) = (a.rows, a.columns, b.columns);
    if b.rows != depth {
        return Err(Error::Length { argument: "input", expected: depth, found: b.rows });
    }
    check_len("out", out, volume("out", &[rows, columns])?)?;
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
    let (out, transposed) = (Shared(out.as_mut_ptr()), form == Form::ABt);
    threads::spread(0..rows, least, ROW_STEP, &|rows| {
        backend.run(Product {
            out,
            a: a.view(),
            b: b.view(),
            transposed,
            finish,
            rows,
            depth,
            columns,
        });
    });
    Ok(())
}

/// Some rows of a product whose shapes agree, with at least one row and one column.
struct Product<'a, T> {
    out: Shared<T>,
    a: View<T>,
    b: View<T>,
    /// If so, `a.across` and `b.down` are 1. If not, `b.across` is 1.
    transposed: bool,
    finish: Finish<'a, T>,
    rows: Range<usize>,
    depth: usize,
    columns: usize,
}

/// Stack space for a repacked part of an operand. Only vector backends use it.
#[repr(align(64))]
struct Packed(MaybeUninit<[u8; Packed::BYTES]>);

impl Packed {
    const BYTES: usize = 16 * 1024;

    #[inline(always)]
    fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    fn start<T>(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }
}

impl<T: Real> Kernel<T> for Product<'_, T> {
    type Output = ();

    // A thread's share has at least `ROW_STEP` rows, so it takes the same way as the whole would.
    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        let a = self.a;
        let room = Packed::BYTES / size_of::<T>();
        let wide = self.columns >= V::WIDTH;
        let packs = self.depth <= room / V::Panel::WIDTH;
        let tall = self.rows.len() >= PACK_FROM_ROWS;
        if const { V::WIDTH > 1 } && self.transposed && wide && tall && packs {
            V::enter(broadcast::Packing(&self));
        } else if self.transposed {
            V::enter(dots::Direct(&self));
        } else if const { V::WIDTH == 1 } || wide {
            V::enter(broadcast::Direct(&self));
        } else if a.across == 1 && self.depth <= room / self.columns {
            V::enter(dots::Packing(&self));
        } else if a.down == 1 && self.rows.len() >= V::WIDTH && matches!(self.finish, Finish::Plain)
        {
            V::enter(broadcast::Transposed(&self));
        } else {
            Scalar::enter(broadcast::Direct(&self));
        }
    }
}

impl<T: Real> Product<'_, T> {
    /// Finishes and stores sums that start at `row` and `column`.
    ///
    /// # Safety
    /// They must lie within the result.
    #[inline(always)]
    unsafe fn finish<V: Lanes<Scalar = T>, const ROWS: usize>(
        &self,
        mut sums: [V; ROWS],
        row: usize,
        column: usize,
    ) {
        let at = row * self.columns + column;
        // SAFETY: `multiply` has checked the lengths of the result, the bias and the gate.
        unsafe {
            match self.finish {
                Finish::Plain => {}
                Finish::Bias { bias, relu } => {
                    let bias = V::load(bias.as_ptr().add(column));
                    unroll!(i < ROWS => sums[i] = sums[i] + bias);
                    if relu {
                        unroll!(i < ROWS => sums[i] = sums[i].at_least(V::zero()));
                    }
                }
                Finish::Gate(gate) => unroll!(i < ROWS => {
                    let gate = V::load(gate.as_ptr().add(at + i * self.columns));
                    sums[i] = V::select(gate.le(V::zero()), V::zero(), sums[i]);
                }),
            }
            unroll!(i < ROWS => sums[i].store(self.out.0.add(at + i * self.columns)));
        }
    }
}
