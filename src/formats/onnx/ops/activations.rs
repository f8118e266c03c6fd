//! Activations. Those that a layer lacks are written exactly in terms of those that it has.

use super::node::Node;
use crate::formats::onnx::refusal::{Outcome, ensure, refusal};
use crate::formats::onnx::tensor::{Kind, Tensor};
use crate::formats::onnx::terms::{Scalar, Terms};
use crate::linalg::Activation;

pub fn plain(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let activation = match node.operator {
        "Relu" => Activation::Relu,
        "Tanh" => Activation::Tanh,
        "Sigmoid" => Activation::Sigmoid,
        _ => match node.string("approximate")? {
            None | Some(b"none") => Activation::Gelu,
            Some(b"tanh") => Activation::GeluTanh,
            Some(_) => return Err(refusal!("its approximation is neither none nor tanh")),
        },
    };
    let x = node.input(0)?;
    Tensor::zip(terms, x.kind, [&x], |terms, [x]| terms.activate(x, activation))
}

pub fn exponential(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, given) = (node.input(0)?, node.float("alpha")?);
    let (alpha, inner, outer) = match (node.operator, given.unwrap_or(1.0)) {
        ("Elu", alpha) => (alpha, 1.0, 1.0),
        ("Celu", alpha) => {
            ensure!(alpha > 0.0, "its alpha is not positive");
            (1.0, 1.0 / alpha, alpha)
        }
        _ => (given.unwrap_or(1.673_263_2), 1.0, node.float("gamma")?.unwrap_or(1.050_701)),
    };
    Tensor::zip(terms, x.kind, [&x], |terms, [x]| {
        let x = terms.affine(x, inner, 0.0);
        let elu = if alpha == 1.0 {
            terms.activate(x, Activation::Elu)
        } else {
            // ELU leaves the positive part as it is, so both parts can pass through one layer.
            let [above, below] = halves(terms, x).map(|half| terms.activate(half, Activation::Elu));
            terms.add(above, alpha, below)
        };
        terms.affine(elu, outer, 0.0)
    })
}

pub fn swish(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, alpha) = (node.input(0)?, node.float("alpha")?.unwrap_or(1.0));
    Tensor::zip(terms, x.kind, [&x], |terms, [x]| {
        let scaled = terms.affine(x, alpha, 0.0);
        let gate = terms.activate(scaled, Activation::Sigmoid);
        terms.multiply(x, gate)
    })
}

pub fn hard_sigmoid(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let (alpha, beta) = (node.float("alpha")?.unwrap_or(0.2), node.float("beta")?.unwrap_or(0.5));
    Tensor::zip(terms, x.kind, [&x], |terms, [x]| {
        let line = terms.affine(x, alpha, beta);
        terms.clip(line, 0.0, 1.0)
    })
}

/// `LeakyRelu`, `PRelu`, and `Abs`, whose slope below zero is −1.
pub fn two_slopes(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let slopes = match node.operator {
        "PRelu" => node.input(1)?,
        "Abs" => Tensor::number(Kind::F32, -1.0),
        _ => Tensor::number(Kind::F32, node.float("alpha")?.unwrap_or(0.01)),
    };
    let is_shared = slopes.numbers(terms)?.windows(2).all(|pair| pair[0] == pair[1]);
    Tensor::zip(terms, x.kind, [&x, &slopes], |terms, [x, slope]| match (x, slope) {
        (Scalar::Term(_), Scalar::Known(slope)) if is_shared && (0.0..=1.0).contains(&slope) => {
            terms.activate(x, Activation::LeakyRelu(slope as f32))
        }
        _ => {
            let [above, below] = halves(terms, x);
            let sloped = terms.multiply(below, slope);
            terms.add(above, 1.0, sloped)
        }
    })
}

/// `max(x, 0)` and `min(x, 0)`, each from a ReLU.
fn halves(terms: &mut Terms, x: Scalar) -> [Scalar; 2] {
    [1.0, -1.0].map(|sign| {
        let signed = terms.affine(x, sign, 0.0);
        let half = terms.activate(signed, Activation::Relu);
        terms.affine(half, sign, 0.0)
    })
}
