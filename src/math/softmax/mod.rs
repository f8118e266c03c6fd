//! Softmax and log-softmax by rows, and their gradients.

mod backward;
mod forward;

use backward::backward;
use forward::forward;

use crate::{Error, Real};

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
