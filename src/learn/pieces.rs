//! The kernels that every update uses, as pieces of a [`Turn`].

use rand_core::Rng;

use super::turn::{Span, Turn};
use crate::memory::area;
use crate::nn::{Pass, Plan, clip_gradient_norm};
use crate::{Error, Real, random, simd};

/// The work for each value, in multiply-adds, from the cycles in `docs/cycles.md`.
pub(super) mod work {
    pub(crate) const COPY: usize = 2;
    pub(crate) const ARITHMETIC: usize = 4;
    pub(crate) const TANH: usize = 13;
    pub(crate) const NORMALIZE: usize = 18;
    pub(crate) const LOSS: usize = 20;
    pub(crate) const ADAM: usize = 22;
    pub(crate) const RANDOM: usize = 30;
    pub(crate) const GAUSSIAN: usize = 60;
    /// Drawing a transition by its priority, or giving it a new one.
    pub(crate) const PRIORITY: usize = 450;
}

/// A forward pass. Most slices only walk past one, so it is quicker to make and move than a [`Pass`].
#[derive(Clone, Copy)]
pub(super) struct Forward<'p, T> {
    pub(super) plan: &'p Plan<'p>,
    pub(super) activations: &'p [T],
    pub(super) weights: &'p [T],
    pub(super) input: &'p [T],
    pub(super) rows: usize,
}

impl<'p, T: Real> Forward<'p, T> {
    #[inline]
    pub(super) fn output(&self) -> &'p [T] {
        self.plan.output(self.activations, self.rows)
    }

    #[inline]
    fn pass(&self) -> Pass<'p, T> {
        self.plan.pass(self.activations, self.weights, self.input, self.rows)
    }
}

impl Turn {
    /// A forward pass, with a piece for each layer.
    #[inline]
    pub(super) fn forward<'p, T: Real>(
        &mut self,
        plan: &'p Plan<'p>,
        activations: &'p mut [T],
        weights: &'p [T],
        input: &'p [T],
    ) -> Result<Forward<'p, T>, Error> {
        let rows = self.fill(plan, activations, [weights, &[]], input)?;
        Ok(Forward { plan, activations, weights, input, rows })
    }

    /// The output of a network whose parameters may lie in two parts, as a target's do.
    #[inline]
    pub(super) fn output<'p, T: Real>(
        &mut self,
        plan: &Plan<'_>,
        activations: &'p mut [T],
        parameters: [&[T]; 2],
        input: &[T],
    ) -> Result<&'p [T], Error> {
        let rows = self.fill(plan, activations, parameters, input)?;
        Ok(plan.output(activations, rows))
    }

    /// Returns the number of rows.
    #[inline(never)]
    fn fill<T: Real>(
        &mut self,
        plan: &Plan<'_>,
        activations: &mut [T],
        parameters: [&[T]; 2],
        input: &[T],
    ) -> Result<usize, Error> {
        let rows = input.len() / plan.network.inputs.max(1);
        self.nest(|turn| plan.fill(activations, parameters, input, rows, |w| turn.is_due(w)))?;
        Ok(rows)
    }

    /// Adds the gradient of these `rows` to that of the rows before them.
    #[inline]
    pub(super) fn backward<T: Real>(
        &mut self,
        forward: &Forward<'_, T>,
        gradient: &mut [T],
        (rows, output_grad): (Span, &[T]),
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let accumulates = rows.start > 0;
        self.nest(|turn| {
            let is_due = &mut |work| turn.is_due(work);
            forward.pass().backward_in_pieces(gradient, accumulates, output_grad, scratch, is_due)
        })
    }

    /// The gradient at the last `columns` of the input, for the first rows: one for each `output_grad`.
    #[inline]
    pub(super) fn input_gradient<T: Real>(
        &mut self,
        forward: &Forward<'_, T>,
        (input_grad, columns): (&mut [T], usize),
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        self.nest(|turn| {
            let is_due = &mut |work| turn.is_due(work);
            let pass = forward.pass().narrow(output_grad.len(), columns);
            pass.input_gradient_in_pieces(input_grad, output_grad, scratch, is_due)
        })
    }

    pub(super) fn fill_normal<T: Real>(&mut self, noise: &mut [T], rng: &mut impl Rng) {
        if self.is_due(area(noise.len(), work::RANDOM)) {
            random::fill_normal(noise, rng);
        }
    }

    /// Whether it is time for a piece that checks this gradient, and may scale it.
    pub(super) fn is_due_for<T>(&mut self, gradient: &[T]) -> bool {
        self.is_due(area(gradient.len(), work::ARITHMETIC))
    }
}

/// Shrinks a gradient that is too large for Adam to square. Refusing it would leave the weights that
/// caused it as they are, and so refuse every later one too. One that is not finite is an error.
pub(super) fn make_moderate<T: Real>(gradient: &mut [T]) -> Result<(), Error> {
    simd::check_moderate("gradient", gradient)
        .or_else(|_| clip_gradient_norm(gradient, T::of(0.5) * T::MODERATE).map(drop))
}
