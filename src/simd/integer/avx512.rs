//! The integer product in AVX-512, where one register holds a tile. A block fills only half of one, so
//! all else stays in AVX2's lanes.

use core::arch::x86_64::*;

use super::lanes::integer_backend;

pub(super) fn multiply<const PACKED: bool>(
    _: Token,
    sums: &mut [Block],
    tiles: &[Tile],
    x: &[Run],
) {
    #[target_feature(enable = "avx2,avx512f,avx512bw")]
    fn entry<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
        lanes::multiply::<16, Zmm, PACKED>(sums, tiles, x);
    }
    // SAFETY: the token proves AVX-512.
    unsafe { entry::<PACKED>(sums, tiles, x) }
}

integer_backend! {
    Zmm(__m512i; 16) by wide,
    Pairs {
        fn repeat(run: &Run) -> Self { Self(_mm512_broadcast_i32x4(_mm_loadu_si128(run.as_ptr().cast()))) }
        fn add_products(self, words: Self, x: Self) -> Self { Self(_mm512_add_epi32(self.0, _mm512_madd_epi16(words.0, x.0))) }
        fn high_bytes(self) -> Self { Self(_mm512_srai_epi16::<8>(self.0)) }
        fn without(self, high: Self) -> Self { Self(_mm512_sub_epi32(self.0, _mm512_slli_epi32::<8>(high.0))) }
        fn totals(first: [Self; 4], second: [Self; 4]) -> Block {
            let (a, b) = (first[0].0, second[0].0);
            let halves = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let totals = _mm512_add_epi32(halves, _mm512_unpackhi_epi64(halves, halves));
            let order = Self::words(&[0, 4, 8, 12, 1, 5, 9, 13, 0, 0, 0, 0, 0, 0, 0, 0]).0;
            transmute::<__m256i, Block>(_mm512_castsi512_si256(_mm512_permutexvar_epi32(order, totals)))
        }
    }
}
