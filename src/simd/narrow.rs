//! What the 128-bit backends share: their token, and reductions and transposes from one shuffle.

#![allow(dead_code, unused_imports, unused_macros, reason = "each build uses only a part")]

use super::lanes::Lanes;
use crate::real::Float;

pub(super) trait Interleave: Lanes {
    /// Takes lanes from both registers in turn, within each 128 bits: the first half of that
    /// sequence, and the second.
    fn interleave(self, other: Self) -> (Self, Self);

    #[inline(always)]
    fn add_interleaved(self, other: Self) -> Self {
        let (low, high) = self.interleave(other);
        low + high
    }
}

/// Transposes four rows of `f32`, or the first two of `f64`, within each 128 bits.
#[inline(always)]
pub(super) fn transpose_rows<V: Interleave>(mut rows: [V; 4]) -> [V; 4] {
    if V::Scalar::IS_F32 {
        let (even, odd) = (rows[0].interleave(rows[2]), rows[1].interleave(rows[3]));
        (rows[0], rows[1]) = even.0.interleave(odd.0);
        (rows[2], rows[3]) = even.1.interleave(odd.1);
    } else {
        (rows[0], rows[1]) = rows[0].interleave(rows[1]);
    }
    rows
}

/// Makes a backend of a lane type that has [`Interleave`], for a target that always has it.
macro_rules! backend_128 {
    ($lanes:ident, name: $name:literal, costly_block: $costly:ty, panel: $panel:ty, tile_rows: $rows:literal) => {
        use super::dispatch::{AsKernel, Kernel, Lanewise};
        use super::{Vector, narrow};

        #[derive(Clone, Copy)]
        pub(super) struct Token(());

        impl Token {
            pub(super) const NAME: &str = $name;
            pub(super) const BYTES: usize = 16;

            #[inline]
            pub(super) fn detect() -> Option<Self> {
                Some(Self(()))
            }

            #[inline]
            pub(super) fn run<T: Real, K: Kernel<T>>(self, kernel: K) -> K::Output {
                $lanes::enter(kernel)
            }
        }

        impl<T: Real> Register for $lanes<T> {
            type Block = super::pair::Four<Self>;
            type CostlyBlock = $costly;
            type Panel = $panel;
            const TILE_ROWS: usize = $rows;

            #[inline(always)]
            fn enter_lanewise(kernel: impl Lanewise<T>) {
                Self::enter(AsKernel(kernel));
            }

            #[inline(always)]
            unsafe fn transpose(to: *mut T, to_stride: usize, from: *const T, from_stride: usize) {
                // SAFETY: the caller vouches for both squares.
                unsafe { narrow::transpose::<Self>(to, to_stride, from, from_stride) }
            }
        }

        impl<T: Real> Vector for $lanes<T> {
            #[inline(never)]
            fn enter<K: Kernel<T>>(kernel: K) -> K::Output {
                kernel.run::<Self>()
            }

            #[inline(always)]
            fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> T {
                narrow::reduce(self, combine)
            }

            #[inline(always)]
            fn sum_each(vectors: [Self; 4]) -> [T; 4] {
                narrow::sum_each(vectors)
            }
        }
    };
}
pub(super) use backend_128;

#[inline(always)]
pub(super) fn reduce<V: Interleave>(mut lanes: V, combine: impl Fn(V, V) -> V) -> V::Scalar {
    unroll!(_round < V::WIDTH / 2 => {
        let (low, high) = lanes.interleave(lanes);
        lanes = combine(low, high);
    });
    to_array([lanes, lanes])[0]
}

#[inline(always)]
pub(super) fn sum_each<V: Interleave>([a, b, c, d]: [V; 4]) -> [V::Scalar; 4] {
    if V::Scalar::IS_F32 {
        to_array([a.add_interleaved(c).add_interleaved(b.add_interleaved(d)); 2])
    } else {
        to_array([a.add_interleaved(b), c.add_interleaved(d)])
    }
}

/// # Safety
/// The rows of both squares must be in bounds.
#[inline(always)]
pub(super) unsafe fn transpose<V: Interleave>(
    to: *mut V::Scalar,
    to_stride: usize,
    from: *const V::Scalar,
    from_stride: usize,
) {
    let mut rows = [V::zero(); 4];
    // SAFETY: the caller vouches for both squares.
    unsafe {
        unroll!(row < V::WIDTH => rows[row] = V::load(from.add(row * from_stride)));
        let rows = transpose_rows(rows);
        unroll!(row < V::WIDTH => rows[row].store(to.add(row * to_stride)));
    }
}

/// The first four lanes of two registers.
#[inline(always)]
fn to_array<V: Lanes>(registers: [V; 2]) -> [V::Scalar; 4] {
    const { assert!(size_of::<V>() == 16) };
    // SAFETY: two registers are 32 bytes of lanes, which is at least four.
    unsafe { core::mem::transmute_copy(&registers) }
}
