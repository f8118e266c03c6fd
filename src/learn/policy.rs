//! Acting without a learner.

use super::{Continuous, Discrete};
use crate::error::{Domain, check_len};
use crate::memory::DebugUnwrap;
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
    pub(super) network: Mlp<'a>,
    pub(super) weights: &'a [T],
    pub(super) actions: Actions,
    pub(super) scaling: Option<Scaling<'a, T>>,
    pub(super) mean_limit: Option<T>,
}

/// What turns a network's outputs into an action: [`Continuous`] or [`Discrete`], or `()` for a
/// policy that only gives its [outputs](Policy::outputs).
pub trait Head<T> {
    /// Refuses a network with a number of outputs that it cannot use.
    fn check(&self, _outputs: usize) -> Result<(), Error> {
        Ok(())
    }
}

impl<T> Head<T> for () {}

impl<T> Head<T> for Discrete {}

impl<T: Real> Head<T> for Continuous<'_, T> {
    fn check(&self, outputs: usize) -> Result<(), Error> {
        let actions = self.bounds().low().len();
        if let Self::Squashed(bounds) = self {
            bounds.check_finite()?;
        }
        match self {
            _ if outputs == actions => Ok(()),
            // SAC's actor gives a log standard deviation after the means.
            Self::Squashed(_) if outputs == memory::area(2, actions) => Ok(()),
            _ => Err(Error::Length { argument: "bounds", expected: outputs, found: actions }),
        }
    }
}

impl Mlp<'_> {
    /// The scratch memory that a [`Policy`] with this network needs.
    #[must_use]
    pub const fn acting_len(&self) -> usize {
        self.activation_len(1).saturating_add(self.inputs)
    }
}

impl<'a, T: Real, Actions> Policy<'a, T, Actions> {
    /// A policy over `weights`, which are in the order that [`Mlp`] describes. `scaling` is what was
    /// done to observations in training, or `None` if they were used raw.
    ///
    /// The network must have an output for each pair of bounds. A squashed one may have two, as SAC's has.
    pub fn new(
        network: Mlp<'a>,
        weights: &'a [T],
        actions: Actions,
        scaling: Option<Scaling<'a, T>>,
    ) -> Result<Self, Error>
    where
        Actions: Head<T>,
    {
        actions.check(network.outputs)?;
        Self::with_any_head(network, weights, actions, scaling)
    }

    /// For a learner, which checked its head when it was made.
    pub(super) fn with_any_head(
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
            _ => Ok(Self { network, weights, actions, scaling, mean_limit: None }),
        }
    }

    /// The actor's shape.
    #[must_use]
    pub fn network(&self) -> Mlp<'a> {
        self.network
    }

    /// The actor's parameters. They are not the whole policy: `rust_source` writes that.
    #[must_use]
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
    /// Clamps each output to `±limit` before it becomes an action, as SB3's SAC does with gSDE.
    pub fn with_mean_limit(self, limit: T) -> Result<Self, Error> {
        Domain::Positive.check("limit", limit.at_most(T::MAX))?;
        Ok(Self { mean_limit: Some(limit), ..self })
    }

    /// Writes the deterministic action, which is always within the bounds.
    pub fn act(&self, action: &mut [T], observation: &[T], scratch: &mut [T]) -> Result<(), Error> {
        check_len("action", action, self.actions.bounds().low().len())?;
        let means = self.outputs(observation, scratch)?.get(..action.len()).debug_unwrap();
        memory::copy(action, means);
        if let Some(limit) = self.mean_limit {
            action.iter_mut().for_each(|mean| *mean = mean.at_least(-limit).at_most(limit));
        }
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
