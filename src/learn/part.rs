//! The parts of a learner: networks and free parameters, each with its own optimizer state.

use crate::memory::{self, DebugUnwrap, area};
use crate::nn::{AdamConfig, Mlp, Pass, clip_gradient_norm};
use crate::{Error, Real, simd, weights};

/// No learner has more parts.
pub(crate) const MAX_PARTS: usize = 4;

/// Parameters that take their optimizer steps together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part<'a> {
    Network(Mlp<'a>),
    /// A network with a slowly following copy.
    WithTarget(Mlp<'a>),
    /// Free parameters, which start at 0.
    Vector(usize),
}

/// A learner's parts, in the order of their weights. Unused ones are empty vectors.
pub(crate) type Parts<'a> = [Part<'a>; MAX_PARTS];

impl<'a> Part<'a> {
    pub(super) const UNUSED: Self = Self::Vector(0);

    pub(crate) const fn network(&self) -> Option<Mlp<'a>> {
        match *self {
            Self::Network(mlp) | Self::WithTarget(mlp) => Some(mlp),
            Self::Vector(_) => None,
        }
    }

    pub(super) const fn outputs(&self) -> usize {
        if let Some(mlp) = self.network() { mlp.outputs } else { 0 }
    }

    /// The lengths of the weights, the target, and the optimizer's moments.
    pub(crate) const fn lens(&self) -> [usize; 3] {
        match self {
            Self::Network(mlp) => [mlp.parameter_len(), 0, area(2, mlp.trainable_len())],
            Self::WithTarget(mlp) => {
                [mlp.parameter_len(), mlp.parameter_len(), area(2, mlp.trainable_len())]
            }
            Self::Vector(len) => [*len, 0, area(2, *len)],
        }
    }
}

/// The sums of the parts' [lengths](Part::lens).
pub(super) const fn region_lens(mut parts: &[Part<'_>]) -> [usize; 3] {
    let mut total = [0_usize; 3];
    while let [part, rest @ ..] = parts {
        let lens = part.lens();
        total = [
            total[0].saturating_add(lens[0]),
            total[1].saturating_add(lens[1]),
            total[2].saturating_add(lens[2]),
        ];
        parts = rest;
    }
    total
}

pub(super) type PartStates<'a, T> = [PartState<'a, T>; MAX_PARTS];

/// One part's share of a [`Model`](super::Model).
pub(super) struct PartState<'a, T> {
    pub(super) weights: &'a mut [T],
    pub(super) target: &'a mut [T],
    pub(super) moments: &'a mut [T],
    pub(super) steps: &'a mut u64,
}

impl<T: Real> PartState<'_, T> {
    /// Takes an Adam step on the parameters that are not frozen. The gradient must be moderate.
    pub(super) fn step(&mut self, gradient: &[T], adam: &AdamConfig<T>) {
        debug_assert_eq!(self.moments.len(), 2 * gradient.len());
        let frozen = self.weights.len().saturating_sub(gradient.len());
        adam.apply(
            self.weights.get_mut(frozen..).debug_unwrap(),
            gradient,
            self.moments,
            self.steps,
        );
    }

    /// The soft update of the target network.
    pub(super) fn update_target(&mut self, tau: T) -> Result<(), Error> {
        weights::polyak(self.target, self.weights, tau)
    }
}

/// The memory that a learner's backward passes take turns with.
pub(super) struct Backprop<'a, T> {
    pub(super) gradient: &'a mut [T],
    pub(super) scratch: &'a mut [T],
}

impl<T: Real> Backprop<'_, T> {
    /// The gradient of a network's parameters, at the start of `self.gradient`.
    pub(super) fn run(&mut self, pass: &Pass<'_, T>, output_grad: &[T]) -> Result<&mut [T], Error> {
        let gradient = memory::first("memory", self.gradient, pass.plan().totals.trainable)?;
        pass.backward(gradient, output_grad, self.scratch)?;
        Ok(gradient)
    }
}

/// Shrinks a gradient that is too large for Adam to square. Refusing it would leave the weights that
/// caused it as they are, and so refuse every later one too. One that is not finite is an error.
pub(super) fn make_moderate<T: Real>(gradient: &mut [T]) -> Result<(), Error> {
    simd::check_moderate("gradient", gradient)
        .or_else(|_| clip_gradient_norm(gradient, T::of(0.5) * T::MODERATE).map(drop))
}
