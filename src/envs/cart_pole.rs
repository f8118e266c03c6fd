//! Gymnasium's CartPole-v1.

use rand_core::Rng;

use super::Step;
use crate::error::check_at_most;
use crate::{Error, Real, random};

/// Keep a pole upright for 500 steps, by pushing its cart left (action 0) or right (action 1).
///
/// Each step earns 1. The episode terminates when the pole leans past 12°, or the cart is more than
/// 2.4 from the centre.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CartPole<T> {
    /// The observation: the cart's position and speed, then the pole's angle and angular speed.
    pub state: [T; 4],
    /// Steps since the last reset.
    pub steps: u32,
}

impl<T: Real> CartPole<T> {
    /// The greatest length of an episode.
    pub const STEPS: u32 = 500;

    /// Starts an episode near upright and at rest.
    pub fn reset(&mut self, rng: &mut impl Rng) -> [T; 4] {
        *self = Self {
            state: [(); 4].map(|()| random::uniform(T::of(-0.05), T::of(0.05), rng)),
            steps: 0,
        };
        self.state
    }

    /// Pushes for 0.02 seconds.
    pub fn step(&mut self, action: usize) -> Result<Step<T, 4>, Error> {
        check_at_most("action", action, 1)?;
        let (total_mass, pole_mass, half_length) = (T::of(1.1), T::of(0.1), T::of(0.5));
        let [_, speed, angle, spin] = self.state;
        let force = if action == 1 { T::of(10.0) } else { T::of(-10.0) };
        let (sin, cos) = angle.sin_cos();
        let push = (force + pole_mass * half_length * spin * spin * sin) / total_mass;
        let spin_change = (T::of(9.8) * sin - cos * push)
            / (half_length * (T::of(4.0 / 3.0) - pole_mass * cos * cos / total_mass));
        let speed_change = push - pole_mass * half_length * spin_change * cos / total_mass;

        for (value, change) in self.state.iter_mut().zip([speed, speed_change, spin, spin_change]) {
            *value += T::of(0.02) * change;
        }
        self.steps = self.steps.saturating_add(1);
        let terminated =
            self.state[0].abs() > T::of(2.4) || self.state[2].abs() > T::of(12_f64.to_radians());
        Ok(Step {
            observation: self.state,
            reward: T::ONE,
            terminated,
            truncated: self.steps >= Self::STEPS,
        })
    }
}
