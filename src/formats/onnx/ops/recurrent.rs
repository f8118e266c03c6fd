//! One step of a GRU or an LSTM.

use std::prelude::rust_2024::*;
use std::vec;

use super::node::Node;
use crate::formats::onnx::refusal::{Outcome, ensure, refusal};
use crate::formats::onnx::tensor::Tensor;
use crate::formats::onnx::terms::{Cell, Scalar, Term, Terms};
use crate::nn::Layer;

/// Where ONNX, with update, reset and new, has PyTorch's reset, update and new gates.
const GRU_GATES: &[usize] = &[1, 0, 2];
/// Where ONNX, with input, output, forget and cell, has PyTorch's input, forget, cell and output.
const LSTM_GATES: &[usize] = &[0, 2, 3, 1];

pub fn cell(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Vec<Tensor>> {
    let is_lstm = node.operator == "LSTM";
    check_settings(terms, node, is_lstm)?;
    let (x, weight_ih, weight_hh) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let [1, 1, inputs @ (1..)] = *x.shape else {
        return Err(refusal!(
            "its input has shape {:?}; export one step with a batch of 1",
            x.shape
        ));
    };
    let size = weight_hh.shape.last().copied().unwrap_or(0);
    let order = if is_lstm { LSTM_GATES } else { GRU_GATES };
    let rows = order.len() * size;
    ensure!(
        size > 0
            && node.int("hidden_size")?.is_none_or(|given| given == size as i64)
            && weight_ih.shape == [1, rows, inputs]
            && weight_hh.shape == [1, rows, size],
        "the shapes of its weights do not fit its sizes"
    );
    terms.budget.store(rows.saturating_mul(4 * Terms::COST))?;
    let biases = match node.optional_input(3) {
        Some(biases) => biases.reshaped(vec![1, 2 * rows])?.numbers(terms)?,
        None => vec![0.0; 2 * rows],
    };
    let weight_ih = reorder(&weight_ih.numbers(terms)?, order);
    let weight_hh = reorder(&weight_hh.numbers(terms)?, order);
    let (bias_ih, bias_hh) = (reorder(&biases[..rows], order), reorder(&biases[rows..], order));
    let gates = weight_ih.chunks(inputs).zip(bias_ih).map(|(weights, bias)| {
        let sum =
            terms.dot(x.values.iter().copied().zip(weights.iter().map(|&w| Scalar::Known(w))));
        let gate = terms.affine(sum, 1.0, bias);
        terms.id(gate)
    });
    let gates = gates.collect();

    let cell = terms.cells.len();
    let mut after = vec![Tensor::from_fn(terms, x.kind, vec![1, 1, size], |terms, at| {
        terms.scalar(Term::Hidden { cell, index: at[2] })
    })?];
    if is_lstm {
        after.push(Tensor::from_fn(terms, x.kind, vec![1, 1, size], |terms, _| {
            terms.refuse(&[], "its cell state is used for more than the next step")
        })?);
    }
    let mut state = Vec::new();
    for (index, after) in (5..).zip(&after) {
        let before = match node.optional_input(index) {
            Some(before) => before.reshaped(after.shape.clone())?.values,
            None => vec![Scalar::Known(0.0); size].into(),
        };
        state.extend(before.iter().zip(after.values.iter()).map(|(&old, &new)| [old, new]));
    }
    let layer = if is_lstm { Layer::Lstm { size } } else { Layer::Gru { size } };
    terms.cells.push(Cell {
        place: terms.place.clone(),
        layer,
        size,
        gates,
        weight_hh,
        bias_hh,
        state,
    });
    after.insert(0, after[0].reshaped(vec![1, 1, 1, size])?);
    Ok(after)
}

fn check_settings(terms: &mut Terms, node: &mut Node<'_>, is_lstm: bool) -> Outcome {
    ensure!(
        matches!(node.string("direction")?, None | Some(b"forward")),
        "a policy runs only forward in time"
    );
    let usual: &[&str] = if is_lstm { &["Sigmoid", "Tanh", "Tanh"] } else { &["Sigmoid", "Tanh"] };
    ensure!(
        node.strings("activations")?.is_none_or(|given| {
            given.len() == usual.len()
                && given.iter().zip(usual).all(|(a, b)| a.eq_ignore_ascii_case(b.as_bytes()))
        }),
        "its activations are not {usual:?}"
    );
    // With one step and a batch of 1, both layouts have the same shapes.
    node.int("layout")?;
    ensure!(
        node.number_input(terms, 4)?.is_none_or(|len| len == 1.0),
        "its sequence_lens is not 1"
    );
    if is_lstm {
        ensure!(!node.flag("input_forget", false)?, "it couples the input and forget gates");
        if let Some(peepholes) = node.optional_input(7) {
            ensure!(peepholes.numbers(terms)?.iter().all(|&x| x == 0.0), "it has peepholes");
        }
    } else {
        ensure!(
            node.flag("linear_before_reset", false)?,
            "it has linear_before_reset = 0, and a policy's GRU is PyTorch's, which has 1 \
             (reset_after=True in Keras)"
        );
    }
    Ok(())
}

fn reorder(values: &[f64], order: &[usize]) -> Vec<f64> {
    let len = values.len() / order.len();
    order.iter().flat_map(|gate| &values[gate * len..][..len]).copied().collect()
}
