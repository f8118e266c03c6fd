//! Walks back from the network's outputs to the observation, one nonlinear step at a time.

use std::prelude::rust_2024::*;

use super::scaling;
use crate::formats::MAX_LAYERS;
use crate::formats::onnx::refusal::{Outcome, Refusal, ensure, refusal};
use crate::formats::onnx::terms::linear::{Affine, Substitute, expand};
use crate::formats::onnx::terms::{Id, PRODUCT, Ramp, Term, Terms};
use crate::linalg::Activation;

/// A step that is not affine.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Activate(Activation),
    Norm { mean: Id, epsilon: f64 },
    Cell(usize),
}

/// A network as a chain: `first` acts on `inputs`, and then each stage has an affine step after it.
pub struct Chain {
    /// Each is a ramp of one element of the graph's inputs.
    pub inputs: Vec<Ramp>,
    pub first: Affine,
    pub stages: Vec<(Stage, Affine)>,
}

/// If `is_ranked`, only the order of the outputs matters, so what shifts them all alike is dropped.
pub fn walk(terms: &mut Terms, outputs: &[Id], is_ranked: bool) -> Outcome<Chain> {
    let (mut frontier, mut stages) = (outputs.to_vec(), Vec::new());
    loop {
        let (affine, sources) = expand(terms, &frontier)?;
        let is_ranked = is_ranked && stages.is_empty();
        let (affine, sources) = drop_cancelled(terms, affine, sources, is_ranked)?;
        let ramps: Vec<_> = sources.iter().map(|&id| terms.ramp_of(id)).collect();
        let is_input = |ramp: &Ramp| terms.input(ramp.source).is_some();
        let stage = if !ramps.iter().all(is_input) {
            common_stage(terms, &sources)?
        } else if scaling::can_express(&ramps) {
            stages.reverse();
            return Ok(Chain { inputs: ramps, first: affine, stages });
        } else {
            Stage::Activate(Activation::Relu)
        };
        // A layer holds a stage and an activation at most.
        ensure!(
            stages.len() < 2 * MAX_LAYERS,
            "the policy passes the limit of {MAX_LAYERS} layers"
        );
        frontier = Vec::new();
        let mut substitutes = Vec::new();
        for (&source, ramp) in sources.iter().zip(&ramps) {
            substitutes.push(match terms[source] {
                Term::Normed { index, .. } | Term::Hidden { index, .. } => Substitute::input(index),
                Term::Activated { x, .. } => {
                    frontier.push(x);
                    Substitute::input(frontier.len() - 1)
                }
                _ => clip_from_relus(terms, ramp, &mut frontier),
            });
        }
        let mut width = frontier.len();
        if let Stage::Norm { mean, .. } = stage {
            frontier.extend(terms.row_of(mean).iter().flat_map(|row| row.iter()));
            width = frontier.len();
        } else if let Stage::Cell(cell) = stage {
            frontier.extend(&terms.cells[cell].gates);
            width = terms.cells[cell].size;
        }
        stages.push((stage, affine.substitute(terms, width, &substitutes)?));
    }
}

/// Leaves out the sources that no layer could compute, where they have no effect.
fn drop_cancelled(
    terms: &mut Terms,
    affine: Affine,
    sources: Vec<Id>,
    is_ranked: bool,
) -> Outcome<(Affine, Vec<Id>)> {
    let greatest = affine.weights.iter().fold(0.0, |greatest, weight| weight.abs().max(greatest));
    let (mut kept, mut substitutes) = (Vec::new(), Vec::new());
    for (index, source) in sources.into_iter().enumerate() {
        let mut column = affine.column(index);
        let harmless = if is_ranked { affine.weights[index] } else { 0.0 };
        let cancels = match terms[source] {
            // Its two shares are summed in different orders, so a rounding error of `f64` is left.
            Term::MeanOverDeviation => column.all(|weight| weight.abs() <= 1e-12 * greatest),
            Term::Refused(_) | Term::Product(..) => column.all(|weight| weight == harmless),
            _ => false,
        };
        substitutes.push(if cancels { Substitute::ZERO } else { Substitute::input(kept.len()) });
        kept.extend((!cancels).then_some(source));
    }
    ensure!(!kept.is_empty(), "the output does not depend on any input");
    Ok((affine.substitute(terms, kept.len(), &substitutes)?, kept))
}

/// The stage that all of `sources` come out of.
fn common_stage(terms: &Terms, sources: &[Id]) -> Outcome<Stage> {
    let stages = sources.iter().map(|&id| Ok((id, stage_of(terms, id)?)));
    let stages = stages.collect::<Outcome<Vec<_>>>()?;
    let latest = stages.iter().filter_map(|&(id, stage)| Some((id, stage?))).max_by_key(|x| x.0);
    let (latest, stage) = latest.ok_or_else(|| refusal!("the graph has no layer"))?;
    match stages.iter().find(|(_, other)| *other != Some(stage)) {
        None => Ok(stage),
        Some(&(other, _)) => Err(refusal!(
            "its result is joined with that of {}, which has passed through other layers; a \
             policy is one chain of layers, with no skip connections",
            terms.place_of(other)
        )
        .at(terms.place_of(latest))),
    }
}

/// The stage that gives a term, or `None` for an input.
fn stage_of(terms: &Terms, id: Id) -> Outcome<Option<Stage>> {
    let reason = match terms[id] {
        _ if terms.input(terms.ramp_of(id).source).is_some() => return Ok(None),
        Term::Activated { activation, .. } => return Ok(Some(Stage::Activate(activation))),
        Term::Clip { .. } => return Ok(Some(Stage::Activate(Activation::Relu))),
        Term::Normed { mean, epsilon, .. } => return Ok(Some(Stage::Norm { mean, epsilon })),
        Term::Hidden { cell, .. } => return Ok(Some(Stage::Cell(cell))),
        Term::Refused(ref refusal) => return Err(refusal.clone()),
        Term::ArgMax(_) => "a discrete action must be the whole output, and there can be only one",
        Term::Exp(_) => {
            "a policy gives no exponentials or probabilities; export the logits or their ArgMax"
        }
        Term::Product(..) => PRODUCT,
        Term::Erf(_) => "a policy has erf only inside GELU",
        Term::Polynomial { .. } => "a policy has squares and cubes only inside GELU and LayerNorm",
        _ => "it is part of a norm that is not LayerNorm",
    };
    Err(Refusal::new(reason).at(terms.place_of(id)))
}

/// Writes a clip as a sum of ReLUs, whose arguments join `units`.
///
/// The sum starts from the point of the range nearest zero, so a far bound costs no precision.
fn clip_from_relus(terms: &mut Terms, ramp: &Ramp, units: &mut Vec<Id>) -> Substitute {
    let (x, centre) = (terms.unclipped(ramp), 0.0_f64.max(ramp.low).min(ramp.high));
    let mut parts = Vec::new();
    for (side, bound) in [(1.0, ramp.high), (-1.0, ramp.low)] {
        for (knee, sign) in [(centre, side), (bound, -side)] {
            if bound != centre && knee.is_finite() {
                let beyond_knee = terms.affine(x, side, -side * knee);
                parts.push((units.len(), sign));
                units.push(terms.id(beyond_knee));
            }
        }
    }
    Substitute { parts, constant: centre }
}
