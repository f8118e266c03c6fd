//! Spreads long work over rayon's threads. Without that feature, the work runs in one piece.

use core::ops::Range;

use crate::Real;

/// A pointer through which threads write to parts that do not overlap.
#[derive(Clone, Copy)]
pub(crate) struct Shared<T>(pub(crate) *mut T);

// SAFETY: each user gives every thread a range of its own.
unsafe impl<T: Send> Sync for Shared<T> {}

/// Calls `work` on pieces that tile `range`. A piece starts a multiple of `step` after the range's
/// start, and is at least `least` long unless it is the only one.
#[inline(always)]
pub(crate) fn spread(
    range: Range<usize>,
    least: usize,
    step: usize,
    work: impl Fn(Range<usize>) + Sync,
) {
    #[cfg(feature = "rayon")]
    {
        use rayon::prelude::*;

        let pieces = range.len() / least.next_multiple_of(step).max(step);
        if pieces > 1 && rayon::current_num_threads() > 1 {
            let pieces = pieces.min(4 * rayon::current_num_threads());
            let share = range.len() / pieces / step * step;
            return (0..pieces).into_par_iter().for_each(|piece| {
                let start = range.start + piece * share;
                work(start..if piece + 1 == pieces { range.end } else { start + share });
            });
        }
    }
    let _ = (least, step);
    work(range);
}

/// Calls `work` on groups of whole rows, each with the matching rows of `input`. A group is small
/// enough to stay in the first-level cache through several sweeps.
#[inline]
pub(crate) fn for_row_groups<T: Real>(
    out: &mut [T],
    input: &[T],
    row: usize,
    work: impl Fn(&mut [T], &[T]) + Sync,
) {
    const GROUP_BYTES: usize = 8 * 1024;
    const GROUPS_PER_THREAD: usize = 32;

    debug_assert!(out.len() == input.len() && input.len().is_multiple_of(row));
    if size_of_val(input) <= GROUP_BYTES {
        return work(out, input);
    }
    let Some(rows) = (GROUP_BYTES / size_of::<T>()).checked_div(row) else { return };
    let group = (rows * row).max(row);
    let (len, out) = (out.len().min(input.len()), Shared(out.as_mut_ptr()));
    spread(0..len, GROUPS_PER_THREAD * GROUP_BYTES / size_of::<T>(), group, |range| {
        let (out, mut at) = (&out, range.start);
        while at < range.end {
            let count = group.min(range.end - at);
            // SAFETY: the group is within both slices, and within this thread's own range.
            unsafe {
                let out = core::slice::from_raw_parts_mut(out.0.add(at), count);
                work(out, input.get_unchecked(at..at + count));
            }
            at += count;
        }
    });
}
