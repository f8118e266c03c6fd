//! The half of an adapter that learns. It follows the episodes, and carries out the gate's rulings.

use rand_core::Rng;

use super::config::{AdapterConfig, within_reach};
use super::gate::{Gate, Ruling};
use super::kept::Kept;
use super::pilot::{Briefing, Episode, Order, Role};
use crate::learners::td3::Anchor;
use crate::learners::turn::Cursor;
use crate::learners::{Td3, Td3Losses};
use crate::memory::{self, DebugUnwrap};
use crate::normalizer::Statistics;
use crate::replay::{Experience, Transition};
use crate::{Error, Real};

/// The updates in which only the critics learn.
const WARM_UP: u64 = 1_500;

#[derive(Debug)]
pub(super) struct Coach<'a, T> {
    /// Its observations end in the original's action, and its actions are corrections.
    pub(super) td3: Td3<'a, T>,
    /// The residual's reach, as a share of the action's range.
    limit: T,
    /// The episode of the last step, if it has not ended.
    pub(super) open: Option<Episode<T>>,
    version: u32,
    judged: u32,
}

impl<'a, T: Real> Coach<'a, T> {
    pub(super) fn new(td3: Td3<'a, T>, limit: T) -> Self {
        Self { td3, limit, open: None, version: 0, judged: 0 }
    }

    pub(super) fn briefing(&self, config: &AdapterConfig<T>) -> Result<Briefing<'_, T>, Error> {
        let (kept, model) = (self.kept(), &self.td3.model);
        let gate = kept.gate();
        let noise = (T::of(0.5) * gate.leash).at_least(T::of(0.01));
        let noise = within_reach(noise.at_most(config.exploration_noise), self.limit);
        let actor = model.parameters().get(..kept.live.len()).debug_unwrap();
        Ok(Briefing {
            order: Order { role: gate.next(), noise, version: self.version, judged: self.judged },
            scaling: model.normalizer().scaling()?,
            live: kept.live,
            guest: if gate.stage == Role::Trial { kept.candidate } else { actor },
        })
    }

    /// Stores a step, and follows its episode. Any step before it may be missing.
    pub(super) fn take(
        &mut self,
        replay: &mut impl Experience<T>,
        (step, episode): (Transition<'_, T>, Episode<T>),
        config: &AdapterConfig<T>,
    ) -> Result<(), Error> {
        if self.open.is_some_and(|open| open.number != episode.number) {
            self.break_off(config);
        }
        if episode.last_guest > self.judged {
            // Not one step of that guest's episode came through.
            let (number, role) = (episode.last_guest, self.kept().gate().stage);
            self.open = Some(Episode { number, role, steps: 0, ..episode });
            self.break_off(config);
        }
        (self.open, self.judged) = (Some(episode), episode.number.saturating_sub(1));
        let stored = self.td3.store(replay, step);
        if step.terminated || step.truncated {
            self.close(config);
        }
        stored
    }

    pub(super) fn update_slice(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
        work: usize,
        config: &AdapterConfig<T>,
    ) -> Result<Option<Td3Losses<T>>, Error> {
        if !self.td3.model.is_updating() {
            config.check()?;
            let leash = if self.is_warm() { self.kept().gate().leash } else { T::ZERO };
            self.td3.config = config.for_td3(self.limit);
            if !self.has_units() {
                self.td3.config.optimizer.learning_rate = T::ZERO;
            }
            let (leash, gain) = (leash / self.limit, (T::of(4.0) * self.limit).at_least(T::ONE));
            self.td3.anchor = Some(Anchor { leash, rate: config.actor_rate, gain });
        }
        self.td3.update_slice(replay, rng, work)
    }

    pub(super) fn break_off(&mut self, config: &AdapterConfig<T>) {
        self.open = self.open.map(|episode| Episode { earned: None, ..episode });
        self.close(config);
    }

    pub(super) fn restore_original(&mut self) {
        // The update is given up, since a trainer publishes nothing until it has ended.
        self.td3.model.cursor = Cursor::default();
        self.rule(|gate| Some(Ruling::Decided(gate.restore())));
    }

    /// Says that the live policy may have changed. The episode under way is then the live policy's, and
    /// counts for nothing.
    pub(super) fn outdate(&mut self) {
        self.version = self.version.wrapping_add(1);
    }

    pub(super) fn kept(&self) -> Kept<&[T]> {
        Kept::of(self.td3.model.parameters(), self.td3.model.actor_len())
    }

    fn close(&mut self, config: &AdapterConfig<T>) {
        let Some(episode) = self.open.take() else { return };
        self.judged = episode.number;
        if episode.version == self.version {
            let may_try = self.is_warm();
            self.rule(|gate| gate.judge(&episode, may_try, config));
        }
    }

    /// Lets `decide` work on the gate, and carries out its ruling.
    fn rule(&mut self, decide: impl FnOnce(&mut Gate<T>) -> Option<Ruling<T>>) {
        let mut gate = self.kept().gate();
        let ruling = decide(&mut gate);
        if gate.stage != Role::Live && !self.has_units() {
            self.fix_units();
        }
        let [actor, _, _, own] = self.td3.model.split();
        let mut kept = Kept::of_mut(own.weights, actor.weights.len());
        gate.store(kept.gate);
        match ruling {
            // The target is an average of recent actors, and steadier than the last.
            Some(Ruling::Freeze) => {
                for part in actor.target() {
                    memory::copy(kept.candidate.split_off_mut(..part.len()).debug_unwrap(), part);
                }
            }
            Some(Ruling::Decided(decision)) => {
                kept.carry_out(decision);
                self.outdate();
            }
            None => {}
        }
    }

    /// Freezes the statistics of the original's episodes. New ones would change what the live policy does,
    /// with no evidence. A usual reward comes to count 0.2.
    fn fix_units(&mut self) {
        let model = &mut self.td3.model;
        let normalizer = model.normalizer_mut();
        let Statistics { mean, variance, .. } = normalizer.returns.statistics();
        let [mean, variance] = [mean, variance].map(|one| one.first().copied().debug_unwrap());
        let unit_squared = T::of(25.0) * (mean * mean + variance);
        let fixed = normalizer.returns.fix([[T::ZERO, unit_squared]].into_iter());
        debug_assert!(fixed.is_ok());
        normalizer.config.training = false;
        // The optimizers have seen only other units.
        let updates = model.updates;
        model.restart();
        model.updates = updates;
    }

    /// Until it has, nothing is learned.
    fn has_units(&self) -> bool {
        !self.td3.model.normalizer().config.training
    }

    fn is_warm(&self) -> bool {
        let [_, critic_steps, ..] = self.td3.model.steps;
        self.has_units() && critic_steps >= WARM_UP
    }
}
