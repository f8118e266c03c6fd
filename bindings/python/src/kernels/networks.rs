//! Kernels for training a network: a dense layer, losses, clipping, and shifting an image.

use numpy::Element;
use policy_kernels::layout::{self, Edge};
use policy_kernels::linalg::{Activation, Dense};
use policy_kernels::nn;
use pyo3::prelude::*;

use crate::arrays::{Input, Object, filled, in_place, with_float, zeros};
use crate::error::Outcome;

/// `x @ weights.T + bias`, for a matrix `x` with a row for each sample.
#[pyfunction]
fn dense<'py>(x: &Object<'py>, weights: &Object<'py>, bias: &Object<'py>) -> Outcome<Object<'py>> {
    with_float!(x, |T| {
        let (input, weights, [rows, outputs]) = operands::<T>(x, weights)?;
        let bias = Input::with_shape("bias", bias, &[outputs])?;
        let layer = Dense::new(&weights, &bias)?;
        filled(x.py(), &[rows, outputs], |out| {
            Ok(layer.forward(out, &input, Activation::Identity)?)
        })
    })
}

/// The gradients at the `x`, the weights and the bias of `dense`, from `grad` at its output.
#[pyfunction]
fn dense_backward<'py>(
    grad: &Object<'py>,
    x: &Object<'py>,
    weights: &Object<'py>,
) -> Outcome<(Object<'py>, Object<'py>, Object<'py>)> {
    with_float!(grad, |T| {
        let (input, weights, [rows, outputs]) = operands::<T>(x, weights)?;
        let delta = Input::with_shape("grad", grad, &[rows, outputs])?;
        let (bias, mut at_bias) = (zeros(outputs)?, zeros(outputs)?);
        let layer = Dense::new(&weights, &bias)?;
        Ok((
            input.map(|out| layer.input_gradient(out, &delta))?,
            weights.map(|out| layer.parameter_gradient(out, &mut at_bias, &delta, &input))?,
            numpy::PyArray1::from_vec(x.py(), at_bias).into_any(),
        ))
    })
}

/// A layer's input and weights, and the shape of its output.
fn operands<'py, T: Element>(
    x: &Object<'py>,
    weights: &Object<'py>,
) -> Outcome<(Input<'py, T>, Input<'py, T>, [usize; 2])> {
    let weights = Input::with_axes("weights", weights, 2)?;
    let x = Input::with_columns("x", x, weights.columns()?)?;
    let shape = [x.shape()[0], weights.shape()[0]];
    Ok((x, weights, shape))
}

/// The mean squared error, and its gradient at `prediction`.
#[pyfunction]
fn mse<'py>(prediction: &Object<'py>, target: &Object<'py>) -> Outcome<(f64, Object<'py>)> {
    with_float!(prediction, |T| loss::<T>(prediction, target, nn::mse))
}

/// The mean Huber loss, which is linear beyond `delta`, and its gradient at `prediction`.
#[pyfunction]
#[pyo3(signature = (prediction, target, delta = 1.0))]
fn huber<'py>(
    prediction: &Object<'py>,
    target: &Object<'py>,
    delta: f64,
) -> Outcome<(f64, Object<'py>)> {
    with_float!(prediction, |T| {
        loss::<T>(prediction, target, |grad, x, y| nn::huber(grad, x, y, delta as T))
    })
}

fn loss<'py, T: Element + Into<f64>>(
    prediction: &Object<'py>,
    target: &Object<'py>,
    kernel: impl FnOnce(&mut [T], &[T], &[T]) -> Result<T, policy_kernels::Error>,
) -> Outcome<(f64, Object<'py>)> {
    let prediction = Input::new("prediction", prediction)?;
    let (target, mut mean) = (prediction.beside("target", target)?, 0.0);
    let grad =
        prediction.map(|grad| kernel(grad, &prediction, &target).map(|x| mean = x.into()))?;
    Ok((mean, grad))
}

/// Scales `gradient` in place to a norm of at most `max_norm`, and gives the norm that it had.
#[pyfunction]
fn clip_gradient_norm(gradient: &Object<'_>, max_norm: f64) -> Outcome<f64> {
    with_float!(gradient, |T| in_place("gradient", gradient, |gradient| {
        Ok(nn::clip_gradient_norm(gradient, max_norm as T)? as f64)
    }))
}

/// An image of shape `(channels, height, width)`, moved down and right.
///
/// The pixels that this uncovers take `fill`, or without one repeat the nearest, as in DrQ.
#[pyfunction]
#[pyo3(signature = (image, down, right, fill = None))]
fn shift_image<'py>(
    image: &Object<'py>,
    down: isize,
    right: isize,
    fill: Option<f64>,
) -> Outcome<Object<'py>> {
    with_float!(image, |T| {
        let image = Input::<T>::with_axes("image", image, 3)?;
        let shape = std::array::from_fn(|axis| image.shape()[axis]);
        let edge = fill.map_or(Edge::Repeat, |value| Edge::Fill(value as T));
        image.map(|out| layout::shift_image(out, &image, shape, [down, right], edge))
    })
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    super::add!(module, dense, dense_backward, mse, huber, clip_gradient_norm, shift_image)
}
