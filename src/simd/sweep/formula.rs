//! The arithmetic that a driver applies, written once for every kind of lanes.

use crate::simd::arch::lanes::Lanes;

/// New values for `M` outputs, from their current values and `N` operands.
pub(crate) trait Formula<const M: usize, const N: usize>: Copy + Sync {
    /// Whether the portable backend takes two blocks at a time, to halve the share of a check in
    /// `try_block`.
    const DOUBLE_BLOCKS: bool = false;

    fn apply<V: Lanes>(self, current: [V; M], operands: [V; N]) -> [V; M];

    /// A shorter way to the bits of `apply`, for a whole block. After `None`, the block goes through
    /// [`apply`](Self::apply) a register at a time.
    #[inline(always)]
    fn try_block<V: Lanes>(self, current: [V; M], operands: [V; N]) -> Option<[V; M]> {
        Some(self.apply(current, operands))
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
