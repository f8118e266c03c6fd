//! Whole and partial loads and stores behind one trait, so that a loop's body also serves its tail.

use super::lanes::Lanes;
use super::register::Register;
use crate::real::inline_always;

/// How many lanes of memory a step may touch. Each method needs that many values in bounds.
pub(crate) trait Window<V: Lanes>: Copy {
    unsafe fn read(self, from: *const V::Scalar) -> V;
    unsafe fn read_flags(self, from: *const bool) -> V;
    unsafe fn write(self, to: *mut V::Scalar, lanes: V);
}

#[derive(Clone, Copy)]
pub(crate) struct Whole;

/// The first lanes of one register: from 1 to all of them.
#[derive(Clone, Copy)]
pub(crate) struct First(pub(crate) usize);

impl<V: Lanes> Window<V> for Whole {
    inline_always! {
        unsafe fn read(self, from: *const V::Scalar) -> V {
            // SAFETY: the caller vouches for the window.
            unsafe { V::load(from) }
        }

        unsafe fn read_flags(self, from: *const bool) -> V {
            // SAFETY: the caller vouches for the window.
            unsafe { V::load_flags(from) }
        }

        unsafe fn write(self, to: *mut V::Scalar, lanes: V) {
            // SAFETY: the caller vouches for the window.
            unsafe { lanes.store(to) }
        }
    }
}

impl<V: Register> Window<V> for First {
    inline_always! {
        unsafe fn read(self, from: *const V::Scalar) -> V {
            // SAFETY: the caller vouches for the window.
            unsafe { V::load_first(from, self.0) }
        }

        unsafe fn read_flags(self, from: *const bool) -> V {
            // SAFETY: the caller vouches for the window.
            unsafe { V::load_first_flags(from, self.0) }
        }

        unsafe fn write(self, to: *mut V::Scalar, lanes: V) {
            // SAFETY: the caller vouches for the window.
            unsafe { lanes.store_first(to, self.0) }
        }
    }
}

/// Runs `$step` with a window at each register of `$len` values.
macro_rules! for_each_window {
    ($len:expr, |$at:ident, $window:ident| $step:expr) => {{
        let mut $at = 0;
        while $len - $at >= V::WIDTH {
            let $window = $crate::simd::arch::window::Whole;
            $step;
            $at += V::WIDTH;
        }
        if $at < $len {
            let $window = $crate::simd::arch::window::First($len - $at);
            $step;
        }
    }};
}
pub(crate) use for_each_window;
