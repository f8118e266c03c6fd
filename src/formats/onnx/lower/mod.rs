//! Turns the terms behind one output into a policy: a scaling, layers and a head.

mod head;
mod layers;
mod ports;
mod scaling;
mod stages;

use std::collections::BTreeMap;
use std::format;
use std::prelude::rust_2024::*;

pub use head::{Head, HeadKind};
pub use layers::Layers;
pub use ports::choose_output;

use self::stages::{Chain, Stage};
use super::graph::{Port, Ports};
use super::refusal::{Outcome, ensure, quoted};
use super::terms::Terms;
use crate::formats::MAX_LAYERS;

/// Everything that a policy file is written from.
pub struct Plan {
    /// The name and length of each input that is part of the observation.
    pub inputs: Vec<(String, usize)>,
    /// The mean, deviation, low and high of each channel, or nothing if none is scaled.
    pub scaling: Vec<[f64; 4]>,
    pub network: Layers,
    pub head: Head,
}

pub fn plan(terms: &mut Terms, ports: &Ports, output: &Port) -> Outcome<Plan> {
    let place = format!("output {}", quoted(&output.name)).into();
    terms.place = std::rc::Rc::clone(&place);
    plan_output(terms, ports, output).map_err(|refusal| refusal.at(&place))
}

fn plan_output(terms: &mut Terms, ports: &Ports, output: &Port) -> Outcome<Plan> {
    let action = output.value.clone()?;
    terms.budget.store(action.values.len().saturating_mul(Terms::COST))?;
    let action_terms = terms.ids(&action.values);
    let (head, outputs) = head::find(terms, &action_terms);
    let Chain { inputs: uses, first, stages } =
        stages::walk(terms, &outputs, head.kind == HeadKind::Discrete)?;

    let observed = ports::observed(terms, ports, uses.iter().map(|ramp| ramp.source))?;
    let cell = |&(stage, _): &(Stage, _)| if let Stage::Cell(at) = stage { Some(at) } else { None };
    ports::check_state(
        terms,
        ports,
        &stages.iter().filter_map(cell).collect::<Vec<_>>(),
        &observed,
    )?;
    let (mut inputs, mut starts, mut width) = (Vec::new(), BTreeMap::new(), 0);
    for (&at, tensor) in &observed {
        if let ([batch @ (2..), _, ..], [rows, ..]) = (&*tensor.shape, &*action.shape) {
            ensure!(batch != rows, "it has a batch of {batch}; export with a batch of 1");
        }
        inputs.push((ports.inputs[at].name.clone(), tensor.values.len()));
        starts.insert(at, width);
        width += tensor.values.len();
    }

    let located = uses.into_iter().filter_map(|ramp| {
        let (tensor, index) = terms.input(ramp.source)?;
        Some((starts[&tensor] + index, ramp))
    });
    let (columns, substitutes) = scaling::separate(&located.collect::<Vec<_>>(), width);
    let first = first.substitute(terms, width, &substitutes)?;
    let network = Layers::new(terms, first, stages);
    let count = network.layers.len();
    ensure!(count <= MAX_LAYERS, "the policy has {count} layers, and the limit is {MAX_LAYERS}");
    ensure!(
        network.parameters.iter().all(|parameter| parameter.is_finite()),
        "a weight behind it is NaN, or too large for float32"
    );
    let is_scaled = columns.iter().any(|&column| column != scaling::UNSCALED);
    Ok(Plan { inputs, scaling: if is_scaled { columns } else { Vec::new() }, network, head })
}
