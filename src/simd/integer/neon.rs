//! Integer lanes in NEON.

use core::arch::aarch64::*;

use super::lanes::integer_backend;

pub(super) fn run<K: IntegerKernel>(_: Token, kernel: K) -> K::Output {
    kernel.run::<4, Quad>()
}

integer_backend! {
    Quad(int32x4_t; 4),
    operators {
        Add add vaddq_s32, Sub sub vsubq_s32, Mul mul vmulq_s32,
        BitAnd bitand vandq_s32, BitXor bitxor veorq_s32
    }
    Shr { fn shr(self, bits: u32) -> Self { Self(vshlq_s32(self.0, vdupq_n_s32(-(bits as i32)))) } }
    Integers {
        fn widen(from: &[i16; 4]) -> Self { Self(vmovl_s16(vld1_s16(from.as_ptr()))) }
        fn saturate(self) -> [i16; 4] { transmute::<int16x4_t, [i16; 4]>(vqmovn_s32(self.0)) }
        fn at_least(self, floor: Self) -> Self { Self(vmaxq_s32(self.0, floor.0)) }
        fn at_most(self, ceiling: Self) -> Self { Self(vminq_s32(self.0, ceiling.0)) }
    }
    Pairs {
        fn repeat(run: &Run) -> Self { Self::load(run) }
        fn add_products(self, words: Self, x: Self) -> Self {
            let (words, x) = (vreinterpretq_s16_s32(words.0), vreinterpretq_s16_s32(x.0));
            Self(vmlal_high_s16(vmlal_s16(self.0, vget_low_s16(words), vget_low_s16(x)), words, x))
        }
        fn high_bytes(self) -> Self { Self(vreinterpretq_s32_s16(vshrq_n_s16::<8>(vreinterpretq_s16_s32(self.0)))) }
        fn totals(first: [Self; 4], second: [Self; 4]) -> Block {
            let total = |[a, b, c, d]: [Self; 4]| vpaddq_s32(vpaddq_s32(a.0, b.0), vpaddq_s32(c.0, d.0));
            transmute::<[int32x4_t; 2], Block>([total(first), total(second)])
        }
    }
}
