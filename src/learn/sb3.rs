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
use crate::nn::naming::{Naming, Slot, WRITER, Widths, check_activation, check_note, check_slots};
use crate::normalizer::{self, Scaling, Statistics};
use crate::safetensors::{Cause, Document, Error, File, Record, name};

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
            let Naming { body, heads, .. } = algorithm.namings()[part.min(2)][0];
            Widths::find(&file, body, heads)
        };
        let (actor, critic) = (find(0)?, find(usize::from(algorithm != Algorithm::Dqn)));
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
        if model
            .parts
            .iter()
            .filter_map(Part::network)
            .any(|mlp| mlp.hidden.activation != self.activation)
        {
            return Err(Cause::Mismatch("activation").into());
        }
        let [mut weights, mut targets] =
            [0, 1].map(|region| slots(self.algorithm, model.parts, region));
        check_slots::<T>(&self.file, weights.clone().chain(targets.clone()), |_| true)?;

        model.restart();
        weights.try_for_each(|slot| slot?.read(model.weights, &self.file))?;
        targets.try_for_each(|slot| slot?.read(model.targets, &self.file))?;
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
        let naming = self.algorithm.namings()[0][0];
        let mut slots = naming.slots(self.actor(), 0);
        let feeds_actor =
            |name: &str| name.starts_with(naming.body) || name.contains("features_extractor.");
        check_slots::<T>(&self.file, slots.clone(), |tensor| feeds_actor(tensor.name))?;
        slots.try_for_each(|slot| slot?.read(weights, &self.file))?;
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
    fn records(&self) -> impl Iterator<Item = Result<Record<'_, T>, Error>> {
        let Model { algorithm, parts, weights, targets, .. } = self.0;
        let mixed = parts
            .iter()
            .filter_map(Part::network)
            .any(|mlp| mlp.hidden.activation != self.activation());
        let refusal = mixed.then(|| {
            Err(Cause::Unsupported("an actor and a critic with different activations").into())
        });
        let regions = [&**weights, &**targets].into_iter().enumerate();
        refusal.into_iter().chain(regions.flat_map(|(region, values)| {
            slots(*algorithm, *parts, region).map(|slot| slot?.record(values))
        }))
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

const LOG_STD: &str = "log_std";

/// The tensors of a model's weights (region 0) or of its targets (region 1).
fn slots(
    algorithm: Algorithm,
    parts: Parts<'_>,
    region: usize,
) -> impl Iterator<Item = Result<Slot, Error>> + Clone {
    let placed = parts.into_iter().scan(0, move |next, part| {
        let len = part.lens()[region.min(1)];
        Some((part, core::mem::replace(next, *next + len), len))
    });
    placed.zip(algorithm.namings()).filter(|((.., len), _)| *len > 0).flat_map(
        move |((part, start, len), namings)| {
            let layers = part.network().map(|mlp| namings[region.min(1)].slots(mlp, start));
            let vector = || {
                Ok(Slot {
                    name: name(format_args!("{LOG_STD}"))?,
                    rows: len,
                    columns: None,
                    range: start..start + len,
                })
            };
            layers.into_iter().flatten().chain(part.network().is_none().then(vector))
        },
    )
}

impl Algorithm {
    /// The activation that SB3 uses unless `policy_kwargs` names another: tanh for PPO, else ReLU.
    pub fn sb3_activation(self) -> Activation {
        if self == Self::Ppo { Activation::Tanh } else { Activation::Relu }
    }

    /// The names of the first three parts, and of their targets. SB3 keeps SAC's fourth elsewhere.
    fn namings(self) -> [[Naming<'static>; 2]; 3] {
        let body = |body| Naming { body, positions: &[], heads: &[] };
        let headed = |name, heads| [Naming { heads, ..body(name) }; 2];
        let [first, second] =
            [["critic.qf0.", "critic_target.qf0."], ["critic.qf1.", "critic_target.qf1."]]
                .map(|pair| pair.map(body));
        let unused = [body(""); 2];
        match self {
            Self::Sac => {
                [headed("actor.latent_pi.", &["actor.mu", "actor.log_std"]), first, second]
            }
            Self::Td3 => [["actor.mu.", "actor_target.mu."].map(body), first, second],
            Self::Dqn => [["q_net.q_net.", "q_net_target.q_net."].map(body), unused, unused],
            Self::Ppo => [
                headed("mlp_extractor.policy_net.", &["action_net"]),
                headed("mlp_extractor.value_net.", &["value_net"]),
                unused,
            ],
        }
    }
}
