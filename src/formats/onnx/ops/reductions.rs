//! Operators over whole axes, and the norms that are built from them.

use std::prelude::rust_2024::*;
use std::vec;

use super::elementwise::{ONLY_CONSTANTS, apply};
use super::node::Node;
use crate::formats::onnx::refusal::{Outcome, ensure};
use crate::formats::onnx::tensor::{Kind, Tensor, count, distinct_axes, index, offset};
use crate::formats::onnx::terms::Scalar::{self, Known};
use crate::formats::onnx::terms::{Term, Terms};

pub fn reduce(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, operator) = (node.input(0)?, node.operator);
    let mut axes = distinct_axes(&node.list(terms, "axes", 1)?.unwrap_or_default(), x.rank())?;
    if !node.flag("noop_with_empty_axes", false)? && axes.is_empty() {
        axes.extend(0..x.rank());
    }
    let reduced = over_axes(terms, &x, x.kind, &axes, |terms, row| match operator {
        "ReduceMean" => terms.mean(row),
        "ReduceSum" => sum(terms, row),
        "ReduceSumSquare" | "ReduceL2" => {
            let squares: Vec<_> = row.iter().map(|&x| terms.power(x, 2.0)).collect();
            let total = sum(terms, &squares);
            terms.power(total, if operator == "ReduceL2" { 0.5 } else { 1.0 })
        }
        "ReduceProd" => fold(terms, row, |a, b| a * b),
        "ReduceMax" => fold(terms, row, f64::max),
        "ReduceMin" => fold(terms, row, f64::min),
        _ => log_sum_exp(terms, row),
    })?;
    drop_axes(node, reduced, &axes)
}

pub fn arg_max(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let axes = [index(node.int("axis")?.unwrap_or(0), x.rank())?];
    ensure!(!node.flag("select_last_index", false)?, "a policy takes the first of equal actions");
    let reduced = over_axes(terms, &x, Kind::I64, &axes, |terms, row| {
        let row = terms.ids(row);
        terms.scalar(Term::ArgMax(row))
    })?;
    drop_axes(node, reduced, &axes)
}

/// Written as `exp(x − shift)`. The shift cannot be expressed, but `ArgMax` does not depend on it.
pub fn softmax(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, has_one_axis) = (node.input(0)?, node.opset >= 13);
    let axis = index(node.int("axis")?.unwrap_or(if has_one_axis { -1 } else { 1 }), x.rank())?;
    let axes: Vec<_> = (axis..if has_one_axis { axis + 1 } else { x.rank() }).collect();
    let shift = over_axes(terms, &x, Kind::F64, &axes, log_sum_exp)?;
    Tensor::zip(terms, x.kind, [&x, &shift], |terms, [x, shift]| {
        let logarithm = terms.add(x, -1.0, shift);
        if node.operator == "Softmax" { apply(terms, "Exp", logarithm) } else { logarithm }
    })
}

pub fn layer_norm(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, gain) = (node.input(0)?, node.input(1)?);
    let bias = node.optional_input(2).unwrap_or_else(|| Tensor::number(x.kind, 0.0));
    let axes: Vec<_> = (index(node.int("axis")?.unwrap_or(-1), x.rank())?..x.rank()).collect();
    let epsilon = node.float("epsilon")?.unwrap_or(1e-5);
    let precision = Kind::new(node.int("stash_type")?.unwrap_or(Kind::F32 as i64))?;
    ensure!(precision.is_wide_float(), "it computes in {precision:?}");
    norm(terms, [&x, &gain, &bias], &axes, epsilon)
}

/// What PyTorch's `GroupNorm` is exported with.
pub fn instance_norm(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, epsilon) = (node.input(0)?, node.float("epsilon")?.unwrap_or(1e-5));
    let [gain, bias] = [1, 2].map(|index| node.input(index)?.reshaped(channel_shape(&x)));
    norm(terms, [&x, &gain?, &bias?], &(2..x.rank()).collect::<Vec<_>>(), epsilon)
}

/// Written out in the steps that exporters use, so that one piece of code spots both forms.
fn norm(
    terms: &mut Terms,
    operands: [&Tensor; 3],
    axes: &[usize],
    epsilon: f64,
) -> Outcome<Tensor> {
    let [x, gain, bias] = operands;
    let mean = over_axes(terms, x, Kind::F64, axes, Terms::mean)?;
    let centred =
        Tensor::zip(terms, Kind::F64, [x, &mean], |terms, [x, mean]| terms.add(x, -1.0, mean))?;
    let variance = over_axes(terms, &centred, Kind::F64, axes, |terms, row| {
        let squares: Vec<_> = row.iter().map(|&x| terms.power(x, 2.0)).collect();
        terms.mean(&squares)
    })?;
    Tensor::zip(terms, x.kind, [&centred, &variance, gain, bias], |terms, parts| {
        standardise(terms, parts, epsilon)
    })
}

pub fn batch_norm(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, epsilon) = (node.input(0)?, node.float("epsilon")?.unwrap_or(1e-5));
    ensure!(
        !node.flag("training_mode", false)? && node.outputs == 1,
        "it is in training mode; call eval() before exporting"
    );
    ensure!(node.flag("spatial", true)?, "it is not spatial");
    // Momentum has no effect outside training.
    node.float("momentum")?;
    let [gain, bias, mean, variance] =
        [1, 2, 3, 4].map(|index| node.input(index)?.reshaped(channel_shape(&x)));
    let operands = [&x, &mean?, &variance?, &gain?, &bias?];
    Tensor::zip(terms, x.kind, operands, |terms, [x, mean, variance, gain, bias]| {
        let centred = terms.add(x, -1.0, mean);
        standardise(terms, [centred, variance, gain, bias], epsilon)
    })
}

/// The shape that lines a vector up with the channels, which are the second axis.
fn channel_shape(x: &Tensor) -> Vec<usize> {
    let mut shape = vec![1; x.rank().saturating_sub(1).max(1)];
    shape[0] = x.shape.get(1).copied().unwrap_or(1);
    shape
}

fn standardise(terms: &mut Terms, parts: [Scalar; 4], epsilon: f64) -> Scalar {
    let [centred, variance, gain, bias] = parts;
    let padded = terms.affine(variance, 1.0, epsilon);
    let inverse_deviation = terms.power(padded, -0.5);
    let normed = terms.multiply(centred, inverse_deviation);
    let scaled = terms.multiply(normed, gain);
    terms.add(scaled, 1.0, bias)
}

/// Combines the elements along `axes`, which are left with size 1.
fn over_axes(
    terms: &mut Terms,
    x: &Tensor,
    kind: Kind,
    axes: &[usize],
    mut combine: impl FnMut(&mut Terms, &[Scalar]) -> Scalar,
) -> Outcome<Tensor> {
    let (reduced, kept): (Vec<_>, Vec<_>) = (0..x.rank()).partition(|axis| axes.contains(axis));
    let len = count(&reduced.iter().map(|&axis| x.shape[axis]).collect::<Vec<_>>())?;
    ensure!(len > 0, "it reduces an empty axis");
    // Each element of a row may become a term before the budget is next checked.
    terms.budget.store(len.saturating_mul(Terms::COST))?;
    let rows = x.transposed(terms, &[kept, reduced].concat())?;
    let mut shape = x.shape.clone();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    Tensor::from_fn(terms, kind, shape.clone(), |terms, position| {
        combine(terms, &rows.values[offset(&shape, position) * len..][..len])
    })
}

fn drop_axes(node: &mut Node<'_>, x: Tensor, axes: &[usize]) -> Outcome<Tensor> {
    if node.flag("keepdims", true)? {
        return Ok(x);
    }
    x.reshaped(
        (0..x.rank()).filter(|axis| !axes.contains(axis)).map(|axis| x.shape[axis]).collect(),
    )
}

/// A computed sum goes by way of the mean, which may be part of a norm.
fn sum(terms: &mut Terms, row: &[Scalar]) -> Scalar {
    if row.iter().all(|x| matches!(x, Known(_))) {
        return fold(terms, row, |a, b| a + b);
    }
    let mean = terms.mean(row);
    terms.affine(mean, row.len() as f64, 0.0)
}

fn log_sum_exp(terms: &mut Terms, row: &[Scalar]) -> Scalar {
    fold(terms, row, |a, b| a.max(b) + (-(a - b).abs()).exp().ln_1p())
}

/// Combines a row of constants, which is not empty.
fn fold(terms: &mut Terms, row: &[Scalar], combine: fn(f64, f64) -> f64) -> Scalar {
    let folded = row[1..].iter().try_fold(row[0], |a, &b| match (a, b) {
        (Known(a), Known(b)) => Some(Known(combine(a, b))),
        _ => None,
    });
    folded.unwrap_or_else(|| terms.refuse(row, ONLY_CONSTANTS))
}
