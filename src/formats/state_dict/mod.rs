//! PyTorch's state dicts: which tensor holds which of a network's parameters.

pub(super) mod keys;
pub(super) mod naming;
pub(super) mod notes;
mod sequential;

pub use sequential::Sequential;
