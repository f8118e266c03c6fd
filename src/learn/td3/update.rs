//! TD3's update: TD targets and the critics, then in its turn the actor and the target networks.

use rand_core::Rng;

use super::{Td3, Td3Losses};
use crate::learners::Shape;
use crate::learners::critics::{CriticPlan, Critics, Objective, Tally};
use crate::learners::exploration::add_to_noise;
use crate::learners::off_policy::Marks;
use crate::learners::pieces::{make_moderate, work};
use crate::learners::td_fit::{Scratch, TdFit, penalty_for};
use crate::memory::{self, DebugUnwrap, area, max};
use crate::nn::{AdamConfig, Plan};
use crate::replay::Experience;
use crate::{Error, Real, math, simd};

memory::layout! {
    /// What the actor works in. The critics learn in the same memory, between its two passes.
    aligned struct Work { actions, held, gradient, actor_input, activations, valuing, scratch }
}

/// The networks, and the lengths that an update works in.
#[derive(Debug)]
pub(super) struct Plans<'a> {
    actor: Plan<'a>,
    critics: CriticPlan<'a>,
    scratch: Scratch<usize>,
    work: Work<usize>,
}

impl<'a> Plans<'a> {
    pub(super) fn new(shape: &Shape<'a>, is_anchored: bool) -> Result<Self, Error> {
        let (actor, critics) =
            (shape.actor(shape.actions).network().plan()?, CriticPlan::new(shape)?);
        let (scratch, work) = (Self::scratch(shape, is_anchored), Self::work(shape, is_anchored));
        Ok(Self { actor, critics, scratch, work })
    }

    pub(super) const fn scratch(shape: &Shape<'_>, is_anchored: bool) -> Scratch<usize> {
        let work = max(Self::work(shape, is_anchored).len(), CriticPlan::fitting_len(shape));
        Scratch::of(shape, shape.replay(shape.batch), work)
    }

    const fn work(shape: &Shape<'_>, is_anchored: bool) -> Work<usize> {
        let (actor, rows) = (shape.actor(shape.actions), shape.rows());
        Work {
            actions: area(shape.batch, shape.actions),
            held: if is_anchored { area(rows, shape.actions) } else { 0 },
            gradient: actor.trainable_len(),
            actor_input: shape.actor_input_len(),
            activations: actor.activation_len(rows),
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
    /// It is the actor's turn, and its gradient did not overflow.
    moves_actor: bool,
    /// The sum of the squares of the critic's slopes, for the anchor.
    squares: T,
}

impl<T: Real> Td3<'_, T> {
    /// Draws a batch and steps the critics. When it is their turn, the actor and the targets follow. If
    /// an update was begun in slices, this finishes it.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<Td3Losses<T>, Error> {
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
    ) -> Result<Option<Td3Losses<T>>, Error> {
        if !self.model.is_updating() {
            self.config.check()?;
            self.progress = (self.config, Progress::default());
        }
        let turn = &mut self.model.begin_turn(work);
        let (shape, plans) = (&self.shape, &self.plans);
        let (config, Progress { marks, tally, moves_actor, squares }) = &mut self.progress;
        let Scratch { batch, fit, work: memory } = plans.scratch.carve(self.scratch)?;
        let drawn = self.model.draw_batch(turn, batch, shape, marks, replay, rng)?;
        let (batch, is_policy_update) = (&drawn.batch, self.model.is_due(config.policy_delay));
        let mut fit = TdFit::new(fit, shape, &drawn, penalty_for(replay, T::TWO))?;
        let [mut actor, first, second, kept] = self.model.split();
        let gain = self.anchor.map(|anchor| anchor.gain);
        let mut critics =
            Critics { shape, plan: &plans.critics, parts: [first, second], tally, gain };

        // Target policy smoothing: y = r + γ·min Q′(s′, π′(s′) + noise)
        turn.nest(|turn| {
            let Work { actions, actor_input, activations, valuing, .. } =
                plans.work.carve(memory)?;
            turn.fill_normal(actions, rng);
            turn.for_each(shape.batch, shape.rows(), |turn, rows| {
                let seen = rows.of(batch.next_observations, shape.stored());
                let (input, actions) =
                    (shape.for_actor(actor_input, seen), rows.of_mut(actions, shape.actions));
                let outputs = turn.output(&plans.actor, activations, actor.target(), input)?;
                if turn.is_due(area(actions.len(), work::LOSS)) {
                    add_to_noise(actions, outputs, config.target_noise, config.target_noise_clip);
                }
                let values = critics.min_target_q(turn, valuing, rows, [seen, actions])?;
                if turn.is_due(area(rows.len, work::LOSS)) {
                    fit.aim(rows, values, config.gamma)?;
                }
                Ok(())
            })
        })?;

        turn.nest(|turn| critics.update(turn, memory, &mut fit, replay, &config.optimizer))?;

        // The delayed policy update, which maximises mean(Q₁(s, π(s))).
        turn.nest(|turn| {
            if !is_policy_update {
                return Ok(());
            }
            let Work { actions, held, gradient, actor_input, activations, valuing, scratch } =
                plans.work.carve(memory)?;
            turn.for_each(shape.batch, shape.rows(), |turn, rows| {
                let seen = rows.of(batch.observations, shape.stored());
                let (input, actions) =
                    (shape.for_actor(actor_input, seen), rows.room(actions, shape.actions));
                let held =
                    if self.anchor.is_some() { rows.room(held, shape.actions) } else { &mut [] };
                if !held.is_empty() {
                    let weights = kept.weights.get(..actor.weights.len()).debug_unwrap();
                    let outputs = turn.output(&plans.actor, activations, [weights, &[]], input)?;
                    if turn.is_due(area(held.len(), work::TANH)) {
                        math::tanh(held, outputs)?;
                    }
                }
                let pass = turn.forward(&plans.actor, activations, actor.weights, input)?;
                if turn.is_due(area(actions.len(), work::TANH)) {
                    math::tanh(actions, pass.output())?;
                }
                let (memory, pairs) = ((&mut *valuing, &mut *scratch), [seen, actions]);
                let action_grad =
                    critics.action_gradient(turn, memory, rows, pairs, Objective::FirstQ)?;
                if turn.is_due(area(actions.len(), work::ARITHMETIC)) {
                    if let Some(anchor) = &self.anchor {
                        let share = T::ONE / T::from_count(shape.batch);
                        *squares += anchor.pull(action_grad, [actions, held], self.slope, share);
                    }
                    math::tanh_backward_in_place(action_grad, actions)?;
                }
                turn.backward(&pass, gradient, (rows, action_grad), scratch)
            })?;
            if turn.is_due_for(gradient) {
                *moves_actor = make_moderate(gradient).is_ok();
                self.slope = simd::sqrt(*squares / T::from_count(actions.len()));
            }
            if *moves_actor {
                let learning_rate = self.anchor.map_or(config.optimizer.learning_rate, |a| a.rate);
                actor.step(turn, gradient, &AdamConfig { learning_rate, ..config.optimizer });
            }
            actor.update_target(turn, config.tau)?;
            critics.update_targets(turn, config.tau)
        })?;
        let losses =
            Td3Losses { critic: tally.critic_loss, actor: moves_actor.then_some(tally.actor_loss) };
        Ok(self.model.end_turn(turn).then_some(losses))
    }
}
