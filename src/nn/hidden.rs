//! The hidden layers of a network whose output layer is linear.

use super::Layer;
use crate::linalg::Activation;

/// The hidden layers of an [`Mlp`](super::Mlp) or of a learner: dense ones of these `widths`, then any
/// further `layers`.
///
/// ```
/// use policy_kernels::linalg::Activation::{Elu, Identity, Relu};
/// use policy_kernels::nn::{Hidden, Layer};
///
/// const PLAIN: Hidden = Hidden::new(&[64, 64], Relu);
/// const NORMED: Hidden = Hidden::of(&[Layer::dense(64, Identity), Layer::norm(Elu)]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hidden<'a> {
    /// Each dense layer's width. With no hidden layers at all, the network is one linear layer.
    pub widths: &'a [usize],
    /// Follows each of those.
    pub activation: Activation,
    /// Layers of any kind, which come after those.
    pub layers: &'a [Layer],
    /// How many leading layers do not learn. They have no gradient and no optimizer state.
    pub frozen: usize,
}

impl<'a> Hidden<'a> {
    /// Dense layers with one activation.
    #[must_use]
    pub const fn new(widths: &'a [usize], activation: Activation) -> Self {
        Self { widths, activation, layers: &[], frozen: 0 }
    }

    /// Any list of layers.
    #[must_use]
    pub const fn of(layers: &'a [Layer]) -> Self {
        Self { layers, ..Self::new(&[], Activation::Identity) }
    }

    /// These layers, with the first `layers` frozen. The output layer always learns.
    #[must_use = "this returns the frozen layers, and leaves the original as it is"]
    pub const fn freeze(self, layers: usize) -> Self {
        Self { frozen: layers, ..self }
    }

    #[inline]
    pub(super) const fn len(&self) -> usize {
        self.widths.len() + self.layers.len()
    }

    #[inline]
    pub(super) const fn get(&self, index: usize) -> Option<Layer> {
        if index < self.widths.len() {
            return Some(Layer::dense(self.widths[index], self.activation));
        }
        let index = index - self.widths.len();
        if index < self.layers.len() { Some(self.layers[index]) } else { None }
    }
}
