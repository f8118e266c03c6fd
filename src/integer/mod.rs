//! The kernels of integer policies: 16-bit values, 8-bit or 16-bit weights, and 32-bit sums.
//!
//! Each part is a view of words, whose layout `docs/policies.md` gives. Its `is_sound` bounds every
//! intermediate result for every input, so that nothing can wrap, and no step needs a check.

mod activation;
mod ends;
mod layer;
mod matrix;

pub(crate) use activation::{CURVE_POINT, Function, UNIT_POINT};
pub(crate) use ends::{INPUT_POINT, INPUT_REACH, Inputs, MAX_POINT, Output};
pub(crate) use layer::Layer;
pub(crate) use matrix::{MAX_ROW_NORM, MAX_WIDTH, Matrix, SUM_SHIFT, Shape};

use crate::simd::{self, Block, Integers, Run};

/// Rows and inputs come in blocks of eight, the last of which is padded.
#[inline(always)]
pub(crate) const fn blocks(values: usize) -> usize {
    // Cheaper than `div_ceil`. A width that wraps is refused for being too large.
    values.wrapping_add(7) / 8
}

/// One of the `8 / N` parts of a block.
#[inline(always)]
fn part<const N: usize, L: Integers<N>>(block: &Block, index: usize) -> L {
    L::load(&block.as_chunks().0[index % (8 / N)])
}

#[inline(always)]
fn part_mut<const N: usize>(run: &mut Run, index: usize) -> &mut [i16; N] {
    &mut simd::halves_mut(run).as_chunks_mut().0[index % (8 / N)]
}

/// Writes `change` of each value and its index. It goes `N` at a time, so that the compiler makes one
/// vector of each group: a load stalls on narrower stores that came just before it.
#[inline(always)]
pub(crate) fn map<const N: usize, A: Copy, B>(
    to: &mut [B],
    from: &[A],
    change: impl Fn(A, usize) -> B,
) {
    debug_assert_eq!(to.len(), from.len());
    let ((to, to_rest), (from, rest)) = (to.as_chunks_mut::<N>(), from.as_chunks::<N>());
    for (group, (to, from)) in to.iter_mut().zip(from).enumerate() {
        // This keeps the compiler from unrolling the loop, or making vectors across its groups.
        core::hint::black_box(());
        *to = core::array::from_fn(
            #[inline(always)]
            |lane| change(from[lane], group * N + lane),
        );
    }
    for (index, (to, &value)) in (from.len() * N..).zip(to_rest.iter_mut().zip(rest)) {
        *to = change(value, index);
    }
}
