//! Checks a product's shapes, shares its rows among threads, and picks the tiles that suit it.

use super::by_rows;
use super::job::{Finish, Form, Product};
use super::matrix::Matrix;
use super::pack::Packed;
use super::{broadcast, dots, thin, unpacked};
use crate::error::check_len;
use crate::memory::area;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::threads::{self, Shared};
use crate::target::{inline_if_code_is_cheap, on_cortex_fpu};
use crate::{Error, Real};

/// A thread's least share of a product, in multiply-adds.
const WORK_PER_THREAD: usize = 8_000_000;
/// Threads split a product at a multiple of this many rows, which every tile's height divides.
const ROW_STEP: usize = 24;
/// Below these many rows, transposing `b`, or copying it, costs more than it saves.
const TRANSPOSE_FROM_ROWS: usize = 4;
const COPY_FROM_ROWS: usize = 24;
inline_if_code_is_cheap! {
    /// `out = finish(form(a, b))`, row-major.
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
}

/// `out = weights·x + bias`, then a ReLU if asked. A small layer on a chip would spend a fifth of its time
/// in [`multiply`]'s choices.
#[inline(always)]
pub(crate) fn multiply_row<T: Real>(
    out: &mut [T],
    x: &[T],
    weights: &[T],
    bias: &[T],
    relu: bool,
) -> Result<(), Error> {
    let weights = Matrix::new("weights", weights, out.len(), x.len())?;
    on_cortex_fpu!(if T::IS_F32 {
        check_len("bias", bias, out.len())?;
        // SAFETY: the type and the lengths are checked.
        unsafe { super::cortex::one_row(out, x, weights.view().start, bias.as_ptr(), relu) };
        return Ok(());
    });
    multiply(
        out,
        Form::ABt,
        Matrix::new("input", x, 1, x.len())?,
        weights,
        Finish::Bias { bias, relu },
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
        on_cortex_fpu!(if T::IS_F32 {
            return super::cortex::compute(product, Form::AtB, true);
        });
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

impl<T: Real> Product<'_, T> {
    /// Picks the tiles. A thread's share has at least [`ROW_STEP`] rows, and is far larger than
    /// [`streams`](super::streams) asks, so it sums in the order that the whole would.
    ///
    /// # Safety
    /// An operand that `form` transposes must have contiguous columns, and any other contiguous rows.
    #[inline(always)]
    unsafe fn compute(&self, form: Form, backend: Backend) {
        debug_assert!(!self.rows.is_empty() && self.columns > 0);
        debug_assert_eq!(1, if form == Form::AtB { self.a.down } else { self.a.across });
        debug_assert_eq!(1, if form == Form::ABt { self.b.down } else { self.b.across });
        on_cortex_fpu!(if T::IS_F32 {
            // SAFETY: the caller vouches for the strides.
            return unsafe { super::cortex::compute(self, form, false) };
        });
        let (width, rows) = (backend.width::<T>(), self.rows.len());
        let wide = self.columns >= width;
        let packs = match form {
            Form::ABt => rows >= TRANSPOSE_FROM_ROWS,
            _ => rows >= COPY_FROM_ROWS && !self.b.is_compact(self.depth),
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
            } else if form != Form::ABt && by_rows::gains_by_copying(self, backend) {
                by_rows::copying(self, backend);
            } else if width > 1 && wide && packs {
                broadcast::packing(self, backend.fitting::<T>(self.columns));
            } else if form == Form::ABt {
                dots::compute(self, backend);
            } else if wide || width == 1 {
                unpacked::compute(self, backend);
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
}
