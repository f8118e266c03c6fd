//! Streaming actor-critic with eligibility traces (Elsayed, Vasan and Mahmood, 2024, with the step of their
//! 2026 revision).

mod head;
mod update;

use rand_core::Rng;

use super::part::{Part, Parts};
use super::{Algorithm, Model, Shape};
use crate::error::{Domain, check_len, require};
use crate::memory::{self, area, max};
use crate::nn::{Mlp, Plan};
use crate::policy::{Bounds, Continuous, Discrete, Head, Policy};
use crate::{Error, Real, normalizer};

/// The streaming learner's settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StreamConfig<T> {
    /// The discount, 0.99 by default. The normaliser starts with the same.
    pub gamma: T,
    /// How much of a trace outlasts a step, beside the discount. It is 0.8 by default.
    pub lambda: T,
    /// The most that a weight of the actor moves in a step, 2e-3 by default. That suits widths up to
    /// about 16. The authors take 1e-4 for 128.
    pub actor_rate: T,
    /// The same for the critic, 4e-3 by default.
    pub critic_rate: T,
    /// The weight of the entropy bonus, 0.01 by default.
    pub entropy_weight: T,
    /// How much of a weight's largest recent change is remembered after a step, 0.99995 by default.
    pub peak_decay: T,
}

impl<T: Real> Default for StreamConfig<T> {
    fn default() -> Self {
        Self {
            gamma: T::of(0.99),
            lambda: T::of(0.8),
            actor_rate: T::of(2e-3),
            critic_rate: T::of(4e-3),
            entropy_weight: T::of(0.01),
            peak_decay: T::of(0.99995),
        }
    }
}

impl<T: Real> StreamConfig<T> {
    /// Refuses settings that a step would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Unit.check("lambda", self.lambda)?;
        Domain::Unit.check("actor_rate", self.actor_rate)?;
        Domain::Unit.check("critic_rate", self.critic_rate)?;
        Domain::Unit.check("entropy_weight", self.entropy_weight)?;
        Domain::Unit.check("peak_decay", self.peak_decay)
    }
}

/// What one step of [`Stream`] measured.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct StreamLosses<T> {
    /// `r + γ·V(s′) − V(s)`, with the reward normalised. `None` if a wild observation left the step out.
    pub td_error: Option<T>,
}

/// An actor-critic that learns from each step once, as it comes, with no buffer. It is for [`Continuous`]
/// or [`Discrete`] actions.
///
/// Each step costs the same, so it can learn inside a control interrupt. It takes far more steps than SAC
/// does. Its normaliser starts switched on, its shape has a batch of 1, and it needs a layer norm in each
/// hidden layer to be stable. Its [weights](Model::weights) are the actor's, then the critic's.
/// `docs/streaming.md` has a whole program.
#[derive(Debug)]
pub struct Stream<'a, T, Actions = Continuous<'a, T>> {
    /// May change between steps.
    pub config: StreamConfig<T>,
    actions: Actions,
    model: Model<'a, T>,
    scratch: Scratch<&'a mut [T]>,
    actor: Plan<'a>,
    critic: Plan<'a>,
    awaits_outcome: bool,
    /// The traces are of steps that the next does not follow from.
    follows_gap: bool,
}

memory::layout! {
    /// What a step works in. The first four last from `explore` to `learn`.
    packed struct Scratch {
        /// The raw observation.
        seen,
        /// It, as the networks see it.
        input,
        actor_activations,
        /// The noise of a continuous action, or the index of a discrete one.
        drawn,
        next_input,
        critic_activations,
        /// What the action's distribution is worked out in.
        head,
        output_grad,
        backward,
    }
}

impl<'a, T: Real, Actions: Copy> Stream<'a, T, Actions> {
    /// The memory needed for a learner of this shape, with actions of either kind.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        let actor = shape.actor(area(2, shape.actions));
        Model::<T>::learner_len(shape, &parts(shape, actor), scratch_lens(shape, &actor).len())
    }

    // Out of line, so that its temporaries do not stay in the caller's stack frame.
    #[inline(never)]
    fn new(
        memory: &'a mut [T],
        shape: &Shape<'a>,
        (actions, bounds): (Actions, Option<Bounds<'a, T>>),
        config: StreamConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        require(shape.batch == 1, "batch", "a streaming learner takes one step at a time")?;
        let actor = shape.actor(area(if bounds.is_some() { 2 } else { 1 }, shape.actions));
        let (parts, lens) = (parts(shape, actor), scratch_lens(shape, &actor));
        let (mut model, scratch) =
            Model::new(memory, Algorithm::Stream, shape, parts, bounds, lens.len(), rng)?;
        model.normalizer_mut().config =
            normalizer::Config { gamma: config.gamma, ..Default::default() };
        Ok(Self {
            config,
            actions,
            model,
            scratch: lens.carve(scratch)?,
            actor: actor.network().plan()?,
            critic: shape.value_function().network().plan()?,
            awaits_outcome: false,
            follows_gap: true,
        })
    }

    /// Says that the next step does not follow from the last, as when you reset in mid-episode.
    pub fn cut(&mut self) {
        (self.awaits_outcome, self.follows_gap) = (false, true);
    }

    /// The actor alone, as it is now.
    pub fn policy<'p>(&'p self) -> Result<Policy<'p, T, Actions>, Error>
    where
        Actions: Into<Head<'p, T>>,
    {
        self.model.policy(self.actions)
    }

    super::model_accessors!();

    /// Begins a step: runs the actor, keeps its pass, and lets `draw` pick the action from its outputs.
    /// That also gets memory for what it drew, and to work in.
    #[inline]
    fn begin_step<R>(
        &mut self,
        observation: &[T],
        draw: impl FnOnce(&[T], [&mut [T]; 2]) -> Result<R, Error>,
    ) -> Result<R, Error> {
        // If this is refused, the machine still moves on, and so leaves a gap.
        let follows_gap = self.follows_gap || self.awaits_outcome;
        self.cut();
        let Scratch { seen, input, actor_activations, drawn, head, .. } = &mut self.scratch;
        check_len("observation", observation, seen.len())?;
        Domain::Moderate.check_all("observation", observation)?;
        memory::copy(seen, observation);
        memory::copy(input, observation);
        self.model.normalizer().normalize_observations(input)?;
        let [actor, ..] = self.model.split();
        let outputs = self.actor.run_row(actor_activations, actor.weights, input)?.output();
        Domain::Moderate.check_all("the network's outputs", outputs)?;
        let action = draw(outputs, [drawn, head])?;
        (self.awaits_outcome, self.follows_gap) = (true, follows_gap);
        Ok(action)
    }
}

impl<'a, T: Real> Stream<'a, T> {
    /// A learner with freshly drawn weights. The actor's outputs are the means of a Gaussian, then its
    /// deviations before a softplus. A draw goes through tanh, to the bounds.
    pub fn continuous(
        memory: &'a mut [T],
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        config: StreamConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        bounds.check_finite()?;
        Self::new(memory, &shape, (Continuous::Squashed(bounds), Some(bounds)), config, rng)
    }

    /// Writes the action to take when not exploring.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        let observation = self.model.visible(observation);
        let (policy, scratch) = self.model.actor(self.actions)?;
        policy.act(action, observation, scratch)
    }

    /// Writes an action drawn from the policy, and begins a step for [`learn`](Self::learn).
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        let squashed = self.actions;
        self.begin_step(observation, |outputs, [noise, _]| {
            check_len("action", action, noise.len())?;
            head::draw_gaussian(action, noise, outputs, rng);
            squashed.finish(action);
            Ok(())
        })
    }
}

impl<'a, T: Real> Stream<'a, T, Discrete> {
    /// A learner with freshly drawn weights. The actor's outputs are logits.
    pub fn discrete(
        memory: &'a mut [T],
        shape: Shape<'a>,
        config: StreamConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        Self::new(memory, &shape, (Discrete, None), config, rng)
    }

    /// The most likely action.
    pub fn act(&mut self, observation: &[T]) -> Result<usize, Error> {
        let observation = self.model.visible(observation);
        let (policy, scratch) = self.model.actor(Discrete)?;
        policy.act(observation, scratch)
    }

    /// Draws an action from the policy, and begins a step for [`learn`](Self::learn).
    pub fn explore(&mut self, observation: &[T], rng: &mut impl Rng) -> Result<usize, Error> {
        self.begin_step(observation, |logits, [drawn, spare]| {
            let (action, _) = super::exploration::categorical((logits, spare), rng)?;
            drawn.fill(T::from_count(action));
            Ok(action)
        })
    }
}

const fn parts<'a>(shape: &Shape<'a>, actor: Mlp<'a>) -> Parts<'a> {
    [Part::Network(actor), Part::Network(shape.value_function()), Part::UNUSED, Part::UNUSED]
}

const fn scratch_lens(shape: &Shape<'_>, actor: &Mlp<'_>) -> Scratch<usize> {
    let critic = shape.value_function();
    Scratch {
        seen: shape.stored(),
        input: shape.stored(),
        actor_activations: actor.activation_len(1),
        drawn: shape.actions,
        next_input: shape.stored(),
        critic_activations: max(critic.activation_len(1), critic.acting_len()),
        head: area(2, shape.actions),
        output_grad: actor.outputs,
        backward: max(actor.scratch_len(1), critic.scratch_len(1)),
    }
}
