//! The half of an adapter that acts. It runs the original, adds a residual, and keeps each episode's score.

use core::mem;

use rand_core::Rng;

use crate::error::{Domain, check_len};
use crate::learners::{Outcome, exploration};
use crate::memory::{self, DebugUnwrap, max};
use crate::nn::{Acting, Mlp, Network};
use crate::normalizer::Scaling;
use crate::policy::{Bounds, Continuous, Policy};
use crate::replay::{Action, Transition};
use crate::{Error, Real};

/// Whose episode it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Role {
    /// The live policy acts, with no noise.
    #[default]
    Live,
    /// The learner's actor acts, with noise.
    Explore,
    /// A frozen candidate acts, with no noise.
    Trial,
}

/// What the gate wants of the next episode.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Order<T> {
    pub(super) role: Role,
    /// The deviation of exploration, as a share of the residual's reach.
    pub(super) noise: T,
    /// Changes whenever the live policy does.
    pub(super) version: u32,
    /// The number of the last episode that the gate has judged.
    pub(super) judged: u32,
}

/// All that an [`Adapter`](super::Adapter) tells its [`Pilot`].
#[derive(Clone, Copy, Debug)]
pub struct Briefing<'b, T> {
    pub(crate) order: Order<T>,
    pub(crate) scaling: Option<Scaling<'b, T>>,
    pub(crate) live: &'b [T],
    /// The weights for an episode that is not the live policy's.
    pub(crate) guest: &'b [T],
}

/// An episode so far. Each step carries it to the gate, so a step that is dropped loses no reward.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Episode<T> {
    pub(super) number: u32,
    pub(super) role: Role,
    pub(super) version: u32,
    pub(super) steps: u32,
    /// The number of the last episode before it that was a guest's.
    pub(super) last_guest: u32,
    /// `None` after a gap or a change of policy, or if it was broken off.
    pub(super) earned: Option<T>,
}

memory::layout! {
    /// An input is an observation, and then the original's action.
    packed struct Memory { input, correction, next_input, spare, state, scratch }
}

type Act<T> = fn(&Policy<'_, T>, &mut [T], &[T], &mut [T], &mut [T]) -> Result<(), Error>;

/// The half of an [`Adapter`](super::Adapter) that acts. A link moves it into its actor.
#[derive(Debug)]
pub struct Pilot<'a, T> {
    original: Policy<'a, T>,
    /// A pointer, so that an actor without a pilot does not link every kind of policy.
    act: Act<T>,
    residual: (Network<'a>, Acting),
    reach: Bounds<'a, T>,
    bounds: Bounds<'a, T>,
    memory: Memory<&'a mut [T]>,
    /// The original has acted on the observation in `next_input`, and its state has moved on.
    has_next: bool,
    awaits_outcome: bool,
    is_in_episode: bool,
    episode: Episode<T>,
}

impl<'a, T: Real> Pilot<'a, T> {
    pub(super) const fn memory_len(residual: &Mlp<'_>, original: usize) -> usize {
        // The original's state and scratch are not known apart, so this counts neither as shared.
        Self::lens(residual, [original, 0]).len()
    }

    const fn lens(residual: &Mlp<'_>, [state, scratch]: [usize; 2]) -> Memory<usize> {
        let (input, correction) = (residual.inputs, residual.outputs);
        let scratch = max(scratch, residual.acting_len());
        Memory { input, correction, next_input: input, spare: correction, state, scratch }
    }

    pub(super) fn new(
        memory: &'a mut [T],
        original: &Policy<'a, T>,
        residual: Mlp<'a>,
        [reach, bounds]: [Bounds<'a, T>; 2],
    ) -> Result<Self, Error> {
        let lens = Self::lens(&residual, [original.state_len(), original.scratch_len()]);
        let memory = lens.carve(memory)?;
        memory.state.fill(T::ZERO);
        Ok(Self {
            original: *original,
            act: |policy, action, seen, state, scratch| {
                policy.act_with_state(action, seen, state, scratch)
            },
            residual: (residual.network(), residual.network().acting()),
            reach,
            bounds,
            memory,
            has_next: false,
            awaits_outcome: false,
            is_in_episode: false,
            episode: Episode::default(),
        })
    }

    /// Writes the live policy's action.
    pub(crate) fn act(
        &mut self,
        action: &mut [T],
        observation: &[T],
        briefing: &Briefing<'_, T>,
    ) -> Result<(), Error> {
        check_len("action", action, self.memory.correction.len())?;
        self.look(observation)?;
        self.has_next = false;
        let policy = self.policy(briefing, Role::Live);
        let Memory { next_input, spare, state, scratch, .. } = &mut self.memory;
        if !state.is_empty() {
            self.episode.earned = None;
        }
        policy.decide(spare, policy.run(next_input, &mut [], scratch)?);
        self.bounds.correct(action, next_input, spare);
        Ok(())
    }

    /// Writes the action of the policy whose episode it is, and begins a step.
    pub(crate) fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        briefing: &Briefing<'_, T>,
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        if !self.is_in_episode {
            self.begin_episode(&briefing.order);
        }
        // If this is refused, the machine still moves on, and so leaves a gap.
        let is_current = self.episode.version == briefing.order.version;
        let is_whole = !mem::take(&mut self.awaits_outcome) && is_current;
        let earned = self.episode.earned.take().filter(|_| is_whole);
        check_len("action", action, self.memory.correction.len())?;
        self.look(observation)?;
        self.has_next = false;

        let role = if is_current { self.episode.role } else { Role::Live };
        let policy = self.policy(briefing, role);
        let Memory { input, correction, next_input, scratch, .. } = &mut self.memory;
        memory::copy(input, next_input);
        let outputs = policy.run(input, &mut [], scratch)?;
        match role {
            Role::Explore => {
                exploration::noisy(correction, outputs, briefing.order.noise, self.reach, rng);
            }
            _ => policy.decide(correction, outputs),
        }
        self.bounds.correct(action, input, correction);
        (self.awaits_outcome, self.episode.earned) = (true, earned);
        Ok(())
    }

    /// Learns from the `action` that the machine really took, as far as a residual could have asked for it.
    pub(crate) fn replace_action(&mut self, action: &[T]) -> Result<(), Error> {
        self.check_begun("replace_action")?;
        let Memory { input, correction, .. } = &mut self.memory;
        check_len("action", action, correction.len())?;
        Domain::Moderate.check_all("action", action)?;
        let own = input.iter().skip(self.original.observation_len());
        for (change, (&taken, &own)) in correction.iter_mut().zip(action.iter().zip(own)) {
            *change = taken - own;
        }
        self.reach.clip(correction);
        Ok(())
    }

    /// Finishes the step, and gives it as the residual sees it.
    pub(crate) fn record(
        &mut self,
        outcome: Outcome<'_, T>,
    ) -> Result<(Transition<'_, T>, Episode<T>), Error> {
        let Outcome { reward, next_observation, terminated, truncated } = outcome;
        self.check_begun("record")?;
        let checked = Domain::Moderate.check("reward", reward).and_then(|()| {
            check_len("next_observation", next_observation, self.original.observation_len())?;
            Domain::Moderate.check_all("next_observation", next_observation)?;
            self.look(next_observation)
        });
        // Even if its last step is refused, the episode is over.
        if terminated || truncated {
            self.cut();
        }
        checked?;
        self.awaits_outcome = false;
        let most = T::of(0.25) * T::MODERATE;
        let Episode { steps, earned, .. } = &mut self.episode;
        *steps = steps.saturating_add(1);
        *earned = earned.map(|sum| (sum + reward).at_least(-most).at_most(most));
        let Memory { input, correction, next_input, .. } = &self.memory;
        let (observation, action, next_observation) =
            (&**input, Action::Continuous(correction), &**next_input);
        let step =
            Transition { observation, action, reward, next_observation, terminated, truncated };
        Ok((step, self.episode))
    }

    /// Ends the episode, and clears the original's recurrent state.
    pub(crate) fn cut(&mut self) {
        (self.is_in_episode, self.awaits_outcome, self.has_next) = (false, false, false);
        self.memory.state.fill(T::ZERO);
    }

    /// Says that the machine took a step that is not recorded.
    #[cfg(has_queues)]
    pub(crate) fn skip(&mut self) {
        (self.awaits_outcome, self.episode.earned) = (false, None);
    }

    pub(crate) fn role(&self) -> Role {
        self.episode.role
    }

    fn begin_episode(&mut self, order: &Order<T>) {
        let Episode { number, role, last_guest, .. } = self.episode;
        let last_guest = if role == Role::Live { last_guest } else { number };
        self.episode = Episode {
            number: number.saturating_add(1),
            // An order is void if it was given before the gate knew how the last guest did.
            role: if order.judged >= last_guest { order.role } else { Role::Live },
            version: order.version,
            steps: 0,
            last_guest,
            earned: Some(T::ZERO),
        };
        self.is_in_episode = true;
    }

    /// Writes `next_input`. The original acts only once on each observation, though that is first seen as
    /// one step's outcome and then as the next one's start.
    fn look(&mut self, observation: &[T]) -> Result<(), Error> {
        let Memory { next_input, state, scratch, .. } = &mut self.memory;
        let (seen, own) =
            next_input.split_at_mut_checked(self.original.observation_len()).debug_unwrap();
        if !(self.has_next && seen == observation) {
            (self.act)(&self.original, own, observation, state, scratch)?;
            memory::copy(seen, observation);
            self.has_next = true;
        }
        Ok(())
    }

    fn policy<'b>(&self, briefing: &Briefing<'b, T>, role: Role) -> Policy<'b, T, Continuous<'b, T>>
    where
        'a: 'b,
    {
        let weights = if role == Role::Live { briefing.live } else { briefing.guest };
        let ((network, needs), head) = (self.residual, Continuous::Squashed(self.reach));
        Policy::checked(network, needs, weights, head, briefing.scaling)
    }

    fn check_begun(&self, call: &'static str) -> Result<(), Error> {
        self.awaits_outcome.then_some(()).ok_or(Error::OutOfOrder { call, needs: "explore" })
    }
}
