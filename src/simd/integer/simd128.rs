//! Integer lanes in WebAssembly's simd128.

use core::arch::wasm32::*;

use super::lanes::integer_backend;

pub(super) fn run<K: IntegerKernel>(_: Token, kernel: K) -> K::Output {
    kernel.run::<4, V128>()
}

integer_backend! {
    V128(v128; 4),
    operators {
        Add add i32x4_add, Sub sub i32x4_sub, Mul mul i32x4_mul,
        BitAnd bitand v128_and, BitXor bitxor v128_xor
    }
    Shr { fn shr(self, bits: u32) -> Self { Self(i32x4_shr(self.0, bits)) } }
    Integers {
        fn widen(from: &[i16; 4]) -> Self { Self(i32x4_load_extend_i16x4(from.as_ptr())) }
        fn saturate(self) -> [i16; 4] { transmute::<v128, [[i16; 4]; 2]>(i16x8_narrow_i32x4(self.0, self.0))[0] }
        fn at_least(self, floor: Self) -> Self { Self(i32x4_max(self.0, floor.0)) }
        fn at_most(self, ceiling: Self) -> Self { Self(i32x4_min(self.0, ceiling.0)) }
    }
    Pairs {
        fn repeat(run: &Run) -> Self { Self::load(run) }
        fn add_products(self, words: Self, x: Self) -> Self { self + Self(i32x4_dot_i16x8(words.0, x.0)) }
        fn high_bytes(self) -> Self { Self(i16x8_shr(self.0, 8)) }
        fn totals(first: [Self; 4], second: [Self; 4]) -> Block {
            let add_neighbours = |a, b| i32x4_add(i32x4_shuffle::<0, 2, 4, 6>(a, b), i32x4_shuffle::<1, 3, 5, 7>(a, b));
            let total = |[a, b, c, d]: [Self; 4]| add_neighbours(add_neighbours(a.0, b.0), add_neighbours(c.0, d.0));
            transmute::<[v128; 2], Block>([total(first), total(second)])
        }
    }
}
