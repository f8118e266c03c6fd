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
    if let [only] = &*ports.outputs {
        return Ok(only);
    }
    let state = terms.cells.iter().flat_map(|cell| &cell.state);
    let state: HashSet<_> = state.filter_map(|&[_, after]| after.term()).collect();
    let stems: HashSet<_> =
        ports.inputs.iter().filter_map(|port| port.name.strip_suffix("_in")).collect();
    let is_named_as_state =
        |port: &Port| port.name.strip_suffix("_out").is_some_and(|stem| stems.contains(stem));
    let mut candidates = Vec::new();
    for port in ports.outputs.iter().filter(|port| !is_named_as_state(port)) {
        let values = port.value.as_ref().map(|tensor| &tensor.values);
        terms.budget.store(values.map_or(0, |values| values.len()))?;
        let is_state_or_constant =
            |&value: &Scalar| value.term().is_none_or(|id| state.contains(&id));
        if !values.is_ok_and(|values| values.iter().all(is_state_or_constant)) {
            candidates.push(port);
        }
    }
    // If none can be expressed, why not is of more use than a list.
    if candidates.iter().all(|port| port.value.is_err()) {
        candidates.truncate(1);
    }
    if candidates.len() > 1 {
        candidates.retain(|port| ACTION_NAMES.contains(&&*port.name));
    }
    // Unity has each action twice: as a sample, and with this prefix.
    let is_deterministic = |port: &&Port| port.name.starts_with("deterministic_");
    if candidates.iter().any(is_deterministic) {
        candidates.retain(is_deterministic);
    }
    match *candidates {
        [only] => Ok(only),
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
