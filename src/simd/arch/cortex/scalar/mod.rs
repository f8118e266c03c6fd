//! The row kernels for an FPU without vectors.

mod dot_row;
mod relu;
mod term_row;

pub(crate) use dot_row::dot_row;
pub(crate) use relu::{close_gates, relu};
pub(crate) use term_row::{GATHERED, gathered_row, term_row};
