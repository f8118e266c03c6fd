//! The arithmetic that a driver applies, written once for every kind of lanes.

use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::portable::Scalar;
use crate::target::FLASH_IS_DEAR;

/// How much a sweep takes at a time on a backend without vectors.
#[derive(Clone, Copy)]
pub(crate) enum Blocks {
    /// One value, to save flash.
    None,
    Usual,
    /// Twice the usual, to halve the share of the loop, and of a check in `try_block`.
    Double,
}

/// New values for `M` outputs, from their current values and `N` operands.
pub(crate) trait Formula<const M: usize, const N: usize>: Copy + Sync {
    const BLOCKS: Blocks = Blocks::Usual;

    fn apply<V: Lanes>(self, current: [V; M], operands: [V; N]) -> [V; M];

    /// A shorter way to the bits of `apply`, for a whole block. After `None`, the block goes through
    /// [`apply`](Self::apply) a register at a time.
    #[inline(always)]
    fn try_block<V: Lanes>(self, current: [V; M], operands: [V; N]) -> Option<[V; M]> {
        Some(self.apply(current, operands))
    }
}

/// Applies `formula` through a call on a chip, which then keeps one copy of it for all its callers.
#[inline(always)]
pub(crate) fn out_of_line<V: Lanes, const N: usize>(
    operands: [V; N],
    formula: impl Formula<1, N>,
) -> V {
    #[inline(never)]
    fn call<V: Lanes, const N: usize>(operands: [V; N], formula: impl Formula<1, N>) -> V {
        formula.apply([V::zero()], operands)[0]
    }
    // A call takes one lane, which keeps that copy small, and out of the reach of Helium.
    if const { FLASH_IS_DEAR }
        && let Some(y) = V::try_zip(
            operands,
            #[inline(always)]
            |lanes| Some(call(lanes.map(Scalar), formula).0),
        )
    {
        return y;
    }
    formula.apply([V::zero()], operands)[0]
}

/// Tells a chip's compiler that a branch is seldom taken, so that the other keeps its registers.
#[inline(always)]
pub(crate) fn rare() {
    #[cold]
    #[inline]
    fn cold() {}
    if FLASH_IS_DEAR {
        cold();
    }
}

/// A closure that is generic over the lane type, which its body may name as `V`.
///
/// `|a, b| value` writes one output. `|[x, y], a, b| [new_x, new_y]` updates outputs in place.
macro_rules! formula {
    (|[$($current:pat_param),+] $(, $operand:ident)*| $body:expr) => {{
        const M: usize = [$(stringify!($current)),+].len();
        const N: usize = <[&str]>::len(&[$(stringify!($operand)),*]);

        #[derive(Clone, Copy)]
        struct Closure;

        impl $crate::simd::Formula<M, N> for Closure {
            #[inline(always)]
            fn apply<V: $crate::simd::Lanes>(self, [$($current),+]: [V; M], [$($operand),*]: [V; N]) -> [V; M] {
                $body
            }
        }
        Closure
    }};
    (|$($operand:ident),+| $body:expr) => { $crate::simd::formula!(|[_] $(, $operand)+| [$body]) };
}
pub(crate) use formula;
