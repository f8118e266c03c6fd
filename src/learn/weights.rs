//! A model's parameters, with room behind them for a summary of its normaliser.
//!
//! The two must be one slice, so that a copy or a merge cannot leave the normaliser behind. Users
//! change the normaliser through a plain reference, so the summary is written when it is asked for.

use core::cell::{Cell, OnceCell};
use core::fmt;

use crate::Real;
use crate::memory::DebugUnwrap;
use crate::normalizer::Normalizer;

/// The memory is in one of the two cells: it moves to `shared` when the summary is written.
pub(super) struct Weights<'a, T> {
    exclusive: Cell<Option<&'a mut [T]>>,
    shared: OnceCell<&'a mut [T]>,
    parameters: usize,
}

impl<'a, T: Real> Weights<'a, T> {
    pub(super) fn new(memory: &'a mut [T], parameters: usize) -> Self {
        Self { exclusive: Cell::new(Some(memory)), shared: OnceCell::new(), parameters }
    }

    pub(super) fn parameter_len(&self) -> usize {
        self.parameters
    }

    /// The parameters, then the summary if the normaliser is on.
    #[inline]
    pub(super) fn get(&self, normalizer: &Normalizer<'_, T>) -> &[T] {
        let all = self.shared.get().unwrap_or_else(|| self.share(normalizer));
        if normalizer.has_summary() { all } else { all.get(..self.parameters).debug_unwrap() }
    }

    /// The parameters. This also marks the summary as outdated.
    #[inline]
    pub(super) fn parameters_mut(&mut self) -> &mut [T] {
        let exclusive = self.exclusive.get_mut();
        if let Some(memory) = self.shared.take() {
            *exclusive = Some(memory);
        }
        exclusive.as_mut().and_then(|all| all.get_mut(..self.parameters)).debug_unwrap()
    }

    fn share(&self, normalizer: &Normalizer<'_, T>) -> &&'a mut [T] {
        let memory = self.exclusive.take().debug_unwrap();
        if normalizer.has_summary() {
            normalizer.summarize(memory.get_mut(self.parameters..).debug_unwrap());
        }
        self.shared.get_or_init(|| memory)
    }
}

impl<T> fmt::Debug for Weights<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Weights").field("parameters", &self.parameters).finish_non_exhaustive()
    }
}
