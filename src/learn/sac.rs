//! Soft Actor-Critic (Haarnoja et al., 2018), with a learned temperature.

use rand_core::Rng;

use super::critics::{CriticPlan, Critics, Objective};
use super::part::{Backprop, Part, Parts, make_moderate};
use super::squashed_actor::SquashedActor;
use super::td_fit::{TdFit, penalty_for};
use super::{Algorithm, Model, Shape, temperature};
use crate::error::{Domain, check_len};
use crate::memory::{self, DebugUnwrap, area};
use crate::nn::{AdamConfig, Mlp, SquashedGaussian};
use crate::policy::{Bounds, Continuous, Policy};
use crate::replay::{Batch, Experience, Transition};
use crate::simd::{self, formula};
use crate::{Error, Real, random};

/// SAC's settings. The defaults are those of Stable-Baselines3.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SacConfig<T> {
    /// The discount, 0.99 by default.
    pub gamma: T,
    /// How far the target critics move in an update, 0.005 by default.
    pub tau: T,
    /// For the actor, the critics and the temperature. Its rate is 3e-4 by default.
    pub optimizer: AdamConfig<T>,
    /// The weight of entropy, α, at the start. It is 1 by default. If you change it later, the next
    /// update starts α again from the new value.
    pub initial_temperature: T,
    /// Whether α steers to the target entropy, as by default. Otherwise it is held where it is,
    /// or for networks that were loaded without one, where it is first estimated to be.
    pub learn_temperature: bool,
    /// The entropy that the temperature steers to. `None` means minus the number of action values.
    pub target_entropy: Option<T>,
}

impl<T: Real> Default for SacConfig<T> {
    fn default() -> Self {
        Self {
            gamma: T::of(0.99),
            tau: T::of(0.005),
            optimizer: AdamConfig::new(T::of(3e-4)),
            initial_temperature: T::ONE,
            learn_temperature: true,
            target_entropy: None,
        }
    }
}

impl<T: Real> SacConfig<T> {
    /// Refuses settings that an update would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Unit.check("tau", self.tau)?;
        temperature::check("initial_temperature", self.initial_temperature)?;
        Domain::Moderate.check("target_entropy", self.target_entropy.unwrap_or(T::ZERO))?;
        self.optimizer.check_stable()
    }
}

/// What one update of [`Sac`] measured.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct SacLosses<T> {
    /// The mean of the two critics' squared errors.
    pub critic: T,
    /// `mean(α·log π − Q)`. `None` if its gradient overflowed, and only the critics moved.
    pub actor: Option<T>,
    /// `−log α·(mean(log π) + target entropy)`
    pub temperature: T,
    /// The temperature α that the update used.
    pub alpha: T,
    /// `−mean(log π)`
    pub entropy: T,
}

/// Soft Actor-Critic, for continuous actions.
///
/// Its [weights](Model::weights) are the actor's, each critic's, and `log α`. The actor's outputs are
/// the action's means, then its log standard deviations.
#[derive(Debug)]
pub struct Sac<'a, T> {
    /// May change between updates.
    pub config: SacConfig<T>,
    shape: Shape<'a>,
    bounds: Bounds<'a, T>,
    model: Model<'a, T>,
    /// The `initial_temperature` that α last started from.
    started_from: T,
    scratch: &'a mut [T],
    lens: Scratch<usize>,
    actor: SquashedActor<'a>,
    critics: CriticPlan<'a>,
}

memory::layout! {
    /// What one update works in.
    aligned struct Scratch { batch, actor_input, actor_memory, critic_memory, fit, values, action_grad, gradient, scratch }
}

impl<'a, T: Real> Sac<'a, T> {
    /// The memory needed for a learner of this shape.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        Model::<T>::learner_len(shape, &parts(shape), Self::scratch_lens(shape).len())
    }

    /// A learner with freshly drawn weights.
    pub fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        config: SacConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        bounds.check_finite()?;
        let lens = Self::scratch_lens(&shape);
        let (model, scratch) = Model::new(
            memory,
            Algorithm::Sac,
            &shape,
            parts(&shape),
            Some(bounds),
            lens.len(),
            rng,
        )?;
        let started_from = config.initial_temperature;
        let mut sac = Self {
            config,
            shape,
            bounds,
            model,
            started_from,
            scratch,
            lens,
            actor: SquashedActor::new(&actor(&shape), shape.batch)?,
            critics: CriticPlan::new(&shape)?,
        };
        sac.set_temperature(started_from)?;
        Ok(sac)
    }

    /// The weight of entropy, α.
    pub fn temperature(&self) -> T {
        if self.has_new_start() {
            return self.config.initial_temperature;
        }
        temperature::bounded(self.model.parameters().last().copied().debug_unwrap()).exp()
    }

    /// Sets α, from 1e-8 to 1e8. To hold it there, switch `config.learn_temperature` off.
    pub fn set_temperature(&mut self, alpha: T) -> Result<(), Error> {
        temperature::check("temperature", alpha)?;
        let [.., log_alpha] = self.model.split();
        log_alpha.weights.fill(alpha.ln());
        log_alpha.moments.fill(T::ZERO);
        *log_alpha.steps = 0;
        (self.started_from, self.model.lacks_temperature) =
            (self.config.initial_temperature, false);
        Ok(())
    }

    /// Writes the action to take when not exploring.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        self.model.actor(Continuous::Squashed(self.bounds))?.act(
            action,
            self.shape.visible(observation),
            self.scratch,
        )
    }

    /// Writes an action drawn from the policy, as for training.
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        check_len("action", action, self.shape.actions)?;
        let (spare, scratch) = self.scratch.split_at_mut_checked(2 * action.len()).debug_unwrap();
        let (noise, log_probs) = spare.split_at_mut(spare.len() / 2);
        let outputs = self.model.actor(())?.outputs(self.shape.visible(observation), scratch)?;
        let (mean, log_std) = outputs.split_at(outputs.len() / 2);
        random::fill_normal(noise, rng);
        SquashedGaussian::new(mean, log_std, noise)?.sample(action, log_probs)?;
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

    /// Draws a batch, then steps the critics, the actor, the temperature and the targets.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<SacLosses<T>, Error> {
        self.config.check()?;
        self.apply_new_start();
        let SacConfig { gamma, tau, mut optimizer, learn_temperature, target_entropy, .. } =
            self.config;
        let shape = &self.shape;
        if self.model.warms_up {
            optimizer.learning_rate *= temperature::warm_up(self.model.updates);
        }
        let Scratch {
            batch,
            actor_input,
            actor_memory,
            critic_memory,
            fit,
            values,
            action_grad,
            gradient,
            scratch,
        } = self.lens.carve(self.scratch)?;
        let drawn = self.model.draw_batch(batch, shape.replay(shape.batch), replay, rng)?;
        let batch = &drawn.batch;
        let is_seeking = self.model.lacks_temperature;
        // Entropy that is worth more than any reward can be of no use, and only inflates the values.
        let alpha_ceiling = self.model.normalizer().guard.reward_reach();
        let [mut actor_state, first, second, mut alpha_state] = self.model.split();
        let mut critics = Critics::new(critic_memory, shape, &self.critics, [first, second])?;
        let mut backprop = Backprop { gradient, scratch };
        let log_alpha = temperature::bounded(alpha_state.weights.first().copied().debug_unwrap());
        let alpha = log_alpha.exp();

        // y = r + γ·(min Q′(s′, a′) − α·log π(a′|s′))
        let next = self.actor.sample(
            actor_memory,
            actor_state.weights,
            shape.for_actor(actor_input, batch.next_observations),
            rng,
        )?;
        critics.min_target_q(values, batch.next_observations, next.actions)?;
        simd::sweep(
            [&mut *values],
            (next.log_probs, alpha),
            formula!(|[q], log_prob, alpha| [log_prob.mul_add(-alpha, q)]),
        );
        let fit = TdFit::new(fit, &drawn, values, gamma, penalty_for(replay, T::ONE))?;
        let critic_loss = critics.update(batch, replay, fit, &mut backprop, &optimizer)?;

        // The actor minimises mean(α·log π(a|s) − min Q(s, a)).
        let rows = T::from_count(shape.batch);
        let mut sample = self.actor.sample(
            actor_memory,
            actor_state.weights,
            shape.for_actor(actor_input, batch.observations),
            rng,
        )?;
        let entropy = -simd::total(sample.log_probs) / rows;
        let actor_loss = critics.actor_loss(
            action_grad,
            batch.observations,
            sample.actions,
            Objective::MinQ,
            backprop.scratch,
        )? - alpha * entropy;
        let gradient = sample.backward(action_grad, alpha / rows, &mut backprop)?;
        let log_std_slope = sample.log_std_slope() / T::from_count(shape.actions);

        // α falls while the entropy is above its target.
        let surplus = entropy - target_entropy.unwrap_or(-T::from_count(shape.actions));
        let sound = make_moderate(gradient).is_ok() && Domain::Moderate.contains(surplus);
        alpha_state.weights.fill(log_alpha);
        if sound {
            actor_state.step(gradient, &optimizer);
        }
        if sound && is_seeking {
            alpha_state.weights.fill(temperature::seek(alpha, log_std_slope, &drawn).ln());
        } else if sound && learn_temperature && (alpha < alpha_ceiling || surplus > T::ZERO) {
            alpha_state.step(&[surplus], &optimizer);
        }
        critics.update_targets(tau)?;
        self.model.count_update();
        self.model.lacks_temperature &= self.model.updates < temperature::SEEKING_UPDATES;
        Ok(SacLosses {
            critic: critic_loss,
            actor: sound.then_some(actor_loss),
            temperature: log_alpha * surplus,
            alpha,
            entropy,
        })
    }

    /// The actor alone, as it is now.
    pub fn policy(&self) -> Result<Policy<'_, T, Continuous<'_, T>>, Error> {
        self.model.policy(Continuous::Squashed(self.bounds))
    }

    super::model_accessors!(apply_new_start);

    fn has_new_start(&self) -> bool {
        self.config.initial_temperature != self.started_from
    }

    fn apply_new_start(&mut self) {
        if self.has_new_start() {
            // A bad value waits in the settings, where `update` refuses it.
            let _ = self.set_temperature(self.config.initial_temperature);
        }
    }

    const fn scratch_lens(shape: &Shape<'_>) -> Scratch<usize> {
        let (gradient, scratch) = Critics::<T>::backprop_lens(shape, &actor(shape));
        Scratch {
            batch: Batch::<T>::memory_len(shape.replay(shape.batch)),
            actor_input: shape.actor_input_len(),
            actor_memory: SquashedActor::memory_len(&actor(shape), shape.batch),
            critic_memory: Critics::<T>::memory_len(shape),
            fit: TdFit::<T>::memory_len(shape.batch),
            values: shape.batch,
            action_grad: area(shape.batch, shape.actions),
            gradient,
            scratch,
        }
    }
}

const fn actor<'a>(shape: &Shape<'a>) -> Mlp<'a> {
    shape.actor(area(2, shape.actions))
}

const fn parts<'a>(shape: &Shape<'a>) -> Parts<'a> {
    let critic = Part::WithTarget(shape.q_function());
    [Part::Network(actor(shape)), critic, critic, Part::Vector(1)]
}
