//! Copies part of an operand to the stack, in the order that a tile reads it.

use core::mem::MaybeUninit;

use super::matrix::View;
use crate::real::Float;
use crate::simd::lanes::Register;

/// Stack space for a repacked part of an operand. Only vector backends use it.
#[repr(align(64))]
pub(super) struct Packed(MaybeUninit<[u8; Packed::BYTES]>);

impl Packed {
    const BYTES: usize = 16 * 1024;

    pub(super) const fn room<T>() -> usize {
        Self::BYTES / size_of::<T>()
    }

    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub(super) fn start<T>(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }
}

/// Copies `depth` rows of one register each, from a view whose rows or columns are contiguous, to rows
/// that are `stride` apart.
///
/// # Safety
/// Both sides must be in bounds, and the register a vector.
#[inline(always)]
pub(super) unsafe fn pack<V: Register>(
    to: *mut V::Scalar,
    stride: usize,
    from: View<V::Scalar>,
    depth: usize,
) {
    let group = 16 / size_of::<V::Scalar>();
    // SAFETY: every cell is above `depth`, and within a register of the first column.
    unsafe {
        if from.across == 1 {
            for row in 0..depth {
                V::load(from.at(row, 0)).store(to.add(row * stride));
            }
        } else if depth < group {
            for lane in 0..V::WIDTH {
                unroll!(row < 3 => if row < depth { *to.add(row * stride + lane) = *from.at(row, lane) });
            }
        } else {
            let mut row = 0;
            while row < depth {
                row = row.min(depth - group);
                transpose::<V>(to.add(row * stride), stride, from.start.add(row), from.across);
                row += group;
            }
        }
    }
}

/// Turns 128 bits from each of `WIDTH` runs into whole registers. Each load gathers runs whose
/// values end up 128 bits apart, which leaves only cheap shuffles.
#[inline(always)]
unsafe fn transpose<V: Register>(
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
