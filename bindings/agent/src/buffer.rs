//! Any buffer, chosen at run time.

use policy_kernels::Error;
use policy_kernels::learn::{Algorithm, Rollout};
use policy_kernels::rand_core::Rng;
use policy_kernels::replay::{
    Batch, CompactReplay, Experience, PrioritizedReplay, Priority, Replay, Shape, Transition,
};

use crate::unsuitable;

/// How an agent keeps its steps, and draws from them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BufferKind {
    /// A `Replay`, or for PPO a `Rollout`, which is the only kind that PPO takes.
    #[default]
    Plain,
    /// A `CompactReplay`, in about half of the memory.
    Compact,
    /// A `PrioritizedReplay` with importance weights. It starts with α = 0.6 and β = 0.4.
    Prioritized,
    /// A `PrioritizedReplay` with loss-adjusted priorities. It starts with α = 0.4.
    Lap,
}

impl BufferKind {
    /// The kind of this name, in lower case.
    pub fn named(name: &str) -> Result<Self, Error> {
        match name {
            "plain" => Ok(Self::Plain),
            "compact" => Ok(Self::Compact),
            "prioritized" => Ok(Self::Prioritized),
            "lap" => Ok(Self::Lap),
            _ => Err(unsuitable("buffer", "expected plain, compact, prioritized or lap")),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Buffer<'a> {
    Replay(AnyReplay<'a>),
    Rollout(Rollout<'a, f32>),
    /// A streaming learner keeps no steps.
    None,
}

#[derive(Debug)]
pub(crate) enum AnyReplay<'a> {
    Plain(Replay<'a, f32>),
    Compact(CompactReplay<'a, f32>),
    Prioritized(PrioritizedReplay<'a, f32>),
}

const OTHER_KIND: Error = unsuitable("buffer", "PPO takes only the plain kind");

impl<'a> Buffer<'a> {
    pub(crate) fn memory_len(kind: BufferKind, algorithm: Algorithm, shape: Shape) -> usize {
        match kind {
            _ if algorithm == Algorithm::Stream => 0,
            _ if algorithm == Algorithm::Ppo => Rollout::<f32>::memory_len(shape),
            BufferKind::Plain => Replay::<f32>::memory_len(shape),
            BufferKind::Compact => CompactReplay::<f32>::memory_len(shape),
            BufferKind::Prioritized | BufferKind::Lap => {
                PrioritizedReplay::<f32>::memory_len(shape)
            }
        }
    }

    pub(crate) fn new_replay(
        memory: &'a mut [f32],
        kind: BufferKind,
        shape: Shape,
    ) -> Result<Self, Error> {
        let prioritized = |memory, priority| {
            PrioritizedReplay::new(memory, shape, priority).map(AnyReplay::Prioritized)
        };
        let replay = match kind {
            BufferKind::Plain => Replay::new(memory, shape).map(AnyReplay::Plain),
            BufferKind::Compact => CompactReplay::new(memory, shape).map(AnyReplay::Compact),
            BufferKind::Prioritized => {
                prioritized(memory, Priority::Proportional { alpha: 0.6, beta: 0.4, epsilon: 1e-6 })
            }
            BufferKind::Lap => prioritized(memory, Priority::Lap { alpha: 0.4 }),
        };
        replay.map(Self::Replay)
    }

    pub(crate) fn new_rollout(
        memory: &'a mut [f32],
        kind: BufferKind,
        shape: Shape,
    ) -> Result<Self, Error> {
        match kind {
            BufferKind::Plain => Rollout::new(memory, shape).map(Self::Rollout),
            _ => Err(OTHER_KIND),
        }
    }

    pub(crate) fn none(kind: BufferKind) -> Result<Self, Error> {
        let refusal = unsuitable("buffer", "a streaming learner has none");
        if kind == BufferKind::Plain { Ok(Self::None) } else { Err(refusal) }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Replay(AnyReplay::Plain(replay)) => replay.len(),
            Self::Replay(AnyReplay::Compact(replay)) => replay.len(),
            Self::Replay(AnyReplay::Prioritized(replay)) => replay.ring().len(),
            Self::Rollout(rollout) => rollout.len(),
            Self::None => 0,
        }
    }

    pub(crate) fn replay(&mut self) -> Result<&mut AnyReplay<'a>, Error> {
        let Self::Replay(replay) = self else { return Err(OTHER_KIND) };
        Ok(replay)
    }

    pub(crate) fn rollout(&mut self) -> Result<&mut Rollout<'a, f32>, Error> {
        let Self::Rollout(rollout) = self else { return Err(OTHER_KIND) };
        Ok(rollout)
    }
}

macro_rules! with_replay {
    ($any:expr, $replay:ident => $call:expr) => {
        match $any {
            AnyReplay::Plain($replay) => $call,
            AnyReplay::Compact($replay) => $call,
            AnyReplay::Prioritized($replay) => $call,
        }
    };
}

impl Experience<f32> for AnyReplay<'_> {
    fn push(&mut self, transition: Transition<'_, f32>) -> Result<(), Error> {
        with_replay!(self, replay => replay.push(transition))
    }

    fn sample(&self, batch: &mut Batch<'_, f32>, rng: &mut impl Rng) -> Result<(), Error> {
        with_replay!(self, replay => replay.sample(batch, rng))
    }

    fn reprioritize(&mut self, batch: &Batch<'_, f32>, td_errors: &mut [f32]) -> Result<(), Error> {
        with_replay!(self, replay => replay.reprioritize(batch, td_errors))
    }

    fn needs_huber_loss(&self) -> bool {
        with_replay!(self, replay => replay.needs_huber_loss())
    }
}
