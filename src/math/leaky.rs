//! Leaky ReLU, the one element-wise function that takes a parameter.
//!
//! These are costly sweeps only so that their loops stay rolled on a chip.

use crate::error::check_len;
use crate::simd::{self, Lanes, formula};
use crate::{Domain, Error, Real};

/// `value`, times `slope` unless `side` is above 0.
#[inline(always)]
fn leak<V: Lanes>(value: V, side: V, slope: V) -> V {
    V::select(V::zero().lt(side), value, value * slope)
}

/// `x` above 0, and `slope·x` elsewhere, correctly rounded. The `slope` is from 0 to 1.
pub fn leaky_relu<T: Real>(out: &mut [T], x: &[T], slope: T) -> Result<(), Error> {
    check_len("out", out, x.len())?;
    Domain::Unit.check("slope", slope)?;
    simd::map_costly(out, (x, slope), formula!(|x, slope| leak(x, x, slope)));
    Ok(())
}

/// [`leaky_relu`], in place.
pub fn leaky_relu_in_place<T: Real>(x: &mut [T], slope: T) -> Result<(), Error> {
    Domain::Unit.check("slope", slope)?;
    leaky_relu_with_any_slope(x, slope);
    Ok(())
}

/// [`leaky_relu_in_place`] for a caller that cannot return an error.
pub(crate) fn leaky_relu_with_any_slope<T: Real>(x: &mut [T], slope: T) {
    simd::sweep_costly([x], (slope,), formula!(|[x], slope| [leak(x, x, slope)]));
}

/// `grad` where `y` is above 0, and `slope·grad` elsewhere. The input serves as `y` too.
pub fn leaky_relu_backward<T: Real>(
    out: &mut [T],
    grad: &[T],
    y: &[T],
    slope: T,
) -> Result<(), Error> {
    check_len("out", out, grad.len())?;
    check_len("y", y, grad.len())?;
    Domain::Unit.check("slope", slope)?;
    simd::map_costly(out, (grad, y, slope), formula!(|grad, y, slope| leak(grad, y, slope)));
    Ok(())
}

/// [`leaky_relu_backward`], in place.
pub fn leaky_relu_backward_in_place<T: Real>(
    grad: &mut [T],
    y: &[T],
    slope: T,
) -> Result<(), Error> {
    check_len("y", y, grad.len())?;
    Domain::Unit.check("slope", slope)?;
    simd::sweep_costly([grad], (y, slope), formula!(|[grad], y, slope| [leak(grad, y, slope)]));
    Ok(())
}
