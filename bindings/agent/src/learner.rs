//! The five learners behind one set of calls.

use policy_kernels::Error;
use policy_kernels::learn::{Discrete, Dqn, Learner, Model, Outcome, Ppo, Recorded, Sac, Td3};
use policy_kernels::policy::{Head, Policy};
use policy_kernels::replay::Transition;

use crate::buffer::Buffer;
use crate::{Losses, Random};

/// Room for any learner. A `match` on it links code for all five, so only trivial calls use one. The
/// others go through [`Learns`].
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box one on")]
pub(crate) enum AnyLearner<'a> {
    Sac(Sac<'a, f32>),
    Td3(Td3<'a, f32>),
    Dqn(Dqn<'a, f32>),
    Ppo(Ppo<'a, f32>),
    PpoDiscrete(Ppo<'a, f32, Discrete>),
}

macro_rules! with_learner {
    ($any:expr, $learner:ident => $call:expr) => {
        match $any {
            AnyLearner::Sac($learner) => $call,
            AnyLearner::Td3($learner) => $call,
            AnyLearner::Dqn($learner) => $call,
            AnyLearner::Ppo($learner) => $call,
            AnyLearner::PpoDiscrete($learner) => $call,
        }
    };
}

impl<'a> AnyLearner<'a> {
    pub(crate) fn model(&self) -> &Model<'a, f32> {
        with_learner!(self, learner => learner.model())
    }

    pub(crate) fn model_mut(&mut self) -> &mut Model<'a, f32> {
        with_learner!(self, learner => learner.model_mut())
    }

    pub(crate) fn policy(&self) -> Result<Policy<'_, f32>, Error> {
        with_learner!(self, learner => with_any_head(&learner.policy()?))
    }
}

fn with_any_head<'p>(
    policy: &Policy<'p, f32, impl Copy + Into<Head<'p, f32>>>,
) -> Result<Policy<'p, f32>, Error> {
    Policy::new(policy.network(), policy.weights(), policy.head(), policy.scaling())
}

/// What a learner works with, besides itself.
#[derive(Debug)]
pub(crate) struct Context<'a> {
    pub(crate) buffer: Buffer<'a>,
    pub(crate) rng: Random,
    /// The chance that DQN explores with a random action.
    pub(crate) epsilon: f32,
}

/// The calls in which learners differ. The caller has checked the length of each `action`.
pub(crate) trait Learns {
    fn act(&mut self, action: &mut [f32], observation: &[f32]) -> Result<(), Error>;
    fn explore(
        &mut self,
        action: &mut [f32],
        observation: &[f32],
        context: &mut Context<'_>,
    ) -> Result<(), Error>;
    fn record(&mut self, step: Transition<'_, f32>, context: &mut Context<'_>)
    -> Result<(), Error>;
    fn take_step(
        &mut self,
        step: Recorded<'_, f32>,
        context: &mut Context<'_>,
    ) -> Result<(), Error>;
    fn update(&mut self, context: &mut Context<'_>) -> Result<Losses, Error>;
    fn update_slice(
        &mut self,
        context: &mut Context<'_>,
        work: usize,
    ) -> Result<Option<Losses>, Error>;
}

/// Implements [`Learns`] from the three calls that each learner spells in its own way.
macro_rules! learns {
    ($learner:ty, $buffer:ident, $to_stored:expr,
     |$this:ident, $action:ident, $observation:ident, $context:ident| act: $act:expr, explore: $explore:expr) => {
        impl Learns for $learner {
            fn act(&mut self, $action: &mut [f32], $observation: &[f32]) -> Result<(), Error> {
                let $this = self;
                $act
            }

            fn explore(
                &mut self,
                $action: &mut [f32],
                $observation: &[f32],
                $context: &mut Context<'_>,
            ) -> Result<(), Error> {
                let $this = self;
                $explore
            }

            fn record(
                &mut self,
                step: Transition<'_, f32>,
                context: &mut Context<'_>,
            ) -> Result<(), Error> {
                self.store(context.buffer.$buffer()?, $to_stored(step))
            }

            fn take_step(
                &mut self,
                step: Recorded<'_, f32>,
                context: &mut Context<'_>,
            ) -> Result<(), Error> {
                Learner::take_step(self, context.buffer.$buffer()?, step)
            }

            fn update_slice(
                &mut self,
                context: &mut Context<'_>,
                work: usize,
            ) -> Result<Option<Losses>, Error> {
                let losses =
                    self.update_slice(context.buffer.$buffer()?, &mut context.rng, work)?;
                Ok(losses.map(Losses::from))
            }

            fn update(&mut self, context: &mut Context<'_>) -> Result<Losses, Error> {
                self.update(context.buffer.$buffer()?, &mut context.rng).map(Losses::from)
            }
        }
    };
}

learns!(Sac<'_, f32>, replay, core::convert::identity, |sac, action, observation, context|
    act: sac.act(action, observation),
    explore: sac.explore(action, observation, &mut context.rng));

learns!(Td3<'_, f32>, replay, core::convert::identity, |td3, action, observation, context|
    act: td3.act(action, observation),
    explore: td3.explore(action, observation, &mut context.rng));

learns!(Dqn<'_, f32>, replay, core::convert::identity, |dqn, action, observation, context|
    act: write_index(action, dqn.act(observation)),
    explore: write_index(action, dqn.explore(observation, context.epsilon, &mut context.rng)));

learns!(Ppo<'_, f32>, rollout, outcome, |ppo, action, observation, context|
    act: ppo.act(action, observation),
    explore: ppo.explore(action, observation, context.buffer.rollout()?, &mut context.rng));

learns!(Ppo<'_, f32, Discrete>, rollout, outcome, |ppo, action, observation, context|
    act: write_index(action, ppo.act(observation)),
    explore: write_index(action, ppo.explore(observation, context.buffer.rollout()?, &mut context.rng)));

fn write_index(action: &mut [f32], index: Result<usize, Error>) -> Result<(), Error> {
    index.map(|index| action.fill(index as f32))
}

/// PPO kept the observation and the action when it explored.
fn outcome(step: Transition<'_, f32>) -> Outcome<'_, f32> {
    let Transition { reward, next_observation, terminated, truncated, .. } = step;
    Outcome { reward, next_observation, terminated, truncated }
}
