//! Twin Delayed DDPG (Fujimoto et al., 2018).

use rand_core::Rng;

use super::critics::{CriticPlan, Critics, Objective};
use super::part::{Backprop, Part, Parts, make_moderate};
use super::td_fit::{TdFit, penalty_for};
use super::{Algorithm, Model, Shape};
use crate::error::{Domain, check_at_least, check_len};
use crate::math::lanewise::tanh;
use crate::memory::{self, area};
use crate::nn::{AdamConfig, Plan};
use crate::policy::{Bounds, Continuous, Policy};
use crate::replay::{Batch, Experience, Transition};
use crate::simd::{self, formula};
use crate::{Error, Real, math, random};

/// TD3's settings. The defaults are those of Stable-Baselines3. Noise is in half-widths of the bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Td3Config<T> {
    /// The discount, 0.99 by default.
    pub gamma: T,
    /// How far the targets move when they do, 0.005 by default.
    pub tau: T,
    /// For the actor and the critics. Its rate is 1e-3 by default.
    pub optimizer: AdamConfig<T>,
    /// The actor and the targets move once in this many updates, 2 by default.
    pub policy_delay: u32,
    /// The deviation of the noise that [`Td3::explore`] adds, 0.1 by default.
    pub exploration_noise: T,
    /// The deviation of the noise on the target's action, 0.2 by default.
    pub target_noise: T,
    /// The bound on that noise, 0.5 by default.
    pub target_noise_clip: T,
}

impl<T: Real> Default for Td3Config<T> {
    fn default() -> Self {
        Self {
            gamma: T::of(0.99),
            tau: T::of(0.005),
            optimizer: AdamConfig::new(T::of(1e-3)),
            policy_delay: 2,
            exploration_noise: T::of(0.1),
            target_noise: T::of(0.2),
            target_noise_clip: T::of(0.5),
        }
    }
}

impl<T: Real> Td3Config<T> {
    /// Refuses settings that an update would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Unit.check("tau", self.tau)?;
        check_at_least("policy_delay", self.policy_delay as usize, 1)?;
        Domain::NonNegative.check("exploration_noise", self.exploration_noise)?;
        Domain::NonNegative.check("target_noise", self.target_noise)?;
        Domain::NonNegative.check("target_noise_clip", self.target_noise_clip)?;
        self.optimizer.check_stable()
    }
}

/// What one update of [`Td3`] measured.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Td3Losses<T> {
    /// The sum of the two critics' mean squared errors.
    pub critic: T,
    /// `−mean(Q₁)`, if the actor moved: it was its turn, and its gradient did not overflow.
    pub actor: Option<T>,
}

/// TD3, for continuous actions. Its [weights](Model::weights) are the actor's, then each critic's.
#[derive(Debug)]
pub struct Td3<'a, T> {
    /// May change between updates.
    pub config: Td3Config<T>,
    shape: Shape<'a>,
    bounds: Bounds<'a, T>,
    model: Model<'a, T>,
    scratch: &'a mut [T],
    lens: Scratch<usize>,
    actor: Plan<'a>,
    critics: CriticPlan<'a>,
}

memory::layout! {
    /// What one update works in.
    aligned struct Scratch { batch, actor_input, activations, actions, critic_memory, fit, values, action_grad, gradient, scratch }
}

impl<'a, T: Real> Td3<'a, T> {
    /// The memory needed for a learner of this shape.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        Model::<T>::learner_len(shape, &parts(shape), Self::scratch_lens(shape).len())
    }

    /// A learner with freshly drawn weights.
    pub fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        config: Td3Config<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        bounds.check_finite()?;
        let lens = Self::scratch_lens(&shape);
        let (model, scratch) = Model::new(
            memory,
            Algorithm::Td3,
            &shape,
            parts(&shape),
            Some(bounds),
            lens.len(),
            rng,
        )?;
        Ok(Self {
            config,
            shape,
            bounds,
            model,
            scratch,
            lens,
            actor: shape.actor(shape.actions).network().plan()?,
            critics: CriticPlan::new(&shape)?,
        })
    }

    /// Writes the action to take when not exploring.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        self.model.actor(Continuous::Squashed(self.bounds))?.act(
            action,
            self.shape.visible(observation),
            self.scratch,
        )
    }

    /// Writes that action with noise added, as for training.
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        self.config.check()?;
        check_len("action", action, self.shape.actions)?;
        let outputs =
            self.model.actor(())?.outputs(self.shape.visible(observation), self.scratch)?;
        noisy_actions(action, outputs, self.config.exploration_noise, T::INFINITY, rng);
        self.bounds.stretch(action);
        Ok(())
    }

    /// Puts a transition in `replay`, and shows it to the normaliser.
    pub fn store(
        &mut self,
        replay: &mut impl Experience<T>,
        transition: Transition<'_, T>,
    ) -> Result<(), Error> {
        self.model.store(replay, transition)
    }

    /// Draws a batch and steps the critics. When it is their turn, the actor and the targets follow.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<Td3Losses<T>, Error> {
        self.config.check()?;
        let (shape, config, actor) = (&self.shape, self.config, &self.actor);
        let Scratch {
            batch,
            actor_input,
            activations,
            actions,
            critic_memory,
            fit,
            values,
            action_grad,
            gradient,
            scratch,
        } = self.lens.carve(self.scratch)?;
        let drawn = self.model.draw_batch(batch, shape.replay(shape.batch), replay, rng)?;
        let batch = &drawn.batch;
        let is_policy_update = self.model.is_due(config.policy_delay);
        let [mut actor_state, first, second, _] = self.model.split();
        let mut critics = Critics::new(critic_memory, shape, &self.critics, [first, second])?;
        let mut backprop = Backprop { gradient, scratch };

        // Target policy smoothing: y = r + γ·min Q′(s′, π′(s′) + noise)
        let next = actor.forward(
            activations,
            actor_state.target,
            shape.for_actor(actor_input, batch.next_observations),
        )?;
        noisy_actions(actions, next.output(), config.target_noise, config.target_noise_clip, rng);
        critics.min_target_q(values, batch.next_observations, actions)?;
        let fit = TdFit::new(fit, &drawn, values, config.gamma, penalty_for(replay, T::TWO))?;
        let mut losses = Td3Losses {
            critic: critics.update(batch, replay, fit, &mut backprop, &config.optimizer)?,
            actor: None,
        };

        // The delayed policy update.
        if is_policy_update {
            let pass = actor.forward(
                activations,
                actor_state.weights,
                shape.for_actor(actor_input, batch.observations),
            )?;
            math::tanh(actions, pass.output())?;
            let loss = critics.actor_loss(
                action_grad,
                batch.observations,
                actions,
                Objective::FirstQ,
                backprop.scratch,
            )?;
            math::tanh_backward_in_place(action_grad, actions)?;
            let gradient = backprop.run(&pass, action_grad)?;
            if make_moderate(gradient).is_ok() {
                actor_state.step(gradient, &config.optimizer);
                losses.actor = Some(loss);
            }
            actor_state.update_target(config.tau)?;
            critics.update_targets(config.tau)?;
        }
        self.model.count_update();
        Ok(losses)
    }

    /// The actor alone, as it is now.
    pub fn policy(&self) -> Result<Policy<'_, T, Continuous<'_, T>>, Error> {
        self.model.policy(Continuous::Squashed(self.bounds))
    }

    super::model_accessors!();

    const fn scratch_lens(shape: &Shape<'_>) -> Scratch<usize> {
        let (actor, actions) = (shape.actor(shape.actions), area(shape.batch, shape.actions));
        let (gradient, scratch) = Critics::<T>::backprop_lens(shape, &actor);
        Scratch {
            batch: Batch::<T>::memory_len(shape.replay(shape.batch)),
            actor_input: shape.actor_input_len(),
            activations: actor.activation_len(shape.batch),
            actions,
            critic_memory: Critics::<T>::memory_len(shape),
            fit: TdFit::<T>::memory_len(shape.batch),
            values: shape.batch,
            action_grad: actions,
            gradient,
            scratch,
        }
    }
}

const fn parts<'a>(shape: &Shape<'a>) -> Parts<'a> {
    let critic = Part::WithTarget(shape.q_function());
    [Part::WithTarget(shape.actor(shape.actions)), critic, critic, Part::UNUSED]
}

/// Squashes the actor's outputs and adds clipped normal noise, staying within ±1.
fn noisy_actions<T: Real>(
    actions: &mut [T],
    outputs: &[T],
    deviation: T,
    clip: T,
    rng: &mut impl Rng,
) {
    random::fill_normal(actions, rng);
    simd::sweep_costly(
        [actions],
        (outputs, deviation, clip),
        formula!(|[noise], output, deviation, clip| {
            [(tanh(output) + (noise * deviation).at_least(-clip).at_most(clip))
                .at_least(-V::one())
                .at_most(V::one())]
        }),
    );
}
