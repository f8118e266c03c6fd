//! Activations by number. They are plain integers, since C lets an enum hold any value.

use policy_kernels::Error;
use policy_kernels::linalg::Activation;

use crate::pointers::unsuitable;

/// One of the constants from `PK_RELU` to `PK_LEAKY_RELU`.
pub type pk_activation = u32;
/// `max(x, 0)`. A struct of zeros has this one.
pub const PK_RELU: pk_activation = 0;
/// The hyperbolic tangent.
pub const PK_TANH: pk_activation = 1;
/// The logistic function.
pub const PK_SIGMOID: pk_activation = 2;
/// No activation.
pub const PK_IDENTITY: pk_activation = 3;
/// ELU. This and those below need `POLICY_KERNELS_ACTIVATIONS`.
pub const PK_ELU: pk_activation = 4;
/// SiLU, also called swish.
pub const PK_SILU: pk_activation = 5;
/// GELU.
pub const PK_GELU: pk_activation = 6;
/// GELU's approximation by tanh.
pub const PK_GELU_TANH: pk_activation = 7;
/// Leaky ReLU, with PyTorch's slope of 0.01.
pub const PK_LEAKY_RELU: pk_activation = 8;

pub(crate) fn activation(number: pk_activation) -> Result<Activation, Error> {
    Ok(match number {
        PK_RELU => Activation::Relu,
        PK_TANH => Activation::Tanh,
        PK_SIGMOID => Activation::Sigmoid,
        PK_IDENTITY => Activation::Identity,
        PK_ELU => Activation::Elu,
        PK_SILU => Activation::Silu,
        PK_GELU => Activation::Gelu,
        PK_GELU_TANH => Activation::GeluTanh,
        PK_LEAKY_RELU => Activation::LeakyRelu(0.01),
        _ => return Err(unsuitable("activation", "expected a constant such as PK_RELU")),
    })
}
