//! Value targets and advantages.

use crate::error::{Domain, check_len};
use crate::simd::{self, Operand, formula};
use crate::{Error, Real};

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
        formula!(|r, next, ended, gamma| V::select(ended.is_set(), r, next.mul_add(gamma, r))),
    );
    Ok(())
}
