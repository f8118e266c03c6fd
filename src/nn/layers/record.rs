//! A layer as five little-endian words, so that a list of layers can lie in a file, or in flash.
//!
//! Stored files depend on these numbers, so they never change.

use super::Layer;
use crate::linalg::Activation;

pub(crate) type Record = [[u8; 4]; 5];

impl Layer {
    /// Its kind, its size, its activation, that activation's slope, and its epsilon.
    #[cfg(feature = "safetensors")]
    pub(crate) fn to_words(self) -> [u32; 5] {
        let (kind, size, epsilon) = match self {
            Self::Dense { outputs, .. } => (0, outputs, 0.0),
            Self::Norm { affine, epsilon, .. } => (1, affine.into(), epsilon),
            Self::Activate(_) => (2, 0, 0.0),
            Self::Gru { size } => (3, size, 0.0),
            Self::Lstm { size } => (4, size, 0.0),
        };
        let (activation, slope) = match self.activation() {
            Activation::Identity => (0, 0.0),
            Activation::Relu => (1, 0.0),
            Activation::Tanh => (2, 0.0),
            Activation::Sigmoid => (3, 0.0),
            Activation::Elu => (4, 0.0),
            Activation::Silu => (5, 0.0),
            Activation::Gelu => (6, 0.0),
            Activation::GeluTanh => (7, 0.0),
            Activation::LeakyRelu(slope) => (8, slope),
        };
        [kind, size as u32, activation, slope.to_bits(), epsilon.to_bits()]
    }

    /// `None` for a kind of layer or activation that this release does not know.
    #[inline(never)]
    pub(crate) const fn from_record(record: &Record) -> Option<Self> {
        let [kind, size, activation, slope, epsilon] = *record;
        let size = u32::from_le_bytes(size) as usize;
        let activation = match u32::from_le_bytes(activation) {
            0 => Activation::Identity,
            1 => Activation::Relu,
            2 => Activation::Tanh,
            3 => Activation::Sigmoid,
            4 => Activation::Elu,
            5 => Activation::Silu,
            6 => Activation::Gelu,
            7 => Activation::GeluTanh,
            8 => Activation::LeakyRelu(f32::from_le_bytes(slope)),
            _ => return None,
        };
        Some(match u32::from_le_bytes(kind) {
            0 => Self::Dense { outputs: size, activation },
            1 => Self::Norm { affine: size != 0, epsilon: f32::from_le_bytes(epsilon), activation },
            2 => Self::Activate(activation),
            3 => Self::Gru { size },
            4 => Self::Lstm { size },
            _ => return None,
        })
    }
}
