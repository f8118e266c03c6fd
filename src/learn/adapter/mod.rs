//! Improving a deployed policy with a residual (Silver et al., 2018), which TD3 learns and a gate lets
//! through.

mod coach;
mod config;
mod evidence;
mod gate;
mod kept;
mod pilot;

use coach::Coach;
pub use config::AdapterConfig;
pub use evidence::{Change, Decision, Evidence};
pub use pilot::{Briefing, Pilot, Role};
#[cfg(has_queues)]
pub(super) use pilot::{Episode, Order};
use rand_core::Rng;

use super::{Model, Outcome, Shape, Td3, Td3Losses};
use crate::error::{check_len, require};
use crate::linalg::Activation::{Identity, Relu};
use crate::memory::{self, DebugUnwrap, area};
use crate::nn::{Hidden, Layer};
use crate::policy::{Bounds, Policy};
use crate::replay::Experience;
use crate::{Error, Real, normalizer};

/// Improves any policy with continuous actions on the real machine, with no critic to start from.
///
/// The original stays as it is, and may be recurrent, quantised or in flash. A small network learns a
/// bounded correction to its action. What is learned goes live only after it has earned more in whole
/// episodes, and is rolled back if it then earns less. `docs/adapting.md` has a program, and the method.
#[derive(Debug)]
pub struct Adapter<'a, T> {
    /// May change between steps.
    pub config: AdapterConfig<T>,
    original: Policy<'a, T>,
    bounds: Bounds<'a, T>,
    coach: Coach<'a, T>,
    /// `None` once a link has taken it.
    pilot: Option<Pilot<'a, T>>,
}

impl<'a, T: Real> Adapter<'a, T> {
    /// The updates for each step with which it was tuned. With fewer, it is as safe, and needs more steps.
    pub const UPDATES_PER_STEP: u32 = 5;

    /// The usual shape for a policy with these lengths: a residual of two layers of 32, critics of two
    /// layers of 64 with layer norm, and a batch of 64. You may change any of those.
    ///
    /// Its `observations` include the original's action, which the residual sees too.
    #[must_use]
    pub const fn shape(observations: usize, actions: usize) -> Shape<'static> {
        const DENSE: Layer = Layer::dense(64, Identity);
        const NORM: Layer = Layer::plain_norm(Relu);
        let (inputs, residual) =
            (observations.saturating_add(actions), Hidden::new(&[32, 32], Relu));
        Shape {
            critic: Hidden::of(&[DENSE, NORM, DENSE, NORM]),
            ..Shape::new(inputs, actions, residual, 64)
        }
    }

    /// The memory needed for this shape, and an original whose `state_len()` and `scratch_len()` add up to
    /// no more than `original`.
    #[must_use]
    pub const fn memory_len(shape: &Shape<'_>, original: usize) -> usize {
        memory::sum(&Self::lens(shape, original))
    }

    const fn lens(shape: &Shape<'_>, original: usize) -> [usize; 3] {
        let residual = shape.actor(shape.actions);
        let td3 = Td3::<T>::anchored_len(shape, kept::len(residual.parameter_len()));
        [area(2, shape.actions), Pilot::<T>::memory_len(&residual, original), td3]
    }

    /// An adapter that acts exactly as `original` does. `bounds` are the machine's. No value of an action
    /// will differ from the original's by more than the share `limit` of its range; 1 allows any action.
    #[inline(never)]
    pub fn new(
        memory: &'a mut [T],
        original: &Policy<'a, T>,
        shape: Shape<'a>,
        bounds: Bounds<'a, T>,
        limit: T,
        config: AdapterConfig<T>,
        rng: &mut impl Rng,
    ) -> Result<Self, Error> {
        config.check()?;
        require(limit >= T::of(1e-4) && limit <= T::ONE, "limit", "expected from 0.0001 to 1")?;
        original.check_correctable()?;
        bounds.check_finite()?;
        check_len("bounds", bounds.low(), original.action_len())?;
        let usual = Self::shape(original.observation_len(), original.action_len());
        let fits = shape.replay(1) == usual.replay(1) && shape.privileged == 0;
        require(fits, "shape", "its lengths are not the policy's; start from `Adapter::shape`")?;

        let needs = original.state_len().saturating_add(original.scratch_len());
        let [reach, for_pilot, for_td3] =
            memory::split("memory", memory, Self::lens(&shape, needs))?;
        let (least, most) = reach.split_at_mut(reach.len() / 2);
        let ranges = bounds.high().iter().zip(bounds.low()).map(|(&high, &low)| high - low);
        for ((least, most), range) in least.iter_mut().zip(&mut *most).zip(ranges) {
            (*least, *most) = (-limit * range, limit * range);
        }
        let (reach, residual) = (Bounds::new(least, most)?, shape.actor(shape.actions));
        let kept = kept::len(residual.parameter_len());
        let mut td3 = Td3::anchored(for_td3, shape, reach, (config.for_td3(limit), kept), rng)?;
        let model = &mut td3.model;
        model.origin = original.fingerprint();
        // With no discount, it follows the rewards themselves.
        let (gamma, epsilon) = (T::ZERO, T::of(1e-6));
        model.normalizer_mut().config = normalizer::Config { gamma, epsilon, ..Default::default() };
        // With an output layer of zeros, the actor too starts by correcting nothing.
        let last = residual.network().placed().last().map(|layer| layer.sizes.parameters);
        let [actor, ..] = model.split();
        actor
            .weights
            .iter_mut()
            .rev()
            .take(last.debug_unwrap())
            .for_each(|weight| *weight = T::ZERO);
        model.restart();
        let pilot = Some(Pilot::new(for_pilot, original, residual, [reach, bounds])?);
        Ok(Self { config, original: *original, bounds, coach: Coach::new(td3, limit), pilot })
    }

    /// Writes the live policy's action. If the original is recurrent, its state moves on, and
    /// [`cut`](Self::cut) clears it.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        let briefing = self.coach.briefing(&self.config)?;
        self.pilot.as_mut().ok_or(LENT)?.act(action, observation, &briefing)
    }

    /// Writes the action of the policy whose [episode](Self::role) it is, and begins a step for
    /// [`store`](Self::store).
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        self.config.check()?;
        let briefing = self.coach.briefing(&self.config)?;
        self.pilot.as_mut().ok_or(LENT)?.explore(action, observation, &briefing, rng)
    }

    /// Puts `action` in the place of the one that [`explore`](Self::explore) chose, if the machine took
    /// another, as after a safety limit.
    pub fn replace_action(&mut self, action: &[T]) -> Result<(), Error> {
        self.pilot.as_mut().ok_or(LENT)?.replace_action(action)
    }

    /// Finishes the step, and puts it in `replay`. If it ends an episode, the live policy may change.
    pub fn store(
        &mut self,
        replay: &mut impl Experience<T>,
        outcome: Outcome<'_, T>,
    ) -> Result<(), Error> {
        self.config.check()?;
        let step = self.pilot.as_mut().ok_or(LENT)?.record(outcome)?;
        self.coach.take(replay, step, &self.config)
    }

    /// Breaks the episode off, as after an emergency stop. That counts against a candidate, or exploring.
    pub fn cut(&mut self) {
        if let Some(pilot) = &mut self.pilot {
            pilot.cut();
            self.coach.break_off(&self.config);
        }
    }

    /// One update of TD3, whose actor is held near the live policy.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<Td3Losses<T>, Error> {
        super::whole(|work| self.update_slice(replay, rng, work))
    }

    /// Does about `work` multiply-adds of an [`update`](Self::update), and returns the losses once it
    /// is done. See [slices](crate::learn#slices).
    pub fn update_slice(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
        work: usize,
    ) -> Result<Option<Td3Losses<T>>, Error> {
        self.coach.update_slice(replay, rng, work, &self.config)
    }

    /// The live policy: the original, with the residual that was last promoted.
    pub fn policy(&self) -> Result<Policy<'_, T>, Error> {
        let (actor, live) = (self.coach.td3.policy()?, self.coach.kept().live);
        let residual = Policy::new(actor.network(), live, actor.head(), actor.scaling())?;
        self.original.with_residual(&residual, self.bounds)
    }

    /// Makes the original live again, even in mid-episode. Adapting goes on from there.
    pub fn restore_original(&mut self) {
        self.coach.restore_original();
    }

    /// The last 16 changes of the live policy, the oldest first.
    pub fn decisions(&self) -> impl DoubleEndedIterator<Item = Decision<T>> {
        self.coach.kept().decisions()
    }

    /// What the live policy has earned.
    pub fn live_returns(&self) -> Evidence<T> {
        self.coach.kept().gate().live
    }

    /// What the original earned while it was last live.
    pub fn original_returns(&self) -> Evidence<T> {
        self.coach.kept().gate().original()
    }

    /// Whose episode the last step was in.
    pub fn role(&self) -> Role {
        self.pilot.as_ref().map_or(self.coach.open.unwrap_or_default().role, Pilot::role)
    }

    /// The networks, the live residual, the evidence and the decisions, as for a checkpoint.
    pub fn model(&self) -> &Model<'a, T> {
        &self.coach.td3.model
    }

    /// The same, to restore a checkpoint. The episode that is under way then counts for nothing.
    pub fn model_mut(&mut self) -> &mut Model<'a, T> {
        self.coach.outdate();
        &mut self.coach.td3.model
    }
}

#[cfg(has_queues)]
impl<'a, T: Real, R: Experience<T>> super::Learner<'a, T, R> for Adapter<'a, T> {
    type Losses = Td3Losses<T>;

    fn model(&self) -> &Model<'a, T> {
        self.model()
    }

    fn lend_pilot(&mut self) -> Option<Pilot<'a, T>> {
        self.pilot.take()
    }

    fn briefing(&self) -> Option<Result<Briefing<'_, T>, Error>> {
        Some(self.coach.briefing(&self.config))
    }

    fn take_step(&mut self, replay: &mut R, step: super::Recorded<'_, T>) -> Result<(), Error> {
        self.config.check()?;
        self.coach.take(replay, (step.transition, step.episode), &self.config)
    }

    fn update_slice(
        &mut self,
        replay: &mut R,
        rng: &mut impl Rng,
        work: usize,
    ) -> Result<Option<Td3Losses<T>>, Error> {
        self.update_slice(replay, rng, work)
    }
}

const LENT: Error =
    Error::Unsuitable { argument: "adapter", reason: "it is split, so its actor does the acting" };
