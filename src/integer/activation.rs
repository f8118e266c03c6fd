//! Activations in fixed point. The smooth ones are within 5e-4 of the true function.
//!
//! Each is built on a *tail* that falls from 1 to 0, computed as `(1 − t·p(t))⁴` by Horner's rule. The
//! fourth power lets a short polynomial follow an exponential. A table would be faster on a scalar
//! core, but vectors cannot look one up quickly. `tests/fixtures/integer_tails.py` fits the polynomials.

use crate::simd::Integers;

/// The fraction bits of a smooth activation's input, and of its output if that is unbounded.
pub(crate) const CURVE_POINT: u32 = 13;
/// The fraction bits of values within ±1.
pub(crate) const UNIT_POINT: u32 = 15;
const ONE: i32 = 1 << UNIT_POINT;

/// What follows a matrix. Stored files depend on these numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Identity = 0,
    Relu = 1,
    Tanh = 2,
    Sigmoid = 3,
    Elu = 4,
    Silu = 5,
    Gelu = 6,
    GeluTanh = 7,
    LeakyRelu = 8,
    Gru = 9,
}

impl Function {
    /// Whether it is smooth and unbounded. Each output then has a gain that fits it to 16 bits.
    #[inline(always)]
    pub(crate) fn has_gains(self) -> bool {
        matches!(self, Self::Elu | Self::Silu | Self::Gelu | Self::GeluTanh)
    }

    #[inline(always)]
    pub(super) fn numbered(number: i32) -> Option<Self> {
        use Function::*;
        const ALL: &[Function] =
            &[Identity, Relu, Tanh, Sigmoid, Elu, Silu, Gelu, GeluTanh, LeakyRelu, Gru];
        ALL.get(number as usize).copied()
    }
}

/// The input at which a tail has vanished, and the coefficients of `p`, highest first.
pub(super) struct Tail(i32, [i32; 7]);

/// `1 − tanh(a)`
const TANH: Tail = Tail(45_056, [9_721, -33_759, 33_893, 6_750, -31_916, 14_070, 8_136]);
/// `exp(−2a)`
const EXP: Tail = Tail(45_056, [0, 0, 955, -4_524, 10_605, -16_340, 16_383]);
/// `2·Φ(−a)`
pub(super) const NORMAL: Tail = Tail(36_864, [0, 0, 5_047, -7_732, -4_554, 8_188, 6_515]);
/// `2·Φ(−a)` as PyTorch approximates it by tanh.
pub(super) const NORMAL_BY_TANH: Tail = Tail(36_864, [0, 0, 4_090, -5_963, -5_335, 8_269, 6_513]);

impl Tail {
    /// `a`, which is not negative, cut off where the tail ends; and the tail there.
    #[inline(always)]
    fn at<const N: usize, L: Integers<N>>(&self, a: L) -> (L, L) {
        let t = a.at_most(L::splat(self.0));
        // Written out, since a loop would stay rolled at `opt-level = "s"`.
        macro_rules! horner {
            ($($term:literal)+) => {{
                let mut p = L::splat(self.1[0]);
                $(p = ((p * t) >> UNIT_POINT) + L::splat(self.1[$term]);)+
                p
            }};
        }
        let p = horner!(1 2 3 4 5 6);
        let root = L::splat(ONE) - shift_rounding(p * t, CURVE_POINT);
        let square = shift_rounding(root * root, UNIT_POINT);
        (t, shift_rounding(square * square, UNIT_POINT))
    }
}

#[inline(always)]
pub(super) fn shift_rounding<const N: usize, L: Integers<N>>(x: L, bits: u32) -> L {
    (x + L::splat(1 << bits >> 1)) >> bits
}

/// `x` times a `fraction` from 0 to 1, in two halves so that neither product overflows.
#[inline(always)]
pub(super) fn scale<const N: usize, L: Integers<N>>(x: L, fraction: L) -> L {
    (x >> UNIT_POINT) * fraction + shift_rounding((x & L::splat(ONE - 1)) * fraction, UNIT_POINT)
}

/// `x`, negated where `sign` is negative.
#[inline(always)]
fn flip<const N: usize, L: Integers<N>>(x: L, sign: L) -> L {
    (x ^ (sign >> 31)) - (sign >> 31)
}

#[inline(always)]
pub(super) fn relu<const N: usize, L: Integers<N>>(x: L) -> L {
    x.at_least(L::splat(0))
}

#[inline(always)]
pub(super) fn tanh<const N: usize, L: Integers<N>>(x: L) -> L {
    flip(L::splat(ONE) - TANH.at(flip(x, x)).1, x)
}

#[inline(always)]
pub(super) fn sigmoid<const N: usize, L: Integers<N>>(x: L) -> L {
    (tanh(x >> 1) + L::splat(ONE)) >> 1
}

#[inline(always)]
pub(super) fn elu<const N: usize, L: Integers<N>>(x: L) -> L {
    let (_, exponential) = EXP.at((relu(x) - x) >> 1);
    relu(x) + shift_rounding(exponential - L::splat(ONE), UNIT_POINT - CURVE_POINT)
}

/// `x·σ(x) = relu(x) − a·(1 − tanh(a))`, where `a = |x|/2`.
#[inline(always)]
pub(super) fn silu<const N: usize, L: Integers<N>>(x: L) -> L {
    let (a, tail) = TANH.at(flip(x, x) >> 1);
    relu(x) - shift_rounding(a * tail, UNIT_POINT)
}

/// `x·Φ(x) = relu(x) − |x|·Φ(−|x|)`.
#[inline(always)]
pub(super) fn gelu<const N: usize, L: Integers<N>>(x: L, normal: &Tail) -> L {
    let (a, tail) = normal.at(flip(x, x));
    relu(x) - shift_rounding(a * tail, UNIT_POINT + 1)
}
