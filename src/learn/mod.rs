//! Whole policy updates.

mod actions;
mod adapter;
mod algorithm;
mod critics;
mod dqn;
mod exploration;
#[cfg(has_queues)]
mod link;
mod load_actor;
mod model;
mod off_policy;
mod outcome;
pub(crate) mod part;
mod pieces;
mod ppo;
mod sac;
mod shape;
mod stream;
mod td3;
mod td_fit;
pub(crate) mod turn;
mod weights;

pub use adapter::{Adapter, AdapterConfig, Briefing, Change, Decision, Evidence, Pilot, Role};
pub use algorithm::Algorithm;
pub use dqn::{Dqn, DqnConfig, DqnLosses};
#[cfg(has_queues)]
pub use link::{Actor, Learner, Link, Pace, Recorded, Trainer};
pub use model::Model;
use model::model_accessors;
pub use outcome::Outcome;
pub use ppo::{Ppo, PpoConfig, PpoLosses, Rollout};
pub use sac::{Sac, SacConfig, SacLosses};
pub use shape::Shape;
pub use stream::{Stream, StreamConfig, StreamLosses};
pub use td3::{Td3, Td3Config, Td3Losses};

use crate::Error;

/// Runs an update to its end, in slices that are as long as can be.
#[inline]
fn whole<Losses>(
    mut slice: impl FnMut(usize) -> Result<Option<Losses>, Error>,
) -> Result<Losses, Error> {
    loop {
        if let Some(losses) = slice(usize::MAX)? {
            return Ok(losses);
        }
    }
}
