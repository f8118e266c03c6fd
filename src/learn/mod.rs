//! Whole policy updates. You own the loop: act, store, update.

mod actions;
#[cfg(feature = "safetensors")]
mod checkpoint;
mod critics;
mod dqn;
mod model;
mod off_policy;
mod part;
mod policy;
mod ppo;
mod sac;
#[cfg(feature = "safetensors")]
pub mod sb3;
mod source;
mod squashed_actor;
mod td3;
mod td_fit;
mod weights;

pub use actions::{Bounds, Continuous, Discrete};
pub use dqn::{Dqn, DqnConfig, DqnLosses};
pub use model::Model;
use model::model_accessors;
pub use policy::{Head, Policy};
pub use ppo::{Outcome, Ppo, PpoConfig, PpoLosses, Rollout};
pub use sac::{Sac, SacConfig, SacLosses};
pub use td3::{Td3, Td3Config, Td3Losses};

use crate::error::{check_at_least, check_at_most, check_len};
use crate::memory::Rows;
use crate::nn::{Hidden, Mlp};
use crate::{Error, Real, replay};

/// The kind of a learner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its learner")]
pub enum Algorithm {
    Sac,
    Td3,
    Dqn,
    Ppo,
}

impl Algorithm {
    /// Its name in lower case, as files have it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sac => "sac",
            Self::Td3 => "td3",
            Self::Dqn => "dqn",
            Self::Ppo => "ppo",
        }
    }
}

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

    /// The shape of a replay buffer or rollout for continuous actions.
    pub const fn replay(&self, transitions: usize) -> replay::Shape {
        replay::Shape { transitions, observations: self.observations, actions: self.actions }
    }

    /// The shape of a replay buffer or rollout for discrete actions, each of which is stored as one value.
    pub const fn discrete_replay(&self, transitions: usize) -> replay::Shape {
        replay::Shape { actions: 1, ..self.replay(transitions) }
    }

    fn check<T: Real>(&self, bounds: Option<&Bounds<'_, T>>) -> Result<(), Error> {
        check_at_least("batch", self.batch, 1)?;
        check_at_most("batch", self.batch, replay::MAX_TRANSITIONS)?;
        check_at_most("actions", self.actions, replay::MAX_TRANSITIONS)?;
        self.replay(1).check()?;
        bounds.map_or(Ok(()), |bounds| check_len("bounds", bounds.low(), self.actions))
    }

    const fn value_function(&self) -> Mlp<'a> {
        Mlp::new(self.observations, self.critic, 1)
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
    let row = values.len().checked_div(sums.len()).unwrap_or(0);
    debug_assert_eq!(row * sums.len(), values.len());
    for (sum, row) in sums.iter_mut().zip(values.rows(row)) {
        *sum = row.iter().fold(T::ZERO, |sum, &value| sum + value);
    }
}
