//! Dense layers against triple loops, at shapes that reach every tile and every edge.

use super::support::*;
use crate::linalg::{Activation, Dense};

test_everywhere!(
    small_shapes_match_loops,
    large_shapes_match_loops,
    a_batch_in_parts_gives_the_weights_the_same_bits,
    special_values_stay_in_their_row,
    bad_arguments_are_refused
);

type Functions = (Activation, fn(f64) -> f64, fn(f64) -> f64);

/// Each activation, and its slope in terms of its output.
const ACTIVATIONS: [Functions; 6] = [
    (Activation::Relu, |x| x.max(0.0), |y| f64::from(y > 0.0)),
    (Activation::Identity, |x| x, |_| 1.0),
    (Activation::Tanh, f64::tanh, |y| 1.0 - y * y),
    (Activation::Sigmoid, sigmoid, |y| y * (1.0 - y)),
    (Activation::Elu, elu, |y| y.min(0.0) + 1.0),
    (Activation::LeakyRelu(0.25), |x| x.max(0.25 * x), |y| if y > 0.0 { 1.0 } else { 0.25 }),
];

fn table(rows: usize, columns: usize, cell: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..rows * columns).map(|at| cell(at / columns, at % columns)).collect()
}

fn check<T: Real>([batch, inputs, outputs]: [usize; 3], rng: &mut Random) {
    let (activation, function, slope) = ACTIVATIONS[rng.random_range(0..8) % 6];
    let mut buffer =
        |len| Guarded::new(&uniform::<T>(len, 1.0, rng), PLACES[rng.random_range(0..4)]);
    let lens = [outputs * inputs, outputs, batch * inputs, batch * outputs];
    let [weights, bias, input, delta] = lens.map(&mut buffer);
    let [mut weights_grad, mut bias_grad, mut input_grad, mut out] = lens.map(&mut buffer);
    let [w, b, x, d] = [&weights, &bias, &input, &delta].map(|values| widen(values));
    let layer = Dense::new(&weights, &bias).unwrap();
    assert_eq!((layer.inputs(), layer.outputs()), (inputs, outputs));

    layer.forward(&mut out, &input, activation).unwrap();
    let sum = |row, o: usize| {
        b[o] + (0..inputs).map(|i| x[row * inputs + i] * w[o * inputs + i]).sum::<f64>()
    };
    assert_close(
        &out,
        &table(batch, outputs, |row, o| function(sum(row, o))),
        4.0 + inputs as f64 / 2.0,
    );

    layer.parameter_gradient(&mut weights_grad, &mut bias_grad, &delta, &input).unwrap();
    let by_weight = |o, i| (0..batch).map(|row| d[row * outputs + o] * x[row * inputs + i]).sum();
    let by_bias = |_, o| (0..batch).map(|row| d[row * outputs + o]).sum();
    assert_close(&weights_grad, &table(outputs, inputs, by_weight), 4.0 + batch as f64 / 2.0);
    assert_close(&bias_grad, &table(1, outputs, by_bias), 4.0 + batch as f64 / 2.0);

    // Adding to other values shows a tile that overlaps its neighbour, or that overwrites.
    weights_grad.copy_from_slice(&weights);
    bias_grad.copy_from_slice(&bias);
    layer.add_parameter_gradient(&mut weights_grad, &mut bias_grad, &delta, &input).unwrap();
    let added = table(outputs, inputs, |o, i| w[o * inputs + i] + by_weight(o, i));
    assert_close(&weights_grad, &added, 4.0 + batch as f64 / 2.0);
    assert_close(
        &bias_grad,
        &table(1, outputs, |row, o| b[o] + by_bias(row, o)),
        4.0 + batch as f64 / 2.0,
    );

    let by_input =
        |row, i| (0..outputs).map(|o| d[row * outputs + o] * w[o * inputs + i]).sum::<f64>();
    layer.input_gradient(&mut input_grad, &delta).unwrap();
    assert_close(&input_grad, &table(batch, inputs, by_input), 4.0 + outputs as f64 / 2.0);
    layer.delta_below(&mut input_grad, &delta, &input, activation).unwrap();
    let below = table(batch, inputs, |row, i| by_input(row, i) * slope(x[row * inputs + i]));
    assert_close(&input_grad, &below, 8.0 + outputs as f64);
}

fn small_shapes_match_loops<T: Real>() {
    let (mut rng, sizes) = (rng(5), [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 25, 33]);
    for batch in [0, 1, 2, 3, 4, 7, 15, 26] {
        for inputs in sizes {
            sizes.into_iter().for_each(|outputs| check::<T>([batch, inputs, outputs], &mut rng));
        }
    }
    for size in 1..=140 {
        for shape in [[size, 19, 21], [9, size, 18], [9, 18, size], [1, size, 141 - size]] {
            check::<T>(shape, &mut rng);
        }
    }
}

fn large_shapes_match_loops<T: Real>() {
    let shapes = [
        [96, 64, 64],
        [100, 3, 64],
        [100, 64, 1],
        [30, 600, 37],
        [300, 40, 35],
        [26, 35, 520],
        [9, 3, 259],
        [3, 3, 1_500],
        [1, 300, 200],
        [2, 137, 83],
        [1, 1_500, 9],
        [91, 152, 1],
        [77, 141, 2],
        [85, 2, 140],
        [2, 500, 5],
        [90, 150, 5],
        [70, 17, 263],
        [130, 33, 150],
        [64, 9, 257],
        [3, 512, 70],
        [14, 1_024, 65],
    ];
    (3..=20).for_each(|batch| check::<T>([batch, 70, 37], &mut rng(7)));
    shapes.into_iter().for_each(|shape| check::<T>(shape, &mut rng(6)));
}

fn a_batch_in_parts_gives_the_weights_the_same_bits<T: Real>() {
    for [batch, inputs, outputs] in [[40, 3, 64], [40, 67, 35], [9, 20, 1]] {
        let [weights, bias, input, delta] =
            [outputs * inputs, outputs, batch * inputs, batch * outputs]
                .map(|len| uniform::<T>(len, 1.0, &mut rng(len as u64)));
        let layer = Dense::new(&weights, &bias).unwrap();
        let (mut whole, mut parts, mut by_bias) =
            (weights.clone(), vec![T::ZERO; weights.len()], bias.clone());
        layer.parameter_gradient(&mut whole, &mut by_bias, &delta, &input).unwrap();
        for (delta, input) in delta.chunks(7 * outputs).zip(input.chunks(7 * inputs)) {
            layer.add_parameter_gradient(&mut parts, &mut by_bias, delta, input).unwrap();
        }
        assert_eq!(bits(&parts), bits(&whole));
    }
}

fn special_values_stay_in_their_row<T: Real>() {
    for [batch, inputs, outputs] in [[2, 3, 2], [9, 11, 1], [9, 11, 20]] {
        let (weights, bias) = (vec![T::ONE; inputs * outputs], vec![T::ZERO; outputs]);
        let (mut input, mut out) = (vec![T::ONE; batch * inputs], vec![T::ZERO; batch * outputs]);
        input[inputs] = T::of(NAN);
        Dense::new(&weights, &bias).unwrap().forward(&mut out, &input, Activation::Relu).unwrap();
        assert_close(
            &out,
            &table(batch, outputs, |row, _| if row == 1 { NAN } else { inputs as f64 }),
            0.0,
        );
    }
}

fn bad_arguments_are_refused<T: Real>() {
    let ones = [T::ONE; 8];
    assert_refused::<T, _>("bias", 0, |_| Dense::new(&ones, &[]));
    assert_refused::<T, _>("weights", 0, |_| Dense::new(&[], &ones));
    assert_refused::<T, _>("weights", 0, |_| Dense::new(&ones, &ones[..3]));
    let layer = Dense::new(&ones[..6], &ones[..2]).unwrap();
    assert_refused("input", 2, |out| layer.forward(out, &ones[..4], Activation::Tanh));
    assert_refused("out", 3, |out| layer.forward(out, &ones[..3], Activation::Tanh));
    assert_refused("delta", 3, |out| layer.input_gradient(out, &ones[..3]));
    assert_refused("input", 3, |out| {
        layer.delta_below(out, &ones[..2], &ones[..4], Activation::Tanh)
    });
    assert_refused("bias_grad", 6, |out| {
        layer.parameter_gradient(out, &mut [], &ones[..2], &ones[..3])
    });
    assert_refused("weights_grad", 2, |out| {
        layer.parameter_gradient(&mut [], out, &ones[..2], &ones[..3])
    });
    assert_refused("input", 6, |out| {
        layer.parameter_gradient(out, &mut [T::ONE; 2], &ones[..2], &ones[..6])
    });
    assert_refused("y", 2, |out| Activation::Identity.backward(out, &ones));
    assert_refused("input", 6, |out| {
        layer.add_parameter_gradient(out, &mut [T::ONE; 2], &ones[..2], &ones[..6])
    });
    for leaky in [-0.1, 1.5, f32::NAN].map(Activation::LeakyRelu) {
        assert_refused("slope", 2, |out| layer.forward(out, &ones[..3], leaky));
        assert_refused("slope", 3, |out| layer.delta_below(out, &ones[..2], &ones[..3], leaky));
        assert_refused("slope", 2, |out| leaky.backward(out, &ones[..2]));
    }
    for activation in [Activation::Silu, Activation::Gelu, Activation::GeluTanh] {
        let mut out = [T::ZERO; 3];
        let refusal = layer.delta_below(&mut out, &ones[..2], &ones[..3], activation);
        assert!(matches!(refusal, Err(Error::Unsuitable { argument: "activation", .. })));
        assert_eq!(out, [T::ZERO; 3]);
    }
}

#[test]
fn an_activation_equals_only_itself() {
    use Activation::*;
    let all = [Identity, Relu, Gelu, GeluTanh, LeakyRelu(0.1), LeakyRelu(0.2), LeakyRelu(f32::NAN)];
    for (i, a) in all.iter().enumerate() {
        all.iter().enumerate().for_each(|(j, b)| assert_eq!(a == b, i == j));
    }
}
