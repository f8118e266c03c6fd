//! Sinkhorn in Q16.16 integers, for chips without an FPU. Every target gives the same bits.
//!
//! ```
//! use policy_kernels::sinkhorn::fixed::{ONE, Options, Sinkhorn};
//!
//! let mut solver = Sinkhorn::<2, 2>::new();
//! let halves = [ONE / 2; 2];
//! let mut plan = [0; 4];
//! solver.balance(&[ONE; 4], &halves, &halves, &Options::default())?.plan(&mut plan)?;
//! assert_eq!(plan, [ONE / 4; 4]);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

mod arithmetic;
mod iteration;
mod newton;
mod options;
mod problem;
mod solution;
mod solver;
mod work;

pub use options::Options;
pub use problem::{FORBIDDEN, ONE};
pub use solution::Solution;
pub use solver::{Sinkhorn, SliceSinkhorn};
