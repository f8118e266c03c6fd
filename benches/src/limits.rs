//! What the hardware can do at best: copy memory, and multiply and add.

use std::hint::black_box;

use crate::data::Buffer;
use crate::harness::Rival;
use crate::host::seconds;

const STEPS: usize = 4096;
const CHAINS: usize = 12;

/// A copy that reads and writes this many values of `T` in all.
pub fn copy<'a, T>(values_moved: usize) -> Rival<'a> {
    let bytes = vec![1_u8; (values_moved * size_of::<T>()).div_ceil(2)];
    let (from, mut to) = (Buffer::new(&bytes, true), Buffer::new(&bytes, true));
    Rival::limit("copy", 1.0, move || to.copy_from_slice(&from))
}

/// This many floating-point operations on `T`, at the peak rate of the backend's instructions.
pub fn arithmetic<'a, T>(name: &'static str, flop: f64) -> Rival<'a> {
    Rival::limit(name, flop / flop_per_call(size_of::<T>()), multiply_add)
}

pub fn peak_gflops() -> f64 {
    let time = |_| {
        let start = seconds();
        (0..20).for_each(|_| multiply_add());
        (seconds() - start) / 20.0
    };
    flop_per_call(4) / (0..200).map(time).fold(f64::INFINITY, f64::min) / 1e9
}

fn flop_per_call(value_bytes: usize) -> f64 {
    (2 * STEPS * CHAINS * policy_kernels::vector_bits() / 8 / value_bytes) as f64
}

/// Independent chains of `step`, enough of them to hide its latency.
macro_rules! chains {
    ($splat:expr, |$sum:ident, $factor:ident| $step:expr) => {{
        let $factor = black_box($splat(0.5));
        let mut sums = black_box([$splat(1.0); CHAINS]);
        for _ in 0..STEPS {
            for slot in &mut sums {
                let $sum = *slot;
                *slot = $step;
            }
        }
        black_box(sums);
    }};
}

#[cfg(target_arch = "x86_64")]
fn multiply_add() {
    use std::arch::x86_64::{_mm256_fmadd_ps, _mm256_set1_ps, _mm512_fmadd_ps, _mm512_set1_ps};

    #[target_feature(enable = "avx2,fma")]
    fn narrow() {
        chains!(_mm256_set1_ps, |sum, factor| _mm256_fmadd_ps(sum, factor, factor));
    }
    #[target_feature(enable = "avx512f")]
    fn wide() {
        chains!(_mm512_set1_ps, |sum, factor| _mm512_fmadd_ps(sum, factor, factor));
    }
    // SAFETY: the crate has detected the features for this width.
    unsafe {
        match policy_kernels::vector_bits() {
            256 => narrow(),
            512 => wide(),
            _ => panic!("the benchmarks need AVX2 and FMA"),
        }
    }
}

#[cfg(target_arch = "aarch64")]
fn multiply_add() {
    use std::arch::aarch64::{vdupq_n_f32, vfmaq_f32};
    // SAFETY: every aarch64 Linux or macOS target has NEON.
    unsafe { chains!(vdupq_n_f32, |sum, factor| vfmaq_f32(sum, factor, factor)) }
}

#[cfg(target_arch = "wasm32")]
fn multiply_add() {
    use std::arch::wasm32::{f32x4_add, f32x4_mul, f32x4_splat};
    chains!(f32x4_splat, |sum, factor| f32x4_add(f32x4_mul(sum, factor), factor));
}
