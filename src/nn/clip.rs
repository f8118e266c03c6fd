//! Gradient-norm clipping.

use crate::error::Domain;
use crate::simd::{self, formula};
use crate::{Error, Real};

/// Scales `gradient` down to a Euclidean norm of `max_norm`, as `clip_grad_norm_` does, and returns
/// the norm that it had. A gradient that is not finite is refused.
pub fn clip_gradient_norm<T: Real>(gradient: &mut [T], max_norm: T) -> Result<T, Error> {
    Domain::Positive.check("max_norm", max_norm)?;
    // The norm is `unit·root`. The unit is 1 unless the squares overflow.
    let (mut unit, mut squares) = (T::ONE, simd::sum_of_squares(gradient));
    if !squares.is_finite() {
        Domain::Finite.check_all("gradient", gradient)?;
        unit = gradient.iter().fold(T::ZERO, |most, value| most.at_least(value.abs()));
        squares = simd::sum(
            (&*gradient, unit),
            formula!(|[sum], g, unit| [(g / unit).mul_add(g / unit, sum)]),
        );
    }
    let root = simd::sqrt(squares);
    let factor = max_norm / (root + T::of(1e-6) / unit) / unit;
    if factor < T::ONE {
        simd::scale(gradient, factor);
    }
    Ok(unit * root)
}
