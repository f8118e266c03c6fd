//! What the 128-bit backends share: their token, and reductions from one shuffle.

#![allow(dead_code, unused_imports, unused_macros, reason = "each build uses only a part")]

use super::lanes::Lanes;
use super::register::Register;
use crate::real::Float;

/// Makes a backend of a lane type and its own methods of [`Register`], for a target that always has it.
macro_rules! backend_128 {
    ($lanes:ident, name: $name:literal, costly_block: $costly:ty, half_panel: $half_panel:ty, tile_rows: $rows:literal, $($method:item)+) => {
        use super::bits128;
        use super::register::{AsKernel, Kernel, Lanewise, Vector};

        #[derive(Clone, Copy)]
        pub(crate) struct Token(());

        impl Token {
            pub(crate) const NAME: &str = $name;
            pub(crate) const BYTES: usize = 16;

            #[inline]
            pub(crate) fn detect() -> Option<Self> {
                Some(Self(()))
            }

            #[inline]
            pub(crate) fn run<T: Real, K: Kernel<T>>(self, kernel: K) -> K::Output {
                $lanes::enter(kernel)
            }
        }

        impl<T: Real> Register for $lanes<T> {
            type Block = super::pair::Four<Self>;
            type CostlyBlock = $costly;
            type HalfPanel = $half_panel;
            const TILE_ROWS: usize = $rows;

            #[inline(always)]
            fn enter_lanewise<K: Lanewise<T>>(kernel: K) -> K::Output {
                Self::enter(AsKernel(kernel))
            }

            #[inline(always)]
            fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> T {
                bits128::reduce(self, combine)
            }

            #[inline(always)]
            fn sum_each(registers: [Self; 4]) -> [T; 4] {
                bits128::sum_each(registers)
            }

            $(#[inline(always)] $method)+
        }

        impl<T: Real> Vector for $lanes<T> {
            #[inline(never)]
            fn enter<K: Kernel<T>>(kernel: K) -> K::Output {
                kernel.run::<Self>()
            }
        }
    };
}
pub(super) use backend_128;

#[inline(always)]
pub(super) fn reduce<V: Register>(mut lanes: V, combine: impl Fn(V, V) -> V) -> V::Scalar {
    unroll!(_round < V::WIDTH / 2 => {
        let (low, high) = lanes.interleave(lanes);
        lanes = combine(low, high);
    });
    to_array([lanes, lanes])[0]
}

#[inline(always)]
pub(super) fn sum_each<V: Register>([a, b, c, d]: [V; 4]) -> [V::Scalar; 4] {
    if V::Scalar::IS_F32 {
        to_array([a.add_interleaved(c).add_interleaved(b.add_interleaved(d)); 2])
    } else {
        to_array([a.add_interleaved(b), c.add_interleaved(d)])
    }
}

/// The first four lanes of two registers.
#[inline(always)]
fn to_array<V: Lanes>(registers: [V; 2]) -> [V::Scalar; 4] {
    const { assert!(size_of::<V>() == 16) };
    // SAFETY: two registers are 32 bytes of lanes, which is at least four.
    unsafe { core::mem::transmute_copy(&registers) }
}
