//! TD3's update: TD targets and the critics, then in its turn the actor and the target networks.

use rand_core::Rng;

use super::{Td3, Td3Losses};
use crate::learners::Shape;
use crate::learners::critics::{CriticPlan, Critics, Objective, Tally};
use crate::learners::exploration::add_to_noise;
use crate::learners::off_policy::Marks;
use crate::learners::pieces::{make_moderate, work};
use crate::learners::td_fit::{Scratch, TdFit, penalty_for};
use crate::memory::{self, area, max};
use crate::nn::Plan;
use crate::replay::Experience;
use crate::{Error, Real, math};

memory::layout! {
    /// What the actor works in. The critics learn in the same memory, between its two passes.
    aligned struct Work { actions, gradient, actor_input, activations, valuing, scratch }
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
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        let (actor, critics) =
            (shape.actor(shape.actions).network().plan()?, CriticPlan::new(shape)?);
        Ok(Self { actor, critics, scratch: Self::scratch(shape), work: Self::work(shape) })
    }

    pub(super) const fn scratch(shape: &Shape<'_>) -> Scratch<usize> {
        let work = max(Self::work(shape).len(), CriticPlan::fitting_len(shape));
        Scratch::of(shape, shape.replay(shape.batch), work)
    }

    const fn work(shape: &Shape<'_>) -> Work<usize> {
        let (actor, rows) = (shape.actor(shape.actions), shape.rows());
        Work {
            actions: area(shape.batch, shape.actions),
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
        let (config, Progress { marks, tally, moves_actor }) = &mut self.progress;
        let Scratch { batch, fit, work: memory } = plans.scratch.carve(self.scratch)?;
        let drawn = self.model.draw_batch(turn, batch, shape, marks, replay, rng)?;
        let (batch, is_policy_update) = (&drawn.batch, self.model.is_due(config.policy_delay));
        let mut fit = TdFit::new(fit, shape, &drawn, penalty_for(replay, T::TWO))?;
        let [mut actor, first, second, _] = self.model.split();
        let mut critics = Critics { shape, plan: &plans.critics, parts: [first, second], tally };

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
            let Work { actions, gradient, actor_input, activations, valuing, scratch } =
                plans.work.carve(memory)?;
            turn.for_each(shape.batch, shape.rows(), |turn, rows| {
                let seen = rows.of(batch.observations, shape.stored());
                let (input, actions) =
                    (shape.for_actor(actor_input, seen), rows.room(actions, shape.actions));
                let pass = turn.forward(&plans.actor, activations, actor.weights, input)?;
                if turn.is_due(area(actions.len(), work::TANH)) {
                    math::tanh(actions, pass.output())?;
                }
                let (memory, pairs) = ((&mut *valuing, &mut *scratch), [seen, actions]);
                let action_grad =
                    critics.action_gradient(turn, memory, rows, pairs, Objective::FirstQ)?;
                if turn.is_due(area(actions.len(), work::ARITHMETIC)) {
                    math::tanh_backward_in_place(action_grad, actions)?;
                }
                turn.backward(&pass, gradient, (rows, action_grad), scratch)
            })?;
            if turn.is_due_for(gradient) {
                *moves_actor = make_moderate(gradient).is_ok();
            }
            if *moves_actor {
                actor.step(turn, gradient, &config.optimizer);
            }
            actor.update_target(turn, config.tau)?;
            critics.update_targets(turn, config.tau)
        })?;
        let losses =
            Td3Losses { critic: tally.critic_loss, actor: moves_actor.then_some(tally.actor_loss) };
        Ok(self.model.end_turn(turn).then_some(losses))
    }
}
