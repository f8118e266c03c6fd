//! Spots SiLU, GELU and the sigmoid where they are written out, with factors in any order.

use core::f64::consts::{FRAC_2_PI, SQRT_2};

use super::{Id, Scalar, Term, Terms, is_close};
use crate::linalg::Activation;

impl Terms {
    /// `value · gate` as an activation, if the gate is a function of the value.
    pub(super) fn gated(&mut self, value: Id, gate: Id) -> Option<Scalar> {
        let (x, value_scale, value_offset) = self.line_of(value);
        let (curve, gate_scale, gate_offset) = self.line_of(gate);
        // GELU's gate is 1 + erf or 1 + tanh. Both curves are odd, so a minus moves inside them.
        let is_gelu = is_close(gate_scale.abs(), gate_offset.abs());
        let sign = (gate_scale * gate_offset).signum();
        let (inner, activation) = match self[curve] {
            Term::Activated { x, activation: Activation::Sigmoid } if gate_offset == 0.0 => {
                (x, Activation::Silu)
            }
            Term::Activated { x, activation: Activation::Tanh } if is_gelu => {
                (x, Activation::GeluTanh)
            }
            Term::Erf(x) if is_gelu => (x, Activation::Gelu),
            _ => return None,
        };
        // The activation's argument is `slope · (x + shift)`, and the gate must be `expected` of it.
        let (inner_x, found) = self.polynomial_of(inner);
        let shift = value_offset / value_scale;
        let line = [found[1] * shift, found[1], 0.0, 0.0];
        let (slope, expected, height) = match activation {
            Activation::Silu => (found[1], line, gate_scale),
            Activation::Gelu => (sign * SQRT_2 * found[1], line, 2.0 * gate_offset),
            _ => {
                let (linear, cubic) = (sign * FRAC_2_PI.sqrt(), found[3]);
                let slope = (cubic / (linear * 0.044715)).cbrt();
                let constant = linear * slope * shift + cubic * shift.powi(3);
                let first = linear * slope + 3.0 * cubic * shift * shift;
                (slope, [constant, first, 3.0 * cubic * shift, cubic], 2.0 * gate_offset)
            }
        };
        if inner_x != x || !expected.into_iter().zip(found).all(|(a, b)| is_close(a, b)) {
            return None;
        }
        // The graph's constants, such as √2, are rounded, which must not leave a scale behind.
        let slope = if is_close(slope, 1.0) { 1.0 } else { slope };
        let argument = self.affine(Scalar::Term(x), slope, slope * shift);
        let activated = self.activate(argument, activation);
        Some(self.affine(activated, height * value_scale / slope, 0.0))
    }

    /// `1 / (1 + exp(x))` as a sigmoid.
    pub(super) fn sigmoid_from_exp(&mut self, base: Id, exponent: f64) -> Option<Scalar> {
        let (curve, scale, offset) = self.line_of(base);
        let Term::Exp(x) = self[curve] else { return None };
        (exponent == -1.0 && scale == offset).then(|| {
            let negated = self.affine(Scalar::Term(x), -1.0, 0.0);
            let sigmoid = self.activate(negated, Activation::Sigmoid);
            self.affine(sigmoid, 1.0 / scale, 0.0)
        })
    }
}
