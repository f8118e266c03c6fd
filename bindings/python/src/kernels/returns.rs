//! Kernels on rewards: shaping, targets, advantages and priorities.

#![expect(clippy::too_many_arguments, reason = "Python passes them by name")]

use numpy::Element;
use policy_kernels::returns::{self, Trajectory, VTrace};
use policy_kernels::reward::{self, Terminal};
use policy_kernels::{Error, priority};
use pyo3::prelude::*;

use crate::arrays::{Input, Object, filled, with_float};
use crate::error::Outcome;

/// Consecutive steps of one environment.
struct Steps<'py, T: Element> {
    py: Python<'py>,
    rewards: Input<'py, T>,
    next_values: Input<'py, T>,
    terminated: Vec<bool>,
    truncated: Vec<bool>,
}

impl<'py, T: Element> Steps<'py, T> {
    fn new([rewards, next_values, terminated, truncated]: [&Object<'py>; 4]) -> Outcome<Self> {
        let (py, rewards) = (rewards.py(), Input::with_axes("rewards", rewards, 1)?);
        Ok(Self {
            py,
            next_values: rewards.beside("next_values", next_values)?,
            terminated: rewards.flags("terminated", terminated)?,
            truncated: rewards.flags("truncated", truncated)?,
            rewards,
        })
    }

    fn trajectory(&self) -> Trajectory<'_, T> {
        let Self { rewards, next_values, terminated, truncated, .. } = self;
        Trajectory { rewards, next_values, terminated, truncated }
    }

    /// The advantages and the targets, which `fill` writes.
    fn estimate(
        &self,
        fill: impl FnOnce(&mut [T], &mut [T]) -> Result<(), Error>,
    ) -> Outcome<(Object<'py>, Object<'py>)> {
        let both = filled(self.py, &[2, self.rewards.len()], |both| {
            let (advantages, targets) = both.split_at_mut(self.rewards.len());
            Ok(fill(advantages, targets)?)
        })?;
        Ok((both.get_item(0)?, both.get_item(1)?))
    }
}

/// `rewards + gamma * next_values`, or just the reward where the step terminated.
#[pyfunction]
#[pyo3(signature = (rewards, next_values, terminated, *, gamma))]
fn td_targets<'py>(
    rewards: &Object<'py>,
    next_values: &Object<'py>,
    terminated: &Object<'py>,
    gamma: f64,
) -> Outcome<Object<'py>> {
    with_float!(rewards, |T| {
        let rewards = Input::<T>::new("rewards", rewards)?;
        let next_values = rewards.beside("next_values", next_values)?;
        let terminated = rewards.flags("terminated", terminated)?;
        rewards.map(|out| returns::td_targets(out, &rewards, &next_values, &terminated, gamma as T))
    })
}

/// The discounted sum of each step's next `n` rewards, plus the discounted value that follows them.
#[pyfunction]
#[pyo3(signature = (rewards, next_values, terminated, truncated, *, gamma, n))]
fn n_step<'py>(
    rewards: &Object<'py>,
    next_values: &Object<'py>,
    terminated: &Object<'py>,
    truncated: &Object<'py>,
    gamma: f64,
    n: usize,
) -> Outcome<Object<'py>> {
    with_float!(rewards, |T| {
        let steps = Steps::<T>::new([rewards, next_values, terminated, truncated])?;
        steps.rewards.map(|out| returns::n_step(out, &steps.trajectory(), gamma as T, n))
    })
}

/// Generalised advantage estimation. It gives the advantages and the value targets.
///
/// At the end of an episode, `next_values` has the value of the observation before the reset.
#[pyfunction]
#[pyo3(signature = (rewards, values, next_values, terminated, truncated, *, gamma, lambda_))]
fn gae<'py>(
    rewards: &Object<'py>,
    values: &Object<'py>,
    next_values: &Object<'py>,
    terminated: &Object<'py>,
    truncated: &Object<'py>,
    gamma: f64,
    lambda_: f64,
) -> Outcome<(Object<'py>, Object<'py>)> {
    with_float!(rewards, |T| {
        let steps = Steps::<T>::new([rewards, next_values, terminated, truncated])?;
        let values = steps.rewards.beside("values", values)?;
        steps.estimate(|advantages, targets| {
            returns::gae(
                advantages,
                targets,
                &steps.trajectory(),
                &values,
                gamma as T,
                lambda_ as T,
            )
        })
    })
}

/// IMPALA's policy-gradient advantages and value targets.
///
/// `log_ratios` are the log-probabilities under the present policy, minus those when it acted.
#[pyfunction]
#[pyo3(signature = (
    rewards, values, next_values, terminated, truncated, log_ratios,
    *, gamma, lambda_ = 1.0, max_rho = 1.0, max_c = 1.0,
))]
fn vtrace<'py>(
    rewards: &Object<'py>,
    values: &Object<'py>,
    next_values: &Object<'py>,
    terminated: &Object<'py>,
    truncated: &Object<'py>,
    log_ratios: &Object<'py>,
    gamma: f64,
    lambda_: f64,
    max_rho: f64,
    max_c: f64,
) -> Outcome<(Object<'py>, Object<'py>)> {
    with_float!(rewards, |T| {
        let steps = Steps::<T>::new([rewards, next_values, terminated, truncated])?;
        let values = steps.rewards.beside("values", values)?;
        let log_ratios = steps.rewards.beside("log_ratios", log_ratios)?;
        let [gamma, lambda, max_rho, max_c] = [gamma, lambda_, max_rho, max_c].map(|x| x as T);
        let settings = VTrace { gamma, lambda, max_rho, max_c };
        steps.estimate(|advantages, targets| {
            returns::vtrace(
                advantages,
                targets,
                &steps.trajectory(),
                &values,
                &log_ratios,
                &settings,
            )
        })
    })
}

/// Advantages with a mean of 0 and a sample deviation of 1, as PPO has them.
#[pyfunction]
fn standardize<'py>(advantages: &Object<'py>) -> Outcome<Object<'py>> {
    with_float!(advantages, |T| {
        let advantages = Input::<T>::new("advantages", advantages)?;
        advantages.map(|out| {
            out.copy_from_slice(&advantages);
            returns::standardize(out);
            Ok(())
        })
    })
}

/// Potential-based reward shaping, `rewards + gamma * phi_next - phi`.
///
/// A terminal state has potential 0. With `shape_terminal=False`, its step keeps the raw reward.
#[pyfunction]
#[pyo3(signature = (rewards, phi, phi_next, terminated, *, gamma, shape_terminal = true))]
fn pbrs<'py>(
    rewards: &Object<'py>,
    phi: &Object<'py>,
    phi_next: &Object<'py>,
    terminated: &Object<'py>,
    gamma: f64,
    shape_terminal: bool,
) -> Outcome<Object<'py>> {
    let terminal = if shape_terminal { Terminal::ZeroPotential } else { Terminal::RawReward };
    with_float!(rewards, |T| {
        let rewards = Input::<T>::new("rewards", rewards)?;
        let (phi, phi_next) = (rewards.beside("phi", phi)?, rewards.beside("phi_next", phi_next)?);
        let ends = rewards.flags("terminated", terminated)?;
        rewards.map(|out| reward::pbrs(out, &rewards, &phi, &phi_next, &ends, gamma as T, terminal))
    })
}

/// `(abs(td_errors) + epsilon) ** alpha`, as in prioritised experience replay.
#[pyfunction]
#[pyo3(signature = (td_errors, *, epsilon, alpha))]
fn proportional<'py>(td_errors: &Object<'py>, epsilon: f64, alpha: f64) -> Outcome<Object<'py>> {
    with_float!(td_errors, |T| {
        let errors = Input::<T>::new("td_errors", td_errors)?;
        errors.map(|out| priority::proportional(out, &errors, epsilon as T, alpha as T))
    })
}

/// `max(abs(td_errors), 1) ** alpha`, as in loss-adjusted prioritised replay.
#[pyfunction]
#[pyo3(signature = (td_errors, *, alpha))]
fn lap<'py>(td_errors: &Object<'py>, alpha: f64) -> Outcome<Object<'py>> {
    with_float!(td_errors, |T| {
        let errors = Input::<T>::new("td_errors", td_errors)?;
        errors.map(|out| priority::lap(out, &errors, alpha as T))
    })
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    super::add!(module, td_targets, n_step, gae, vtrace, standardize, pbrs, proportional, lap)
}
