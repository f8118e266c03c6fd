//! Activations by name, for languages that choose with strings.

use policy_kernels::Error;
use policy_kernels::linalg::Activation;

use crate::unsuitable;

/// The activation of this name. `leaky_relu` has PyTorch's slope of 0.01.
pub fn activation_named(name: &str) -> Result<Activation, Error> {
    Ok(match name {
        "identity" => Activation::Identity,
        "relu" => Activation::Relu,
        "tanh" => Activation::Tanh,
        "sigmoid" => Activation::Sigmoid,
        "elu" => Activation::Elu,
        "silu" => Activation::Silu,
        "gelu" => Activation::Gelu,
        "gelu_tanh" => Activation::GeluTanh,
        "leaky_relu" => Activation::LeakyRelu(0.01),
        _ => {
            let reason =
                "expected identity, relu, tanh, sigmoid, elu, silu, gelu, gelu_tanh or leaky_relu";
            return Err(unsuitable("activation", reason));
        }
    })
}
