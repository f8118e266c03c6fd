//! The element-wise kernels, and their gradients. Each may work in place.

use policy_kernels::{Error, math};

use crate::pointers::{input, output, span};
use crate::status::{attempt, pk_error, pk_status};

/// JavaScript copies its arrays in and always works in place, so its module leaves the other form out.
const ONLY_IN_PLACE: bool = cfg!(target_family = "wasm");

#[inline(always)]
unsafe fn forward(
    out: *mut f32,
    x: *const f32,
    len: usize,
    apart: impl FnOnce(&mut [f32], &[f32]) -> Result<(), Error>,
    in_place: impl FnOnce(&mut [f32]),
) -> Result<(), Error> {
    if ONLY_IN_PLACE || out.cast_const() == x {
        return in_place_of("x", out, x, len, &[]).map(in_place);
    }
    let x = input("x", x, len)?;
    apart(output("out", out, len, &[span(x)])?, x)
}

#[inline(always)]
unsafe fn backward(
    out: *mut f32,
    [grad, at]: [*const f32; 2],
    len: usize,
    apart: impl FnOnce(&mut [f32], &[f32], &[f32]) -> Result<(), Error>,
    in_place: impl FnOnce(&mut [f32], &[f32]) -> Result<(), Error>,
) -> Result<(), Error> {
    let at = input("the forward pass's values", at, len)?;
    if ONLY_IN_PLACE || out.cast_const() == grad {
        return in_place(in_place_of("grad", out, grad, len, at)?, at);
    }
    let grad = input("grad", grad, len)?;
    apart(output("out", out, len, &[span(grad), span(at)])?, grad, at)
}

/// `out`, holding the values of `source`.
unsafe fn in_place_of<'a>(
    name: &'static str,
    out: *mut f32,
    source: *const f32,
    len: usize,
    other: &[f32],
) -> Result<&'a mut [f32], Error> {
    if out.cast_const() == source {
        return output("out", out, len, &[span(other)]);
    }
    let source = input(name, source, len)?;
    let out = output("out", out, len, &[span(source), span(other)])?;
    out.copy_from_slice(source);
    Ok(out)
}

/// `eˣ`. Here and below, `out` may be `x` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_exp(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::exp, math::exp_in_place))
}

/// The gradient at the input of `pk_exp`, from its output `y`. Here and below, `out` may be `grad` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_exp_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, y], len, math::exp_backward, math::exp_backward_in_place)
    })
}

/// The natural logarithm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_ln(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::ln, math::ln_in_place))
}

/// The gradient at the input of `pk_ln`, from its input `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_ln_backward(
    out: *mut f32,
    grad: *const f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || backward(out, [grad, x], len, math::ln_backward, math::ln_backward_in_place))
}

/// `max(x, 0)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_relu(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::relu, math::relu_in_place))
}

/// The gradient at the input of `pk_relu`, from its output `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_relu_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, y], len, math::relu_backward, math::relu_backward_in_place)
    })
}

/// `1 / (1 + e⁻ˣ)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sigmoid(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::sigmoid, math::sigmoid_in_place))
}

/// The gradient at the input of `pk_sigmoid`, from its output `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sigmoid_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, y], len, math::sigmoid_backward, math::sigmoid_backward_in_place)
    })
}

/// The hyperbolic tangent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_tanh(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::tanh, math::tanh_in_place))
}

/// The gradient at the input of `pk_tanh`, from its output `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_tanh_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, y], len, math::tanh_backward, math::tanh_backward_in_place)
    })
}

/// `ln(1 + eˣ)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_softplus(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::softplus, math::softplus_in_place))
}

/// The gradient at the input of `pk_softplus`, from its input `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_softplus_backward(
    out: *mut f32,
    grad: *const f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, x], len, math::softplus_backward, math::softplus_backward_in_place)
    })
}

/// `x` above 0, and `eˣ − 1` elsewhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_elu(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::elu, math::elu_in_place))
}

/// The gradient at the input of `pk_elu`, from its output `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_elu_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, y], len, math::elu_backward, math::elu_backward_in_place)
    })
}

/// `x / (1 + e⁻ˣ)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_silu(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::silu, math::silu_in_place))
}

/// The gradient at the input of `pk_silu`, from its input `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_silu_backward(
    out: *mut f32,
    grad: *const f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, x], len, math::silu_backward, math::silu_backward_in_place)
    })
}

/// GELU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_gelu(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::gelu, math::gelu_in_place))
}

/// The gradient at the input of `pk_gelu`, from its input `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_gelu_backward(
    out: *mut f32,
    grad: *const f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, x], len, math::gelu_backward, math::gelu_backward_in_place)
    })
}

/// GELU's approximation by tanh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_gelu_tanh(
    out: *mut f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || forward(out, x, len, math::gelu_tanh, math::gelu_tanh_in_place))
}

/// The gradient at the input of `pk_gelu_tanh`, from its input `x`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_gelu_tanh_backward(
    out: *mut f32,
    grad: *const f32,
    x: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        backward(out, [grad, x], len, math::gelu_tanh_backward, math::gelu_tanh_backward_in_place)
    })
}

/// `x` above 0, and `slope·x` elsewhere. The slope is from 0 to 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_leaky_relu(
    out: *mut f32,
    x: *const f32,
    len: usize,
    slope: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        check_slope(slope)?;
        math::leaky_relu_in_place(in_place_of("x", out, x, len, &[])?, slope)
    })
}

/// The gradient at the input of `pk_leaky_relu`, from its output `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_leaky_relu_backward(
    out: *mut f32,
    grad: *const f32,
    y: *const f32,
    len: usize,
    slope: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let y = input("y", y, len)?;
        check_slope(slope)?;
        math::leaky_relu_backward_in_place(in_place_of("grad", out, grad, len, y)?, y, slope)
    })
}

/// Refuses a slope before `out` is written.
fn check_slope(slope: f32) -> Result<(), Error> {
    math::leaky_relu_in_place(&mut [], slope)
}
