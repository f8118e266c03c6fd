//! The memory that a network's layers need together.

use super::Layer;
use super::layers::Sizes;
use crate::Error;
use crate::error::{check_len, require};
use crate::linalg::Activation;
use crate::memory;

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

    /// About how many multiply-adds' time a pass through it takes, for each row.
    #[inline]
    pub(super) const fn work(&self) -> usize {
        let for_each_output = match self.layer {
            Layer::Dense { activation: Activation::Relu | Activation::Identity, .. } => 4,
            _ => 16,
        };
        self.sizes.parameters.saturating_add(memory::area(for_each_output, self.sizes.outputs))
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
