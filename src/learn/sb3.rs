//! Loading and exporting the `policy.state_dict()` of Stable-Baselines3's `MlpPolicy`.
//!
//! Such a file holds neither the activation, nor the action bounds, nor the normaliser. A wrong guess
//! at any of them acts wrongly in silence, so each is an argument with no default.

use super::model::{Part, Parts};
use super::{Algorithm, Bounds, Continuous, Discrete, Model, Policy, Shape};
use crate::Real;
use crate::error::check_len;
use crate::linalg::Activation;
use crate::nn::Mlp;
use crate::nn::naming::{
    Naming, Slot, Slots, VisitSlot, WRITER, Widths, check_activation, check_note, check_slots,
};
use crate::normalizer::{self, Scaling, Statistics};
use crate::safetensors::{Cause, Document, Error, File, Visit, name};

/// What was done to observations and rewards when the policy was trained.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Normalization<'a, T> {
    /// Nothing: the environment was not wrapped in `VecNormalize`.
    None,
    /// The wrapper's state.
    VecNormalize {
        /// Its settings.
        config: normalizer::Config<T>,
        /// Its `obs_rms`.
        observations: Statistics<'a, T>,
        /// Its `ret_rms`.
        returns: Statistics<'a, T>,
    },
}

/// A file of SB3 weights, with what you know of how they were trained.
#[derive(Clone, Debug)]
pub struct StateDict<'a, T> {
    file: File<'a>,
    algorithm: Algorithm,
    activation: Activation,
    normalization: Normalization<'a, T>,
    actor: Widths,
    /// A file may hold only the actor.
    critic: Result<Widths, Error>,
}

impl<'a, T: Real> StateDict<'a, T> {
    /// Takes the depths and widths from the file. Unless told otherwise, SB3 uses
    /// [`Algorithm::sb3_activation`].
    pub fn new(
        file: File<'a>,
        algorithm: Algorithm,
        activation: Activation,
        normalization: Normalization<'a, T>,
    ) -> Result<Self, Error> {
        check_note(&file, "algorithm", algorithm.name())?;
        check_activation(&file, activation)?;
        check_note(&file, "normalization", normalization_note(&normalization.config()))?;
        let find = |part: usize| {
            let Naming { body, heads, .. } = algorithm.naming(part, WEIGHTS);
            Widths::find(&file, body, heads)
        };
        let (actor, critic) = (find(0)?, find(1));
        let saved = Self { file, algorithm, activation, normalization, actor, critic };
        if let Normalization::VecNormalize { config, observations, returns } = normalization {
            config.check()?;
            observations.check(saved.actor().inputs)?;
            returns.check(1)?;
        }
        Ok(saved)
    }

    /// The shape of the network that picks actions.
    pub fn actor(&self) -> Mlp<'_> {
        self.actor.mlp(self.activation)
    }

    /// The number of values in a continuous action, or the number of discrete actions.
    pub fn actions(&self) -> usize {
        self.actor().outputs / if self.algorithm == Algorithm::Sac { 2 } else { 1 }
    }

    /// Whether its actions are indices.
    pub fn is_discrete(&self) -> bool {
        self.algorithm == Algorithm::Dqn
            || (self.algorithm == Algorithm::Ppo && matches!(self.file.find(LOG_STD), Ok(None)))
    }

    /// The shape of a learner that can [`load`](Self::load) it.
    pub fn shape(&self, batch: usize) -> Result<Shape<'_>, Error> {
        let (actor, critic) =
            (self.actor(), self.critic.as_ref().map_err(Error::clone)?.mlp(self.activation));
        Ok(Shape {
            observations: actor.inputs,
            actions: self.actions(),
            actor: actor.hidden,
            critic: critic.hidden,
            batch,
        })
    }

    /// Loads every network and the normaliser into a learner, and resets its optimizers and counters.
    /// SAC's temperature is not in the file, and keeps its value.
    pub fn load(&self, model: &mut Model<'_, T>) -> Result<(), Error> {
        if model.algorithm != self.algorithm {
            return Err(Cause::Mismatch("algorithm").into());
        }
        if !all_use(&model.parts, self.activation) {
            return Err(Cause::Mismatch("activation").into());
        }
        let (algorithm, parts) = (self.algorithm, model.parts);
        let both: Slots<'_> = &|visit| {
            [WEIGHTS, TARGETS]
                .into_iter()
                .try_for_each(|region| for_each_slot(algorithm, &parts, region, visit))
        };
        check_slots::<T>(&self.file, both, &|_| true)?;

        model.restart();
        for_each_slot(algorithm, &parts, WEIGHTS, &mut |slot| {
            slot.read(model.weights, &self.file)
        })?;
        for_each_slot(algorithm, &parts, TARGETS, &mut |slot| {
            slot.read(model.targets, &self.file)
        })?;
        (model.normalizer.config, model.normalizer.discounted_return) =
            (self.normalization.config(), T::ZERO);
        if let Normalization::VecNormalize { observations, returns, .. } = self.normalization {
            model.normalizer.observations.set(observations)?;
            model.normalizer.returns.set(returns)?;
        }
        Ok(())
    }

    /// Loads only the actor, into `weights` of [`actor().parameter_len()`](Mlp::parameter_len).
    pub fn policy<'p>(
        &'p self,
        weights: &'p mut [T],
        bounds: Bounds<'p, T>,
    ) -> Result<Policy<'p, T, Continuous<'p, T>>, Error> {
        check_len("bounds", bounds.low(), self.actions())?;
        let actions = if self.algorithm == Algorithm::Ppo {
            Continuous::Clipped(bounds)
        } else {
            Continuous::Squashed(bounds)
        };
        self.load_actor(weights, actions, false)
    }

    /// The same, for discrete actions.
    pub fn discrete_policy<'p>(
        &'p self,
        weights: &'p mut [T],
    ) -> Result<Policy<'p, T, Discrete>, Error> {
        self.load_actor(weights, Discrete, true)
    }

    fn load_actor<'p, A>(
        &'p self,
        weights: &'p mut [T],
        actions: A,
        discrete: bool,
    ) -> Result<Policy<'p, T, A>, Error> {
        if discrete != self.is_discrete() {
            return Err(Cause::Mismatch("kind of action").into());
        }
        self.actor().check(weights)?;
        // With state-dependent exploration this is a matrix, and the actions may be squashed.
        self.file
            .find(LOG_STD)?
            .map(|log_std| log_std.with_shape(&[self.actions()]))
            .transpose()?;
        let naming = self.algorithm.naming(0, WEIGHTS);
        let slots: Slots<'_> = &|visit| naming.for_each_slot(&self.actor(), 0, visit);
        check_slots::<T>(&self.file, slots, &|name| {
            name.starts_with(naming.body) || name.contains("features_extractor.")
        })?;
        slots(&mut |slot| slot.read(weights, &self.file))?;
        let scaling = match self.normalization {
            Normalization::None => None,
            Normalization::VecNormalize { config, observations, .. } => {
                Scaling::new(observations, &config)?
            }
        };
        Ok(Policy::new(self.actor(), weights, actions, scaling)?)
    }
}

impl<T: Real> Normalization<'_, T> {
    fn config(&self) -> normalizer::Config<T> {
        if let Self::VecNormalize { config, .. } = self {
            *config
        } else {
            normalizer::Config::off()
        }
    }
}

fn normalization_note<T>(config: &normalizer::Config<T>) -> &'static str {
    if config.observations { "VecNormalize" } else { "none" }
}

impl<T: Real> Model<'_, T> {
    /// The networks as a file that SB3's `policy.load_state_dict` accepts. Its metadata names the
    /// algorithm and the activation, and says whether observations must be normalised.
    pub fn state_dict(&self) -> impl Document<T> {
        Export(self)
    }
}

struct Export<'m, 'a, T>(&'m Model<'a, T>);

impl<T: Real> Document<T> for Export<'_, '_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        let Model { algorithm, parts, weights, targets, .. } = self.0;
        if !all_use(parts, self.activation()) {
            return Err(
                Cause::Unsupported("an actor and a critic with different activations").into()
            );
        }
        for_each_slot(*algorithm, parts, WEIGHTS, &mut |slot| visit(&slot.record(weights)?))?;
        for_each_slot(*algorithm, parts, TARGETS, &mut |slot| visit(&slot.record(targets)?))
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        let normalization = normalization_note(&self.0.normalizer.config);
        [
            WRITER,
            ("algorithm", self.0.algorithm.name()),
            ("activation", self.activation().name()),
            ("normalization", normalization),
        ]
        .into_iter()
    }
}

impl<T> Export<'_, '_, T> {
    fn activation(&self) -> Activation {
        self.0.parts[0].network().map_or(Activation::Identity, |mlp| mlp.hidden.activation)
    }
}

/// SB3 has one activation for all of a policy's networks.
fn all_use(parts: &Parts<'_>, activation: Activation) -> bool {
    parts.iter().filter_map(Part::network).all(|mlp| mlp.hidden.activation == activation)
}

const LOG_STD: &str = "log_std";

/// Regions of a model, as indices into [`Part::lens`].
const WEIGHTS: usize = 0;
const TARGETS: usize = 1;

fn for_each_slot(
    algorithm: Algorithm,
    parts: &Parts<'_>,
    region: usize,
    visit: VisitSlot<'_>,
) -> Result<(), Error> {
    let mut start = 0;
    for (index, part) in parts.iter().enumerate() {
        let len = part.lens()[region.min(TARGETS)];
        match part.network() {
            Some(mlp) if len > 0 => {
                algorithm.naming(index, region).for_each_slot(&mlp, start, visit)?
            }
            // SB3 keeps the other vector, SAC's temperature, outside its policy.
            None if len > 0 && algorithm == Algorithm::Ppo => {
                visit(&Slot {
                    name: name(format_args!("{LOG_STD}"))?,
                    rows: len,
                    columns: None,
                    range: start..start + len,
                })?;
            }
            _ => {}
        }
        start += len;
    }
    Ok(())
}

impl Algorithm {
    /// The activation that SB3 uses unless `policy_kwargs` names another: tanh for PPO, else ReLU.
    pub fn sb3_activation(self) -> Activation {
        if self == Self::Ppo { Activation::Tanh } else { Activation::Relu }
    }

    fn naming(self, part: usize, region: usize) -> Naming<'static> {
        let (body, heads): (_, &[&str]) = match (self, part, region) {
            (Self::Sac, 0, _) => ("actor.latent_pi.", &["actor.mu", "actor.log_std"]),
            (Self::Td3, 0, WEIGHTS) => ("actor.mu.", &[]),
            (Self::Td3, 0, _) => ("actor_target.mu.", &[]),
            (Self::Sac | Self::Td3, 1, WEIGHTS) => ("critic.qf0.", &[]),
            (Self::Sac | Self::Td3, 1, _) => ("critic_target.qf0.", &[]),
            (Self::Sac | Self::Td3, _, WEIGHTS) => ("critic.qf1.", &[]),
            (Self::Sac | Self::Td3, _, _) => ("critic_target.qf1.", &[]),
            (Self::Dqn, _, WEIGHTS) => ("q_net.q_net.", &[]),
            (Self::Dqn, _, _) => ("q_net_target.q_net.", &[]),
            (Self::Ppo, 0, _) => ("mlp_extractor.policy_net.", &["action_net"]),
            (Self::Ppo, _, _) => ("mlp_extractor.value_net.", &["value_net"]),
        };
        Naming { body, positions: &[], heads }
    }
}
