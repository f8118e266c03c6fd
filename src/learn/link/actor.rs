//! The handle that acts.

use core::{fmt, mem};

use heapless::spsc::{Consumer, Producer};
use rand_core::Rng;

use super::hand_over;
use super::snapshot::Snapshot;
use super::step::{Step, Widths};
use crate::error::{Domain, check_len, require};
use crate::learners::adapter::Episode;
use crate::learners::{Algorithm, Model, Outcome, Pilot, exploration, shape};
use crate::memory;
use crate::nn::{Acting, Network};
use crate::policy::{Continuous, Discrete, Head};
use crate::replay::Action;
use crate::{Error, Real};

/// The actor's end of each queue.
pub(super) struct Ends<'a, T> {
    pub(super) steps: Producer<'a, Step<'a, T>>,
    pub(super) free_rows: Consumer<'a, &'a mut [T]>,
    pub(super) published: Consumer<'a, Snapshot<'a, T>>,
    pub(super) retired: Producer<'a, Snapshot<'a, T>>,
}

/// The half of a learner that acts, in an interrupt or on another core. No method waits or loops on the
/// [`Trainer`](super::Trainer), and each acts on the newest policy that was published whole.
///
/// A discrete action is written as one number.
pub struct Actor<'a, T> {
    /// How often DQN explores with a random action, 0.05 by default. No other learner uses it.
    pub epsilon: T,
    algorithm: Algorithm,
    head: Head<'a, T>,
    network: (Network<'a>, Acting),
    widths: Widths,
    snapshot: Snapshot<'a, T>,
    /// With an adapter, this does the acting, and the methods here only carry its steps.
    pilot: Option<Pilot<'a, T>>,
    scratch: &'a mut [T],
    /// The step that is being written.
    row: &'a mut [T],
    awaits_outcome: bool,
    follows_gap: bool,
    dropped: u32,
    ends: Ends<'a, T>,
}

impl<'a, T: Real> Actor<'a, T> {
    pub(super) fn new<'m: 'a>(
        model: &Model<'m, T>,
        (snapshot, pilot): (Snapshot<'a, T>, Option<Pilot<'m, T>>),
        [scratch, row]: [&'a mut [T]; 2],
        ends: Ends<'a, T>,
    ) -> Result<Self, Error> {
        let reason = "a streaming learner learns where it acts, and needs no trainer";
        require(model.algorithm != Algorithm::Stream, "learner", reason)?;
        let head = match (model.bounds, model.algorithm) {
            (None, _) => Head::Discrete,
            (Some(bounds), Algorithm::Ppo) => Continuous::Clipped(bounds).into(),
            (Some(bounds), _) => Continuous::Squashed(bounds).into(),
        };
        let network = model.actor_network()?.network();
        Ok(Self {
            epsilon: T::of(0.05),
            algorithm: model.algorithm,
            head,
            network: (network, network.acting()),
            widths: Widths::of(model),
            snapshot,
            pilot,
            scratch,
            row,
            awaits_outcome: false,
            follows_gap: false,
            dropped: 0,
            ends,
        })
    }

    /// Writes the action to take when not exploring. Nothing is learned from that step.
    pub fn act(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error> {
        self.leave_gap();
        self.collect();
        if let Some(pilot) = &mut self.pilot {
            pilot.skip();
            return pilot.act(action, observation, &self.snapshot.briefing(self.network)?);
        }
        let (policy, _) = self.snapshot.policy(self.network, self.head)?;
        policy.act(action, self.visible(observation), self.scratch)
    }

    /// Writes an action drawn as the learner would draw it, and begins a step for
    /// [`record`](Self::record). The observation includes any privileged values.
    pub fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        self.collect();
        if let Some(pilot) = &mut self.pilot {
            return pilot.explore(action, observation, &self.snapshot.briefing(self.network)?, rng);
        }
        // If this is refused, the machine still moves on, and so leaves a gap.
        let follows_gap = self.follows_gap || self.awaits_outcome;
        self.leave_gap();
        check_len("action", action, self.widths.action)?;
        self.check("observation", observation)?;
        let (policy, log_std) = self.snapshot.policy(self.network, ())?;
        let outputs = exploration::look(&policy, self.visible(observation), self.scratch)?;
        let (mut unclipped, mut log_prob) = (None, T::ZERO);
        match (self.algorithm, self.head) {
            (Algorithm::Sac, Head::Continuous(head)) => {
                exploration::squashed_gaussian(action, outputs, head.bounds(), rng)?;
            }
            (Algorithm::Ppo, Head::Continuous(head)) => {
                let drawn = exploration::gaussian(action, outputs, log_std, head.bounds(), rng)?;
                (unclipped, log_prob) = (Some(drawn.0), drawn.1);
            }
            (_, Head::Continuous(head)) => {
                Domain::NonNegative.check("exploration_noise", self.snapshot.noise)?;
                exploration::noisy(action, outputs.0, self.snapshot.noise, head.bounds(), rng);
            }
            (Algorithm::Ppo, _) => {
                let index;
                (index, log_prob) = exploration::categorical(outputs, rng)?;
                action.fill(T::from_count(index));
            }
            _ => action.fill(T::from_count(exploration::epsilon_greedy(
                outputs.0,
                self.epsilon,
                rng,
            )?)),
        }
        let [seen, taken, _, numbers] = self.widths.fields(self.row);
        memory::copy(seen, observation);
        memory::copy(taken, unclipped.unwrap_or(action));
        numbers.fill(log_prob);
        (self.awaits_outcome, self.follows_gap) = (true, follows_gap);
        Ok(())
    }

    /// Puts `action` in the place of the one that [`explore`](Self::explore) chose, if the machine took
    /// another, as after a safety limit. PPO refuses: it learns from its own draw, whatever came of it.
    pub fn replace_action(&mut self, action: &[T]) -> Result<(), Error> {
        if let Some(pilot) = &mut self.pilot {
            return pilot.replace_action(action);
        }
        self.check_begun("replace_action")?;
        require(self.algorithm != Algorithm::Ppo, "action", "PPO learns only from its own draws")?;
        match self.head {
            Head::Continuous(head) => head.bounds().check_stored(Action::Continuous(action))?,
            _ => Discrete::check_stored(Action::Continuous(action), self.network.0.outputs)?,
        }
        memory::copy(self.widths.fields(self.row)[1], action);
        Ok(())
    }

    /// Finishes the step that [`explore`](Self::explore) began, and sends it to the trainer. If the queue
    /// is full, the step is [dropped](Self::dropped), which is no error.
    pub fn record(&mut self, outcome: Outcome<'_, T>) -> Result<(), Error> {
        let Outcome { reward, next_observation, terminated, truncated } = outcome;
        let (next_observation, episode) = if let Some(pilot) = &mut self.pilot {
            let (step, episode) = pilot.record(outcome)?;
            let [seen, taken, ..] = self.widths.fields(self.row);
            memory::copy(seen, step.observation);
            if let Action::Continuous(correction) = step.action {
                memory::copy(taken, correction);
            }
            (step.next_observation, episode)
        } else {
            self.check_begun("record")?;
            self.check("next_observation", next_observation)?;
            Domain::Moderate.check("reward", reward)?;
            (next_observation, Episode::default())
        };
        let Some(free_row) = self.ends.free_rows.dequeue() else {
            self.dropped = self.dropped.saturating_add(1);
            self.leave_gap();
            return Ok(());
        };
        let row = mem::replace(&mut self.row, free_row);
        let [_, _, next, numbers] = self.widths.fields(row);
        memory::copy(next, next_observation);
        memory::put(numbers, 0, &[reward]);
        let (follows_gap, dropped) = (mem::take(&mut self.follows_gap), self.dropped);
        let step = Step { row, terminated, truncated, follows_gap, dropped, episode };
        hand_over(self.ends.steps.enqueue(step));
        self.awaits_outcome = false;
        Ok(())
    }

    /// Says that the next step does not follow from the last, as when you reset in mid-episode. With an
    /// adapter, that [breaks the episode off](crate::learn::Adapter::cut).
    pub fn cut(&mut self) {
        self.leave_gap();
        if let Some(pilot) = &mut self.pilot {
            pilot.cut();
        }
    }

    /// How many steps found the queue full.
    #[must_use]
    pub fn dropped(&self) -> u32 {
        self.dropped
    }

    /// How many updates the policy that last acted had taken.
    #[must_use]
    pub fn updates(&self) -> u64 {
        self.snapshot.updates
    }

    fn leave_gap(&mut self) {
        (self.awaits_outcome, self.follows_gap) = (false, true);
    }

    /// Takes up a newer policy, if there is one, and gives the old one's memory back.
    fn collect(&mut self) {
        if let Some(newer) = self.ends.published.dequeue() {
            hand_over(self.ends.retired.enqueue(mem::replace(&mut self.snapshot, newer)));
        }
    }

    fn visible<'o>(&self, observation: &'o [T]) -> &'o [T] {
        shape::visible(observation, self.network.0.inputs, self.widths.observation)
    }

    fn check(&self, argument: &'static str, observation: &[T]) -> Result<(), Error> {
        check_len(argument, observation, self.widths.observation)?;
        Domain::Moderate.check_all(argument, observation)
    }

    fn check_begun(&self, call: &'static str) -> Result<(), Error> {
        self.awaits_outcome.then_some(()).ok_or(Error::OutOfOrder { call, needs: "explore" })
    }
}

impl<T> fmt::Debug for Actor<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Actor").field("dropped", &self.dropped).finish_non_exhaustive()
    }
}
