//! Holding TD3's actor near another, as in TD3+BC (Fujimoto and Gu, 2021).
//!
//! The critic's slope is divided by its own size. So the two actions settle about a `leash` apart, whatever
//! the scale of the rewards.

use crate::Real;
use crate::memory::rolled;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor<T> {
    pub(crate) leash: T,
    /// The actor's own learning rate.
    pub(crate) rate: T,
    /// Magnifies the actions for the critics, which would hardly notice such small differences.
    pub(crate) gain: T,
}

impl<T: Real> Anchor<T> {
    /// Turns the critic's `gradient` at some `actions` into `share·(leash·gradient/usual + actions − held)`.
    /// It returns the sum of the squares of what the critic gave.
    pub(super) fn pull(
        &self,
        gradient: &mut [T],
        [actions, held]: [&[T]; 2],
        usual: T,
        share: T,
    ) -> T {
        let (mut squares, most) = (T::ZERO, T::of(10.0));
        let scale = if usual >= T::MIN_POSITIVE { T::ONE / usual } else { T::ZERO };
        for (slope, (&action, &held)) in rolled(gradient.iter_mut().zip(actions.iter().zip(held))) {
            squares += *slope * *slope;
            let relative = (*slope * scale).at_least(-most).at_most(most);
            *slope = share * (self.leash * relative + action - held);
        }
        squares
    }
}
