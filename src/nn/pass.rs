//! Running a batch forward through a network, keeping what the backward pass needs.

use super::layers::{HAS_NORM, dense, norm};
use super::totals::{Placed, Totals};
use super::{Layer, Network};
use crate::error::count_rows;
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap};
use crate::{Error, Real, simd};

/// A finished forward pass. It borrows all that the backward pass reads, so none of it can change.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a, T> {
    pub(super) plan: Plan<'a>,
    pub(super) parameters: &'a [T],
    pub(super) input: &'a [T],
    /// For each layer, a matrix for each of the widths that it [keeps](Placed::kept).
    pub(super) kept: &'a [T],
    pub(super) batch: usize,
    /// The rows that each of those has room for. The first `batch` of them count.
    pub(super) room: usize,
    /// How many of the last inputs an input gradient covers.
    pub(super) columns: usize,
}

/// A network that has been checked for passes, with its sizes. A learner keeps one, to spare each pass
/// the walks through the list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan<'a> {
    pub(crate) network: Network<'a>,
    pub(crate) totals: Totals,
}

impl<'a> Network<'a> {
    /// Runs the rows of `input` through a network with no recurrent layer. `activations` is working
    /// memory of at least [`activation_len`](Self::activation_len).
    pub fn forward<T: Real>(
        &self,
        activations: &'a mut [T],
        parameters: &'a [T],
        input: &'a [T],
    ) -> Result<Pass<'a, T>, Error> {
        self.plan()?.forward(activations, parameters, input)
    }

    #[inline]
    pub(crate) fn plan(&self) -> Result<Plan<'a>, Error> {
        self.check_trainable().map(|totals| Plan { network: *self, totals })
    }
}

impl<'a> Plan<'a> {
    /// Inlined, so that a caller who wants only the output never builds the rest of the pass.
    #[inline(always)]
    pub(crate) fn forward<T: Real>(
        &self,
        activations: &'a mut [T],
        parameters: &'a [T],
        input: &'a [T],
    ) -> Result<Pass<'a, T>, Error> {
        let Self { network, totals } = self;
        totals.acting.check(network.outputs, parameters)?;
        let batch = count_rows("input", input, network.inputs)?;
        let kept = memory::first("activations", activations, memory::area(batch, totals.kept))?;
        self.fill(kept, [parameters, &[]], input, batch, |_| true)?;
        Ok(self.pass(kept, parameters, input, batch))
    }

    /// [`forward`](Self::forward) for the one row at the start of `input`, with lengths that are known to fit.
    #[inline(always)]
    pub(crate) fn run_row<T: Real>(
        &self,
        activations: &'a mut [T],
        parameters: &'a [T],
        input: &'a [T],
    ) -> Result<Pass<'a, T>, Error> {
        self.forward(activations, parameters, input.get(..self.network.inputs).debug_unwrap())
    }

    /// The values that a pass keeps for each row.
    #[inline]
    pub(crate) fn kept_len(&self) -> usize {
        self.totals.kept
    }

    /// The pass of `batch` rows that [`fill`](Self::fill) wrote to `activations`.
    #[inline(always)]
    pub(crate) fn pass<T: Real>(
        &self,
        activations: &'a [T],
        parameters: &'a [T],
        input: &'a [T],
        batch: usize,
    ) -> Pass<'a, T> {
        let kept = activations.get(..batch * self.totals.kept).debug_unwrap();
        let columns = self.network.inputs;
        Pass { plan: *self, parameters, input, kept, batch, room: batch, columns }
    }

    /// The output of that pass.
    #[inline]
    pub(crate) fn output<'m, T>(&self, activations: &'m [T], batch: usize) -> &'m [T] {
        let end = batch * self.totals.kept;
        activations.get(end.saturating_sub(batch * self.network.outputs)..end).debug_unwrap()
    }

    /// Runs each layer that `is_due`, given its work. The parameters may be parted between two layers.
    #[inline(never)]
    pub(crate) fn fill<T: Real>(
        &self,
        activations: &mut [T],
        [mut unread, rest]: [&[T]; 2],
        input: &[T],
        batch: usize,
        mut is_due: impl FnMut(usize) -> bool,
    ) -> Result<(), Error> {
        let (mut unwritten, mut below) = (activations, input);
        for placed in self.network.placed() {
            let [first, second, sums, out] =
                placed.kept().map(|width| unwritten.split_off_mut(..batch * width).debug_unwrap());
            if unread.is_empty() && placed.sizes.parameters > 0 {
                unread = rest;
            }
            let own = unread.split_off(..placed.sizes.parameters).debug_unwrap();
            if is_due(memory::area(batch, placed.work())) {
                let activation = placed.layer.activation();
                let keeps_input = activation.keeps_input() && activation.is_linked();
                let fused = if keeps_input { Activation::Identity } else { activation };
                forward_layer(&placed, out, [first, second], below, own, fused)?;
                if keeps_input {
                    memory::copy(sums, out);
                    activation.apply_linked(out);
                }
            }
            below = out;
        }
        Ok(())
    }

    /// Moves some ascending `rows` of a pass of `room` rows to its start, for [`Pass::narrow`].
    #[inline]
    pub(crate) fn keep_rows<T: Real>(&self, mut activations: &mut [T], room: usize, rows: &[T]) {
        for placed in self.network.placed() {
            for width in placed.kept().into_iter().filter(|&width| width > 0) {
                let matrix = activations.split_off_mut(..room * width).debug_unwrap();
                simd::keep_rows(matrix, width, rows);
            }
        }
    }
}

#[inline(always)]
fn forward_layer<T: Real>(
    placed: &Placed,
    out: &mut [T],
    kept: [&mut [T]; 2],
    input: &[T],
    parameters: &[T],
    activation: Activation,
) -> Result<(), Error> {
    match placed.layer {
        Layer::Dense { outputs, .. } => {
            return dense::forward(out, input, parameters, [placed.inputs, outputs], activation);
        }
        Layer::Norm { epsilon, .. } if HAS_NORM => {
            norm::forward(out, kept, input, parameters, epsilon)
        }
        _ => memory::copy(out, input),
    }
    activation.apply_linked(out);
    Ok(())
}

impl<'a, T: Real> Pass<'a, T> {
    /// A row of outputs for each row of input.
    #[inline]
    #[must_use]
    pub fn output(&self) -> &'a [T] {
        let all = self.plan.output(self.kept, self.room);
        all.get(..self.batch * self.plan.network.outputs).debug_unwrap()
    }

    /// Its first `batch` rows, for the input gradient of the last `columns`.
    #[inline]
    pub(crate) fn narrow(self, batch: usize, columns: usize) -> Self {
        let input = self.input.get(..batch * self.plan.network.inputs).debug_unwrap();
        Self { input, batch, columns, ..self }
    }
}
