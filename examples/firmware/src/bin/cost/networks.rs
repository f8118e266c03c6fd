//! Dense layers and whole policies.
//!
//! After a ReLU, about half of a layer's inputs and deltas are zero, and the kernels skip those. So
//! each row has a twin with no zeros, which is its worst case.

use core::hint::black_box;

use firmware::measure;
use policy_kernels::linalg::Activation::{Identity, Relu};
use policy_kernels::linalg::Dense;
use policy_kernels::nn::{Hidden, Layer, Mlp, Network};
use policy_kernels::policy::{Head, Policy};
use policy_kernels::{Error, math, random};

use crate::Bench;

pub fn dense(bench: &mut Bench) -> Result<(), Error> {
    let [weights, weights_grad, bias, bias_grad, input, delta, out] =
        [4096, 4096, 64, 64, 2048, 2048, 2048].map(|len| bench.values(len));
    let layer = Dense::new(weights, bias)?;
    for case in ["_no_zeros", ""] {
        measure(format_args!("dense_32x64x64{case}"), || layer.forward(out, input, Relu))?;
        measure(format_args!("dense_1x64x64{case}"), || {
            layer.forward(&mut out[..64], &input[..64], Relu)
        })?;
        measure(format_args!("dense_parameter_gradient_32x64x64{case}"), || {
            layer.parameter_gradient(weights_grad, bias_grad, delta, input)
        })?;
        measure(format_args!("dense_input_gradient_32x64x64{case}"), || {
            layer.delta_below(out, delta, input, Relu)
        })?;
        math::relu_in_place(input);
        layer.forward(out, input, Relu)?;
        math::relu_backward_in_place(delta, out)?;
    }
    Ok(())
}

pub fn policies(bench: &mut Bench) -> Result<(), Error> {
    const RECURRENT: &[Layer] =
        &[Layer::dense(16, Relu), Layer::Gru { size: 16 }, Layer::dense(4, Identity)];
    policy(bench, "inference_13_64_64_4", Mlp::new(13, Hidden::new(&[64, 64], Relu), 4).into())?;
    policy(bench, "gru_22_16_16_4", Network::new(22, RECURRENT))
}

fn policy(bench: &mut Bench, name: &str, network: Network) -> Result<(), Error> {
    let network = black_box(network);
    let [parameters, observation, action, state, scratch] =
        [network.parameter_len(), network.inputs, 4, network.state_len(), network.acting_len()]
            .map(|len| bench.values(len));
    network.initialize(parameters, &mut bench.rng)?;
    state.fill(0.0);
    while !is_typical(network, parameters, observation, scratch)? {
        observation.fill_with(|| random::uniform(-2.0, 2.0, &mut bench.rng));
    }
    for case in ["", "_no_zeros"] {
        let policy = Policy::new(network, parameters, Head::Plain, None)?;
        let mut step = || policy.act_with_state(action, observation, state, scratch);
        // The first step fills the recurrent state.
        step()?;
        measure(format_args!("{name}{case}"), step)?;
        // With positive inputs and weights, every ReLU passes its sum.
        parameters.iter_mut().chain(&mut *observation).for_each(|value| *value = value.abs());
    }
    Ok(())
}

/// Whether just half of the first layer's outputs are zero. One observation then stands for many.
fn is_typical(
    network: Network,
    parameters: &[f32],
    observation: &[f32],
    scratch: &mut [f32],
) -> Result<bool, Error> {
    let first = [network.layers().next().expect("a network has a layer")];
    let first = Network::new(network.inputs, &first);
    let outputs =
        first.step(scratch, &parameters[..first.parameter_len()], observation, &mut [])?;
    Ok(2 * outputs.iter().filter(|&&output| output == 0.0).count() == outputs.len())
}
