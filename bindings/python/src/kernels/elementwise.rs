//! The functions of `math`, and their gradients.

use policy_kernels::math;
use pyo3::prelude::*;

use crate::arrays::{Input, Object, with_float};
use crate::error::Outcome;

/// `$at` is `x` if the gradient needs the function's input, and `y` if it needs its output.
macro_rules! elementwise {
    ($($name:ident, $backward:ident($at:ident): $doc:literal;)*) => {
        $(
            #[doc = $doc]
            #[pyfunction]
            fn $name<'py>(x: &Object<'py>) -> Outcome<Object<'py>> {
                with_float!(x, |T| {
                    let x = Input::<T>::new("x", x)?;
                    x.map(|out| math::$name(out, &x))
                })
            }

            /// The gradient at the input, from `grad` and the function's input `x` or output `y`.
            #[pyfunction]
            fn $backward<'py>(grad: &Object<'py>, $at: &Object<'py>) -> Outcome<Object<'py>> {
                with_float!(grad, |T| {
                    let grad = Input::<T>::new("grad", grad)?;
                    let $at = grad.beside(stringify!($at), $at)?;
                    grad.map(|out| math::$backward(out, &grad, &$at))
                })
            }
        )*

        fn add_plain(module: &Bound<'_, PyModule>) -> PyResult<()> {
            super::add!(module, $($name, $backward),*)
        }
    };
}

elementwise! {
    exp, exp_backward(y): "The exponential.";
    ln, ln_backward(x): "The natural logarithm.";
    relu, relu_backward(y): "`max(x, 0)`, which keeps NaN.";
    sigmoid, sigmoid_backward(y): "`1 / (1 + exp(-x))`";
    tanh, tanh_backward(y): "The hyperbolic tangent.";
    softplus, softplus_backward(x): "`ln(1 + exp(x))`";
    elu, elu_backward(y): "`x` above 0, and `exp(x) - 1` elsewhere.";
    silu, silu_backward(x): "`x * sigmoid(x)`";
    gelu, gelu_backward(x): "`x` times the normal distribution's CDF at `x`.";
    gelu_tanh, gelu_tanh_backward(x): "GELU, in its approximation by tanh.";
}

/// `x` above 0, and `slope * x` elsewhere. The slope is from 0 to 1.
#[pyfunction]
#[pyo3(signature = (x, slope = 0.01))]
fn leaky_relu<'py>(x: &Object<'py>, slope: f64) -> Outcome<Object<'py>> {
    with_float!(x, |T| {
        let x = Input::<T>::new("x", x)?;
        x.map(|out| math::leaky_relu(out, &x, slope as T))
    })
}

/// The gradient at the input of `leaky_relu`, from `grad` and the output `y`.
#[pyfunction]
#[pyo3(signature = (grad, y, slope = 0.01))]
fn leaky_relu_backward<'py>(
    grad: &Object<'py>,
    y: &Object<'py>,
    slope: f64,
) -> Outcome<Object<'py>> {
    with_float!(grad, |T| {
        let grad = Input::<T>::new("grad", grad)?;
        let y = grad.beside("y", y)?;
        grad.map(|out| math::leaky_relu_backward(out, &grad, &y, slope as T))
    })
}

macro_rules! by_rows {
    ($name:ident, $backward:ident: $doc:literal) => {
        #[doc = $doc]
        #[pyfunction]
        fn $name<'py>(logits: &Object<'py>) -> Outcome<Object<'py>> {
            with_float!(logits, |T| {
                let logits = Input::<T>::new("logits", logits)?;
                let columns = logits.columns()?;
                logits.map(|out| math::$name(out, &logits, columns))
            })
        }

        /// The gradient at the logits, from `grad` and the output `y`. It is 0 at a masked entry.
        #[pyfunction]
        fn $backward<'py>(grad: &Object<'py>, y: &Object<'py>) -> Outcome<Object<'py>> {
            with_float!(grad, |T| {
                let grad = Input::<T>::new("grad", grad)?;
                let (y, columns) = (grad.beside("y", y)?, grad.columns()?);
                grad.map(|out| math::$backward(out, &grad, &y, columns))
            })
        }
    };
}

by_rows!(softmax, softmax_backward: "Probabilities along the last axis. A logit of -inf is a mask.");
by_rows!(log_softmax, log_softmax_backward: "The logarithm of `softmax`, without its underflow.");

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_plain(module)?;
    super::add!(
        module,
        leaky_relu,
        leaky_relu_backward,
        softmax,
        softmax_backward,
        log_softmax,
        log_softmax_backward,
    )
}
