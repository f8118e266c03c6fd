//! 512-bit registers for the x86-64 backend. Only [`Lanewise`] kernels use them, so every result
//! has the bits that AVX2 alone would give.

use core::arch::x86_64::*;
use core::marker::PhantomData;

use super::eighth_roots::{LOSSES, ROOTS, Table};
use super::lanes::{Lanes, by_type, operators};
use super::pair::Four;
use super::register::{Lanewise, Register};
use crate::Real;
use crate::real::inline_always;

// VBMI2 is not used. It leaves out the first AVX-512 cores, which slow their clocks for wide work.
cpufeatures::new!(cpuid, "avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl", "avx512vbmi2");

/// Proof that this CPU and its operating system support AVX-512.
#[derive(Clone, Copy)]
pub(crate) struct Token(());

impl Token {
    pub(crate) const BYTES: usize = 64;

    #[inline]
    pub(crate) fn detect() -> Option<Self> {
        cpuid::get().then_some(Self(()))
    }

    #[inline]
    pub(crate) fn run_lanewise<T: Real, K: Lanewise<T>>(self, kernel: K) -> K::Output {
        Zmm::enter_lanewise(kernel)
    }
}

#[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")]
#[inline(never)]
fn entry<T: Real, K: Lanewise<T>>(kernel: K) -> K::Output {
    kernel.run::<Zmm<T>>()
}

/// Sixteen `f32` or eight `f64`.
#[derive(Clone, Copy)]
struct Zmm<T>(__m512, PhantomData<T>);

operators! {
    impl<T: Real> Zmm<T>, |a, b|
    by_type!(_mm512_add_ps, _mm512_add_pd, a, b),
    by_type!(_mm512_sub_ps, _mm512_sub_pd, a, b),
    by_type!(_mm512_mul_ps, _mm512_mul_pd, a, b),
    by_type!(_mm512_div_ps, _mm512_div_pd, a, b),
    a.xor_bits(Self::constant(-0.0)),
}

/// A bit for each lane. For `f64`, the upper eight mean nothing.
type Mask = __mmask16;

impl<T: Real> Lanes for Zmm<T> {
    type Scalar = T;
    type Mask = Mask;
    const WIDTH: usize = Token::BYTES / size_of::<T>();

    inline_always! {
        fn splat(value: T) -> Self {
            by_type!(|| _mm512_set1_ps(value.to_f32()), _mm512_set1_pd(value.to_f64()))
        }

        unsafe fn load(from: *const T) -> Self {
            by_type!(|| _mm512_loadu_ps(from.cast()), _mm512_loadu_pd(from.cast()))
        }

        unsafe fn load_flags(from: *const bool) -> Self {
            by_type!(|| _mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast())), _mm512_cvtepu8_epi64(_mm_loadu_si64(from.cast())))
        }

        unsafe fn store(self, to: *mut T) {
            // SAFETY: the caller vouches for 64 bytes.
            unsafe { _mm512_storeu_ps(to.cast(), self.0) }
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self { by_type!(_mm512_fmadd_ps, _mm512_fmadd_pd, self, factor, addend) }
        fn sqrt(self) -> Self { by_type!(_mm512_sqrt_ps, _mm512_sqrt_pd, self) }
        fn abs(self) -> Self { by_type!(_mm512_abs_ps, _mm512_abs_pd, self) }
        // These two return their second operand when either is NaN.
        fn at_least(self, floor: Self) -> Self { by_type!(_mm512_max_ps, _mm512_max_pd, floor, self) }
        fn at_most(self, ceiling: Self) -> Self { by_type!(_mm512_min_ps, _mm512_min_pd, ceiling, self) }

        fn lt(self, other: Self) -> Mask { self.compare::<_CMP_LT_OQ>(other) }
        fn le(self, other: Self) -> Mask { self.compare::<_CMP_LE_OQ>(other) }
        fn eq(self, other: Self) -> Mask { self.compare::<_CMP_EQ_OQ>(other) }
        fn is_set(self) -> Mask {
            // SAFETY: only a `Token` lets `Zmm` be named.
            unsafe {
                let bits = _mm512_castps_si512(self.0);
                if T::IS_F32 { _mm512_test_epi32_mask(bits, bits) } else { _mm512_test_epi64_mask(bits, bits).into() }
            }
        }
        fn both(first: Mask, second: Mask) -> Mask { first & second }
        fn all(mask: Mask) -> bool { if T::IS_F32 { mask == 0xffff } else { mask as u8 == 0xff } }
        fn select(mask: Mask, then: Self, otherwise: Self) -> Self {
            by_type!(
                || _mm512_mask_blend_ps(mask, otherwise.0, then.0),
                _mm512_mask_blend_pd(mask as u8, _mm512_castps_pd(otherwise.0), _mm512_castps_pd(then.0))
            )
        }

        fn and_bits(self, other: Self) -> Self { by_type!(_mm512_and_ps, _mm512_and_pd, self, other) }
        fn xor_bits(self, other: Self) -> Self { by_type!(_mm512_xor_ps, _mm512_xor_pd, self, other) }
        fn add_bits(self, other: Self) -> Self { by_type!(_mm512_add_epi32, _mm512_add_epi64, self, other) }
        fn shift_to_exponent(self) -> Self { by_type!(_mm512_slli_epi32::<23>, _mm512_slli_epi64::<52>, self) }
        fn shift_from_exponent(self) -> Self { by_type!(_mm512_srli_epi32::<23>, _mm512_srli_epi64::<52>, self) }
        fn larger_size(self, other: Self) -> Option<Self> { Some(by_type!(_mm512_range_ps::<0b1011>, _mm512_range_pd::<0b1011>, self, other)) }

        fn two_to_eighths(self) -> Option<(Self, Self)> {
            let exponent = by_type!(_mm512_slli_epi32::<20>, _mm512_slli_epi64::<49>, self);
            Some((self.look_up(ROOTS).add_bits(exponent), self.look_up(LOSSES)))
        }
    }
}

impl<T: Real> Zmm<T> {
    inline_always! {
        /// The entry that each lane's lowest three bits name.
        fn look_up(self, (single, double): Table) -> Self {
            by_type!(
                || _mm512_permutexvar_ps(_mm512_castps_si512(self.0), _mm512_broadcast_f32x8(_mm256_loadu_ps(single.as_ptr().cast()))),
                _mm512_permutexvar_pd(_mm512_castps_si512(self.0), _mm512_loadu_pd(double.as_ptr().cast()))
            )
        }

        /// Rearranges the four groups of 128 bits, by two bits of `ORDER` each.
        fn pick_groups<const ORDER: i32>(self) -> Self {
            by_type!(_mm512_shuffle_f32x4::<ORDER>, _mm512_shuffle_f64x2::<ORDER>, self, self)
        }

        fn compare<const PREDICATE: i32>(self, other: Self) -> Mask {
            // SAFETY: only a `Token` lets `Zmm` be named.
            unsafe {
                if T::IS_F32 {
                    _mm512_cmp_ps_mask::<PREDICATE>(self.0, other.0)
                } else {
                    _mm512_cmp_pd_mask::<PREDICATE>(_mm512_castps_pd(self.0), _mm512_castps_pd(other.0)).into()
                }
            }
        }
    }
}

#[inline(always)]
fn first(count: usize) -> Mask {
    ((1_u32 << count) - 1) as Mask
}

impl<T: Real> Register for Zmm<T> {
    type Block = Four<Self>;
    type CostlyBlock = Four<Self>;
    type HalfPanel = Self;
    const TILE_ROWS: usize = 8;
    const FOLD_WIDTH: usize = Self::WIDTH / 2;

    inline_always! {
        fn enter_lanewise<K: Lanewise<T>>(kernel: K) -> K::Output {
            // SAFETY: only a `Token` lets `Zmm` be named.
            unsafe { entry(kernel) }
        }

        unsafe fn load_first(from: *const T, count: usize) -> Self {
            by_type!(|| _mm512_maskz_loadu_ps(first(count), from.cast()), _mm512_maskz_loadu_pd(first(count) as u8, from.cast()))
        }

        unsafe fn load_first_flags(from: *const bool, count: usize) -> Self {
            // SAFETY: the mask covers only the flags that the caller vouches for.
            let flags = unsafe { _mm_maskz_loadu_epi8(first(count), from.cast()) };
            by_type!(|| _mm512_cvtepu8_epi32(flags), _mm512_cvtepu8_epi64(flags))
        }

        unsafe fn store_first(self, to: *mut T, count: usize) {
            // SAFETY: the mask covers only the values that the caller vouches for.
            unsafe {
                // A later load cannot take its value from a masked store, and must wait for the cache.
                if count == Self::WIDTH {
                    return self.store(to);
                }
                _mm512_mask_storeu_ps(to.cast(), first(count * size_of::<T>() / 4), self.0)
            }
        }

        unsafe fn load_groups(from: *const T, stride: usize) -> Self {
            // SAFETY: the caller vouches for the four groups.
            unsafe {
                let mut bits = _mm512_castps128_ps512(_mm_loadu_ps(from.cast()));
                bits = _mm512_insertf32x4::<1>(bits, _mm_loadu_ps(from.add(stride).cast()));
                bits = _mm512_insertf32x4::<2>(bits, _mm_loadu_ps(from.add(2 * stride).cast()));
                Self(_mm512_insertf32x4::<3>(bits, _mm_loadu_ps(from.add(3 * stride).cast())), PhantomData)
            }
        }

        fn narrow(self, combine: impl Fn(Self, Self) -> Self) -> Self {
            combine(self, self.pick_groups::<0b1110>())
        }

        fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> T {
            let mut all = combine(self, self.pick_groups::<1>());
            all = combine(all, by_type!(_mm512_permute_ps::<0b1110>, _mm512_permute_pd::<1>, all));
            if T::IS_F32 {
                all = combine(all, by_type!(_mm512_movehdup_ps, _mm512_movehdup_ps, all));
            }
            // SAFETY: the register starts with a lane.
            unsafe { core::mem::transmute_copy(&all.0) }
        }

        fn sum_each([a, b, c, d]: [Self; 4]) -> [T; 4] {
            let totals = if T::IS_F32 {
                let halves = a.add_interleaved(c).add_interleaved(b.add_interleaved(d));
                halves + halves.pick_groups::<1>()
            } else {
                let (first, second) = (a.add_interleaved(b), c.add_interleaved(d));
                let groups: Self = by_type!(_mm512_shuffle_f32x4::<0x44>, _mm512_shuffle_f64x2::<0x44>, first, second);
                groups.pick_groups::<0b1000>() + groups.pick_groups::<0b1101>()
            };
            // SAFETY: the register starts with four lanes.
            unsafe { core::mem::transmute_copy(&totals.0) }
        }

        fn interleave(self, other: Self) -> (Self, Self) {
            (
                by_type!(_mm512_unpacklo_ps, _mm512_unpacklo_pd, self, other),
                by_type!(_mm512_unpackhi_ps, _mm512_unpackhi_pd, self, other),
            )
        }
    }
}
