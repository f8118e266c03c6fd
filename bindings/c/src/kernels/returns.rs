//! Targets, advantages, shaped rewards and priorities.

use policy_kernels::returns::{self, Trajectory, VTrace};
use policy_kernels::reward::{self, Terminal};
use policy_kernels::{Error, priority};

use crate::pointers::{Span, input, output, required, span};
use crate::status::{attempt, pk_error, pk_status};

/// Consecutive steps of one environment, which may span several episodes.
#[repr(C)]
pub struct pk_trajectory {
    /// One for each step.
    pub rewards: *const f32,
    /// The value of each step's next observation. At the end of an episode, that is from before the reset.
    pub next_values: *const f32,
    /// The episode reached a final state.
    pub terminated: *const bool,
    /// The episode was cut short.
    pub truncated: *const bool,
    /// The length of these four, and of every array that goes with them.
    pub len: usize,
}

unsafe fn trajectory(steps: Option<&pk_trajectory>) -> Result<Trajectory<'_, f32>, Error> {
    let steps = required("steps", steps)?;
    Ok(Trajectory {
        rewards: input("rewards", steps.rewards, steps.len)?,
        next_values: input("next_values", steps.next_values, steps.len)?,
        terminated: input("terminated", steps.terminated, steps.len)?,
        truncated: input("truncated", steps.truncated, steps.len)?,
    })
}

/// An array with a value for each step, which lies apart from the steps and from three `others`.
unsafe fn per_step<'a>(
    name: &'static str,
    out: *mut f32,
    steps: &Trajectory<'_, f32>,
    others: [&[f32]; 3],
) -> Result<&'a mut [f32], Error> {
    let [a, b, c] = others.map(span);
    let [rewards, values]: [Span; 2] = [steps.rewards, steps.next_values].map(span);
    let taken = [rewards, values, span(steps.terminated), span(steps.truncated), a, b, c];
    output(name, out, steps.rewards.len(), &taken)
}

/// `r + gamma·V′`, or just `r` where the step terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_td_targets(
    out: *mut f32,
    rewards: *const f32,
    next_values: *const f32,
    terminated: *const bool,
    len: usize,
    gamma: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (rewards, next_values) =
            (input("rewards", rewards, len)?, input("next_values", next_values, len)?);
        let terminated = input("terminated", terminated, len)?;
        let out = output("out", out, len, &[span(rewards), span(next_values), span(terminated)])?;
        returns::td_targets(out, rewards, next_values, terminated, gamma)
    })
}

/// The discounted sum of each step's next `n` rewards, and of the value that follows them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_n_step(
    out: *mut f32,
    steps: Option<&pk_trajectory>,
    gamma: f32,
    n: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let steps = trajectory(steps)?;
        returns::n_step(per_step("out", out, &steps, [&[]; 3])?, &steps, gamma, n)
    })
}

/// Generalised advantage estimation. `values` are those of each step's own observation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_gae(
    advantages: *mut f32,
    targets: *mut f32,
    steps: Option<&pk_trajectory>,
    values: *const f32,
    gamma: f32,
    lambda: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let steps = trajectory(steps)?;
        let values = input("values", values, steps.rewards.len())?;
        let advantages = per_step("advantages", advantages, &steps, [values, &[], &[]])?;
        let targets = per_step("targets", targets, &steps, [values, advantages, &[]])?;
        returns::gae(advantages, targets, &steps, values, gamma, lambda)
    })
}

/// V-trace's advantages and value targets. `log_ratios` are `ln π − ln μ`, where μ acted. IMPALA has 1
/// for `lambda`, `max_rho` and `max_c`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_vtrace(
    advantages: *mut f32,
    targets: *mut f32,
    steps: Option<&pk_trajectory>,
    values: *const f32,
    log_ratios: *const f32,
    gamma: f32,
    lambda: f32,
    max_rho: f32,
    max_c: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let steps = trajectory(steps)?;
        let values = input("values", values, steps.rewards.len())?;
        let log_ratios = input("log_ratios", log_ratios, values.len())?;
        let advantages = per_step("advantages", advantages, &steps, [values, log_ratios, &[]])?;
        let targets = per_step("targets", targets, &steps, [values, log_ratios, advantages])?;
        let settings = VTrace { gamma, lambda, max_rho, max_c };
        returns::vtrace(advantages, targets, &steps, values, log_ratios, &settings)
    })
}

/// Shifts and scales advantages to a mean of 0 and a sample deviation of 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_standardize(
    advantages: *mut f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || output("advantages", advantages, len, &[]).map(returns::standardize))
}

/// Potential-based shaping: `r + gamma·Φ′ − Φ`, or `r − Φ` where the step terminated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_pbrs(
    out: *mut f32,
    rewards: *const f32,
    phi: *const f32,
    phi_next: *const f32,
    terminated: *const bool,
    len: usize,
    gamma: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (rewards, phi) = (input("rewards", rewards, len)?, input("phi", phi, len)?);
        let (phi_next, terminated) =
            (input("phi_next", phi_next, len)?, input("terminated", terminated, len)?);
        let out =
            output("out", out, len, &[span(rewards), span(phi), span(phi_next), span(terminated)])?;
        reward::pbrs(out, rewards, phi, phi_next, terminated, gamma, Terminal::ZeroPotential)
    })
}

/// `(|δ| + epsilon)^alpha`, as in prioritised replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_proportional_priority(
    out: *mut f32,
    td_errors: *const f32,
    len: usize,
    epsilon: f32,
    alpha: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let td_errors = input("td_errors", td_errors, len)?;
        priority::proportional(
            output("out", out, len, &[span(td_errors)])?,
            td_errors,
            epsilon,
            alpha,
        )
    })
}

/// `max(|δ|, 1)^alpha`, as in loss-adjusted prioritised replay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_lap_priority(
    out: *mut f32,
    td_errors: *const f32,
    len: usize,
    alpha: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let td_errors = input("td_errors", td_errors, len)?;
        priority::lap(output("out", out, len, &[span(td_errors)])?, td_errors, alpha)
    })
}
