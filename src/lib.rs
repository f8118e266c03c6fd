//! Kernels.
#![no_std]
#![deny(unsafe_code)]

#[cfg(test)]
extern crate std;

mod error;
mod memory;
mod real;

mod simd;

pub mod layout;
pub mod linalg;
pub mod math;
pub mod priority;
pub mod random;
pub mod returns;
pub mod reward;
#[cfg(feature = "safetensors")]
pub mod safetensors;
pub mod weights;

pub mod nn;
pub mod normalizer;
pub mod replay;
pub mod sinkhorn;

pub mod envs;
pub mod learn;

pub use error::{Domain, Error, Number};
pub use real::Real;
pub use simd::{backend, vector_bits};

#[cfg(test)]
mod tests;
