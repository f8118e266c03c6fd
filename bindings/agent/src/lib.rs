//! Any learner, chosen at run time, with its buffer and its random generator. The C, Python and
//! JavaScript packages are shells around this.
//!
//! ```
//! use policy_kernels::learn::{Bounds, Shape};
//! use policy_kernels::linalg::Activation;
//! use policy_kernels::nn::Hidden;
//! use policy_kernels::replay::{Action, Transition};
//! use policy_kernels_agent::{Agent, BufferKind, Method, Spec};
//!
//! let spec = Spec {
//!     method: Method::named("sac", false)?,
//!     shape: Shape::new(3, 1, Hidden::new(&[16], Activation::Relu), 8),
//!     bounds: Some(Bounds::new(&[-2.0], &[2.0])?),
//!     buffer: BufferKind::Plain,
//!     capacity: 1_000,
//!     seed: 0,
//!     original: None,
//! };
//! let (mut memory, mut buffer) = (vec![0.0; spec.memory_len()], vec![0.0; spec.buffer_len()]);
//! let mut agent = Agent::new(&mut memory, &mut buffer, &spec)?;
//! agent.set("learning_starts", 1.0)?;
//!
//! let (observation, mut action) = ([1.0, 0.0, 0.0], [0.0]);
//! agent.explore(&mut action, &observation)?;
//! agent.record(Transition {
//!     observation: &observation,
//!     action: Action::Continuous(&action),
//!     reward: -1.0,
//!     next_observation: &[0.9, 0.1, 0.5],
//!     terminated: false,
//!     truncated: false,
//! })?;
//! assert!(agent.is_ready());
//! assert!(agent.update()?.critic.is_finite());
//! # Ok::<(), policy_kernels::Error>(())
//! ```

#![no_std]
#![forbid(unsafe_code)]

mod agent;
mod buffer;
mod learner;
mod losses;
mod method;
mod names;
mod settings;
mod spec;

pub use agent::Agent;
pub use buffer::BufferKind;
pub use losses::Losses;
pub use method::{ADAPTER, DQN, Method, PPO, PPO_DISCRETE, SAC, STREAM, STREAM_DISCRETE, TD3};
pub use names::activation_named;
pub use spec::{Original, Spec};

use policy_kernels::Error;

/// The generator of every agent, so that a seed means the same in each language and on a chip.
pub type Random = rand_xoshiro::Xoshiro128PlusPlus;

const fn unsuitable(argument: &'static str, reason: &'static str) -> Error {
    Error::Unsuitable { argument, reason }
}
