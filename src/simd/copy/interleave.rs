//! Moves single values between `N` slices and one. With `N` fixed, the compiler uses shuffles, which
//! code that is generic over `Copy` types could not ask for itself.

use crate::simd::arch::dispatch::run_lanewise;
use crate::simd::arch::register::{Lanewise, Register};

/// `whole[i·N + part] = parts[part][i]`. Callers check lengths.
#[inline]
pub(crate) fn interleave<E: Copy, const N: usize>(whole: &mut [E], parts: [&[E]; N]) {
    struct Interleave<'a, E, const N: usize>(&'a mut [[E; N]], [&'a [E]; N]);

    impl<E: Copy, const N: usize> Lanewise<f32> for Interleave<'_, E, N> {
        type Output = ();

        #[inline(always)]
        fn run<V: Register>(self) {
            weave(self.0, self.1);
        }
    }
    debug_assert!(parts.iter().all(|part| part.len() * N == whole.len()));
    run_lanewise(whole.len() / N, Interleave(whole.as_chunks_mut().0, parts));
}

/// Fills `rows` from the start of each part.
#[inline(always)]
pub(super) fn weave<E: Copy, const N: usize>(rows: &mut [[E; N]], parts: [&[E]; N]) {
    debug_assert!(parts.iter().all(|part| part.len() >= rows.len()));
    for i in 0..parts.iter().fold(rows.len(), |len, part| len.min(part.len())) {
        // SAFETY: `i` is below every length.
        unroll!(part < N => unsafe { rows.get_unchecked_mut(i)[part] = *parts[part].get_unchecked(i) });
    }
}

/// `parts[part][i] = merge(parts[part][i], whole[i·N + part])`. Callers check lengths.
#[inline]
pub(crate) fn deinterleave<E: Copy, const N: usize>(
    parts: [&mut [E]; N],
    whole: &[E],
    merge: impl Fn(E, E) -> E,
) {
    struct Deinterleave<'a, E, F, const N: usize>([&'a mut [E]; N], &'a [[E; N]], F);

    impl<E: Copy, F: Fn(E, E) -> E, const N: usize> Lanewise<f32> for Deinterleave<'_, E, F, N> {
        type Output = ();

        #[inline(always)]
        fn run<V: Register>(self) {
            let Self(parts, rows, merge) = self;
            for i in 0..parts.iter().fold(rows.len(), |len, part| len.min(part.len())) {
                // SAFETY: `i` is below every length.
                unsafe {
                    let row = *rows.get_unchecked(i);
                    unroll!(part < N => {
                        let cell = parts[part].get_unchecked_mut(i);
                        *cell = merge(*cell, row[part]);
                    });
                }
            }
        }
    }
    debug_assert!(parts.iter().all(|part| part.len() * N == whole.len()));
    run_lanewise(whole.len() / N, Deinterleave(parts, whole.as_chunks().0, merge));
}
