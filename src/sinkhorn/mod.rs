//! Entropic optimal transport and matrix balancing, in a fixed capacity.
//!
//! A solver returns a plan that meets the marginals, or an error that says why there is none.
//!
//! ```
//! use policy_kernels::sinkhorn::{Options, Sinkhorn};
//!
//! let mut solver = Sinkhorn::<f32, 8, 8>::new();
//! let cost = [0.0, 1.0, 1.0, 0.0];
//! let solution = solver.solve(&cost, &[0.75, 0.25], &[0.5, 0.5], 0.01, &Options::default())?;
//! let mut plan = [0.0; 4];
//! solution.plan(&mut plan)?;
//! assert!((plan[1] - 0.25).abs() < 1e-4);
//! assert!((solution.transport_cost(&cost)? - 0.25).abs() < 1e-4);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

pub mod cost;
pub mod fixed;
mod imitation;
mod iteration;
mod kernel;
mod leap;
mod long_sum;
mod newton;
mod options;
mod pass;
mod problem;
mod residual;
mod shape;
mod solution;
mod solver;
mod start;
mod state;
mod storage;
mod work;

pub use imitation::Imitation;
pub use options::Options;
pub use residual::{column_residual, row_residual};
pub use solution::Solution;
pub use solver::{Sinkhorn, SliceSinkhorn};
