//! Learning: any learner, with its buffer and its random generator.

mod adapter;
mod config;
mod files;
mod learning;
mod link;
mod settings;

pub use adapter::*;
pub use config::*;
pub use files::*;
pub use learning::*;
pub use link::*;
use policy_kernels_agent::Agent;
pub use settings::*;

/// A learner with its buffer and its random generator. A discrete action is one float, its index.
#[cfg_attr(not(cbindgen), repr(transparent))]
pub struct pk_agent(Agent<'static>);
