//! Loading and exporting the `policy.state_dict()` of Stable-Baselines3's `MlpPolicy`.
//!
//! A state dict holds neither the activation, nor the action bounds, nor the normaliser. This crate's
//! exports and Python's `policy_kernels.sb3` note them in the metadata, for [`StateDict::open`]. For any
//! other file, each is an argument with no default, since a wrong guess acts wrongly in silence.

mod actor;
mod export;
mod names;
mod settings;

use actor::ActorKind;
use names::{LOG_STD, TARGETS, WEIGHTS, first_under, for_each_slot};
pub use settings::Normalization;
use settings::{ALGORITHM, BOUNDS, LOG_TEMPERATURE, check_bounds};

use crate::error::{Domain, check_len};
use crate::formats::safetensors::{Cause, Error, File};
use crate::formats::state_dict::keys;
use crate::formats::state_dict::naming::{Slots, Widths, check_slots};
use crate::formats::state_dict::notes::{ACTIVATION, Notes};
use crate::learn::{Algorithm, Model, Shape};
use crate::learners::part::{Place, place_target};
use crate::linalg::Activation;
use crate::nn::Mlp;
use crate::normalizer::{Config, Scaling};
use crate::policy::{Bounds, Continuous, Discrete, Head, Policy};
use crate::{Real, memory};

/// A file of SB3 weights, with how they were trained.
#[derive(Clone, Debug)]
pub struct StateDict<'a, T> {
    file: File<'a>,
    algorithm: Algorithm,
    activation: Activation,
    normalization: Normalization<'a, T>,
    bounds: Option<Bounds<'a, T>>,
    kind: ActorKind<T>,
    actor: Widths,
    /// A file may hold only the actor.
    critic: Result<Widths, Error>,
}

impl<'a, T: Real> StateDict<'a, T> {
    /// The memory that [`open`](Self::open) needs for a policy of these sizes.
    #[must_use]
    pub const fn memory_len(observations: usize, actions: usize) -> usize {
        memory::area(2, memory::sum(&[observations, actions, 1]))
    }

    /// The memory that [`open`](Self::open) needs for this file.
    pub fn memory_len_for(file: File<'a>) -> Result<usize, Error> {
        let saved = Self::as_noted(file)?;
        Ok(Self::memory_len(saved.actor().inputs, saved.actions()))
    }

    /// Opens a file that notes how it was trained, as those of [`Model::state_dict`] and
    /// Python's `policy_kernels.sb3` do. The bounds and the normaliser's statistics go into `memory`.
    pub fn open(file: File<'a>, memory: &'a mut [T]) -> Result<Self, Error> {
        let mut saved = Self::as_noted(file)?;
        let (inputs, actions) = (saved.actor().inputs, saved.actions());
        let [statistics, bounds] = memory::split(
            "memory",
            memory,
            [Self::memory_len(inputs, 0), memory::area(2, actions)],
        )?;
        saved.bounds = settings::read_bounds(Notes(&file), bounds, actions)?;
        saved.set_normalization(Normalization::read(Notes(&file), statistics, inputs)?)?;
        Ok(saved)
    }

    /// Opens any state dict, with what you know of how it was trained. Unless told otherwise, SB3 uses
    /// [`Algorithm::sb3_activation`]. If the file notes something else, that is an error.
    pub fn new(
        file: File<'a>,
        algorithm: Algorithm,
        activation: Activation,
        normalization: Normalization<'a, T>,
    ) -> Result<Self, Error> {
        let mut saved = Self::unnormalized(file, algorithm, activation)?;
        saved.set_normalization(normalization)?;
        Ok(saved)
    }

    fn as_noted(file: File<'a>) -> Result<Self, Error> {
        let algorithms = [Algorithm::Sac, Algorithm::Td3, Algorithm::Dqn, Algorithm::Ppo];
        let algorithm = Notes(&file).choice(ALGORITHM, &algorithms, Algorithm::name)?;
        Self::unnormalized(file, algorithm, Notes(&file).activation()?)
    }

    fn unnormalized(
        file: File<'a>,
        algorithm: Algorithm,
        activation: Activation,
    ) -> Result<Self, Error> {
        names::check_kind(&file, algorithm)?;
        Notes(&file).check(ALGORITHM, algorithm.name())?;
        Notes(&file).check(ACTIVATION, activation.name())?;
        let kind = ActorKind::find(&file, algorithm)?;
        Ok(Self {
            file,
            algorithm,
            activation,
            normalization: Normalization::None,
            bounds: None,
            kind,
            actor: Widths::alternating(&file, kind.naming)?,
            critic: Widths::alternating(&file, names::naming(algorithm, 1, WEIGHTS)),
        })
    }

    fn set_normalization(&mut self, normalization: Normalization<'a, T>) -> Result<(), Error> {
        if let Normalization::VecNormalize { config, observations, returns } = normalization {
            config.check()?;
            observations.check(self.actor().inputs)?;
            returns.check(1)?;
        }
        self.normalization = normalization;
        normalization.check_for_acting(self.notes())
    }

    /// The kind of learner that it came from.
    #[must_use]
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The shape of the network that picks actions.
    #[must_use]
    pub fn actor(&self) -> Mlp<'_> {
        self.actor.mlp(self.activation)
    }

    /// The number of values in a continuous action, or the number of discrete actions.
    #[must_use]
    pub fn actions(&self) -> usize {
        self.actor().outputs / self.kind.naming.heads.len().max(1)
    }

    /// Whether its actions are indices.
    #[must_use]
    pub fn is_discrete(&self) -> bool {
        self.kind.is_discrete
    }

    /// The bounds of a continuous action, as [`open`](Self::open) read them.
    pub fn bounds(&self) -> Result<Bounds<'a, T>, Error> {
        self.check_discrete(false)?;
        self.bounds.ok_or_else(|| match self.notes().text(BOUNDS[0]) {
            Some(_) => Cause::Unsupported("reading the bounds without StateDict::open").into(),
            None => Cause::NotNoted(BOUNDS[0]).into(),
        })
    }

    /// The shape of a learner that can [`load`](Self::load) it.
    pub fn shape(&self, batch: usize) -> Result<Shape<'_>, Error> {
        let (actor, critic) = (self.actor(), self.learnable_critic()?);
        let shape = Shape::new(actor.inputs, self.actions(), actor.hidden, batch);
        Ok(Shape { critic: critic.hidden, ..shape })
    }

    /// Loads every network and the normaliser into a learner, and resets its optimizers and counters.
    /// SAC takes the temperature that the file notes. Without a note, it keeps one that you chose, and
    /// otherwise its first updates estimate the one that suits the actor.
    pub fn load(&self, model: &mut Model<'_, T>) -> Result<(), Error> {
        let (algorithm, parts) = (self.algorithm, model.parts);
        if model.algorithm != algorithm {
            let (expected, found) = (model.algorithm.name(), algorithm.name());
            return Err(Cause::Algorithm { expected, found }.into());
        }
        self.learnable_critic()?;
        self.check_discrete(model.bounds.is_none())?;
        if !export::all_use(&parts, self.activation) {
            return Err(Cause::Mismatch(ACTIVATION).into());
        }
        let both: Slots<'_> = &|visit| {
            [WEIGHTS, TARGETS]
                .into_iter()
                .try_for_each(|region| for_each_slot(algorithm, &parts, region, visit))
        };
        check_slots::<T>(&self.file, both, &|_| true)?;
        for (part, mlp) in
            parts.iter().enumerate().filter_map(|(index, part)| Some((index, part.network()?)))
        {
            names::naming(algorithm, part, WEIGHTS).check_gain::<T>(&mlp, &self.file)?;
        }
        model.normalizer().check_widths()?;
        check_bounds(self.notes(), model.bounds)?;
        self.normalization.check_for_learning(self.notes())?;
        let log_temperature = self.log_temperature()?;

        let was_lacking = model.lacks_temperature;
        model.restart();
        for_each_slot(algorithm, &parts, WEIGHTS, &mut |slot| {
            slot.read(model.parameters_mut(), &self.file)
        })?;
        for_each_slot(algorithm, &parts, TARGETS, &mut |slot| {
            let Place::Target(start) = place_target(&parts, slot.range.start) else {
                return Ok(());
            };
            slot.moved_to(start).read(model.targets, &self.file)
        })?;
        model.load_temperature(log_temperature, was_lacking);
        let normalizer = model.normalizer_mut();
        let raw_limit = normalizer.config.raw_limit;
        normalizer.config = Config { raw_limit, ..self.normalization.config() };
        normalizer.end_episode();
        if let Normalization::VecNormalize { observations, returns, .. } = self.normalization {
            normalizer.observations.set(observations)?;
            normalizer.returns.set(returns)?;
        }
        Ok(())
    }

    /// Loads only the actor, into `weights` of [`actor().parameter_len()`](Mlp::parameter_len).
    pub fn policy<'p>(
        &'p self,
        weights: &'p mut [T],
        bounds: Bounds<'p, T>,
    ) -> Result<Policy<'p, T, Continuous<'p, T>>, Error> {
        self.check_discrete(false)?;
        check_len("bounds", bounds.low(), self.actions())?;
        check_bounds(self.notes(), Some(bounds))?;
        let actions = match self.kind.is_squashed {
            true => Continuous::Squashed(bounds),
            false => Continuous::Clipped(bounds),
        };
        let policy = self.load_actor(weights, actions)?;
        Ok(self.kind.mean_limit.map_or(Ok(policy), |limit| policy.with_mean_limit(limit))?)
    }

    /// Loads only an actor with discrete actions, into `weights` of
    /// [`actor().parameter_len()`](Mlp::parameter_len).
    pub fn discrete_policy<'p>(
        &'p self,
        weights: &'p mut [T],
    ) -> Result<Policy<'p, T, Discrete>, Error> {
        self.check_discrete(true)?;
        check_bounds::<T>(self.notes(), None)?;
        self.load_actor(weights, Discrete)
    }

    fn load_actor<'p, A: Copy + Into<Head<'p, T>>>(
        &'p self,
        weights: &'p mut [T],
        actions: A,
    ) -> Result<Policy<'p, T, A>, Error> {
        self.actor().network().check(weights)?;
        actions.into().check(self.actor().outputs)?;
        if let (Some(log_std), false) = (keys::find(&self.file, LOG_STD)?, self.kind.uses_sde) {
            log_std.with_shape(&[self.actions()])?;
        }
        let slots: Slots<'_> = &|visit| self.kind.naming.for_each_slot(&self.actor(), 0, visit);
        check_slots::<T>(&self.file, slots, &|key| !names::is_for_training(self.algorithm, key))?;
        let scaling = match self.normalization {
            Normalization::None => None,
            Normalization::VecNormalize { config, observations, .. } => {
                Scaling::new(observations, &config)?
            }
        };
        slots(&mut |slot| slot.read(weights, &self.file))?;
        Ok(Policy::new(self.actor(), weights, actions, scaling)?)
    }

    /// The critic's shape, or why no learner here can go on from this file.
    fn learnable_critic(&self) -> Result<Mlp<'_>, Error> {
        let refuse = |structure| Err(Cause::Unsupported(structure).into());
        if self.kind.uses_sde {
            return refuse("learning with gSDE (use_sde=True); the policy can be loaded to act");
        }
        let critic = self.critic.as_ref().map_err(Error::clone)?.mlp(self.activation);
        if matches!(self.algorithm, Algorithm::Sac | Algorithm::Td3) {
            let has = |module| first_under(&self.file, module).is_some();
            if critic.outputs != 1 {
                return refuse(
                    "learning with TQC's quantile critics; the policy can be loaded to act",
                );
            }
            if !has("critic.qf1.") || has("critic.qf2.") {
                return refuse(
                    "learning with n_critics other than 2, as in DDPG; the policy can be loaded to act",
                );
            }
        }
        Ok(critic)
    }

    /// SAC's `log α`, if the file notes it.
    fn log_temperature(&self) -> Result<Option<T>, Error> {
        let is_sound = |log: T| Domain::Moderate.contains(log) && log.exp().is_finite();
        match self.notes().number(LOG_TEMPERATURE)? {
            Some(noted) if self.algorithm != Algorithm::Sac || !is_sound(noted) => {
                Err(Cause::BadNote(LOG_TEMPERATURE).into())
            }
            noted => Ok(noted),
        }
    }

    fn check_discrete(&self, expected: bool) -> Result<(), Error> {
        match self.kind.is_discrete == expected {
            true => Ok(()),
            false => Err(Cause::Mismatch("kind of action").into()),
        }
    }

    fn notes(&self) -> Notes<'_, 'a> {
        Notes(&self.file)
    }
}

impl Algorithm {
    /// The activation that SB3 uses unless `policy_kwargs` names another: tanh for PPO, else ReLU.
    #[must_use]
    pub fn sb3_activation(self) -> Activation {
        if self == Self::Ppo { Activation::Tanh } else { Activation::Relu }
    }
}
