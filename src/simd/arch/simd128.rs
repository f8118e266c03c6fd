//! The WebAssembly backend. A module cannot detect SIMD, so it needs `-Ctarget-feature=+simd128`.

use core::arch::wasm32::*;
use core::marker::PhantomData;

use super::bits128::backend_128;
use super::lanes::{Lanes, by_type, operators};
use super::register::Register;
use crate::Real;
use crate::real::inline_always;

/// Four `f32` or two `f64`.
#[derive(Clone, Copy)]
struct V128<T>(v128, PhantomData<T>);

// An engine on x86-64 has about 14 registers to give, so larger tiles and blocks spill.
backend_128! {
    V128, name: "simd128", costly_block: Self, half_panel: Self, tile_rows: 4,

    unsafe fn load_first(from: *const T, count: usize) -> Self {
        // SAFETY: each arm reads the words that the caller vouches for.
        let bits = unsafe {
            match count * size_of::<T>() / 4 {
                4.. => v128_load(from.cast()),
                3 => v128_load32_lane::<2>(v128_load64_zero(from.cast()), from.add(2).cast()),
                2 => v128_load64_zero(from.cast()),
                _ => v128_load32_zero(from.cast()),
            }
        };
        Self(bits, PhantomData)
    }

    unsafe fn store_first(self, to: *mut T, count: usize) {
        // SAFETY: each arm writes the words that the caller vouches for.
        unsafe {
            match count * size_of::<T>() / 4 {
                4.. => v128_store(to.cast(), self.0),
                3 => {
                    v128_store64_lane::<0>(self.0, to.cast());
                    v128_store32_lane::<2>(self.0, to.add(2).cast());
                }
                2 => v128_store64_lane::<0>(self.0, to.cast()),
                _ => v128_store32_lane::<0>(self.0, to.cast()),
            }
        }
    }

    fn interleave(self, other: Self) -> (Self, Self) {
        (
            by_type!(i32x4_shuffle::<0, 4, 1, 5>, i64x2_shuffle::<0, 2>, self, other),
            by_type!(i32x4_shuffle::<2, 6, 3, 7>, i64x2_shuffle::<1, 3>, self, other),
        )
    }
}

operators! {
    impl<T: Real> V128<T>, |a, b|
    by_type!(f32x4_add, f64x2_add, a, b),
    by_type!(f32x4_sub, f64x2_sub, a, b),
    by_type!(f32x4_mul, f64x2_mul, a, b),
    by_type!(f32x4_div, f64x2_div, a, b),
    by_type!(f32x4_neg, f64x2_neg, a),
}

impl<T: Real> Lanes for V128<T> {
    type Scalar = T;
    type Mask = Self;
    const WIDTH: usize = 16 / size_of::<T>();

    inline_always! {
        fn splat(value: T) -> Self { by_type!(|| f32x4_splat(value.to_f32()), f64x2_splat(value.to_f64())) }
        unsafe fn load(from: *const T) -> Self { by_type!(|| v128_load(from.cast()), v128_load(from.cast())) }

        unsafe fn load_flags(from: *const bool) -> Self {
            // Each lane picks its own byte out of a copy of all the flags.
            by_type!(
                || v128_and(v128_load32_splat(from.cast()), u32x4(1, 1 << 8, 1 << 16, 1 << 24)),
                v128_and(v128_load16_splat(from.cast()), u64x2(1, 1 << 8))
            )
        }

        unsafe fn store(self, to: *mut T) {
            // SAFETY: the caller vouches for 16 bytes.
            unsafe { v128_store(to.cast(), self.0) }
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self { self * factor + addend }
        fn sqrt(self) -> Self { by_type!(f32x4_sqrt, f64x2_sqrt, self) }
        fn abs(self) -> Self { by_type!(f32x4_abs, f64x2_abs, self) }
        fn at_least(self, floor: Self) -> Self { by_type!(f32x4_pmax, f64x2_pmax, self, floor) }
        fn at_most(self, ceiling: Self) -> Self { by_type!(f32x4_pmin, f64x2_pmin, self, ceiling) }

        fn lt(self, other: Self) -> Self { by_type!(f32x4_lt, f64x2_lt, self, other) }
        fn le(self, other: Self) -> Self { by_type!(f32x4_le, f64x2_le, self, other) }
        fn eq(self, other: Self) -> Self { by_type!(f32x4_eq, f64x2_eq, self, other) }
        fn is_set(self) -> Self { by_type!(i32x4_ne, i64x2_ne, self, Self::zero()) }
        fn both(first: Self, second: Self) -> Self { first.and_bits(second) }
        // On x86-64, this is one instruction where `all_true` is three.
        fn all(mask: Self) -> bool { i32x4_bitmask(mask.0) == 0b1111 }
        fn select(mask: Self, then: Self, otherwise: Self) -> Self { Self(v128_bitselect(then.0, otherwise.0, mask.0), PhantomData) }

        fn and_bits(self, other: Self) -> Self { Self(v128_and(self.0, other.0), PhantomData) }
        fn xor_bits(self, other: Self) -> Self { Self(v128_xor(self.0, other.0), PhantomData) }
        fn add_bits(self, other: Self) -> Self { by_type!(i32x4_add, i64x2_add, self, other) }
        fn shift_to_exponent(self) -> Self { by_type!(|| u32x4_shl(self.0, 23), u64x2_shl(self.0, 52)) }
        fn shift_from_exponent(self) -> Self { by_type!(|| u32x4_shr(self.0, 23), u64x2_shr(self.0, 52)) }
    }
}
