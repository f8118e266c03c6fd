//! Which policy may run the next episode, and which is live. It goes by real returns alone.
//!
//! The live policy is measured first. Then rounds follow: some episodes explore, and the learner's actor
//! is frozen as a candidate and put on trial. An episode of either kind is a *guest's*. One that earns
//! too little leaves a debt, which episodes of the live policy must pay off before the next guest runs.

use super::config::AdapterConfig;
use super::evidence::{Change, Decision, Evidence};
use super::pilot::{Episode, Role};
use crate::Real;

/// The most live episodes that one bad episode costs, and the most that good ones can save up.
const MOST_DEBT: f64 = 8.0;
const MOST_CREDIT: f64 = 2.0;
/// The most guests in a row. The live policy's evidence must not grow stale.
const MOST_GUESTS: u32 = 10;
/// The leash's range and start, as shares of the action's range.
const SHORTEST_LEASH: f64 = 0.01;
const FIRST_LEASH: f64 = 0.025;
const LONGEST_LEASH: f64 = 0.3;
/// The least gain that is worth a change, as a share of the return.
const LEAST_GAIN: f64 = 0.01;

/// What the gate asks its adapter to do to the weights.
pub(super) enum Ruling<T> {
    Freeze,
    Decided(Decision<T>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Gate<T> {
    /// What the present round is for. While this is `Live`, the live policy is being measured.
    pub(super) stage: Role,
    /// The steps of the stage so far.
    steps: u32,
    episodes: u32,
    /// How many policies there are to fall back on: none, the original, or the previous one too.
    fallbacks: u32,
    /// The episodes since the live policy last ran.
    guests: u32,
    /// In live episodes.
    debt: T,
    /// About how far the actor may lead the live policy, as a share of the action's range.
    pub(super) leash: T,
    pub(super) live: Evidence<T>,
    trial: Evidence<T>,
    previous: Evidence<T>,
    original: Evidence<T>,
}

/// The numbers in a stored gate. All zeros are a new one.
pub(super) const GATE_LEN: usize = 19;

impl<T: Real> Gate<T> {
    /// Who should run the next episode.
    pub(super) fn next(&self) -> Role {
        if self.debt > T::ZERO || self.guests >= MOST_GUESTS { Role::Live } else { self.stage }
    }

    pub(super) fn original(&self) -> Evidence<T> {
        if self.fallbacks == 0 { self.live } else { self.original }
    }

    /// Takes in an episode that is over. `may_try` says that the actor has begun to learn.
    pub(super) fn judge(
        &mut self,
        &Episode { role, earned, steps, .. }: &Episode<T>,
        may_try: bool,
        config: &AdapterConfig<T>,
    ) -> Option<Ruling<T>> {
        self.episodes = self.episodes.saturating_add(1);
        if role == self.stage {
            self.steps = self.steps.saturating_add(steps);
        }
        self.guests = if role == Role::Live { 0 } else { self.guests.saturating_add(1) };
        if role == Role::Live {
            return self.judge_live(earned?, config).map(Ruling::Decided);
        }
        // The shortfall, in units of what an episode may lose. One with no return counts as the worst.
        let allowed = config.tolerance * self.live.mean.abs() + T::of(0.25) * self.live.deviation;
        let shortfall = earned.map_or(T::INFINITY, |earned| {
            (self.live.mean - earned) / allowed.at_least(T::MIN_POSITIVE)
        });
        let debt = self.debt + shortfall - T::ONE;
        self.debt = debt.at_least(T::of(-MOST_CREDIT)).at_most(T::of(MOST_DEBT));
        if role != self.stage {
            return None;
        } else if role == Role::Trial {
            return self.judge_trial(earned, config).map(Ruling::Decided);
        }
        self.stretch_leash(if shortfall <= T::ONE { T::of(1.3) } else { T::of(0.7) });
        (may_try && self.steps >= config.round_steps).then(|| {
            (self.stage, self.steps, self.trial) = (Role::Trial, 0, Evidence::default());
            Ruling::Freeze
        })
    }

    fn judge_live(&mut self, earned: T, config: &AdapterConfig<T>) -> Option<Decision<T>> {
        self.live.add(earned);
        self.debt = (self.debt - T::ONE).at_least(T::of(-MOST_CREDIT));
        if self.live.episodes < config.trial_episodes {
            return None;
        }
        // The newer policy has to prove itself, so any shortfall counts against it.
        if self.fallbacks > 0 && self.live.mean < self.previous.mean {
            let decision = self.decide(Change::RolledBack, self.previous);
            (self.previous, self.fallbacks) = (self.original, self.fallbacks - 1);
            self.measure_again();
            return Some(decision);
        }
        if self.stage == Role::Live && self.steps >= config.round_steps {
            (self.stage, self.steps, self.leash) = (Role::Explore, 0, T::of(FIRST_LEASH));
        }
        None
    }

    /// A sequential test. It ends early if the candidate is behind.
    fn judge_trial(&mut self, earned: Option<T>, config: &AdapterConfig<T>) -> Option<Decision<T>> {
        earned.inspect(|&earned| self.trial.add(earned));
        let (gain, error) =
            (self.trial.mean - self.live.mean, self.trial.error_against(&self.live));
        let has_enough = self.trial.episodes >= config.trial_episodes;
        let needed = (config.confidence * error).at_least(T::of(LEAST_GAIN) * self.live.mean.abs());
        let has_won = earned.is_some() && has_enough && gain > needed;
        let is_behind = gain < if has_enough { T::of(0.25) * needed } else { T::of(-0.5) * error };
        let is_out_of_time = self.trial.episodes >= config.trial_episodes.saturating_mul(3);
        if has_won || is_behind || is_out_of_time || earned.is_none() {
            (self.stage, self.steps) = (Role::Explore, 0);
            self.stretch_leash(if gain < T::ZERO { T::of(0.5) } else { T::ONE });
        }
        has_won.then(|| {
            let decision = self.decide(Change::Promoted, self.trial);
            (self.original, self.previous, self.live) = (self.original(), self.live, self.trial);
            (self.fallbacks, self.guests) = (self.fallbacks.min(1) + 1, MOST_GUESTS);
            decision
        })
    }

    fn stretch_leash(&mut self, factor: T) {
        let leash = self.leash * factor;
        self.leash = leash.at_least(T::of(SHORTEST_LEASH)).at_most(T::of(LONGEST_LEASH));
    }

    pub(super) fn restore(&mut self) -> Decision<T> {
        let decision = self.decide(Change::Restored, self.original());
        self.fallbacks = 0;
        self.measure_again();
        decision
    }

    /// The record of a policy that comes back may be of a machine that has since changed.
    fn measure_again(&mut self) {
        (self.stage, self.steps, self.debt) = (Role::Live, 0, T::ZERO);
        (self.live, self.leash) = (Evidence::default(), T::ZERO);
    }

    fn decide(&self, change: Change, after: Evidence<T>) -> Decision<T> {
        Decision { change, episode: self.episodes, before: self.live, after }
    }

    pub(super) fn load(stored: &[T; GATE_LEN]) -> Self {
        let [stage, steps, episodes, fallbacks, guests, debt, leash, ref rest @ ..] = *stored;
        let mut all = rest.as_chunks().0.iter().map(|&numbers| Evidence::load(numbers));
        let [live, trial, previous, original] = [(); 4].map(|()| all.next().unwrap_or_default());
        let [stage, steps, episodes, fallbacks, guests] =
            [stage, steps, episodes, fallbacks, guests].map(|count| count.to_count() as u32);
        let stage = [Role::Live, Role::Explore, Role::Trial][stage.min(2) as usize];
        let leash = leash.at_least(T::ZERO).at_most(T::of(LONGEST_LEASH));
        Self {
            stage,
            steps,
            episodes,
            fallbacks,
            guests,
            debt,
            leash,
            live,
            trial,
            previous,
            original,
        }
    }

    pub(super) fn store(self, stored: &mut [T]) {
        let counts = [self.stage as u32, self.steps, self.episodes, self.fallbacks, self.guests];
        let numbers = counts.map(|count| T::from_count(count as usize)).into_iter();
        let evidence = [self.live, self.trial, self.previous, self.original].map(Evidence::stored);
        let all = numbers.chain([self.debt, self.leash]).chain(evidence.into_iter().flatten());
        stored.iter_mut().zip(all).for_each(|(cell, number)| *cell = number);
    }
}
