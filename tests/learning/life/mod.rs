//! A learner's life on a device: glitches, drift, lost state, and long runs.
//!
//! The tests that train a policy are ignored, since they are too slow under an emulator. `.ci/run`
//! runs them on the host.

mod changes;
mod drift;
mod glitches;
#[cfg(feature = "safetensors")]
mod loaded;
mod lost_state;
mod recipes;
mod robot;
mod soak;

/// A Pendulum policy is trained at about −150, and no policy at all scores −1,200.
const TRAINED: f32 = -220.0;
