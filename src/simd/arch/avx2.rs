//! The x86-64 backend: AVX2 with FMA, detected at run time.

use core::arch::x86_64::*;
use core::marker::PhantomData;

use super::eighth_roots::{LOSSES, ROOTS, Table};
use super::lanes::{Lanes, by_type, operators};
use super::pair::Four;
use super::register::{AsKernel, Kernel, Lanewise, Register, Vector};
use crate::Real;
use crate::real::inline_always;

cpufeatures::new!(cpuid, "avx2", "fma");

/// Proof that this CPU and its operating system support AVX2 and FMA.
#[derive(Clone, Copy)]
pub(crate) struct Token(());

impl Token {
    pub(crate) const NAME: &str = "avx2";
    pub(crate) const BYTES: usize = 32;

    #[inline]
    pub(crate) fn detect() -> Option<Self> {
        cpuid::get().then_some(Self(()))
    }

    #[inline]
    pub(crate) fn run<T: Real, K: Kernel<T>>(self, kernel: K) -> K::Output {
        Ymm::enter(kernel)
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
fn entry<T: Real, K: Kernel<T>>(kernel: K) -> K::Output {
    kernel.run::<Ymm<T>>()
}

/// Eight `f32` or four `f64`.
#[derive(Clone, Copy)]
struct Ymm<T>(__m256, PhantomData<T>);

operators! {
    impl<T: Real> Ymm<T>, |a, b|
    by_type!(_mm256_add_ps, _mm256_add_pd, a, b),
    by_type!(_mm256_sub_ps, _mm256_sub_pd, a, b),
    by_type!(_mm256_mul_ps, _mm256_mul_pd, a, b),
    by_type!(_mm256_div_ps, _mm256_div_pd, a, b),
    a.xor_bits(Self::constant(-0.0)),
}

impl<T: Real> Lanes for Ymm<T> {
    type Scalar = T;
    type Mask = Self;
    const WIDTH: usize = Token::BYTES / size_of::<T>();

    inline_always! {
        fn splat(value: T) -> Self {
            by_type!(|| _mm256_set1_ps(value.to_f32()), _mm256_set1_pd(value.to_f64()))
        }

        unsafe fn load(from: *const T) -> Self {
            by_type!(|| _mm256_loadu_ps(from.cast()), _mm256_loadu_pd(from.cast()))
        }

        unsafe fn load_flags(from: *const bool) -> Self {
            by_type!(|| _mm256_cvtepu8_epi32(_mm_loadu_si64(from.cast())), _mm256_cvtepu8_epi64(_mm_loadu_si32(from.cast())))
        }

        unsafe fn store(self, to: *mut T) {
            // SAFETY: the caller vouches for 32 bytes.
            unsafe { _mm256_storeu_ps(to.cast(), self.0) }
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self { by_type!(_mm256_fmadd_ps, _mm256_fmadd_pd, self, factor, addend) }
        fn sqrt(self) -> Self { by_type!(_mm256_sqrt_ps, _mm256_sqrt_pd, self) }
        fn abs(self) -> Self { by_type!(_mm256_andnot_ps, _mm256_andnot_pd, Self::constant(-0.0), self) }
        // These two return their second operand when either is NaN.
        fn at_least(self, floor: Self) -> Self { by_type!(_mm256_max_ps, _mm256_max_pd, floor, self) }
        fn at_most(self, ceiling: Self) -> Self { by_type!(_mm256_min_ps, _mm256_min_pd, ceiling, self) }

        fn lt(self, other: Self) -> Self { self.compare::<_CMP_LT_OQ>(other) }
        fn le(self, other: Self) -> Self { self.compare::<_CMP_LE_OQ>(other) }
        fn eq(self, other: Self) -> Self { self.compare::<_CMP_EQ_OQ>(other) }
        fn is_set(self) -> Self {
            let clear: Self = by_type!(_mm256_cmpeq_epi32, _mm256_cmpeq_epi64, self, Self::zero());
            clear.xor_bits(Self::from_bits(u64::MAX))
        }
        fn both(first: Self, second: Self) -> Self { first.and_bits(second) }
        fn all(mask: Self) -> bool {
            // SAFETY: only a `Token` lets `Ymm` be named.
            unsafe { _mm256_movemask_ps(mask.0) == 0xff }
        }
        fn select(mask: Self, then: Self, otherwise: Self) -> Self { by_type!(_mm256_blendv_ps, _mm256_blendv_pd, otherwise, then, mask) }

        fn and_bits(self, other: Self) -> Self { by_type!(_mm256_and_ps, _mm256_and_pd, self, other) }
        fn xor_bits(self, other: Self) -> Self { by_type!(_mm256_xor_ps, _mm256_xor_pd, self, other) }
        fn add_bits(self, other: Self) -> Self { by_type!(_mm256_add_epi32, _mm256_add_epi64, self, other) }
        fn shift_to_exponent(self) -> Self { by_type!(_mm256_slli_epi32::<23>, _mm256_slli_epi64::<52>, self) }
        fn shift_from_exponent(self) -> Self { by_type!(_mm256_srli_epi32::<23>, _mm256_srli_epi64::<52>, self) }

        fn two_to_eighths(self) -> Option<(Self, Self)> {
            let exponent = by_type!(_mm256_slli_epi32::<20>, _mm256_slli_epi64::<49>, self);
            Some((self.look_up(ROOTS).add_bits(exponent), self.look_up(LOSSES)))
        }
    }
}

impl<T: Real> Ymm<T> {
    /// The 32-bit words in a lane.
    const WORDS: usize = size_of::<T>() / 4;

    inline_always! {
        fn new(bits: __m256) -> Self { Self(bits, PhantomData) }

        fn compare<const PREDICATE: i32>(self, other: Self) -> Self {
            by_type!(_mm256_cmp_ps::<PREDICATE>, _mm256_cmp_pd::<PREDICATE>, self, other)
        }

        /// The entry that each lane's lowest three bits name. A 64-bit one comes a word at a time.
        fn look_up(self, (single, double): Table) -> Self {
            if T::IS_F32 {
                return self.look_up_words(single);
            }
            let indices: Self = by_type!(_mm256_moveldup_ps, _mm256_moveldup_ps, self);
            let low = indices.look_up_words(double.map(|bits| bits as u32));
            let high = indices.look_up_words(double.map(|bits| (bits >> 32) as u32));
            by_type!(_mm256_blend_ps::<0b1010_1010>, _mm256_blend_ps::<0b1010_1010>, low, high)
        }

        fn look_up_words(self, table: [u32; 8]) -> Self {
            // SAFETY: only a `Token` lets `Ymm` be named, and the table is as long as a register.
            Self::new(unsafe { _mm256_permutevar8x32_ps(_mm256_loadu_ps(table.as_ptr().cast()), _mm256_castps_si256(self.0)) })
        }

        /// Both registers' low halves, and both registers' high halves.
        fn regroup_halves(self, other: Self) -> (Self, Self) {
            (
                by_type!(_mm256_permute2f128_ps::<0x20>, _mm256_permute2f128_pd::<0x20>, self, other),
                by_type!(_mm256_permute2f128_ps::<0x31>, _mm256_permute2f128_pd::<0x31>, self, other),
            )
        }

        fn first_lanes<const N: usize>(self) -> [T; N] {
            const { assert!(N <= 4) };
            // SAFETY: a register holds at least four lanes.
            unsafe { core::mem::transmute_copy(&self.0) }
        }
    }
}

impl<T: Real> Register for Ymm<T> {
    type Block = Four<Self>;
    type CostlyBlock = Four<Self>;
    type HalfPanel = Self;
    const TILE_ROWS: usize = 6;
    const FOLD_REGISTERS: usize = 8;

    inline_always! {
        fn enter_lanewise<K: Lanewise<T>>(kernel: K) -> K::Output { Self::enter(AsKernel(kernel)) }

        unsafe fn load_first(from: *const T, count: usize) -> Self {
            // SAFETY: the mask covers only the words that the caller vouches for.
            Self::new(unsafe {
                let words = _mm256_set1_epi32((count * Self::WORDS) as i32);
                let mask = _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
                _mm256_maskload_ps(from.cast(), mask)
            })
        }

        // In pieces, because a masked store is microcoded on AMD cores.
        unsafe fn store_first(self, to: *mut T, count: usize) {
            let (words, mut to) = (count * Self::WORDS, to.cast::<f32>());
            // SAFETY: the pieces add up to the words that the caller vouches for.
            unsafe {
                if words == 8 {
                    return self.store(to.cast());
                }
                let mut rest = _mm256_castps256_ps128(self.0);
                if words & 4 != 0 {
                    _mm_storeu_ps(to, rest);
                    (rest, to) = (_mm256_extractf128_ps::<1>(self.0), to.add(4));
                }
                if words & 2 != 0 {
                    _mm_storeu_si64(to.cast(), _mm_castps_si128(rest));
                    (rest, to) = (_mm_movehl_ps(rest, rest), to.add(2));
                }
                if words & 1 != 0 {
                    _mm_store_ss(to, rest);
                }
            }
        }

        unsafe fn load_groups(from: *const T, stride: usize) -> Self {
            // SAFETY: the caller vouches for both groups.
            Self::new(unsafe { _mm256_loadu2_m128(from.add(stride).cast(), from.cast()) })
        }

        fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> T {
            let mut all = combine(self, self.regroup_halves(self).1);
            all = combine(all, by_type!(_mm256_permute_ps::<0b1110>, _mm256_permute_pd::<1>, all));
            if T::IS_F32 {
                all = combine(all, by_type!(_mm256_movehdup_ps, _mm256_movehdup_ps, all));
            }
            all.first_lanes::<1>()[0]
        }

        fn sum_each([a, b, c, d]: [Self; 4]) -> [T; 4] {
            let (low, high) = if T::IS_F32 {
                let halves = a.add_interleaved(c).add_interleaved(b.add_interleaved(d));
                (halves, halves.regroup_halves(halves).1)
            } else {
                a.add_interleaved(b).regroup_halves(c.add_interleaved(d))
            };
            (low + high).first_lanes()
        }

        fn interleave(self, other: Self) -> (Self, Self) {
            (
                by_type!(_mm256_unpacklo_ps, _mm256_unpacklo_pd, self, other),
                by_type!(_mm256_unpackhi_ps, _mm256_unpackhi_pd, self, other),
            )
        }
    }
}

impl<T: Real> Vector for Ymm<T> {
    inline_always! {
        fn enter<K: Kernel<T>>(kernel: K) -> K::Output {
            // SAFETY: only a `Token` lets `Ymm` be named.
            unsafe { entry(kernel) }
        }
    }
}
