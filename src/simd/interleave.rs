//! Moves single values between `N` slices and one. With `N` fixed, the compiler uses shuffles, which
//! code that is generic over `Copy` types could not ask for itself.

use super::{Lanewise, Register, run_lanewise};
use crate::memory::Rows;

/// `whole[i·N + part] = parts[part][i]`, as far as every slice reaches.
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
    run_lanewise(whole.len() / N, Interleave(whole.as_chunks_mut().0, parts));
}

#[inline(always)]
fn weave<E: Copy, const N: usize>(rows: &mut [[E; N]], parts: [&[E]; N]) {
    for i in 0..parts.iter().fold(rows.len(), |len, part| len.min(part.len())) {
        // SAFETY: `i` is below every length.
        unroll!(part < N => unsafe { rows.get_unchecked_mut(i)[part] = *parts[part].get_unchecked(i) });
    }
}

/// The least number of columns that [`transpose`] takes.
pub(crate) const TRANSPOSE_STRIP: usize = 4;

/// `to[row·columns + column] = from[column·stride + row]`. Callers check lengths.
#[inline]
pub(crate) fn transpose<E: Copy>(to: &mut [E], from: &[E], columns: usize, stride: usize) {
    struct Transpose<'a, E>(&'a mut [E], &'a [E], usize, usize);

    impl<E: Copy> Lanewise<f32> for Transpose<'_, E> {
        type Output = ();

        #[inline(always)]
        fn run<V: Register>(self) {
            const BAND: usize = 64;
            let Self(to, from, columns, stride) = self;
            let (Some(&filler), Some(last)) = (from.first(), columns.checked_sub(TRANSPOSE_STRIP))
            else {
                return;
            };
            let mut strip = [[filler; TRANSPOSE_STRIP]; BAND];
            for (index, band) in to.rows_mut(columns.saturating_mul(BAND)).enumerate() {
                let strip = strip.get_mut(..band.len() / columns).unwrap_or_default();
                for column in (0..columns).step_by(TRANSPOSE_STRIP).map(|column| column.min(last)) {
                    let part =
                        |i| from.get((column + i) * stride + index * BAND..).unwrap_or_default();
                    weave(strip, [part(0), part(1), part(2), part(3)]);
                    for (row, &values) in strip.iter().enumerate() {
                        // SAFETY: the band has a row for each of the strip's, and `column` is at most `last`.
                        unsafe {
                            band.as_mut_ptr()
                                .add(row * columns + column)
                                .cast::<[E; TRANSPOSE_STRIP]>()
                                .write(values)
                        };
                    }
                }
            }
        }
    }
    run_lanewise(to.len(), Transpose(to, from, columns, stride));
}

/// `parts[part][i] = merge(parts[part][i], whole[i·N + part])`, as far as every slice reaches.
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
    run_lanewise(whole.len() / N, Deinterleave(parts, whole.as_chunks().0, merge));
}
