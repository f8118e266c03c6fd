//! SAC's update: TD targets, the critics, the actor, the temperature, and the target networks.

use rand_core::Rng;

use super::actor::SquashedActor;
use super::{Sac, SacLosses, actor, temperature};
use crate::learners::Shape;
use crate::learners::critics::{CriticPlan, Critics, Objective, Tally};
use crate::learners::off_policy::Marks;
use crate::learners::pieces::{make_moderate, work};
use crate::learners::td_fit::{Scratch, TdFit, penalty_for};
use crate::memory::{self, DebugUnwrap, area, max};
use crate::replay::Experience;
use crate::simd::{self, formula};
use crate::{Domain, Error, Real};

memory::layout! {
    /// What the actor works in. The critics learn in the same memory, between its two passes.
    aligned struct Work { noise, gradient, actor_input, actor_memory, valuing, scratch }
}

/// The networks, and the lengths that an update works in.
#[derive(Debug)]
pub(super) struct Plans<'a> {
    actor: SquashedActor<'a>,
    critics: CriticPlan<'a>,
    scratch: Scratch<usize>,
    work: Work<usize>,
}

impl<'a> Plans<'a> {
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        let (actor, critics) = (SquashedActor::new(&actor(shape))?, CriticPlan::new(shape)?);
        Ok(Self { actor, critics, scratch: Self::scratch(shape), work: Self::work(shape) })
    }

    pub(super) const fn scratch(shape: &Shape<'_>) -> Scratch<usize> {
        let work = max(Self::work(shape).len(), CriticPlan::fitting_len(shape));
        Scratch::of(shape, shape.replay(shape.batch), work)
    }

    const fn work(shape: &Shape<'_>) -> Work<usize> {
        let (actor, rows) = (actor(shape), shape.rows());
        Work {
            noise: area(shape.batch, shape.actions),
            gradient: actor.trainable_len(),
            actor_input: shape.actor_input_len(),
            actor_memory: SquashedActor::memory_len(&actor, rows),
            valuing: CriticPlan::valuing_len(shape),
            scratch: max(actor.scratch_len(rows), shape.q_function().scratch_len(rows)),
        }
    }
}

/// What the update that is under way has settled.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress<T> {
    marks: Marks<T>,
    tally: Tally<T>,
    entropy: T,
    log_std_slope: T,
    /// The actor's gradient did not overflow.
    is_sound: bool,
}

impl<T: Real> Sac<'_, T> {
    /// Draws a batch, then steps the critics, the actor, the temperature and the targets. If an update
    /// was begun in slices, this finishes it.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<SacLosses<T>, Error> {
        crate::learners::whole(|work| self.update_slice(replay, rng, work))
    }

    /// Does about `work` multiply-adds of an [`update`](Self::update), and returns the losses once it
    /// is done. See [slices](crate::learn#slices).
    #[inline(never)]
    pub fn update_slice(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
        work: usize,
    ) -> Result<Option<SacLosses<T>>, Error> {
        if !self.model.is_updating() {
            self.config.check()?;
            self.apply_new_start();
            self.progress = (self.config, Progress::default());
            if self.model.warms_up {
                let share = temperature::warm_up(self.model.updates);
                self.progress.0.optimizer.learning_rate *= share;
            }
        }
        let turn = &mut self.model.begin_turn(work);
        let (shape, plans) = (&self.shape, &self.plans);
        let (config, Progress { marks, tally, entropy, log_std_slope, is_sound }) =
            &mut self.progress;
        let Scratch { batch, fit, work: memory } = plans.scratch.carve(self.scratch)?;
        let drawn = self.model.draw_batch(turn, batch, shape, marks, replay, rng)?;
        let (batch, is_seeking) = (&drawn.batch, self.model.lacks_temperature);
        let mut fit = TdFit::new(fit, shape, &drawn, penalty_for(replay, T::ONE))?;
        // Entropy that is worth more than any reward can be of no use, and only inflates the values.
        let alpha_ceiling = self.model.normalizer().guard.reward_reach();
        let [mut actor, first, second, mut temperature] = self.model.split();
        let mut critics =
            Critics { shape, plan: &plans.critics, parts: [first, second], tally, gain: None };
        let log_alpha = temperature::bounded(temperature.weights.first().copied().debug_unwrap());
        let alpha = log_alpha.exp();

        // y = r + γ·(min Q′(s′, a′) − α·log π(a′|s′))
        turn.nest(|turn| {
            let Work { noise, actor_input, actor_memory, valuing, .. } =
                plans.work.carve(memory)?;
            turn.fill_normal(noise, rng);
            turn.for_each(shape.batch, shape.rows(), |turn, rows| {
                let seen = rows.of(batch.next_observations, shape.stored());
                let inputs = [shape.for_actor(actor_input, seen), rows.of(noise, shape.actions)];
                let next = plans.actor.sample(turn, actor_memory, actor.weights, rows, inputs)?;
                let values = critics.min_target_q(turn, valuing, rows, [seen, next.actions])?;
                if turn.is_due(area(rows.len, work::LOSS)) {
                    let soft = formula!(|[q], log_prob, alpha| [log_prob.mul_add(-alpha, q)]);
                    simd::sweep([&mut *values], (next.log_probs, alpha), soft);
                    fit.aim(rows, values, config.gamma)?;
                }
                Ok(())
            })
        })?;

        turn.nest(|turn| critics.update(turn, memory, &mut fit, replay, &config.optimizer))?;

        // The actor minimises mean(α·log π(a|s) − min Q(s, a)).
        let (count, actions) = (T::from_count(shape.batch), T::from_count(shape.actions));
        let target_entropy = config.target_entropy.unwrap_or(-actions);
        turn.nest(|turn| {
            let Work { noise, gradient, actor_input, actor_memory, valuing, scratch } =
                plans.work.carve(memory)?;
            turn.fill_normal(noise, rng);
            turn.for_each(shape.batch, shape.rows(), |turn, rows| {
                let seen = rows.of(batch.observations, shape.stored());
                let inputs = [shape.for_actor(actor_input, seen), rows.of(noise, shape.actions)];
                let mut own =
                    plans.actor.sample(turn, actor_memory, actor.weights, rows, inputs)?;
                let (memory, pairs) = ((&mut *valuing, &mut *scratch), [seen, own.actions]);
                let action_grad =
                    critics.action_gradient(turn, memory, rows, pairs, Objective::MinQ)?;
                if turn.is_due(area(action_grad.len(), work::GAUSSIAN)) {
                    *entropy -= simd::total(own.log_probs) / count;
                    *log_std_slope += own.backward(action_grad, alpha / count)? / actions;
                }
                turn.backward(&own.pass, gradient, (rows, own.output_grad), scratch)
            })?;
            if turn.is_due_for(gradient) {
                *is_sound = make_moderate(gradient).is_ok()
                    && Domain::Moderate.contains(*entropy - target_entropy);
            }
            if *is_sound {
                actor.step(turn, gradient, &config.optimizer);
            }
            Ok(())
        })?;

        critics.update_targets(turn, config.tau)?;

        // α falls while the entropy is above its target. It moves last, so every slice sees the same.
        let surplus = *entropy - target_entropy;
        if turn.is_due(area(shape.batch, work::ARITHMETIC)) {
            temperature.weights.fill(log_alpha);
            let may_move = config.learn_temperature && (alpha < alpha_ceiling || surplus > T::ZERO);
            if *is_sound && is_seeking {
                temperature.weights.fill(temperature::seek(alpha, *log_std_slope, &drawn).ln());
            } else if *is_sound && may_move {
                temperature.step_at_once(&[surplus], &config.optimizer);
            }
        }
        let is_done = self.model.end_turn(turn);
        self.model.lacks_temperature &= self.model.updates < temperature::SEEKING_UPDATES;
        Ok(is_done.then_some(SacLosses {
            critic: tally.critic_loss,
            actor: is_sound.then_some(tally.actor_loss - alpha * *entropy),
            temperature: log_alpha * surplus,
            alpha,
            entropy: *entropy,
        }))
    }
}
