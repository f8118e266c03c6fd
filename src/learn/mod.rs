//! Whole policy updates.

mod actions;
mod algorithm;
mod critics;
mod dqn;
mod model;
mod off_policy;
pub(crate) mod part;
mod ppo;
mod sac;
mod shape;
mod squashed_actor;
mod td3;
mod td_fit;
mod temperature;
mod weights;

pub use algorithm::Algorithm;
pub use dqn::{Dqn, DqnConfig, DqnLosses};
pub use model::Model;
use model::model_accessors;
pub use ppo::{Outcome, Ppo, PpoConfig, PpoLosses, Rollout};
pub use sac::{Sac, SacConfig, SacLosses};
pub use shape::Shape;
pub use td3::{Td3, Td3Config, Td3Losses};
