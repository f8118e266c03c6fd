//! A dense layer, and the losses that train one.

use core::mem::MaybeUninit;

use policy_kernels::linalg::Dense;
use policy_kernels::{Error, nn};

use crate::activation::{activation as known_activation, pk_activation};
use crate::pointers::{Span, area, input, offer, output, required, span};
use crate::status::{attempt, pk_error, pk_status};

/// A layer's parameters, as in PyTorch's `nn.Linear`.
#[repr(C)]
pub struct pk_dense {
    /// `outputs` rows of `inputs`.
    pub weights: *const f32,
    /// One for each output.
    pub bias: *const f32,
    /// The values in a row of input.
    pub inputs: usize,
    /// The values in a row of output.
    pub outputs: usize,
}

unsafe fn dense(layer: Option<&pk_dense>) -> Result<(Dense<'_, f32>, [Span; 2]), Error> {
    let layer = required("layer", layer)?;
    let weights = input("weights", layer.weights, area(layer.outputs, layer.inputs))?;
    let bias = input("bias", layer.bias, layer.outputs)?;
    Ok((Dense::new(weights, bias)?, [span(weights), span(bias)]))
}

/// `out = activation(x·weightsᵀ + bias)`, for `rows` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_dense_forward(
    out: *mut f32,
    layer: Option<&pk_dense>,
    x: *const f32,
    rows: usize,
    activation: pk_activation,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (layer, [weights, bias]) = dense(layer)?;
        let x = input("x", x, area(rows, layer.inputs()))?;
        let out = output("out", out, area(rows, layer.outputs()), &[weights, bias, span(x)])?;
        layer.forward(out, x, known_activation(activation)?)
    })
}

/// The gradient at the input. `delta` is the gradient at the layer's sums, before its activation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_dense_input_gradient(
    out: *mut f32,
    layer: Option<&pk_dense>,
    delta: *const f32,
    rows: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (layer, [weights, bias]) = dense(layer)?;
        let delta = input("delta", delta, area(rows, layer.outputs()))?;
        let out = output("out", out, area(rows, layer.inputs()), &[weights, bias, span(delta)])?;
        layer.input_gradient(out, delta)
    })
}

/// The gradients of the weights and of the bias, summed over the rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_dense_parameter_gradient(
    weights_grad: *mut f32,
    bias_grad: *mut f32,
    layer: Option<&pk_dense>,
    delta: *const f32,
    x: *const f32,
    rows: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (layer, [weights, bias]) = dense(layer)?;
        let (inputs, outputs) = (layer.inputs(), layer.outputs());
        let (delta, x) =
            (input("delta", delta, area(rows, outputs))?, input("x", x, area(rows, inputs))?);
        let mut taken = [weights, bias, span(delta), span(x), Span::default()];
        let weights_grad = output("weights_grad", weights_grad, area(outputs, inputs), &taken)?;
        taken[4] = span(weights_grad);
        layer.parameter_gradient(
            weights_grad,
            output("bias_grad", bias_grad, outputs, &taken)?,
            delta,
            x,
        )
    })
}

/// The mean squared error, and its gradient at `prediction`. `loss` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_mse(
    grad: *mut f32,
    loss: Option<&mut MaybeUninit<f32>>,
    prediction: *const f32,
    target: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (prediction, target) =
            (input("prediction", prediction, len)?, input("target", target, len)?);
        let grad = output("grad", grad, len, &[span(prediction), span(target)])?;
        nn::mse(grad, prediction, target).map(|found| offer(loss, found))
    })
}

/// The mean Huber loss, which is linear beyond `±delta`, and its gradient. `loss` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_huber(
    grad: *mut f32,
    loss: Option<&mut MaybeUninit<f32>>,
    prediction: *const f32,
    target: *const f32,
    len: usize,
    delta: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (prediction, target) =
            (input("prediction", prediction, len)?, input("target", target, len)?);
        let grad = output("grad", grad, len, &[span(prediction), span(target)])?;
        nn::huber(grad, prediction, target, delta).map(|found| offer(loss, found))
    })
}
