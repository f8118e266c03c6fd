//! All of a learner that decides an action, copied at one moment.

use super::Learner;
use crate::learners::Briefing;
use crate::learners::adapter::Order;
use crate::memory::{self, DebugUnwrap, area};
use crate::nn::{Acting, Mlp, Network};
use crate::normalizer::{Config, Scaling, Statistics};
use crate::policy::{Head, Policy};
use crate::{Error, Real};

pub(super) struct Snapshot<'a, T> {
    /// The observations' means and variances, the actor's parameters, and then PPO's log standard
    /// deviations or an adapter's second set of parameters.
    values: &'a mut [T],
    normalizing: Config<T>,
    /// The deviation of TD3's exploration.
    pub(super) noise: T,
    /// How many updates had been taken.
    pub(super) updates: u64,
    order: Order<T>,
}

impl<'a, T: Real> Snapshot<'a, T> {
    pub(super) const fn memory_len(actor: &Mlp<'_>, extra: usize) -> usize {
        memory::sum(&[area(2, actor.inputs), actor.parameter_len(), extra])
    }

    pub(super) fn new(values: &'a mut [T]) -> Self {
        Self {
            values,
            normalizing: Config::off(),
            noise: T::ZERO,
            updates: 0,
            order: Order::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// Copies the policy that `learner` has now, unless that could not act.
    pub(super) fn take<'m, Buffer>(
        &mut self,
        learner: &impl Learner<'m, T, Buffer>,
    ) -> Result<(), Error> {
        let (model, briefing) = (learner.model(), learner.briefing().transpose()?);
        let (policy, normalizer) = (model.policy(())?, model.normalizer());
        normalizer.check_widths()?;
        let Statistics { mean, variance, .. } = normalizer.observations.statistics();
        let [mean, variance] =
            [mean, variance].map(|all| all.get(..policy.observation_len()).debug_unwrap());
        let sources = match briefing {
            Some(Briefing { live, guest, .. }) => [mean, variance, live, guest],
            None => [mean, variance, policy.weights(), model.log_std()],
        };
        let lens = sources.map(<[T]>::len);
        let reason = "it was replaced by one of another shape";
        crate::error::require(memory::sum(&lens) == self.len(), "learner", reason)?;
        for (to, from) in memory::split("memory", self.values, lens)?.into_iter().zip(sources) {
            memory::copy(to, from);
        }
        (self.normalizing, self.updates) = (normalizer.config, model.updates());
        self.noise = learner.exploration_noise();
        self.order = briefing.map(|briefing| briefing.order).unwrap_or_default();
        Ok(())
    }

    pub(super) fn briefing<'p>(
        &'p self,
        network: (Network<'p>, Acting),
    ) -> Result<Briefing<'p, T>, Error> {
        let (policy, guest) = self.policy(network, ())?;
        Ok(Briefing { order: self.order, scaling: policy.scaling(), live: policy.weights(), guest })
    }

    /// The policy, and PPO's log standard deviations.
    #[inline]
    pub(super) fn policy<'p, Actions: Copy + Into<Head<'p, T>>>(
        &'p self,
        (network, needs): (Network<'p>, Acting),
        actions: Actions,
    ) -> Result<(Policy<'p, T, Actions>, &'p [T]), Error> {
        let mut rest = &*self.values;
        let [mean, variance, weights] = [network.inputs, network.inputs, needs.parameters]
            .map(|len| rest.split_off(..len).debug_unwrap());
        let statistics = Statistics { mean, variance, count: T::ZERO };
        let scaling = Scaling::of_sound(statistics, &self.normalizing)?;
        Ok((Policy::checked(network, needs, weights, actions, scaling), rest))
    }
}
