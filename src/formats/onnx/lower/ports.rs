//! Sorts a graph's inputs and outputs into the observation, the action and the recurrent state.

use std::collections::{BTreeMap, HashSet};
use std::prelude::rust_2024::*;

use crate::formats::onnx::graph::{Port, Ports};
use crate::formats::onnx::refusal::{Outcome, ensure, quoted, refusal};
use crate::formats::onnx::tensor::Tensor;
use crate::formats::onnx::terms::{Cell, Id, Scalar, Terms};

/// What exporters call the deterministic action.
const ACTION_NAMES: [&str; 6] = [
    "action",
    "actions",
    "mu",
    "continuous_actions",
    "deterministic_continuous_actions",
    "deterministic_discrete_actions",
];

/// The output that is named, or else the only one that could be the action.
pub fn choose_output<'a>(
    terms: &mut Terms,
    ports: &'a Ports,
    name: Option<&str>,
) -> Outcome<&'a Port> {
    let list = || {
        let names: Vec<_> = ports.outputs.iter().map(|port| quoted(&port.name)).collect();
        names.join(", ")
    };
    ensure!(!ports.outputs.is_empty(), "the graph has no outputs");
    if let Some(name) = name {
        let found = ports.outputs.iter().find(|port| port.name == name);
        return found
            .ok_or_else(|| refusal!("no output is {}; there are {}", quoted(name), list()));
    }
    let stems: HashSet<_> =
        ports.inputs.iter().filter_map(|port| port.name.strip_suffix("_in")).collect();
    let state = terms.cells.iter().flat_map(|cell| &cell.state);
    let state: HashSet<_> = state.filter_map(|&[_, after]| after.term()).collect();
    let tensors = ports.outputs.iter().filter_map(|port| port.value.as_ref().ok());
    terms.budget.store(tensors.fold(0, |len, tensor| tensor.values.len().saturating_add(len)))?;

    // Each test narrows the choice, unless it would leave nothing.
    let mut candidates: Vec<_> = ports.outputs.iter().collect();
    let mut prefer = |test: &dyn Fn(&Port) -> bool| {
        if candidates.iter().any(|port| test(port)) {
            candidates.retain(|port| test(port));
        }
    };
    prefer(&|port| ACTION_NAMES.contains(&&*port.name));
    prefer(&|port| port.name.strip_suffix("_out").is_none_or(|stem| !stems.contains(stem)));
    let is_state_or_constant = |value: &Scalar| value.term().is_none_or(|id| state.contains(&id));
    prefer(&|port| !port.value.as_ref().is_ok_and(|x| x.values.iter().all(is_state_or_constant)));
    // Unity has each action twice: as a sample, and with this prefix.
    prefer(&|port| port.name.starts_with("deterministic_"));
    match *candidates {
        [only] => Ok(only),
        // If none can be expressed, why not is of more use than a list.
        [first, ..] if candidates.iter().all(|port| port.value.is_err()) => Ok(first),
        _ => Err(refusal!("choose the output that is the action (--output NAME) from {}", list())),
    }
}

/// The inputs that hold the observation, by their place among the graph's, in that order.
pub fn observed<'a>(
    terms: &Terms,
    ports: &'a Ports,
    used: impl Iterator<Item = Id>,
) -> Outcome<BTreeMap<usize, &'a Tensor>> {
    let tensors = used.filter_map(|id| terms.input(id)).map(|(tensor, _)| tensor);
    tensors.map(|at| Ok((at, ports.inputs[at].value.as_ref().map_err(Clone::clone)?))).collect()
}

/// Checks that each number of a cell's state comes from an input, and leaves in the same position
/// of an output of the same size. Only then is carrying the state what the graph's user would do.
pub fn check_state(
    terms: &mut Terms,
    ports: &Ports,
    cells: &[usize],
    observed: &BTreeMap<usize, &Tensor>,
) -> Outcome {
    let mut carried = BTreeMap::<usize, (usize, Vec<(usize, Scalar)>)>::new();
    for &cell in cells {
        let Cell { place, state, .. } = &terms.cells[cell];
        for &[before, after] in state {
            let (tensor, index) =
                before.term().and_then(|id| terms.input(id)).ok_or_else(|| {
                    refusal!(
                    "its state does not come straight from an input; export it as h_in and h_out"
                )
                .at(place)
                })?;
            carried.entry(tensor).or_insert((cell, Vec::new())).1.push((index, after));
        }
    }
    for (tensor, (cell, updates)) in carried {
        terms.budget.work(updates.len().saturating_mul(ports.outputs.len()))?;
        let (input, place) = (&ports.inputs[tensor], &terms.cells[cell].place);
        let (name, len) = (quoted(&input.name), input.value.clone()?.values.len());
        if observed.contains_key(&tensor) {
            return Err(refusal!("input {name} is both its state and an observation").at(place));
        }
        let carries = |output: &Port| {
            output.value.as_ref().is_ok_and(|Tensor { values, .. }| {
                values.len() == len && updates.iter().all(|&(index, after)| values[index] == after)
            })
        };
        let namesake = input.name.strip_suffix("in").and_then(|stem| {
            ports.outputs.iter().find(|output| output.name.strip_suffix("out") == Some(stem))
        });
        let reason = match namesake {
            Some(output) if !carries(output) => {
                refusal!("output {} is not the next value of input {name}", quoted(&output.name))
            }
            None if !ports.outputs.iter().any(carries) => {
                refusal!("no output is the next value of its state, input {name}")
            }
            _ => continue,
        };
        return Err(reason.at(place));
    }
    Ok(())
}
