//! Twin Delayed DDPG (Fujimoto et al., 2018).

mod anchor;
mod update;

pub(super) use anchor::Anchor;
use rand_core::Rng;
use update::{Plans, Progress};

use super::part::{Part, Parts};
use super::{Algorithm, Model, Shape, exploration};
use crate::error::{Domain, check_at_least, check_len};
use crate::nn::AdamConfig;
use crate::policy::{Bounds, Continuous, Policy};
use crate::replay::{Experience, Transition};
use crate::{Error, Real};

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
    pub(super) model: Model<'a, T>,
    pub(super) anchor: Option<Anchor<T>>,
    /// The root mean square of the critic's slope at the actor's last step, for the anchor.
    slope: T,
    scratch: &'a mut [T],
    plans: Plans<'a>,
    /// The settings that the update under way began with, and how far it has come.
    progress: (Td3Config<T>, Progress<T>),
}

impl<'a, T: Real> Td3<'a, T> {
    /// The memory needed for a learner of this shape.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        Self::anchored_len(shape, 0)
    }

    pub(super) const fn anchored_len(shape: &Shape<'_>, kept: usize) -> usize {
        Model::<T>::learner_len(shape, &parts(shape, kept), Plans::scratch(shape, kept > 0).len())
    }

    /// A learner with freshly drawn weights.
    #[inline]
    pub fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        config: Td3Config<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        Self::anchored(memory, shape, bounds, (config, 0), rng)
    }

    /// A learner that also keeps so many numbers. If there are any, it serves an adapter, and the first of
    /// them are the weights of its [`Anchor`].
    // Out of line, so that its temporaries do not stay in the caller's stack frame.
    #[inline(never)]
    pub(super) fn anchored(
        memory: &'a mut [T],
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        (config, kept): (Td3Config<T>, usize),
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        bounds.check_finite()?;
        let algorithm = if kept > 0 { Algorithm::Adapter } else { Algorithm::Td3 };
        let (parts, len) = (parts(&shape, kept), Plans::scratch(&shape, kept > 0).len());
        let (model, scratch) =
            Model::new(memory, algorithm, &shape, parts, Some(bounds), len, rng)?;
        let (plans, progress) = (Plans::new(&shape, kept > 0)?, (config, Progress::default()));
        let (anchor, slope) = (None, T::ZERO);
        Ok(Self { config, shape, bounds, model, anchor, slope, scratch, plans, progress })
    }

    /// Writes the action to take when not exploring.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        let observation = self.model.visible(observation);
        let (policy, scratch) = self.model.actor(Continuous::Squashed(self.bounds))?;
        policy.act(action, observation, scratch)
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
        let ((outputs, _), _) = self.model.look(observation)?;
        exploration::noisy(action, outputs, self.config.exploration_noise, self.bounds, rng);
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

    /// The actor alone, as it is now.
    pub fn policy(&self) -> Result<Policy<'_, T, Continuous<'_, T>>, Error> {
        self.model.policy(Continuous::Squashed(self.bounds))
    }

    super::model_accessors!();
}

const fn parts<'a>(shape: &Shape<'a>, kept: usize) -> Parts<'a> {
    let critic = Part::WithTarget(shape.q_function());
    [Part::WithTarget(shape.actor(shape.actions)), critic, critic, Part::Kept(kept)]
}
