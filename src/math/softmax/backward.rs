//! The gradients of softmax, or of log-softmax if `LOG`.

use crate::error::{check_len, count_rows};
use crate::math::elementwise::exp;
use crate::memory::Rows;
use crate::simd::{self, Lanewise, Register, formula, sum_on, sweep_on};
use crate::{Error, Real};

pub(super) fn backward<T: Real, const LOG: bool>(
    out: &mut [T],
    grad: &[T],
    y: &[T],
    columns: usize,
) -> Result<(), Error> {
    count_rows("y", y, columns)?;
    check_len("grad", grad, y.len())?;
    check_len("out", out, y.len())?;
    if LOG {
        exp(out, y)?;
    }
    simd::run_lanewise(columns, Backward::<T, LOG> { out, grad, y, columns });
    Ok(())
}

/// For log-softmax, `out` starts as the probabilities.
struct Backward<'a, T, const LOG: bool> {
    out: &'a mut [T],
    grad: &'a [T],
    y: &'a [T],
    columns: usize,
}

impl<T: Real, const LOG: bool> Lanewise<T> for Backward<'_, T, LOG> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let Self { out, grad, y, columns } = self;
        debug_assert!(out.len() == y.len() && grad.len() == y.len());
        for (out, (grad, y)) in out.rows_mut(columns).zip(grad.rows(columns).zip(y.rows(columns))) {
            if LOG {
                let masked = -T::INFINITY;
                let total = sum_on::<V, 3>(
                    (grad, y, masked),
                    formula!(|[sum], grad, y, masked| [V::select(y.eq(masked), sum, sum + grad)]),
                );
                sweep_on::<V, 1, 4>(
                    [out],
                    (grad, y, masked, total),
                    formula!(|[p], grad, y, masked, total| [V::select(
                        y.eq(masked),
                        V::zero(),
                        p.mul_add(-total, grad)
                    )]),
                );
            } else {
                let mean = sum_on::<V, 2>(
                    (grad, y),
                    formula!(|[sum], grad, y| [V::select(
                        y.eq(V::zero()),
                        sum,
                        grad.mul_add(y, sum)
                    )]),
                );
                sweep_on::<V, 1, 3>(
                    [out],
                    (grad, y, mean),
                    formula!(|grad, y, mean| V::select(y.eq(V::zero()), y, y * (grad - mean))),
                );
            }
        }
    }
}
