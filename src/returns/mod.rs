//! Value targets and advantages. All of them tell termination from truncation.
//!
//! ```
//! use policy_kernels::returns::{Trajectory, gae};
//!
//! let steps = Trajectory {
//!     rewards: &[1.0_f32, 1.0],
//!     next_values: &[0.0, 4.0],
//!     terminated: &[false, false],
//!     truncated: &[false, true],
//! };
//! let [mut advantages, mut targets] = [[0.0; 2]; 2];
//! gae(&mut advantages, &mut targets, &steps, &[0.0, 0.0], 0.5, 1.0)?;
//! assert_eq!(advantages, [2.5, 3.0]);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

mod n_step;
mod traces;

pub use n_step::n_step;
pub(crate) use traces::estimate_advantages;
pub use traces::{VTrace, gae, vtrace};

use crate::error::{Domain, check_len};
use crate::simd::{self, Lanes, Operand, formula};
use crate::{Error, Real};

/// Consecutive steps of one environment, which may span several episodes.
#[derive(Clone, Copy, Debug)]
pub struct Trajectory<'a, T> {
    /// One for each step.
    pub rewards: &'a [T],
    /// The value of each step's next observation. At the end of an episode that is the observation
    /// before the reset. It has no effect where the step terminated.
    pub next_values: &'a [T],
    /// The episode reached a final state, so nothing follows.
    pub terminated: &'a [bool],
    /// The episode was cut short, so its next value stands for what would have followed.
    pub truncated: &'a [bool],
}

impl<T: Real> Trajectory<'_, T> {
    fn check(&self, gamma: T) -> Result<(), Error> {
        check_len("next_values", self.next_values, self.rewards.len())?;
        check_len("terminated", self.terminated, self.rewards.len())?;
        check_len("truncated", self.truncated, self.rewards.len())?;
        Domain::Unit.check("gamma", gamma)
    }
}

/// `r + γ·V′`, or just `r` where the step terminated. A truncated step bootstraps like any other.
pub fn td_targets<T: Real>(
    out: &mut [T],
    rewards: &[T],
    next_values: &[T],
    terminated: &[bool],
    gamma: T,
) -> Result<(), Error> {
    check_len("terminated", terminated, rewards.len())?;
    bootstrap(out, rewards, next_values, terminated, gamma)
}

/// [`td_targets`] with flags of either kind: `bool`, or the numbers 0 and 1.
pub(crate) fn bootstrap<T: Real>(
    out: &mut [T],
    rewards: &[T],
    next_values: &[T],
    terminated: impl Operand<T>,
    gamma: T,
) -> Result<(), Error> {
    check_len("out", out, rewards.len())?;
    check_len("next_values", next_values, rewards.len())?;
    Domain::Unit.check("gamma", gamma)?;
    simd::map(
        out,
        (rewards, next_values, terminated, gamma),
        formula!(|r, next, ended, gamma| td_target(r, next, ended, gamma)),
    );
    Ok(())
}

#[inline(always)]
pub(crate) fn td_target<V: Lanes>(reward: V, next_value: V, terminated: V, gamma: V) -> V {
    V::select(terminated.is_set(), reward, next_value.mul_add(gamma, reward))
}

/// Shifts and scales advantages to a mean of 0 and a sample deviation of 1, as PPO does.
/// A batch of one has no deviation, and stays as it is.
pub fn standardize<T: Real>(advantages: &mut [T]) {
    if advantages.len() < 2 {
        return;
    }
    let count = T::from_count(advantages.len());
    let mean = simd::total(advantages) / count;
    let squares = simd::sum(
        (&*advantages, mean),
        formula!(|[sum], x, mean| [(x - mean).mul_add(x - mean, sum)]),
    );
    let scale = T::ONE / (simd::sqrt(squares / (count - T::ONE)) + T::of(1e-8));
    simd::sweep([advantages], (mean, scale), formula!(|[x], mean, scale| [(x - mean) * scale]));
}
