//! Whole policy updates. You own the loop: act, store, update.

mod actions;
mod critics;
mod model;
mod off_policy;
mod policy;
mod sac;
mod squashed_actor;

pub use actions::{Bounds, Continuous};
pub use model::Model;
pub use policy::Policy;
pub use sac::{Sac, SacConfig, SacLosses};

use crate::nn::{Hidden, Mlp};
use crate::{Real, replay};

/// The sizes of a learner, which fix the memory that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape<'a> {
    /// The number of values in an observation.
    pub observations: usize,
    /// The number of values in a continuous action, or the number of discrete actions.
    pub actions: usize,
    /// The hidden layers of the network that picks actions.
    pub actor: Hidden<'a>,
    /// The hidden layers of each network that estimates value.
    pub critic: Hidden<'a>,
    /// The number of transitions in a gradient step.
    pub batch: usize,
}

impl<'a> Shape<'a> {
    /// A shape whose actor and critics have the same hidden layers.
    pub const fn new(
        observations: usize,
        actions: usize,
        hidden: Hidden<'a>,
        batch: usize,
    ) -> Self {
        Self { observations, actions, actor: hidden, critic: hidden, batch }
    }

    /// The shape of a replay buffer for this learner's continuous actions.
    pub const fn replay(&self, transitions: usize) -> replay::Shape {
        replay::Shape { transitions, observations: self.observations, actions: self.actions }
    }

    const fn actor(&self, outputs: usize) -> Mlp<'a> {
        Mlp::new(self.observations, self.actor, outputs)
    }

    /// A critic of an observation and a continuous action.
    const fn q_function(&self) -> Mlp<'a> {
        Mlp::new(self.observations.saturating_add(self.actions), self.critic, 1)
    }
}

/// The sum of each row of `values`, which has as many rows as `sums`.
fn sum_rows<T: Real>(sums: &mut [T], values: &[T]) {
    let row = values.len().checked_div(sums.len()).unwrap_or(0).max(1);
    for (sum, row) in sums.iter_mut().zip(values.chunks(row)) {
        *sum = row.iter().fold(T::ZERO, |sum, &value| sum + value);
    }
}
