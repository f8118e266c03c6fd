//! The fold driver: accumulates a formula over some slices, in an order that depends only on their
//! length and the backend.

use super::operand::{First, Operands, Whole};
use super::{Formula, Kernel, Vector, formula, run};
use crate::error::Domain;
use crate::real::Float;
use crate::{Error, Real};

/// Accumulates `step` from `start`, which must be the identity of `combine`, then combines the lanes.
#[inline(always)]
fn fold_on<V: Vector, const N: usize>(
    start: V::Scalar,
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<1, N>,
    combine: impl Formula<1, 1>,
) -> V::Scalar {
    let (len, mut at) = (operands.len(), 0);
    let mut total = V::splat(start);
    if len >= 4 * V::WIDTH {
        let mut totals = [[total]; 4];
        while len - at >= 4 * V::WIDTH {
            // SAFETY: four whole registers remain.
            unroll!(i < 4 => totals[i] = step.apply(totals[i], unsafe { operands.read(at + i * V::WIDTH, Whole) }));
            at += 4 * V::WIDTH;
        }
        [total] =
            combine.apply(combine.apply(totals[0], totals[1]), combine.apply(totals[2], totals[3]));
    }
    while len - at >= V::WIDTH {
        // SAFETY: a whole register remains.
        [total] = step.apply([total], unsafe { operands.read(at, Whole) });
        at += V::WIDTH;
    }
    if at < len {
        let count = len - at;
        // SAFETY: `count` values remain, which is less than a register, and so less than 8.
        let (last, present) = unsafe {
            (operands.read(at, First(count)), V::load_first(V::Scalar::ONES.as_ptr(), count))
        };
        total = V::select(present.is_set(), step.apply([total], last)[0], total);
    }
    total.reduce(
        #[inline(always)]
        |a, b| combine.apply([a], [b])[0],
    )
}

/// The sum that `step` accumulates, inside a [`Kernel`].
#[inline(always)]
pub(crate) fn sum_on<V: Vector, const N: usize>(
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<1, N>,
) -> V::Scalar {
    fold_on::<V, N>(Float::ZERO, operands, step, formula!(|[a], b| [a + b]))
}

/// The maximum that `step` accumulates, inside a [`Kernel`]. It is −∞ for no values.
#[inline(always)]
pub(crate) fn largest_on<V: Vector, const N: usize>(
    operands: impl Operands<V::Scalar, N>,
    step: impl Formula<1, N>,
) -> V::Scalar {
    fold_on::<V, N>(
        Float::of(f64::NEG_INFINITY),
        operands,
        step,
        formula!(|[a], b| [a.at_least(b)]),
    )
}

/// The largest value that is not NaN, inside a [`Kernel`].
#[inline(always)]
pub(crate) fn max_on<V: Vector>(values: &[V::Scalar]) -> V::Scalar {
    largest_on::<V, 1>((values,), formula!(|[most], x| [most.at_least(x)]))
}

/// The sum that `step` accumulates.
#[inline]
pub(crate) fn sum<T: Real, const N: usize>(
    operands: impl Operands<T, N>,
    step: impl Formula<1, N>,
) -> T {
    run(Fold::<_, _, N, true>(operands, step))
}

/// The maximum that `step` accumulates.
#[inline]
pub(crate) fn largest<T: Real, const N: usize>(
    operands: impl Operands<T, N>,
    step: impl Formula<1, N>,
) -> T {
    run(Fold::<_, _, N, false>(operands, step))
}

struct Fold<I, F, const N: usize, const SUM: bool>(I, F);

impl<T: Real, I: Operands<T, N>, F: Formula<1, N>, const N: usize, const SUM: bool> Kernel<T>
    for Fold<I, F, N, SUM>
{
    type Output = T;

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) -> T {
        if SUM { sum_on::<V, N>(self.0, self.1) } else { largest_on::<V, N>(self.0, self.1) }
    }
}

#[inline]
pub(crate) fn total<T: Real>(values: &[T]) -> T {
    sum((values,), formula!(|[sum], x| [sum + x]))
}

#[inline]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    sum((a, b), formula!(|[sum], a, b| [a.mul_add(b, sum)]))
}

/// Checks a long slice against [`Domain::Moderate`]. One sum of squares usually settles it.
#[inline]
pub(crate) fn check_moderate<T: Real>(argument: &'static str, values: &[T]) -> Result<(), Error> {
    if dot(values, values) < T::MODERATE * T::MODERATE {
        return Ok(());
    }
    Domain::Moderate.check_all(argument, values)
}
