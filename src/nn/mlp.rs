//! The short way to write the commonest network.

use rand_core::Rng;

use super::{Hidden, Network, Pass};
use crate::{Error, Real};

/// A multi-layer perceptron with a linear output layer. It holds no numbers itself.
///
/// Its parameters are one slice, in the order of PyTorch's `parameters_to_vector`: for each dense
/// layer, the weights as `[outputs, inputs]`, then the bias. Its methods are those of its
/// [`network`](Self::network).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mlp<'a> {
    /// The number of values in a row of input.
    pub inputs: usize,
    /// The layers between input and output.
    pub hidden: Hidden<'a>,
    /// The number of values in a row of output.
    pub outputs: usize,
}

impl<'a> Mlp<'a> {
    /// A network of any depth. No width may be 0.
    #[must_use]
    pub const fn new(inputs: usize, hidden: Hidden<'a>, outputs: usize) -> Self {
        Self { inputs, hidden, outputs }
    }

    /// It, as a list of layers.
    #[inline]
    #[must_use]
    pub const fn network(&self) -> Network<'a> {
        Network::with_linear_output(self.inputs, self.hidden, self.outputs)
    }

    /// The length of the parameter slice.
    #[must_use]
    pub const fn parameter_len(&self) -> usize {
        self.network().parameter_len()
    }

    /// The length of a gradient, which covers the last parameters: those that are not frozen.
    #[must_use]
    pub const fn trainable_len(&self) -> usize {
        self.network().trainable_len()
    }

    /// The memory that [`forward`](Self::forward) needs for `batch` rows.
    #[must_use]
    pub const fn activation_len(&self, batch: usize) -> usize {
        self.network().activation_len(batch)
    }

    /// The memory that a backward pass needs for `batch` rows.
    #[must_use]
    pub const fn scratch_len(&self, batch: usize) -> usize {
        self.network().scratch_len(batch)
    }

    /// The scratch memory that a policy with this network needs.
    #[must_use]
    pub const fn acting_len(&self) -> usize {
        self.network().acting_len()
    }

    /// PyTorch's default for `nn.Linear`: weights and bias uniform within `±1/√inputs`.
    pub fn initialize<T: Real>(
        &self,
        parameters: &mut [T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        self.network().initialize(parameters, rng)
    }

    /// Runs the rows of `input` through the network. `activations` is working memory of at least
    /// [`activation_len`](Self::activation_len).
    #[inline]
    pub fn forward<T: Real>(
        &self,
        activations: &'a mut [T],
        parameters: &'a [T],
        input: &'a [T],
    ) -> Result<Pass<'a, T>, Error> {
        self.network().forward(activations, parameters, input)
    }
}

impl<'a> From<Mlp<'a>> for Network<'a> {
    fn from(mlp: Mlp<'a>) -> Self {
        mlp.network()
    }
}
