//! Folds all the affine steps behind some terms into one matrix, in `f64`.

use std::collections::HashSet;
use std::prelude::rust_2024::*;
use std::vec;

use super::{Id, Term, Terms, is_close};
use crate::formats::onnx::refusal::Outcome;

/// `weights · x + bias`, with a row of weights for each output.
pub struct Affine {
    pub inputs: usize,
    pub weights: Vec<f64>,
    pub bias: Vec<f64>,
}

/// One input of an [`Affine`] in terms of new inputs: a weight for each of some, and a constant.
pub struct Substitute {
    pub parts: Vec<(usize, f64)>,
    pub constant: f64,
}

impl Substitute {
    pub const ZERO: Self = Self { parts: Vec::new(), constant: 0.0 };

    pub fn input(index: usize) -> Self {
        Self { parts: vec![(index, 1.0)], constant: 0.0 }
    }
}

impl Affine {
    fn zeroed(terms: &mut Terms, inputs: usize, outputs: usize) -> Outcome<Self> {
        terms.budget.store(inputs.saturating_mul(outputs))?;
        Ok(Self { inputs, weights: vec![0.0; inputs * outputs], bias: vec![0.0; outputs] })
    }

    pub fn column(&self, input: usize) -> impl Iterator<Item = f64> + Clone {
        self.weights.iter().copied().skip(input).step_by(self.inputs)
    }

    /// The same function, of `inputs` new inputs.
    pub fn substitute(self, terms: &mut Terms, inputs: usize, old: &[Substitute]) -> Outcome<Self> {
        let is_kept =
            |(index, old): (usize, &Substitute)| old.parts == [(index, 1.0)] && old.constant == 0.0;
        if inputs == self.inputs && old.iter().enumerate().all(is_kept) {
            return Ok(self);
        }
        let mut new = Self::zeroed(terms, inputs, self.bias.len())?;
        for (row, bias) in self.bias.iter().enumerate() {
            new.bias[row] = *bias;
            for (weight, old) in self.weights[row * self.inputs..].iter().zip(old) {
                new.bias[row] += weight * old.constant;
                for &(input, share) in &old.parts {
                    new.weights[row * inputs + input] += weight * share;
                }
            }
        }
        Ok(new)
    }

    /// The weight of each input on its own output, if it has none on any other.
    pub fn diagonal(&self) -> Option<Vec<f64>> {
        let stride = self.inputs + 1;
        let is_diagonal = self.inputs == self.bias.len()
            && self.weights.iter().enumerate().all(|(at, &x)| x == 0.0 || at % stride == 0);
        is_diagonal.then(|| self.weights.iter().copied().step_by(stride).collect())
    }

    pub fn is_identity(&self) -> bool {
        self.bias.iter().all(|&bias| bias == 0.0)
            && self.diagonal().is_some_and(|gains| gains.iter().all(|&gain| is_close(gain, 1.0)))
    }
}

/// The operands of an affine term. The steps that act on one input alone are left for the scaling.
pub fn operands(terms: &Terms, id: Id) -> Option<&[Id]> {
    match &terms[id] {
        _ if terms.input(terms.ramp_of(id).source).is_some() => None,
        Term::Polynomial { x, coefficients: [_, _, 0.0, 0.0] } => Some(core::slice::from_ref(x)),
        Term::Sum { operands, .. } | Term::Mean(operands) => Some(operands),
        _ => None,
    }
}

/// Writes `outputs` as an affine function of terms that are not affine, and gives those too.
pub fn expand(terms: &mut Terms, outputs: &[Id]) -> Outcome<(Affine, Vec<Id>)> {
    let (mut steps, sources) = search(terms, outputs)?;
    steps.sort_unstable();
    let mut affine = Affine::zeroed(terms, sources.len(), outputs.len())?;
    let len = outputs.iter().max().map_or(0, |last| last + 1);
    terms.budget.work(len)?;
    let mut shares = vec![0.0; len];
    // As in backpropagation, each step hands its share of the output on to its operands.
    for (row, &output) in outputs.iter().enumerate() {
        let mut work = steps.len();
        shares[output] = 1.0;
        for &step in steps.iter().rev() {
            let share = core::mem::take(&mut shares[step]);
            match &terms[step] {
                _ if share == 0.0 => {}
                Term::Polynomial { x, coefficients } => {
                    affine.bias[row] += share * coefficients[0];
                    shares[*x] += share * coefficients[1];
                }
                Term::Sum { operands, weights, bias } => {
                    affine.bias[row] += share * bias;
                    operands.iter().zip(&**weights).for_each(|(&x, w)| shares[x] += share * w);
                    work += operands.len();
                }
                Term::Mean(operands) => {
                    operands.iter().for_each(|&x| shares[x] += share / operands.len() as f64);
                    work += operands.len();
                }
                _ => debug_assert!(false, "only affine terms are steps"),
            }
        }
        for (weight, &source) in affine.weights[row * sources.len()..].iter_mut().zip(&sources) {
            *weight = core::mem::take(&mut shares[source]);
        }
        terms.budget.work(work)?;
    }
    Ok((affine, sources))
}

/// The affine terms behind `outputs`, and the other terms that they start from, in order of use.
fn search(terms: &mut Terms, outputs: &[Id]) -> Outcome<(Vec<Id>, Vec<Id>)> {
    let (mut steps, mut sources) = (Vec::new(), Vec::new());
    let (mut seen, mut seen_lists) = (HashSet::new(), HashSet::new());
    let mut pending: Vec<_> = outputs.iter().rev().copied().collect();
    while let Some(id) = pending.pop() {
        terms.budget.work(Terms::COST)?;
        if !seen.insert(id) {
            continue;
        }
        let Some(operands) = operands(terms, id) else {
            sources.push(id);
            continue;
        };
        steps.push(id);
        // The rows of a product share one list, which need be followed only once.
        if seen_lists.insert(core::ptr::from_ref(operands)) {
            pending.extend(operands.iter().rev());
        }
    }
    Ok((steps, sources))
}
