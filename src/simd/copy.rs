//! The copy driver: moves many short runs of any `Copy` type without a `memcpy` call for each.

use super::{Kernel, Vector, run};

/// `count` runs of `width` values. Each side's runs start a stride apart.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub(crate) count: usize,
    pub(crate) width: usize,
    pub(crate) to_stride: usize,
    pub(crate) from_stride: usize,
}

impl Runs {
    #[inline]
    fn fit(&self, len: usize, stride: usize) -> bool {
        let last = self.count.checked_sub(1).and_then(|last| last.checked_mul(stride));
        last.and_then(|last| last.checked_add(self.width)).is_some_and(|end| end <= len)
    }
}

/// Callers check lengths: runs that do not all fit both slices are not copied.
#[inline]
pub(crate) fn copy_runs<E: Copy>(to: &mut [E], from: &[E], runs: Runs) {
    if runs.fit(to.len(), runs.to_stride) && runs.fit(from.len(), runs.from_stride) {
        run(CopyRuns { to, from, runs });
    }
}

/// The runs fit both slices.
struct CopyRuns<'a, E> {
    to: &'a mut [E],
    from: &'a [E],
    runs: Runs,
}

impl<E: Copy> Kernel<f32> for CopyRuns<'_, E> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        match self.runs.width * size_of::<E>() {
            0 => {}
            1 => self.in_pieces::<1>(),
            2..4 => self.in_pieces::<2>(),
            4..8 => self.in_pieces::<4>(),
            8..16 => self.in_pieces::<8>(),
            16..32 => self.in_pieces::<16>(),
            32..64 if V::WIDTH > 1 => self.in_pieces::<32>(),
            64..128 if V::WIDTH > 1 => self.in_pieces::<64>(),
            128..2048 if V::WIDTH > 1 => self.in_pieces::<128>(),
            // SAFETY: `for_each` passes the starts of runs in two different slices.
            bytes => self.for_each(|to, from| unsafe { to.copy_from_nonoverlapping(from, bytes) }),
        }
    }
}

impl<E: Copy> CopyRuns<'_, E> {
    #[inline(always)]
    fn for_each(self, copy: impl Fn(*mut u8, *const u8)) {
        let (mut to, mut from) = (self.to.as_mut_ptr(), self.from.as_ptr());
        for _ in 0..self.runs.count {
            copy(to.cast(), from.cast());
            (to, from) =
                (to.wrapping_add(self.runs.to_stride), from.wrapping_add(self.runs.from_stride));
        }
    }

    /// For runs of at least `BYTES`. The last piece overlaps the one before it.
    #[inline(always)]
    fn in_pieces<const BYTES: usize>(self) {
        let last = self.runs.width * size_of::<E>() - BYTES;
        // SAFETY: every piece starts at or before `last`, so it ends within the run.
        let piece = |to: *mut u8, from: *const u8, at: usize| unsafe {
            to.add(at).copy_from_nonoverlapping(from.add(at), BYTES);
        };
        if last == 0 {
            return self.for_each(|to, from| piece(to, from, 0));
        }
        self.for_each(|to, from| {
            piece(to, from, 0);
            let mut at = BYTES;
            while BYTES == 128 && at < last {
                piece(to, from, at);
                at += BYTES;
            }
            piece(to, from, last);
        });
    }
}
