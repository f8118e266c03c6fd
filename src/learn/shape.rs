//! The sizes of a learner, and the networks that follow from them.

use crate::error::{check_at_least, check_at_most, check_len};
use crate::memory::{self, DebugUnwrap, Rows, area};
use crate::nn::{Hidden, Mlp};
use crate::policy::Bounds;
use crate::{Error, Real, replay};

/// The sizes of a learner, which fix the memory that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape<'a> {
    /// The number of values in an observation, as the actor sees it.
    pub observations: usize,
    /// The number of values after those, which only the critics see.
    pub privileged: usize,
    /// The number of values in a continuous action, or the number of discrete actions.
    pub actions: usize,
    /// The hidden layers of the network that picks actions.
    pub actor: Hidden<'a>,
    /// The hidden layers of each network that estimates value.
    pub critic: Hidden<'a>,
    /// The number of transitions in a gradient step.
    pub batch: usize,
    /// The most transitions that pass through a network together. By default, the whole batch does.
    pub micro_batch: usize,
}

impl<'a> Shape<'a> {
    /// A shape whose actor and critics have the same hidden layers.
    pub const fn new(
        observations: usize,
        actions: usize,
        hidden: Hidden<'a>,
        batch: usize,
    ) -> Self {
        let (actor, critic, micro_batch) = (hidden, hidden, usize::MAX);
        Self { observations, privileged: 0, actions, actor, critic, batch, micro_batch }
    }

    /// This shape, with critics that see `values` more than the actor does, such as a simulator's
    /// contact forces. They go at the end of each observation that is stored. `act` does without them.
    #[must_use]
    pub const fn with_privileged(self, values: usize) -> Self {
        Self { privileged: values, ..self }
    }

    /// This shape, with each batch taken `rows` at a time, and their gradients added. The update is the
    /// same but for rounding. It needs less memory, and divides into shorter [slices](crate::learn#slices).
    #[must_use]
    pub const fn with_micro_batch(self, rows: usize) -> Self {
        Self { micro_batch: rows, ..self }
    }

    /// The shape of a replay buffer or rollout for continuous actions.
    pub const fn replay(&self, transitions: usize) -> replay::Shape {
        replay::Shape { transitions, observations: self.stored(), actions: self.actions }
    }

    /// The shape of a replay buffer or rollout for discrete actions, each of which is stored as one value.
    pub const fn discrete_replay(&self, transitions: usize) -> replay::Shape {
        replay::Shape { actions: 1, ..self.replay(transitions) }
    }

    pub(super) fn check<T: Real>(&self, bounds: Option<&Bounds<'_, T>>) -> Result<(), Error> {
        check_at_least("batch", self.batch, 1)?;
        check_at_least("micro_batch", self.micro_batch, 1)?;
        check_at_most("batch", self.batch, replay::MAX_TRANSITIONS)?;
        check_at_most("actions", self.actions, replay::MAX_TRANSITIONS)?;
        self.replay(1).check()?;
        bounds.map_or(Ok(()), |bounds| check_len("bounds", bounds.low(), self.actions))
    }

    /// The number of values in an observation that is stored.
    pub(super) const fn stored(&self) -> usize {
        self.observations.saturating_add(self.privileged)
    }

    /// The number of transitions in a micro-batch.
    #[inline]
    pub(super) const fn rows(&self) -> usize {
        if self.micro_batch < self.batch { self.micro_batch } else { self.batch }
    }

    /// The memory that [`for_actor`](Self::for_actor) needs for a micro-batch.
    pub(super) const fn actor_input_len(&self) -> usize {
        if self.privileged == 0 { 0 } else { area(self.rows(), self.observations) }
    }

    /// Rows of stored observations, without their privileged values.
    #[inline]
    pub(super) fn for_actor<'r, T: Real>(&self, memory: &'r mut [T], stored: &'r [T]) -> &'r [T] {
        if self.privileged == 0 {
            return stored;
        }
        let mut len = 0;
        for (row, whole) in memory.rows_mut(self.observations).zip(stored.rows(self.stored())) {
            memory::copy(row, whole.get(..self.observations).debug_unwrap());
            len += row.len();
        }
        memory.get(..len).debug_unwrap()
    }

    pub(super) const fn value_function(&self) -> Mlp<'a> {
        Mlp::new(self.stored(), self.critic, 1)
    }

    pub(super) const fn actor(&self, outputs: usize) -> Mlp<'a> {
        Mlp::new(self.observations, self.actor, outputs)
    }

    /// A critic of an observation and a continuous action.
    pub(super) const fn q_function(&self) -> Mlp<'a> {
        Mlp::new(self.stored().saturating_add(self.actions), self.critic, 1)
    }
}

/// The first values of an observation that has all that is `stored`. Any other stays whole.
#[inline]
pub(super) fn visible<T>(observation: &[T], seen: usize, stored: usize) -> &[T] {
    observation.get(..seen).filter(|_| observation.len() == stored).unwrap_or(observation)
}
