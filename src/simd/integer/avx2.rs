//! Integer lanes in AVX2, whose `vpmaddwd` takes two lines of a tile at once.

use core::arch::x86_64::*;

use super::lanes::integer_backend;

pub(super) fn run<K: IntegerKernel>(_: Token, kernel: K) -> K::Output {
    #[target_feature(enable = "avx2")]
    fn entry<K: IntegerKernel>(kernel: K) -> K::Output {
        kernel.run::<8, Ymm>()
    }
    // SAFETY: the token proves AVX2.
    unsafe { entry(kernel) }
}

integer_backend! {
    Ymm(__m256i; 8),
    operators {
        Add add _mm256_add_epi32, Sub sub _mm256_sub_epi32, Mul mul _mm256_mullo_epi32,
        BitAnd bitand _mm256_and_si256, BitXor bitxor _mm256_xor_si256
    }
    Shr { fn shr(self, bits: u32) -> Self { Self(_mm256_srav_epi32(self.0, Self::splat(bits as i32).0)) } }
    Integers {
        fn widen(from: &[i16; 8]) -> Self { Self(_mm256_cvtepi16_epi32(_mm_loadu_si128(from.as_ptr().cast()))) }
        fn saturate(self) -> [i16; 8] {
            let (low, high) = (_mm256_castsi256_si128(self.0), _mm256_extracti128_si256::<1>(self.0));
            transmute::<__m128i, [i16; 8]>(_mm_packs_epi32(low, high))
        }
        fn at_least(self, floor: Self) -> Self { Self(_mm256_max_epi32(self.0, floor.0)) }
        fn at_most(self, ceiling: Self) -> Self { Self(_mm256_min_epi32(self.0, ceiling.0)) }
    }
    Pairs {
        fn repeat(run: &Run) -> Self { Self(_mm256_broadcastsi128_si256(_mm_loadu_si128(run.as_ptr().cast()))) }
        fn add_products(self, words: Self, x: Self) -> Self { self + Self(_mm256_madd_epi16(words.0, x.0)) }
        fn high_bytes(self) -> Self { Self(_mm256_srai_epi16::<8>(self.0)) }
        fn totals(first: [Self; 4], second: [Self; 4]) -> Block {
            let [a, b] = [_mm256_hadd_epi32(first[0].0, first[1].0), _mm256_hadd_epi32(second[0].0, second[1].0)];
            // The even rows come out in the low half, and the odd ones in the high half.
            let order = Self::load(&[0, 4, 1, 5, 2, 6, 3, 7]).0;
            transmute::<__m256i, Block>(_mm256_permutevar8x32_epi32(_mm256_hadd_epi32(a, b), order))
        }
    }
}
