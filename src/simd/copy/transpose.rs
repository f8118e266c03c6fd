//! Transposes, of whole matrices and of one register's columns.

use core::any::TypeId;

use super::interleave::{deinterleave, interleave, weave};
use crate::Real;
use crate::memory::{self, DebugUnwrap, Rows, area};
use crate::real::Float;
use crate::simd::arch::dispatch::{Backend, run_lanewise};
use crate::simd::arch::register::{Lanewise, Register};

/// The columns that go together where the compiler chooses the shuffles.
const STRIP: usize = 4;

/// `to[row·columns + column] = from[column·stride + row]`. Callers check lengths.
#[inline]
pub(crate) fn transpose<E: Copy>(to: &mut [E], from: &[E], columns: usize, stride: usize) {
    debug_assert!(columns > 0 && to.len().is_multiple_of(columns));
    debug_assert!((columns - 1) * stride + to.len() / columns <= from.len());
    let is = |ids: [TypeId; 3]| ids.contains(&typeid::of::<E>());
    let done = if is([TypeId::of::<f32>(), TypeId::of::<u32>(), TypeId::of::<i32>()]) {
        // SAFETY: these types are any 32 bits.
        unsafe { as_numbers::<E, f32>(to, from, columns, stride) }
    } else if is([TypeId::of::<f64>(), TypeId::of::<u64>(), TypeId::of::<i64>()]) {
        // SAFETY: these types are any 64 bits.
        unsafe { as_numbers::<E, f64>(to, from, columns, stride) }
    } else {
        false
    };
    let len = to.len();
    let column = |index: usize, columns: usize| {
        from.get(index * stride..).and_then(|rest| rest.get(..len / columns)).debug_unwrap()
    };
    let packed = len == area(columns, stride);
    match (columns, stride) {
        _ if done => {}
        (1, _) => memory::copy(to, column(0, 1)),
        (2, _) => interleave(to, [column(0, 2), column(1, 2)]),
        (3, _) => interleave(to, [column(0, 3), column(1, 3), column(2, 3)]),
        (4, _) => interleave(to, [column(0, 4), column(1, 4), column(2, 4), column(3, 4)]),
        (_, 2) if packed => into_few_rows::<E, 2>(to, from, columns),
        (_, 3) if packed => into_few_rows::<E, 3>(to, from, columns),
        _ => in_strips(to, from, columns, stride),
    }
}

#[inline]
fn into_few_rows<E: Copy, const ROWS: usize>(mut to: &mut [E], from: &[E], columns: usize) {
    let from = from.get(..to.len()).debug_unwrap();
    let rows = [(); ROWS].map(|()| to.split_off_mut(..columns).debug_unwrap());
    deinterleave(rows, from, |_, value| value);
}

/// Transposes with the backend's own shuffles. It is false, and does nothing, unless the shape fills
/// a register and fits in `from`.
///
/// # Safety
/// `E` must have the layout of `T`, and any bits must be a valid `E`.
#[inline]
#[must_use]
unsafe fn as_numbers<E, T: Real>(to: &mut [E], from: &[E], columns: usize, stride: usize) -> bool {
    struct Transpose<T> {
        to: *mut T,
        from: *const T,
        rows: usize,
        columns: usize,
        stride: usize,
    }

    impl<T: Real> Lanewise<T> for Transpose<T> {
        type Output = ();

        #[inline(always)]
        fn run<V: Register<Scalar = T>>(self) {
            let Self { to, from, rows, columns, stride } = self;
            // Rows are finished in bands, so that their cache lines stay near.
            const BAND: usize = 32;
            for row in (0..rows).step_by(BAND).map(|row| row.min(rows - 16 / size_of::<T>())) {
                let band = BAND.min(rows - row);
                for column in
                    (0..columns).step_by(V::WIDTH).map(|column| column.min(columns - V::WIDTH))
                {
                    // SAFETY: the band and the register's columns are within the shape, which fits both sides.
                    unsafe {
                        let (to, from) =
                            (to.add(row * columns + column), from.add(column * stride + row));
                        transpose_runs::<V>(to, columns, from, stride, band);
                    }
                }
            }
        }
    }

    let (backend, rows) =
        (Backend::detect().for_rows::<T>(columns), to.len().checked_div(columns).debug_unwrap());
    let reach = area(columns.saturating_sub(1), stride).saturating_add(rows);
    let suits = backend.native.is_some() && rows >= 16 / size_of::<T>() && reach <= from.len();
    if suits {
        let (to, from) = (to.as_mut_ptr().cast::<T>(), from.as_ptr().cast());
        backend.run_lanewise(Transpose { to, from, rows, columns, stride });
    }
    suits
}

/// Leaves the shuffles to the compiler, since a `Copy` type may hold padding or pointers.
#[inline]
fn in_strips<E: Copy>(to: &mut [E], from: &[E], columns: usize, stride: usize) {
    struct Transpose<'a, E>(&'a mut [E], &'a [E], usize, usize);

    impl<E: Copy> Lanewise<f32> for Transpose<'_, E> {
        type Output = ();

        #[inline(always)]
        fn run<V: Register>(self) {
            const BAND: usize = 64;
            let Self(to, from, columns, stride) = self;
            debug_assert!(columns >= STRIP);
            let (Some(&filler), Some(last)) = (from.first(), columns.checked_sub(STRIP)) else {
                return;
            };
            let mut strip = [[filler; STRIP]; BAND];
            for (index, band) in to.rows_mut(columns.saturating_mul(BAND)).enumerate() {
                let strip = strip.get_mut(..band.len() / columns).debug_unwrap();
                for column in (0..columns).step_by(STRIP).map(|column| column.min(last)) {
                    let part = |i| from.get((column + i) * stride + index * BAND..).debug_unwrap();
                    weave(strip, [part(0), part(1), part(2), part(3)]);
                    for (row, &values) in strip.iter().enumerate() {
                        // SAFETY: the band has a row for each of the strip's, and `column` is at most `last`.
                        unsafe {
                            band.as_mut_ptr()
                                .add(row * columns + column)
                                .cast::<[E; STRIP]>()
                                .write(values)
                        };
                    }
                }
            }
        }
    }
    run_lanewise(to.len(), Transpose(to, from, columns, stride));
}

/// Turns `WIDTH` runs of `len` values into `len` rows of one register.
///
/// # Safety
/// Both sides must be in bounds, the register a vector, and a run at least 128 bits long.
#[inline(always)]
pub(crate) unsafe fn transpose_runs<V: Register>(
    to: *mut V::Scalar,
    to_stride: usize,
    from: *const V::Scalar,
    from_stride: usize,
    len: usize,
) {
    let (mut row, group) = (0, 16 / size_of::<V::Scalar>());
    debug_assert!(V::WIDTH > 1 && len >= group);
    while row < len {
        row = row.min(len - group);
        // SAFETY: the group ends within the runs.
        unsafe {
            transpose_block::<V>(to.add(row * to_stride), to_stride, from.add(row), from_stride)
        };
        row += group;
    }
}

/// Turns 128 bits from each of `WIDTH` runs into whole registers. Each load gathers runs whose
/// values end up 128 bits apart, which leaves only cheap shuffles.
///
/// # Safety
/// 128 bits of each run must be readable, and the rows that they make must be writable.
#[inline(always)]
unsafe fn transpose_block<V: Register>(
    to: *mut V::Scalar,
    to_stride: usize,
    from: *const V::Scalar,
    from_stride: usize,
) {
    let (mut rows, group) = ([V::zero(); 4], 16 / size_of::<V::Scalar>());
    // SAFETY: the caller vouches for the runs that are read, and the rows that are written.
    unsafe {
        unroll!(i < 16 / size_of::<V::Scalar>() => rows[i] = V::load_groups(from.add(i * from_stride), group * from_stride));
        if V::Scalar::IS_F32 {
            let (even, odd) = (rows[0].interleave(rows[2]), rows[1].interleave(rows[3]));
            (rows[0], rows[1]) = even.0.interleave(odd.0);
            (rows[2], rows[3]) = even.1.interleave(odd.1);
        } else {
            (rows[0], rows[1]) = rows[0].interleave(rows[1]);
        }
        unroll!(i < 16 / size_of::<V::Scalar>() => rows[i].store(to.add(i * to_stride)));
    }
}
