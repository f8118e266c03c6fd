//! The shape of a multi-layer perceptron, and where its parameters lie.

use rand_core::Rng;

use crate::error::{check_at_least, check_at_most, check_len};
use crate::linalg::Activation;
use crate::memory::{DebugUnwrap, area, max, sum};
use crate::{Error, Real, random, simd};

/// The hidden layers of an [`Mlp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hidden<'a> {
    /// Each layer's width. With none, the network is one linear layer.
    pub widths: &'a [usize],
    /// Follows every hidden layer.
    pub activation: Activation,
    /// How many leading layers do not learn. They have no gradient and no optimizer state.
    pub frozen: usize,
}

impl<'a> Hidden<'a> {
    /// Layers that all learn.
    pub const fn new(widths: &'a [usize], activation: Activation) -> Self {
        Self { widths, activation, frozen: 0 }
    }

    /// These layers, with the first `layers` frozen. The output layer always learns.
    #[must_use = "this returns the frozen layers, and leaves the original as it is"]
    pub const fn freeze(self, layers: usize) -> Self {
        Self { frozen: layers, ..self }
    }
}

/// A multi-layer perceptron with a linear output layer. It holds no numbers itself.
///
/// Its parameters are one slice, in the order of PyTorch's `parameters_to_vector`: for each layer,
/// the weights as `[outputs, inputs]`, then the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mlp<'a> {
    /// The number of values in a row of input.
    pub inputs: usize,
    /// The layers between input and output.
    pub hidden: Hidden<'a>,
    /// The number of values in a row of output.
    pub outputs: usize,
}

/// The sizes of one layer.
#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
}

impl Layer {
    #[inline]
    pub(crate) const fn weight_len(self) -> usize {
        area(self.outputs, self.inputs)
    }

    #[inline]
    pub(crate) const fn len(self) -> usize {
        area(self.outputs, self.inputs.saturating_add(1))
    }
}

impl<'a> Mlp<'a> {
    /// A network of any depth. No width may be 0.
    pub const fn new(inputs: usize, hidden: Hidden<'a>, outputs: usize) -> Self {
        Self { inputs, hidden, outputs }
    }

    /// The length of the parameter slice.
    #[inline]
    pub const fn parameter_len(&self) -> usize {
        self.len_from(0)
    }

    /// The length of a gradient, which covers the last parameters: those that are not frozen.
    #[inline]
    pub const fn trainable_len(&self) -> usize {
        self.len_from(self.hidden.frozen)
    }

    /// The memory that [`forward`](Self::forward) needs for `batch` rows.
    #[inline]
    pub const fn activation_len(&self, batch: usize) -> usize {
        area(batch, sum(self.hidden.widths).saturating_add(self.outputs))
    }

    /// The memory that a backward pass needs for `batch` rows.
    pub const fn scratch_len(&self, batch: usize) -> usize {
        sum(&self.delta_lens(batch))
    }

    /// PyTorch's default for `nn.Linear`: weights and bias uniform within `±1/√inputs`.
    pub fn initialize<T: Real>(
        &self,
        mut parameters: &mut [T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        self.check(parameters)?;
        for layer in self.layers() {
            let bound = T::ONE / simd::sqrt(T::from_count(layer.inputs));
            let values = parameters.split_off_mut(..layer.len()).debug_unwrap();
            values.fill_with(|| random::uniform(-bound, bound, rng));
        }
        Ok(())
    }

    #[inline]
    pub(crate) const fn depth(&self) -> usize {
        self.hidden.widths.len() + 1
    }

    #[inline]
    pub(crate) const fn layer(&self, index: usize) -> Layer {
        let widths = self.hidden.widths;
        Layer {
            inputs: if index > 0 && index <= widths.len() {
                widths[index - 1]
            } else {
                self.inputs
            },
            outputs: if index < widths.len() { widths[index] } else { self.outputs },
        }
    }

    pub(crate) fn layers(
        &self,
    ) -> impl DoubleEndedIterator<Item = Layer> + ExactSizeIterator + Clone + use<'a> {
        let mlp = *self;
        (0..self.depth()).map(move |index| mlp.layer(index))
    }

    /// Gradients at the hidden layers alternate between two buffers.
    #[inline]
    pub(super) const fn delta_lens(&self, batch: usize) -> [usize; 2] {
        let (mut lens, mut widths) = ([0; 2], self.hidden.widths);
        while let [rest @ .., width] = widths {
            widths = rest;
            lens[rest.len() % 2] = max(lens[rest.len() % 2], area(batch, *width));
        }
        lens
    }

    #[inline]
    pub(crate) fn check_shape(&self) -> Result<(), Error> {
        check_at_least("inputs", self.inputs, 1)?;
        check_at_least("outputs", self.outputs, 1)?;
        self.hidden.widths.iter().try_for_each(|&width| check_at_least("widths", width, 1))?;
        check_at_most("frozen", self.hidden.frozen, self.hidden.widths.len())
    }

    #[inline]
    pub(crate) fn check<T>(&self, parameters: &[T]) -> Result<(), Error> {
        self.check_shape()?;
        check_len("parameters", parameters, self.parameter_len())
    }

    #[inline]
    const fn len_from(&self, first_layer: usize) -> usize {
        let (mut len, mut inputs, mut widths, mut index) =
            (0_usize, self.inputs, self.hidden.widths, 0);
        while let [outputs, rest @ ..] = widths {
            if index >= first_layer {
                len = len.saturating_add(Layer { inputs, outputs: *outputs }.len());
            }
            (inputs, widths, index) = (*outputs, rest, index + 1);
        }
        len.saturating_add(Layer { inputs, outputs: self.outputs }.len())
    }
}
