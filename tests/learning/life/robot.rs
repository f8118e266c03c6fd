//! A learner in a closed loop with a simulator, behind sensors that a test can spoil.

use policy_kernels::Error;
use policy_kernels::envs::{CartPole, Pendulum, Step};
use policy_kernels::replay::{Action, Transition};
use policy_kernels::reward::{Terminal, pbrs};

use crate::support::agents::Agent;
use crate::support::{Random, rng};

/// A simulator. A discrete action is a number.
pub trait World {
    fn reset(&mut self, rng: &mut Random) -> Vec<f32>;
    fn step(&mut self, action: f32) -> Tick;
    fn copy(&self) -> Box<dyn World>;
}

pub struct Tick {
    pub observation: Vec<f32>,
    /// What the learner is told.
    pub reward: f32,
    /// What it is judged by.
    pub score: f32,
    pub terminated: bool,
    pub truncated: bool,
}

impl<const N: usize> From<Step<f32, N>> for Tick {
    fn from(Step { observation, reward, terminated, truncated }: Step<f32, N>) -> Self {
        Self { observation: observation.into(), reward, score: reward, terminated, truncated }
    }
}

impl World for Pendulum<f32> {
    fn reset(&mut self, rng: &mut Random) -> Vec<f32> {
        self.reset(rng).into()
    }

    fn step(&mut self, action: f32) -> Tick {
        self.step(action).unwrap().into()
    }

    fn copy(&self) -> Box<dyn World> {
        Box::new(self.clone())
    }
}

/// With the shaped reward of the `cartpole` example.
impl World for CartPole<f32> {
    fn reset(&mut self, rng: &mut Random) -> Vec<f32> {
        self.reset(rng).into()
    }

    fn step(&mut self, action: f32) -> Tick {
        let potential = |[x, _, angle, _]: [f32; 4]| [-x.abs() - 10.0 * angle.abs()];
        let before = potential(self.state);
        let (step, mut shaped) = (self.step(action as usize).unwrap(), [0.0]);
        let (after, ended) = (potential(step.observation), [step.terminated]);
        pbrs(&mut shaped, &[step.reward], &before, &after, &ended, 0.995, Terminal::ZeroPotential)
            .unwrap();
        Tick { reward: shaped[0], ..step.into() }
    }

    fn copy(&self) -> Box<dyn World> {
        Box::new(self.clone())
    }
}

/// What reaches the learner after a step.
pub struct Readings {
    pub next_observation: Vec<f32>,
    pub action: f32,
    pub reward: f32,
}

/// Turns the simulator's observation into the sensors' units.
pub type Units = fn(&mut Vec<f32>);
/// The learning rate and DQN's ε, by the number of steps so far.
pub type Schedule = fn(usize) -> (f32, f32);

pub struct Robot {
    pub agent: Box<dyn Agent<f32>>,
    /// For learning and for scoring.
    pub units: Units,
    pub schedule: Schedule,
    pub steps: usize,
    /// Each error, with its step. The robot goes on past them.
    pub errors: Vec<(usize, Error)>,
    world: Box<dyn World>,
    /// `None` between episodes.
    seen: Option<Vec<f32>>,
    rng: Random,
}

impl Robot {
    pub fn new(
        agent: Box<dyn Agent<f32>>,
        world: impl World + 'static,
        schedule: Schedule,
        rng: Random,
    ) -> Self {
        let (units, world) = (|_: &mut Vec<f32>| (), Box::new(world));
        Self { agent, units, schedule, steps: 0, errors: Vec::new(), world, seen: None, rng }
    }

    pub fn run(&mut self, steps: usize) -> &mut Self {
        self.run_with(steps, |_, _| ())
    }

    /// `spoil` gets the readings of each step, which it counts from 0.
    pub fn run_with(
        &mut self,
        steps: usize,
        mut spoil: impl FnMut(usize, &mut Readings),
    ) -> &mut Self {
        for count in 0..steps {
            let (rate, epsilon) = (self.schedule)(self.steps);
            *self.agent.learning_rate() = rate;
            let stored = self.step(epsilon, |readings| spoil(count, readings));
            let learned = self.agent.learn(&mut self.rng);
            let errors = [stored, learned].into_iter().filter_map(Result::err);
            self.errors.extend(errors.map(|error| (self.steps, error)));
            self.steps += 1;
        }
        self
    }

    fn step(&mut self, epsilon: f32, spoil: impl FnOnce(&mut Readings)) -> Result<(), Error> {
        let observation = self.seen.take().unwrap_or_else(|| {
            let mut first = self.world.reset(&mut self.rng);
            (self.units)(&mut first);
            first
        });
        let mut action = [0.0];
        self.agent.explore(&mut action, &observation, epsilon, &mut self.rng)?;
        let Tick { observation: mut next_observation, reward, terminated, truncated, .. } =
            self.world.step(action[0]);
        (self.units)(&mut next_observation);
        let mut readings = Readings { next_observation, action: action[0], reward };
        spoil(&mut readings);
        let stored = self.agent.store(Transition {
            observation: &observation,
            action: Action::Continuous(&[readings.action]),
            reward: readings.reward,
            next_observation: &readings.next_observation,
            terminated,
            truncated,
        });
        self.seen = (!terminated && !truncated).then_some(readings.next_observation);
        stored
    }

    /// The mean return of the same 100 episodes, without exploring.
    pub fn score(&mut self) -> f32 {
        let (mut world, mut rng, mut action, mut total) = (self.world.copy(), rng(7), [0.0], 0.0);
        for _ in 0..100 {
            let mut observation = world.reset(&mut rng);
            loop {
                (self.units)(&mut observation);
                self.agent.exploit(&mut action, &observation).unwrap();
                let tick = world.step(action[0]);
                (observation, total) = (tick.observation, total + f64::from(tick.score));
                if tick.terminated || tick.truncated {
                    break;
                }
            }
        }
        (total / 100.0) as f32
    }
}
