//! What an adapter keeps beside TD3's networks. It lies among the model's parameters, so that a checkpoint
//! has it all. Zeros are the start: a residual whose weights are all 0 corrects nothing.

use super::evidence::{Change, DECISION_LEN, Decision};
use super::gate::{GATE_LEN, Gate};
use crate::Real;
use crate::memory::{self, DebugUnwrap, area};

/// How many of the latest decisions are kept.
const LOGGED: usize = 16;

/// `live` comes first, where TD3 looks for its anchor.
pub(super) struct Kept<Region> {
    pub(super) live: Region,
    pub(super) candidate: Region,
    previous: Region,
    pub(super) gate: Region,
    /// The oldest decision first.
    log: Region,
}

pub(super) const fn len(parameters: usize) -> usize {
    area(3, parameters).saturating_add(GATE_LEN + LOGGED * DECISION_LEN)
}

impl<Region> Kept<Region> {
    fn split(parameters: usize, front: impl FnMut(usize) -> Region) -> Self {
        let lens = [parameters, parameters, parameters, GATE_LEN, LOGGED * DECISION_LEN];
        let [live, candidate, previous, gate, log] = lens.map(front);
        Self { live, candidate, previous, gate, log }
    }
}

impl<'k, T: Real> Kept<&'k [T]> {
    /// From the end of `all` of a model's parameters, for a residual with so many.
    pub(super) fn of(all: &'k [T], parameters: usize) -> Self {
        let mut rest = all.get(all.len().wrapping_sub(len(parameters))..).debug_unwrap();
        Self::split(parameters, |len| rest.split_off(..len).debug_unwrap())
    }

    pub(super) fn gate(&self) -> Gate<T> {
        Gate::load(&self.gate.first_chunk().copied().debug_unwrap())
    }

    pub(super) fn decisions(&self) -> impl DoubleEndedIterator<Item = Decision<T>> + use<'k, T> {
        self.log.as_chunks().0.iter().filter_map(|&stored| Decision::load(stored))
    }
}

impl<'k, T: Real> Kept<&'k mut [T]> {
    pub(super) fn of_mut(mut own: &'k mut [T], parameters: usize) -> Self {
        Self::split(parameters, |len| own.split_off_mut(..len).debug_unwrap())
    }

    /// Moves the weights as decided, and logs it.
    pub(super) fn carry_out(&mut self, decision: Decision<T>) {
        match decision.change {
            Change::Promoted => {
                memory::copy(self.previous, self.live);
                memory::copy(self.live, self.candidate);
            }
            Change::RolledBack => {
                memory::copy(self.live, self.previous);
                self.previous.fill(T::ZERO);
            }
            Change::Restored => self.live.fill(T::ZERO),
        }
        let mut moving = decision.stored();
        for entry in self.log.as_chunks_mut().0.iter_mut().rev() {
            core::mem::swap(entry, &mut moving);
        }
    }
}
