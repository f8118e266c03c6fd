//! Proximal Policy Optimization (Schulman et al., 2017), with the clipped objective.

mod advantages;
mod head;
mod rollout;
mod update;

use rand_core::Rng;
pub use rollout::Rollout;
use rollout::Space;
use update::{Plans, Progress, Update};

use super::part::{Part, Parts};
use super::turn::Cursor;
use super::{Algorithm, Model, Outcome, Shape, exploration};
use crate::error::{Domain, check_at_least, check_len};
use crate::memory::DebugUnwrap;
use crate::nn::AdamConfig;
use crate::policy::{Bounds, Continuous, Discrete, Head, Policy};
use crate::{Error, Real};

/// PPO's settings. The defaults are those of Stable-Baselines3.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PpoConfig<T> {
    /// The discount, 0.99 by default.
    pub gamma: T,
    /// GAE's λ, 0.95 by default.
    pub lambda: T,
    /// How far a probability ratio may move from 1 and still gain, 0.2 by default.
    pub clip_range: T,
    /// The passes over a rollout in one update, 10 by default.
    pub epochs: u32,
    /// The weight of the entropy bonus, 0 by default.
    pub entropy_weight: T,
    /// The weight of the value loss, 0.5 by default.
    pub value_weight: T,
    /// The bound on the norm of the whole gradient, 0.5 by default.
    pub max_gradient_norm: T,
    /// Whether to standardise each minibatch's advantages, as by default.
    pub standardize_advantages: bool,
    /// An update stops, before its next step, once a minibatch's KL divergence from the policy that
    /// acted is over 1.5 times this. By default it never does.
    pub target_kl: Option<T>,
    /// The log standard deviation that a new learner's continuous actions start with, 0 by default.
    pub initial_log_std: T,
    /// Its rate is 3e-4 and its epsilon 1e-5 by default.
    pub optimizer: AdamConfig<T>,
}

impl<T: Real> Default for PpoConfig<T> {
    fn default() -> Self {
        Self {
            gamma: T::of(0.99),
            lambda: T::of(0.95),
            clip_range: T::of(0.2),
            epochs: 10,
            entropy_weight: T::ZERO,
            value_weight: T::of(0.5),
            max_gradient_norm: T::of(0.5),
            standardize_advantages: true,
            target_kl: None,
            initial_log_std: T::ZERO,
            optimizer: AdamConfig { epsilon: T::of(1e-5), ..AdamConfig::new(T::of(3e-4)) },
        }
    }
}

impl<T: Real> PpoConfig<T> {
    /// Refuses settings that an update would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Unit.check("lambda", self.lambda)?;
        Domain::Positive.check("clip_range", self.clip_range)?;
        check_at_least("epochs", self.epochs as usize, 1)?;
        Domain::Moderate.check("entropy_weight", self.entropy_weight)?;
        Domain::NonNegative.check("value_weight", self.value_weight)?;
        Domain::Positive.check("max_gradient_norm", self.max_gradient_norm)?;
        Domain::Positive.check("target_kl", self.target_kl.unwrap_or(T::ONE))?;
        Domain::Moderate.check("initial_log_std", self.initial_log_std)?;
        self.optimizer.check_stable()
    }
}

/// What one update of [`Ppo`] measured, as means over its minibatches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct PpoLosses<T> {
    /// Minus the clipped objective.
    pub policy: T,
    /// The critic's mean squared error.
    pub value: T,
    /// The policy's entropy.
    pub entropy: T,
    /// An estimate of the KL divergence from the policy that acted.
    pub divergence: T,
    /// The minibatches that took no step, because their gradient overflowed.
    pub skipped: u32,
    /// The divergence passed its target, and ended the update.
    pub stopped_early: bool,
}

/// PPO, for [`Continuous`] or [`Discrete`] actions.
///
/// Its [weights](Model::weights) are the actor's, the critic's, and for continuous actions the log
/// standard deviations. The shape's `batch` is that of a minibatch.
#[derive(Debug)]
pub struct Ppo<'a, T, Actions = Continuous<'a, T>> {
    /// May change between updates.
    pub config: PpoConfig<T>,
    shape: Shape<'a>,
    actions: Actions,
    model: Model<'a, T>,
    scratch: &'a mut [T],
    plans: Plans<'a>,
    progress: Progress<T>,
    /// How many updates were begun. The last one's rollout bears this number.
    begun: u32,
}

impl<'a, T: Real, Actions: Copy> Ppo<'a, T, Actions> {
    /// The memory needed for a learner of this shape, with actions of either kind.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        Model::<T>::learner_len(shape, &parts(shape, true), Plans::memory_len(shape))
    }

    // Out of line, so that its temporaries do not stay in the caller's stack frame.
    #[inline(never)]
    fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        (actions, bounds): (Actions, Option<Bounds<'a, T>>),
        config: PpoConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        let (mut model, scratch) = Model::new(
            memory,
            Algorithm::Ppo,
            &shape,
            parts(&shape, bounds.is_some()),
            bounds,
            Plans::memory_len(&shape),
            rng,
        )?;
        // A small last layer makes the first policy nearly the same everywhere, which helps it explore.
        let last =
            shape.actor(shape.actions).network().placed().last().map(|last| last.sizes.parameters);
        let [first, _, log_std, _] = model.split();
        log_std.weights.fill(config.initial_log_std);
        first
            .weights
            .iter_mut()
            .rev()
            .take(last.debug_unwrap())
            .for_each(|weight| *weight *= T::of(0.01));
        let (plans, progress) = (Plans::new(&shape)?, Progress::new(config));
        Ok(Self { config, shape, actions, model, scratch, plans, progress, begun: 0 })
    }

    /// Finishes the step that `explore` began, and shows it to the normaliser.
    pub fn store(
        &mut self,
        rollout: &mut Rollout<'_, T>,
        outcome: Outcome<'_, T>,
    ) -> Result<(), Error> {
        rollout.check(self.space())?;
        rollout.finish_step(outcome, self.model.normalizer_mut())
    }

    /// Learns from the steps in `rollout`, which need not be full, and empties it. If its numbers
    /// overflow at every step, that is an error, and it is emptied too, so that learning can go on.
    pub fn update(
        &mut self,
        rollout: &mut Rollout<'_, T>,
        rng: &mut impl Rng,
    ) -> Result<PpoLosses<T>, Error> {
        super::whole(|work| self.update_slice(rollout, rng, work))
    }

    /// Does about `work` multiply-adds of an [`update`](Self::update), and returns the losses once it
    /// is done. Until then `rollout` counts as full, so explore into another. See
    /// [slices](crate::learn#slices).
    #[inline(never)]
    pub fn update_slice(
        &mut self,
        rollout: &mut Rollout<'_, T>,
        rng: &mut impl Rng,
        work: usize,
    ) -> Result<Option<PpoLosses<T>>, Error> {
        rollout.check(self.space())?;
        if !(self.model.is_updating() && rollout.update == Some(self.begun)) {
            self.config.check()?;
            if rollout.is_empty() && rollout.has_gaps {
                // Every step was a glitch, which is no mistake of the caller's.
                return Ok(Some(PpoLosses::default()));
            }
            if rollout.is_empty() {
                return Err(Error::Empty { argument: "rollout" });
            }
            (self.progress, self.model.cursor) = (Progress::new(self.config), Cursor::default());
            self.begun = self.begun.wrapping_add(1);
            rollout.close(self.begun);
        }
        let turn = &mut self.model.begin_turn(work);
        let update = Update {
            shape: &self.shape,
            plans: &self.plans,
            bounds: self.model.bounds,
            parts: self.model.split(),
            memory: self.scratch,
            progress: &mut self.progress,
        };
        let outcome = update.run(turn, rollout, rng);
        if outcome.is_ok() && turn.rest().is_some() {
            self.model.end_turn(turn);
            return Ok(None);
        }
        rollout.clear();
        let losses = outcome.and_then(|()| self.progress.outcome())?;
        self.model.end_turn(turn);
        Ok(Some(losses))
    }

    /// The actor alone, as it is now.
    pub fn policy<'p>(&'p self) -> Result<Policy<'p, T, Actions>, Error>
    where
        Actions: Into<Head<'p, T>>,
    {
        self.model.policy(self.actions)
    }

    /// Starts every log standard deviation again from `value`. Discrete actions have none.
    pub fn set_log_std(&mut self, value: T) -> Result<(), Error> {
        Domain::Moderate.check("log_std", value)?;
        let [_, _, log_std, _] = self.model.split();
        log_std.weights.fill(value);
        Ok(())
    }

    super::model_accessors!();

    fn space(&self) -> Space {
        let choices = self.model.bounds.is_none().then_some(self.shape.actions);
        Space { rows: self.model.rows_of(&self.shape, 1), choices }
    }

    /// Checks that `rollout` can take a step from this observation.
    pub(super) fn check_step(
        &self,
        rollout: &Rollout<'_, T>,
        observation: &[T],
    ) -> Result<Space, Error> {
        rollout.check(self.space()).and(rollout.check_room())?;
        // The rollout keeps the privileged values for the critic.
        check_len("observation", observation, self.shape.stored()).map(|()| self.space())
    }
}

impl<'a, T: Real> Ppo<'a, T> {
    /// A learner with freshly drawn weights. Its rollout has the shape [`Shape::replay`].
    pub fn continuous(
        memory: &'a mut [T],
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        config: PpoConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        Self::new(memory, shape, (Continuous::Clipped(bounds), Some(bounds)), config, rng)
    }

    /// Writes the action to take when not exploring.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        let observation = self.model.visible(observation);
        let (policy, scratch) = self.model.actor(self.actions)?;
        policy.act(action, observation, scratch)
    }

    /// Writes an action drawn from the policy, and begins a step in `rollout`.
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rollout: &mut Rollout<'_, T>,
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        check_len("action", action, self.shape.actions)?;
        let (space, bounds) = (self.check_step(rollout, observation)?, self.actions.bounds());
        let (outputs, log_std) = self.model.look(observation)?;
        let (drawn, log_prob) = exploration::gaussian(action, outputs, log_std, bounds, rng)?;
        rollout.begin_step(space, observation, drawn, log_prob);
        Ok(())
    }
}

impl<'a, T: Real> Ppo<'a, T, Discrete> {
    /// A learner with freshly drawn weights. Its rollout has the shape [`Shape::discrete_replay`].
    pub fn discrete(
        memory: &'a mut [T],
        shape: Shape<'a>,
        config: PpoConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        Self::new(memory, shape, (Discrete, None), config, rng)
    }

    /// The most likely action.
    pub fn act(&mut self, observation: &[T]) -> Result<usize, Error> {
        let observation = self.model.visible(observation);
        let (policy, scratch) = self.model.actor(Discrete)?;
        policy.act(observation, scratch)
    }

    /// Draws an action from the policy, and begins a step in `rollout`.
    pub fn explore(
        &mut self,
        observation: &[T],
        rollout: &mut Rollout<'_, T>,
        rng: &mut impl Rng,
    ) -> Result<usize, Error> {
        let space = self.check_step(rollout, observation)?;
        let (outputs, _) = self.model.look(observation)?;
        let (action, log_prob) = exploration::categorical(outputs, rng)?;
        rollout.begin_step(space, observation, &[T::from_count(action)], log_prob);
        Ok(action)
    }
}

const fn parts<'a>(shape: &Shape<'a>, continuous: bool) -> Parts<'a> {
    let log_std = Part::Vector(if continuous { shape.actions } else { 0 });
    [
        Part::Network(shape.actor(shape.actions)),
        Part::Network(shape.value_function()),
        log_std,
        Part::UNUSED,
    ]
}
