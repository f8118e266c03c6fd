//! The parts of a learner: networks and free parameters, each with its own optimizer state.

use core::ops::Range;

use super::pieces::work;
use super::turn::Turn;
use crate::memory::{DebugUnwrap, area};
use crate::nn::{AdamConfig, Mlp};
use crate::{Error, Real, weights};

/// No learner has more parts.
pub(crate) const MAX_PARTS: usize = 4;

/// Parameters that take their optimizer steps together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part<'a> {
    Network(Mlp<'a>),
    /// A network with a slowly following copy of what is not frozen.
    WithTarget(Mlp<'a>),
    /// Free parameters, which start at 0.
    Vector(usize),
    /// Numbers that are saved with the parameters, and that no optimizer moves.
    Kept(usize),
}

/// A learner's parts, in the order of their weights. Unused ones are empty vectors.
pub(crate) type Parts<'a> = [Part<'a>; MAX_PARTS];

impl<'a> Part<'a> {
    pub(super) const UNUSED: Self = Self::Vector(0);

    pub(crate) const fn network(&self) -> Option<Mlp<'a>> {
        match *self {
            Self::Network(mlp) | Self::WithTarget(mlp) => Some(mlp),
            Self::Vector(_) | Self::Kept(_) => None,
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
                [mlp.parameter_len(), mlp.trainable_len(), area(2, mlp.trainable_len())]
            }
            Self::Vector(len) => [*len, 0, area(2, *len)],
            Self::Kept(len) => [*len, 0, 0],
        }
    }

    /// The length of its target network with the frozen layers, as some files have it.
    #[cfg(feature = "safetensors")]
    pub(crate) fn whole_target_len(&self) -> usize {
        if let Self::WithTarget(mlp) = self { mlp.parameter_len() } else { 0 }
    }
}

/// Where a model keeps a target network's parameter.
#[cfg(feature = "safetensors")]
pub(crate) enum Place {
    /// At this index of its weights.
    Frozen(usize),
    /// At this index of its targets.
    Target(usize),
}

/// The place of the parameter at this `index` of the [whole](Part::whole_target_len) target networks.
#[cfg(feature = "safetensors")]
pub(crate) fn place_target(parts: &Parts<'_>, mut index: usize) -> Place {
    let (mut weights, mut targets) = (0, 0);
    for part in crate::memory::rolled(parts.iter()) {
        let ([len, learning, _], whole) = (part.lens(), part.whole_target_len());
        if index < whole - learning {
            return Place::Frozen(weights + index);
        } else if index < whole {
            return Place::Target(targets + index - (whole - learning));
        }
        (index, weights, targets) = (index - whole, weights + len, targets + learning);
    }
    Place::Target(targets + index)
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

impl<'a, T: Real> PartState<'a, T> {
    /// Takes a part of these [lengths](Part::lens) from the front of a model's three regions.
    #[inline(never)]
    pub(super) fn take(
        regions: &mut [&'a mut [T]; 3],
        lens: &[usize; 3],
        steps: &'a mut u64,
    ) -> Self {
        let mut front = |index: usize| regions[index].split_off_mut(..lens[index]).debug_unwrap();
        Self { weights: front(0), target: front(1), moments: front(2), steps }
    }

    /// Takes an Adam step on the parameters that are not frozen. The gradient must be moderate.
    pub(super) fn step(&mut self, turn: &mut Turn, gradient: &[T], adam: &AdamConfig<T>) {
        if let Some(share) = turn.share(gradient.len(), work::ADAM) {
            self.step_share(share, gradient, adam);
        }
    }

    /// [`step`](Self::step), within a piece that is already due.
    pub(super) fn step_at_once(&mut self, gradient: &[T], adam: &AdamConfig<T>) {
        self.step_share(0..gradient.len(), gradient, adam);
    }

    fn step_share(&mut self, share: Range<usize>, gradient: &[T], adam: &AdamConfig<T>) {
        debug_assert_eq!(self.moments.len(), 2 * gradient.len());
        let frozen = self.weights.len().saturating_sub(gradient.len());
        let (first, second) = self.moments.split_at_mut(self.moments.len() / 2);
        let state = [self.weights.get_mut(frozen..).debug_unwrap(), first, second]
            .map(|all| all.get_mut(share.clone()).debug_unwrap());
        let step = self.steps.saturating_add(1);
        if share.end == gradient.len() {
            *self.steps = step;
        }
        adam.apply(state, gradient.get(share).debug_unwrap(), step);
    }

    /// The target network's parameters: the frozen ones, which it shares, then its own.
    pub(super) fn target(&self) -> [&[T]; 2] {
        [self.weights.get(..self.frozen()).debug_unwrap(), self.target]
    }

    /// The soft update of the target network.
    pub(super) fn update_target(&mut self, turn: &mut Turn, tau: T) -> Result<(), Error> {
        let Some(share) = turn.share(self.target.len(), work::ARITHMETIC) else { return Ok(()) };
        let learning = self.weights.get(self.frozen()..).and_then(|all| all.get(share.clone()));
        weights::polyak(self.target.get_mut(share).debug_unwrap(), learning.debug_unwrap(), tau)
    }

    /// Makes the target network a copy.
    pub(super) fn restart_target(&mut self) {
        let learning = self.weights.get(self.frozen()..).debug_unwrap();
        crate::memory::copy(self.target, learning);
    }

    /// How many of the weights have no copy in the target.
    fn frozen(&self) -> usize {
        self.weights.len().saturating_sub(self.target.len())
    }
}
