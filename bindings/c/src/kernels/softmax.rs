//! Softmax by rows.

use policy_kernels::math;

use crate::pointers::{area, input, output, span};
use crate::status::{attempt, pk_error, pk_status};

/// Turns each row of logits into probabilities. A logit of −∞ masks its entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_softmax(
    out: *mut f32,
    logits: *const f32,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let logits = input("logits", logits, area(rows, columns))?;
        math::softmax(output("out", out, logits.len(), &[span(logits)])?, logits, columns)
    })
}

/// The gradient at the logits, from the output `y` of `pk_softmax`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_softmax_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let len = area(rows, columns);
        let (grad, y) = (input("grad", grad, len)?, input("y", y, len)?);
        math::softmax_backward(output("out", out, len, &[span(grad), span(y)])?, grad, y, columns)
    })
}

/// The logarithm of `pk_softmax`, without its underflow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_log_softmax(
    out: *mut f32,
    logits: *const f32,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let logits = input("logits", logits, area(rows, columns))?;
        math::log_softmax(output("out", out, logits.len(), &[span(logits)])?, logits, columns)
    })
}

/// The gradient at the logits, from the output `y` of `pk_log_softmax`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_log_softmax_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let len = area(rows, columns);
        let (grad, y) = (input("grad", grad, len)?, input("y", y, len)?);
        math::log_softmax_backward(
            output("out", out, len, &[span(grad), span(y)])?,
            grad,
            y,
            columns,
        )
    })
}
