//! Element-wise functions, softmax, and their gradients.
//!
//! Each stated error bound holds on every backend and over the whole range, overflow and subnormal
//! results included, unless it names a range.
//!
//! A backward kernel multiplies `grad`, the gradient at the function's output, by the
//! derivative, which it takes from the output `y` where that is cheaper than from the input `x`.
//!
//! ```
//! use policy_kernels::math;
//!
//! let mut y = [0.0_f32; 2];
//! math::sigmoid(&mut y, &[0.0, f32::INFINITY])?;
//! let mut grad = [1.0; 2];
//! math::sigmoid_backward_in_place(&mut grad, &y)?;
//! assert_eq!((y, grad), ([0.5, 1.0], [0.25, 0.0]));
//! # Ok::<(), policy_kernels::Error>(())
//! ```

mod eighths;
mod elementwise;
mod exponential;
mod gated;
pub(crate) mod lanewise;
mod leaky;
mod logarithm;
pub(crate) mod piecewise;
mod reduction;
mod softmax;

pub use elementwise::*;
pub(crate) use leaky::leaky_relu_with_any_slope;
pub use leaky::{
    leaky_relu, leaky_relu_backward, leaky_relu_backward_in_place, leaky_relu_in_place,
};
pub use softmax::{log_softmax, log_softmax_backward, softmax, softmax_backward};
