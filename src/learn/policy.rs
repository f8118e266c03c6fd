//! Acting without a learner.

use super::Continuous;
use crate::error::{Domain, check_at_least, check_len};
use crate::nn::Mlp;
use crate::{Error, Real, memory};

/// A trained actor. It only reads its weights, so they may lie in flash.
#[derive(Clone, Copy, Debug)]
pub struct Policy<'a, T, Actions> {
    network: Mlp<'a>,
    weights: &'a [T],
    actions: Actions,
}

impl<'a, T: Real, Actions> Policy<'a, T, Actions> {
    /// A policy over `weights`, which are in the order that [`Mlp`] describes.
    pub fn new(network: Mlp<'a>, weights: &'a [T], actions: Actions) -> Result<Self, Error> {
        network.check(weights)?;
        Ok(Self { network, weights, actions })
    }

    /// The actor's shape.
    pub fn network(&self) -> Mlp<'a> {
        self.network
    }

    /// The actor's parameters.
    pub fn weights(&self) -> &'a [T] {
        self.weights
    }

    /// The network's outputs for one observation. They are finite.
    pub(super) fn outputs<'s>(
        &self,
        observation: &'s [T],
        scratch: &'s mut [T],
    ) -> Result<&'s [T], Error>
    where
        'a: 's,
    {
        check_len("observation", observation, self.network.inputs)?;
        Domain::Moderate.check_all("observation", observation)?;
        let activations = memory::first("scratch", scratch, self.network.activation_len(1))?;
        let outputs = self.network.forward(activations, self.weights, observation)?.output();
        Domain::Finite.check_all("the network's output", outputs)?;
        Ok(outputs)
    }
}

impl<T: Real> Policy<'_, T, Continuous<'_, T>> {
    /// Writes the deterministic action, which is always within the bounds.
    pub fn act(&self, action: &mut [T], observation: &[T], scratch: &mut [T]) -> Result<(), Error> {
        check_len("action", action, self.actions.bounds().low().len())?;
        check_at_least("outputs", self.network.outputs, action.len())?;
        memory::copy(action, self.outputs(observation, scratch)?);
        self.actions.finish(action);
        Ok(())
    }
}
