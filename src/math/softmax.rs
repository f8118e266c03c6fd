//! Softmax and log-softmax by rows, and their gradients.

use super::lanewise::{exp, ln};
use crate::error::{check_len, count_rows};
use crate::memory::Rows;
use crate::simd::{self, Lanewise, Register, Scalar, formula, max_on, sum_on, sweep_on};
use crate::{Error, Real};

const SHORT_ROW: usize = 256;

/// Turns each row of `columns` logits into probabilities.
///
/// A logit of −∞ masks its entry, and a row that is all masked is an error. As in PyTorch, NaN or +∞
/// makes its row NaN.
///
/// ```
/// let mut out = [0.0_f32; 3];
/// policy_kernels::math::softmax(&mut out, &[1.0, f32::NEG_INFINITY, 1.0], 3)?;
/// assert_eq!(out, [0.5, 0.0, 0.5]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub fn softmax<T: Real>(out: &mut [T], logits: &[T], columns: usize) -> Result<(), Error> {
    forward::<T, false>(out, logits, columns)
}

/// The logarithm of [`softmax`], without its underflow. A masked entry stays −∞.
pub fn log_softmax<T: Real>(out: &mut [T], logits: &[T], columns: usize) -> Result<(), Error> {
    forward::<T, true>(out, logits, columns)
}

/// The gradient at the logits, from `grad` and the output `y` of [`softmax`].
/// Where `y` is 0 it is 0, and `grad` has no effect.
pub fn softmax_backward<T: Real>(
    out: &mut [T],
    grad: &[T],
    y: &[T],
    columns: usize,
) -> Result<(), Error> {
    backward::<T, false>(out, grad, y, columns)
}

/// The gradient at the logits, from `grad` and the output `y` of [`log_softmax`].
/// At a masked entry it is 0, and `grad` has no effect.
pub fn log_softmax_backward<T: Real>(
    out: &mut [T],
    grad: &[T],
    y: &[T],
    columns: usize,
) -> Result<(), Error> {
    backward::<T, true>(out, grad, y, columns)
}

fn forward<T: Real, const LOG: bool>(
    out: &mut [T],
    logits: &[T],
    columns: usize,
) -> Result<(), Error> {
    count_rows("logits", logits, columns)?;
    check_len("out", out, logits.len())?;
    let all_masked = |row: &[T]| row.iter().all(|&logit| logit == -T::INFINITY);
    if let Some(row) = logits.rows(columns).position(all_masked) {
        return Err(Error::AllMasked { argument: "logits", row });
    }
    simd::for_row_groups(out, logits, columns, |out, logits| Forward::<T, LOG> {
        out,
        logits,
        columns,
    });
    Ok(())
}

struct Forward<'a, T, const LOG: bool> {
    out: &'a mut [T],
    logits: &'a [T],
    columns: usize,
}

impl<T: Real, const LOG: bool> Lanewise<T> for Forward<'_, T, LOG> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        let Self { out, logits, columns } = self;
        // Short rows share one sweep of `exp`, which keeps its lanes full.
        let short = V::WIDTH == 1 || columns < SHORT_ROW;
        if short {
            for (out, row) in out.rows_mut(columns).zip(logits.rows(columns)) {
                sweep_on::<V, 1, 2>([out], (row, max_on::<V>(row)), formula!(|x, most| x - most));
            }
            super::exp_in_place(out);
        }
        for (out, row) in out.rows_mut(columns).zip(logits.rows(columns)) {
            let most = if LOG || !short { max_on::<V>(row) } else { T::ZERO };
            if !short {
                simd::map_costly(out, (row, most), formula!(|x, most| exp(x - most)));
            }
            let total = sum_on::<V, 1>((&*out,), formula!(|[sum], x| [sum + x]));
            if LOG {
                sweep_on::<V, 1, 3>(
                    [out],
                    (row, most, ln(Scalar(total)).0),
                    formula!(|x, most, ln_total| x - most - ln_total),
                );
            } else {
                sweep_on::<V, 1, 1>([out], (T::ONE / total,), formula!(|[x], share| [x * share]));
            }
        }
    }
}

fn backward<T: Real, const LOG: bool>(
    out: &mut [T],
    grad: &[T],
    y: &[T],
    columns: usize,
) -> Result<(), Error> {
    count_rows("y", y, columns)?;
    check_len("grad", grad, y.len())?;
    check_len("out", out, y.len())?;
    if LOG {
        super::exp(out, y)?;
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
