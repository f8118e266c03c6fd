//! Regression losses, each with its gradient.

use crate::error::{Domain, check_at_least, check_len};
use crate::real::Float;
use crate::simd::{self, Operand, formula};
use crate::{Error, Real};

/// The mean squared error. `grad` receives its gradient at `prediction`.
pub fn mse<T: Real>(grad: &mut [T], prediction: &[T], target: &[T]) -> Result<T, Error> {
    penalize(grad, prediction, target, T::ONE, Penalty::SQUARE)
}

/// The mean Huber loss: `½e²` for an error within `±delta`, and linear beyond. `grad` receives its
/// gradient at `prediction`.
pub fn huber<T: Real>(
    grad: &mut [T],
    prediction: &[T],
    target: &[T],
    delta: T,
) -> Result<T, Error> {
    Domain::Positive.check("delta", delta)?;
    penalize(grad, prediction, target, T::ONE, Penalty::huber(delta))
}

/// `scale` times the Huber loss with this `delta`, which may be infinite.
#[derive(Clone, Copy)]
pub(crate) struct Penalty<T> {
    pub(crate) scale: T,
    pub(crate) delta: T,
}

impl<T: Real> Penalty<T> {
    const SQUARE: Self = Self { scale: T::TWO, delta: T::INFINITY };

    pub(crate) const fn huber(delta: T) -> Self {
        Self { scale: T::ONE, delta }
    }
}

/// The mean of each error's penalty times its weight, and the gradient of that mean.
pub(crate) fn penalize<T: Real>(
    grad: &mut [T],
    prediction: &[T],
    target: &[T],
    weights: impl Operand<T>,
    penalty: Penalty<T>,
) -> Result<T, Error> {
    check_at_least("prediction", prediction.len(), 1)?;
    check_len("target", target, prediction.len())?;
    check_len("grad", grad, prediction.len())?;
    let share = penalty.scale / T::from_count(prediction.len());
    let total = simd::sum_and_map(
        grad,
        (prediction, target, weights, penalty.delta, share),
        formula!(|[sum, _], x, y, weight, delta, share| {
            let (error, size) = (x - y, (x - y).abs());
            let slope = size.at_most(delta);
            // With an infinite error and no `delta`, `size − slope/2` is NaN. The floor replaces that
            // with a positive number, so the loss is +∞, and is too small to change any other loss.
            let lever =
                V::splat(Float::MIN_POSITIVE).at_least(slope.mul_add(V::constant(-0.5), size));
            let (slope, sign) = (slope * weight, error.and_bits(V::constant(-0.0)));
            [slope.mul_add(lever, sum), (slope * share).xor_bits(sign)]
        }),
    );
    Ok(total * share)
}
