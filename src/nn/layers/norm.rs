//! Layer normalisation (Ba et al., 2016): `gain·x̂ + bias`, where `x̂ = (x − mean) / √(variance + ε)`
//! over the values of one row. Without a gain and a bias, `parameters` is empty.

use super::Sizes;
use crate::memory::{self, DebugUnwrap, Rows, area, rolled};
use crate::real::Real;
use crate::simd::{self, formula};

/// A backward pass reads `x̂`, and each row's `1 / √(variance + ε)`.
#[inline]
pub(super) const fn sizes(width: usize, affine: bool) -> Sizes {
    let parameters = if affine { area(2, width) } else { 0 };
    Sizes { kept: [width, 1], ..Sizes::stateless(width, parameters) }
}

pub(crate) fn initialize<T: Real>(parameters: &mut [T]) {
    let (gain, bias) = parameters.split_at_mut(parameters.len() / 2);
    gain.fill(T::ONE);
    bias.fill(T::ZERO);
}

pub(super) fn step<T: Real>(out: &mut [T], input: &[T], parameters: &[T], epsilon: f32) {
    standardize(out, input, epsilon);
    apply_gain(out, parameters);
}

/// Runs rows of input, and keeps `x̂` and the inverse deviations.
pub(crate) fn forward<T: Real>(
    out: &mut [T],
    [standardized, inverses]: [&mut [T]; 2],
    input: &[T],
    parameters: &[T],
    epsilon: f32,
) {
    let width = input.len().checked_div(inverses.len()).unwrap_or(0);
    for ((row, input), inverse) in standardized.rows_mut(width).zip(input.rows(width)).zip(inverses)
    {
        *inverse = standardize(row, input, epsilon);
    }
    memory::copy(out, standardized);
    out.rows_mut(width).for_each(|row| apply_gain(row, parameters));
}

/// Writes `x̂`, and returns the inverse deviation. Two passes keep a small variance exact beside a
/// large mean.
fn standardize<T: Real>(out: &mut [T], input: &[T], epsilon: f32) -> T {
    let count = T::from_count(input.len());
    let mean = simd::total(input) / count;
    rolled(out.iter_mut().zip(input)).for_each(|(out, &x)| *out = x - mean);
    let inverse = T::ONE / simd::sqrt(simd::sum_of_squares(out) / count + T::from_f32(epsilon));
    rolled(out.iter_mut()).for_each(|x| *x *= inverse);
    inverse
}

fn apply_gain<T: Real>(row: &mut [T], parameters: &[T]) {
    debug_assert!(parameters.is_empty() || parameters.len() == 2 * row.len());
    let (gain, bias) = parameters.split_at(parameters.len() / 2);
    for (x, (&gain, &bias)) in rolled(row.iter_mut().zip(gain.iter().zip(bias))) {
        *x = *x * gain + bias;
    }
}

/// Writes the gradients of the gain and the bias, or adds them to what is there.
pub(crate) fn parameter_gradient<T: Real>(
    gradient: &mut [T],
    delta: &[T],
    standardized: &[T],
    accumulates: bool,
) {
    if !accumulates {
        gradient.fill(T::ZERO);
    }
    let width = gradient.len() / 2;
    let (gain_grad, bias_grad) = gradient.split_at_mut(width);
    for (delta, standardized) in delta.rows(width).zip(standardized.rows(width)) {
        simd::sweep(
            [&mut *gain_grad, &mut *bias_grad],
            (delta, standardized),
            formula!(|[gain, bias], delta, x| [delta.mul_add(x, gain), bias + delta]),
        );
    }
}

/// With `g = gain·delta`, the gradient at a row is `(g − mean(g) − x̂·mean(g·x̂)) / √(variance + ε)`.
pub(crate) fn input_gradient<T: Real>(
    out: &mut [T],
    delta: &[T],
    [standardized, inverses]: [&[T]; 2],
    parameters: &[T],
) {
    let width = delta.len().checked_div(inverses.len()).unwrap_or(0);
    let (count, gain) =
        (T::from_count(width), parameters.get(..parameters.len() / 2).debug_unwrap());
    memory::copy(out, delta);
    for ((g, standardized), &inverse) in
        out.rows_mut(width).zip(standardized.rows(width)).zip(inverses)
    {
        rolled(g.iter_mut().zip(gain)).for_each(|(g, &gain)| *g *= gain);
        let (mean, slope) = (simd::total(g) / count, simd::dot(g, standardized) / count);
        simd::sweep(
            [g],
            (standardized, mean, slope, inverse),
            formula!(|[g], x, mean, slope, inverse| [x.mul_add(-slope, g - mean) * inverse]),
        );
    }
}
