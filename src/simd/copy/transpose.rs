//! Transposes, of whole matrices and of one register's columns.

use crate::Real;
use crate::memory::{DebugUnwrap, Rows};
use crate::real::Float;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::register::{Lanewise, Register};
use crate::target::CODE_IS_CHEAP;

/// Fills `to`, which has rows of `columns`, with the transpose of `from`. It suits a matrix that fits
/// the first-level cache. Callers check lengths.
#[inline]
pub(crate) fn transpose<T: Real>(to: &mut [T], from: &[T], columns: usize) {
    debug_assert!(to.len() == from.len() && to.len().is_multiple_of(columns));
    let rows = to.len().min(from.len()).checked_div(columns).debug_unwrap();
    let backend = Backend::detect().for_rows::<T>(columns);
    if CODE_IS_CHEAP && backend.native.is_some() && rows >= 16 / size_of::<T>() {
        return backend.run_lanewise(InRegisters { to, from, rows, columns });
    }
    for (column, run) in from.rows(rows).take(columns).enumerate() {
        for (row, &value) in run.iter().enumerate() {
            // SAFETY: the cell is within `rows` and `columns`, which fit in `to`.
            unsafe { *to.get_unchecked_mut(row * columns + column) = value };
        }
    }
}

/// The shape fits both slices. Its columns fill a register, and its rows 128 bits.
struct InRegisters<'a, T> {
    to: &'a mut [T],
    from: &'a [T],
    rows: usize,
    columns: usize,
}

impl<T: Real> Lanewise<T> for InRegisters<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let Self { to, from, rows, columns } = self;
        for column in (0..columns).step_by(V::WIDTH).map(|column| column.min(columns - V::WIDTH)) {
            // SAFETY: the register's columns are within the shape.
            unsafe {
                let (to, from) = (to.as_mut_ptr().add(column), from.as_ptr().add(column * rows));
                transpose_runs::<V>(to, columns, from, rows, rows);
            }
        }
    }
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
