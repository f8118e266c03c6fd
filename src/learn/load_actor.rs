//! Starting a learner from a policy alone.

use super::{Algorithm, Model};
use crate::error::require;
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap};
use crate::nn::{Layer, Network};
use crate::normalizer::{Config, Scaling};
use crate::policy::{Continuous, Head, Policy};
use crate::{Error, Real, simd};

impl<T: Real> Model<'_, T> {
    /// Makes the actor act as `policy` does, and resets the optimizers and counters. The normaliser takes
    /// the policy's scaling, and holds it fixed.
    ///
    /// The hidden layers must be the policy's. A squashed policy suits TD3, a clipped or plain one PPO, and
    /// a discrete one DQN or PPO. The critics stay as they are, and an untrained one can
    /// spoil a good actor.
    pub fn load_actor<'p, Actions: Copy + Into<Head<'p, T>>>(
        &mut self,
        policy: &Policy<'p, T, Actions>,
    ) -> Result<(), Error> {
        policy.check_real()?;
        let (theirs, own) = (policy.network(), self.policy(())?.network());
        let outputs = own.outputs;
        self.check_head(policy.head())?;
        let is_bare = policy.mean_limit().is_none() && policy.rescale().is_none();
        require(is_bare, "policy", "no learner clamps its outputs, or scales its actions")?;
        let reason = "its layers are not this learner's; `policy-kernels inspect` lists them";
        let width =
            last_inputs(&theirs, &own).ok_or(Error::Unsuitable { argument: "policy", reason })?;
        // A policy from SAC also has outputs for its deviations, which only exploring uses.
        require(policy.action_len() == outputs || theirs.outputs == outputs, "policy", reason)?;
        simd::check_moderate("weights", policy.weights())?;
        Self::check_gain_of(&theirs, policy.weights())?;
        self.adopt_scaling(policy.scaling())?;

        let (mut rest, last_len) = (policy.weights(), theirs.outputs * (width + 1));
        let hidden = rest.split_off(..rest.len().saturating_sub(last_len)).debug_unwrap();
        let weights = rest.split_off(..theirs.outputs * width).debug_unwrap();
        let mut actor = self.parameters_mut();
        for part in [Some(hidden), weights.get(..outputs * width), rest.get(..outputs)] {
            let part = part.debug_unwrap();
            memory::copy(actor.split_off_mut(..part.len()).debug_unwrap(), part);
        }
        self.restart();
        Ok(())
    }

    fn check_head(&self, head: Head<'_, T>) -> Result<(), Error> {
        use Algorithm::{Dqn, Ppo, Td3};
        let bounds = match (head, self.algorithm, self.bounds) {
            (Head::Discrete, Dqn | Ppo, None) | (Head::Plain, Ppo, Some(_)) => return Ok(()),
            (Head::Continuous(Continuous::Squashed(theirs)), Td3, Some(own))
            | (Head::Continuous(Continuous::Clipped(theirs)), Ppo, Some(own)) => [theirs, own],
            _ => {
                let reason = "a squashed one needs TD3, a clipped or plain one continuous PPO, \
                              and a discrete one DQN or discrete PPO";
                return require(false, "policy", reason);
            }
        };
        require(bounds[0] == bounds[1], "policy", "its bounds are not this learner's")
    }

    /// Sets the normaliser to do what `scaling` does, or changes nothing.
    fn adopt_scaling(&mut self, scaling: Option<Scaling<'_, T>>) -> Result<(), Error> {
        let Some(scaling) = scaling else {
            self.normalizer_mut().config.observations = false;
            return Ok(());
        };
        let normalizer = self.normalizer_mut();
        normalizer.check_widths()?;
        let reason = "it has a scaling, and none for the privileged values";
        require(scaling.width() == normalizer.observations.width(), "policy", reason)?;
        let clip = scaling.columns().next().map_or(T::INFINITY, |[.., high]| high);
        let suits = |[_, deviation, low, high]: [T; 4]| {
            (low, high) == (-clip, clip) && (T::of(1e-12)..=T::of(1e12)).contains(&deviation)
        };
        let reason =
            "a normaliser has one clip for all channels, and deviations from 1e-12 to 1e12";
        require(clip > T::ZERO && scaling.columns().all(suits), "scaling", reason)?;
        normalizer
            .observations
            .fix(scaling.columns().map(|[mean, deviation, ..]| [mean, deviation * deviation]))?;
        // The policy's deviations include its own epsilon.
        let (clip_observation, epsilon) = (clip, T::of(1e-32));
        let fixed =
            Config { observations: true, training: false, rewards: false, ..normalizer.config };
        normalizer.config = Config { clip_observation, epsilon, ..fixed };
        Ok(())
    }
}

/// The inputs of the last layer, if the two networks differ in nothing but their number of outputs.
fn last_inputs(theirs: &Network<'_>, own: &Network<'_>) -> Option<usize> {
    let last = theirs.placed().last()?;
    let is_linear = last.layer == Layer::dense(theirs.outputs, Activation::Identity);
    let hidden = theirs.depth() - 1;
    let is_alike = (theirs.inputs, theirs.depth()) == (own.inputs, own.depth())
        && theirs.layers().take(hidden).eq(own.layers().take(hidden));
    (is_linear && is_alike).then_some(last.inputs)
}
