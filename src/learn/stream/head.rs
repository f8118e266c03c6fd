//! The streaming actor's Gaussian, whose outputs are the means `μ` and then `p`, for `σ = softplus(p)`.
//!
//! The tanh after a draw has no parameters, so it adds nothing to the gradient of a log-probability.

use rand_core::Rng;

use crate::math::lanewise::{sigmoid, softplus};
use crate::simd::{self, Lanes, formula};
use crate::{Real, random};

/// Writes `μ + σ·noise`, and the noise.
pub(super) fn draw_gaussian<T: Real>(
    draw: &mut [T],
    noise: &mut [T],
    outputs: &[T],
    rng: &mut impl Rng,
) {
    let (mean, spread) = outputs.split_at(outputs.len() / 2);
    random::fill_normal(noise, rng);
    let formula = formula!(|mean, p, noise| deviation(p).mul_add(noise, mean));
    simd::map_costly(draw, (mean, spread, &*noise), formula);
}

/// The gradient of `log π + entropy_weight·H` at the outputs, for the draw with this noise.
pub(super) fn gaussian_gradient<T: Real>(
    gradient: &mut [T],
    noise: &[T],
    outputs: &[T],
    entropy_weight: T,
) {
    let (mean_grad, spread_grad) = gradient.split_at_mut(gradient.len() / 2);
    let (_, spread) = outputs.split_at(outputs.len() / 2);
    simd::sweep_costly(
        [mean_grad, spread_grad],
        (spread, noise, entropy_weight),
        formula!(|[_, _], p, noise, weight| {
            let inverse = V::one() / deviation(p);
            [noise * inverse, noise.mul_add(noise, weight - V::one()) * inverse * sigmoid(p)]
        }),
    );
}

/// The floor keeps the gradient, which goes as `1/σ`, in bounds.
#[inline(always)]
fn deviation<V: Lanes>(p: V) -> V {
    softplus(p) + V::constant(1e-3)
}
