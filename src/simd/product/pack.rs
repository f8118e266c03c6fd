//! Copies part of an operand to the stack, in the order that a tile reads it.

use core::mem::MaybeUninit;

use super::matrix::View;
use crate::simd::arch::register::Register;
use crate::simd::copy::transpose::transpose_runs;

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
            transpose_runs::<V>(to, stride, from.start, from.across, depth);
        }
    }
}
