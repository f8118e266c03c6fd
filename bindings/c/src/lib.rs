//! The C interface. `include/policy_kernels.h` is made from these files, and `docs/c.md` is its manual.
//!
//! # Safety
//!
//! Every function has the one contract that the header begins with: a pointer is null, or points to as
//! much as its length says, and a handle's memory is left alone. `pointers` checks all that can be
//! checked. The rest of the crate only passes its own arguments on to that module.

#![no_std]
#![cfg_attr(
    not(feature = "learning"),
    allow(dead_code, reason = "acting needs few of the helpers")
)]
#![expect(non_camel_case_types, reason = "these are the names that C sees")]
#![expect(
    unsafe_op_in_unsafe_fn,
    clippy::missing_safety_doc,
    reason = "all functions have the one contract above"
)]

mod arena;
mod pointers;
mod status;
mod text;
mod trap;

#[cfg(feature = "integer")]
pub mod integer_policy;
pub mod policy;

#[cfg(feature = "learning")]
pub mod activation;
#[cfg(feature = "learning")]
pub mod agent;
#[cfg(feature = "learning")]
pub mod fixed_sinkhorn;
#[cfg(feature = "learning")]
pub mod kernels;
#[cfg(feature = "learning")]
pub mod sinkhorn;

pub use status::{pk_error, pk_error_message, pk_status};
