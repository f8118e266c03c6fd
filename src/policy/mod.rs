//! Acting: a scaling of the observation, a network, and a head that turns its outputs into an action.
//!
//! A [`Policy`] only reads its numbers, so they may lie in flash. It comes from a learner, from a policy
//! file, or from your own arrays:
//!
//! ```
//! use policy_kernels::linalg::Activation;
//! use policy_kernels::nn::{Hidden, Mlp};
//! use policy_kernels::policy::{Bounds, Continuous, Policy};
//!
//! const ACTOR: Mlp = Mlp::new(2, Hidden::new(&[], Activation::Relu), 1);
//! static WEIGHTS: [f32; 3] = [1.0, -1.0, 0.0];
//!
//! let actions = Continuous::Squashed(Bounds::new(&[0.0], &[10.0])?);
//! let policy = Policy::new(ACTOR, &WEIGHTS, actions, None)?;
//! let (mut action, mut scratch) = ([0.0], [0.0; ACTOR.acting_len()]);
//! policy.act(&mut action, &[3.0, 3.0], &mut scratch)?;
//! assert_eq!(action, [5.0]);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

mod bounds;
mod head;
#[cfg(feature = "integer")]
mod integer;
#[cfg(feature = "integer")]
mod quantize;
mod residual;

pub use bounds::Bounds;
pub use head::{Continuous, Discrete, Head};
#[cfg(feature = "integer")]
pub use integer::{FixedPoint, IntegerPolicy};
#[cfg(feature = "integer")]
pub use quantize::{Accuracy, Quantization};

#[cfg(feature = "residual")]
use residual::Residual;

use crate::error::{Domain, check_len, require};
use crate::memory::{self, DebugUnwrap, rolled};
use crate::nn::{Acting, Network};
use crate::normalizer::Scaling;
use crate::{Error, Real};

/// A trained actor. `Actions` is [`Continuous`] or [`Discrete`], or a [`Head`] where the kind is known
/// only at run time.
#[derive(Clone, Copy, Debug)]
pub struct Policy<'a, T, Actions = Head<'a, T>> {
    network: Network<'a>,
    needs: Acting,
    weights: &'a [T],
    actions: Actions,
    scaling: Option<Scaling<'a, T>>,
    mean_limit: Option<T>,
    rescale: Option<[&'a [T]; 2]>,
    /// If this is there, it does all of the acting.
    #[cfg(feature = "integer")]
    integer: Option<IntegerPolicy<'a>>,
    /// Corrects the action that all of the above give.
    #[cfg(feature = "residual")]
    residual: Option<Residual<'a, T>>,
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// A policy over `weights`, which are in the order that the network's layers describe. `scaling` is
    /// what was done to observations in training, or `None` if they were used raw.
    ///
    /// The network must have an output for each pair of bounds. A squashed one may have two, as SAC's has.
    pub fn new(
        network: impl Into<Network<'a>>,
        weights: &'a [T],
        actions: Actions,
        scaling: Option<Scaling<'a, T>>,
    ) -> Result<Self, Error> {
        let network: Network<'a> = network.into();
        let needs = network.check(weights)?;
        actions.into().check(network.outputs)?;
        match scaling.map(|scaling| scaling.width()) {
            Some(found) if found != network.inputs => {
                Err(Error::Length { argument: "scaling", expected: network.inputs, found })
            }
            _ => Ok(Self::checked(network, needs, weights, actions, scaling)),
        }
    }

    /// For a learner, which checked these parts when it was made.
    #[inline]
    pub(crate) fn checked(
        network: Network<'a>,
        needs: Acting,
        weights: &'a [T],
        actions: Actions,
        scaling: Option<Scaling<'a, T>>,
    ) -> Self {
        debug_assert_eq!(weights.len(), needs.parameters);
        Self {
            network,
            needs,
            weights,
            actions,
            scaling,
            mean_limit: None,
            rescale: None,
            #[cfg(feature = "integer")]
            integer: None,
            #[cfg(feature = "residual")]
            residual: None,
        }
    }

    /// Clamps each output to `±limit` before the head sees it, as SB3's SAC does with gSDE.
    pub fn with_mean_limit(self, limit: T) -> Result<Self, Error> {
        self.check_continuous()?;
        Domain::Limit.check("limit", limit)?;
        Ok(Self { mean_limit: Some(limit), ..self })
    }

    /// Turns each value that the head gives into `value·scale + offset`.
    pub fn with_rescale(self, scale: &'a [T], offset: &'a [T]) -> Result<Self, Error> {
        self.check_continuous()?;
        check_len("scale", scale, self.action_len())?;
        check_len("offset", offset, scale.len())?;
        for (&scale, &offset) in rolled(scale.iter().zip(offset)) {
            Domain::Moderate.check("scale", scale)?;
            Domain::Moderate.check("offset", offset)?;
        }
        Ok(Self { rescale: Some([scale, offset]), ..self })
    }

    /// The same policy, as the type whose kind of action is known only at run time.
    #[must_use]
    pub fn into_any(self) -> Policy<'a, T> {
        Policy {
            network: self.network,
            needs: self.needs,
            weights: self.weights,
            actions: self.actions.into(),
            scaling: self.scaling,
            mean_limit: self.mean_limit,
            rescale: self.rescale,
            #[cfg(feature = "integer")]
            integer: self.integer,
            #[cfg(feature = "residual")]
            residual: self.residual,
        }
    }

    /// The actor's layers.
    #[must_use]
    pub fn network(&self) -> Network<'a> {
        self.network
    }

    /// The actor's parameters. They are not the whole policy: a policy file holds that. A quantised
    /// policy has none of this type.
    #[must_use]
    pub fn weights(&self) -> &'a [T] {
        self.weights
    }

    /// What is done to an observation first.
    #[must_use]
    pub fn scaling(&self) -> Option<Scaling<'a, T>> {
        self.scaling
    }

    /// What turns the network's outputs into an action.
    #[must_use]
    pub fn head(&self) -> Head<'a, T> {
        self.actions.into()
    }

    /// The [clamp](Self::with_mean_limit) before the head.
    #[must_use]
    pub fn mean_limit(&self) -> Option<T> {
        self.mean_limit
    }

    #[cfg(feature = "safetensors")]
    pub(crate) fn mean_limit_slice(&self) -> &[T] {
        self.mean_limit.as_slice()
    }

    /// The [scale and offset](Self::with_rescale) after the head.
    #[must_use]
    pub fn rescale(&self) -> Option<[&'a [T]; 2]> {
        self.rescale
    }

    /// The integer form of a [quantised](Self::quantize) policy. Its scaling and its continuous head are
    /// part of that form, so the methods above no longer show them.
    #[cfg(feature = "integer")]
    #[must_use]
    pub fn integer(&self) -> Option<&IntegerPolicy<'a>> {
        self.integer.as_ref()
    }

    /// The words of a quantised policy.
    pub(crate) fn integers(&self) -> &'a [i32] {
        #[cfg(feature = "integer")]
        if let Some(policy) = self.integer() {
            return policy.words();
        }
        &[]
    }

    /// The number of values in an observation.
    #[must_use]
    pub fn observation_len(&self) -> usize {
        self.network.inputs
    }

    /// The number of values in an action. A discrete action is one.
    #[must_use]
    pub fn action_len(&self) -> usize {
        #[cfg(feature = "integer")]
        if let Some(integer) = &self.integer {
            return integer.action_len();
        }
        self.head().action_len(self.network.outputs)
    }

    /// The length of the recurrent state, which is 0 for most policies.
    #[must_use]
    pub fn state_len(&self) -> usize {
        #[cfg(feature = "integer")]
        if let Some(integer) = &self.integer {
            return integer.state_len();
        }
        self.needs.state
    }

    /// The scratch memory that acting needs.
    #[must_use]
    pub fn scratch_len(&self) -> usize {
        let own = self.own_scratch_len();
        self.correction().map_or(own, |residual| residual.scratch_len(own))
    }

    fn own_scratch_len(&self) -> usize {
        #[cfg(feature = "integer")]
        if let Some(integer) = &self.integer {
            return integer.real_scratch_len();
        }
        self.needs.scratch_len()
    }

    /// The network's outputs for one raw observation, such as a DQN's action values. They are finite.
    /// A quantised or an adapted policy gives only actions.
    #[inline]
    pub fn outputs<'s>(&self, observation: &[T], scratch: &'s mut [T]) -> Result<&'s [T], Error> {
        self.check_real()?;
        self.check_stateless()?;
        self.run(observation, &mut [], scratch)
    }

    /// Writes the deterministic action of any policy, and moves its recurrent `state` on by a step. Fill
    /// the state with zeros at the start of each episode. A discrete action is written as a number.
    #[inline]
    pub fn act_with_state(
        &self,
        action: &mut [T],
        observation: &[T],
        state: &mut [T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let mut act = |action: &mut [T], scratch: &mut [T]| {
            self.act_uncorrected(action, observation, state, scratch)
        };
        match self.correction() {
            Some(residual) => {
                residual.act(action, observation, (scratch, self.own_scratch_len()), act)
            }
            None => act(action, scratch),
        }
    }

    #[inline]
    fn act_uncorrected(
        &self,
        action: &mut [T],
        observation: &[T],
        state: &mut [T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        #[cfg(feature = "integer")]
        if let Some(integer) = &self.integer {
            return integer.act_on_reals(action, observation, state, scratch);
        }
        check_len("action", action, self.action_len())?;
        self.run(observation, state, scratch).map(|outputs| self.decide(action, outputs))
    }

    /// Turns the network's outputs into the action.
    pub(crate) fn decide(&self, action: &mut [T], outputs: &[T]) {
        if let Head::Discrete = self.head() {
            return action.fill(T::from_count(Discrete::best(outputs)));
        }
        memory::copy(action, outputs.get(..action.len()).debug_unwrap());
        if let Some(limit) = self.mean_limit {
            rolled(action.iter_mut()).for_each(|mean| *mean = mean.at_least(-limit).at_most(limit));
        }
        if let Head::Continuous(head) = self.head() {
            head.finish(action);
        }
        if let Some([scale, offset]) = self.rescale {
            for (value, (&scale, &offset)) in
                rolled(action.iter_mut().zip(scale.iter().zip(offset)))
            {
                *value = *value * scale + offset;
            }
        }
    }

    /// The network's outputs, after the state has moved on.
    #[inline]
    pub(crate) fn run<'s>(
        &self,
        observation: &[T],
        state: &mut [T],
        scratch: &'s mut [T],
    ) -> Result<&'s [T], Error> {
        check_len("observation", observation, self.network.inputs)?;
        Domain::Moderate.check_all("observation", observation)?;
        self.network.step_checked(&self.needs, scratch, self.weights, state, |input| {
            memory::copy(input, observation);
            self.scaling.inspect(|scaling| scaling.apply_to_row(input));
        })
    }

    /// Refuses a policy whose weights are not all of it: a quantised or an adapted one.
    #[inline]
    pub(crate) fn check_real(&self) -> Result<(), Error> {
        #[cfg(feature = "integer")]
        require(
            self.integer.is_none(),
            "policy",
            "it is quantised; use the one that it was made from",
        )?;
        self.check_unadapted()
    }

    fn check_continuous(&self) -> Result<(), Error> {
        self.check_real()?;
        require(!matches!(self.head(), Head::Discrete), "head", "a discrete action is not scaled")
    }

    #[inline]
    fn check_stateless(&self) -> Result<(), Error> {
        require(self.state_len() == 0, "state", "this policy is recurrent; call act_with_state")
    }

    #[inline]
    fn act_without_state(
        &self,
        action: &mut [T],
        observation: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        self.check_stateless()?;
        self.act_with_state(action, observation, &mut [], scratch)
    }
}

impl<'a, T: Real> Policy<'a, T, Continuous<'a, T>> {
    /// Writes the deterministic action. It is within the bounds, before any rescaling.
    #[inline]
    pub fn act(&self, action: &mut [T], observation: &[T], scratch: &mut [T]) -> Result<(), Error> {
        self.act_without_state(action, observation, scratch)
    }
}

impl<'a, T: Real> Policy<'a, T, Head<'a, T>> {
    /// `network` only describes the layers that `integer` was made from.
    #[cfg(feature = "integer")]
    pub(crate) fn of_integers(network: Network<'a>, integer: IntegerPolicy<'a>) -> Self {
        let actions = if integer.ending().1 > 0 { Head::Discrete } else { Head::Plain };
        let mut needs = network.acting();
        needs.parameters = 0;
        Self { integer: Some(integer), ..Self::checked(network, needs, &[], actions, None) }
    }

    /// Writes the deterministic action of a policy that is not recurrent. A discrete action is written
    /// as a number.
    #[inline]
    pub fn act(&self, action: &mut [T], observation: &[T], scratch: &mut [T]) -> Result<(), Error> {
        self.act_without_state(action, observation, scratch)
    }
}

impl<T: Real> Policy<'_, T, Discrete> {
    /// The action with the greatest output.
    #[inline]
    pub fn act(&self, observation: &[T], scratch: &mut [T]) -> Result<usize, Error> {
        self.outputs(observation, scratch).map(Discrete::best)
    }
}
