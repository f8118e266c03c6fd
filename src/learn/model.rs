//! What a learner keeps from one update to the next.

use rand_core::Rng;

use super::{Algorithm, Bounds, Policy};
use crate::error::check_len;
use crate::memory::{self, area};
use crate::nn::{AdamConfig, Mlp, Pass};
use crate::normalizer::{self, Normalizer};
use crate::{Error, Real, simd, weights};

/// No learner has more parts.
const MAX_PARTS: usize = 4;

/// Parameters that take their optimizer steps together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part<'a> {
    Network(Mlp<'a>),
    /// A network with a slowly following copy.
    WithTarget(Mlp<'a>),
    /// Free parameters, which start at 0.
    Vector(usize),
}

/// A learner's parts, in the order of their weights. Unused ones are empty vectors.
pub(super) type Parts<'a> = [Part<'a>; MAX_PARTS];

impl<'a> Part<'a> {
    pub(super) const UNUSED: Self = Self::Vector(0);

    pub(super) const fn network(&self) -> Option<Mlp<'a>> {
        match *self {
            Self::Network(mlp) | Self::WithTarget(mlp) => Some(mlp),
            Self::Vector(_) => None,
        }
    }

    const fn inputs(&self) -> usize {
        if let Some(mlp) = self.network() { mlp.inputs } else { 0 }
    }

    /// The lengths of the weights, the target, and the optimizer's moments.
    pub(super) const fn lens(&self) -> [usize; 3] {
        match self {
            Self::Network(mlp) => [mlp.parameter_len(), 0, area(2, mlp.trainable_len())],
            Self::WithTarget(mlp) => {
                [mlp.parameter_len(), mlp.parameter_len(), area(2, mlp.trainable_len())]
            }
            Self::Vector(len) => [*len, 0, area(2, *len)],
        }
    }
}

/// A learner's weights, target networks, optimizer moments, counters and normaliser.
#[derive(Debug)]
pub struct Model<'a, T> {
    pub(super) algorithm: Algorithm,
    pub(super) parts: Parts<'a>,
    pub(super) bounds: Option<Bounds<'a, T>>,
    pub(super) weights: &'a mut [T],
    pub(super) targets: &'a mut [T],
    pub(super) moments: &'a mut [T],
    pub(super) steps: [u64; MAX_PARTS],
    pub(super) updates: u64,
    pub(super) normalizer: Normalizer<'a, T>,
}

/// The two methods by which a learner shows its `model`.
macro_rules! model_accessors {
    () => {
        /// The weights, optimizer state and normaliser.
        pub fn model(&self) -> &Model<'a, T> {
            &self.model
        }

        /// The same, to change or load them.
        pub fn model_mut(&mut self) -> &mut Model<'a, T> {
            &mut self.model
        }
    };
}
pub(super) use model_accessors;

impl<'a, T: Real> Model<'a, T> {
    /// The memory for a model, and for a learner's regions of scratch memory.
    pub(super) const fn learner_len(parts: &Parts<'_>, scratch: &[usize]) -> usize {
        memory::carved_len(&Self::lens(parts, scratch))
    }

    /// A model with freshly drawn weights, and the learner's scratch memory.
    pub(super) fn new(
        memory: &'a mut [T],
        algorithm: Algorithm,
        parts: Parts<'a>,
        bounds: Option<Bounds<'a, T>>,
        scratch: &[usize],
        rng: &mut impl Rng,
    ) -> Result<(Self, &'a mut [T]), Error> {
        parts.iter().filter_map(Part::network).try_for_each(|mlp| mlp.check_shape())?;
        let [weights, targets, moments, statistics, scratch] =
            memory::carve(memory, Self::lens(&parts, scratch))?;
        let normalizer = Normalizer::new(statistics, parts[0].inputs(), normalizer::Config::off())?;
        weights.fill(T::ZERO);
        let mut model = Self {
            algorithm,
            parts,
            bounds,
            weights,
            targets,
            moments,
            steps: [0; MAX_PARTS],
            updates: 0,
            normalizer,
        };
        for (part, state) in parts.iter().zip(model.split()) {
            part.network().map_or(Ok(()), |mlp| mlp.initialize(state.weights, rng))?;
        }
        model.restart();
        Ok((model, scratch))
    }

    /// The kind of learner that it belongs to.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// What the learner does to observations and rewards. It starts switched off.
    pub fn normalizer(&self) -> &Normalizer<'a, T> {
        &self.normalizer
    }

    /// The same, to switch it on through its `config`, or to set its statistics.
    pub fn normalizer_mut(&mut self) -> &mut Normalizer<'a, T> {
        &mut self.normalizer
    }

    /// Every learned parameter in one slice, ready for the [`weights`] kernels. Each learner's doc
    /// gives the order.
    pub fn weights(&self) -> &[T] {
        self.weights
    }

    /// The target networks, in the same order.
    pub fn targets(&self) -> &[T] {
        self.targets
    }

    /// Starts afresh from these weights: the targets copy them, and optimizers and counters are reset.
    pub fn set_weights(&mut self, weights: &[T]) -> Result<(), Error> {
        check_len("weights", weights, self.weights.len())?;
        simd::check_moderate("weights", weights)?;
        memory::copy(self.weights, weights);
        self.restart();
        Ok(())
    }

    /// The number of updates so far.
    pub fn updates(&self) -> u64 {
        self.updates
    }

    pub(super) fn restart(&mut self) {
        self.split().into_iter().for_each(|part| memory::copy(part.target, part.weights));
        self.moments.fill(T::ZERO);
        (self.steps, self.updates) = ([0; MAX_PARTS], 0);
    }

    pub(super) fn count_update(&mut self) {
        self.updates = self.updates.saturating_add(1);
    }

    /// The first part, which picks the actions.
    pub(super) fn policy<Actions>(
        &self,
        actions: Actions,
    ) -> Result<Policy<'_, T, Actions>, Error> {
        let network = self.parts[0].network().ok_or(Error::TooSmall {
            argument: "networks",
            least: 1,
            found: 0,
        })?;
        let weights = self.weights.get(..network.parameter_len()).unwrap_or_default();
        Policy::with_any_head(network, weights, actions, self.normalizer.scaling()?)
    }

    const fn lens(parts: &Parts<'_>, scratch: &[usize]) -> [usize; 5] {
        let [weights, targets, moments] = region_lens(parts);
        [
            weights,
            targets,
            moments,
            Normalizer::<T>::memory_len(parts[0].inputs()),
            memory::carved_len(scratch),
        ]
    }

    pub(super) fn split(&mut self) -> PartStates<'_, T> {
        let mut regions = [&mut *self.weights, &mut *self.targets, &mut *self.moments];
        let mut parts = self.parts.iter();
        self.steps.each_mut().map(|steps| {
            let lens = parts.next().map_or([0; 3], Part::lens);
            let [weights, target, moments] =
                core::array::from_fn(|i| regions[i].split_off_mut(..lens[i]).unwrap_or_default());
            PartState { weights, target, moments, steps }
        })
    }
}

const fn region_lens(mut parts: &[Part<'_>]) -> [usize; 3] {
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

/// One part's share of a [`Model`].
pub(super) struct PartState<'a, T> {
    pub(super) weights: &'a mut [T],
    pub(super) target: &'a mut [T],
    moments: &'a mut [T],
    steps: &'a mut u64,
}

impl<T: Real> PartState<'_, T> {
    /// Takes an Adam step on the parameters that are not frozen. The gradient must be moderate.
    pub(super) fn step(&mut self, gradient: &[T], adam: &AdamConfig<T>) {
        let frozen = self.weights.len().saturating_sub(gradient.len());
        adam.apply(
            self.weights.get_mut(frozen..).unwrap_or_default(),
            gradient,
            self.moments,
            self.steps,
        );
    }

    pub(super) fn follow(&mut self, tau: T) -> Result<(), Error> {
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
        let gradient = memory::first("memory", self.gradient, pass.network().trainable_len())?;
        pass.backward(gradient, output_grad, self.scratch)?;
        Ok(gradient)
    }
}
