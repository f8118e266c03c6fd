//! Writes a feed-forward policy as an ONNX model.

mod builder;

use core::f32::consts::{FRAC_2_PI, SQRT_2};
use std::prelude::rust_2024::*;
use std::vec;

use self::builder::{Builder, INPUT, float, int};
use super::tensor::Kind;
use crate::Real;
use crate::formats::{Cause, Error};
use crate::linalg::Activation;
use crate::nn::Layer;
use crate::policy::{Continuous, Head, Policy};

/// The ONNX model of a policy that is not recurrent, with its scaling and head, in `f32` and opset 17.
///
/// The input is `obs` and the output `actions`, each with a batch axis. A discrete action is an `int64`.
pub fn export<'a, T: Real, Actions: Copy + Into<Head<'a, T>>>(
    policy: &Policy<'a, T, Actions>,
) -> Result<Vec<u8>, Error> {
    policy.check_real()?;
    let (mut graph, mut x) = (Builder::default(), String::from(INPUT));
    if let Some(scaling) = policy.scaling() {
        let [mean, deviation, low, high] =
            [0, 1, 2, 3].map(|part| narrow(scaling.columns().map(|column| column[part])));
        x = graph.with("Sub", &x, &mean);
        x = graph.with("Div", &x, &deviation);
        x = clip(&mut graph, x, &low, &high);
    }

    let weights = narrow(policy.weights().iter().copied());
    crate::Domain::Finite.check_all("weights", &weights)?;
    let (mut rest, mut width) = (&*weights, policy.observation_len());
    for each in policy.network().layers() {
        let (own, later) = rest.split_at(each.parameter_len(width));
        x = layer(&mut graph, x, each, width, own)?;
        x = activate(&mut graph, &x, each.activation());
        (rest, width) = (later, each.outputs(width));
    }

    if let Head::Discrete = policy.head() {
        graph.node("ArgMax", &[&x], vec![int("axis", 1), int("keepdims", 0)]);
        return Ok(graph.finish(policy.observation_len(), Kind::I64, &[]));
    }
    if width > policy.action_len() {
        let [start, end, axis] = [0, policy.action_len(), 1].map(|value| graph.index(value));
        x = graph.node("Slice", &[&x, &start, &end, &axis], vec![]);
    }
    if let [limit] = *narrow(policy.mean_limit()) {
        x = clip(&mut graph, x, &[-limit], &[limit]);
    }
    if let Head::Continuous(head) = policy.head() {
        let [low, high] = [head.bounds().low(), head.bounds().high()].map(|x| narrow(x.to_vec()));
        if let Continuous::Squashed(_) = head {
            let halves = || low.iter().zip(&high).map(|(low, high)| (low / 2.0, high / 2.0));
            x = graph.node("Tanh", &[&x], vec![]);
            x = graph.with("Mul", &x, &halves().map(|(low, high)| high - low).collect::<Vec<_>>());
            x = graph.with("Add", &x, &halves().map(|(low, high)| high + low).collect::<Vec<_>>());
        }
        x = clip(&mut graph, x, &low, &high);
    }
    if let Some([scale, offset]) = policy.rescale() {
        x = graph.with("Mul", &x, &narrow(scale.to_vec()));
        x = graph.with("Add", &x, &narrow(offset.to_vec()));
    }
    graph.node("Identity", &[&x], vec![]);
    Ok(graph.finish(policy.observation_len(), Kind::F32, &[policy.action_len()]))
}

fn narrow<T: Real>(values: impl IntoIterator<Item = T>) -> Vec<f32> {
    values.into_iter().map(|value| value.to_f32()).collect()
}

/// A layer without its activation.
fn layer(
    graph: &mut Builder,
    x: String,
    layer: Layer,
    inputs: usize,
    parameters: &[f32],
) -> Result<String, Error> {
    Ok(match layer {
        Layer::Dense { outputs, .. } => {
            let (weight, bias) = parameters.split_at(outputs * inputs);
            let weight = graph.floats(&[outputs, inputs], weight);
            let bias = graph.floats(&[outputs], bias);
            graph.node("Gemm", &[&x, &weight, &bias], vec![int("transB", 1)])
        }
        Layer::Norm { affine, epsilon, .. } => {
            let neutral = [vec![1.0; inputs], vec![0.0; inputs]].concat();
            let (gain, bias) = if affine { parameters } else { &neutral }.split_at(inputs);
            let [gain, bias] = [gain, bias].map(|values| graph.floats(&[inputs], values));
            graph.node("LayerNormalization", &[&x, &gain, &bias], vec![float("epsilon", epsilon)])
        }
        Layer::Activate(_) => x,
        Layer::Gru { .. } | Layer::Lstm { .. } => {
            return Err(Cause::Unsupported("writing a recurrent policy as ONNX").into());
        }
    })
}

/// SiLU and GELU are written out, since their own operators need a newer runtime.
fn activate(graph: &mut Builder, x: &str, activation: Activation) -> String {
    let gate = match activation {
        Activation::Identity => return x.into(),
        Activation::Relu => return graph.node("Relu", &[x], vec![]),
        Activation::Tanh => return graph.node("Tanh", &[x], vec![]),
        Activation::Sigmoid => return graph.node("Sigmoid", &[x], vec![]),
        Activation::Elu => return graph.node("Elu", &[x], vec![]),
        Activation::LeakyRelu(slope) => {
            return graph.node("LeakyRelu", &[x], vec![float("alpha", slope)]);
        }
        Activation::Silu => graph.node("Sigmoid", &[x], vec![]),
        Activation::Gelu => {
            let scaled = graph.with("Div", x, &[SQRT_2]);
            zero_to_one(graph, "Erf", &scaled)
        }
        Activation::GeluTanh => {
            let cube = graph.with("Pow", x, &[3.0]);
            let bend = graph.with("Mul", &cube, &[0.044715]);
            let sum = graph.node("Add", &[x, &bend], vec![]);
            let scaled = graph.with("Mul", &sum, &[FRAC_2_PI.sqrt()]);
            zero_to_one(graph, "Tanh", &scaled)
        }
    };
    graph.node("Mul", &[x, &gate], vec![])
}

/// `(1 + curve(x)) / 2`.
fn zero_to_one(graph: &mut Builder, curve: &str, x: &str) -> String {
    let curved = graph.node(curve, &[x], vec![]);
    let raised = graph.with("Add", &curved, &[1.0]);
    graph.with("Mul", &raised, &[0.5])
}

/// `Clip` takes only one pair of bounds for all columns.
fn clip(graph: &mut Builder, mut x: String, low: &[f32], high: &[f32]) -> String {
    for (operator, bounds) in [("Max", low), ("Min", high)] {
        if bounds.iter().any(|bound| bound.is_finite()) {
            x = graph.with(operator, &x, bounds);
        }
    }
    x
}
