//! How a network's outputs become an action.

use super::Bounds;
use crate::linalg::Activation;
use crate::{Error, Real, memory};

/// How a network's first outputs become a continuous action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Continuous<'a, T> {
    /// Through tanh, then stretched to the bounds, as in SAC and TD3.
    Squashed(Bounds<'a, T>),
    /// Clipped to the bounds, as in PPO.
    Clipped(Bounds<'a, T>),
}

impl<'a, T: Real> Continuous<'a, T> {
    /// The range of the action.
    #[must_use]
    pub fn bounds(&self) -> Bounds<'a, T> {
        let (Self::Squashed(bounds) | Self::Clipped(bounds)) = *self;
        bounds
    }

    pub(crate) fn finish(&self, action: &mut [T]) {
        match self {
            Self::Squashed(bounds) => {
                Activation::Tanh.apply_linked(action);
                bounds.stretch(action);
            }
            Self::Clipped(bounds) => bounds.clip(action),
        }
    }
}

/// Actions that are indices, with one network output for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Discrete;

impl Discrete {
    /// The index of the first greatest output.
    pub(crate) fn best<T: Real>(outputs: &[T]) -> usize {
        let better = |best: (usize, T), (index, &output): (usize, &T)| {
            if output > best.1 { (index, output) } else { best }
        };
        memory::rolled(outputs.iter().enumerate()).fold((0, -T::INFINITY), better).0
    }
}

/// Any of the ways, for a policy whose kind is known only at run time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Head<'a, T> {
    /// The outputs are the action.
    Plain,
    /// They are squashed or clipped to the bounds.
    Continuous(Continuous<'a, T>),
    /// The action is the index of the greatest.
    Discrete,
}

impl<T: Real> Head<'_, T> {
    #[inline]
    pub(super) fn action_len(&self, outputs: usize) -> usize {
        match self {
            Self::Plain => outputs,
            Self::Continuous(head) => head.bounds().low().len(),
            Self::Discrete => 1,
        }
    }

    /// Refuses a network with a number of outputs that it cannot use.
    pub(crate) fn check(&self, outputs: usize) -> Result<(), Error> {
        let Self::Continuous(head) = self else { return Ok(()) };
        let actions = head.bounds().low().len();
        let is_squashed = matches!(head, Continuous::Squashed(_));
        if is_squashed {
            head.bounds().check_finite()?;
        }
        // SAC's actor gives a log standard deviation after the means.
        if outputs == actions || (is_squashed && outputs == memory::area(2, actions)) {
            return Ok(());
        }
        Err(Error::Length { argument: "bounds", expected: outputs, found: actions })
    }
}

impl<'a, T> From<Continuous<'a, T>> for Head<'a, T> {
    fn from(head: Continuous<'a, T>) -> Self {
        Self::Continuous(head)
    }
}

impl<T> From<Discrete> for Head<'_, T> {
    fn from(_: Discrete) -> Self {
        Self::Discrete
    }
}

/// For a policy of which only the [outputs](super::Policy::outputs) are wanted.
impl<T> From<()> for Head<'_, T> {
    fn from((): ()) -> Self {
        Self::Plain
    }
}
