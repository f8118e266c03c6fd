//! Acting without a learner.

use super::{Continuous, Discrete};
use crate::error::{Domain, check_at_least, check_len};
use crate::nn::Mlp;
use crate::normalizer::Scaling;
use crate::{Error, Real, memory};

/// A trained actor. It only reads its weights, so they may lie in flash.
///
/// ```
/// use policy_kernels::learn::{Bounds, Continuous, Policy};
/// use policy_kernels::linalg::Activation;
/// use policy_kernels::nn::{Hidden, Mlp};
///
/// const ACTOR: Mlp = Mlp::new(2, Hidden::new(&[], Activation::Relu), 1);
/// static WEIGHTS: [f32; 3] = [1.0, -1.0, 0.0];
///
/// let actions = Continuous::Squashed(Bounds::new(&[0.0], &[10.0])?);
/// let policy = Policy::new(ACTOR, &WEIGHTS, actions, None)?;
/// let (mut action, mut scratch) = ([0.0], [0.0; ACTOR.acting_len()]);
/// policy.act(&mut action, &[3.0, 3.0], &mut scratch)?;
/// assert_eq!(action, [5.0]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Policy<'a, T, Actions> {
    network: Mlp<'a>,
    weights: &'a [T],
    actions: Actions,
    scaling: Option<Scaling<'a, T>>,
}

impl Mlp<'_> {
    /// The scratch memory that a [`Policy`] with this network needs.
    pub const fn acting_len(&self) -> usize {
        self.activation_len(1).saturating_add(self.inputs)
    }
}

impl<'a, T: Real, Actions> Policy<'a, T, Actions> {
    /// A policy over `weights`, which are in the order that [`Mlp`] describes. `scaling` is what was
    /// done to observations in training, or `None` if they were used raw.
    pub fn new(
        network: Mlp<'a>,
        weights: &'a [T],
        actions: Actions,
        scaling: Option<Scaling<'a, T>>,
    ) -> Result<Self, Error> {
        network.check(weights)?;
        match scaling.map(|scaling| scaling.width()) {
            Some(found) if found != network.inputs => {
                Err(Error::Length { argument: "scaling", expected: network.inputs, found })
            }
            _ => Ok(Self { network, weights, actions, scaling }),
        }
    }

    /// The actor's shape.
    pub fn network(&self) -> Mlp<'a> {
        self.network
    }

    /// The actor's parameters.
    pub fn weights(&self) -> &'a [T] {
        self.weights
    }

    /// The network's outputs for one raw observation, such as a DQN's action values. They are finite.
    pub fn outputs<'s>(&self, observation: &[T], scratch: &'s mut [T]) -> Result<&'s [T], Error>
    where
        'a: 's,
    {
        check_len("observation", observation, self.network.inputs)?;
        Domain::Moderate.check_all("observation", observation)?;
        let [input, activations] =
            memory::split("scratch", scratch, [observation.len(), self.network.activation_len(1)])?;
        memory::copy(input, observation);
        self.scaling.map_or(Ok(()), |scaling| scaling.apply(input))?;
        let outputs = self.network.forward(activations, self.weights, input)?.output();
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

impl<T: Real> Policy<'_, T, Discrete> {
    /// The action with the greatest output.
    pub fn act(&self, observation: &[T], scratch: &mut [T]) -> Result<usize, Error> {
        self.outputs(observation, scratch).map(Discrete::best)
    }
}
