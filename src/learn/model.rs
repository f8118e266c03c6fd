//! What a learner keeps from one update to the next.

use rand_core::Rng;

use super::exploration::{self, Outputs};
use super::part::{MAX_PARTS, Part, PartState, PartStates, Parts, region_lens};
use super::turn::{Cursor, Turn};
use super::weights::Weights;
use super::{Algorithm, Shape};
use crate::error::{check_len, require};
use crate::memory::{self, DebugUnwrap};
use crate::nn::{Acting, Network};
use crate::normalizer::{self, Glitches, Normalizer};
use crate::policy::{Bounds, Head, Policy};
use crate::{Error, Real, replay, simd};

/// A learner's weights, target networks, optimizer moments, counters and normaliser.
#[derive(Debug)]
pub struct Model<'a, T> {
    pub(crate) algorithm: Algorithm,
    pub(crate) parts: Parts<'a>,
    pub(crate) bounds: Option<Bounds<'a, T>>,
    weights: Weights<'a, T>,
    pub(crate) targets: &'a mut [T],
    pub(crate) moments: &'a mut [T],
    pub(crate) steps: [u64; MAX_PARTS],
    pub(crate) updates: u64,
    /// How far the update that is under way has come.
    pub(crate) cursor: Cursor,
    /// SAC's networks were loaded without their temperature, which the first updates must find.
    pub(crate) lacks_temperature: bool,
    /// SAC's networks were loaded, with a temperature that the user did not choose, and start gently.
    pub(crate) warms_up: bool,
    /// For an adapter, the fingerprint of the policy that it corrects.
    pub(crate) origin: u64,
    /// Private, so that no change to it passes `weights` by.
    normalizer: Normalizer<'a, T>,
    /// The first part, which picks the actions.
    actor: (Network<'a>, Acting),
    /// What it acts in, which no update touches.
    acting: &'a mut [T],
    /// The lengths of each part, which every update needs.
    part_lens: [[usize; 3]; MAX_PARTS],
}

memory::layout! {
    aligned struct Memory { weights, targets, moments, normalizer, acting, scratch }
}

impl<'a, T: Real> Model<'a, T> {
    /// The memory for a model, and for the `scratch` that a learner's update needs.
    pub(super) const fn learner_len(shape: &Shape<'_>, parts: &Parts<'_>, scratch: usize) -> usize {
        Self::lens(shape, parts, scratch).len()
    }

    /// A model with freshly drawn weights, and the learner's scratch memory.
    pub(super) fn new(
        memory: &'a mut [T],
        algorithm: Algorithm,
        shape: &Shape<'_>,
        parts: Parts<'a>,
        bounds: Option<Bounds<'a, T>>,
        scratch: usize,
        rng: &mut impl Rng,
    ) -> Result<(Self, &'a mut [T]), Error> {
        shape.check(bounds.as_ref())?;
        for mlp in parts.iter().filter_map(Part::network) {
            mlp.network().plan()?;
        }
        let actor = parts[0].network().ok_or(Error::Empty { argument: "networks" })?.network();
        let Memory { weights, targets, moments, normalizer, acting, scratch } =
            Self::lens(shape, &parts, scratch).carve(memory)?;
        let normalizer = Normalizer::new(normalizer, shape.stored(), normalizer::Config::off())?;
        weights.fill(T::ZERO);
        let mut model = Self {
            algorithm,
            parts,
            bounds,
            weights: Weights::new(weights, region_lens(&parts)[0]),
            targets,
            moments,
            steps: [0; MAX_PARTS],
            updates: 0,
            cursor: Cursor::default(),
            lacks_temperature: false,
            warms_up: false,
            origin: 0,
            normalizer,
            actor: (actor, actor.acting()),
            acting,
            part_lens: parts.map(|part| part.lens()),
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

    /// The normaliser, to switch it on through its `config`, or to set its statistics.
    pub fn normalizer_mut(&mut self) -> &mut Normalizer<'a, T> {
        self.weights.parameters_mut();
        &mut self.normalizer
    }

    /// The wild readings that the learner has seen.
    pub fn glitches(&self) -> Glitches {
        self.normalizer.glitches()
    }

    /// All that the learner has learned, in one slice for the [`weights`](crate::weights) kernels.
    ///
    /// The [`parameters`](Self::parameters) come first. While the normaliser is on, its settings and
    /// statistics follow, in a form that stays right when several learners' slices are averaged.
    pub fn weights(&self) -> &[T] {
        self.weights.get(&self.normalizer)
    }

    /// The networks' parameters alone. Each learner's doc gives the order.
    pub fn parameters(&self) -> &[T] {
        self.weights().get(..self.weights.parameter_len()).debug_unwrap()
    }

    /// The target networks, in the same order. Frozen layers have no copy here.
    pub fn targets(&self) -> &[T] {
        self.targets
    }

    /// Adam's state. For each part in turn: the first moments, then the second, of what is not frozen. A
    /// streaming learner has its traces and their peaks here.
    pub fn moments(&self) -> &[T] {
        self.moments
    }

    /// Starts afresh from these [`weights`](Self::weights): the targets copy them, and optimizers and
    /// counters are reset. If they are the parameters alone, the normaliser stays as it is.
    pub fn set_weights(&mut self, weights: &[T]) -> Result<(), Error> {
        let (len, width) = (self.weights.parameter_len(), self.normalizer.guard.width());
        if weights.len() != len + Normalizer::<T>::summary_len(width) {
            check_len("weights", weights, len)?;
        }
        let (parameters, summary) = weights.split_at_checked(len).debug_unwrap();
        simd::check_moderate("weights", parameters)?;
        self.check_gain(parameters)?;
        if !summary.is_empty() {
            self.normalizer_mut().adopt(summary)?;
        }
        memory::copy(self.parameters_mut(), parameters);
        self.restart();
        Ok(())
    }

    /// The number of updates so far.
    pub fn updates(&self) -> u64 {
        self.updates
    }

    /// Whether an update has been begun in [slices](crate::learn#slices), and is not yet done.
    pub fn is_updating(&self) -> bool {
        self.cursor.has_moved()
    }

    pub(crate) fn parameters_mut(&mut self) -> &mut [T] {
        self.weights.parameters_mut()
    }

    pub(crate) fn restart(&mut self) {
        self.split().iter_mut().for_each(PartState::restart_target);
        self.moments.fill(T::ZERO);
        (self.steps, self.updates, self.cursor) = ([0; MAX_PARTS], 0, Cursor::default());
        (self.lacks_temperature, self.warms_up) = (false, false);
    }

    /// Sets SAC's `log α` after its networks were loaded. If they came without one, an α that the user
    /// chose stays. The default of 1 is for a policy that knows nothing, and would ruin a trained one.
    #[cfg(feature = "safetensors")]
    pub(crate) fn load_temperature(&mut self, noted: Option<T>, was_lacking: bool) {
        let is_sac = self.algorithm == Algorithm::Sac;
        let Some(log_alpha) = self.weights.parameters_mut().last_mut().filter(|_| is_sac) else {
            return;
        };
        self.lacks_temperature = noted.is_none() && (was_lacking || *log_alpha == T::ZERO);
        self.warms_up = self.lacks_temperature || noted.is_some();
        *log_alpha =
            noted.unwrap_or(if self.lacks_temperature { T::of(0.01).ln() } else { *log_alpha });
    }

    /// Begins a slice. Unless it comes to [`end_turn`](Self::end_turn), the update is given up.
    pub(super) fn begin_turn(&mut self, work: usize) -> Turn {
        Turn::new(core::mem::take(&mut self.cursor), work)
    }

    /// Ends a slice, and returns whether the update is done.
    pub(super) fn end_turn(&mut self, turn: &mut Turn) -> bool {
        let rest = turn.rest();
        self.cursor = rest.unwrap_or_default();
        self.updates = self.updates.saturating_add(rest.is_none().into());
        rest.is_none()
    }

    /// The shape of so many of its transitions.
    pub(super) fn rows_of(&self, shape: &Shape<'_>, transitions: usize) -> replay::Shape {
        match self.bounds {
            Some(_) => shape.replay(transitions),
            None => shape.discrete_replay(transitions),
        }
    }

    #[cfg(has_queues)]
    pub(super) fn actor_network(&self) -> Result<crate::nn::Mlp<'a>, Error> {
        self.parts[0].network().ok_or(Error::Empty { argument: "networks" })
    }

    /// How many of the first parameters are the actor's.
    pub(super) fn actor_len(&self) -> usize {
        self.actor.1.parameters
    }

    /// How many of the last parameters are PPO's log standard deviations.
    pub(super) fn log_std_len(&self) -> usize {
        if self.algorithm == Algorithm::Ppo { self.part_lens[2][0] } else { 0 }
    }

    #[cfg(has_queues)]
    pub(super) fn log_std(&self) -> &[T] {
        last(self.parameters(), self.log_std_len())
    }

    /// The actor, as it is now.
    pub(super) fn policy<'p, Actions: Copy + Into<Head<'p, T>>>(
        &'p self,
        actions: Actions,
    ) -> Result<Policy<'p, T, Actions>, Error> {
        first_policy(self.actor, self.weights(), &self.normalizer, actions)
    }

    /// The [`policy`](Self::policy), without the cost of summarising the normaliser, and its scratch.
    #[inline]
    pub(super) fn actor<'p, Actions: Copy + Into<Head<'p, T>>>(
        &'p mut self,
        actions: Actions,
    ) -> Result<(Policy<'p, T, Actions>, &'p mut [T]), Error> {
        let parameters = self.weights.parameters_mut();
        Ok((first_policy(self.actor, parameters, &self.normalizer, actions)?, self.acting))
    }

    /// One observation for the actor, from one that may have the privileged values too.
    #[inline]
    pub(super) fn visible<'o>(&self, observation: &'o [T]) -> &'o [T] {
        super::shape::visible(observation, self.actor.0.inputs, self.normalizer.guard.width())
    }

    /// What exploring draws from: the actor's outputs, and PPO's log standard deviations.
    #[inline]
    pub(super) fn look(&mut self, observation: &[T]) -> Result<(Outputs<'_, T>, &[T]), Error> {
        let observation = self.visible(observation);
        let (log_stds, parameters) = (self.log_std_len(), &*self.weights.parameters_mut());
        let policy = first_policy(self.actor, parameters, &self.normalizer, ())?;
        Ok((exploration::look(&policy, observation, self.acting)?, last(parameters, log_stds)))
    }

    /// Refuses parameters that are each moderate, but whose product through the layers would overflow
    /// in every update.
    fn check_gain(&self, mut parameters: &[T]) -> Result<(), Error> {
        for part in &self.parts {
            let own = parameters.split_off(..part.lens()[0]).debug_unwrap();
            part.network().map_or(Ok(()), |mlp| Self::check_gain_of(&mlp.network(), own))?;
        }
        Ok(())
    }

    pub(super) fn check_gain_of(network: &Network<'_>, mut parameters: &[T]) -> Result<(), Error> {
        let gain = network.placed().fold(T::ONE, |gain, layer| {
            let values = parameters.split_off(..layer.sizes.parameters).debug_unwrap();
            gain * values.iter().fold(T::ONE, |most, value| most.at_least(value.abs()))
        });
        require(gain <= T::MODERATE, "weights", "so large that the network would overflow")
    }

    const fn lens(shape: &Shape<'_>, parts: &Parts<'_>, scratch: usize) -> Memory<usize> {
        let [parameters, targets, moments] = region_lens(parts);
        let acting = match parts[0].network() {
            Some(actor) => exploration::memory_len(&actor),
            None => 0,
        };
        Memory {
            weights: parameters.saturating_add(Normalizer::<T>::summary_len(shape.stored())),
            targets,
            moments,
            normalizer: Normalizer::<T>::memory_len(shape.stored()),
            acting,
            scratch,
        }
    }

    #[inline(always)]
    pub(super) fn split(&mut self) -> PartStates<'_, T> {
        let mut regions = [self.weights.parameters_mut(), &mut *self.targets, &mut *self.moments];
        let ([a, b, c, d], lens) = (&mut self.steps, &self.part_lens);
        [
            PartState::take(&mut regions, &lens[0], a),
            PartState::take(&mut regions, &lens[1], b),
            PartState::take(&mut regions, &lens[2], c),
            PartState::take(&mut regions, &lens[3], d),
        ]
    }
}

#[inline]
fn last<T>(values: &[T], len: usize) -> &[T] {
    values.get(values.len().saturating_sub(len)..).debug_unwrap()
}

#[inline]
fn first_policy<'p, T: Real, Actions: Copy + Into<Head<'p, T>>>(
    (network, needs): (Network<'p>, Acting),
    parameters: &'p [T],
    normalizer: &'p Normalizer<'_, T>,
    actions: Actions,
) -> Result<Policy<'p, T, Actions>, Error> {
    let weights = parameters.get(..needs.parameters).debug_unwrap();
    let scaling = normalizer.scaling()?.map(|scaling| scaling.first(network.inputs));
    Ok(Policy::checked(network, needs, weights, actions, scaling))
}

/// The two methods by which a learner shows its `model`.
macro_rules! model_accessors {
    ($($before_change:ident)?) => {
        /// The weights, optimizer state and normaliser.
        pub fn model(&self) -> &Model<'a, T> {
            &self.model
        }

        /// The weights, optimizer state and normaliser, to change or load them.
        pub fn model_mut(&mut self) -> &mut Model<'a, T> {
            $(self.$before_change();)?
            &mut self.model
        }
    };
}
pub(super) use model_accessors;
