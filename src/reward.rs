//! Reward shaping.

use crate::error::{Domain, check_len};
use crate::returns::td_target;
use crate::simd::{self, formula};
use crate::{Error, Real};

/// The shaped reward of a step that terminates its episode. Φ′ has no effect there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Terminal {
    /// `r − Φ`: the terminal state has potential 0, which leaves the best policy unchanged.
    #[default]
    ZeroPotential,
    /// `r`: the step is not shaped. This can change the best policy.
    RawReward,
}

/// Potential-based reward shaping, `r + γ·Φ′ − Φ`, for γ from 0 to 1.
///
/// A step that was only truncated is not `terminated`.
///
/// ```
/// use policy_kernels::reward::{Terminal, pbrs};
///
/// let mut out = [0.0_f32; 2];
/// pbrs(&mut out, &[1.0, 1.0], &[2.0, 5.0], &[4.0, 9.0], &[false, true], 0.5, Terminal::ZeroPotential)?;
/// assert_eq!(out, [1.0, -4.0]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub fn pbrs<T: Real>(
    out: &mut [T],
    rewards: &[T],
    phi: &[T],
    phi_next: &[T],
    terminated: &[bool],
    gamma: T,
    terminal: Terminal,
) -> Result<(), Error> {
    check_len("out", out, rewards.len())?;
    check_len("phi", phi, rewards.len())?;
    check_len("phi_next", phi_next, rewards.len())?;
    check_len("terminated", terminated, rewards.len())?;
    Domain::Unit.check("gamma", gamma)?;
    let operands = (rewards, phi, phi_next, terminated, gamma);
    match terminal {
        Terminal::ZeroPotential => simd::map(
            out,
            operands,
            formula!(|r, phi, next, ended, gamma| td_target(r, next, ended, gamma) - phi),
        ),
        Terminal::RawReward => simd::map(
            out,
            operands,
            formula!(|r, phi, next, ended, gamma| V::select(
                ended.is_set(),
                r,
                next.mul_add(gamma, r) - phi
            )),
        ),
    }
    Ok(())
}
