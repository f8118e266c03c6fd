//! The twin critics of SAC and TD3.

use super::Shape;
use super::part::PartState;
use super::pieces::{Forward, make_moderate, work};
use super::td_fit::TdFit;
use super::turn::{Span, Turn};
use crate::memory::{self, Rows, area, rolled};
use crate::nn::{AdamConfig, Plan};
use crate::replay::Experience;
use crate::simd::{self, formula};
use crate::{Error, Real, layout};

/// The value that the actor maximises.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Objective {
    /// `Q₁(s, a)`, as in TD3.
    FirstQ,
    /// `min(Q₁(s, a), Q₂(s, a))`, as in SAC.
    MinQ,
}

memory::layout! {
    /// What the critics value a micro-batch of the actor's actions in.
    aligned struct Valuing {
        first_activations,
        second_activations,
        /// Rows of an observation and an action.
        input,
        /// The values, or the gradient at them.
        values,
        input_grad,
        action_grad,
        /// For each critic, the rows on which it counts.
        lists,
    }
}

memory::layout! {
    /// What the critics learn in.
    aligned struct Fitting { first_gradient, second_gradient, activations, input, scratch }
}

/// The critics' network, and the lengths that they work in.
#[derive(Debug)]
pub(super) struct CriticPlan<'a> {
    q: Plan<'a>,
    valuing_row: Valuing<usize>,
    fitting: Fitting<usize>,
}

impl<'a> CriticPlan<'a> {
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        let q = shape.q_function().network().plan()?;
        Ok(Self { q, valuing_row: Self::valuing_row(shape), fitting: Self::fitting(shape) })
    }

    /// The memory for [`Critics::min_target_q`] and [`Critics::action_gradient`].
    pub(super) const fn valuing_len(shape: &Shape<'_>) -> usize {
        Self::valuing_row(shape).times(shape.rows()).len()
    }

    /// The memory for [`Critics::update`].
    pub(super) const fn fitting_len(shape: &Shape<'_>) -> usize {
        Self::fitting(shape).len()
    }

    const fn valuing_row(shape: &Shape<'_>) -> Valuing<usize> {
        let q = shape.q_function();
        Valuing {
            first_activations: q.activation_len(1),
            second_activations: q.activation_len(1),
            input: q.inputs,
            values: 1,
            input_grad: shape.actions,
            action_grad: shape.actions,
            lists: 2,
        }
    }

    const fn fitting(shape: &Shape<'_>) -> Fitting<usize> {
        let (q, rows) = (shape.q_function(), shape.rows());
        Fitting {
            first_gradient: q.trainable_len(),
            second_gradient: q.trainable_len(),
            activations: q.activation_len(rows),
            input: area(rows, q.inputs),
            scratch: q.scratch_len(rows),
        }
    }
}

/// What the critics have counted in the update that is under way.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally<T> {
    /// The sum of the two critics' losses.
    pub(super) critic_loss: T,
    /// `−mean(Q)` of the actor's actions.
    pub(super) actor_loss: T,
    /// On how many rows of this micro-batch the first critic is the lower.
    firsts: usize,
}

/// Two Q-functions during one update. Actions are from −1 to 1 here.
pub(super) struct Critics<'a, T> {
    pub(super) shape: &'a Shape<'a>,
    pub(super) plan: &'a CriticPlan<'a>,
    pub(super) parts: [PartState<'a, T>; 2],
    pub(super) tally: &'a mut Tally<T>,
    /// What actions are multiplied by on their way in. Their gradient leaves that factor out.
    pub(super) gain: Option<T>,
}

impl<T: Real> Critics<'_, T> {
    /// Clipped double Q-learning: the smaller of the two target networks' values.
    pub(super) fn min_target_q<'m>(
        &self,
        turn: &mut Turn,
        memory: &'m mut [T],
        rows: Span,
        pairs: [&[T]; 2],
    ) -> Result<&'m mut [T], Error> {
        let Valuing { first_activations, second_activations, input, values, .. } =
            self.plan.valuing_row.times(rows.len).carve(memory)?;
        let (q, [first, second]) = (&self.plan.q, &self.parts);
        self.join(turn, input, rows, pairs)?;
        let first = turn.output(q, first_activations, first.target(), input)?;
        let second = turn.output(q, second_activations, second.target(), input)?;
        if turn.is_due(area(rows.len, work::ARITHMETIC)) {
            // A NaN from either critic must reach the loss, which refuses it.
            let lower = formula!(|a, b| V::select(b.eq(b), a.at_most(b), b));
            simd::map(values, (first, second), lower);
        }
        Ok(values)
    }

    /// Steps both critics towards the TD targets and reports their errors, or does neither.
    pub(super) fn update(
        &mut self,
        turn: &mut Turn,
        memory: &mut [T],
        fit: &mut TdFit<'_, T>,
        replay: &mut impl Experience<T>,
        adam: &AdamConfig<T>,
    ) -> Result<(), Error> {
        let (shape, q, batch) = (self.shape, &self.plan.q, &fit.drawn.batch);
        let Fitting { first_gradient, second_gradient, activations, input, scratch } =
            self.plan.fitting.carve(memory)?;
        let mut gradients = [first_gradient, second_gradient];
        turn.for_each(shape.batch, shape.rows(), |turn, rows| {
            let input = rows.room(input, q.network.inputs);
            let seen = rows.of(batch.observations, shape.stored());
            self.join(turn, input, rows, [seen, rows.of(batch.actions, shape.actions)])?;
            for (part, gradient) in self.parts.iter().zip(&mut gradients) {
                let pass = turn.forward(q, activations, part.weights, input)?;
                if turn.is_due(area(rows.len, work::LOSS)) {
                    self.tally.critic_loss += fit.loss(rows, pass.output())?;
                }
                turn.backward(&pass, gradient, (rows, fit.value_grad(rows)), scratch)?;
            }
            Ok(())
        })?;
        for gradient in &mut gradients {
            if turn.is_due_for(gradient) {
                make_moderate(gradient)?;
            }
        }
        fit.report(turn, replay)?;
        for (part, gradient) in self.parts.iter_mut().zip(gradients) {
            part.step(turn, gradient, adam);
        }
        Ok(())
    }

    /// The gradient of the actor's loss `−mean(Q)` at these rows' actions.
    pub(super) fn action_gradient<'m>(
        &mut self,
        turn: &mut Turn,
        (memory, scratch): (&'m mut [T], &mut [T]),
        rows: Span,
        pairs: [&[T]; 2],
        objective: Objective,
    ) -> Result<&'m mut [T], Error> {
        let (q, width) = (&self.plan.q, self.shape.actions);
        let Valuing {
            first_activations,
            second_activations,
            input,
            values,
            input_grad,
            action_grad,
            lists,
        } = self.plan.valuing_row.times(rows.len).carve(memory)?;
        self.join(turn, input, rows, pairs)?;
        let first = turn.forward(q, first_activations, self.parts[0].weights, input)?.output();
        let second = match objective {
            Objective::FirstQ => first,
            Objective::MinQ => {
                turn.forward(q, second_activations, self.parts[1].weights, input)?.output()
            }
        };

        // Each row's gradient flows through one critic only, so each goes back over just its own.
        let [first_list, second_list] = memory::split("memory", lists, [rows.len; 2])?;
        if turn.is_due(area(rows.len, work::LOSS)) {
            let share = -T::ONE / T::from_count(self.shape.batch);
            let lower = formula!(|[sum], a, b| [sum + a.at_most(b)]);
            self.tally.actor_loss += share * simd::sum((first, second), lower);
            self.tally.firsts = list_by_lower([first_list, second_list], first, second);
            values.fill(share);
        }
        let firsts = self.tally.firsts.min(rows.len);
        let critics = [
            (&self.parts[0], first_activations, first_list, firsts),
            (&self.parts[1], second_activations, second_list, rows.len - firsts),
        ];
        for (part, activations, list, len) in critics {
            turn.nest(|turn| {
                let own = Span { start: 0, len };
                let (list, input_grad) = (own.of(list, 1), own.room(input_grad, width));
                if turn.is_due(area(len, q.kept_len())) {
                    q.keep_rows(activations, rows.len, list);
                }
                let (plan, weights) = (q, &*part.weights);
                let pass = Forward { plan, activations, weights, input, rows: rows.len };
                turn.input_gradient(&pass, (input_grad, width), own.of(values, 1), scratch)?;
                if turn.is_due(area(input_grad.len(), work::ARITHMETIC)) {
                    for (row, grad) in list.iter().zip(input_grad.rows(width)) {
                        memory::put(action_grad, row.to_count(), grad);
                    }
                }
                Ok(())
            })?;
        }
        Ok(action_grad)
    }

    pub(super) fn update_targets(&mut self, turn: &mut Turn, tau: T) -> Result<(), Error> {
        self.parts.iter_mut().try_for_each(|part| part.update_target(turn, tau))
    }

    /// Joins each observation and action into a row of input.
    fn join(
        &self,
        turn: &mut Turn,
        input: &mut [T],
        rows: Span,
        pairs: [&[T]; 2],
    ) -> Result<(), Error> {
        if !turn.is_due(area(input.len(), work::ARITHMETIC)) {
            return Ok(());
        }
        let width = self.plan.q.network.inputs;
        layout::concat(input, &pairs, &[rows.len, width], 1)?;
        if let Some(gain) = self.gain {
            for row in input.rows_mut(width) {
                rolled(row.iter_mut().skip(self.shape.stored())).for_each(|action| *action *= gain);
            }
        }
        Ok(())
    }
}

/// Lists the rows on which `first` is the lower and those on which `second` is, and counts the former.
fn list_by_lower<T: Real>([firsts, seconds]: [&mut [T]; 2], first: &[T], second: &[T]) -> usize {
    let (mut count, mut index) = (0, T::ZERO);
    for (row, (a, b)) in first.iter().zip(second).enumerate() {
        // The row is written to both lists, and only one list's count moves past it. A branch on
        // which critic is lower would be mispredicted half the time.
        if let (Some(one), Some(other)) = (firsts.get_mut(count), seconds.get_mut(row - count)) {
            (*one, *other) = (index, index);
        }
        (count, index) = (count + 1 - usize::from(b < a), index + T::ONE);
    }
    count
}
