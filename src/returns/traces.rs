//! GAE and V-trace, which both carry TD errors back along an episode.
//!
//! A microcontroller takes each step whole, from the end. Other CPUs sweep in vectors whatever does not
//! depend on a later step, and carry back only the rest.

use super::{Trajectory, td_target};
use crate::error::{Domain, check_len};
use crate::math::lanewise::exp;
use crate::memory::DebugUnwrap;
use crate::simd::{self, Lanes, Operand, formula};
use crate::target::IS_MICROCONTROLLER;
use crate::{Error, Real, math};

/// Generalised advantage estimation. `values` are those of each step's own observation, and
/// `targets` receives `advantages + values`.
pub fn gae<T: Real>(
    advantages: &mut [T],
    targets: &mut [T],
    steps: &Trajectory<'_, T>,
    values: &[T],
    gamma: T,
    lambda: T,
) -> Result<(), Error> {
    check(advantages, targets, steps, values, gamma, lambda)?;
    let flags = [steps.terminated, steps.truncated];
    estimate_advantages::<T, bool>(
        [advantages, targets],
        [steps.rewards, values, steps.next_values],
        flags,
        gamma,
        lambda,
    );
    Ok(())
}

/// [`gae`] after its checks, with flags of either kind: `bool`, or the numbers 0 and 1.
/// The rewards and flags may run on past the last step, as those of a part-filled rollout do.
pub(crate) fn estimate_advantages<T: Real, Flag>(
    [advantages, targets]: [&mut [T]; 2],
    [rewards, values, next_values]: [&[T]; 3],
    [terminated, truncated]: [&[Flag]; 2],
    gamma: T,
    lambda: T,
) where
    for<'a> &'a [Flag]: Operand<T>,
{
    if IS_MICROCONTROLLER {
        let len = advantages.len();
        let [terminated, truncated] =
            [terminated, truncated].map(|all| all.get(..len).debug_unwrap());
        let rewards = rewards.get(..len).debug_unwrap();
        return simd::scan_back(
            [advantages, targets],
            (rewards, values, next_values, terminated, truncated, gamma, gamma * lambda),
            formula!(|[later, _, _], r, value, next, terminated, truncated, gamma, decay| {
                let later = within_episode(later, terminated, truncated);
                let advantage = carry(td_target(r, next, terminated, gamma) - value, decay, later);
                [advantage, advantage, advantage + value]
            }),
        );
    }
    // A stretch stays in cache through its three sweeps, and is long enough for the prefetcher to follow.
    const STRETCH: usize = 4096;
    let (mut end, mut later) = (advantages.len(), T::ZERO);
    debug_assert!([&*targets, values, next_values].iter().all(|all| all.len() == end));
    while end > 0 {
        let start = end.saturating_sub(STRETCH);
        let [advantages, targets] =
            [&mut *advantages, &mut *targets].map(|all| all.get_mut(start..end).debug_unwrap());
        let [rewards, values, next_values] =
            [rewards, values, next_values].map(|all| all.get(start..end).debug_unwrap());
        let [terminated, truncated] =
            [terminated, truncated].map(|all| all.get(start..end).debug_unwrap());
        simd::sweep(
            [&mut *advantages, &mut *targets],
            (rewards, values, next_values, terminated, truncated, gamma, gamma * lambda),
            formula!(|[_, _], r, value, next, terminated, truncated, gamma, decay| {
                [
                    td_target(r, next, terminated, gamma) - value,
                    within_episode(decay, terminated, truncated),
                ]
            }),
        );
        (end, later) = (start, carry_back(advantages, targets, later));
        simd::map(targets, (&*advantages, values), formula!(|advantage, value| advantage + value));
    }
}

/// The settings of [`vtrace`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VTrace<T> {
    /// The discount.
    pub gamma: T,
    /// Shortens the trace, as in GAE.
    pub lambda: T,
    /// ρ̄, the cap on the ratio that weighs a step's own error.
    pub max_rho: T,
    /// c̄, the cap on the ratio that carries later errors back.
    pub max_c: T,
}

impl<T: Real> VTrace<T> {
    /// IMPALA's settings: the other three are 1.
    #[must_use]
    pub fn new(gamma: T) -> Self {
        Self { gamma, lambda: T::ONE, max_rho: T::ONE, max_c: T::ONE }
    }
}

/// IMPALA's policy-gradient advantages and value targets. `log_ratios` are `ln π(a|s) − ln μ(a|s)`,
/// for the present policy π and the policy μ that acted. One that is NaN is an error.
pub fn vtrace<T: Real>(
    advantages: &mut [T],
    targets: &mut [T],
    steps: &Trajectory<'_, T>,
    values: &[T],
    log_ratios: &[T],
    settings: &VTrace<T>,
) -> Result<(), Error> {
    let (
        VTrace { gamma, lambda, max_rho, max_c },
        Trajectory { rewards, next_values, terminated, truncated },
    ) = (*settings, *steps);
    check(advantages, targets, steps, values, gamma, lambda)?;
    check_len("log_ratios", log_ratios, rewards.len())?;
    Domain::Positive.check("max_rho", max_rho)?;
    Domain::Positive.check("max_c", max_c)?;
    if !simd::total(log_ratios).is_finite() {
        Domain::NotNan.check_all("log_ratios", log_ratios)?;
    }
    if IS_MICROCONTROLLER {
        math::exp(advantages, log_ratios)?;
        simd::scan_back(
            [advantages, targets],
            (
                rewards,
                values,
                next_values,
                terminated,
                truncated,
                gamma,
                gamma * lambda,
                max_rho,
                max_c,
            ),
            formula!(|[later, ratio, _],
                      r,
                      value,
                      next,
                      terminated,
                      truncated,
                      gamma,
                      decay,
                      max_rho,
                      max_c| {
                let (later, rho) =
                    (within_episode(later, terminated, truncated), ratio.at_most(max_rho));
                let error = td_target(r, next, terminated, gamma) - value;
                let correction = carry(rho * error, decay * ratio.at_most(max_c), later);
                [correction, rho * later.mul_add(gamma, error), value + correction]
            }),
        );
        return Ok(());
    }
    simd::sweep_costly(
        [&mut *targets, &mut *advantages],
        (log_ratios, terminated, truncated, max_rho, max_c, gamma * lambda),
        formula!(|[_, _], log_ratio, terminated, truncated, max_rho, max_c, decay| {
            let ratio = exp(log_ratio);
            [
                ratio.at_most(max_rho),
                within_episode(decay * ratio.at_most(max_c), terminated, truncated),
            ]
        }),
    );
    let errors = (rewards, values, next_values, terminated, gamma);
    simd::sweep(
        [&mut *targets],
        errors,
        formula!(|[rho], r, value, next, ended, gamma| [
            rho * (td_target(r, next, ended, gamma) - value)
        ]),
    );
    carry_back(targets, advantages, T::ZERO);

    // The advantage bootstraps from the next step's target, where the episode has one.
    let ([earlier @ .., last], [_, later @ ..], [ended @ .., _], [cut @ .., _]) =
        (&mut *advantages, &*targets, terminated, truncated)
    else {
        // There are no steps.
        return Ok(());
    };
    *last = T::ZERO;
    simd::map(
        earlier,
        (later, ended, cut),
        formula!(|correction, terminated, truncated| within_episode(
            correction, terminated, truncated
        )),
    );
    simd::sweep_costly(
        [advantages, targets],
        (rewards, values, next_values, terminated, gamma, log_ratios, max_rho),
        formula!(|[later, correction], r, value, next, ended, gamma, log_ratio, max_rho| {
            [
                exp(log_ratio).at_most(max_rho)
                    * (td_target(r, next + later, ended, gamma) - value),
                value + correction,
            ]
        }),
    );
    Ok(())
}

fn check<T: Real>(
    advantages: &[T],
    targets: &[T],
    steps: &Trajectory<'_, T>,
    values: &[T],
    gamma: T,
    lambda: T,
) -> Result<(), Error> {
    steps.check(gamma)?;
    check_len("advantages", advantages, steps.rewards.len())?;
    check_len("targets", targets, steps.rewards.len())?;
    check_len("values", values, steps.rewards.len())?;
    Domain::Unit.check("lambda", lambda)
}

#[inline(always)]
fn within_episode<V: Lanes>(x: V, terminated: V, truncated: V) -> V {
    V::select(terminated.is_set(), V::zero(), V::select(truncated.is_set(), V::zero(), x))
}

/// One step of [`carry_back`].
#[inline(always)]
fn carry<V: Lanes>(x: V, decay: V, later: V) -> V {
    V::select(decay.eq(V::zero()), x, x + decay * later)
}

/// `x[t] += decay[t]·x[t + 1]`, from the end, where `later` follows. Returns `x[0]`.
/// Nothing crosses a decay of 0, not even NaN.
fn carry_back<T: Real>(x: &mut [T], decays: &[T], mut later: T) -> T {
    debug_assert_eq!(x.len(), decays.len());
    let one_by_one = |x: &mut [T], decays: &[T], later: T| {
        x.iter_mut().zip(decays).rev().fold(later, |later, (x, &decay)| {
            if decay != T::ZERO {
                *x += decay * later;
            }
            *x
        })
    };
    let ((first_x, x_blocks), (first_decays, decay_blocks)) =
        (x.as_rchunks_mut::<4>(), decays.as_rchunks::<4>());
    for (x, decay) in x_blocks.iter_mut().zip(decay_blocks).rev() {
        // Only one multiply-add of a block waits for the block after it.
        let (low, high) = (x[0] + decay[0] * x[1], x[2] + decay[2] * x[3]);
        let (low_decay, high_decay) = (decay[0] * decay[1], decay[2] * decay[3]);
        let first = (low + low_decay * high) + (low_decay * high_decay) * later;
        if first.is_finite() {
            let third = high + high_decay * later;
            (*x, later) = ([first, x[1] + decay[1] * third, third, x[3] + decay[3] * later], first);
        } else {
            later = one_by_one(x, decay, later);
        }
    }
    one_by_one(first_x, first_decays, later)
}
