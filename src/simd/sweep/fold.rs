//! The fold driver: accumulates a formula over some slices, in an order that depends only on their
//! length and the backend. As in a sweep, the slices must be equally long.

use super::formula::{Formula, formula};
use super::operand::Operands;
use crate::error::Domain;
use crate::real::Float;
use crate::simd::arch::dispatch::run_lanewise;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::pair::Pair;
use crate::simd::arch::register::{Lanewise, Register};
use crate::simd::arch::window::{First, Whole, Window};
use crate::{Error, Real, memory};

/// An accumulator starts afresh after this many terms. In a long sum, it would otherwise grow until
/// rounding took much of each new term.
const MOST_TERMS: usize = 256;

/// Accumulates `step` from `start`, which must be the identity of `combine`, then combines the lanes.
///
/// The step's first result is the new total. If it has a second, that is written to `out`.
#[inline(always)]
fn fold_on<V: Register, const M: usize, const N: usize>(
    start: V::Scalar,
    out: &mut [V::Scalar],
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<M, N>,
    combine: impl Formula<1, 1>,
) -> V::Scalar {
    let len = if M == 1 { operands.len() } else { operands.len().min(out.len()) };
    debug_assert!(operands.all_have(len) && (M == 1 || out.len() == len));
    let (steps, mut at) = (Steps { out: out.as_mut_ptr(), operands, step }, 0);
    let (first, stride) = (V::splat(start), V::FOLD_REGISTERS * V::WIDTH);
    let mut total = first;
    while len - at >= stride {
        let mut totals = [first, first, first, first, first, first, first, first];
        for _ in 0..((len - at) / stride).min(MOST_TERMS) {
            if const { V::ON_FPU_CHIP } {
                // As one group, the four steps are interleaved.
                let [a, b, c, d, ..] = &mut totals;
                // SAFETY: four values remain.
                Pair(Pair(*a, *b), Pair(*c, *d)) =
                    unsafe { steps.take(Pair(Pair(*a, *b), Pair(*c, *d)), at, Whole) };
            } else {
                // SAFETY: this many whole registers remain.
                unroll!(i < V::FOLD_REGISTERS => totals[i] = unsafe { steps.take(totals[i], at + i * V::WIDTH, Whole) });
            }
            at += stride;
        }
        // Two registers side by side combine as one of twice the width would.
        let [a, b, c, d, e, f, g, h] = totals;
        let part = if V::FOLD_REGISTERS == 8 {
            join(combine, join_four(combine, [a, c, e, g]), join_four(combine, [b, d, f, h]))
        } else {
            join_four(combine, [a, b, c, d]).narrow(
                #[inline(always)]
                |a, b| join(combine, a, b),
            )
        };
        total = join(combine, total, part);
    }
    while len - at >= V::FOLD_WIDTH {
        // SAFETY: this many values remain.
        total = unsafe { steps.take(total, at, First(V::FOLD_WIDTH)) };
        at += V::FOLD_WIDTH;
        memory::keep_rolled();
    }
    if at < len {
        let count = len - at;
        // SAFETY: `count` values remain, which is less than `FOLD_WIDTH`, and so less than 8.
        let (last, present) = unsafe {
            (steps.take(total, at, First(count)), V::load_first(V::Scalar::ONES.as_ptr(), count))
        };
        total = V::select(present.is_set(), last, total);
    }
    total.reduce(
        #[inline(always)]
        |a, b| join(combine, a, b),
    )
}

#[inline(always)]
fn join<V: Register>(combine: impl Formula<1, 1>, a: V, b: V) -> V {
    combine.apply([a], [b])[0]
}

#[inline(always)]
fn join_four<V: Register>(combine: impl Formula<1, 1>, [a, b, c, d]: [V; 4]) -> V {
    join(combine, join(combine, a, b), join(combine, c, d))
}

struct Steps<T, I, F, const M: usize, const N: usize> {
    out: *mut T,
    operands: I,
    step: F,
}

impl<T: Real, I: Operands<T, N>, F: Formula<M, N>, const M: usize, const N: usize>
    Steps<T, I, F, M, N>
{
    /// # Safety
    /// The window, placed at `at`, must end within the operands, and within `out` if that is written.
    #[inline(always)]
    unsafe fn take<V: Lanes<Scalar = T>>(&self, total: V, at: usize, window: impl Window<V>) -> V {
        // SAFETY: the caller vouches for the window.
        unsafe {
            let mut current = [V::zero(); M];
            current[0] = total;
            let results = self.step.apply(current, self.operands.read(at, window));
            unroll!(i < M - 1 => window.write(self.out.add(at), results[i + 1]));
            results[0]
        }
    }
}

/// The sum that `step` accumulates, inside a kernel.
#[inline(always)]
#[must_use]
pub(crate) fn sum_on<V: Register, const N: usize>(
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<1, N>,
) -> V::Scalar {
    fold_on::<V, 1, N>(Float::ZERO, &mut [], operands, step, formula!(|[a], b| [a + b]))
}

/// [`sum_and_map`], inside a kernel.
#[inline(always)]
#[must_use]
pub(crate) fn sum_and_map_on<V: Register, const N: usize>(
    out: &mut [V::Scalar],
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<2, N>,
) -> V::Scalar {
    fold_on::<V, 2, N>(Float::ZERO, out, operands, step, formula!(|[a], b| [a + b]))
}

/// The maximum that `step` accumulates, inside a kernel. It is −∞ for no values.
#[inline(always)]
#[must_use]
pub(crate) fn largest_on<V: Register, const N: usize>(
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<1, N>,
) -> V::Scalar {
    fold_on::<V, 1, N>(
        Float::of(f64::NEG_INFINITY),
        &mut [],
        operands,
        step,
        formula!(|[a], b| [a.at_least(b)]),
    )
}

/// The largest value that is not NaN, inside a kernel.
#[inline(always)]
#[must_use]
pub(crate) fn max_on<V: Register>(values: &[V::Scalar]) -> V::Scalar {
    largest_on::<V, 1>((values,), formula!(|[most], x| [most.at_least(x)]))
}

/// The sum that `step` accumulates.
#[inline]
#[must_use]
pub(crate) fn sum<T: Real, const N: usize>(
    operands: impl Operands<T, N>,
    step: impl Formula<1, N>,
) -> T {
    run_lanewise(operands.len(), Fold::<_, _, N, true>(operands, step))
}

/// The maximum that `step` accumulates.
#[inline]
#[must_use]
pub(crate) fn largest<T: Real, const N: usize>(
    operands: impl Operands<T, N>,
    step: impl Formula<1, N>,
) -> T {
    run_lanewise(operands.len(), Fold::<_, _, N, false>(operands, step))
}

struct Fold<I, F, const N: usize, const SUM: bool>(I, F);

impl<T: Real, I: Operands<T, N>, F: Formula<1, N>, const N: usize, const SUM: bool> Lanewise<T>
    for Fold<I, F, N, SUM>
{
    type Output = T;

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) -> T {
        if SUM { sum_on::<V, N>(self.0, self.1) } else { largest_on::<V, N>(self.0, self.1) }
    }
}

/// A sum and a map in one pass. `step` gives the new sum, and the value for `out`.
#[inline]
#[must_use]
pub(crate) fn sum_and_map<T: Real, const N: usize>(
    out: &mut [T],
    operands: impl Operands<T, N>,
    step: impl Formula<2, N>,
) -> T {
    struct SumAndMap<'a, T, I, F, const N: usize>(&'a mut [T], I, F);

    impl<T: Real, I: Operands<T, N>, F: Formula<2, N>, const N: usize> Lanewise<T>
        for SumAndMap<'_, T, I, F, N>
    {
        type Output = T;

        #[inline(always)]
        fn run<V: Register<Scalar = T>>(self) -> T {
            sum_and_map_on::<V, N>(self.0, self.1, self.2)
        }
    }
    run_lanewise(out.len(), SumAndMap(out, operands, step))
}

#[inline]
#[must_use]
pub(crate) fn total<T: Real>(values: &[T]) -> T {
    sum((values,), formula!(|[sum], x| [sum + x]))
}

#[inline]
#[must_use]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    sum((a, b), formula!(|[sum], a, b| [a.mul_add(b, sum)]))
}

/// [`dot`] of a slice with itself, in half the loads.
#[inline]
#[must_use]
pub(crate) fn sum_of_squares<T: Real>(values: &[T]) -> T {
    sum((values,), formula!(|[sum], x| [x.mul_add(x, sum)]))
}

/// Checks a long slice against [`Domain::Moderate`]. One sum of squares usually settles it.
#[inline]
pub(crate) fn check_moderate<T: Real>(argument: &'static str, values: &[T]) -> Result<(), Error> {
    if sum_of_squares(values) < T::MODERATE * T::MODERATE {
        return Ok(());
    }
    Domain::Moderate.check_all(argument, values)
}
