//! Files: whole policies, checkpoints, and PyTorch's and Stable-Baselines3's state dicts.
//!
//! All are safetensors files, are read and written without a heap, and share one [`Error`].
//! The `onnx` feature adds a converter to and from ONNX, which needs `std`. The
//! `embedded-storage` feature adds a store that keeps them in flash through power cuts.

mod checkpoint;
#[cfg(feature = "embedded-storage")]
pub mod flash;
#[cfg(feature = "onnx")]
pub mod onnx;
mod policy_file;
pub mod safetensors;
pub mod sb3;
mod state_dict;

#[cfg(feature = "integer")]
pub use policy_file::IntegerFile;
pub use policy_file::PolicyFile;
pub use safetensors::{Cause, Document, Error};
pub use state_dict::Sequential;

/// The most layers that a network in a file may have.
pub const MAX_LAYERS: usize = 32;
