//! Soft Actor-Critic (Haarnoja et al., 2018), with a learned temperature.

mod actor;
mod temperature;
mod update;

use rand_core::Rng;
use update::{Plans, Progress};

use super::part::{Part, Parts};
use super::{Algorithm, Model, Shape, exploration};
use crate::error::{Domain, check_len};
use crate::memory::{DebugUnwrap, area};
use crate::nn::{AdamConfig, Mlp};
use crate::policy::{Bounds, Continuous, Policy};
use crate::replay::{Experience, Transition};
use crate::{Error, Real};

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
    plans: Plans<'a>,
    /// The settings that the update under way began with, and how far it has come.
    progress: (SacConfig<T>, Progress<T>),
}

impl<'a, T: Real> Sac<'a, T> {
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
        bounds: Bounds<'a, T>,
        config: SacConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        bounds.check_finite()?;
        let (parts, len) = (parts(&shape), Plans::scratch(&shape).len());
        let (mut model, scratch) =
            Model::new(memory, Algorithm::Sac, &shape, parts, Some(bounds), len, rng)?;
        let (started_from, plans) = (config.initial_temperature, Plans::new(&shape)?);
        let progress = (config, Progress::default());
        // Not through `set_temperature`, which would need a second copy of the learner on the stack.
        let [.., log_alpha] = model.split();
        log_alpha.weights.fill(started_from.ln());
        Ok(Self { config, shape, bounds, model, started_from, scratch, plans, progress })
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
        let observation = self.model.visible(observation);
        let (policy, scratch) = self.model.actor(Continuous::Squashed(self.bounds))?;
        policy.act(action, observation, scratch)
    }

    /// Writes an action drawn from the policy, as for training.
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        check_len("action", action, self.shape.actions)?;
        let (outputs, _) = self.model.look(observation)?;
        exploration::squashed_gaussian(action, outputs, self.bounds, rng)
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
}

const fn actor<'a>(shape: &Shape<'a>) -> Mlp<'a> {
    shape.actor(area(2, shape.actions))
}

const fn parts<'a>(shape: &Shape<'a>) -> Parts<'a> {
    let critic = Part::WithTarget(shape.q_function());
    [Part::Network(actor(shape)), critic, critic, Part::Vector(1)]
}
