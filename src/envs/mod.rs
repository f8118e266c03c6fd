//! Small environments with Gymnasium's dynamics, for examples, tests and benchmarks.

mod cart_pole;
mod pendulum;

pub use cart_pole::CartPole;
pub use pendulum::Pendulum;

use crate::learners::Outcome;
use crate::replay::{Action, Transition};

/// What a step gives, in the order of Gymnasium's `step`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<T, const N: usize> {
    /// What the agent sees next.
    pub observation: [T; N],
    /// What it earned.
    pub reward: T,
    /// The episode reached a final state.
    pub terminated: bool,
    /// The episode reached its time limit.
    pub truncated: bool,
}

impl<T: Copy, const N: usize> Step<T, N> {
    /// Whether the environment must now be reset.
    pub fn is_last(&self) -> bool {
        self.terminated || self.truncated
    }

    /// This step as the outcome of PPO's last action.
    pub fn outcome(&self) -> Outcome<'_, T> {
        let Self { reward, terminated, truncated, .. } = *self;
        Outcome { reward, next_observation: &self.observation, terminated, truncated }
    }

    /// This step as the result of taking `action` on seeing `observation`.
    pub fn after<'a>(&'a self, observation: &'a [T], action: Action<'a, T>) -> Transition<'a, T> {
        let Self { reward, terminated, truncated, .. } = *self;
        Transition {
            observation,
            action,
            reward,
            next_observation: &self.observation,
            terminated,
            truncated,
        }
    }
}
