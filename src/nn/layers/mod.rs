//! The kinds of layer. Each has a file, which gives its sizes, its forward pass and its gradients.

pub(super) mod dense;
pub(super) mod gru;
pub(super) mod lstm;
pub(super) mod norm;
pub(crate) mod record;
mod recurrent;
mod sizes;

pub(super) use recurrent::Recurrence;
pub(crate) use sizes::Sizes;

use crate::error::{check_at_least, require};
use crate::linalg::Activation;
use crate::{Error, Real, memory};

/// A network's list is known only at run time, so every kind that it could hold is linked. These let a
/// build leave kinds out. `check` then refuses them.
pub(super) const HAS_NORM: bool = cfg!(feature = "layer-norm");
const HAS_RECURRENT: bool = cfg!(feature = "recurrent");

/// One layer of a [`Network`](super::Network). Its inputs are the outputs of the layer before.
///
/// Its parameters are in the order of PyTorch's `parameters_to_vector`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Layer {
    /// `nn.Linear`, then an activation. It has weights as `[outputs, inputs]`, then a bias.
    Dense { outputs: usize, activation: Activation },
    /// `nn.LayerNorm`, then an activation. If it is `affine`, it has a gain for each value, then a bias.
    Norm { affine: bool, epsilon: f32, activation: Activation },
    /// An activation alone.
    Activate(Activation),
    /// `nn.GRU`, for acting. It has `weight_ih`, `weight_hh`, `bias_ih` and `bias_hh`, and a state of
    /// `size` values.
    Gru { size: usize },
    /// `nn.LSTM`, for acting. Its parameters are named as a GRU's are, and its state is `h`, then `c`.
    Lstm { size: usize },
}

// No network with an `epsilon` of NaN passes its checks.
impl Eq for Layer {}

impl Layer {
    /// A [`Dense`](Self::Dense) layer.
    #[must_use]
    pub const fn dense(outputs: usize, activation: Activation) -> Self {
        Self::Dense { outputs, activation }
    }

    /// A [`Norm`](Self::Norm) with PyTorch's defaults: a gain and a bias, and an epsilon of 1e-5.
    #[must_use]
    pub const fn norm(activation: Activation) -> Self {
        Self::Norm { affine: true, epsilon: 1e-5, activation }
    }

    /// A [`Norm`](Self::Norm) without parameters.
    #[must_use]
    pub const fn plain_norm(activation: Activation) -> Self {
        Self::Norm { affine: false, epsilon: 1e-5, activation }
    }

    /// The function that is applied to its outputs last.
    #[inline]
    #[must_use]
    pub const fn activation(self) -> Activation {
        match self {
            Self::Dense { activation, .. }
            | Self::Norm { activation, .. }
            | Self::Activate(activation) => activation,
            Self::Gru { .. } | Self::Lstm { .. } => Activation::Identity,
        }
    }

    /// The number of its outputs, after so many `inputs`.
    #[inline]
    #[must_use]
    pub const fn outputs(self, inputs: usize) -> usize {
        self.sizes(inputs).outputs
    }

    /// The number of its parameters, after so many `inputs`.
    #[must_use]
    pub const fn parameter_len(self, inputs: usize) -> usize {
        self.sizes(inputs).parameters
    }

    #[inline(always)]
    pub(crate) const fn sizes(self, inputs: usize) -> Sizes {
        match self {
            Self::Dense { outputs, .. } => dense::sizes(inputs, outputs),
            Self::Norm { affine, .. } => norm::sizes(inputs, affine),
            Self::Activate(_) => Sizes::stateless(inputs, 0),
            Self::Gru { size } if HAS_RECURRENT => gru::sizes(inputs, size),
            Self::Lstm { size } if HAS_RECURRENT => lstm::sizes(inputs, size),
            Self::Gru { size } | Self::Lstm { size } => Sizes::stateless(size, 0),
        }
    }

    #[inline]
    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Dense { outputs, .. } => check_at_least("widths", outputs, 1)?,
            Self::Norm { epsilon, .. } => {
                require(HAS_NORM, "layers", "this build lacks the `layer-norm` feature")?;
                require((1e-30..=1.0).contains(&epsilon), "epsilon", "expected 1e-30 to 1")?;
            }
            Self::Activate(_) => {}
            Self::Gru { size } | Self::Lstm { size } => {
                require(HAS_RECURRENT, "layers", "this build lacks the `recurrent` feature")?;
                check_at_least("widths", size, 1)?;
            }
        }
        self.activation().check()
    }

    /// Runs one row through the layer, and keeps nothing.
    #[inline(always)]
    pub(super) fn step<T: Real>(
        self,
        out: &mut [T],
        input: &[T],
        parameters: &[T],
        recurrence: &mut Recurrence<'_, T>,
    ) -> Result<(), Error> {
        match self {
            Self::Dense { activation, .. } => {
                return dense::step(out, input, parameters, activation);
            }
            Self::Norm { epsilon, .. } if HAS_NORM => norm::step(out, input, parameters, epsilon),
            Self::Gru { .. } if HAS_RECURRENT => gru::step(out, input, parameters, recurrence)?,
            Self::Lstm { .. } if HAS_RECURRENT => lstm::step(out, input, parameters, recurrence)?,
            _ => memory::copy(out, input),
        }
        self.activation().apply_linked(out);
        Ok(())
    }
}
