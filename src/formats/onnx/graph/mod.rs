//! Runs a graph once on unknown inputs, to learn what each output is made of.
//!
//! A node that cannot be expressed does not stop the run. Its refusal passes to whatever uses it, and
//! so matters only if it lies behind the chosen output.

mod decode;
mod foreign;

use std::collections::HashMap;
use std::path::Path;
use std::prelude::rust_2024::*;
use std::rc::Rc;
use std::{format, vec};

use super::limits::MAX_NESTING;
use super::ops::{self, Node, required};
use super::refusal::{Outcome, ensure, quoted, refusal};
use super::tensor::{Kind, Tensor, index};
use super::terms::{Scalar, Term, Terms};
use super::{proto, stored};

/// Unity ML-Agents' input that rules out discrete actions. It is taken to allow them all.
pub const ACTION_MASKS: &str = "action_masks";

/// One of a graph's inputs or outputs.
pub struct Port {
    pub name: String,
    pub value: Outcome<Tensor>,
}

/// A graph's inputs and outputs, in the order that it declares them.
pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// `folder` is where the model's external weights are, if it came from a file.
pub fn trace(terms: &mut Terms, model: &[u8], folder: Option<&Path>) -> Outcome<Ports> {
    let (graph, opset) = decode::model(model)?;
    let mut tracer =
        Tracer { terms, folder, opset, nodes: 0, scopes: Vec::new(), sequences: HashMap::new() };
    let graph = decode::graph(&graph, &mut tracer.nodes)?;
    tracer.run(&graph)
}

struct Tracer<'a> {
    terms: &'a mut Terms,
    folder: Option<&'a Path>,
    opset: i64,
    nodes: usize,
    /// The named values of the graph, then of each branch that has been entered.
    scopes: Vec<HashMap<String, Outcome<Tensor>>>,
    /// The parts of each sequence, by its name.
    sequences: HashMap<String, Vec<Tensor>>,
}

impl Tracer<'_> {
    fn run(&mut self, graph: &proto::Graph) -> Outcome<Ports> {
        self.scopes.push(HashMap::new());
        let ports = self.run_in_scope(graph);
        self.scopes.pop();
        ports
    }

    fn run_in_scope(&mut self, graph: &proto::Graph) -> Outcome<Ports> {
        for constant in &graph.initializer {
            let value = stored::load(self.terms, constant, self.folder);
            self.define(
                &constant.name,
                value,
                &format!("tensor {}", quoted(&constant.name)).into(),
            )?;
        }
        let mut inputs = Vec::new();
        for declared in &graph.input {
            // Older exporters list the weights among the inputs too.
            if self.scopes.last().is_some_and(|scope| scope.contains_key(&declared.name)) {
                continue;
            }
            let place: Rc<str> = format!("input {}", quoted(&declared.name)).into();
            self.terms.place = place.clone();
            let value = self.input(declared, inputs.len());
            self.define(&declared.name, value, &place)?;
            inputs.push(self.port(&declared.name));
        }
        for node in &graph.node {
            let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
            let (name, operator) = (quoted(name.map_or("", |name| name)), quoted(&node.op_type));
            let place: Rc<str> = format!("node {name} ({})", operator.trim_matches('"')).into();
            self.terms.place = place.clone();
            self.terms.budget.store(Terms::COST * (node.input.len() + node.output.len()))?;
            let results = self.node(node);
            for (index, name) in node.output.iter().enumerate() {
                let value = results.as_ref().map_err(Clone::clone).and_then(|results| {
                    let missing = || Err(refusal!("its output {index} is not supported"));
                    results.get(index).cloned().unwrap_or_else(missing)
                });
                self.define(name, value, &place)?;
            }
        }
        let outputs = graph.output.iter().map(|declared| self.port(&declared.name)).collect();
        Ok(Ports { inputs, outputs })
    }

    /// Fails only where the whole conversion must: past a limit, or in a graph that is not valid.
    fn define(&mut self, name: &str, value: Outcome<Tensor>, place: &Rc<str>) -> Outcome {
        self.terms.budget.check().map_err(|refusal| refusal.at(place))?;
        if let (Some(scope), false) = (self.scopes.last_mut(), name.is_empty())
            && scope.insert(name.into(), value.map_err(|refusal| refusal.at(place))).is_some()
        {
            return Err(refusal!("{} is defined twice", quoted(name)).at(place));
        }
        Ok(())
    }

    fn value(&self, name: &str) -> Outcome<Tensor> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(name)).cloned();
        found.unwrap_or_else(|| Err(refusal!("{} is used before it is defined", quoted(name))))
    }

    fn port(&self, name: &str) -> Port {
        Port { name: name.into(), value: self.value(name) }
    }

    fn input(&mut self, declared: &proto::ValueInfo, tensor: usize) -> Outcome<Tensor> {
        ensure!(self.scopes.len() == 1, "a branch cannot have inputs");
        let proto::TensorType { elem_type, shape } = &declared.kind.tensor;
        let kind = Kind::new((*elem_type).into())?;
        ensure!(kind.is_wide_float(), "it is {kind:?}; export the policy with float32 inputs");
        let axes = &shape.as_ref().ok_or_else(|| refusal!("it has no shape"))?.dim;
        let size = |axis: &proto::Dimension| {
            axis.value.and_then(|size| usize::try_from(size).ok()).filter(|&size| size > 0)
        };
        ensure!(
            axes.last().is_none_or(|last| size(last).is_some()),
            "its last axis has no fixed size; export with only the batch axis dynamic"
        );
        // A policy takes one step of one environment, so an open batch or time axis is 1.
        let shape = axes.iter().map(|axis| size(axis).unwrap_or(1)).collect();
        let (mut next, is_mask) = (0, declared.name == ACTION_MASKS);
        Tensor::from_fn(self.terms, kind, shape, |terms, _| {
            let index = next;
            next += 1;
            if is_mask { Scalar::Known(1.0) } else { terms.scalar(Term::Input { tensor, index }) }
        })
    }

    fn node(&mut self, proto: &proto::Node) -> Outcome<Vec<Outcome<Tensor>>> {
        let sequence = proto.input.first().and_then(|name| self.sequences.get(name));
        let sequence = sequence.filter(|_| proto.op_type == "SequenceAt");
        let given = |(index, name): (usize, &String)| {
            let is_tensor = !name.is_empty() && (index > 0 || sequence.is_none());
            is_tensor.then(|| self.value(name)).transpose()
        };
        let inputs = proto.input.iter().enumerate().map(given).collect::<Outcome<_>>()?;
        ensure!(
            decode::is_standard(&proto.domain),
            "operators and functions of domain {} are not supported; export with standard \
             operators only, or inline functions with onnx.inliner",
            quoted(&proto.domain)
        );
        let mut node = Node::new(proto, inputs, self.opset, self.folder);
        let results = match sequence {
            Some(parts) => {
                let position = required(node.number_input(self.terms, 1)?, "position")?;
                vec![parts[index(position as i64, parts.len())?].clone()]
            }
            None if proto.op_type == "If" => return self.branch(node),
            None => ops::run(self.terms, &mut node)?,
        };
        node.check_all_read()?;
        if let ("SplitToSequence", [name]) = (&*proto.op_type, &*proto.output) {
            self.sequences.insert(name.clone(), results);
            return Err(refusal!("its sequence is read by more than SequenceAt"));
        }
        Ok(results.into_iter().map(Ok).collect())
    }

    /// PyTorch asks with an `If` whether an axis that it squeezes has size 1.
    fn branch(&mut self, mut node: Node<'_>) -> Outcome<Vec<Outcome<Tensor>>> {
        let branches = [node.graph("else_branch")?, node.graph("then_branch")?];
        let taken = required(node.number_input(self.terms, 0)?, "condition")?;
        node.check_all_read()?;
        ensure!(self.scopes.len() <= MAX_NESTING, "branches nest over {MAX_NESTING} deep");
        let branch = decode::graph(branches[usize::from(taken != 0.0)], &mut self.nodes)?;
        Ok(self.run(&branch)?.outputs.into_iter().map(|port| port.value).collect())
    }
}
