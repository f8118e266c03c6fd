//! Operators that make constants. Every shape is one, since the batch is fixed.

use std::prelude::rust_2024::*;
use std::vec;

use super::node::{Node, required};
use crate::formats::onnx::refusal::{Outcome, ensure, refusal};
use crate::formats::onnx::tensor::{Kind, Tensor, sizes};
use crate::formats::onnx::terms::{Scalar, Terms};

pub fn constant(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    if let Some(tensor) = node.tensor(terms, "value")? {
        Ok(tensor)
    } else if let Some(x) = node.float("value_float")? {
        Ok(Tensor::number(Kind::F32, x))
    } else if let Some(x) = node.int("value_int")? {
        Ok(Tensor::number(Kind::I64, x as f64))
    } else if let Some(list) = node.floats("value_floats")? {
        Tensor::vector(terms, Kind::F32, &list.iter().map(|&x| x.into()).collect::<Vec<_>>())
    } else if let Some(list) = node.ints("value_ints")? {
        Tensor::vector(terms, Kind::I64, &list.iter().map(|&x| x as f64).collect::<Vec<_>>())
    } else {
        Err(refusal!("only dense constants of numbers are supported"))
    }
}

pub fn constant_of_shape(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let shape = sizes(&required(node.list_input(terms, 0)?, "shape")?)?;
    let (kind, value) = match node.tensor(terms, "value")? {
        Some(tensor) => (tensor.kind, tensor.reshaped(vec![])?.values[0]),
        None => (Kind::F32, Scalar::Known(0.0)),
    };
    Tensor::from_fn(terms, kind, shape, |_, _| value)
}

pub fn shape(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    if node.operator == "Size" {
        return Ok(Tensor::number(Kind::I64, x.values.len() as f64));
    }
    let rank = x.rank() as i64;
    let [start, end] = [node.int("start")?.unwrap_or(0), node.int("end")?.unwrap_or(rank)]
        .map(|axis| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize);
    let sizes: Vec<_> = x.shape[start..end.max(start)].iter().map(|&size| size as f64).collect();
    Tensor::vector(terms, Kind::I64, &sizes)
}

pub fn range(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let first = node.input(0)?.reshaped(vec![])?;
    let start = first.numbers(terms)?[0];
    let limit = required(node.number_input(terms, 1)?, "limit")?;
    let delta = required(node.number_input(terms, 2)?, "delta")?;
    ensure!(delta != 0.0, "its delta is zero");
    let len = ((limit - start) / delta).ceil() as usize;
    Tensor::from_fn(terms, first.kind, vec![len], |_, at| {
        Scalar::Known(start + at[0] as f64 * delta)
    })
}
