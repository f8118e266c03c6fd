//! The choice of learner, as a table of functions. A program links only the tables that it names.

use policy_kernels::learn::{Algorithm, Bounds, Discrete, Dqn, Ppo, Sac, Shape, Td3};
use policy_kernels::{Error, replay};

use crate::buffer::Buffer;
use crate::learner::{AnyLearner, Learns};
use crate::{BufferKind, Random, Spec, unsuitable};

type NewLearner =
    for<'a> fn(&'a mut [f32], &Spec<'a>, &mut Random) -> Result<AnyLearner<'a>, Error>;
type NewBuffer = fn(&mut [f32], BufferKind, replay::Shape) -> Result<Buffer<'_>, Error>;

/// An algorithm, with a kind of action: [`SAC`], [`TD3`], [`DQN`], [`PPO`] or [`PPO_DISCRETE`].
#[derive(Debug)]
pub struct Method {
    algorithm: Algorithm,
    is_discrete: bool,
    pub(crate) memory_len: fn(&Shape<'_>) -> usize,
    pub(crate) new_learner: NewLearner,
    pub(crate) new_buffer: NewBuffer,
    /// Gives `None` for a learner that another method made.
    pub(crate) calls: for<'l> fn(&'l mut AnyLearner<'_>) -> Option<&'l mut dyn Learns>,
}

impl Method {
    /// The method of this name, such as `"sac"`, for this kind of action. This links all of them.
    pub fn named(name: &str, is_discrete: bool) -> Result<&'static Self, Error> {
        let reason = match (name, is_discrete) {
            ("sac", false) => return Ok(&SAC),
            ("td3", false) => return Ok(&TD3),
            ("dqn", true) => return Ok(&DQN),
            ("ppo", false) => return Ok(&PPO),
            ("ppo", true) => return Ok(&PPO_DISCRETE),
            ("sac" | "td3", true) => "it needs continuous actions; use dqn or ppo",
            ("dqn", false) => "it needs discrete actions; use sac, td3 or ppo",
            _ => "expected sac, td3, dqn or ppo",
        };
        Err(unsuitable("algorithm", reason))
    }

    /// Its algorithm.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// Whether its actions are indices.
    pub fn is_discrete(&self) -> bool {
        self.is_discrete
    }

    /// Whether it learns from a rollout, which each update empties.
    pub fn is_on_policy(&self) -> bool {
        self.algorithm == Algorithm::Ppo
    }
}

macro_rules! calls {
    ($variant:ident) => {
        |any| if let AnyLearner::$variant(learner) = any { Some(learner) } else { None }
    };
}

/// Soft Actor-Critic.
pub static SAC: Method = Method {
    algorithm: Algorithm::Sac,
    is_discrete: false,
    memory_len: |shape| Sac::<f32>::memory_len(shape),
    new_learner: |memory, spec, rng| {
        Sac::new(memory, spec.shape, bounds(spec)?, Default::default(), rng).map(AnyLearner::Sac)
    },
    new_buffer: |memory, kind, shape| Buffer::new_replay(memory, kind, shape),
    calls: calls!(Sac),
};

/// Twin Delayed DDPG.
pub static TD3: Method = Method {
    algorithm: Algorithm::Td3,
    is_discrete: false,
    memory_len: |shape| Td3::<f32>::memory_len(shape),
    new_learner: |memory, spec, rng| {
        Td3::new(memory, spec.shape, bounds(spec)?, Default::default(), rng).map(AnyLearner::Td3)
    },
    new_buffer: |memory, kind, shape| Buffer::new_replay(memory, kind, shape),
    calls: calls!(Td3),
};

/// Double DQN.
pub static DQN: Method = Method {
    algorithm: Algorithm::Dqn,
    is_discrete: true,
    memory_len: |shape| Dqn::<f32>::memory_len(shape),
    new_learner: |memory, spec, rng| {
        Dqn::new(memory, spec.shape, Default::default(), rng).map(AnyLearner::Dqn)
    },
    new_buffer: |memory, kind, shape| Buffer::new_replay(memory, kind, shape),
    calls: calls!(Dqn),
};

/// PPO, for continuous actions.
pub static PPO: Method = Method {
    algorithm: Algorithm::Ppo,
    is_discrete: false,
    memory_len: |shape| Ppo::<f32>::memory_len(shape),
    new_learner: |memory, spec, rng| {
        Ppo::continuous(memory, spec.shape, bounds(spec)?, Default::default(), rng)
            .map(AnyLearner::Ppo)
    },
    new_buffer: |memory, kind, shape| Buffer::new_rollout(memory, kind, shape),
    calls: calls!(Ppo),
};

/// PPO, for discrete actions.
pub static PPO_DISCRETE: Method = Method {
    algorithm: Algorithm::Ppo,
    is_discrete: true,
    memory_len: |shape| Ppo::<f32, Discrete>::memory_len(shape),
    new_learner: |memory, spec, rng| {
        Ppo::discrete(memory, spec.shape, Default::default(), rng).map(AnyLearner::PpoDiscrete)
    },
    new_buffer: |memory, kind, shape| Buffer::new_rollout(memory, kind, shape),
    calls: calls!(PpoDiscrete),
};

fn bounds<'a>(spec: &Spec<'a>) -> Result<Bounds<'a, f32>, Error> {
    spec.bounds.ok_or(unsuitable("bounds", "continuous actions need a low and a high bound"))
}
