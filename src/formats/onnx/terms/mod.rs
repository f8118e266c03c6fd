//! Each number in a graph, as a constant or as a formula over the graph's inputs.
//!
//! Following single numbers makes every way to slice, join and reshape tensors alike: they only move
//! numbers about. Arithmetic makes new terms, and spots the activations and norms that exporters
//! write out in pieces.

mod arithmetic;
mod cells;
mod gates;
pub mod linear;
mod norm;
mod ramp;

use std::collections::HashMap;
use std::prelude::rust_2024::*;
use std::rc::Rc;

pub use arithmetic::PRODUCT;
pub use ramp::Ramp;

use super::limits::Budget;
use super::refusal::Refusal;
use crate::linalg::Activation;
use crate::nn::Layer;

/// A term's index. It is greater than those of the term's operands.
pub type Id = usize;

/// One element of a tensor.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Known(f64),
    Term(Id),
}

impl Scalar {
    pub fn term(self) -> Option<Id> {
        if let Self::Term(id) = self { Some(id) } else { None }
    }
}

/// A number that depends on the graph's inputs.
#[derive(Clone)]
pub enum Term {
    /// An element of one of the graph's inputs.
    Input { tensor: usize, index: usize },
    /// The constant comes first. `x` is never a polynomial itself.
    Polynomial { x: Id, coefficients: [f64; 4] },
    /// `weights · operands + bias`.
    Sum { operands: Rc<[Id]>, weights: Rc<[f64]>, bias: f64 },
    /// Equal rows share one term.
    Mean(Rc<[Id]>),
    /// A clip of a clip is merged into one.
    Clip { x: Id, low: f64, high: f64 },
    /// An activation that a layer can apply.
    Activated { x: Id, activation: Activation },
    /// Only of use inside a GRU or an LSTM.
    Product(Id, Id),
    /// Only of use inside GELU.
    Erf(Id),
    /// Only of use inside a sigmoid, or before `ArgMax`.
    Exp(Id),
    /// `(variance + epsilon)^power` of the row that has this `mean`.
    Spread { mean: Id, epsilon: f64, power: f64 },
    /// `mean / √(variance + epsilon)`, which cancels where a norm scales before it centres.
    MeanOverDeviation,
    /// An output of LayerNorm over the row that has this `mean`.
    Normed { mean: Id, epsilon: f64, index: usize },
    /// An output of one of [`Terms::cells`].
    Hidden { cell: usize, index: usize },
    /// The index of the first of the greatest.
    ArgMax(Rc<[Id]>),
    /// Something that no policy can compute. It matters only if the action depends on it.
    Refused(Refusal),
}

/// One step of a GRU or LSTM, with gates in PyTorch's order.
pub struct Cell {
    pub place: Rc<str>,
    pub layer: Layer,
    pub size: usize,
    /// `weight_ih · x + bias_ih`.
    pub gates: Vec<Id>,
    pub weight_hh: Vec<f64>,
    pub bias_hh: Vec<f64>,
    /// Each number of the state, before the step and after it.
    pub state: Vec<[Scalar; 2]>,
}

/// All the terms of a graph.
#[derive(Default)]
pub struct Terms {
    terms: Vec<(Term, Rc<str>)>,
    means: HashMap<Rc<[Id]>, Id>,
    means_over_deviations: HashMap<(Id, u64), Id>,
    /// The rows of a matrix product share their operands.
    last_operands: Rc<[Id]>,
    pub cells: Vec<Cell>,
    /// The node that new terms come from.
    pub place: Rc<str>,
    pub budget: Budget,
}

impl Terms {
    /// What a term costs in memory and time, counted in numbers.
    pub const COST: usize = 32;

    pub fn push(&mut self, term: Term) -> Id {
        self.budget.note(Self::COST, 0);
        self.terms.push((term, self.place.clone()));
        self.terms.len() - 1
    }

    pub fn scalar(&mut self, term: Term) -> Scalar {
        Scalar::Term(self.push(term))
    }

    /// The term for a scalar. A constant becomes a sum of nothing.
    pub fn id(&mut self, scalar: Scalar) -> Id {
        match scalar {
            Scalar::Term(id) => id,
            Scalar::Known(bias) => {
                self.push(Term::Sum { operands: Rc::default(), weights: Rc::default(), bias })
            }
        }
    }

    pub fn ids(&mut self, scalars: &[Scalar]) -> Rc<[Id]> {
        self.budget.note(scalars.len(), 0);
        scalars.iter().map(|&scalar| self.id(scalar)).collect()
    }

    /// The node that made a term.
    pub fn place_of(&self, id: Id) -> &Rc<str> {
        &self.terms[id].1
    }

    /// Which of the graph's inputs a term is an element of, and where in it.
    pub fn input(&self, id: Id) -> Option<(usize, usize)> {
        if let Term::Input { tensor, index } = self[id] { Some((tensor, index)) } else { None }
    }

    /// A value that cannot be expressed. If an operand was refused already, that reason stands.
    pub fn refuse(&mut self, operands: &[Scalar], reason: &str) -> Scalar {
        let earlier = self.refusal_among(operands);
        let refusal = earlier.unwrap_or_else(|| Refusal::new(reason).at(&self.place));
        self.scalar(Term::Refused(refusal))
    }

    fn refusal_among(&self, operands: &[Scalar]) -> Option<Refusal> {
        operands.iter().find_map(|operand| match &self[self.polynomial_of(operand.term()?).0] {
            Term::Refused(refusal) => Some(refusal.clone()),
            _ => None,
        })
    }
}

impl core::ops::Index<Id> for Terms {
    type Output = Term;

    fn index(&self, id: Id) -> &Term {
        &self.terms[id].0
    }
}

/// Whether two constants differ by no more than a few roundings to `f32`.
pub fn is_close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 4.0 * f64::from(f32::EPSILON) * a.abs().min(b.abs())
}
