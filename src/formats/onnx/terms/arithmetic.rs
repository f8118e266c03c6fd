//! Sums, products and powers of scalars.

use std::prelude::rust_2024::*;

use super::Scalar::{self, Known};
use super::{Id, Term, Terms};
use crate::linalg::Activation;

const NOT_FINITE: &str = "it has a constant that is infinite or NaN, or divides by zero";
pub const PRODUCT: &str = "it multiplies or divides two computed values, which a policy does only \
                       inside SiLU, GELU, LayerNorm, GRU and LSTM";

impl Terms {
    /// Any term, as a polynomial in a term that is not one.
    pub fn polynomial_of(&self, id: Id) -> (Id, [f64; 4]) {
        match self[id] {
            Term::Polynomial { x, coefficients } => (x, coefficients),
            _ => (id, [0.0, 1.0, 0.0, 0.0]),
        }
    }

    /// A term as `(x, scale, offset)`. A square or a cube is its own `x`.
    pub fn line_of(&self, id: Id) -> (Id, f64, f64) {
        match self.polynomial_of(id) {
            (x, [offset, scale, 0.0, 0.0]) => (x, scale, offset),
            _ => (id, 1.0, 0.0),
        }
    }

    fn polynomial(&mut self, x: Id, coefficients: [f64; 4]) -> Scalar {
        match coefficients {
            _ if !coefficients.iter().all(|each| each.is_finite()) => self.refuse(&[], NOT_FINITE),
            [constant, 0.0, 0.0, 0.0] => Known(constant),
            [0.0, 1.0, 0.0, 0.0] => Scalar::Term(x),
            _ => self.scalar(Term::Polynomial { x, coefficients }),
        }
    }

    /// `scale · x + offset`.
    pub fn affine(&mut self, x: Scalar, scale: f64, offset: f64) -> Scalar {
        match x {
            Known(x) => Known(scale * x + offset),
            Scalar::Term(_) if (scale, offset) == (1.0, 0.0) => x,
            Scalar::Term(id) => {
                let (x, coefficients) = self.polynomial_of(id);
                let mut scaled = coefficients.map(|each| each * scale);
                scaled[0] += offset;
                self.polynomial(x, scaled)
            }
        }
    }

    /// `a + weight · b`.
    pub fn add(&mut self, a: Scalar, weight: f64, b: Scalar) -> Scalar {
        match (a, b) {
            (_, Known(b)) => self.affine(a, 1.0, weight * b),
            (Known(a), _) => self.affine(b, weight, a),
            (Scalar::Term(first), Scalar::Term(second)) => {
                let ((x, p), (y, q)) = (self.polynomial_of(first), self.polynomial_of(second));
                if x == y {
                    return self.polynomial(x, core::array::from_fn(|i| p[i] + weight * q[i]));
                }
                self.dot([(a, Known(1.0)), (b, Known(weight))].into_iter())
            }
        }
    }

    /// The sum of the products of pairs.
    pub fn dot(&mut self, pairs: impl Iterator<Item = (Scalar, Scalar)>) -> Scalar {
        let (mut operands, mut weights, mut bias) = (Vec::new(), Vec::new(), 0.0);
        for pair in pairs {
            match pair {
                (Known(a), Known(b)) => bias += a * b,
                (Scalar::Term(id), Known(weight)) | (Known(weight), Scalar::Term(id)) => {
                    operands.push(id);
                    weights.push(weight);
                }
                (a, b) => return self.refuse(&[a, b], PRODUCT),
            }
        }
        self.budget.note(weights.len(), 0);
        if operands.is_empty() {
            return Known(bias);
        }
        if !weights.iter().chain([&bias]).all(|each| each.is_finite()) {
            return self.refuse(&[], NOT_FINITE);
        }
        if *self.last_operands != operands {
            self.last_operands = operands.into();
        }
        let operands = self.last_operands.clone();
        self.scalar(Term::Sum { operands, weights: weights.into(), bias })
    }

    pub fn multiply(&mut self, a: Scalar, b: Scalar) -> Scalar {
        match (a, b) {
            (other, Known(scale)) | (Known(scale), other) => self.affine(other, scale, 0.0),
            (Scalar::Term(first), Scalar::Term(second)) => self
                .multiply_polynomials(first, second)
                .or_else(|| self.gated(first, second))
                .or_else(|| self.gated(second, first))
                .or_else(|| self.normed(first, second))
                .or_else(|| self.normed(second, first))
                .unwrap_or_else(|| {
                    let refused = self.refusal_among(&[a, b]).map(Term::Refused);
                    self.scalar(refused.unwrap_or(Term::Product(first, second)))
                }),
        }
    }

    fn multiply_polynomials(&mut self, a: Id, b: Id) -> Option<Scalar> {
        let ((x, p), (y, q)) = (self.polynomial_of(a), self.polynomial_of(b));
        let mut product = [0.0; 7];
        for (i, j) in (0..4).flat_map(|i| (0..4).map(move |j| (i, j))) {
            product[i + j] += p[i] * q[j];
        }
        match product {
            [cubic @ .., 0.0, 0.0, 0.0] if x == y => Some(self.polynomial(x, cubic)),
            _ => None,
        }
    }

    pub fn divide(&mut self, a: Scalar, b: Scalar) -> Scalar {
        if let (Known(a), Known(b)) = (a, b) {
            return Known(a / b);
        }
        let reciprocal = self.power(b, -1.0);
        self.multiply(a, reciprocal)
    }

    pub fn power(&mut self, x: Scalar, exponent: f64) -> Scalar {
        match (x, exponent) {
            (Known(x), _) => Known(x.powf(exponent)),
            (_, 1.0) => x,
            (_, 2.0 | 3.0) => {
                let lower = self.power(x, exponent - 1.0);
                self.multiply(x, lower)
            }
            (Scalar::Term(id), _) => self
                .power_of_spread(id, exponent)
                .or_else(|| self.sigmoid_from_exp(id, exponent))
                .unwrap_or_else(|| {
                    let reason = "it takes a root or a reciprocal of a computed value, which a \
                                  policy does only inside LayerNorm";
                    self.refuse(&[x], reason)
                }),
        }
    }

    pub fn activate(&mut self, x: Scalar, activation: Activation) -> Scalar {
        match (x, activation) {
            (Known(x), Activation::Relu) if x < 0.0 => Known(0.0),
            (Known(_), Activation::Relu) => x,
            (Known(x), Activation::Tanh) => Known(x.tanh()),
            (Known(x), Activation::Sigmoid) => Known(1.0 / (1.0 + (-x).exp())),
            _ => {
                let (refused, x) = (self.refusal_among(&[x]).map(Term::Refused), self.id(x));
                self.scalar(refused.unwrap_or(Term::Activated { x, activation }))
            }
        }
    }
}
