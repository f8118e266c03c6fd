//! The portable backend: one lane, in chunks that suit a scalar FPU and that a compiler can vectorise.

use super::lanes::{Lanes, operators};
use super::pair::Pair;
use super::register::{AsKernel, Kernel, Lanewise, Register, Vector};
use super::square_root::sqrt;
use crate::Real;
use crate::real::inline_always;
use crate::target::{IS_FPU_CHIP, if_fpu};

#[derive(Clone, Copy)]
pub(crate) struct Scalar<T>(pub(crate) T);

operators! {
    impl<T: Real> Scalar<T>, |a, b|
    Self(a.0 + b.0), Self(a.0 - b.0), Self(a.0 * b.0), Self(a.0 / b.0), Self(-a.0),
}

impl<T: Real> Lanes for Scalar<T> {
    type Scalar = T;
    type Mask = bool;
    const WIDTH: usize = 1;
    const ON_FPU_CHIP: bool = IS_FPU_CHIP && T::IS_F32;

    inline_always! {
        fn splat(value: T) -> Self { Self(value) }

        unsafe fn load(from: *const T) -> Self {
            // SAFETY: the caller vouches for one value.
            Self(unsafe { *from })
        }

        unsafe fn load_flags(from: *const bool) -> Self {
            // SAFETY: the caller vouches for one flag.
            Self::from_bits(unsafe { *from }.into())
        }

        unsafe fn store(self, to: *mut T) {
            // SAFETY: the caller vouches for one value.
            unsafe { *to = self.0 }
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self { addend + self * factor }
        fn sqrt(self) -> Self { Self(sqrt(self.0)) }
        fn abs(self) -> Self { Self(self.0.abs()) }
        fn at_least(self, floor: Self) -> Self { Self(self.0.at_least(floor.0)) }
        fn at_most(self, ceiling: Self) -> Self { Self(self.0.at_most(ceiling.0)) }
        fn lt(self, other: Self) -> bool { self.0 < other.0 }
        fn le(self, other: Self) -> bool { self.0 <= other.0 }
        fn eq(self, other: Self) -> bool { self.0 == other.0 }
        fn is_set(self) -> bool { self.0.to_bits() != 0 }
        fn both(first: bool, second: bool) -> bool { first & second }
        fn all(mask: bool) -> bool { mask }
        fn select(mask: bool, then: Self, otherwise: Self) -> Self { if mask { then } else { otherwise } }
        fn and_bits(self, other: Self) -> Self { Self::from_bits(self.0.to_bits() & other.0.to_bits()) }
        fn xor_bits(self, other: Self) -> Self { Self::from_bits(self.0.to_bits() ^ other.0.to_bits()) }
        fn add_bits(self, other: Self) -> Self { Self::from_bits(self.0.to_bits().wrapping_add(other.0.to_bits())) }
        fn shift_to_exponent(self) -> Self { Self::from_bits(self.0.to_bits() << T::FRACTION_BITS) }
        fn shift_from_exponent(self) -> Self { Self::from_bits(self.0.to_bits() >> T::FRACTION_BITS) }

        fn try_zip<const N: usize>(operands: [Self; N], function: impl Fn([T; N]) -> Option<T> + Copy) -> Option<Self> {
            let mut lanes = [T::ZERO; N];
            unroll!(i < N => lanes[i] = operands[i].0);
            function(lanes).map(Self)
        }
    }
}

impl<T: Real> Register for Scalar<T> {
    type Block = if_fpu!({ super::pair::Eight<Self> } else { Self });
    type CostlyBlock = Self;
    type HalfPanel = Pair<Self>;
    const TILE_ROWS: usize = 4;

    inline_always! {
        fn enter_lanewise<K: Lanewise<T>>(kernel: K) -> K::Output { Self::enter(AsKernel(kernel)) }

        fn reduce(self, _: impl Fn(Self, Self) -> Self) -> T { self.0 }
        fn sum_each([a, b, c, d]: [Self; 4]) -> [T; 4] { [a.0, b.0, c.0, d.0] }
        fn interleave(self, other: Self) -> (Self, Self) { (self, other) }
    }
}

impl<T: Real> Vector for Scalar<T> {
    #[inline(never)]
    fn enter<K: Kernel<T>>(kernel: K) -> K::Output {
        kernel.run::<Self>()
    }
}
