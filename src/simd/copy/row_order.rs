//! Copies between a matrix and the few parts that lie side by side in it, a whole row at a time.
//!
//! Each run is copied in whole pieces, and later runs overwrite what spills past its end. Only the
//! last rows, which have no room to spill, are copied exactly.

use crate::simd::arch::dispatch::{HAS_VECTORS, run_lanewise};
use crate::simd::arch::opaque::opaque;
use crate::simd::arch::register::{Lanewise, Register};
use crate::target::CODE_IS_CHEAP;

const MOST_PARTS: usize = 4;
/// From this many bytes in a run, `memcpy` is faster.
const LONG_RUN: usize = 2048;

/// Fills `whole` from `parts`, which all have `rows` rows. It is false, and nothing is written, if
/// the shape does not suit.
#[inline]
#[must_use = "if it is false, the rows are still to be copied"]
pub(crate) fn join_rows<E: Copy>(whole: &mut [E], parts: &[&[E]], rows: usize) -> bool {
    let parts = parts.iter().map(|part| (part.as_ptr().cast_mut(), part.len()));
    // SAFETY: these are whole slices, and only `whole` is written.
    unsafe { copy_rows::<E, true>((whole.as_mut_ptr(), whole.len()), parts, rows) }
}

/// The inverse of [`join_rows`].
#[inline]
#[must_use = "if it is false, the rows are still to be copied"]
pub(crate) fn part_rows<E: Copy>(parts: &mut [&mut [E]], whole: &[E], rows: usize) -> bool {
    let parts = parts.iter_mut().map(|part| (part.as_mut_ptr(), part.len()));
    // SAFETY: these are whole slices, and only the parts are written.
    unsafe { copy_rows::<E, false>((whole.as_ptr().cast_mut(), whole.len()), parts, rows) }
}

/// # Safety
/// Each pointer must start as many values as the number beside it. The side that is written, `whole`
/// if `JOIN` and else the parts, must be writable and overlap nothing else.
#[inline(always)]
unsafe fn copy_rows<E, const JOIN: bool>(
    (whole, len): (*mut E, usize),
    parts: impl ExactSizeIterator<Item = (*mut E, usize)>,
    rows: usize,
) -> bool {
    if !(HAS_VECTORS && CODE_IS_CHEAP) || rows == 0 {
        return false;
    }
    let (count, mut row, mut shortest, mut longest) = (parts.len(), 0, usize::MAX, 0);
    let mut runs = [(whole.cast(), 0); MOST_PARTS];
    for (run, (start, len)) in runs.iter_mut().zip(parts) {
        debug_assert!(len.is_multiple_of(rows));
        *run = (start.cast(), len / rows * size_of::<E>());
        (row, shortest, longest) = (row + run.1, shortest.min(run.1), longest.max(run.1));
    }
    // All runs go in pieces of one size, which must not be mostly spill for the shortest.
    let suits = (2..=MOST_PARTS).contains(&count)
        && shortest > 0
        && longest < LONG_RUN
        && 4 * shortest >= longest.min(64)
        && row * rows == len * size_of::<E>();
    if suits {
        run_lanewise(
            longest / 2,
            &ByRows::<JOIN> { whole: whole.cast(), runs, count, rows, longest },
        );
    }
    suits
}

/// The first `count` of `runs` give a part's start and the bytes in one of its rows, which is not 0.
/// Together they fill `rows` rows of `whole`.
struct ByRows<const JOIN: bool> {
    whole: *mut u8,
    runs: [(*mut u8, usize); MOST_PARTS],
    count: usize,
    rows: usize,
    longest: usize,
}

impl<const JOIN: bool> Lanewise<f32> for &ByRows<JOIN> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register>(self) {
        // SAFETY: `copy_rows` takes from two to `MOST_PARTS` parts.
        unsafe {
            match self.count {
                2 => self.with_parts::<2>(),
                3 => self.with_parts::<3>(),
                _ => self.with_parts::<MOST_PARTS>(),
            }
        }
    }
}

impl<const JOIN: bool> ByRows<JOIN> {
    /// # Safety
    /// `PARTS` must be `count`.
    #[inline(always)]
    unsafe fn with_parts<const PARTS: usize>(&self) {
        // SAFETY: the caller vouches for `PARTS`.
        unsafe {
            match self.longest {
                ..=16 => self.in_pieces::<PARTS, 16, false>(),
                17..=32 => self.in_pieces::<PARTS, 32, false>(),
                33..=64 => self.in_pieces::<PARTS, 64, false>(),
                _ => self.in_pieces::<PARTS, 64, true>(),
            }
        }
    }

    /// # Safety
    /// `PARTS` must be `count`.
    #[inline(always)]
    unsafe fn in_pieces<const PARTS: usize, const PIECE: usize, const SEVERAL: bool>(&self) {
        debug_assert!(PARTS == self.count && (SEVERAL || self.longest <= PIECE));
        let (mut whole, mut runs, mut exact_rows) = (self.whole, self.runs, 0);
        unroll!(i < PARTS => while runs[i].1.wrapping_neg() % PIECE > exact_rows * runs[i].1 {
            exact_rows += 1;
        });
        let exact_rows = exact_rows.min(self.rows);
        // SAFETY: each copy starts within its run, and the exact rows hold the longest spill.
        unsafe {
            for _ in exact_rows..self.rows {
                unroll!(i < PARTS => {
                    let (to, from, bytes) = Self::next(&mut whole, &mut runs[i]);
                    to.copy_from_nonoverlapping(from, PIECE);
                    let mut at = PIECE;
                    while SEVERAL && at < bytes {
                        to.add(at).copy_from_nonoverlapping(from.add(at), PIECE);
                        at = opaque(at + PIECE);
                    }
                });
            }
            for _ in 0..exact_rows {
                for run in &mut runs[..PARTS] {
                    let (to, from, bytes) = Self::next(&mut whole, run);
                    to.copy_from_nonoverlapping(from, bytes);
                }
            }
        }
    }

    /// Where the next run goes, where it comes from, and its bytes. Both sides move past it.
    #[inline(always)]
    fn next(
        whole: &mut *mut u8,
        (part, bytes): &mut (*mut u8, usize),
    ) -> (*mut u8, *mut u8, usize) {
        let (to, from) = if JOIN { (*whole, *part) } else { (*part, *whole) };
        (*whole, *part) = (whole.wrapping_add(*bytes), part.wrapping_add(*bytes));
        (to, from, *bytes)
    }
}
