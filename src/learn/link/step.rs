//! A step on its way from the actor to the trainer.

use super::Recorded;
use crate::Real;
use crate::learners::Model;
use crate::learners::adapter::Episode;
use crate::memory::{self, DebugUnwrap};
use crate::replay::{Action, Transition};

/// The numbers of values in a stored observation and in an action.
#[derive(Clone, Copy, Debug)]
pub(super) struct Widths {
    pub(super) observation: usize,
    pub(super) action: usize,
}

impl Widths {
    pub(super) fn of<T: Real>(model: &Model<'_, T>) -> Self {
        let action = model.bounds.map_or(1, |bounds| bounds.low().len());
        Self { observation: model.normalizer().guard.width(), action }
    }

    /// The length of a row, which has two numbers after its [`fields`](Self::fields).
    pub(super) const fn row(self) -> usize {
        memory::sum(&[self.observation, self.action, self.observation, 2])
    }

    /// A row's observation, action and next observation, and then its reward and log-probability.
    #[inline]
    pub(super) fn fields<T>(self, mut row: &mut [T]) -> [&mut [T]; 4] {
        [self.observation, self.action, self.observation, 2]
            .map(|len| row.split_off_mut(..len).debug_unwrap())
    }
}

pub(super) struct Step<'a, T> {
    pub(super) row: &'a mut [T],
    pub(super) terminated: bool,
    pub(super) truncated: bool,
    pub(super) follows_gap: bool,
    /// How many steps the actor had dropped by then.
    pub(super) dropped: u32,
    /// Only an adapter keeps this.
    pub(super) episode: Episode<T>,
}

impl<T: Real> Step<'_, T> {
    pub(super) fn read(&mut self, widths: Widths) -> Recorded<'_, T> {
        let [observation, action, next_observation, numbers] = widths.fields(self.row);
        let [reward, log_prob] = numbers.first_chunk().copied().debug_unwrap();
        let (action, terminated, truncated) =
            (Action::Continuous(action), self.terminated, self.truncated);
        let transition =
            Transition { observation, action, reward, next_observation, terminated, truncated };
        Recorded { transition, log_prob, follows_gap: self.follows_gap, episode: self.episode }
    }
}
