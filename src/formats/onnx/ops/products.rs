//! Matrix products. Either side may be the constant one.

use std::collections::BTreeMap;
use std::prelude::rust_2024::*;
use std::vec;

use super::node::{Node, required};
use crate::formats::onnx::limits::MAX_RANK;
use crate::formats::onnx::refusal::{Outcome, ensure, refusal};
use crate::formats::onnx::tensor::{Tensor, broadcast, count, offset};
use crate::formats::onnx::terms::Terms;

pub fn gemm(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (a, b) = (node.input(0)?, node.input(1)?);
    ensure!(b.rank() == 2, "its second operand must be a matrix");
    let transposed = [node.flag("transA", false)?, node.flag("transB", false)?];
    let (alpha, beta) = (node.float("alpha")?.unwrap_or(1.0), node.float("beta")?.unwrap_or(1.0));
    let product = multiply(terms, &a, &b, transposed)?;
    let bias = node.optional_input(2).unwrap_or_else(|| Tensor::number(a.kind, 0.0));
    Tensor::zip(terms, a.kind, [&product, &bias], |terms, [product, bias]| {
        let scaled = terms.affine(product, alpha, 0.0);
        terms.add(scaled, beta, bias)
    })
}

pub fn matmul(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    multiply(terms, &node.input(0)?, &node.input(1)?, [false; 2])
}

/// A vector is a row on the left and a column on the right, and that axis is dropped afterwards.
fn multiply(terms: &mut Terms, a: &Tensor, b: &Tensor, transposed: [bool; 2]) -> Outcome<Tensor> {
    let left = if let [len] = *a.shape { a.reshaped(vec![1, len])? } else { a.clone() };
    let right = if let [len] = *b.shape { b.reshaped(vec![len, 1])? } else { b.clone() };
    let product =
        multiply_stacks(terms, &left, &right, [transposed[0] && a.rank() > 1, transposed[1]])?;
    let mut shape = product.shape.clone();
    if a.rank() == 1 {
        shape.remove(shape.len() - 2);
    }
    if b.rank() == 1 {
        shape.pop();
    }
    product.reshaped(shape)
}

/// Multiplies the last two axes, and broadcasts the others.
fn multiply_stacks(
    terms: &mut Terms,
    a: &Tensor,
    b: &Tensor,
    transposed: [bool; 2],
) -> Outcome<Tensor> {
    let misfit = || refusal!("shapes {:?} and {:?} cannot be multiplied", a.shape, b.shape);
    let (a_stack, a_sizes) = a.shape.split_last_chunk().ok_or_else(misfit)?;
    let (b_stack, b_sizes) = b.shape.split_last_chunk().ok_or_else(misfit)?;
    let sizes_and_strides = |&[rows, columns]: &[usize; 2], is_transposed| match is_transposed {
        false => ([rows, columns], [columns, 1]),
        true => ([columns, rows], [1, columns]),
    };
    let ([rows, depth], a_strides) = sizes_and_strides(a_sizes, transposed[0]);
    let ([b_depth, columns], b_strides) = sizes_and_strides(b_sizes, transposed[1]);
    if depth != b_depth {
        return Err(misfit());
    }
    let shape = [broadcast([a_stack, b_stack])?, vec![rows, columns]].concat();
    terms.budget.work(count(&shape)?.saturating_mul(depth))?;
    Tensor::from_fn(terms, a.kind, shape, |terms, position| {
        let (stack, at) = position.split_at(position.len() - 2);
        let a_start = offset(a_stack, stack) * rows * depth + at[0] * a_strides[0];
        let b_start = offset(b_stack, stack) * depth * columns + at[1] * b_strides[1];
        terms.dot(
            (0..depth).map(|k| {
                (a.values[a_start + k * a_strides[1]], b.values[b_start + k * b_strides[0]])
            }),
        )
    })
}

/// A product of two tensors, with an equation such as `bi,oi->bo`.
pub fn einsum(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let mut equation = required(node.string("equation")?, "equation")?.to_vec();
    equation.retain(|&letter| letter != b' ');
    let parts: Vec<_> = equation.splitn(4, |letter| !letter.is_ascii_alphabetic()).collect();
    let misfit =
        || refusal!("its equation is not of the form ab,bc->ac, or does not fit its inputs");
    let [left, right, [], result] = *parts else { return Err(misfit()) };
    let operands = [(node.input(0)?, left), (node.input(1)?, right)];
    let mut sizes = BTreeMap::new();
    for (tensor, letters) in &operands {
        let mut axes = letters.iter().zip(&tensor.shape);
        if letters.len() != tensor.rank()
            || !axes.all(|(at, size)| *sizes.entry(at).or_insert(size) == size)
        {
            return Err(misfit());
        }
    }
    let shape = result.iter().map(|letter| sizes.remove(letter).copied().ok_or_else(misfit));
    let shape = shape.collect::<Outcome<Vec<_>>>()?;
    // The letters that are left are summed over.
    let depth = count(&sizes.values().map(|&&size| size).collect::<Vec<_>>())?;
    terms.budget.work(count(&shape)?.saturating_mul(depth * MAX_RANK))?;
    let mut at = [0; 128];
    Tensor::from_fn(terms, operands[0].0.kind, shape, |terms, position| {
        result.iter().zip(position).for_each(|(&letter, &index)| at[usize::from(letter)] = index);
        terms.dot((0..depth).map(|mut rest| {
            for (&&letter, &&size) in sizes.iter().rev() {
                (at[usize::from(letter)], rest) = (rest % size, rest / size);
            }
            let element = |(tensor, letters): &(Tensor, &[u8])| {
                let axes = letters.iter().zip(&tensor.shape);
                tensor.values
                    [axes.fold(0, |sum, (&letter, size)| sum * size + at[usize::from(letter)])]
            };
            (element(&operands[0]), element(&operands[1]))
        }))
    })
}
