//! Heap-free `no_std` kernels and learners for reinforcement learning on the device that acts.
//!
//! | To | See |
//! |---|---|
//! | train or fine-tune a policy | [`learn`], with [`replay`] and [`envs`] |
//! | run a trained policy | [`policy`], and `formats::PolicyFile` (feature `safetensors`) |
//! | run one without an FPU | `Policy::quantize`, and `formats::IntegerFile` (feature `integer`) |
//! | build your own update | [`nn`], [`linalg`], [`returns`], [`normalizer`], [`random`] |
//! | work on slices | [`math`], [`weights`], [`reward`], [`priority`], [`layout`] |
//! | match two distributions | [`sinkhorn`] |
//! | load and save policies and weights | `formats` (feature `safetensors`) |
//!
//! These hold throughout:
//!
//! - `T` is `f32` or `f64`, and the destination comes first, as in `copy_from_slice`.
//! - A wrong length, shape or parameter returns an [`Error`] before anything is written.
//! - You own all memory. Each type that keeps state has a `const fn memory_len`, so that its slice
//!   can be a zeroed `static`.
//! - An element-wise kernel treats NaN and infinities as PyTorch does, and an element's result does
//!   not depend on its neighbours, its position or its alignment.

#![no_std]
#![deny(unsafe_code)]

#[cfg(any(test, feature = "onnx"))]
extern crate std;

// The modules come in floors, and each imports only from its own and those above it in this list.

mod error;
mod memory;
mod real;
mod target;

mod simd;

#[cfg(feature = "integer")]
mod integer;
pub mod layout;
pub mod linalg;
pub mod math;
pub mod priority;
pub mod random;
pub mod returns;
pub mod reward;
pub mod weights;

#[path = "nn/mod.rs"]
mod networks;
pub mod normalizer;
pub mod replay;
pub mod sinkhorn;

pub mod policy;

pub mod envs;
#[path = "learn/mod.rs"]
mod learners;

#[cfg(feature = "safetensors")]
pub mod formats;

// Some items are also shown beside those that they serve, which lie on another floor.

#[doc = include_str!("nn/overview.md")]
pub mod nn {
    #[cfg(feature = "safetensors")]
    pub use crate::formats::{MAX_LAYERS, Sequential};
    pub use crate::networks::*;
}

#[doc = include_str!("learn/overview.md")]
pub mod learn {
    #[cfg(feature = "safetensors")]
    pub use crate::formats::sb3;
    pub use crate::learners::*;
    pub use crate::policy::{Bounds, Continuous, Discrete, Policy};
}

#[cfg(feature = "safetensors")]
pub use formats::safetensors;

pub use error::{Domain, Error, Number};
pub use rand_core;
pub use real::Real;
pub use simd::{backend, vector_bits};

#[cfg(test)]
mod tests;

/// The programs in the README and the manual run as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/learners.md")]
    mod learners {}
    #[cfg(feature = "embedded-storage")]
    #[doc = include_str!("../docs/control.md")]
    mod control {}
    #[cfg(all(feature = "activations", feature = "layer-norm"))]
    #[doc = include_str!("../docs/streaming.md")]
    mod streaming {}
    #[cfg(all(feature = "safetensors", feature = "residual", feature = "layer-norm"))]
    #[doc = include_str!("../docs/adapting.md")]
    mod adapting {}
    #[doc = include_str!("../docs/sinkhorn.md")]
    mod sinkhorn {}
    #[cfg(feature = "safetensors")]
    #[doc = include_str!("../docs/weights.md")]
    mod weights {}
    #[cfg(feature = "embedded-storage")]
    #[doc = include_str!("../docs/flash.md")]
    mod flash {}
    #[cfg(feature = "onnx")]
    #[doc = include_str!("../docs/onnx.md")]
    mod onnx {}
    #[cfg(feature = "safetensors")]
    #[doc = include_str!("../docs/policies.md")]
    mod policies {}
    #[cfg(all(feature = "safetensors", feature = "integer"))]
    #[doc = include_str!("../docs/integer.md")]
    mod integer {}
}
