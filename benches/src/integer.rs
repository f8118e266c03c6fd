//! One step of a quantised policy, beside the `f32` policy that it was made from.

use policy_kernels::Error;
use policy_kernels::linalg::Activation::{Identity, Relu, Silu, Tanh};
use policy_kernels::nn::{Layer, Network};
use policy_kernels::policy::{Head, Policy, Quantization};

use crate::data::{rng, uniform};
use crate::harness::{Bench, Rival};

pub fn run(bench: &mut Bench) {
    let dense = |widths: &[usize], activation| {
        widths.iter().map(|&width| Layer::dense(width, activation)).collect()
    };
    let networks: [(_, _, Vec<Layer>, _); 6] = [
        ("4-16-2 relu", 4, dense(&[16], Relu), 2),
        ("13-64-64-4 relu", 13, dense(&[64, 64], Relu), 4),
        ("13-64-64-4 tanh", 13, dense(&[64, 64], Tanh), 4),
        ("22-16-GRU16-4", 22, vec![Layer::dense(16, Relu), Layer::Gru { size: 16 }], 4),
        ("17-256-256-6 relu", 17, dense(&[256, 256], Relu), 6),
        ("48-512-256-128-12 silu", 48, dense(&[512, 256, 128], Silu), 12),
    ];
    for (name, inputs, mut layers, outputs) in networks {
        layers.push(Layer::dense(outputs, Identity));
        for bits in [8, 16] {
            let name = format!("integer policy {name}, {bits} bits");
            if bench.wants(&name) {
                row(bench, &name, Network::new(inputs, &layers), bits)
                    .expect("the policy can be quantised");
            }
        }
    }
}

/// Both take and give `f32`, so the integer policy's time includes its conversions.
fn row(bench: &mut Bench, name: &str, network: Network<'_>, bits: u32) -> Result<(), Error> {
    let mut weights = crate::data::Buffer::new(&vec![0.0; network.parameter_len()], true);
    network.initialize(&mut weights, &mut rng(0))?;
    let policy = Policy::new(network, &weights, Head::Plain, None)?;
    let observations = uniform::<f32>(100 * network.inputs, -2.0, 2.0, 1);
    let settings = Quantization { bits, ..Default::default() };
    let mut memory = vec![0.0; policy.quantize_memory_len(&settings)];
    let (small, _) = policy.quantize(&observations, &settings, &mut memory)?;

    let [ours, real] = [small, policy].map(|policy| {
        let [mut action, mut state, mut scratch] =
            [policy.action_len(), policy.state_len(), policy.scratch_len()]
                .map(|len| vec![0.0; len]);
        let observation = &observations[..network.inputs];
        move || policy.act_with_state(&mut action, observation, &mut state, &mut scratch)
    });
    bench.row(name, ours, || vec![Rival::peer("f32", real)]);
    Ok(())
}
