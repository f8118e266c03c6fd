//! A learner, its buffer and its generator, as one value.

use policy_kernels::learn::{Adapter, Algorithm, Briefing, Learner, Model, Pilot, Recorded};
use policy_kernels::policy::Policy;
use policy_kernels::rand_core::{Rng, SeedableRng};
use policy_kernels::replay::Transition;
use policy_kernels::{Error, random};

use crate::buffer::{AnyReplay, Buffer};
use crate::learner::{AnyLearner, Context, Learns};
use crate::{Losses, Random, Spec, unsuitable};

/// Any learner, over memory that the caller owns. A discrete action is one number throughout.
///
/// The loop is the same for all: [`explore`](Self::explore), step the environment,
/// [`record`](Self::record), and [`update`](Self::update) if it [`is_ready`](Self::is_ready).
#[derive(Debug)]
pub struct Agent<'a> {
    spec: Spec<'a>,
    pub(crate) learner: AnyLearner<'a>,
    pub(crate) context: Context<'a>,
    pub(crate) start: Start,
    steps: u64,
}

/// How an off-policy learner begins, in recorded steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub(crate) random_steps: u32,
    pub(crate) learning_starts: u32,
}

impl<'a> Agent<'a> {
    /// An agent with fresh weights, default settings and an empty buffer. The two slices need
    /// [`Spec::memory_len`] and [`Spec::buffer_len`] values.
    pub fn new(
        memory: &'a mut [f32],
        buffer_memory: &'a mut [f32],
        spec: &Spec<'a>,
    ) -> Result<Self, Error> {
        if spec.method.is_discrete() && spec.bounds.is_some() {
            return Err(unsuitable("bounds", "discrete actions have none"));
        }
        if spec.original.is_some() && spec.method.algorithm() != Algorithm::Adapter {
            return Err(unsuitable("original", "only an adapter starts from a policy"));
        }
        let mut rng = Random::seed_from_u64(spec.seed);
        let learner = (spec.method.new_learner)(memory, spec, &mut rng)?;
        let buffer = (spec.method.new_buffer)(buffer_memory, spec.buffer, spec.rows())?;
        Ok(Self {
            spec: *spec,
            learner,
            context: Context { buffer, rng, epsilon: 0.05 },
            // No random steps unless asked for: they would be a danger to a machine with a trained policy.
            start: Start { random_steps: 0, learning_starts: 100 },
            steps: 0,
        })
    }

    /// What it was made from.
    pub fn spec(&self) -> &Spec<'a> {
        &self.spec
    }

    /// Writes the action to take when not exploring.
    pub fn act(&mut self, action: &mut [f32], observation: &[f32]) -> Result<(), Error> {
        self.check_action(action)?;
        self.calls()?.0.act(action, observation)
    }

    /// Writes an action to learn from. For the first `random_steps`, it is uniformly random.
    pub fn explore(&mut self, action: &mut [f32], observation: &[f32]) -> Result<(), Error> {
        self.check_action(action)?;
        if self.steps >= self.start.random_steps.into() {
            let (learner, context) = self.calls()?;
            return learner.explore(action, observation, context);
        }
        // Acting refuses a bad observation, as exploring would.
        self.act(action, observation)?;
        let rng = &mut self.context.rng;
        let Some(bounds) = self.spec.bounds else {
            let count = self.spec.shape.actions;
            action.fill((random::uniform(0.0, count as f32, rng) as usize).min(count - 1) as f32);
            return Ok(());
        };
        bounds.sample(action, rng)
    }

    /// Keeps a step, which a streaming learner learns from at once. It, PPO and an adapter use the
    /// observation and the action of the last `explore` instead of these.
    pub fn record(&mut self, step: Transition<'_, f32>) -> Result<(), Error> {
        let (learner, context) = self.calls()?;
        learner.record(step, context)?;
        self.steps = self.steps.saturating_add(1);
        Ok(())
    }

    /// Says that the environment was reset in mid-episode.
    pub fn cut(&mut self) {
        if let Ok((learner, context)) = self.calls() {
            learner.cut(context);
        }
    }

    /// The adapter, if this is one.
    pub fn adapter(&self) -> Result<&Adapter<'a, f32>, Error> {
        if let AnyLearner::Adapter(adapter) = &self.learner { Ok(adapter) } else { Err(NO_ADAPTER) }
    }

    /// Makes an adapter's original live again.
    pub fn restore_original(&mut self) -> Result<(), Error> {
        let AnyLearner::Adapter(adapter) = &mut self.learner else { return Err(NO_ADAPTER) };
        adapter.restore_original();
        Ok(())
    }

    /// Whether it is time to update: PPO's rollout is full, or `learning_starts` steps were recorded.
    pub fn is_ready(&self) -> bool {
        match &self.context.buffer {
            Buffer::Rollout(rollout) => rollout.is_full(),
            Buffer::Replay(_) => self.steps >= self.start.learning_starts.max(1).into(),
            Buffer::None => false,
        }
    }

    /// One whole update.
    pub fn update(&mut self) -> Result<Losses, Error> {
        let (learner, context) = self.calls()?;
        learner.update(context)
    }

    /// About `work` multiply-adds of an update. It gives the losses once that is done.
    pub fn update_slice(&mut self, work: usize) -> Result<Option<Losses>, Error> {
        let (learner, context) = self.calls()?;
        learner.update_slice(context, work)
    }

    /// The number of steps that were ever recorded.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The number of steps in the buffer.
    pub fn stored(&self) -> usize {
        self.context.buffer.len()
    }

    /// The weights, optimizer state and normaliser, as for a checkpoint.
    pub fn model(&self) -> &Model<'a, f32> {
        self.learner.model()
    }

    /// The weights, optimizer state and normaliser, to change or load them.
    pub fn model_mut(&mut self) -> &mut Model<'a, f32> {
        self.learner.model_mut()
    }

    /// The actor alone, as it is now.
    pub fn policy(&self) -> Result<Policy<'_, f32>, Error> {
        self.learner.policy()
    }

    /// The generator, to draw from it or to seed it again.
    pub fn rng(&mut self) -> &mut Random {
        &mut self.context.rng
    }

    fn calls(&mut self) -> Result<(&mut dyn Learns, &mut Context<'a>), Error> {
        let learner = (self.spec.method.calls)(&mut self.learner);
        Ok((learner.ok_or(unsuitable("agent", "its memory was overwritten"))?, &mut self.context))
    }

    fn check_action(&self, action: &[f32]) -> Result<(), Error> {
        let (expected, found) = (self.spec.action_len(), action.len());
        if found == expected {
            return Ok(());
        }
        Err(Error::Length { argument: "action", expected, found })
    }
}

const NO_ADAPTER: Error = unsuitable("agent", "it is not an adapter");

/// This lets a `Link` split an agent. The agent has its own buffer, and draws from its own generator.
impl<'a> Learner<'a, f32, ()> for &mut Agent<'a> {
    type Losses = Losses;

    fn model(&self) -> &Model<'a, f32> {
        Agent::model(self)
    }

    fn exploration_noise(&self) -> f32 {
        if let AnyLearner::Td3(td3) = &self.learner { td3.config.exploration_noise } else { 0.0 }
    }

    fn lend_pilot(&mut self) -> Option<Pilot<'a, f32>> {
        let AnyLearner::Adapter(adapter) = &mut self.learner else { return None };
        Learner::<_, AnyReplay<'_>>::lend_pilot(adapter)
    }

    fn briefing(&self) -> Option<Result<Briefing<'_, f32>, Error>> {
        Learner::<_, AnyReplay<'_>>::briefing(self.adapter().ok()?)
    }

    fn is_full(&self, (): &()) -> bool {
        matches!(&self.context.buffer, Buffer::Rollout(rollout) if rollout.is_full())
    }

    fn take_step(&mut self, (): &mut (), step: Recorded<'_, f32>) -> Result<(), Error> {
        let (learner, context) = self.calls()?;
        learner.take_step(step, context)?;
        self.steps = self.steps.saturating_add(1);
        Ok(())
    }

    fn update_slice(
        &mut self,
        (): &mut (),
        _: &mut impl Rng,
        work: usize,
    ) -> Result<Option<Losses>, Error> {
        Agent::update_slice(self, work)
    }
}
