//! The learners behind one set of calls.

use policy_kernels::Error;
use policy_kernels::learn::{
    Adapter, Discrete, Dqn, Learner, Model, Outcome, Ppo, Recorded, Sac, Stream, Td3,
};
use policy_kernels::policy::Policy;
use policy_kernels::replay::Transition;

use crate::buffer::Buffer;
use crate::{Losses, Random, unsuitable};

/// Room for any learner. A `match` on it links code for them all, so only trivial calls use one. The
/// others go through [`Learns`].
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is no heap to box one on")]
pub(crate) enum AnyLearner<'a> {
    Sac(Sac<'a, f32>),
    Td3(Td3<'a, f32>),
    Dqn(Dqn<'a, f32>),
    Ppo(Ppo<'a, f32>),
    PpoDiscrete(Ppo<'a, f32, Discrete>),
    Stream(Stream<'a, f32>),
    StreamDiscrete(Stream<'a, f32, Discrete>),
    Adapter(Adapter<'a, f32>),
}

macro_rules! with_learner {
    ($any:expr, $learner:ident => $call:expr) => {
        match $any {
            AnyLearner::Sac($learner) => $call,
            AnyLearner::Td3($learner) => $call,
            AnyLearner::Dqn($learner) => $call,
            AnyLearner::Ppo($learner) => $call,
            AnyLearner::PpoDiscrete($learner) => $call,
            AnyLearner::Stream($learner) => $call,
            AnyLearner::StreamDiscrete($learner) => $call,
            AnyLearner::Adapter($learner) => $call,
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
        with_learner!(self, learner => Ok(learner.policy()?.into_any()))
    }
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

    /// Says that the episode was broken off.
    fn cut(&mut self, context: &mut Context<'_>) {
        if let Buffer::Rollout(rollout) = &mut context.buffer {
            rollout.cut();
        }
    }

    // A streaming learner has none of the rest.

    fn take_step(&mut self, _: Recorded<'_, f32>, _: &mut Context<'_>) -> Result<(), Error> {
        Err(NO_UPDATE)
    }
    fn update(&mut self, _: &mut Context<'_>) -> Result<Losses, Error> {
        Err(NO_UPDATE)
    }
    fn update_slice(&mut self, _: &mut Context<'_>, _: usize) -> Result<Option<Losses>, Error> {
        Err(NO_UPDATE)
    }
}

const NO_UPDATE: Error = unsuitable("update", "a streaming learner learns as it records a step");

/// The two calls of [`Learns`] that give an action.
macro_rules! acts {
    (|$this:ident, $action:ident, $observation:ident, $context:ident| act: $act:expr, explore: $explore:expr) => {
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
    };
}

/// Implements [`Learns`] from the three calls that each learner spells in its own way.
macro_rules! learns {
    ($learner:ty, $buffer:ident, $to_stored:expr,
     |$this:ident, $action:ident, $observation:ident, $context:ident| act: $act:expr, explore: $explore:expr
     $(, cut: $cut:path)?) => {
        impl Learns for $learner {
            acts!(|$this, $action, $observation, $context| act: $act, explore: $explore);

            $(fn cut(&mut self, _: &mut Context<'_>) {
                $cut(self);
            })?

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

learns!(Adapter<'_, f32>, replay, outcome, |adapter, action, observation, context|
    act: adapter.act(action, observation),
    explore: adapter.explore(action, observation, &mut context.rng),
    cut: Adapter::cut);

/// Implements [`Learns`] for a learner that learns as it records.
macro_rules! streams {
    ($learner:ty, |$this:ident, $action:ident, $observation:ident, $context:ident| act: $act:expr, explore: $explore:expr) => {
        impl Learns for $learner {
            acts!(|$this, $action, $observation, $context| act: $act, explore: $explore);

            fn record(&mut self, step: Transition<'_, f32>, _: &mut Context<'_>) -> Result<(), Error> {
                self.learn(outcome(step)).map(drop)
            }

            fn cut(&mut self, _: &mut Context<'_>) {
                Stream::cut(self);
            }
        }
    };
}

streams!(Stream<'_, f32>, |stream, action, observation, context|
    act: stream.act(action, observation),
    explore: stream.explore(action, observation, &mut context.rng));

streams!(Stream<'_, f32, Discrete>, |stream, action, observation, context|
    act: write_index(action, stream.act(observation)),
    explore: write_index(action, stream.explore(observation, &mut context.rng)));

fn write_index(action: &mut [f32], index: Result<usize, Error>) -> Result<(), Error> {
    index.map(|index| action.fill(index as f32))
}

/// For the learners that kept the observation and the action when they explored.
fn outcome(step: Transition<'_, f32>) -> Outcome<'_, f32> {
    let Transition { reward, next_observation, terminated, truncated, .. } = step;
    Outcome { reward, next_observation, terminated, truncated }
}
