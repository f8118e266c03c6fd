//! PPO's update: advantages for the whole rollout, then epochs of shuffled minibatches.

use rand_core::Rng;

use super::head::{Head, bound_log_std};
use super::{PpoConfig, PpoLosses, Rollout};
use crate::learners::Shape;
use crate::learners::part::{PartStates, make_moderate};
use crate::math::lanewise::exp;
use crate::memory::{self, DebugUnwrap, Rows, area, max, put};
use crate::nn::{Plan, clip_gradient_norm, mse};
use crate::policy::Bounds;
use crate::simd::{self, Lanes, formula};
use crate::{Domain, Error, Real, random, replay, returns};

pub(super) struct Trainer<'a, T> {
    pub(super) shape: &'a Shape<'a>,
    pub(super) plans: &'a Plans<'a>,
    pub(super) config: PpoConfig<T>,
    /// The widths of a rollout's rows.
    pub(super) steps: replay::Shape,
    pub(super) bounds: Option<Bounds<'a, T>>,
    pub(super) parts: PartStates<'a, T>,
    pub(super) memory: &'a mut [T],
}

/// The two networks, and the lengths that a minibatch works in.
#[derive(Debug)]
pub(super) struct Plans<'a> {
    actor: Plan<'a>,
    critic: Plan<'a>,
    lens: Scratch<usize>,
}

impl<'a> Plans<'a> {
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        let actor = shape.actor(shape.actions).network().plan()?;
        let critic = shape.value_function().network().plan()?;
        Ok(Self { actor, critic, lens: Trainer::<f32>::lens(shape) })
    }
}

/// A rollout's steps, and what an update has found out about each.
struct Evaluated<'a, T> {
    observations: &'a [T],
    actions: &'a [T],
    /// The action's log-probability when it was drawn, its advantage, and its value target.
    estimates: [&'a [T]; 3],
}

memory::layout! {
    /// What one minibatch works in.
    aligned struct Scratch { seen, actor_input, actions, columns, activations, head, output_grad, gradient, scratch }
}

impl<T: Real> Trainer<'_, T> {
    pub(super) const fn memory_len(shape: &Shape<'_>) -> usize {
        Self::lens(shape).len()
    }

    const fn lens(shape: &Shape<'_>) -> Scratch<usize> {
        let (actor, critic, batch) =
            (shape.actor(shape.actions), shape.value_function(), shape.batch);
        Scratch {
            seen: area(batch, shape.stored()),
            actor_input: shape.actor_input_len(),
            actions: area(batch, shape.actions),
            columns: area(batch, 5),
            activations: max(actor.activation_len(batch), critic.activation_len(batch)),
            head: Head::<T>::memory_len(batch, shape.actions),
            output_grad: area(batch, shape.actions),
            gradient: memory::sum(&[actor.trainable_len(), critic.trainable_len(), shape.actions]),
            scratch: max(actor.scratch_len(batch), critic.scratch_len(batch)),
        }
    }

    pub(super) fn run(
        mut self,
        rollout: &mut Rollout<'_, T>,
        rng: &mut impl Rng,
    ) -> Result<PpoLosses<T>, Error> {
        let (steps, order) = self.evaluate(rollout)?;
        self.bound_log_std();
        self.epochs(&steps, order, rng)
    }

    fn bound_log_std(&mut self) {
        self.bounds.inspect(|&bounds| bound_log_std(self.parts[2].weights, bounds));
    }

    /// Values the whole rollout, in batches. It also returns a spare value for each step.
    fn evaluate<'r>(
        &mut self,
        rollout: &'r mut Rollout<'_, T>,
    ) -> Result<(Evaluated<'r, T>, &'r mut [T]), Error> {
        let (shape, len, [_, critic, ..]) = (self.shape, rollout.len(), &self.parts);
        let Scratch { activations, .. } = self.plans.lens.carve(self.memory)?;
        let [log_probs, advantages, values, next_values] =
            rollout.columns.each_mut().map(|column| column.get_mut(..len).debug_unwrap());
        let (steps, batch) = (&mut rollout.steps, shape.batch);

        for (values, seen) in
            [(&mut *values, &*steps.observations), (&mut *next_values, &*steps.next_observations)]
        {
            for (values, seen) in values.rows_mut(batch).zip(seen.rows(batch * shape.stored())) {
                let seen = seen.get(..values.len() * shape.stored()).debug_unwrap();
                memory::copy(
                    values,
                    self.plans.critic.forward(activations, critic.weights, seen)?.output(),
                );
            }
        }
        for (row, (reward, &reach)) in
            steps.rewards.iter_mut().zip(&*steps.slots).take(len).enumerate()
        {
            if reach.is_finite() {
                let [value, next, terminated] = [&*values, &*next_values, &*steps.terminated]
                    .map(|column| column.get(row).copied().debug_unwrap());
                let expected = value - self.config.gamma * (T::ONE - terminated) * next;
                *reward = expected + soften(*reward - expected, reach);
            }
        }
        let targets = memory::first("rollout", steps.weights, len)?;
        let flags = [&*steps.terminated, &*steps.truncated];
        returns::estimate_advantages::<T, T>(
            [advantages, targets],
            [steps.rewards, values, next_values],
            flags,
            self.config.gamma,
            self.config.lambda,
        );
        Domain::Finite.check_all("the advantages", advantages)?;
        let estimates = [&*log_probs, &*advantages, &*steps.weights];
        Ok((
            Evaluated { observations: steps.observations, actions: steps.actions, estimates },
            values,
        ))
    }

    fn epochs(
        &mut self,
        steps: &Evaluated<'_, T>,
        order: &mut [T],
        rng: &mut impl Rng,
    ) -> Result<PpoLosses<T>, Error> {
        let (mut totals, mut taken, mut skipped) = ([T::ZERO; 4], 0, 0_u32);
        let mut refusal = None;
        for _ in 0..self.config.epochs {
            random::fill_permutation(order, rng);
            for rows in order.rows(self.shape.batch) {
                match self.step(rows, steps) {
                    Ok(losses) => {
                        (totals, taken) =
                            (core::array::from_fn(|i| totals[i] + losses[i]), taken + 1)
                    }
                    Err(error @ Error::Value { .. }) => {
                        (skipped, refusal) = (skipped.saturating_add(1), Some(error))
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        if let Some(error) = refusal.filter(|_| taken == 0) {
            return Err(error);
        }
        let [policy, value, entropy, divergence] = totals.map(|total| total / T::from_count(taken));
        Ok(PpoLosses { policy, value, entropy, divergence, skipped })
    }

    /// One gradient step. It changes nothing if a number overflows.
    fn step(&mut self, rows: &[T], steps: &Evaluated<'_, T>) -> Result<[T; 4], Error> {
        let (shape, config, count) = (self.shape, self.config, T::from_count(rows.len()));
        let Plans { actor, critic, .. } = self.plans;
        let Scratch {
            seen,
            actor_input,
            actions,
            columns,
            activations,
            head,
            output_grad,
            gradient,
            scratch,
        } = self.plans.lens.carve(self.memory)?;
        let [old_log_probs, advantages, targets, log_probs, row_grad] =
            memory::split("memory", columns, [rows.len(); 5])?;
        let seen = gather(seen, steps.observations, shape.stored(), rows)?;
        let actions = gather(actions, steps.actions, self.steps.actions, rows)?;
        for (column, all) in
            [&mut *old_log_probs, &mut *advantages, &mut *targets].into_iter().zip(steps.estimates)
        {
            gather(column, all, 1, rows)?;
        }
        if config.standardize_advantages {
            returns::standardize(advantages);
        }
        let gradient_lens =
            [actor.totals.trainable, critic.totals.trainable, self.parts[2].weights.len()];
        let gradient = memory::first("memory", gradient, memory::sum(&gradient_lens))?;
        let [actor_grad, critic_grad, log_std_grad] =
            memory::split("memory", gradient, gradient_lens)?;

        // The actor maximises mean(min(ratio·A, clip(ratio)·A)), and its entropy.
        let pass = actor.forward(
            activations,
            self.parts[0].weights,
            shape.for_actor(actor_input, seen),
        )?;
        let mut head = Head::new(head, pass.output(), rows.len(), self.parts[2].weights)?;
        let entropy = head.evaluate(log_probs, actions)? / count;
        let ratios = (&*log_probs, &*old_log_probs, &*advantages, config.clip_range);
        let policy_loss = -simd::sum(
            ratios,
            formula!(|[sum], new, old, advantage, clip| [
                sum + surrogate(new - old, advantage, clip).0
            ]),
        ) / count;
        let divergence = simd::sum(
            (ratios.0, ratios.1),
            formula!(|[sum], new, old| [sum + (exp(new - old) - V::one() - (new - old))]),
        ) / count;
        simd::map_costly(
            row_grad,
            (ratios.0, ratios.1, ratios.2, ratios.3, -T::ONE / count),
            formula!(
                |new, old, advantage, clip, share| surrogate(new - old, advantage, clip).1 * share
            ),
        );
        let output_grad = memory::first("memory", output_grad, pass.output().len())?;
        head.backward(
            [output_grad, log_std_grad],
            actions,
            row_grad,
            -config.entropy_weight / count,
        )?;
        pass.backward(actor_grad, output_grad, scratch)?;

        let pass = critic.forward(activations, self.parts[1].weights, seen)?;
        let value_loss = mse(row_grad, pass.output(), targets)?;
        simd::scale(row_grad, config.value_weight);
        pass.backward(critic_grad, row_grad, scratch)?;

        clip_gradient_norm(gradient, config.max_gradient_norm)?;
        make_moderate(gradient)?;
        for (part, gradient) in
            self.parts.iter_mut().zip(memory::split("memory", gradient, gradient_lens)?)
        {
            part.step(gradient, &config.optimizer);
        }
        self.bound_log_std();
        Ok([policy_loss, value_loss, entropy, divergence])
    }
}

/// The clipped objective of one step, and its slope in the log-probability.
#[inline(always)]
fn surrogate<V: Lanes>(log_ratio: V, advantage: V, clip: V) -> (V, V) {
    let ratio = exp(log_ratio);
    let (free, clipped) =
        (ratio * advantage, ratio.at_least(V::one() - clip).at_most(V::one() + clip) * advantage);
    (free.at_most(clipped), V::select(clipped.lt(free), V::zero(), free))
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

/// Copies the `rows` of `all` to the start of `out`.
fn gather<'o, T: Real>(
    out: &'o mut [T],
    all: &[T],
    width: usize,
    rows: &[T],
) -> Result<&'o [T], Error> {
    for (index, row) in rows.iter().enumerate() {
        let start = row.to_count() * width;
        put(out, index, all.get(start..start + width).debug_unwrap());
    }
    Ok(memory::first("memory", out, rows.len() * width)?)
}
