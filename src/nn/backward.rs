//! Carrying a gradient back through a forward pass.
//!
//! A layer's `delta` is the gradient at its outputs, before its activation.

use super::layers::{HAS_NORM, dense, norm};
use super::totals::Placed;
use super::{Layer, Pass};
use crate::error::check_len;
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap, Rows};
use crate::{Error, Real};

/// Where the gradients go.
struct Wanted<'g, T> {
    /// The writer is a function, so that a program that never accumulates does not link the code for it.
    parameters: Option<(&'g mut [T], WriteGradient<T>)>,
    input: Option<&'g mut [T]>,
}

/// Writes a layer's parameter gradient from its delta and its input, or adds it.
type WriteGradient<T> = fn(&Stage<'_, T>, &mut [T], &[T], &[T]) -> Result<(), Error>;

/// A layer, with its share of a pass.
struct Stage<'a, T> {
    placed: Placed,
    parameters: &'a [T],
    kept: [&'a [T]; 2],
    output: &'a [T],
    /// What the activation's gradient is taken at: its input or its output.
    slope_at: &'a [T],
}

impl<'a, T: Real> Pass<'a, T> {
    /// Writes the gradient of the parameters that are not frozen. `scratch` is working memory of at
    /// least [`scratch_len`](super::Network::scratch_len).
    pub fn backward(
        &self,
        gradient: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let wanted =
            Wanted { parameters: Some((gradient, parameter_gradient::<T, false>)), input: None };
        self.descend(wanted, output_grad, scratch, all)
    }

    /// Adds that gradient to what `gradient` holds, so that a batch can be taken in parts.
    pub fn accumulate(
        &self,
        gradient: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let wanted =
            Wanted { parameters: Some((gradient, parameter_gradient::<T, true>)), input: None };
        self.descend(wanted, output_grad, scratch, all)
    }

    /// Writes only the gradient at the input, as when an actor learns through a critic.
    pub fn input_gradient(
        &self,
        input_grad: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let wanted = Wanted { parameters: None, input: Some(input_grad) };
        self.descend(wanted, output_grad, scratch, all)
    }

    /// Writes both gradients in one pass.
    pub fn backward_with_input(
        &self,
        gradient: &mut [T],
        input_grad: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let wanted = Wanted {
            parameters: Some((gradient, parameter_gradient::<T, false>)),
            input: Some(input_grad),
        };
        self.descend(wanted, output_grad, scratch, all)
    }

    /// Those products of [`backward`](Self::backward), or of [`accumulate`](Self::accumulate), that are due.
    #[inline]
    pub(crate) fn backward_in_pieces(
        &self,
        gradient: &mut [T],
        accumulates: bool,
        output_grad: &[T],
        scratch: &mut [T],
        is_due: &mut dyn FnMut(usize) -> bool,
    ) -> Result<(), Error> {
        let write: WriteGradient<T> = match accumulates {
            true => parameter_gradient::<T, true>,
            false => parameter_gradient::<T, false>,
        };
        let wanted = Wanted { parameters: Some((gradient, write)), input: None };
        self.descend(wanted, output_grad, scratch, is_due)
    }

    /// Those products of [`input_gradient`](Self::input_gradient) that are due.
    #[inline]
    pub(crate) fn input_gradient_in_pieces(
        &self,
        input_grad: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
        is_due: &mut dyn FnMut(usize) -> bool,
    ) -> Result<(), Error> {
        let wanted = Wanted { parameters: None, input: Some(input_grad) };
        self.descend(wanted, output_grad, scratch, is_due)
    }

    /// Does each step that `is_due`, given its work. `scratch` carries the deltas from call to call.
    fn descend(
        &self,
        mut wanted: Wanted<'_, T>,
        output_grad: &[T],
        scratch: &mut [T],
        mut is_due: impl FnMut(usize) -> bool,
    ) -> Result<(), Error> {
        let (network, batch, totals) = (&self.plan.network, self.batch, &self.plan.totals);
        check_len("output_grad", output_grad, batch * network.outputs)?;
        if let Some((gradient, _)) = &wanted.parameters {
            check_len("gradient", gradient, totals.trainable)?;
        }
        if let Some(input_grad) = &wanted.input {
            check_len("input_grad", input_grad, batch * self.columns)?;
        }
        let [mut held, mut spare] = memory::split(
            "scratch",
            scratch,
            totals.deltas.map(|width| memory::area(batch, width)),
        )?;
        if network.depth().is_multiple_of(2) {
            core::mem::swap(&mut held, &mut spare);
        }

        let mut stages = self.stages();
        let Some(mut stage) = stages.next() else { return Ok(()) };
        // The caller's slice serves as the last layer's delta, unless an activation must change it.
        let mut given = Some(output_grad);
        if stage.placed.layer.activation() != Activation::Identity {
            let delta = memory::first("scratch", held, output_grad.len())?;
            given = None;
            if is_due(delta.len()) {
                memory::copy(delta, output_grad);
                stage.placed.layer.activation().backward_linked(delta, stage.slope_at)?;
            }
        }
        for index in (0..network.depth()).rev() {
            let delta =
                given.take().unwrap_or_else(|| held.get(..stage.output.len()).debug_unwrap());
            let below = stages.next();
            let work = memory::area(batch, stage.placed.work());
            let input = below.as_ref().map_or(self.input, |below| below.output);
            if let Some((gradient, write)) =
                wanted.parameters.as_mut().filter(|_| index >= network.frozen())
            {
                let own =
                    gradient.split_off_mut(gradient.len().saturating_sub(stage.parameters.len())..);
                if is_due(work) {
                    write(&stage, own.debug_unwrap(), delta, input)?;
                }
            }
            match (below, &mut wanted.input) {
                (_, None) if index == network.frozen() => break,
                (Some(below), _) => {
                    if is_due(work.saturating_add(memory::area(2, input.len()))) {
                        let out = memory::first("scratch", spare, input.len())?;
                        stage.delta_below(out, delta, &below)?;
                    }
                    stage = below;
                }
                (None, _) if !is_due(work) => break,
                (None, input_grad) => {
                    let out = input_grad.take().debug_unwrap();
                    return stage.last_inputs_gradient(out, delta, self.columns, spare);
                }
            }
            core::mem::swap(&mut held, &mut spare);
        }
        Ok(())
    }

    /// The layers, from the last to the first.
    #[inline]
    fn stages(&self) -> impl Iterator<Item = Stage<'a, T>> {
        let Self { mut parameters, mut kept, batch, room, .. } = *self;
        let mut indices = 0..self.plan.network.depth();
        core::iter::from_fn(
            #[inline(always)]
            move || {
                let placed = self.plan.network.place(indices.next_back()?)?;
                let mut matrices = take_last(&mut kept, room * memory::sum(&placed.kept()));
                let [first, second, sums, output] = placed.kept().map(|width| {
                    matrices
                        .split_off(..room * width)
                        .and_then(|all| all.get(..batch * width))
                        .debug_unwrap()
                });
                let slope_at = if placed.layer.activation().keeps_input() { sums } else { output };
                let parameters = take_last(&mut parameters, placed.sizes.parameters);
                Some(Stage { placed, parameters, kept: [first, second], output, slope_at })
            },
        )
    }
}

#[inline]
fn all(_work: usize) -> bool {
    true
}

#[inline]
fn take_last<'a, T>(values: &mut &'a [T], len: usize) -> &'a [T] {
    values.len().checked_sub(len).and_then(|start| values.split_off(start..)).debug_unwrap()
}

impl<T: Real> Stage<'_, T> {
    #[inline]
    fn dense(&self) -> Result<Option<crate::linalg::Dense<'_, T>>, Error> {
        let Layer::Dense { outputs, .. } = self.placed.layer else { return Ok(None) };
        dense::view(self.parameters, [self.placed.inputs, outputs]).map(Some)
    }

    #[inline]
    fn delta_below(&self, out: &mut [T], delta: &[T], below: &Self) -> Result<(), Error> {
        let activation = below.placed.layer.activation();
        match self.dense()? {
            // This applies ReLU's gradient on the way to memory.
            Some(layer) if !activation.keeps_input() => {
                return layer.delta_below(out, delta, below.output, activation);
            }
            Some(layer) => layer.input_gradient(out, delta)?,
            None => self.same_width_gradient(out, delta),
        }
        activation.backward_linked(out, below.slope_at)
    }

    /// The gradient at the last `columns` of the input.
    fn last_inputs_gradient(
        &self,
        out: &mut [T],
        delta: &[T],
        columns: usize,
        spare: &mut [T],
    ) -> Result<(), Error> {
        if let Some(layer) = self.dense()? {
            return layer.last_inputs(columns).input_gradient(out, delta);
        }
        let whole = memory::first("scratch", spare, delta.len())?;
        self.same_width_gradient(whole, delta);
        for (out, mut row) in out.rows_mut(columns).zip(whole.rows(self.placed.inputs)) {
            memory::copy(out, take_last(&mut row, columns));
        }
        Ok(())
    }

    /// The gradient at the input of a layer norm, or of an activation alone.
    fn same_width_gradient(&self, out: &mut [T], delta: &[T]) {
        match self.placed.layer {
            Layer::Norm { .. } if HAS_NORM => {
                norm::input_gradient(out, delta, self.kept, self.parameters)
            }
            _ => memory::copy(out, delta),
        }
    }
}

fn parameter_gradient<T: Real, const ACCUMULATES: bool>(
    stage: &Stage<'_, T>,
    out: &mut [T],
    delta: &[T],
    input: &[T],
) -> Result<(), Error> {
    match stage.dense()? {
        Some(layer) => dense::parameter_gradient::<T, ACCUMULATES>(&layer, out, delta, input)?,
        None if HAS_NORM => norm::parameter_gradient(out, delta, stage.kept[0], ACCUMULATES),
        None => {}
    }
    Ok(())
}
