//! `nn.Linear`, over a slice that holds its weights and then its bias.

use rand_core::Rng;

use super::Sizes;
use crate::linalg::{Activation, Dense};
use crate::memory::{DebugUnwrap, area};
use crate::{Error, Real, random, simd};

#[inline]
pub(super) const fn sizes(inputs: usize, outputs: usize) -> Sizes {
    Sizes::stateless(outputs, area(outputs, inputs.saturating_add(1)))
}

/// PyTorch's default for linear and recurrent layers: uniform within `±1/√width`.
pub(crate) fn initialize<T: Real>(parameters: &mut [T], width: usize, rng: &mut impl Rng) {
    let bound = T::ONE / simd::sqrt(T::from_count(width));
    parameters.fill_with(|| random::uniform(-bound, bound, rng));
}

#[inline]
pub(crate) fn view<T: Real>(
    parameters: &[T],
    [inputs, outputs]: [usize; 2],
) -> Result<Dense<'_, T>, Error> {
    let (weights, bias) = parameters.split_at_checked(inputs * outputs).debug_unwrap();
    Dense::with_inputs(weights, bias, inputs)
}

#[inline(always)]
pub(crate) fn forward<T: Real>(
    out: &mut [T],
    input: &[T],
    parameters: &[T],
    widths: [usize; 2],
    activation: Activation,
) -> Result<(), Error> {
    view(parameters, widths)?.forward(out, input, activation)
}

/// [`forward`] for one row, with an activation that has been checked.
#[inline(always)]
pub(super) fn step<T: Real>(
    out: &mut [T],
    input: &[T],
    parameters: &[T],
    activation: Activation,
) -> Result<(), Error> {
    let (weights, bias) = parameters.split_at_checked(input.len() * out.len()).debug_unwrap();
    let relu = matches!(activation, Activation::Relu);
    simd::multiply_row(out, input, weights, bias, relu)?;
    if !relu && !matches!(activation, Activation::Identity) {
        activation.apply_linked(out);
    }
    Ok(())
}

/// Writes the gradient of the layer's parameters, or adds it to what is there.
#[inline]
pub(crate) fn parameter_gradient<T: Real, const ACCUMULATES: bool>(
    layer: &Dense<'_, T>,
    gradient: &mut [T],
    delta: &[T],
    input: &[T],
) -> Result<(), Error> {
    let weight_len = layer.inputs() * layer.outputs();
    let (weights, bias) = gradient.split_at_mut_checked(weight_len).debug_unwrap();
    match ACCUMULATES {
        true => layer.add_parameter_gradient(weights, bias, delta, input),
        false => layer.parameter_gradient(weights, bias, delta, input),
    }
}
