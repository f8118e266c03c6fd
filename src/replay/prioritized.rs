//! Replay that favours transitions with large TD errors.

use rand_core::Rng;

use super::stamp::Stamp;
use super::{Batch, Experience, Replay, Shape, SumTree, Transition};
use crate::error::{Domain, check_at_most, check_len};
use crate::memory::DebugUnwrap;
use crate::{Error, Real, memory, priority};

/// How a TD error δ becomes a priority.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority<T> {
    /// `(|δ| + epsilon)^alpha`, with importance weights `(least priority / priority)^beta`.
    Proportional {
        /// From 0 to 1; Schaul et al. use 0.6.
        alpha: T,
        /// From 0 to 1; they raise it from 0.4 to 1 over training.
        beta: T,
        /// Above 0, so that every transition can be drawn.
        epsilon: T,
    },
    /// `max(|δ|, 1)^alpha`. Learners then use the Huber loss, and need no weights.
    Lap {
        /// From 0 to 1; Fujimoto et al. use 0.4.
        alpha: T,
    },
}

impl<T: Real> Priority<T> {
    /// Refuses settings that a buffer would refuse.
    pub fn check(self) -> Result<(), Error> {
        let (Self::Proportional { alpha, .. } | Self::Lap { alpha }) = self;
        Domain::Unit.check("alpha", alpha)?;
        let Self::Proportional { beta, epsilon, .. } = self else { return Ok(()) };
        Domain::Unit.check("beta", beta)?;
        Domain::Positive.check("epsilon", epsilon)
    }
}

/// A ring buffer that draws each transition in proportion to its priority. A new transition gets
/// the greatest priority that the buffer holds.
#[derive(Debug)]
pub struct PrioritizedReplay<'a, T> {
    /// May change at any time, as to raise `beta`.
    pub priority: Priority<T>,
    ring: Replay<'a, T>,
    tree: SumTree<'a, T>,
}

impl<'a, T: Real> PrioritizedReplay<'a, T> {
    /// The memory needed for a buffer of this shape.
    pub const fn memory_len(shape: Shape) -> usize {
        memory::sum(&Self::lens(shape))
    }

    /// An empty buffer.
    pub fn new(memory: &'a mut [T], shape: Shape, priority: Priority<T>) -> Result<Self, Error> {
        Self::resume(memory, shape, priority, 0)
    }

    /// The buffer that was in `memory` when it had been pushed this often, as [`Replay::resume`] gives.
    /// The memory of a plain `Replay` has no priorities, and is refused.
    pub fn resume(
        memory: &'a mut [T],
        shape: Shape,
        priority: Priority<T>,
        pushed: u64,
    ) -> Result<Self, Error> {
        priority.check()?;
        shape.check()?;
        let [ring, tree] = memory::split("memory", memory, Self::lens(shape))?;
        let ring = Replay::open(ring, shape, pushed, Stamp::new(shape).prioritized())?;
        let tree = SumTree::resume(tree, shape.transitions, ring.len())?;
        Ok(Self { priority, tree, ring: ring.stamped() })
    }

    /// The stored transitions.
    pub fn ring(&self) -> &Replay<'a, T> {
        &self.ring
    }

    /// Their priorities.
    pub fn tree(&self) -> &SumTree<'a, T> {
        &self.tree
    }

    const fn lens(shape: Shape) -> [usize; 2] {
        [Replay::<T>::memory_len(shape), SumTree::<T>::memory_len(shape.transitions)]
    }
}

impl<T: Real> Experience<T> for PrioritizedReplay<'_, T> {
    fn push(&mut self, transition: Transition<'_, T>) -> Result<(), Error> {
        let (slot, greatest) = (self.ring.next_slot(), self.tree.greatest());
        self.ring.push(transition)?;
        self.tree.set(slot, if greatest > T::ZERO { greatest } else { T::ONE })
    }

    fn sample(&self, batch: &mut Batch<'_, T>, rng: &mut impl Rng) -> Result<(), Error> {
        self.priority.check()?;
        self.ring.gather(batch, || self.tree.sample(rng).debug_unwrap())?;
        batch.drawn_at = Some(self.ring.pushed());
        let Priority::Proportional { beta, .. } = self.priority else { return Ok(()) };
        for (weight, slot) in batch.weights.iter_mut().zip(&*batch.slots) {
            let priority = self.tree.priorities().get(slot.to_count());
            *weight =
                priority.map_or(T::ONE, |&priority| (self.tree.least() / priority).at_most(T::ONE));
        }
        priority::raise_in_place(batch.weights, T::ZERO, T::ZERO, beta);
        Ok(())
    }

    fn reprioritize(&mut self, batch: &Batch<'_, T>, td_errors: &mut [T]) -> Result<(), Error> {
        self.priority.check()?;
        check_len("td_errors", td_errors, batch.slots.len())?;
        Domain::Finite.check_all("td_errors", td_errors)?;
        batch.slots.iter().try_for_each(|slot| {
            check_at_most("slots", slot.to_count().saturating_add(1), self.ring.len())
        })?;
        match self.priority {
            Priority::Proportional { alpha, epsilon, .. } => {
                priority::raise_in_place(td_errors, epsilon, T::ZERO, alpha)
            }
            Priority::Lap { alpha } => priority::raise_in_place(td_errors, T::ZERO, T::ONE, alpha),
        }
        // A slot that was written since the draw holds another transition, which keeps its priority.
        let since = batch.drawn_at.map_or(0, |then| self.ring.pushed().saturating_sub(then));
        let (next, capacity) = (self.ring.next_slot(), self.ring.shape().transitions);
        let age = |slot| if slot < next { next - slot } else { next + capacity - slot } as u64;
        let mut pairs =
            batch.slots.iter().zip(td_errors).filter(|(slot, _)| age(slot.to_count()) > since);
        pairs.try_for_each(|(slot, priority)| {
            self.tree.set(slot.to_count(), priority.at_least(T::MIN_POSITIVE).at_most(T::MODERATE))
        })
    }

    fn needs_huber_loss(&self) -> bool {
        matches!(self.priority, Priority::Lap { .. })
    }
}
