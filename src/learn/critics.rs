//! The twin critics of SAC and TD3.

use super::Shape;
use super::part::{Backprop, PartState, make_moderate};
use super::td_fit::TdFit;
use crate::memory::{self, Rows, area, max};
use crate::nn::{AdamConfig, Mlp, Plan};
use crate::replay::{Batch, Experience};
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
    aligned struct Memory { first_activations, second_activations, input, input_grad, value_grad, rows }
}

/// The critics' network, and the lengths that they work in.
#[derive(Debug)]
pub(super) struct CriticPlan<'a> {
    q: Plan<'a>,
    lens: Memory<usize>,
}

impl<'a> CriticPlan<'a> {
    pub(super) fn new(shape: &Shape<'a>) -> Result<Self, Error> {
        Ok(Self { q: shape.q_function().network().plan()?, lens: Critics::<f32>::lens(shape) })
    }
}

/// Two Q-functions during one update. Actions are from −1 to 1 here.
pub(super) struct Critics<'a, T> {
    shape: &'a Shape<'a>,
    q: &'a Plan<'a>,
    parts: [PartState<'a, T>; 2],
    activations: [&'a mut [T]; 2],
    /// Rows of an observation and an action.
    input: &'a mut [T],
    input_grad: &'a mut [T],
    value_grad: &'a mut [T],
    /// For each critic, the rows on which it counts.
    rows: &'a mut [T],
}

impl<'a, T: Real> Critics<'a, T> {
    const fn lens(shape: &Shape<'_>) -> Memory<usize> {
        let (q, batch) = (shape.q_function(), shape.batch);
        Memory {
            first_activations: q.activation_len(batch),
            second_activations: q.activation_len(batch),
            input: area(batch, q.inputs),
            input_grad: area(batch, shape.actions),
            value_grad: batch,
            rows: area(2, batch),
        }
    }

    pub(super) const fn memory_len(shape: &Shape<'_>) -> usize {
        Self::lens(shape).len()
    }

    /// The lengths of a [`Backprop`] that serves both critics at once, or else `actor`.
    pub(super) const fn backprop_lens(shape: &Shape<'_>, actor: &Mlp<'_>) -> (usize, usize) {
        let q = shape.q_function();
        (
            max(memory::carved_len(&[q.trainable_len(); 2]), actor.trainable_len()),
            max(q.scratch_len(shape.batch), actor.scratch_len(shape.batch)),
        )
    }

    pub(super) fn new(
        memory: &'a mut [T],
        shape: &'a Shape<'a>,
        plan: &'a CriticPlan<'a>,
        parts: [PartState<'a, T>; 2],
    ) -> Result<Self, Error> {
        let Memory { first_activations, second_activations, input, input_grad, value_grad, rows } =
            plan.lens.carve(memory)?;
        let activations = [first_activations, second_activations];
        Ok(Self { shape, q: &plan.q, parts, activations, input, input_grad, value_grad, rows })
    }

    /// Joins each observation and action into a row of input, and returns the critics' network.
    fn load(&mut self, observations: &[T], actions: &[T]) -> Result<&'a Plan<'a>, Error> {
        let q = self.q;
        layout::concat(
            self.input,
            &[observations, actions],
            &[self.shape.batch, q.network.inputs],
            1,
        )?;
        Ok(q)
    }

    /// Clipped double Q-learning: the smaller of the two target networks' values.
    pub(super) fn min_target_q(
        &mut self,
        out: &mut [T],
        observations: &[T],
        actions: &[T],
    ) -> Result<(), Error> {
        let q = self.load(observations, actions)?;
        let [first, second] = &mut self.activations;
        let first = q.forward(first, self.parts[0].target, self.input)?.output();
        let second = q.forward(second, self.parts[1].target, self.input)?.output();
        // A NaN from either critic must reach the loss, which refuses it.
        simd::map(out, (first, second), formula!(|a, b| V::select(b.eq(b), a.at_most(b), b)));
        Ok(())
    }

    /// Steps both critics towards the TD targets and reports their errors, or does neither.
    /// Returns the sum of their losses.
    pub(super) fn update(
        &mut self,
        batch: &Batch<'_, T>,
        replay: &mut impl Experience<T>,
        mut fit: TdFit<'_, T>,
        backprop: &mut Backprop<'_, T>,
        adam: &AdamConfig<T>,
    ) -> Result<T, Error> {
        let q = self.load(batch.observations, batch.actions)?;
        let mut gradients = memory::carve(backprop.gradient, [q.totals.trainable; 2])?;
        let mut total = T::ZERO;
        for (part, gradient) in self.parts.iter().zip(&mut gradients) {
            let pass = q.forward(self.activations[0], part.weights, self.input)?;
            let (loss, value_grad) = fit.loss(pass.output())?;
            pass.backward(gradient, value_grad, backprop.scratch)?;
            make_moderate(gradient)?;
            total += loss;
        }
        fit.report(replay)?;
        self.parts.iter_mut().zip(gradients).for_each(|(part, gradient)| part.step(gradient, adam));
        Ok(total)
    }

    /// The actor's loss `−mean(Q)`, and its gradient at `actions`.
    pub(super) fn actor_loss(
        &mut self,
        action_grad: &mut [T],
        observations: &[T],
        actions: &[T],
        objective: Objective,
        scratch: &mut [T],
    ) -> Result<T, Error> {
        let q = self.load(observations, actions)?;
        let [first, second] = &mut self.activations;
        let first = q.forward(first, self.parts[0].weights, self.input)?.output();
        let second = if objective == Objective::FirstQ {
            first
        } else {
            q.forward(second, self.parts[1].weights, self.input)?.output()
        };
        let share = -T::ONE / T::from_count(self.shape.batch);
        let loss = share * simd::sum((first, second), formula!(|[sum], a, b| [sum + a.at_most(b)]));

        // Each row's gradient flows through one critic only, so each goes back over just its own.
        let [first_rows, second_rows] = memory::split("memory", self.rows, [self.shape.batch; 2])?;
        let (mut firsts, mut index) = (0, T::ZERO);
        for (row, (a, b)) in first.iter().zip(second).enumerate() {
            // The row is written to both lists, and only one list's count moves past it. A branch on
            // which critic is lower would be mispredicted half the time.
            if let (Some(one), Some(other)) =
                (first_rows.get_mut(firsts), second_rows.get_mut(row - firsts))
            {
                (*one, *other) = (index, index);
            }
            (firsts, index) = (firsts + 1 - usize::from(b < a), index + T::ONE);
        }
        let lists = [(first_rows, firsts), (second_rows, self.shape.batch - firsts)];
        self.value_grad.fill(share);
        for ((part, activations), (list, count)) in
            self.parts.iter().zip(&mut self.activations).zip(lists)
        {
            let rows = memory::first("memory", list, count)?;
            let input_grad = memory::first("memory", self.input_grad, count * self.shape.actions)?;
            let pass = q.narrow(activations, part.weights, self.input, rows, self.shape.actions)?;
            pass.input_gradient(
                input_grad,
                memory::first("memory", self.value_grad, count)?,
                scratch,
            )?;
            for (row, grad) in rows.iter().zip(input_grad.rows(self.shape.actions)) {
                memory::put(action_grad, row.to_count(), grad);
            }
        }
        Ok(loss)
    }

    pub(super) fn update_targets(&mut self, tau: T) -> Result<(), Error> {
        self.parts.iter_mut().try_for_each(|part| part.update_target(tau))
    }
}
