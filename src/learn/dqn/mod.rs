//! Double DQN (van Hasselt et al., 2016).

mod update;

use rand_core::Rng;
use update::{Plans, Progress};

use super::part::{Part, Parts};
use super::{Algorithm, Model, Shape, exploration};
use crate::error::{Domain, check_at_least, require};
use crate::nn::AdamConfig;
use crate::policy::{Discrete, Policy};
use crate::replay::{Experience, Transition};
use crate::{Error, Real};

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
    plans: Plans<'a>,
    /// The settings that the update under way began with, and how far it has come.
    progress: (DqnConfig<T>, Progress<T>),
}

impl<'a, T: Real> Dqn<'a, T> {
    /// The memory needed for a learner of this shape.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        Model::<T>::learner_len(shape, &parts(shape), Plans::scratch(shape).len())
    }

    /// A learner with freshly drawn weights.
    // Out of line, so that its temporaries do not stay in the caller's stack frame.
    #[inline(never)]
    pub fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        config: DqnConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        require(shape.privileged == 0, "privileged", "DQN has no critic apart from its actor")?;
        let (parts, len) = (parts(&shape), Plans::scratch(&shape).len());
        let (model, scratch) = Model::new(memory, Algorithm::Dqn, &shape, parts, None, len, rng)?;
        let (plans, progress) = (Plans::new(&shape)?, (config, Progress::default()));
        Ok(Self { config, shape, model, scratch, plans, progress })
    }

    /// The action of greatest value.
    pub fn act(&mut self, observation: &[T]) -> Result<usize, Error> {
        let (policy, scratch) = self.model.actor(Discrete)?;
        policy.act(observation, scratch)
    }

    /// That action, or with probability `epsilon` a random one.
    pub fn explore(
        &mut self,
        observation: &[T],
        epsilon: T,
        rng: &mut impl Rng,
    ) -> Result<usize, Error> {
        let ((values, _), _) = self.model.look(observation)?;
        exploration::epsilon_greedy(values, epsilon, rng)
    }

    /// Puts a transition in `replay`, and shows it to the normaliser.
    pub fn store(
        &mut self,
        replay: &mut impl Experience<T>,
        transition: Transition<'_, T>,
    ) -> Result<(), Error> {
        self.model.store(replay, transition)
    }

    /// The network alone, as it is now.
    pub fn policy(&self) -> Result<Policy<'_, T, Discrete>, Error> {
        self.model.policy(Discrete)
    }

    super::model_accessors!();
}

const fn parts<'a>(shape: &Shape<'a>) -> Parts<'a> {
    [Part::WithTarget(shape.actor(shape.actions)), Part::UNUSED, Part::UNUSED, Part::UNUSED]
}
