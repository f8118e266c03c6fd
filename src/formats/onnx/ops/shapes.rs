//! Operators that give a tensor's elements another shape.

use std::prelude::rust_2024::*;
use std::vec;

use super::node::{Node, required};
use crate::formats::onnx::refusal::{Outcome, ensure};
use crate::formats::onnx::tensor::{Tensor, broadcast, count, distinct_axes, index, sizes};
use crate::formats::onnx::terms::Terms;

pub fn identity(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    if node.operator == "Dropout" {
        let is_training = node.number_input(terms, 2)?.is_some_and(|mode| mode != 0.0);
        ensure!(!is_training, "it is in training mode; call eval() before exporting");
        // These have no effect outside training.
        let _ = (node.float("ratio")?, node.int("seed")?, node.optional_input(1));
    }
    node.input(0)
}

pub fn reshape(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, mut wanted) = (node.input(0)?, required(node.list_input(terms, 1)?, "shape")?);
    if !node.flag("allowzero", false)? {
        let copied = wanted.iter_mut().zip(&x.shape).filter(|(size, _)| **size == 0);
        copied.for_each(|(size, &old)| *size = old as i64);
    }
    if let Some(open) = wanted.iter().position(|&size| size == -1) {
        wanted[open] = 1;
        wanted[open] = (x.values.len() / count(&sizes(&wanted)?)?.max(1)) as i64;
    }
    x.reshaped(sizes(&wanted)?)
}

pub fn flatten(_: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, axis) = (node.input(0)?, node.int("axis")?.unwrap_or(1));
    let axis = if axis == x.rank() as i64 { x.rank() } else { index(axis, x.rank())? };
    x.reshaped(vec![count(&x.shape[..axis])?, count(&x.shape[axis..])?])
}

pub fn squeeze(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let axes = match node.list(terms, "axes", 1)?.filter(|axes| !axes.is_empty()) {
        Some(axes) => distinct_axes(&axes, x.rank())?,
        None => (0..x.rank()).filter(|&axis| x.shape[axis] == 1).collect(),
    };
    x.reshaped(
        (0..x.rank()).filter(|axis| !axes.contains(axis)).map(|axis| x.shape[axis]).collect(),
    )
}

pub fn unsqueeze(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, axes) = (node.input(0)?, required(node.list(terms, "axes", 1)?, "axes")?);
    let (mut shape, mut axes) = (x.shape.clone(), distinct_axes(&axes, x.rank() + axes.len())?);
    axes.sort_unstable();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1));
    x.reshaped(shape)
}

pub fn transpose(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let order = match node.ints("perm")? {
        Some(order) => distinct_axes(order, x.rank())?,
        None => (0..x.rank()).rev().collect(),
    };
    ensure!(order.len() == x.rank(), "its perm does not have every axis");
    x.transposed(terms, &order)
}

pub fn expand(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, wanted) = (node.input(0)?, sizes(&required(node.list_input(terms, 1)?, "shape")?)?);
    count(&wanted)?;
    Tensor::from_fn(terms, x.kind, broadcast([&*x.shape, &wanted])?, |_, position| x.at(position))
}

pub fn tile(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, repeats) = (node.input(0)?, sizes(&required(node.list_input(terms, 1)?, "repeats")?)?);
    ensure!(repeats.len() == x.rank(), "its repeats do not have every axis");
    let shape = x.shape.iter().zip(repeats).map(|(size, times)| size.saturating_mul(times));
    x.rearranged(terms, shape.collect(), |source, position| {
        (0..source.len()).for_each(|axis| source[axis] = position[axis] % x.shape[axis]);
    })
}
