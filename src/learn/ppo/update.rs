//! PPO's update: advantages for the whole rollout, then epochs of shuffled minibatches.

use rand_core::Rng;

use super::head::Head;
use super::{PpoConfig, PpoLosses, Rollout};
use crate::learners::Shape;
use crate::learners::exploration::bound_log_std;
use crate::learners::part::PartStates;
use crate::learners::pieces::{make_moderate, work};
use crate::learners::turn::Turn;
use crate::math::lanewise::exp;
use crate::memory::{self, DebugUnwrap, area, max, put};
use crate::nn::{Plan, clip_gradient_norm, mse};
use crate::policy::Bounds;
use crate::simd::{self, Lanes, formula};
use crate::{Error, Real, random, returns};

memory::layout! {
    /// What one minibatch works in.
    aligned struct Scratch {
        /// Each action's log-probability when it was drawn, its advantage, and its value target.
        estimates,
        seen,
        actor_input,
        actions,
        log_probs,
        row_grad,
        activations,
        head,
        output_grad,
        gradient,
        scratch,
    }
}

/// The two networks, and the lengths that a minibatch works in.
#[derive(Debug)]
pub(super) struct Plans<'a> {
    actor: Plan<'a>,
    pub(super) critic: Plan<'a>,
    lens: Scratch<usize>,
}

impl<'a> Plans<'a> {
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        let actor = shape.actor(shape.actions).network().plan()?;
        let critic = shape.value_function().network().plan()?;
        Ok(Self { actor, critic, lens: Self::lens(shape) })
    }

    pub(super) const fn memory_len(shape: &Shape<'_>) -> usize {
        Self::lens(shape).len()
    }

    pub(super) fn activations<'m, T>(&self, memory: &'m mut [T]) -> Result<&'m mut [T], Error> {
        Ok(self.lens.carve(memory)?.activations)
    }

    const fn lens(shape: &Shape<'_>) -> Scratch<usize> {
        let (actor, critic, rows) =
            (shape.actor(shape.actions), shape.value_function(), shape.rows());
        Scratch {
            estimates: area(3, shape.batch),
            seen: area(rows, shape.stored()),
            actor_input: shape.actor_input_len(),
            actions: area(rows, shape.actions),
            log_probs: rows,
            row_grad: rows,
            activations: max(actor.activation_len(rows), critic.activation_len(rows)),
            head: Head::<f32>::memory_len(rows, shape.actions),
            output_grad: area(rows, shape.actions),
            gradient: memory::sum(&[actor.trainable_len(), critic.trainable_len(), shape.actions]),
            scratch: max(actor.scratch_len(rows), critic.scratch_len(rows)),
        }
    }
}

/// What the update that is under way has settled.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress<T> {
    pub(super) config: PpoConfig<T>,
    /// The losses of this minibatch, and their sums over those that took a step, as in [`PpoLosses`].
    losses: [T; 4],
    totals: [T; 4],
    taken: usize,
    skipped: u32,
    refusal: Option<Error>,
    has_stopped: bool,
}

impl<T: Real> Progress<T> {
    pub(super) fn new(config: PpoConfig<T>) -> Self {
        let (losses, totals) = Default::default();
        Self { config, losses, totals, taken: 0, skipped: 0, refusal: None, has_stopped: false }
    }

    fn count_minibatch(&mut self) {
        self.totals.iter_mut().zip(self.losses).for_each(|(total, loss)| *total += loss);
        self.taken = self.taken.saturating_add(1);
    }

    /// The means over the minibatches, or why none of them took a step.
    pub(super) fn outcome(&self) -> Result<PpoLosses<T>, Error> {
        self.refusal.filter(|_| self.taken == 0).map_or(Ok(()), Err)?;
        let [policy, value, entropy, divergence] =
            self.totals.map(|total| total / T::from_count(self.taken));
        Ok(PpoLosses {
            policy,
            value,
            entropy,
            divergence,
            skipped: self.skipped,
            stopped_early: self.has_stopped,
        })
    }
}

/// A learner's parts, as one slice of an update sees them.
pub(super) struct Update<'a, T> {
    pub(super) shape: &'a Shape<'a>,
    pub(super) plans: &'a Plans<'a>,
    pub(super) bounds: Option<Bounds<'a, T>>,
    pub(super) parts: PartStates<'a, T>,
    pub(super) memory: &'a mut [T],
    pub(super) progress: &'a mut Progress<T>,
}

impl<T: Real> Update<'_, T> {
    pub(super) fn run(
        mut self,
        turn: &mut Turn,
        rollout: &mut Rollout<'_, T>,
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        turn.nest(|turn| self.evaluate(turn, rollout))?;
        if turn.is_due(0) {
            self.bound_log_std();
        }
        let len = rollout.len();
        // The values have served, so their column holds the order of the steps.
        let (steps, [log_probs, advantages, order, _]) = (&rollout.steps, &mut rollout.columns);
        let columns = [&*steps.observations, steps.actions, log_probs, advantages, steps.weights];
        let order = memory::first("rollout", order, len)?;
        turn.for_each(self.progress.config.epochs as usize, 1, |turn, _| {
            if self.progress.has_stopped {
                return Ok(());
            }
            shuffle(turn, order, rng);
            turn.for_each(len, self.shape.batch, |turn, minibatch| {
                match self.step(turn, minibatch.of(order, 1), columns) {
                    Err(error @ Error::Value { .. }) => {
                        self.progress.skipped = self.progress.skipped.saturating_add(1);
                        self.progress.refusal = Some(error);
                        Ok(())
                    }
                    outcome => outcome,
                }
            })
        })
    }

    /// One gradient step on the `picked` steps. It changes nothing if a number overflows.
    fn step(
        &mut self,
        turn: &mut Turn,
        picked: &[T],
        [observations, all_actions, all_estimates @ ..]: [&[T]; 5],
    ) -> Result<(), Error> {
        if self.progress.has_stopped {
            return Ok(());
        }
        let (shape, Plans { actor, critic, lens }) = (self.shape, self.plans);
        let Progress { config, losses, .. } = &mut *self.progress;
        let memory = lens.carve(self.memory)?;
        let mut estimates = memory::split("memory", memory.estimates, [picked.len(); 3])?;
        let gradient_lens =
            [actor.totals.trainable, critic.totals.trainable, self.parts[2].weights.len()];
        let gradient = memory::first("memory", memory.gradient, memory::sum(&gradient_lens))?;
        let [actor_grad, critic_grad, log_std_grad] =
            memory::split("memory", gradient, gradient_lens)?;
        if turn.is_due(area(picked.len(), 3 * work::LOSS)) {
            for (column, all) in estimates.iter_mut().zip(all_estimates) {
                gather(column, all, 1, picked);
            }
            if config.standardize_advantages {
                returns::standardize(estimates[1]);
            }
            log_std_grad.fill(T::ZERO);
            *losses = [T::ZERO; 4];
        }

        let [policy_loss, value_loss, entropy, divergence] = losses;
        let count = T::from_count(picked.len());
        let action_width = if self.bounds.is_some() { shape.actions } else { 1 };
        turn.for_each(picked.len(), shape.rows(), |turn, rows| {
            let [old_log_probs, advantages, targets] =
                estimates.each_ref().map(|column| rows.of(column, 1));
            let seen = rows.room(memory.seen, shape.stored());
            let actions = rows.room(memory.actions, action_width);
            if turn.is_due(area(rows.len, work::RANDOM) + area(seen.len(), work::COPY)) {
                gather(seen, observations, shape.stored(), rows.of(picked, 1));
                gather(actions, all_actions, action_width, rows.of(picked, 1));
            }

            // The actor maximises mean(min(ratio·A, clip(ratio)·A)), and its entropy.
            let input = shape.for_actor(memory.actor_input, seen);
            let pass = turn.forward(actor, memory.activations, self.parts[0].weights, input)?;
            let row_grad = rows.room(memory.row_grad, 1);
            let output_grad = rows.room(memory.output_grad, shape.actions);
            if turn.is_due(area(output_grad.len() + rows.len, work::GAUSSIAN)) {
                let log_probs = rows.room(memory.log_probs, 1);
                let mut head =
                    Head::new(memory.head, pass.output(), rows.len, self.parts[2].weights)?;
                *entropy += head.evaluate(log_probs, actions)? / count;
                let (new, old, clip) = (&*log_probs, old_log_probs, config.clip_range);
                let objective = formula!(|[sum], new, old, advantage, clip| {
                    [sum + surrogate(new - old, advantage, clip).0]
                });
                *policy_loss -= simd::sum((new, old, advantages, clip), objective) / count;
                let excess =
                    formula!(|[sum], new, old| [sum + (exp(new - old) - V::one() - (new - old))]);
                *divergence += simd::sum((new, old), excess) / count;
                let slope = formula!(|new, old, advantage, clip, share| {
                    surrogate(new - old, advantage, clip).1 * share
                });
                simd::map_costly(row_grad, (new, old, advantages, clip, -T::ONE / count), slope);
                let entropy_grad = -config.entropy_weight / count;
                head.backward([output_grad, log_std_grad], actions, row_grad, entropy_grad)?;
            }
            turn.backward(&pass, actor_grad, (rows, output_grad), memory.scratch)?;

            // The critic minimises its squared error.
            let pass = turn.forward(critic, memory.activations, self.parts[1].weights, seen)?;
            if turn.is_due(area(rows.len, work::LOSS)) {
                let share = T::from_count(rows.len) / count;
                *value_loss += share * mse(row_grad, pass.output(), targets)?;
                simd::scale(row_grad, share * config.value_weight);
            }
            turn.backward(&pass, critic_grad, (rows, row_grad), memory.scratch)
        })?;

        if turn.is_due_for(gradient) {
            if config.target_kl.is_some_and(|target| *divergence > T::of(1.5) * target) {
                // What is left has no pieces, so this slice ends the update.
                self.progress.has_stopped = true;
                self.progress.count_minibatch();
                return Ok(());
            }
            clip_gradient_norm(gradient, config.max_gradient_norm)?;
        }
        if turn.is_due_for(gradient) {
            make_moderate(gradient)?;
        }
        let gradients = memory::split("memory", gradient, gradient_lens)?;
        for (part, gradient) in self.parts.iter_mut().zip(gradients) {
            part.step(turn, gradient, &config.optimizer);
        }
        if turn.is_due(0) {
            self.bound_log_std();
            self.progress.count_minibatch();
        }
        Ok(())
    }

    fn bound_log_std(&mut self) {
        self.bounds.inspect(|&bounds| bound_log_std(self.parts[2].weights, bounds));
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

/// Fills `order` with its own indices, by the Fisher–Yates shuffle.
fn shuffle<T: Real>(turn: &mut Turn, order: &mut [T], rng: &mut impl Rng) {
    for index in turn.share(order.len(), work::ARITHMETIC).unwrap_or_default() {
        order.get_mut(index).into_iter().for_each(|cell| *cell = T::from_count(index));
    }
    for placed in turn.share(order.len(), work::RANDOM).unwrap_or_default() {
        if let Some([rest @ .., last]) = order.get_mut(..order.len() - placed)
            && let Some(other) = rest.get_mut(random::index(rest.len() + 1, rng))
        {
            core::mem::swap(other, last);
        }
    }
}

/// Copies the `picked` rows of `all` to `out`.
fn gather<T: Real>(out: &mut [T], all: &[T], width: usize, picked: &[T]) {
    for (index, row) in picked.iter().enumerate() {
        let start = row.to_count() * width;
        put(out, index, all.get(start..start + width).debug_unwrap());
    }
}
