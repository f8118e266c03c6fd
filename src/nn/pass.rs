//! Running an MLP forward and backward.

use super::mlp::{Layer, Mlp};
use crate::error::{check_len, count_rows};
use crate::linalg::{Activation, Dense};
use crate::memory::DebugUnwrap;
use crate::{Error, Real, memory, simd};

/// A finished forward pass. It borrows all that the backward pass reads, so none of it can change.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a, T> {
    mlp: Mlp<'a>,
    parameters: &'a [T],
    input: &'a [T],
    hidden: &'a [T],
    output: &'a [T],
    batch: usize,
    /// The rows that each layer has room for in `hidden`. The first `batch` of them count.
    room: usize,
    /// How many of the last inputs an input gradient covers.
    columns: usize,
}

impl<'a> Mlp<'a> {
    /// Runs the rows of `input` through the network. `activations` is working memory of at least
    /// [`activation_len`](Self::activation_len).
    pub fn forward<T: Real>(
        &self,
        activations: &'a mut [T],
        parameters: &'a [T],
        input: &'a [T],
    ) -> Result<Pass<'a, T>, Error> {
        self.check(parameters)?;
        let batch = count_rows("input", input, self.inputs)?;
        let activations = memory::first("activations", activations, self.activation_len(batch))?;

        let (mut unwritten, mut unread) = (&mut *activations, parameters);
        let (mut below, mut inputs, mut widths) = (input, self.inputs, self.hidden.widths.iter());
        loop {
            let hidden = widths.next();
            let (outputs, activation) = hidden
                .map_or((self.outputs, Activation::Identity), |&width| {
                    (width, self.hidden.activation)
                });
            let out = unwritten.split_off_mut(..batch * outputs).debug_unwrap();
            let (weights, bias) =
                (unread.split_off(..outputs * inputs), unread.split_off(..outputs));
            Dense::with_inputs(weights.debug_unwrap(), bias.debug_unwrap(), inputs)?
                .forward(out, below, activation)?;
            if hidden.is_none() {
                break;
            }
            (below, inputs) = (out, outputs);
        }
        let hidden_len = activations.len().saturating_sub(batch * self.outputs);
        let (hidden, output) = activations.split_at(hidden_len);
        Ok(Pass {
            mlp: *self,
            parameters,
            input,
            hidden,
            output,
            batch,
            room: batch,
            columns: self.inputs,
        })
    }

    /// Narrows the last pass over `input`, for the input gradient of some ascending `rows` and of the
    /// last `columns`.
    pub(crate) fn narrow<T: Real>(
        &self,
        activations: &'a mut [T],
        parameters: &'a [T],
        input: &'a [T],
        rows: &[T],
        columns: usize,
    ) -> Result<Pass<'a, T>, Error> {
        let (room, batch) = (count_rows("input", input, self.inputs)?, rows.len());
        let [hidden, output] = memory::split(
            "activations",
            activations,
            [room * memory::sum(self.hidden.widths), batch * self.outputs],
        )?;
        let mut layers = &mut *hidden;
        for &width in self.hidden.widths {
            let layer = layers.split_off_mut(..room * width).debug_unwrap();
            simd::keep_rows(layer, width, rows);
        }
        let input = input.get(..batch * self.inputs).debug_unwrap();
        Ok(Pass { mlp: *self, parameters, input, hidden, output, batch, room, columns })
    }
}

impl<'a, T: Real> Pass<'a, T> {
    /// A row of outputs for each row of input.
    pub fn output(&self) -> &'a [T] {
        self.output
    }

    pub(crate) fn network(&self) -> Mlp<'a> {
        self.mlp
    }

    /// Writes the gradient of the parameters that are not frozen. `scratch` is working memory of at
    /// least [`Mlp::scratch_len`].
    pub fn backward(
        &self,
        gradient: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        self.descend(Some(gradient), None, output_grad, scratch)
    }

    /// Writes only the gradient at the input, as when an actor learns through a critic.
    pub fn input_gradient(
        &self,
        input_grad: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        self.descend(None, Some(input_grad), output_grad, scratch)
    }

    /// Writes both gradients in one pass.
    pub fn backward_with_input(
        &self,
        gradient: &mut [T],
        input_grad: &mut [T],
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        self.descend(Some(gradient), Some(input_grad), output_grad, scratch)
    }

    fn descend(
        &self,
        mut gradient: Option<&mut [T]>,
        input_grad: Option<&mut [T]>,
        output_grad: &[T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        let Self { mlp, mut parameters, input, mut hidden, batch, room, columns, .. } = *self;
        check_len("output_grad", output_grad, self.output.len())?;
        gradient
            .as_deref()
            .map_or(Ok(()), |gradient| check_len("gradient", gradient, mlp.trainable_len()))?;
        input_grad
            .as_deref()
            .map_or(Ok(()), |input_grad| check_len("input_grad", input_grad, batch * columns))?;
        let [mut held, mut spare] = memory::split("scratch", scratch, mlp.delta_lens(batch))?;

        if mlp.depth() % 2 == 0 {
            core::mem::swap(&mut held, &mut spare);
        }
        for (index, layer) in mlp.layers().enumerate().rev() {
            let dense =
                dense(layer, parameters.split_off(parameters.len().saturating_sub(layer.len())..))?;
            let delta = if index + 1 == mlp.depth() {
                output_grad
            } else {
                memory::first("scratch", held, batch * layer.outputs)?
            };
            let below = match index {
                0 => Some(input),
                _ => hidden.split_off(hidden.len().saturating_sub(room * layer.inputs)..),
            };
            let below = below.and_then(|below| below.get(..batch * layer.inputs)).debug_unwrap();
            if let Some(gradient) = gradient.as_mut().filter(|_| index >= mlp.hidden.frozen) {
                let own = gradient.split_off_mut(gradient.len().saturating_sub(layer.len())..);
                let [weights, bias] = memory::split(
                    "gradient",
                    own.debug_unwrap(),
                    [layer.weight_len(), layer.outputs],
                )?;
                dense.parameter_gradient(weights, bias, delta, below)?;
            }
            match input_grad {
                None if index == mlp.hidden.frozen => break,
                Some(input_grad) if index == 0 => {
                    return dense.last_inputs(columns).input_gradient(input_grad, delta);
                }
                _ => dense.delta_below(
                    memory::first("scratch", spare, below.len())?,
                    delta,
                    below,
                    mlp.hidden.activation,
                )?,
            }
            core::mem::swap(&mut held, &mut spare);
        }
        Ok(())
    }
}

#[inline]
fn dense<T: Real>(layer: Layer, parameters: Option<&[T]>) -> Result<Dense<'_, T>, Error> {
    let (weights, bias) =
        parameters.and_then(|all| all.split_at_checked(layer.weight_len())).debug_unwrap();
    Dense::with_inputs(weights, bias, layer.inputs)
}
