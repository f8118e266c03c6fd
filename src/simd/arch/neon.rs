//! The AArch64 backend. NEON is part of every hard-float AArch64 target, so nothing is detected.

use core::arch::aarch64::*;
use core::marker::PhantomData;

use super::bits128::backend_128;
use super::lanes::{Lanes, by_type, operators};
use super::pair::{Four, Pair};
use super::register::Register;
use crate::Real;
use crate::real::inline_always;

/// Four `f32` or two `f64`.
#[derive(Clone, Copy)]
struct Q<T>(uint32x4_t, PhantomData<T>);

// 24 sums, 4 registers of the panel and a broadcast value fit the 32 registers.
backend_128! {
    Q, name: "neon", costly_block: Four<Self>, half_panel: Pair<Self>, tile_rows: 6,

    fn interleave(self, other: Self) -> (Self, Self) {
        (by_type!(vzip1q_f32, vzip1q_f64, self, other), by_type!(vzip2q_f32, vzip2q_f64, self, other))
    }
}

operators! {
    impl<T: Real> Q<T>, |a, b|
    by_type!(vaddq_f32, vaddq_f64, a, b),
    by_type!(vsubq_f32, vsubq_f64, a, b),
    by_type!(vmulq_f32, vmulq_f64, a, b),
    by_type!(vdivq_f32, vdivq_f64, a, b),
    by_type!(vnegq_f32, vnegq_f64, a),
}

impl<T: Real> Lanes for Q<T> {
    type Scalar = T;
    type Mask = Self;
    const WIDTH: usize = 16 / size_of::<T>();

    inline_always! {
        fn splat(value: T) -> Self { by_type!(|| vdupq_n_f32(value.to_f32()), vdupq_n_f64(value.to_f64())) }
        unsafe fn load(from: *const T) -> Self { by_type!(|| vld1q_f32(from.cast()), vld1q_f64(from.cast())) }

        unsafe fn load_flags(from: *const bool) -> Self {
            // Each lane picks its own byte out of a copy of all the flags.
            by_type!(
                || vandq_u32(vdupq_n_u32(from.cast::<u32>().read_unaligned()), vld1q_u32([1, 1 << 8, 1 << 16, 1 << 24].as_ptr())),
                vandq_u64(vdupq_n_u64(from.cast::<u16>().read_unaligned().into()), vld1q_u64([1, 1 << 8].as_ptr()))
            )
        }

        unsafe fn store(self, to: *mut T) {
            // SAFETY: the caller vouches for 16 bytes.
            unsafe { vst1q_u32(to.cast(), self.0) }
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self { by_type!(vfmaq_f32, vfmaq_f64, addend, self, factor) }
        fn sqrt(self) -> Self { by_type!(vsqrtq_f32, vsqrtq_f64, self) }
        fn abs(self) -> Self { by_type!(vabsq_f32, vabsq_f64, self) }
        // NEON's own maximum would also keep a NaN in the bound.
        fn at_least(self, floor: Self) -> Self { Self::select(self.lt(floor), floor, self) }
        fn at_most(self, ceiling: Self) -> Self { Self::select(ceiling.lt(self), ceiling, self) }

        fn lt(self, other: Self) -> Self { by_type!(vcltq_f32, vcltq_f64, self, other) }
        fn le(self, other: Self) -> Self { by_type!(vcleq_f32, vcleq_f64, self, other) }
        fn eq(self, other: Self) -> Self { by_type!(vceqq_f32, vceqq_f64, self, other) }
        fn is_set(self) -> Self { by_type!(vtstq_u32, vtstq_u64, self, self) }
        fn both(first: Self, second: Self) -> Self { first.and_bits(second) }
        fn all(mask: Self) -> bool {
            // SAFETY: this file is compiled only where NEON is enabled.
            unsafe { vminvq_u32(mask.0) != 0 }
        }
        fn select(mask: Self, then: Self, otherwise: Self) -> Self { by_type!(vbslq_f32, vbslq_f64, mask, then, otherwise) }

        fn and_bits(self, other: Self) -> Self { by_type!(vandq_u32, vandq_u64, self, other) }
        fn xor_bits(self, other: Self) -> Self { by_type!(veorq_u32, veorq_u64, self, other) }
        fn add_bits(self, other: Self) -> Self { by_type!(vaddq_u32, vaddq_u64, self, other) }
        fn shift_to_exponent(self) -> Self { by_type!(vshlq_n_u32::<23>, vshlq_n_u64::<52>, self) }
        fn shift_from_exponent(self) -> Self { by_type!(vshrq_n_u32::<23>, vshrq_n_u64::<52>, self) }
    }
}
