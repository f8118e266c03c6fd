//! Gymnasium's Pendulum-v1.

use core::f64::consts::{PI, TAU};

use rand_core::Rng;

use super::Step;
use crate::error::Domain;
use crate::{Error, Real, random};

/// Swing a pendulum up and hold it there, with a torque from −2 to 2, for 200 steps.
///
/// An observation is `[cos θ, sin θ, θ̇]`. The default physics are those of Pendulum-v1.
#[derive(Clone, Debug, PartialEq)]
pub struct Pendulum<T> {
    /// 10 by default.
    pub gravity: T,
    /// 1 by default.
    pub mass: T,
    /// 1 by default.
    pub length: T,
    /// θ in radians, which is 0 upright.
    pub angle: T,
    /// θ̇ in radians a second, from −8 to 8.
    pub speed: T,
    /// Steps since the last reset.
    pub steps: u32,
}

impl<T: Real> Default for Pendulum<T> {
    fn default() -> Self {
        Self {
            gravity: T::of(10.0),
            mass: T::ONE,
            length: T::ONE,
            angle: T::of(PI),
            speed: T::ZERO,
            steps: 0,
        }
    }
}

impl<T: Real> Pendulum<T> {
    /// The length of an episode.
    pub const STEPS: u32 = 200;

    /// Starts an episode at a random angle, with a speed from −1 to 1.
    pub fn reset(&mut self, rng: &mut impl Rng) -> [T; 3] {
        self.angle = random::uniform(T::of(-PI), T::of(PI), rng);
        self.speed = random::uniform(-T::ONE, T::ONE, rng);
        self.steps = 0;
        self.observation()
    }

    /// What the agent sees now.
    pub fn observation(&self) -> [T; 3] {
        let (sin, cos) = self.angle.sin_cos();
        [cos, sin, self.speed]
    }

    /// Applies `torque`, clipped to its bounds, for 0.05 seconds.
    pub fn step(&mut self, torque: T) -> Result<Step<T, 3>, Error> {
        Domain::Finite.check("torque", torque)?;
        Domain::Finite.check("gravity", self.gravity)?;
        Domain::Positive.check("mass", self.mass)?;
        Domain::Positive.check("length", self.length)?;
        let Self { gravity, mass, length, angle, speed, .. } = *self;
        let torque = torque.at_least(-T::TWO).at_most(T::TWO);
        let from_upright = angle - T::of(TAU) * (angle / T::of(TAU) + T::of(0.5)).floor();
        let cost = from_upright * from_upright
            + T::of(0.1) * speed * speed
            + T::of(0.001) * torque * torque;

        let (seconds, top_speed) = (T::of(0.05), T::of(8.0));
        let acceleration = T::of(1.5) * gravity / length * angle.sin_cos().0
            + T::of(3.0) / (mass * length * length) * torque;
        self.speed = (speed + acceleration * seconds).at_least(-top_speed).at_most(top_speed);
        self.angle = from_upright + self.speed * seconds;
        self.steps = self.steps.saturating_add(1);
        Ok(Step {
            observation: self.observation(),
            reward: -cost,
            terminated: false,
            truncated: self.steps >= Self::STEPS,
        })
    }
}
