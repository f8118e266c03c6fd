//! Lanes of `i32`, and the product of a matrix of 16-bit or 8-bit weights with 16-bit values.
//!
//! Every backend is exact, so all give the same bits.

#[cfg(all(feature = "avx512", target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
mod lanes;
mod portable;
#[cfg_attr(
    any(thumb = "dsp", thumb = "baseline", all(feature = "helium", target_abi = "eabihf")),
    path = "thumb.rs"
)]
mod scalar;
mod thumb_rescale;

#[cfg_attr(
    all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2"),
    path = "avx2.rs"
)]
#[cfg_attr(
    all(
        feature = "neon",
        target_arch = "aarch64",
        target_feature = "neon",
        target_endian = "little"
    ),
    path = "neon.rs"
)]
#[cfg_attr(
    all(feature = "simd128", target_arch = "wasm32", target_feature = "simd128"),
    path = "simd128.rs"
)]
mod native;

pub(crate) use lanes::{Block, IntegerKernel, Integers, Run, Tile, ZERO_OF_LOW_BYTE};
pub(crate) use thumb_rescale::rescale_by_hand;

use super::arch::dispatch::Backend;
use crate::Real;

/// Runs `kernel` in the best lanes that this CPU has.
#[inline]
pub(crate) fn run_integer<K: IntegerKernel>(kernel: K) -> K::Output {
    match Backend::detect().native {
        Some(token) => native::run(token, kernel),
        None => kernel.run::<1, i32>(),
    }
}

/// The two halves of each word.
#[inline(always)]
pub(crate) fn halves(words: &[i32]) -> &[i16] {
    // SAFETY: the bytes are the same, aligned enough, and valid as either type.
    unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), 2 * words.len()) }
}

#[inline(always)]
pub(crate) fn halves_mut(words: &mut [i32]) -> &mut [i16] {
    // SAFETY: as in `halves`.
    unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), 2 * words.len()) }
}

/// Lends floating-point memory to integers, with one word for each number.
#[inline(always)]
pub(crate) fn words_mut<T: Real>(numbers: &mut [T]) -> &mut [i32] {
    // SAFETY: `f32` and `f64` are at least as large and as aligned, and any bits are valid in all three.
    unsafe { core::slice::from_raw_parts_mut(numbers.as_mut_ptr().cast(), numbers.len()) }
}

/// Rounds half away from 0, and saturates. Unlike `as`, this vectorises.
#[inline(always)]
pub(crate) fn round_to_word<T: Real>(value: T) -> i32 {
    // The greatest `f32` below 2³¹. A NaN fails the comparison, and so becomes that too.
    let most = T::of(2_147_483_520.0);
    let value = (if value < most { value } else { most }).at_least(-most);
    // SAFETY: the value is within the range of `i32`, and a half more does not leave it.
    unsafe {
        match T::IS_F32 {
            true => (value.to_f32() + 0.5_f32.copysign(value.to_f32())).to_int_unchecked(),
            false => (value.to_f64() + 0.5_f64.copysign(value.to_f64())).to_int_unchecked(),
        }
    }
}
