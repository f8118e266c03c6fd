//! What an agent is made from.

use policy_kernels::learn::{Adapter, Bounds, Policy, Shape};
use policy_kernels::replay;

use crate::buffer::Buffer;
use crate::{BufferKind, Method};

/// All that is fixed when an [`Agent`](crate::Agent) is made. Everything else is a setting.
#[derive(Clone, Copy, Debug)]
pub struct Spec<'a> {
    /// The algorithm, and whether its actions are discrete.
    pub method: &'static Method,
    /// The learner's sizes.
    pub shape: Shape<'a>,
    /// The range of a continuous action. Discrete actions have none.
    pub bounds: Option<Bounds<'a, f32>>,
    /// How steps are kept and drawn.
    pub buffer: BufferKind,
    /// The steps that the buffer holds. For PPO, that is the steps between updates.
    pub capacity: usize,
    /// Fixes the first weights and every later draw.
    pub seed: u64,
    /// What an adapter starts from. No other learner has one.
    pub original: Option<Original<'a>>,
}

/// The policy that an adapter corrects.
#[derive(Clone, Copy, Debug)]
pub struct Original<'a> {
    /// Any policy with continuous actions.
    pub policy: Policy<'a, f32>,
    /// How far each value of an action may stray from the policy's, as a share of its range.
    pub limit: f32,
}

impl<'a> Spec<'a> {
    /// The shape that the learner and its buffer have. An adapter also sees the original's action.
    pub fn learner_shape(&self) -> Shape<'a> {
        let Shape { observations, actions, .. } = self.shape;
        let widened = Adapter::<f32>::shape(observations, actions).observations;
        Shape { observations: self.original.map_or(observations, |_| widened), ..self.shape }
    }

    /// The values that the learner needs. It saturates if there are too many to count.
    pub fn memory_len(&self) -> usize {
        (self.method.memory_len)(self)
    }

    /// The values that the buffer needs. It saturates if there are too many to count.
    pub fn buffer_len(&self) -> usize {
        Buffer::memory_len(self.buffer, self.method.algorithm(), self.rows())
    }

    /// The number of values in an action. A discrete action is one.
    pub fn action_len(&self) -> usize {
        self.rows().actions
    }

    pub(crate) fn rows(&self) -> replay::Shape {
        match self.method.is_discrete() {
            true => self.learner_shape().discrete_replay(self.capacity),
            false => self.learner_shape().replay(self.capacity),
        }
    }
}
