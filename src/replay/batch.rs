//! Sampled transitions, laid out for the kernels.

use super::Shape;
use crate::error::check_len;
use crate::memory::{self, Rows, area};
use crate::{Error, Real};

/// Sampled transitions, with a row for each in every slice.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch<'a, T> {
    /// `[transitions, observations]`
    pub observations: &'a mut [T],
    /// `[transitions, actions]`
    pub actions: &'a mut [T],
    /// One for each transition.
    pub rewards: &'a mut [T],
    /// `[transitions, observations]`
    pub next_observations: &'a mut [T],
    /// 1 or 0.
    pub terminated: &'a mut [T],
    /// 1 or 0.
    pub truncated: &'a mut [T],
    /// Importance weights for the loss: 1, unless the buffer corrects for its priorities.
    pub weights: &'a mut [T],
    /// Where in the buffer each transition lies.
    pub slots: &'a mut [T],
    /// How often a prioritised buffer had been pushed when it filled this.
    pub(crate) drawn_at: Option<u64>,
}

/// What a buffer tells of a transition, besides the vectors that it has written to a batch.
pub(super) struct Drawn<T> {
    pub(super) slot: usize,
    pub(super) reward: T,
    /// Whether it terminated, and whether it was truncated.
    pub(super) flags: [bool; 2],
}

impl<'a, T: Real> Batch<'a, T> {
    /// The memory needed for a batch of this shape.
    pub const fn memory_len(shape: Shape) -> usize {
        memory::sum(&lens(shape))
    }

    /// A batch that is ready to be filled.
    #[inline]
    pub fn new(memory: &'a mut [T], shape: Shape) -> Result<Self, Error> {
        shape.check()?;
        let [
            observations,
            actions,
            rewards,
            next_observations,
            terminated,
            truncated,
            weights,
            slots,
        ] = memory::split("memory", memory, lens(shape))?;
        Ok(Self {
            observations,
            actions,
            rewards,
            next_observations,
            terminated,
            truncated,
            weights,
            slots,
            drawn_at: None,
        })
    }

    /// Fills each row from a buffer that holds `len` transitions of this shape, with a weight of 1. `draw`
    /// writes an observation, an action and the next observation.
    #[inline]
    pub(super) fn fill(
        &mut self,
        shape: Shape,
        len: usize,
        mut draw: impl FnMut([&mut [T]; 3]) -> Drawn<T>,
    ) -> Result<(), Error> {
        if len == 0 {
            return Err(Error::Empty { argument: "replay" });
        }
        self.check(shape)?;
        self.weights.fill(T::ONE);
        let vectors = self
            .observations
            .rows_mut(shape.observations)
            .zip(self.actions.rows_mut(shape.actions));
        let vectors = vectors.zip(self.next_observations.rows_mut(shape.observations));
        let flags = self.terminated.iter_mut().zip(&mut *self.truncated);
        let numbers = self.rewards.iter_mut().zip(&mut *self.slots).zip(flags);
        for (((observation, action), next), ((reward, slot), flags)) in vectors.zip(numbers) {
            let drawn = draw([observation, action, next]);
            [*flags.0, *flags.1] = drawn.flags.map(|flag| if flag { T::ONE } else { T::ZERO });
            (*reward, *slot) = (drawn.reward, T::from_count(drawn.slot));
        }
        Ok(())
    }

    /// Checks that the rows suit a buffer of this shape.
    pub(crate) fn check(&self, shape: Shape) -> Result<(), Error> {
        let Self {
            observations,
            actions,
            rewards,
            next_observations,
            terminated,
            truncated,
            weights,
            slots,
            ..
        } = self;
        let expected = lens(Shape { transitions: rewards.len(), ..shape });
        check_len("batch.observations", observations, expected[0])?;
        check_len("batch.actions", actions, expected[1])?;
        check_len("batch.next_observations", next_observations, expected[0])?;
        [terminated, truncated, weights, slots]
            .iter()
            .try_for_each(|column| check_len("batch", column, rewards.len()))
    }
}

const fn lens(Shape { transitions: rows, observations, actions }: Shape) -> [usize; 8] {
    let observations = area(rows, observations);
    [observations, area(rows, actions), rows, observations, rows, rows, rows, rows]
}
