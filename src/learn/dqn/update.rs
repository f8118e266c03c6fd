//! Double DQN's update.

use rand_core::Rng;

use super::{Dqn, DqnLosses};
use crate::learners::Shape;
use crate::learners::off_policy::Marks;
use crate::learners::pieces::{make_moderate, work};
use crate::learners::td_fit::{Scratch, TdFit};
use crate::memory::{self, Rows, area};
use crate::nn::{Penalty, Plan, clip_gradient_norm};
use crate::policy::Discrete;
use crate::replay::Experience;
use crate::{Error, Real};

memory::layout! {
    /// What the network works in.
    aligned struct Work { activations, best, values, output_grad, gradient, scratch }
}

/// The network, and the lengths that an update works in.
#[derive(Debug)]
pub(super) struct Plans<'a> {
    q: Plan<'a>,
    scratch: Scratch<usize>,
    work: Work<usize>,
}

impl<'a> Plans<'a> {
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        let q = shape.actor(shape.actions).network().plan()?;
        Ok(Self { q, scratch: Self::scratch(shape), work: Self::work(shape) })
    }

    pub(super) const fn scratch(shape: &Shape<'_>) -> Scratch<usize> {
        Scratch::of(shape, shape.discrete_replay(shape.batch), Self::work(shape).len())
    }

    const fn work(shape: &Shape<'_>) -> Work<usize> {
        let (q, rows) = (shape.actor(shape.actions), shape.rows());
        Work {
            activations: q.activation_len(rows),
            best: rows,
            values: rows,
            output_grad: area(rows, shape.actions),
            gradient: q.trainable_len(),
            scratch: q.scratch_len(rows),
        }
    }
}

/// What the update that is under way has settled.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress<T> {
    marks: Marks<T>,
    loss: T,
    gradient_norm: T,
}

impl<T: Real> Dqn<'_, T> {
    /// Draws a batch and steps the network. When it is its turn, the target follows. If an update was
    /// begun in slices, this finishes it.
    pub fn update(
        &mut self,
        replay: &mut impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<DqnLosses<T>, Error> {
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
    ) -> Result<Option<DqnLosses<T>>, Error> {
        if !self.model.is_updating() {
            self.config.check()?;
            self.progress = (self.config, Progress::default());
        }
        let turn = &mut self.model.begin_turn(work);
        let (shape, q, width) = (&self.shape, &self.plans.q, self.shape.actions);
        let (config, Progress { marks, loss, gradient_norm }) = &mut self.progress;
        let Scratch { batch, fit, work: memory } = self.plans.scratch.carve(self.scratch)?;
        let Work { activations, best, values, output_grad, gradient, scratch } =
            self.plans.work.carve(memory)?;
        let drawn = self.model.draw_batch(turn, batch, shape, marks, replay, rng)?;
        let (batch, moves_target) = (&drawn.batch, self.model.is_due(config.target_interval));
        let mut fit = TdFit::new(fit, shape, &drawn, Penalty::huber(T::ONE))?;
        let [mut network, ..] = self.model.split();

        turn.for_each(shape.batch, shape.rows(), |turn, rows| {
            let (best, values) = (rows.room(best, 1), rows.room(values, 1));
            let picking = area(rows.len, work::LOSS + width * work::ARITHMETIC);

            // y = r + γ·Q′(s′, argmax Q(s′, ·))
            let next = rows.of(batch.next_observations, shape.observations);
            let outputs = turn.forward(q, activations, network.weights, next)?.output();
            if turn.is_due(picking) {
                for (best, row) in best.iter_mut().zip(outputs.rows(width)) {
                    *best = T::from_count(Discrete::best(row));
                }
            }
            let outputs = turn.output(q, activations, network.target(), next)?;
            if turn.is_due(picking) {
                Discrete::pick(values, outputs, best);
                fit.aim(rows, values, config.gamma)?;
            }

            // The loss is that of the chosen actions' values.
            let seen = rows.of(batch.observations, shape.observations);
            let (actions, output_grad) = (rows.of(batch.actions, 1), rows.room(output_grad, width));
            let pass = turn.forward(q, activations, network.weights, seen)?;
            if turn.is_due(area(2, picking)) {
                Discrete::pick(values, pass.output(), actions);
                if config.gap_widening > T::ZERO {
                    let targets = rows.of_mut(fit.targets, 1).iter_mut().zip(&*values);
                    for ((target, &value), row) in targets.zip(pass.output().rows(width)) {
                        let most = row.iter().fold(value, |most, &other| most.at_least(other));
                        *target -= config.gap_widening * (most - value);
                    }
                }
                *loss += fit.loss(rows, values)?;
                let grads = actions.iter().zip(fit.value_grad(rows));
                for (row, (action, &grad)) in output_grad.rows_mut(width).zip(grads) {
                    for (column, cell) in row.iter_mut().enumerate() {
                        *cell = if column == action.to_count() { grad } else { T::ZERO };
                    }
                }
            }
            turn.backward(&pass, gradient, (rows, output_grad), scratch)
        })?;
        if turn.is_due_for(gradient) {
            *gradient_norm = clip_gradient_norm(gradient, config.max_gradient_norm)?;
        }
        if turn.is_due_for(gradient) {
            make_moderate(gradient)?;
        }

        fit.report(turn, replay)?;
        network.step(turn, gradient, &config.optimizer);
        if moves_target {
            network.update_target(turn, config.tau)?;
        }
        let losses = DqnLosses { value: *loss, gradient_norm: *gradient_norm };
        Ok(self.model.end_turn(turn).then_some(losses))
    }
}
