//! Sampled transitions, laid out for the kernels.

use super::Shape;
use crate::error::check_len;
use crate::memory::{self, area};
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
}

impl<'a, T: Real> Batch<'a, T> {
    /// The memory needed for a batch of this shape.
    pub const fn memory_len(shape: Shape) -> usize {
        memory::sum(&lens(shape))
    }

    /// A batch that is ready to be filled.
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
        })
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
