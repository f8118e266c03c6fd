//! The choice of learner, as a table of functions. A program links only the tables that it names.

use policy_kernels::learn::{Adapter, Algorithm, Bounds, Discrete, Dqn, Ppo, Sac, Stream, Td3};
use policy_kernels::{Error, replay};

use crate::buffer::Buffer;
use crate::learner::{AnyLearner, Learns};
use crate::{BufferKind, Original, Random, Spec, unsuitable};

type NewLearner =
    for<'a> fn(&'a mut [f32], &Spec<'a>, &mut Random) -> Result<AnyLearner<'a>, Error>;
type NewBuffer = fn(&mut [f32], BufferKind, replay::Shape) -> Result<Buffer<'_>, Error>;

/// An algorithm, with a kind of action, such as [`SAC`] or [`PPO_DISCRETE`].
#[derive(Debug)]
pub struct Method {
    algorithm: Algorithm,
    is_discrete: bool,
    pub(crate) memory_len: fn(&Spec<'_>) -> usize,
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
            ("stream", false) => return Ok(&STREAM),
            ("stream", true) => return Ok(&STREAM_DISCRETE),
            ("adapter", false) => return Ok(&ADAPTER),
            ("adapter", true) => "a residual corrects only continuous actions",
            ("sac" | "td3", true) => "it needs continuous actions; use dqn or ppo",
            ("dqn", false) => "it needs discrete actions; use sac, td3 or ppo",
            _ => "expected sac, td3, dqn, ppo or stream",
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
    memory_len: |spec| Sac::<f32>::memory_len(&spec.shape),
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
    memory_len: |spec| Td3::<f32>::memory_len(&spec.shape),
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
    memory_len: |spec| Dqn::<f32>::memory_len(&spec.shape),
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
    memory_len: |spec| Ppo::<f32>::memory_len(&spec.shape),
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
    memory_len: |spec| Ppo::<f32, Discrete>::memory_len(&spec.shape),
    new_learner: |memory, spec, rng| {
        Ppo::discrete(memory, spec.shape, Default::default(), rng).map(AnyLearner::PpoDiscrete)
    },
    new_buffer: |memory, kind, shape| Buffer::new_rollout(memory, kind, shape),
    calls: calls!(PpoDiscrete),
};

/// The streaming actor-critic, for continuous actions.
pub static STREAM: Method = Method {
    algorithm: Algorithm::Stream,
    is_discrete: false,
    memory_len: |spec| Stream::<f32>::memory_len(&spec.shape),
    new_learner: |memory, spec, rng| {
        Stream::continuous(memory, spec.shape, bounds(spec)?, Default::default(), rng)
            .map(AnyLearner::Stream)
    },
    new_buffer: |_, kind, _| Buffer::none(kind),
    calls: calls!(Stream),
};

/// The streaming actor-critic, for discrete actions.
pub static STREAM_DISCRETE: Method = Method {
    algorithm: Algorithm::Stream,
    is_discrete: true,
    memory_len: |spec| Stream::<f32, Discrete>::memory_len(&spec.shape),
    new_learner: |memory, spec, rng| {
        Stream::discrete(memory, spec.shape, Default::default(), rng)
            .map(AnyLearner::StreamDiscrete)
    },
    new_buffer: |_, kind, _| Buffer::none(kind),
    calls: calls!(StreamDiscrete),
};

/// A residual on top of the spec's original.
pub static ADAPTER: Method = Method {
    algorithm: Algorithm::Adapter,
    is_discrete: false,
    memory_len: |spec| {
        let needs =
            spec.original.map(|o| o.policy.state_len().saturating_add(o.policy.scratch_len()));
        Adapter::<f32>::memory_len(&spec.learner_shape(), needs.unwrap_or(0))
    },
    new_learner: |memory, spec, rng| {
        let missing = unsuitable("original", "an adapter needs a policy to start from");
        let (Original { policy, limit }, shape) =
            (spec.original.ok_or(missing)?, spec.learner_shape());
        Adapter::new(memory, &policy, shape, bounds(spec)?, limit, Default::default(), rng)
            .map(AnyLearner::Adapter)
    },
    new_buffer: |memory, kind, shape| Buffer::new_replay(memory, kind, shape),
    calls: calls!(Adapter),
};

fn bounds<'a>(spec: &Spec<'a>) -> Result<Bounds<'a, f32>, Error> {
    spec.bounds.ok_or(unsuitable("bounds", "continuous actions need a low and a high bound"))
}
