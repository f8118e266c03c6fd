//! The first half of PPO's update: an advantage and a value target for each step of a rollout.

use super::update::Update;
use super::{PpoConfig, Rollout};
use crate::learners::pieces::work;
use crate::learners::turn::{Span, Turn};
use crate::memory::{self, area};
use crate::{Domain, Error, Real, returns};

/// GAE takes about as long for this many rows as a small layer does for one.
const ROWS_FOR_A_ROW: usize = 32;

impl<T: Real> Update<'_, T> {
    pub(super) fn evaluate(
        &mut self,
        turn: &mut Turn,
        rollout: &mut Rollout<'_, T>,
    ) -> Result<(), Error> {
        let (shape, len, critic) = (self.shape, rollout.len(), &self.parts[1]);
        let activations = self.plans.activations(self.memory)?;
        let (steps, [_, _, values, next_values]) = (&rollout.steps, &mut rollout.columns);
        for (values, seen) in
            [(values, &steps.observations), (next_values, &steps.next_observations)]
        {
            turn.for_each(len, shape.rows(), |turn, rows| {
                let seen = rows.of(seen, shape.stored());
                let pass = turn.forward(&self.plans.critic, activations, critic.weights, seen)?;
                if turn.is_due(area(rows.len, work::COPY)) {
                    memory::copy(rows.of_mut(values, 1), pass.output());
                }
                Ok(())
            })?;
        }
        turn.for_each(len, area(shape.micro_batch, ROWS_FOR_A_ROW), |turn, from_end| {
            let rows = Span { start: len - from_end.start - from_end.len, ..from_end };
            match turn.is_due(area(rows.len, work::RANDOM)) {
                true => estimate(rollout, rows, &self.progress.config),
                false => Ok(()),
            }
        })
    }
}

/// GAE for these rows, once it is done for all after them.
fn estimate<T: Real>(
    rollout: &mut Rollout<'_, T>,
    rows: Span,
    &PpoConfig { gamma, lambda, .. }: &PpoConfig<T>,
) -> Result<(), Error> {
    let (end, len) = (rows.start + rows.len, rollout.len());
    let (steps, [_, advantages, values, next_values]) = (&mut rollout.steps, &mut rollout.columns);
    let [values, next_values, terminated, truncated, reaches] =
        [&**values, next_values, steps.terminated, steps.truncated, steps.slots]
            .map(|column| rows.of(column, 1));
    let rewards = rows.of_mut(steps.rewards, 1);
    let expectations = values.iter().zip(next_values).zip(terminated);
    for ((reward, &reach), ((&value, &next), &ended)) in
        rewards.iter_mut().zip(reaches).zip(expectations)
    {
        if reach.is_finite() {
            let expected = value - gamma * (T::ONE - ended) * next;
            *reward = expected + soften(*reward - expected, reach);
        }
    }

    // The advantage of the step after these comes in as a part of the last one's reward.
    let goes_on = [terminated, truncated].iter().all(|flags| flags.last() == Some(&T::ZERO));
    let later = advantages.get(end).copied().filter(|_| goes_on && end < len);
    let own_reward = rewards.last().copied();
    if let (Some(last), Some(later)) = (rewards.last_mut(), later) {
        *last += gamma * lambda * later;
    }
    let advantages = rows.of_mut(advantages, 1);
    returns::estimate_advantages::<T, T>(
        [advantages, rows.of_mut(steps.weights, 1)],
        [rewards, values, next_values],
        [terminated, truncated],
        gamma,
        lambda,
    );
    rewards.last_mut().into_iter().zip(own_reward).for_each(|(last, own)| *last = own);
    Domain::Finite.check_all("the advantages", advantages)
}

/// How far a wild reward's `surprise` is believed: in full up to `reach`, and by its logarithm from
/// there to about 8 times that. PPO sees a step only once, so unlike a replay learner it must keep the
/// order of large rewards to learn from them.
fn soften<T: Real>(surprise: T, reach: T) -> T {
    let ratio = (surprise.abs() / reach).at_most(T::of(1_000.0));
    if ratio <= T::ONE {
        return surprise;
    }
    let size = reach * (T::ONE + ratio.ln());
    if surprise < T::ZERO { -size } else { size }
}
