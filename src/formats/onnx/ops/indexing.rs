//! Operators that read or write by lists of positions, as indexing and assignment in PyTorch become.

use std::prelude::rust_2024::*;
use std::vec;

use super::node::{Node, required};
use crate::formats::onnx::refusal::{Outcome, ensure};
use crate::formats::onnx::tensor::{Tensor, count, distinct_axes, index, offset, sizes};
use crate::formats::onnx::terms::{Scalar, Terms};

pub fn gather_nd(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    ensure!(!node.flag("batch_dims", false)?, "its batch_dims is not 0");
    let x = node.input(0)?;
    let (shape, offsets) = locate(terms, &x, &node.input(1)?)?;
    Tensor::from_fn(terms, x.kind, shape.clone(), |_, at| x.values[offsets[offset(&shape, at)]])
}

pub fn scatter_nd(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let (shape, offsets) = locate(terms, &x, &node.input(1)?)?;
    scatter(terms, node, x, shape, offsets)
}

/// `GatherElements` and `ScatterElements`, whose indices replace one axis of their own position.
pub fn elements(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let axis = index(node.int("axis")?.unwrap_or(0), x.rank())?;
    let fits = |other: usize| other == axis || indices.shape[other] <= x.shape[other];
    ensure!(
        indices.rank() == x.rank() && (0..x.rank()).all(fits),
        "its indices do not fit shape {:?}",
        x.shape
    );
    let chosen = indices.numbers(terms)?.into_iter().map(|at| index(at as i64, x.shape[axis]));
    let (chosen, mut offsets) = (chosen.collect::<Outcome<Vec<_>>>()?, Vec::new());
    let gathered = x.rearranged(terms, indices.shape.clone(), |source, position| {
        source.copy_from_slice(position);
        source[axis] = chosen[offsets.len()];
        offsets.push(offset(&x.shape, source));
    })?;
    match node.operator {
        "GatherElements" => Ok(gathered),
        _ => scatter(terms, node, x, gathered.shape, offsets),
    }
}

fn scatter(
    terms: &mut Terms,
    node: &mut Node<'_>,
    x: Tensor,
    shape: Vec<usize>,
    offsets: Vec<usize>,
) -> Outcome<Tensor> {
    ensure!(matches!(node.string("reduction")?, None | Some(b"none")), "it has a reduction");
    let updates = node.input(2)?.reshaped(shape)?;
    terms.budget.store(x.values.len())?;
    let mut values = x.values.to_vec();
    offsets.into_iter().zip(updates.values.iter()).for_each(|(at, &value)| values[at] = value);
    Ok(Tensor { values: values.into(), ..x })
}

/// The shape of what rows of indices pick from `x`, and where each of its elements lies.
fn locate(terms: &mut Terms, x: &Tensor, indices: &Tensor) -> Outcome<(Vec<usize>, Vec<usize>)> {
    let (&depth, rows) = required(indices.shape.split_last(), "list of indices")?;
    ensure!((1..=x.rank()).contains(&depth), "its indices do not fit shape {:?}", x.shape);
    let (outer, inner) = x.shape.split_at(depth);
    let (shape, len, mut offsets) = ([rows, inner].concat(), count(inner)?, Vec::new());
    terms.budget.store(count(&shape)?)?;
    for row in indices.numbers(terms)?.chunks(depth) {
        let position = row.iter().zip(outer).map(|(&at, &size)| index(at as i64, size));
        let start = offset(outer, &position.collect::<Outcome<Vec<_>>>()?) * len;
        offsets.extend(start..start + len);
    }
    Ok((shape, offsets))
}

pub fn pad(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    ensure!(matches!(node.string("mode")?, None | Some(b"constant")), "its mode is not constant");
    let (x, pads) = (node.input(0)?, sizes(&required(node.list(terms, "pads", 1)?, "pads")?)?);
    let filler =
        Scalar::Known(node.float("value")?.or(node.number_input(terms, 2)?).unwrap_or(0.0));
    let axes = match node.list_input(terms, 3)? {
        Some(axes) => distinct_axes(&axes, x.rank())?,
        None => (0..x.rank()).collect(),
    };
    ensure!(pads.len() == 2 * axes.len(), "its pads do not fit its axes");
    let (mut shape, mut starts) = (x.shape.clone(), vec![0; x.rank()]);
    for (i, &axis) in axes.iter().enumerate() {
        starts[axis] = pads[i];
        shape[axis] = shape[axis].saturating_add(pads[i]).saturating_add(pads[axes.len() + i]);
    }
    Tensor::from_fn(terms, x.kind, shape, |_, position| {
        let within =
            |axis: usize| position[axis].checked_sub(starts[axis]).filter(|&at| at < x.shape[axis]);
        (0..x.rank()).map(within).collect::<Option<Vec<_>>>().map_or(filler, |source| x.at(&source))
    })
}
