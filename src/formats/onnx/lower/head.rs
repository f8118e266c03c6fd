//! Finds the head: what turns the network's outputs into the action.

use std::prelude::rust_2024::*;

use crate::formats::onnx::terms::linear::operands;
use crate::formats::onnx::terms::{Id, Ramp, Scalar, Term, Terms, is_close};
use crate::linalg::Activation;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum HeadKind {
    #[default]
    Plain,
    Clipped,
    Squashed,
    Discrete,
}

/// Each list has a pair for each part of the action, or is empty.
#[derive(Default)]
pub struct Head {
    pub kind: HeadKind,
    pub mean_limit: Option<f64>,
    /// Low and high.
    pub bounds: Vec<[f64; 2]>,
    /// Scale and offset.
    pub rescale: Vec<[f64; 2]>,
}

/// The head that gives `action`, and the outputs that it needs of the network.
pub fn find(terms: &mut Terms, action: &[Id]) -> (Head, Vec<Id>) {
    if let [only] = *action
        && let Term::ArgMax(scores) = &terms[only]
    {
        // The greatest probability has the greatest logit.
        let logit = |&score: &Id| if let Term::Exp(x) = terms[score] { Some(x) } else { None };
        let logits: Option<_> = scores.iter().map(logit).collect();
        let head = Head { kind: HeadKind::Discrete, ..Head::default() };
        return (head, logits.unwrap_or_else(|| scores.to_vec()));
    }
    let ramps: Vec<_> = action.iter().map(|&id| terms.ramp_of(id)).collect();
    squashed(terms, &ramps).unwrap_or_else(|| linear(terms, &ramps))
}

fn squashed(terms: &mut Terms, action: &[Ramp]) -> Option<(Head, Vec<Id>)> {
    let (mut bounds, mut means) = (Vec::new(), Vec::new());
    for &Ramp { source, scale, offset, low, high } in action {
        let Term::Activated { x, activation: Activation::Tanh } = terms[source] else {
            return None;
        };
        let [least, greatest] = [offset - scale, offset + scale];
        let is_unclipped =
            is_close(least.max(low), least) && is_close(greatest.min(high), greatest);
        (scale > 0.0 && is_unclipped).then_some(())?;
        bounds.push([least.max(low), greatest.min(high)]);
        means.push(x);
    }
    let ramps: Vec<_> = means.iter().map(|&id| terms.ramp_of(id)).collect();
    let mean_limit = Some(ramps.first()?.high).filter(|&limit| {
        limit.is_finite() && ramps.iter().all(|ramp| (ramp.low, ramp.high) == (-limit, limit))
    });
    if mean_limit.is_some() {
        means = unclipped(terms, &ramps);
    }
    Some((Head { kind: HeadKind::Squashed, mean_limit, bounds, rescale: Vec::new() }, means))
}

fn linear(terms: &mut Terms, action: &[Ramp]) -> (Head, Vec<Id>) {
    let mut head = Head::default();
    // A last dense layer takes in the scale and offset at no cost.
    let is_folded = action.iter().any(|ramp| operands(terms, ramp.source).is_some());
    if action.iter().any(Ramp::is_clipped) {
        let bounds =
            |ramp: &Ramp| if is_folded { [ramp.low, ramp.high] } else { ramp.source_range() };
        (head.kind, head.bounds) = (HeadKind::Clipped, action.iter().map(bounds).collect());
    }
    if is_folded {
        return (head, unclipped(terms, action));
    }
    if action.iter().any(|ramp| !is_close(ramp.scale, 1.0) || ramp.offset != 0.0) {
        head.rescale = action.iter().map(|ramp| [ramp.scale, ramp.offset]).collect();
    }
    (head, action.iter().map(|ramp| ramp.source).collect())
}

fn unclipped(terms: &mut Terms, ramps: &[Ramp]) -> Vec<Id> {
    let values: Vec<Scalar> = ramps.iter().map(|ramp| terms.unclipped(ramp)).collect();
    terms.ids(&values).to_vec()
}
