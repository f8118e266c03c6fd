//! The element-wise kernels that take no parameter.

use super::piecewise::{Just, Sigmoid, Softplus, Tanh};
use super::{exponential, gated, lanewise};
use crate::error::check_len;
use crate::simd::{self, formula};
use crate::{Error, Real};

/// A formula, with the shortcut to its table if it has one.
macro_rules! tabled {
    ($formula:expr) => {
        $formula
    };
    ($formula:expr, $table:ident) => {
        Just($table, $formula)
    };
}

/// Defines a function and its backward kernel, each out of place and in place.
macro_rules! elementwise {
    (
        $(#[$doc:meta])*
        $name:ident, $in_place:ident: $sweep:ident(|$x:ident| $value:expr) $(or $table:ident)?;
        $(#[$backward_doc:meta])*
        $backward:ident, $backward_in_place:ident: $backward_sweep:ident(|$grad:ident, $at:ident| $slope:expr);
    ) => {
        $(#[$doc])*
        pub fn $name<T: Real>(out: &mut [T], $x: &[T]) -> Result<(), Error> {
            check_len("out", out, $x.len())?;
            simd::$sweep([out], ($x,), tabled!(formula!(|$x| $value) $(, $table)?));
            Ok(())
        }

        #[doc = concat!("[`", stringify!($name), "`], in place.")]
        pub fn $in_place<T: Real>($x: &mut [T]) {
            simd::$sweep([$x], (), tabled!(formula!(|[$x]| [$value]) $(, $table)?));
        }

        $(#[$backward_doc])*
        pub fn $backward<T: Real>(out: &mut [T], $grad: &[T], $at: &[T]) -> Result<(), Error> {
            check_len("out", out, $grad.len())?;
            check_len(stringify!($at), $at, $grad.len())?;
            simd::$backward_sweep([out], ($grad, $at), formula!(|$grad, $at| $slope));
            Ok(())
        }

        #[doc = concat!("[`", stringify!($backward), "`], in place.")]
        pub fn $backward_in_place<T: Real>($grad: &mut [T], $at: &[T]) -> Result<(), Error> {
            check_len(stringify!($at), $at, $grad.len())?;
            simd::$backward_sweep([$grad], ($at,), formula!(|[$grad], $at| [$slope]));
            Ok(())
        }
    };
}

elementwise! {
    /// `eˣ`, within 1.5 ULP, and exactly 1 at 0. The portable path calls `libm`, and the others use
    /// Cody–Waite reduction and a minimax polynomial.
    exp, exp_in_place: sweep_costly(|x| exponential::exp_or_libm(x));
    /// `grad·y`
    exp_backward, exp_backward_in_place: sweep(|grad, y| grad * y);
}

elementwise! {
    /// The natural logarithm, within 2 ULP. It is −∞ at 0 and NaN below.
    ln, ln_in_place: sweep_costly(|x| lanewise::ln(x));
    /// `grad / x`
    ln_backward, ln_backward_in_place: sweep(|grad, x| grad / x);
}

elementwise! {
    /// `max(x, 0)`, which keeps NaN.
    relu, relu_in_place: sweep(|x| x.at_least(V::zero()));
    /// 0 where `y` is 0 or below, and `grad` elsewhere. The input serves as `y` too.
    relu_backward, relu_backward_in_place: sweep(|grad, y| V::select(y.le(V::zero()), V::zero(), grad));
}

elementwise! {
    /// `1 / (1 + e⁻ˣ)`, within 3 ULP.
    sigmoid, sigmoid_in_place: sweep_costly(|x| lanewise::sigmoid(x)) or Sigmoid;
    /// `grad·(1 − y)·y`
    sigmoid_backward, sigmoid_backward_in_place: sweep(|grad, y| grad * (V::one() - y) * y);
}

elementwise! {
    /// The hyperbolic tangent, within 3 ULP.
    tanh, tanh_in_place: sweep_costly(|x| lanewise::tanh(x)) or Tanh;
    /// `grad·(1 − y²)`
    tanh_backward, tanh_backward_in_place: sweep(|grad, y| grad * V::one().sub_product(y, y));
}

elementwise! {
    /// `ln(1 + eˣ)`, within 3 ULP.
    softplus, softplus_in_place: sweep_costly(|x| lanewise::softplus(x)) or Softplus;
    /// `grad·sigmoid(x)`
    softplus_backward, softplus_backward_in_place: sweep_costly(|grad, x| grad * lanewise::sigmoid(x));
}

elementwise! {
    /// `x` above 0, and `eˣ − 1` elsewhere, within 2 ULP. It is computed as `expm1` is, so it keeps
    /// its precision near 0.
    elu, elu_in_place: sweep_costly(|x| exponential::elu(x));
    /// `grad·(y + 1)` where `y` is 0 or below, and `grad` elsewhere.
    elu_backward, elu_backward_in_place: sweep_costly(|grad, y| V::select(y.le(V::zero()), grad * (y + V::one()), grad));
}

elementwise! {
    /// `x / (1 + e⁻ˣ)`, also called swish, within 4 ULP. As in PyTorch, it is −0 once `e⁻ˣ`
    /// overflows, and NaN at −∞.
    silu, silu_in_place: sweep_costly(|x| gated::silu(x));
    /// `grad·s·(1 + x·(1 − s))`, where `s` is `sigmoid(x)`.
    silu_backward, silu_backward_in_place: sweep_costly(|grad, x| grad * gated::silu_derivative(x));
}

elementwise! {
    /// `x·Φ(x)`, where `Φ(x) = ½(1 + erf(x/√2))`. The smaller tail of `Φ` is computed as `exp(−x²/2)`
    /// times a polynomial fit to Mills' ratio. As in PyTorch, it is NaN at −∞.
    ///
    /// It is within 8 ULP from −1 up. Below, where the result fades to 0, it is within `EPSILON`.
    gelu, gelu_in_place: sweep_costly(|x| gated::gelu(x));
    /// `grad·(Φ(x) + x·Φ′(x))`
    gelu_backward, gelu_backward_in_place: sweep_costly(|grad, x| grad * gated::gelu_derivative(x));
}

elementwise! {
    /// `½x·(1 + tanh u)`, where `u = √(2/π)·(x + 0.044715·x³)`: PyTorch's GELU with
    /// `approximate="tanh"`. It is computed as `x / (1 + e⁻²ᵘ)`, which does not cancel, and is NaN at −∞.
    ///
    /// It is within 4 ULP from −1 up. Below, where the result fades to 0, it is within `EPSILON`.
    gelu_tanh, gelu_tanh_in_place: sweep_costly(|x| gated::gelu_tanh(x));
    /// `grad·s·(1 + 2x·u′·(1 − s))`, where `s` is `sigmoid(2u)`.
    gelu_tanh_backward, gelu_tanh_backward_in_place: sweep_costly(|grad, x| grad * gated::gelu_tanh_derivative(x));
}
