//! Double DQN (van Hasselt et al., 2016).

use rand_core::Rng;

use super::part::{Backprop, Part, Parts, make_moderate};
use super::td_fit::TdFit;
use super::{Algorithm, Model, Shape};
use crate::error::{Domain, check_at_least, require};
use crate::memory::{self, Rows, area};
use crate::nn::{AdamConfig, Penalty, Plan, clip_gradient_norm};
use crate::policy::{Discrete, Policy};
use crate::replay::{Batch, Experience, Transition};
use crate::{Error, Real, random};

/// DQN's settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DqnConfig<T> {
    /// The discount, 0.99 by default.
    pub gamma: T,
    /// How far the target moves when it does, 0.005 by default. At 1 it is a copy.
    pub tau: T,
    /// The target moves once in this many updates, 1 by default.
    pub target_interval: u32,
    /// Its rate is 1e-4 by default.
    pub optimizer: AdamConfig<T>,
    /// The bound on the gradient's norm, 10 by default.
    pub max_gradient_norm: T,
    /// Advantage learning (Bellemare et al., 2016): each target falls by this share of how much worse
    /// its action is than the best. That keeps the best policy, and widens the gaps between actions'
    /// values beyond the network's errors. It is 0 by default, and at most 0.5, beyond which
    /// the values grow unsteady.
    pub gap_widening: T,
}

impl<T: Real> Default for DqnConfig<T> {
    fn default() -> Self {
        Self {
            gamma: T::of(0.99),
            tau: T::of(0.005),
            target_interval: 1,
            optimizer: AdamConfig::new(T::of(1e-4)),
            max_gradient_norm: T::of(10.0),
            gap_widening: T::ZERO,
        }
    }
}

impl<T: Real> DqnConfig<T> {
    /// Refuses settings that an update would refuse.
    pub fn check(&self) -> Result<(), Error> {
        Domain::Unit.check("gamma", self.gamma)?;
        Domain::Unit.check("tau", self.tau)?;
        check_at_least("target_interval", self.target_interval as usize, 1)?;
        Domain::Positive.check("max_gradient_norm", self.max_gradient_norm)?;
        let is_steady = (T::ZERO..=T::of(0.5)).contains(&self.gap_widening);
        require(is_steady, "gap_widening", "expected 0 to 0.5")?;
        self.optimizer.check_stable()
    }
}

/// What one update of [`Dqn`] measured.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct DqnLosses<T> {
    /// The mean Huber loss of the chosen actions' values.
    pub value: T,
    /// The gradient's norm, before clipping.
    pub gradient_norm: T,
}

/// Double DQN, for discrete actions.
///
/// Its one network has the shape's `actor` layers, and an output for each action. Its replay buffer
/// has the shape [`Shape::discrete_replay`].
#[derive(Debug)]
pub struct Dqn<'a, T> {
    /// May change between updates.
    pub config: DqnConfig<T>,
    shape: Shape<'a>,
    model: Model<'a, T>,
    scratch: &'a mut [T],
    lens: Scratch<usize>,
    q: Plan<'a>,
}

memory::layout! {
    /// What one update works in.
    aligned struct Scratch { batch, activations, fit, best, values, output_grad, gradient, scratch }
}

impl<'a, T: Real> Dqn<'a, T> {
    /// The memory needed for a learner of this shape.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        Model::<T>::learner_len(shape, &parts(shape), Self::scratch_lens(shape).len())
    }

    /// A learner with freshly drawn weights.
    pub fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        config: DqnConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        require(shape.privileged == 0, "privileged", "DQN has no critic apart from its actor")?;
        let lens = Self::scratch_lens(&shape);
        let (model, scratch) =
            Model::new(memory, Algorithm::Dqn, &shape, parts(&shape), None, lens.len(), rng)?;
        Ok(Self {
            config,
            shape,
            model,
            scratch,
            lens,
            q: shape.actor(shape.actions).network().plan()?,
        })
    }

    /// The action of greatest value.
    pub fn act(&mut self, observation: &[T]) -> Result<usize, Error> {
        self.model.actor(Discrete)?.act(observation, self.scratch)
    }

    /// That action, or with probability `epsilon` a random one.
    pub fn explore(
        &mut self,
        observation: &[T],
        epsilon: T,
        rng: &mut impl Rng,
    ) -> Result<usize, Error> {
        Domain::Unit.check("epsilon", epsilon)?;
        let best = self.act(observation)?;
        Ok(if random::unit::<T>(rng) < epsilon {
            random::index(self.shape.actions, rng)
        } else {
            best
        })
    }

    /// Puts a transition in `replay`, and shows it to the normaliser.
    pub fn store(
        &mut self,
        replay: &mut impl Experience<T>,
        transition: Transition<'_, T>,
    ) -> Result<(), Error> {
        self.model.store(replay, transition)
    }

    /// Draws a batch and steps the network. When it is its turn, the target follows.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<DqnLosses<T>, Error> {
        self.config.check()?;
        let (shape, config, q) = (&self.shape, self.config, &self.q);
        let Scratch { batch, activations, fit, best, values, output_grad, gradient, scratch } =
            self.lens.carve(self.scratch)?;
        let drawn =
            self.model.draw_batch(batch, shape.discrete_replay(shape.batch), replay, rng)?;
        let batch = &drawn.batch;
        let is_target_update = self.model.is_due(config.target_interval);
        let [mut network, ..] = self.model.split();

        // y = r + γ·Q′(s′, argmax Q(s′, ·))
        let next = q.forward(activations, network.weights, batch.next_observations)?.output();
        best.iter_mut()
            .zip(next.rows(shape.actions))
            .for_each(|(best, row)| *best = T::from_count(Discrete::best(row)));
        Discrete::pick(
            values,
            q.forward(activations, network.target, batch.next_observations)?.output(),
            best,
        );
        let mut fit = TdFit::new(fit, &drawn, values, config.gamma, Penalty::huber(T::ONE))?;

        let pass = q.forward(activations, network.weights, batch.observations)?;
        Discrete::pick(values, pass.output(), batch.actions);
        if config.gap_widening > T::ZERO {
            let rows = values.iter().zip(pass.output().rows(shape.actions));
            for (target, (&value, row)) in fit.targets.iter_mut().zip(rows) {
                let most = row.iter().fold(value, |most, &other| most.at_least(other));
                *target -= config.gap_widening * (most - value);
            }
        }
        let (loss, value_grad) = fit.loss(values)?;
        for (row, (action, &grad)) in
            output_grad.rows_mut(shape.actions).zip(batch.actions.iter().zip(value_grad))
        {
            row.iter_mut().enumerate().for_each(|(column, cell)| {
                *cell = if column == action.to_count() { grad } else { T::ZERO }
            });
        }
        let mut backprop = Backprop { gradient, scratch };
        let gradient = backprop.run(&pass, output_grad)?;
        let gradient_norm = clip_gradient_norm(gradient, config.max_gradient_norm)?;
        make_moderate(gradient)?;

        fit.report(replay)?;
        network.step(gradient, &config.optimizer);
        if is_target_update {
            network.update_target(config.tau)?;
        }
        self.model.count_update();
        Ok(DqnLosses { value: loss, gradient_norm })
    }

    /// The network alone, as it is now.
    pub fn policy(&self) -> Result<Policy<'_, T, Discrete>, Error> {
        self.model.policy(Discrete)
    }

    super::model_accessors!();

    const fn scratch_lens(shape: &Shape<'_>) -> Scratch<usize> {
        let (q, batch) = (shape.actor(shape.actions), shape.batch);
        Scratch {
            batch: Batch::<T>::memory_len(shape.discrete_replay(batch)),
            activations: q.activation_len(batch),
            fit: TdFit::<T>::memory_len(batch),
            best: batch,
            values: batch,
            output_grad: area(batch, shape.actions),
            gradient: q.trainable_len(),
            scratch: q.scratch_len(batch),
        }
    }
}

const fn parts<'a>(shape: &Shape<'a>) -> Parts<'a> {
    [Part::WithTarget(shape.actor(shape.actions)), Part::UNUSED, Part::UNUSED, Part::UNUSED]
}
