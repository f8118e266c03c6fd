//! Covers an `f32` product with a Cortex-M's micro-kernels, and skips the zeros of its left side.
//!
//! After a ReLU, half or more of a layer's inputs and deltas are zero. The rows are taken in bands as high
//! as a register tile. If a band has enough zeros, each of its rows becomes a list of its other values.
//! Lists are used only where they cost less, so a product costs most when it has few zeros.

use core::mem::MaybeUninit;
use core::slice::{from_raw_parts, from_raw_parts_mut};

use super::job::{Finish, Form, Product};
use crate::Real;
use crate::simd::arch::cortex::{self, AlongDepth, GATHERED, Strided, Sums, TILE, Term};
use crate::simd::arch::opaque::opaque;
use crate::target::{FUSES_PRODUCTS, HAS_HELIUM};

/// The sixteenths of a band that must be zero for lists to cost less than tiles, if `b` has contiguous
/// rows and if it has contiguous columns.
const TERMS_BEAT_TILES: usize = if FUSES_PRODUCTS { 7 } else { 5 };
const GATHERING_BEATS_TILES: usize = if FUSES_PRODUCTS { 10 } else { 7 };
/// The sixteenths of a lone row at which its list costs less than its dot products.
const GATHERING_BEATS_DOTS: usize = if HAS_HELIUM || FUSES_PRODUCTS { 8 } else { 5 };
/// The terms that are listed on the stack at a time.
const MOST_TERMS: usize = 64;

/// Computes the product, or if it `resumes`, adds it to the result.
///
/// # Safety
/// `T` must be `f32`. An operand that `form` transposes must have contiguous columns, and any other
/// contiguous rows.
#[inline(always)]
pub(super) unsafe fn compute<T: Real>(product: &Product<'_, T>, form: Form, resumes: bool) {
    debug_assert!(T::IS_F32);
    // SAFETY: the two types are one.
    let product = unsafe { &*core::ptr::from_ref(product).cast::<Product<'_, f32>>() };
    let (first, len) = (product.rows.start * product.columns, product.rows.len() * product.columns);
    // SAFETY: the caller vouches for the strides. `multiply` has checked the lengths of the result and
    // the gate.
    unsafe {
        cover(product, form, resumes);
        let out = from_raw_parts_mut(product.out.0.add(first), len);
        match product.finish {
            Finish::Plain | Finish::Bias { relu: false, .. } => {}
            Finish::Bias { relu: true, .. } => cortex::relu(out),
            Finish::Gate(gate) => cortex::close_gates(out, gate.get_unchecked(first..)),
        }
    }
}

/// `out = weights·x + bias`, then a ReLU if asked. This is all that acting needs, and links no tile.
///
/// # Safety
/// `T` must be `f32`. `bias` must be as long as `out`, and `weights` must have a row like `x` for each.
#[inline(never)]
pub(super) unsafe fn one_row<T: Real>(
    out: &mut [T],
    x: &[T],
    weights: *const T,
    bias: *const T,
    relus: bool,
) {
    debug_assert!(T::IS_F32);
    let sums = Sums { out: out.as_mut_ptr().cast(), start: bias.cast(), len: out.len() };
    let (x, depth) = (x.as_ptr().cast(), x.len());
    // SAFETY: the caller vouches for the type and the lengths.
    unsafe {
        by_dots(sums, x, strided(weights.cast(), depth), depth, None);
        if relus {
            cortex::relu(from_raw_parts_mut(sums.out, sums.len));
        }
    }
}

/// Writes every sum, before its ReLU or gate.
///
/// # Safety
/// As for [`compute`].
#[inline(always)]
unsafe fn cover(product: &Product<'_, f32>, form: Form, resumes: bool) {
    let Product { a, b, depth, columns, .. } = *product;
    let mut rest = product.rows.clone();
    while !rest.is_empty() {
        let rows = rest.start..rest.end.min(rest.start + TILE[0]);
        rest.start = rows.end;
        // SAFETY: the rows and columns are counted here, and the caller vouches for the strides. Four
        // rows of `a`, or four columns, hold `depth` runs of four.
        unsafe {
            let fits = !HAS_HELIUM && rows.len() == TILE[0] && columns >= TILE[1] && depth > 0;
            let runs = strided(a.at(rows.start, 0), if form == Form::AtB { a.across } else { 4 });
            let sparse = fits.then(|| match form {
                Form::ABt => columns >= GATHERED && is_sparse(runs, depth, GATHERING_BEATS_TILES),
                _ => is_sparse(runs, depth, TERMS_BEAT_TILES),
            });
            let column =
                if sparse == Some(false) { band(product, form, rows.start, resumes) } else { 0 };
            if column == columns {
                continue;
            }
            for row in rows {
                let (sums, x, b_start) = (
                    start_sums(product, form, (row, column), resumes),
                    a.at(row, 0),
                    b.at(0, column),
                );
                match form {
                    Form::ABt => by_dots(sums, x, strided(b_start, b.across), depth, sparse),
                    _ => by_terms(sums, strided(x, a.across), strided(b_start, b.down), depth),
                }
            }
        }
    }
}

/// True only if so many `sixteenths` of `count` runs of four values are zero. If the first two runs have
/// no zero, it looks no further.
///
/// # Safety
/// The runs must be readable.
#[inline(always)]
unsafe fn is_sparse(runs: Strided, count: usize, sixteenths: usize) -> bool {
    let wanted = (count * sixteenths).div_ceil(4).cast_signed();
    // SAFETY: the caller vouches for the runs.
    count >= 2 && unsafe { cortex::has_zeros(runs, 2, 1) && cortex::has_zeros(runs, count, wanted) }
}

/// Fills as many whole tiles as fit in the rows from `row` on, and returns how many columns that is.
///
/// # Safety
/// As for [`compute`], and at least one tile must fit. The depth must not be 0.
#[inline(always)]
unsafe fn band(product: &Product<'_, f32>, form: Form, row: usize, resumes: bool) -> usize {
    let Product { a, b, columns, depth, .. } = *product;
    let out = strided(product.out.0.wrapping_add(row * columns), columns);
    let start = match product.finish {
        Finish::Bias { bias, .. } => Some(strided(bias.as_ptr(), 0)),
        _ => resumes.then_some(out),
    };
    let (layout, a_stride, b_stride) = match form {
        Form::ABt => (AlongDepth::Both, a.down, b.across),
        Form::AB => (AlongDepth::Left, a.down, b.down),
        Form::AtB => (AlongDepth::Neither, a.across, b.down),
    };
    let (sides, count) =
        ([strided(a.at(row, 0), a_stride), strided(b.start, b_stride)], columns / TILE[1]);
    // SAFETY: the caller vouches for the rows, and `form` for the layout.
    unsafe { cortex::tiles(out, start, sides, layout, [count, depth]) };
    count * TILE[1]
}

/// The sums of one row from `column` on, with the values that they start at.
///
/// # Safety
/// The cell must lie within the result.
#[inline(always)]
unsafe fn start_sums(
    product: &Product<'_, f32>,
    form: Form,
    (row, column): (usize, usize),
    resumes: bool,
) -> Sums {
    let (out, len) =
        (product.out.0.wrapping_add(row * product.columns + column), product.columns - column);
    if let Finish::Bias { bias, .. } = product.finish {
        return Sums { out, start: bias.as_ptr().wrapping_add(column), len };
    }
    if !resumes && form != Form::ABt {
        return Sums { out, start: core::ptr::null(), len };
    } else if !resumes {
        // SAFETY: these are the rest of the row.
        unsafe { out.write_bytes(0, len) };
    }
    Sums { out, start: out, len }
}

/// Adds to each sum the dot product of `x` with its row of `weights`. `sparse` is the verdict on the band
/// that `x` is part of, if it has one.
///
/// # Safety
/// `weights` must have a row for each sum, and those rows and `x` must have `depth` values.
#[inline(always)]
unsafe fn by_dots(
    mut sums: Sums,
    x: *const f32,
    mut weights: Strided,
    depth: usize,
    sparse: Option<bool>,
) {
    let len = sums.len / GATHERED * GATHERED;
    // SAFETY: the caller vouches for the rows.
    unsafe {
        if len > 0
            && sparse.unwrap_or_else(|| is_sparse(strided(x, 4), depth / 4, GATHERING_BEATS_DOTS))
        {
            let add = |sums, terms: &[Term]| cortex::gathered_row(sums, terms, weights);
            in_lists(Sums { len, ..sums }, strided(x, 1), depth, size_of::<f32>(), add);
            sums = Sums { out: sums.out.add(len), start: sums.start.add(len), len: sums.len - len };
            weights.start = weights.start.wrapping_byte_add(len * weights.stride);
        }
        if sums.len > 0 {
            cortex::dot_row(sums, x, weights, depth);
        }
    }
}

/// Adds to the sums each of the `rows`, times its factor.
///
/// # Safety
/// There must be `depth` factors and rows, and each row must have a value for each sum.
#[inline(always)]
unsafe fn by_terms(sums: Sums, factors: Strided, rows: Strided, depth: usize) {
    // SAFETY: the caller vouches for the rows.
    unsafe {
        in_lists(sums, factors, depth, rows.stride, |sums, terms| {
            cortex::term_row(sums, terms, rows.start)
        })
    }
}

/// Lists those of `depth` factors that are not zero, with offsets that are `spacing` apart, and has `add`
/// add each list to the sums. Even an empty list moves the sums from their start to the result.
///
/// # Safety
/// The factors must be readable.
#[inline(always)]
unsafe fn in_lists(
    mut sums: Sums,
    factors: Strided,
    depth: usize,
    spacing: usize,
    add: impl Fn(Sums, &[Term]),
) {
    let mut list = MaybeUninit::<[Term; MOST_TERMS]>::uninit();
    // If the compiler saw the 0, it would make a second copy of the loop for the first turn.
    let (list, mut done) = (list.as_mut_ptr().cast::<Term>(), opaque(0));
    loop {
        let count = MOST_TERMS.min(depth - done);
        let values =
            Strided { start: factors.start.wrapping_byte_add(done * factors.stride), ..factors };
        // SAFETY: the list has room for `count` terms, and is written up to its end.
        add(sums, unsafe {
            let end = cortex::list_terms(list, values, count, [done * spacing, spacing]);
            from_raw_parts(list, end.offset_from_unsigned(list))
        });
        (sums.start, done) = (sums.out, done + count);
        if done == depth {
            return;
        }
    }
}

#[inline(always)]
fn strided(start: *const f32, stride: usize) -> Strided {
    Strided { start, stride: stride * size_of::<f32>() }
}
