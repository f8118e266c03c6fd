//! The Sinkhorn solvers, in floating and in fixed point.

mod fixed;
mod float;
mod solver;

pub use fixed::{FixedSinkhorn, FixedTransport};
pub use float::Sinkhorn;
pub use solver::Transport;

const MAX_SOLVER_GIB: u64 = 4;
