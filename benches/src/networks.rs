//! Dense layers and whole networks, in ordinary `Vec`s.

use std::any::type_name;

use policy_kernels::linalg::{Activation, Dense};
use policy_kernels::nn::{Hidden, Mlp};

use crate::data::{Number, rng, uniform};
use crate::harness::{Bench, Rival};
use crate::limits;
use crate::peers::products::{self, Product, Then};

pub fn run<T: Number>(bench: &mut Bench) {
    let layers = [
        [96, 64, 64],
        [256, 256, 256],
        [20, 37, 19],
        [100, 3, 64],
        [100, 64, 1],
        [1, 64, 64],
        [1, 256, 256],
        [128, 1000, 300],
    ];
    for [batch, inputs, outputs] in layers {
        layer::<T>(bench, batch, inputs, outputs);
    }
    let networks = [([3, 64, 64, 2], 100), ([17, 256, 256, 6], 256), ([11, 37, 19, 3], 20)];
    for (widths, batch) in networks {
        network::<T>(bench, widths, batch);
        network::<T>(bench, widths, 1);
    }
}

/// The products of a layer's forward pass, its weights' gradient, and its input's gradient.
fn products_of(batch: usize, inputs: usize, outputs: usize) -> [Product; 3] {
    [
        Product {
            rows: batch,
            depth: inputs,
            columns: outputs,
            transposed: [false, true],
            then: Then::BiasAndRelu,
        },
        Product {
            rows: outputs,
            depth: batch,
            columns: inputs,
            transposed: [true, false],
            then: Then::BiasGradient,
        },
        Product {
            rows: batch,
            depth: outputs,
            columns: inputs,
            transposed: [false, false],
            then: Then::ReluGradient,
        },
    ]
}

fn rivals<'a, T: Number>(products: &[Product]) -> Vec<Rival<'a>> {
    let flop: usize =
        products.iter().map(|product| 2 * product.rows * product.depth * product.columns).sum();
    let mut rivals = products::of::<T>(products);
    rivals.push(limits::arithmetic::<T>("peak", flop as f64));
    rivals
}

fn layer<T: Number>(bench: &mut Bench, batch: usize, inputs: usize, outputs: usize) {
    let name = |pass| format!("dense {pass} {} {batch}x{inputs}x{outputs}", type_name::<T>());
    let values = |len| uniform::<T>(len, -1.0, 1.0, len as u64);
    let (weights, bias, input, delta) = (
        values(outputs * inputs),
        values(outputs),
        values(batch * inputs),
        values(batch * outputs),
    );
    let (mut out, mut weights_grad, mut bias_grad, mut input_grad) =
        (delta.clone(), weights.clone(), bias.clone(), input.clone());
    let dense = Dense::new(&weights, &bias).expect("the lengths agree");
    let [forward, by_weights, by_input] = products_of(batch, inputs, outputs);

    bench.row(
        &name("forward"),
        || dense.forward(&mut out, &input, Activation::Relu),
        || rivals::<T>(&[forward]),
    );
    let backward = || {
        dense.parameter_gradient(&mut weights_grad, &mut bias_grad, &delta, &input)?;
        dense.delta_below(&mut input_grad, &delta, &input, Activation::Relu)
    };
    bench.row(&name("backward"), backward, || rivals::<T>(&[by_weights, by_input]));
}

fn network<T: Number>(bench: &mut Bench, widths: [usize; 4], batch: usize) {
    let name = |pass| {
        format!(
            "mlp {pass} {} {} batch {batch}",
            type_name::<T>(),
            widths.map(|width| width.to_string()).join("-")
        )
    };
    let mlp = Mlp::new(widths[0], Hidden::new(&widths[1..3], Activation::Relu), widths[3]);
    let zeros = |len| vec![T::zero(); len];
    let (mut parameters, mut gradient) = (zeros(mlp.parameter_len()), zeros(mlp.parameter_len()));
    let (mut activations, mut scratch) =
        (zeros(mlp.activation_len(batch)), zeros(mlp.scratch_len(batch)));
    let (input, output_grad) =
        (uniform(batch * mlp.inputs, -1.0, 1.0, 1), uniform(batch * mlp.outputs, -1.0, 1.0, 2));
    mlp.initialize(&mut parameters, &mut rng(0)).expect("the length is right");

    let [first, second, third] =
        [0, 1, 2].map(|layer| products_of(batch, widths[layer], widths[layer + 1]));
    let forward =
        || mlp.forward(&mut activations, &parameters, &input).map(|pass| pass.output()[0]);
    bench.row(&name("forward"), forward, || rivals::<T>(&[first[0], second[0], third[0]]));
    let pass = mlp.forward(&mut activations, &parameters, &input).expect("the lengths agree");
    let backward = || pass.backward(&mut gradient, &output_grad, &mut scratch);
    bench.row(&name("backward"), backward, || {
        rivals::<T>(&[third[1], third[2], second[1], second[2], first[1]])
    });
}
