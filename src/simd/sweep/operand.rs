//! The things that a driver reads lanes from.

use crate::Real;
use crate::memory::DebugUnwrap;
use crate::real::inline_always;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::window::Window;

/// An argument of a formula: a slice, a slice of flags, or one number for every position.
pub(crate) trait Operand<T>: Copy + Sync {
    fn len(self) -> usize;

    /// Whether it has a value for each of `len` positions, and none over.
    fn has(self, len: usize) -> bool {
        self.len() == len
    }

    /// # Safety
    /// The window, placed at `at`, must end within `len`.
    unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> V;
}

impl<T: Real> Operand<T> for T {
    inline_always! {
        fn len(self) -> usize { usize::MAX }
        fn has(self, _: usize) -> bool { true }
        unsafe fn read<V: Lanes<Scalar = T>>(self, _: usize, _: impl Window<V>) -> V { V::splat(self) }
    }
}

impl<T: Real> Operand<T> for &[T] {
    inline_always! {
        fn len(self) -> usize { <[T]>::len(self) }

        unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> V {
            // SAFETY: the caller keeps the window within the slice.
            unsafe { window.read(self.as_ptr().add(at)) }
        }
    }
}

impl<T: Real> Operand<T> for &[bool] {
    inline_always! {
        fn len(self) -> usize { <[bool]>::len(self) }

        unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> V {
            // SAFETY: the caller keeps the window within the slice.
            unsafe { window.read_flags(self.as_ptr().add(at)) }
        }
    }
}

/// The sum of any number of slices.
#[derive(Clone, Copy)]
pub(crate) struct Total<'a, T>(pub(crate) &'a [&'a [T]]);

impl<T: Real> Operand<T> for Total<'_, T> {
    inline_always! {
        fn len(self) -> usize { self.0.iter().map(|&slice| slice.len()).min().debug_unwrap() }
        fn has(self, len: usize) -> bool { self.0.iter().all(|slice| slice.has(len)) }

        unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> V {
            let [first, rest @ ..] = self.0 else { return V::zero() };
            // SAFETY: the window is within the shortest slice.
            unsafe {
                let mut total: V = first.read(at, window);
                for slice in rest {
                    total = total + slice.read(at, window);
                }
                total
            }
        }
    }
}

/// The sum of each column of a row-major matrix.
#[derive(Clone, Copy)]
pub(crate) struct ColumnSums<'a, T> {
    pub(crate) values: &'a [T],
    pub(crate) columns: usize,
}

impl<T: Real> Operand<T> for ColumnSums<'_, T> {
    inline_always! {
        fn len(self) -> usize { self.columns }
        fn has(self, len: usize) -> bool { self.columns == len && self.values.len().is_multiple_of(len) }

        unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> V {
            let (mut total, mut rest) = (V::zero(), self.values);
            while let Some(row) = rest.split_off(..self.columns) {
                // SAFETY: the window is within a row.
                total = total + unsafe { row.read(at, window) };
            }
            total
        }
    }
}

/// The sum of any number of slices, each times its weight's share of `total`.
#[derive(Clone, Copy)]
pub(crate) struct Blend<'a, T> {
    pub(crate) slices: &'a [&'a [T]],
    pub(crate) weights: &'a [T],
    pub(crate) total: T,
}

impl<T: Real> Operand<T> for Blend<'_, T> {
    inline_always! {
        fn len(self) -> usize { Total(self.slices).len() }
        fn has(self, len: usize) -> bool { Total(self.slices).has(len) && self.weights.len() == self.slices.len() }

        unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> V {
            let mut blend = V::zero();
            for (slice, &weight) in self.slices.iter().zip(self.weights) {
                // SAFETY: the window is within the shortest slice.
                let lanes: V = unsafe { slice.read(at, window) };
                blend = lanes.mul_add(V::splat(weight / self.total), blend);
            }
            blend
        }
    }
}

/// A tuple of `N` operands, as long as its shortest.
pub(crate) trait Operands<T, const N: usize>: Copy + Sync {
    fn len(self) -> usize;
    /// Whether each operand [`has`](Operand::has) this length.
    fn all_have(self, len: usize) -> bool;
    /// # Safety
    /// As for [`Operand::read`].
    unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> [V; N];
}

macro_rules! tuples {
    ($($count:literal: $($name:ident $field:tt),*;)*) => {$(
        #[allow(unused_variables, unused_unsafe, reason = "the empty tuple reads nothing")]
        impl<T, $($name: Operand<T>),*> Operands<T, $count> for ($($name,)*) {
            inline_always! {
                fn len(self) -> usize { usize::MAX$(.min(self.$field.len()))* }
                fn all_have(self, len: usize) -> bool { true $(&& self.$field.has(len))* }

                unsafe fn read<V: Lanes<Scalar = T>>(self, at: usize, window: impl Window<V>) -> [V; $count] {
                    // SAFETY: the window is within the shortest operand.
                    unsafe { [$(self.$field.read(at, window)),*] }
                }
            }
        }
    )*};
}

tuples! {
    0: ;
    1: A 0;
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
    7: A 0, B 1, C 2, D 3, E 4, F 5, G 6;
    8: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7;
    9: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8;
}
