//! The twin critics of SAC and TD3.

use super::Shape;
use super::model::{Backprop, PartState};
use super::off_policy::TdFit;
use crate::memory::{self, area, max};
use crate::nn::{AdamConfig, Mlp};
use crate::replay::Batch;
use crate::simd::{self, formula};
use crate::{Error, Real, layout};

/// Which critics the actor answers to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    First,
    Smaller,
}

/// Two Q-functions during one update. Actions are from −1 to 1 here.
pub(super) struct Critics<'a, T> {
    shape: Shape<'a>,
    parts: [PartState<'a, T>; 2],
    activations: [&'a mut [T]; 2],
    /// Rows of an observation and an action.
    input: &'a mut [T],
    input_grad: &'a mut [T],
    value_grad: &'a mut [T],
    column: &'a mut [T],
}

impl<'a, T: Real> Critics<'a, T> {
    const fn lens(shape: &Shape<'_>) -> [usize; 6] {
        let (q, batch) = (shape.q_function(), shape.batch);
        let (activations, input) = (q.activation_len(batch), area(batch, q.inputs));
        [activations, activations, input, input, batch, area(batch, shape.actions)]
    }

    pub(super) const fn memory_len(shape: &Shape<'_>) -> usize {
        memory::carved_len(&Self::lens(shape))
    }

    /// The lengths of a [`Backprop`] that serves both critics at once, or else `actor`.
    pub(super) const fn backprop_lens(shape: &Shape<'_>, actor: &Mlp<'_>) -> (usize, usize) {
        let q = shape.q_function();
        (
            max(area(2, q.trainable_len()), actor.trainable_len()),
            max(q.scratch_len(shape.batch), actor.scratch_len(shape.batch)),
        )
    }

    pub(super) fn new(
        memory: &'a mut [T],
        shape: Shape<'a>,
        parts: [PartState<'a, T>; 2],
    ) -> Result<Self, Error> {
        let [first, second, input, input_grad, value_grad, column] =
            memory::carve(memory, Self::lens(&shape))?;
        Ok(Self {
            shape,
            parts,
            activations: [first, second],
            input,
            input_grad,
            value_grad,
            column,
        })
    }

    fn load(&mut self, observations: &[T], actions: &[T]) -> Result<Mlp<'a>, Error> {
        let q = self.shape.q_function();
        layout::concat(self.input, &[observations, actions], &[self.shape.batch, q.inputs], 1)?;
        Ok(q)
    }

    /// The smaller of the two target networks' values.
    pub(super) fn target_values(
        &mut self,
        out: &mut [T],
        observations: &[T],
        actions: &[T],
    ) -> Result<(), Error> {
        let q = self.load(observations, actions)?;
        let [first, second] = &mut self.activations;
        let first = q.forward(first, self.parts[0].target, self.input)?.output();
        let second = q.forward(second, self.parts[1].target, self.input)?.output();
        // `a + (b − b)` carries a NaN through from either critic.
        simd::map(out, (first, second), formula!(|a, b| V::select(b.lt(a), b, a + (b - b))));
        Ok(())
    }

    /// Steps both critics towards the TD targets, or neither. Returns the sum of their losses.
    pub(super) fn learn(
        &mut self,
        batch: &Batch<'_, T>,
        fit: &mut TdFit<'_, T>,
        backprop: &mut Backprop<'_, T>,
        adam: &AdamConfig<T>,
    ) -> Result<T, Error> {
        let q = self.load(batch.observations, batch.actions)?;
        let mut gradients = memory::split("memory", backprop.gradient, [q.trainable_len(); 2])?;
        let mut total = T::ZERO;
        for (part, gradient) in self.parts.iter().zip(&mut gradients) {
            let pass = q.forward(self.activations[0], part.weights, self.input)?;
            let (loss, value_grad) = fit.loss(pass.output())?;
            pass.backward(gradient, value_grad, backprop.scratch)?;
            simd::check_moderate("the critic's gradient", gradient)?;
            total += loss;
        }
        self.parts.iter_mut().zip(gradients).for_each(|(part, gradient)| part.step(gradient, adam));
        Ok(total)
    }

    /// The loss `−mean(Q)`, and its gradient at `actions`.
    pub(super) fn judge(
        &mut self,
        action_grad: &mut [T],
        observations: &[T],
        actions: &[T],
        verdict: Verdict,
        scratch: &mut [T],
    ) -> Result<T, Error> {
        let q = self.load(observations, actions)?;
        let [first, second] = &mut self.activations;
        let first = q.forward(first, self.parts[0].weights, self.input)?;
        let second = if verdict == Verdict::First {
            first
        } else {
            q.forward(second, self.parts[1].weights, self.input)?
        };
        let share = -T::ONE / T::from_count(self.shape.batch);

        action_grad.fill(T::ZERO);
        let turns = [(first, share, T::ZERO), (second, T::ZERO, share)];
        for (pass, if_first, if_second) in
            turns.into_iter().take(if verdict == Verdict::First { 1 } else { 2 })
        {
            let operands = (first.output(), second.output(), if_first, if_second);
            simd::map(
                self.value_grad,
                operands,
                formula!(|a, b, if_first, if_second| V::select(b.lt(a), if_second, if_first)),
            );
            pass.input_gradient(self.input_grad, self.value_grad, scratch)?;
            let from_actions = self.input_grad.get(self.shape.observations..).unwrap_or_default();
            layout::copy_strided(
                self.column,
                from_actions,
                &[self.shape.batch, self.shape.actions],
                &[q.inputs, 1],
            )?;
            simd::sweep([&mut *action_grad], (&*self.column,), formula!(|[sum], x| [sum + x]));
        }
        Ok(share
            * simd::sum(
                (first.output(), second.output()),
                formula!(|[sum], a, b| [sum + a.at_most(b)]),
            ))
    }

    pub(super) fn follow(&mut self, tau: T) -> Result<(), Error> {
        self.parts.iter_mut().try_for_each(|part| part.follow(tau))
    }
}
