//! The streaming update: a TD error, each network's trace, and a step along it.

use super::head::gaussian_gradient;
use super::{Scratch, Stream, StreamLosses};
use crate::learners::Outcome;
use crate::memory::{self, DebugUnwrap};
use crate::nn::{Categorical, flush_subnormal};
use crate::simd::{self, formula};
use crate::{Domain, Error, Real};

impl<T: Real, Actions: Copy> Stream<'_, T, Actions> {
    /// Learns from what came of the action that `explore` chose. If its numbers overflow, that is an
    /// error, and no weight moves.
    pub fn learn(&mut self, outcome: Outcome<'_, T>) -> Result<StreamLosses<T>, Error> {
        self.config.check()?;
        if !self.awaits_outcome {
            return Err(Error::OutOfOrder { call: "learn", needs: "explore" });
        }
        outcome.check(self.scratch.seen, self.model.normalizer())?;
        if self.follows_gap {
            self.model.normalizer_mut().end_episode();
            self.model.split().iter_mut().for_each(|part| traces(part.moments)[0].fill(T::ZERO));
        }
        // Unless the step is learned from, it leaves a gap.
        self.cut();
        let (config, is_discrete) = (self.config, self.model.bounds.is_none());
        let Scratch {
            seen,
            input,
            actor_activations,
            drawn,
            next_input,
            critic_activations,
            head,
            output_grad,
            backward,
        } = &mut self.scratch;
        let normalizer = self.model.normalizer_mut();
        let Some(next) = outcome.show(seen, normalizer)? else {
            return Ok(StreamLosses { td_error: None });
        };
        memory::copy(next_input, next);
        normalizer.normalize_observations(next_input)?;
        let mut reward = [outcome.reward];
        let reach = normalizer.normalize_doubted(&mut reward)?.unwrap_or(T::INFINITY);
        let [actor, critic, ..] = self.model.split();

        // δ = r + γ·V(s′) − V(s). A wild reward is believed only as far as `reach`.
        let value_of = |output: &[T]| output.first().copied().debug_unwrap();
        let (network, needs) = (&self.critic.network, &self.critic.totals.acting);
        let write_input = |row: &mut [T]| memory::copy(row, next_input);
        let next = network.step_checked(
            needs,
            critic_activations,
            critic.weights,
            &mut [],
            write_input,
        )?;
        let later = if outcome.terminated { T::ZERO } else { config.gamma * value_of(next) };
        let value = self.critic.run_row(critic_activations, critic.weights, input)?;
        let td_error =
            (reward[0] + later - value_of(value.output())).at_least(-reach).at_most(reach);
        Domain::Moderate.check("the TD error", td_error)?;

        // z ← γλz + ∇V(s). The last step has already decayed each trace.
        value.accumulate(traces(critic.moments)[0], &[T::ONE], backward)?;

        // z ← γλz + ∇(log π(a|s) + c·sign(δ)·H)
        let visible = input.get(..self.actor.network.inputs).debug_unwrap();
        let policy = self.actor.pass(actor_activations, actor.weights, visible, 1);
        let entropy_weight =
            if td_error < T::ZERO { -config.entropy_weight } else { config.entropy_weight };
        if is_discrete {
            let action = core::iter::once(value_of(drawn).to_count());
            let distribution = Categorical::new(head, policy.output(), output_grad.len())?;
            distribution.backward(output_grad, action, &[T::ONE], entropy_weight)?;
        } else {
            gaussian_gradient(output_grad, drawn, policy.output(), entropy_weight);
        }
        policy.accumulate(traces(actor.moments)[0], output_grad, backward)?;
        simd::check_moderate("the actor's trace", traces(actor.moments)[0])?;
        simd::check_moderate("the critic's trace", traces(critic.moments)[0])?;

        // v ← max(βv, |δz|), then w ← w + α·δz / (v + ε)
        let is_last = outcome.terminated || outcome.truncated;
        let decay = if is_last { T::ZERO } else { config.gamma * config.lambda };
        for (part, rate) in [(actor, config.actor_rate), (critic, config.critic_rate)] {
            let [trace, peaks] = traces(part.moments);
            let frozen = part.weights.len().saturating_sub(trace.len());
            simd::sweep_costly(
                [part.weights.get_mut(frozen..).debug_unwrap(), trace, peaks],
                (td_error, rate, config.peak_decay, decay),
                formula!(|[w, z, v], delta, rate, beta, decay| {
                    let change = delta * z;
                    let v = flush_subnormal((beta * v).at_least(change.abs()));
                    let w = (change / (v + V::constant(1e-8))).mul_add(rate, w);
                    [w, flush_subnormal(z * decay), v]
                }),
            );
        }
        self.model.updates = self.model.updates.saturating_add(1);
        self.follows_gap = false;
        Ok(StreamLosses { td_error: Some(td_error) })
    }
}

/// Where other learners keep Adam's two moments, this keeps the traces `z` and the peaks `v`.
#[inline]
fn traces<T>(moments: &mut [T]) -> [&mut [T]; 2] {
    moments.split_at_mut(moments.len() / 2).into()
}
