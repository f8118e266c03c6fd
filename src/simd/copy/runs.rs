//! The copy driver: moves many short runs of any `Copy` type without a `memcpy` call for each.

use crate::Real;
use crate::simd::arch::dispatch::run_lanewise;
use crate::simd::arch::register::{Lanewise, Register};
use crate::simd::arch::window::{Window, for_each_window};
use crate::target::IS_WASM;

/// `count` runs of `width` values. Each side's runs start a stride apart.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub(crate) count: usize,
    pub(crate) width: usize,
    pub(crate) to_stride: usize,
    pub(crate) from_stride: usize,
}

/// Callers check lengths: if the runs do not all fit both slices, a debug build panics, and a
/// release build copies nothing.
#[inline]
pub(crate) fn copy_runs<E: Copy>(to: &mut [E], from: &[E], runs: Runs) {
    if let Some(runs) = Fitted::new(to, from, runs) {
        run_lanewise(runs.runs.width * size_of::<E>() / 4, CopyRuns(runs));
    }
}

/// Moves the rows with these ascending indices to the front of `matrix`. An index is a number in `T`.
#[inline]
pub(crate) fn keep_rows<T: Real>(matrix: &mut [T], width: usize, indices: &[T]) {
    struct KeepRows<'a, T>(&'a mut [T], usize, &'a [T]);

    impl<T: Real> Lanewise<T> for KeepRows<'_, T> {
        type Output = ();

        #[inline(always)]
        fn run<V: Register<Scalar = T>>(self) {
            let Self(matrix, width, indices) = self;
            let Some(rows) = matrix.len().checked_div(width) else { return };
            debug_assert!(rows * width == matrix.len());
            debug_assert!(indices.iter().all(|index| index.to_count() < rows));
            let start = matrix.as_mut_ptr();
            for (to, from) in indices
                .iter()
                .map(|index| index.to_count())
                .enumerate()
                .filter(|&(to, from)| to < from && from < rows)
            {
                // SAFETY: both rows lie within the matrix, and each window ends within its row.
                for_each_window!(width, |at, window| unsafe {
                    let values: V = window.read(start.add(from * width + at));
                    window.write(start.add(to * width + at), values);
                });
            }
        }
    }
    run_lanewise(width, KeepRows(matrix, width, indices));
}

/// Runs that fit both slices.
struct Fitted<'a, E> {
    to: &'a mut [E],
    from: &'a [E],
    runs: Runs,
}

impl<'a, E> Fitted<'a, E> {
    #[inline]
    fn new(to: &'a mut [E], from: &'a [E], runs: Runs) -> Option<Self> {
        let end = |stride| runs.count.checked_sub(1)?.checked_mul(stride)?.checked_add(runs.width);
        let fits = |stride, len| end(stride).is_some_and(|end| end <= len);
        let fit = fits(runs.to_stride, to.len()) && fits(runs.from_stride, from.len());
        debug_assert!(fit || runs.count == 0);
        fit.then_some(Self { to, from, runs })
    }

    /// Passes the start of each run, on both sides.
    #[inline(always)]
    fn for_each(self, visit: impl Fn(*mut E, *const E)) {
        let (mut to, mut from) = (self.to.as_mut_ptr(), self.from.as_ptr());
        for _ in 0..self.runs.count {
            visit(to, from);
            (to, from) =
                (to.wrapping_add(self.runs.to_stride), from.wrapping_add(self.runs.from_stride));
        }
    }
}

/// In WebAssembly, a larger piece becomes a call into the engine.
const LARGEST_PIECE: usize = if IS_WASM { 64 } else { 128 };

struct CopyRuns<'a, E>(Fitted<'a, E>);

impl<E: Copy> Lanewise<f32> for CopyRuns<'_, E> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register>(self) {
        let width = self.0.runs.width;
        // SAFETY: each arm's runs hold its piece, and `for_each` passes runs in two different slices.
        unsafe {
            match width * size_of::<E>() {
                0 => {}
                1 => self.in_pieces::<1>(),
                2..4 => self.in_pieces::<2>(),
                4..8 => self.in_pieces::<4>(),
                8..16 => self.in_pieces::<8>(),
                16..32 => self.in_pieces::<16>(),
                32..64 if V::WIDTH > 1 => self.in_pieces::<32>(),
                64..128 if V::WIDTH > 1 && LARGEST_PIECE > 64 => self.in_pieces::<64>(),
                64..2048 if V::WIDTH > 1 => self.in_pieces::<LARGEST_PIECE>(),
                _ => self.0.for_each(|to, from| to.copy_from_nonoverlapping(from, width)),
            }
        }
    }
}

impl<E: Copy> CopyRuns<'_, E> {
    /// The last piece overlaps the one before it.
    ///
    /// # Safety
    /// A run must hold at least `BYTES`.
    #[inline(always)]
    unsafe fn in_pieces<const BYTES: usize>(self) {
        debug_assert!(self.0.runs.width * size_of::<E>() >= BYTES);
        let last = self.0.runs.width * size_of::<E>() - BYTES;
        // SAFETY: every piece starts at or before `last`, so it ends within the run.
        let piece = |to: *mut E, from: *const E, at: usize| unsafe {
            to.cast::<u8>().add(at).copy_from_nonoverlapping(from.cast::<u8>().add(at), BYTES);
        };
        debug_assert!(last <= BYTES || BYTES == LARGEST_PIECE);
        if last == 0 {
            return self.0.for_each(|to, from| piece(to, from, 0));
        }
        self.0.for_each(|to, from| {
            piece(to, from, 0);
            let mut at = BYTES;
            while BYTES == LARGEST_PIECE && at < last {
                piece(to, from, at);
                at += BYTES;
            }
            piece(to, from, last);
        });
    }
}
