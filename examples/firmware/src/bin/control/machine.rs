//! The robot: a simulated pendulum that moves on at each tick, and a score of how it was controlled.

use firmware::Random;
use policy_kernels::Error;
use policy_kernels::envs::{Pendulum, Step};
use policy_kernels::learn::Actor;
use semihosting::println;

use crate::board::Timer;

/// Short episodes keep the small buffer varied: most of a long one is spent standing still.
const TRAINING_STEPS: u32 = 50;
/// The score is over this many episodes of the full length.
const EPISODES: u32 = if cfg!(feature = "short") { 5 } else { 100 };

pub struct Machine {
    pendulum: Pendulum<f32>,
    rng: Random,
    timer: Timer,
    /// The episodes that were scored, and what they earned.
    score: Option<(u32, f32)>,
}

impl Machine {
    pub fn new(mut rng: Random, timer: Timer) -> Self {
        let mut pendulum = Pendulum::default();
        pendulum.reset(&mut rng);
        Self { pendulum, rng, timer, score: None }
    }

    pub fn observe(&self) -> [f32; 3] {
        self.pendulum.observation()
    }

    /// Applies a torque for one tick. After an episode, the pendulum is dropped anew.
    pub fn drive(&mut self, torque: f32) -> Result<Step<f32, 3>, Error> {
        let mut step = self.pendulum.step(torque)?;
        step.truncated |= !self.is_scoring() && self.pendulum.steps == TRAINING_STEPS;
        if step.is_last() {
            self.pendulum.reset(&mut self.rng);
        }
        Ok(step)
    }

    /// Runs a tick's work, and notes whether it met its deadline.
    pub fn tick(
        &mut self,
        mut work: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match cfg!(feature = "measure-ticks") {
            true => firmware::measure("control_tick", || work(self))?,
            false => work(self)?,
        }
        self.timer.finish_tick();
        Ok(())
    }

    pub fn start_scoring(&mut self) {
        self.pendulum.reset(&mut self.rng);
        self.score = Some((0, 0.0));
    }

    pub fn is_scoring(&self) -> bool {
        self.score.is_some()
    }

    pub fn is_scored(&self) -> bool {
        self.score.is_some_and(|(episodes, _)| episodes == EPISODES)
    }

    /// A tick with no exploring.
    pub fn score(&mut self, actor: &mut Actor<f32>) -> Result<(), Error> {
        let mut torque = [0.0];
        actor.act(&mut torque, &self.observe())?;
        let step = self.drive(torque[0])?;
        if let Some((episodes @ ..EPISODES, earned)) = &mut self.score {
            *earned += step.reward;
            *episodes += u32::from(step.is_last());
        }
        Ok(())
    }

    pub fn print(&self) {
        println!("ticks {}", self.timer.ticks);
        println!("missed {}", self.timer.missed);
        if let Some((episodes, earned)) = self.score {
            println!("mean_return {:.1}", earned / episodes as f32);
        }
    }
}
