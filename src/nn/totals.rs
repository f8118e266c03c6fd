//! The memory that a network's layers need together.

use super::layers::Sizes;
use super::{Layer, Network};
use crate::Error;
use crate::error::{check_len, require};
use crate::linalg::Activation;
use crate::memory::{self, max};

/// A layer in its place.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub(crate) layer: Layer,
    pub(crate) inputs: usize,
    pub(crate) sizes: Sizes,
}

impl Placed {
    /// The widths of the columns that a forward pass keeps: the layer's own two, the activation's input
    /// if its gradient needs that, and the output.
    #[inline]
    pub(super) const fn kept(&self) -> [usize; 4] {
        let Sizes { kept: [first, second], outputs, .. } = self.sizes;
        [first, second, if self.layer.activation().keeps_input() { outputs } else { 0 }, outputs]
    }
}

/// What a step needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Acting {
    pub(crate) parameters: usize,
    pub(crate) state: usize,
    pub(super) working: usize,
    /// The outputs of even layers, and of odd ones with the input, take turns in two buffers.
    pub(super) rows: [usize; 2],
    pub(super) outputs: usize,
}

/// What a pass needs besides, for each row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Totals {
    pub(crate) acting: Acting,
    pub(crate) trainable: usize,
    pub(super) kept: usize,
    /// The gradients at the outputs take turns as those do, but for any that the caller's slices hold.
    pub(super) deltas: [usize; 2],
}

impl Acting {
    pub(crate) const fn scratch_len(&self) -> usize {
        memory::sum(&[self.rows[0], self.rows[1], self.working, self.state])
    }

    #[inline]
    pub(super) fn check<T>(&self, outputs: usize, parameters: &[T]) -> Result<(), Error> {
        require(self.outputs == outputs, "outputs", "the layers give another number")?;
        check_len("parameters", parameters, self.parameters)
    }
}

impl Network<'_> {
    /// Apart from [`totals`](Self::totals), so that firmware that only acts links only this part.
    #[inline(never)]
    pub(crate) const fn acting(&self) -> Acting {
        self.add_up().acting
    }

    #[inline(never)]
    pub(super) const fn totals(&self) -> Totals {
        self.add_up()
    }

    #[inline(always)]
    const fn add_up(&self) -> Totals {
        let mut acting = Acting {
            parameters: 0,
            state: 0,
            working: 0,
            rows: [0, self.inputs],
            outputs: self.inputs,
        };
        let (mut trainable, mut kept, mut deltas, mut index) = (0_usize, 0_usize, [0; 2], 0);
        while let Some(layer) = self.layer(index) {
            let placed =
                Placed { layer, inputs: acting.outputs, sizes: layer.sizes(acting.outputs) };
            let Sizes { outputs, parameters, state, working, .. } = placed.sizes;
            acting.parameters = acting.parameters.saturating_add(parameters);
            acting.state = acting.state.saturating_add(state);
            acting.working = max(acting.working, working);
            acting.rows[index % 2] = max(acting.rows[index % 2], outputs);

            if index >= self.frozen() {
                trainable = trainable.saturating_add(parameters);
            }
            kept = kept.saturating_add(memory::sum(&placed.kept()));
            if index + 1 < self.depth() || !matches!(layer.activation(), Activation::Identity) {
                deltas[index % 2] = max(deltas[index % 2], outputs);
            }
            if index == 0 && !matches!(layer, Layer::Dense { .. }) {
                deltas[1] = self.inputs;
            }
            (acting.outputs, index) = (outputs, index + 1);
        }
        Totals { acting, trainable, kept, deltas }
    }
}
