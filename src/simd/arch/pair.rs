//! Two registers treated as one. Nested, this unrolls any formula at any `opt-level`, and lets a
//! whole block share one range check.

use super::lanes::{Lanes, operators};
use super::opaque::end_block;
use super::window::Window;
use crate::real::inline_always;

#[derive(Clone, Copy)]
pub(crate) struct Pair<V>(pub(crate) V, pub(crate) V);

pub(crate) type Four<V> = Pair<Pair<V>>;
pub(crate) type Eight<V> = Pair<Four<V>>;

/// The pair of these two results. On a chip, a group of four lanes ends a basic block after each two.
///
/// The compiler then cannot join a product and its sum into a `vmla`, which takes 3 cycles on a
/// Cortex-M4 where the two take 1 each. Nor can it join four lanes into an instruction of Helium,
/// which would flush subnormals.
macro_rules! in_turn {
    ($first:expr, $second:expr) => {{
        let first = $first;
        if const { V::ON_FPU_CHIP && V::WIDTH == 2 } {
            end_block();
        }
        let second = $second;
        if const { V::ON_FPU_CHIP && V::WIDTH == 2 } {
            end_block();
        }
        Pair(first, second)
    }};
}

operators! {
    impl<V: Lanes> Pair<V>, |a, b|
    in_turn!(a.0 + b.0, a.1 + b.1),
    in_turn!(a.0 - b.0, a.1 - b.1),
    in_turn!(a.0 * b.0, a.1 * b.1),
    in_turn!(a.0 / b.0, a.1 / b.1),
    Pair(-a.0, -a.1),
}

macro_rules! on_both_halves {
    ($($name:ident($($other:ident),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $other: Self)*) -> $result {
            Pair(self.0.$name($($other.0),*), self.1.$name($($other.1),*))
        }
    )*};
}

impl<V: Lanes> Lanes for Pair<V> {
    type Scalar = V::Scalar;
    type Mask = Pair<V::Mask>;
    const WIDTH: usize = 2 * V::WIDTH;
    const ON_FPU_CHIP: bool = V::ON_FPU_CHIP;

    on_both_halves! {
        sqrt() -> Self;
        abs() -> Self;
        is_set() -> Self::Mask;
        and_bits(other) -> Self;
        xor_bits(other) -> Self;
        add_bits(other) -> Self;
        shift_to_exponent() -> Self;
        shift_from_exponent() -> Self;
    }

    inline_always! {
        fn splat(value: V::Scalar) -> Self {
            let half = V::splat(value);
            Pair(half, half)
        }

        unsafe fn load(from: *const V::Scalar) -> Self {
            // SAFETY: the caller vouches for both halves.
            unsafe { Halves(V::WIDTH).read(from) }
        }

        unsafe fn load_flags(from: *const bool) -> Self {
            // SAFETY: the caller vouches for both halves.
            unsafe { Halves(V::WIDTH).read_flags(from) }
        }

        unsafe fn store(self, to: *mut V::Scalar) {
            // SAFETY: the caller vouches for both halves.
            unsafe { Halves(V::WIDTH).write(to, self) }
        }

        fn mul_add(self, factor: Self, addend: Self) -> Self {
            if const { Self::ON_FPU_CHIP && Self::WIDTH >= 4 } {
                return addend + self * factor;
            }
            Pair(self.0.mul_add(factor.0, addend.0), self.1.mul_add(factor.1, addend.1))
        }

        fn at_least(self, other: Self) -> Self { in_turn!(self.0.at_least(other.0), self.1.at_least(other.1)) }
        fn at_most(self, other: Self) -> Self { in_turn!(self.0.at_most(other.0), self.1.at_most(other.1)) }
        fn lt(self, other: Self) -> Self::Mask { in_turn!(self.0.lt(other.0), self.1.lt(other.1)) }
        fn le(self, other: Self) -> Self::Mask { in_turn!(self.0.le(other.0), self.1.le(other.1)) }
        fn eq(self, other: Self) -> Self::Mask { in_turn!(self.0.eq(other.0), self.1.eq(other.1)) }
        fn both(a: Self::Mask, b: Self::Mask) -> Self::Mask { Pair(V::both(a.0, b.0), V::both(a.1, b.1)) }
        fn all(mask: Self::Mask) -> bool { V::all(V::both(mask.0, mask.1)) }

        fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self {
            Pair(V::select(mask.0, then.0, otherwise.0), V::select(mask.1, then.1, otherwise.1))
        }

        fn try_zip<const N: usize>(operands: [Self; N], function: impl Fn([V::Scalar; N]) -> Option<V::Scalar> + Copy) -> Option<Self> {
            let (mut first, mut second) = ([V::zero(); N], [V::zero(); N]);
            unroll!(i < N => Pair(first[i], second[i]) = operands[i]);
            Some(Pair(V::try_zip(first, function)?, V::try_zip(second, function)?))
        }

        fn two_to_eighths(self) -> Option<(Self, Self)> {
            let (first, second) = (self.0.two_to_eighths()?, self.1.two_to_eighths()?);
            Some((Pair(first.0, second.0), Pair(first.1, second.1)))
        }

        fn larger_size(self, other: Self) -> Option<Self> { Some(Pair(self.0.larger_size(other.0)?, self.1.larger_size(other.1)?)) }

        fn all_within(self, bound: Self) -> bool {
            // On a chip, a branch for each lane costs less than joining their answers.
            if const { V::ON_FPU_CHIP } {
                return self.0.all_within(bound.0) && self.1.all_within(bound.1);
            }
            Self::all(self.abs().le(bound))
        }

        fn none_beyond(self, bound: Self) -> bool {
            match self.0.larger_size(self.1) {
                // One level only: a second could skip a NaN that has already replaced a number.
                Some(size) => V::all(size.le(bound.0)),
                None => self.all_within(bound),
            }
        }

        fn surely_finite(self) -> bool { self.0.product_surely_finite(self.1) }

        fn product_surely_finite(self, other: Self) -> bool {
            self.0.mul_add(other.0, self.1 * other.1).surely_finite()
        }
    }
}

/// A window whose second half starts this many values after its first, and may overlap it.
#[derive(Clone, Copy)]
pub(crate) struct Halves(pub(crate) usize);

impl<V: Lanes> Window<Pair<V>> for Halves {
    inline_always! {
        unsafe fn read(self, from: *const V::Scalar) -> Pair<V> {
            // SAFETY: the caller vouches for both halves.
            unsafe { Pair(V::load(from), V::load(from.add(self.0))) }
        }

        unsafe fn read_flags(self, from: *const bool) -> Pair<V> {
            // SAFETY: the caller vouches for both halves.
            unsafe { Pair(V::load_flags(from), V::load_flags(from.add(self.0))) }
        }

        unsafe fn write(self, to: *mut V::Scalar, lanes: Pair<V>) {
            // SAFETY: the caller vouches for both halves.
            unsafe {
                lanes.0.store(to);
                lanes.1.store(to.add(self.0));
            }
        }
    }
}
