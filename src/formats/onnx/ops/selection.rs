//! Operators that join tensors, or take parts of one.

use std::prelude::rust_2024::*;
use std::vec;

use super::node::{Node, required};
use crate::formats::onnx::refusal::{Outcome, ensure};
use crate::formats::onnx::tensor::{Tensor, distinct_axes, index, sizes};
use crate::formats::onnx::terms::Terms;

pub fn concat(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (first, mut parts) = node.inputs()?;
    let axis = index(required(node.int("axis")?, "axis")?, first.rank())?;
    let (kind, mut shape, mut starts) = (first.kind, first.shape.clone(), Vec::new());
    parts.insert(0, first);
    shape[axis] = 0;
    for part in &parts {
        let agrees = |other: usize| other == axis || part.shape[other] == shape[other];
        ensure!(
            part.rank() == shape.len() && (0..shape.len()).all(agrees),
            "shapes {:?} and {:?} cannot be joined",
            parts[0].shape,
            part.shape
        );
        starts.push(shape[axis]);
        shape[axis] = shape[axis].saturating_add(part.shape[axis]);
    }
    let mut source = shape.clone();
    Tensor::from_fn(terms, kind, shape, |_, position| {
        let part = starts.partition_point(|&start| start <= position[axis]) - 1;
        source.copy_from_slice(position);
        source[axis] -= starts[part];
        parts[part].at(&source)
    })
}

pub fn split(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Vec<Tensor>> {
    let (x, parts) = (node.input(0)?, node.outputs);
    let axis = index(node.int("axis")?.unwrap_or(0), x.rank())?;
    let (whole, declared) = (x.shape[axis], node.int("num_outputs")?);
    let lens = match node.list(terms, "split", 1)? {
        Some(lens) => sizes(&lens)?,
        None => {
            let len = whole.div_ceil(parts.max(1));
            (0..parts).map(|part| len.min(whole.saturating_sub(part * len))).collect()
        }
    };
    ensure!(
        lens.len() == parts && declared.is_none_or(|n| n == parts as i64),
        "it has another number of parts than of outputs"
    );
    cut(terms, &x, axis, lens)
}

/// Gives the parts of the sequence.
pub fn split_to_sequence(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Vec<Tensor>> {
    let (x, split) = (node.input(0)?, required(node.optional_input(1), "split")?);
    let axis = index(node.int("axis")?.unwrap_or(0), x.rank())?;
    // This has no effect where the split is given.
    node.int("keepdims")?;
    let mut lens: Vec<_> = split.numbers(terms)?.into_iter().map(|len| len as usize).collect();
    if let (0, &[len @ (1..)]) = (split.rank(), &*lens) {
        let whole = x.shape[axis];
        lens = (0..whole).step_by(len).map(|start| len.min(whole - start)).collect();
    }
    cut(terms, &x, axis, lens)
}

fn cut(terms: &mut Terms, x: &Tensor, axis: usize, lens: Vec<usize>) -> Outcome<Vec<Tensor>> {
    let total = lens.iter().fold(0_usize, |total, &len| total.saturating_add(len));
    ensure!(total == x.shape[axis], "its parts do not add up to an axis of {}", x.shape[axis]);
    terms.budget.store(lens.len().saturating_mul(Terms::COST))?;
    let mut end = 0;
    let part = |len| {
        end += len;
        take(terms, x, axis, len, |at| end - len + at)
    };
    lens.into_iter().map(part).collect()
}

pub fn slice(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let mut x = node.input(0)?;
    let starts = required(node.list(terms, "starts", 1)?, "starts")?;
    let ends = required(node.list(terms, "ends", 2)?, "ends")?;
    let axes = node.list(terms, "axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = node.list_input(terms, 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    ensure!(
        [&ends, &axes, &steps].iter().all(|list| list.len() == starts.len()) && !steps.contains(&0),
        "its starts, ends, axes and steps do not agree"
    );
    for (i, axis) in distinct_axes(&axes, x.rank())?.into_iter().enumerate() {
        let (size, step) = (x.shape[axis] as i64, steps[i]);
        let [start, end] = [starts[i], ends[i]].map(|at| if at < 0 { at + size } else { at });
        let (start, span) = if step > 0 {
            let start = start.clamp(0, size);
            (start, end.clamp(0, size) - start)
        } else {
            let start = start.max(0).min(size - 1);
            (start, start - end.clamp(-1, size - 1))
        };
        let len = span.max(0).unsigned_abs().div_ceil(step.unsigned_abs()) as usize;
        x = take(terms, &x, axis, len, |at| (start + at as i64 * step) as usize)?;
    }
    Ok(x)
}

pub fn gather(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let axis = index(node.int("axis")?.unwrap_or(0), x.rank())?;
    let chosen = indices.numbers(terms)?.into_iter().map(|at| index(at as i64, x.shape[axis]));
    let chosen = chosen.collect::<Outcome<Vec<_>>>()?;
    let shape = [&x.shape[..axis], &indices.shape, &x.shape[axis + 1..]].concat();
    take(terms, &x, axis, chosen.len(), |at| chosen[at])?.reshaped(shape)
}

/// Takes `len` entries along an axis, from where `locate` says.
fn take(
    terms: &mut Terms,
    x: &Tensor,
    axis: usize,
    len: usize,
    locate: impl Fn(usize) -> usize,
) -> Outcome<Tensor> {
    let mut shape = x.shape.clone();
    shape[axis] = len;
    x.rearranged(terms, shape, |source, position| {
        source.copy_from_slice(position);
        source[axis] = locate(position[axis]);
    })
}
