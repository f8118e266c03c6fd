//! The driver for `Kᵀ·f(K·x)`, which reads each row of `K` from memory only once.

use super::formula::Formula;
use super::operand::Operands;
use crate::Real;
use crate::memory::keep_rolled;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::lanes::{Lanes, add_compensated};
use crate::simd::arch::opaque::opaque;
use crate::simd::arch::pair::{Four, Pair};
use crate::simd::arch::portable::Scalar;
use crate::simd::arch::register::{Kernel, Vector};
use crate::simd::arch::window::{Whole, Window, for_each_window};

/// The most terms of `matrix·x` that one lane adds up plainly. A longer row goes in parts of this
/// many, joined by Kahan's summation, so that its rounding error does not grow with its length.
pub(crate) const fn longest_chain<T: Real>() -> usize {
    if T::IS_F32 { 32 } else { 256 }
}

/// Sets `y = formula(matrix·x, operands)`, then `out = matrixᵀ·y`.
///
/// `matrix` has a row of `x.len()` for each value of `y`. Callers check lengths: if they disagree,
/// a debug build panics, and a release build writes nothing.
#[inline]
pub(crate) fn round_trip<T: Real, const N: usize>(
    [out, y]: [&mut [T]; 2],
    matrix: &[T],
    x: &[T],
    operands: impl Operands<T, N>,
    formula: impl Formula<1, N>,
) {
    let fits = out.len() == x.len()
        && y.len().checked_mul(x.len()) == Some(matrix.len())
        && operands.len() >= y.len();
    debug_assert!(fits && operands.all_have(y.len()));
    if fits {
        out.fill(T::ZERO);
        let backend = Backend::detect();
        if x.len() > longest_chain::<T>() * backend.width::<T>() {
            backend.run(RoundTrip::<_, _, _, N, true> { out, y, matrix, x, operands, formula });
        } else {
            backend.run(RoundTrip::<_, _, _, N, false> { out, y, matrix, x, operands, formula });
        }
    }
}

/// `LONG` rows go in parts. As a constant, it costs short rows nothing.
struct RoundTrip<'a, T, I, F, const N: usize, const LONG: bool> {
    out: &'a mut [T],
    y: &'a mut [T],
    matrix: &'a [T],
    x: &'a [T],
    operands: I,
    formula: F,
}

impl<T: Real, I: Operands<T, N>, F: Formula<1, N>, const N: usize, const LONG: bool> Kernel<T>
    for RoundTrip<'_, T, I, F, N, LONG>
{
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(mut self) {
        let mut row = 0;
        // SAFETY: each group of rows lies within the matrix.
        unsafe {
            // Eight sums hide the latency of a vector adder. One lane has too few registers for it.
            while const { V::WIDTH > 1 } && self.y.len() - row >= 8 {
                self.group::<V, Four<Scalar<T>>, 8>(row);
                row += 8;
            }
            while self.y.len() - row >= 4 {
                self.group::<V, Four<Scalar<T>>, 4>(row);
                row += 4;
            }
            while row < self.y.len() {
                self.group::<V, Scalar<T>, 1>(row);
                row += 1;
            }
        }
    }
}

impl<T: Real, I: Operands<T, N>, F: Formula<1, N>, const N: usize, const LONG: bool>
    RoundTrip<'_, T, I, F, N, LONG>
{
    /// `Y` is the lanes in which `y` is computed, and its width divides `ROWS`.
    ///
    /// # Safety
    /// The rows must lie within the matrix.
    #[inline(always)]
    unsafe fn group<V: Vector<Scalar = T>, Y: Lanes<Scalar = T>, const ROWS: usize>(
        &mut self,
        row: usize,
    ) {
        debug_assert!(row + ROWS <= self.y.len());
        let (len, x, out) = (self.x.len(), self.x.as_ptr(), self.out.as_mut_ptr());
        // SAFETY: `round_trip` has checked the lengths, and each window ends within a row.
        unsafe {
            let (rows, y) = (self.matrix.as_ptr().add(row * len), self.y.as_mut_ptr().add(row));
            let (mut sums, mut start) = ([V::zero(); 8], 0);
            if LONG {
                let part = longest_chain::<T>() * V::WIDTH;
                // Each part starts from what rounding took from the total of those before it.
                let mut totals = [V::zero(); ROWS];
                while len - start > part {
                    add_products::<V, ROWS>(
                        &mut sums,
                        rows.add(start),
                        len,
                        x.add(start),
                        opaque(part),
                    );
                    unroll!(i < ROWS => (totals[i], sums[i]) = add_compensated(totals[i], sums[i]));
                    start += part;
                }
                add_products::<V, ROWS>(&mut sums, rows.add(start), len, x.add(start), len - start);
                unroll!(i < ROWS => sums[i] = totals[i] + sums[i]);
            } else {
                add_products::<V, ROWS>(&mut sums, rows, len, x, len);
            }
            unroll!(part < ROWS / Y::WIDTH => {
                let first = part % 2 * 4;
                let dots = V::sum_each([sums[first], sums[first + 1], sums[first + 2], sums[first + 3]]);
                let [value] = self.formula.apply([Y::load(dots.as_ptr())], self.operands.read(row + first, Whole));
                value.store(y.add(first));
            });

            let mut factors = [V::zero(); ROWS];
            unroll!(i < ROWS => factors[i] = V::splat(*y.add(i)));
            let done = if const { V::ON_FPU_CHIP } { len / 4 * 4 } else { 0 };
            for at in (0..done).step_by(4) {
                let mut wide = [Four::<V>::zero(); ROWS];
                unroll!(i < ROWS => wide[i] = Pair(Pair(factors[i], factors[i]), Pair(factors[i], factors[i])));
                add_multiples(out.add(at), rows.add(at), len, wide, Whole);
            }
            for_each_window!(len - done, |at, window| {
                add_multiples(out.add(done + at), rows.add(done + at), len, factors, window);
                keep_rolled();
            });
        }
    }
}

/// Adds to `out` each of `ROWS` rows, which start `stride` apart, times its factor.
///
/// # Safety
/// The window must end within `out`, and within each row.
#[inline(always)]
unsafe fn add_multiples<V: Lanes, const ROWS: usize>(
    out: *mut V::Scalar,
    rows: *const V::Scalar,
    stride: usize,
    factors: [V; ROWS],
    window: impl Window<V>,
) {
    // SAFETY: the caller vouches for the window.
    unsafe {
        // Summing the group apart rounds `out` once for the group, not once for each row.
        let mut sum = factors[0] * window.read(rows);
        unroll!(i < ROWS => if i > 0 {
            sum = factors[i].mul_add(window.read(rows.add(i * stride)), sum);
        });
        window.write(out, sum + window.read(out));
    }
}

/// Adds the products of `x` with each of `ROWS` rows, which start `stride` apart, to that row's sum.
///
/// # Safety
/// `count` values of `x` and of each row must be readable.
#[inline(always)]
unsafe fn add_products<V: Vector, const ROWS: usize>(
    sums: &mut [V; 8],
    rows: *const V::Scalar,
    stride: usize,
    x: *const V::Scalar,
    count: usize,
) {
    // A chip takes four values at a time, in a group that interleaves them.
    let done = if const { V::ON_FPU_CHIP } { count / 4 * 4 } else { 0 };
    if done > 0 {
        let mut wide = [Four::<V>::zero(); ROWS];
        for at in (0..done).step_by(4) {
            // SAFETY: four values remain.
            unsafe {
                let x = Four::<V>::load(x.add(at));
                unroll!(i < ROWS => wide[i] = x.mul_add(Lanes::load(rows.add(i * stride + at)), wide[i]));
            }
        }
        unroll!(i < ROWS => {
            let Pair(a, b) = wide[i].0 + wide[i].1;
            sums[i] = sums[i] + (a + b);
        });
    }
    // SAFETY: each window ends within `count`.
    for_each_window!(count - done, |at, window| unsafe {
        let x: V = window.read(x.add(done + at));
        unroll!(i < ROWS => sums[i] = x.mul_add(window.read(rows.add(i * stride + done + at)), sums[i]));
        keep_rolled();
    });
}
