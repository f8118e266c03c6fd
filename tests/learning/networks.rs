//! Network shapes, initialisation and random draws.

use crate::support::{Number, assert_close, assert_refused, rng};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Categorical, Hidden, Mlp};
use policy_kernels::random;

#[test]
fn parameters_are_in_pytorch_order() {
    let mlp = Mlp::new(2, Hidden::new(&[2], Activation::Relu), 1);
    let parameters = [1.0_f32, 2.0, -3.0, -4.0, 0.5, 0.25, 10.0, 100.0, 7.0];
    let mut activations = [0.0; 6];
    let pass = mlp.forward(&mut activations, &parameters, &[1.0, 1.0, -1.0, 0.0]).unwrap();
    assert_eq!(pass.output(), [42.0, 332.0]);
}

#[test]
fn initial_weights_fill_pytorchs_range() {
    let mlp = Mlp::new(16, Hidden::new(&[400], Activation::Relu), 100);
    let mut parameters = vec![0.0_f64; mlp.parameter_len()];
    mlp.initialize(&mut parameters, &mut rng(0)).unwrap();
    let (first, second) = parameters.split_at(17 * 400);
    for (layer, bound) in [(first, 0.25), (second, 0.05)] {
        let scaled = || layer.iter().map(|weight| weight / bound);
        let variance = scaled().map(|x| x * x).sum::<f64>() / layer.len() as f64;
        assert!(scaled().all(|x| x.abs() <= 1.0));
        assert_close(
            &[scaled().fold(0.0, f64::min), scaled().fold(0.0, f64::max), variance],
            &[-1.0, 1.0, 1.0 / 3.0],
            0.01,
        );
    }
}

#[test]
fn bad_shapes_and_lengths_are_refused() {
    let hidden = Hidden::new(&[4], Activation::Tanh);
    let (mlp, parameters) = (Mlp::new(2, hidden, 1), [0.0_f32; 17]);
    let (mut activations, mut gradient) = ([0.0; 5], [0.0; 17]);
    assert_refused("parameters", mlp.forward(&mut activations, &parameters[1..], &[0.0; 2]));
    assert_refused("input", mlp.forward(&mut activations, &parameters, &[0.0; 3]));
    assert_refused("activations", mlp.forward(&mut activations, &parameters, &[0.0; 4]));
    let pass = mlp.forward(&mut activations, &parameters, &[0.0; 2]).unwrap();
    assert_refused("gradient", pass.backward(&mut gradient[1..], &[1.0], &mut [0.0; 4]));
    assert_refused("output_grad", pass.backward(&mut gradient, &[1.0; 2], &mut [0.0; 4]));
    assert_refused("scratch", pass.backward(&mut gradient, &[1.0], &mut [0.0; 3]));
    assert_refused("input_grad", pass.input_gradient(&mut gradient, &[1.0], &mut [0.0; 4]));
    assert_eq!(gradient, [0.0; 17]);

    let mut initialize = |mlp: Mlp| mlp.initialize(&mut gradient, &mut rng(0));
    assert_refused("inputs", initialize(Mlp::new(0, hidden, 1)));
    assert_refused("widths", initialize(Mlp::new(2, Hidden { widths: &[0], ..hidden }, 1)));
    assert_refused("frozen", initialize(Mlp::new(2, hidden.freeze(2), 1)));
    assert_refused("parameters", initialize(Mlp::new(usize::MAX, hidden, usize::MAX)));
}

fn normal_draws_have_the_normal_moments<T: Number>(len: usize) {
    let (mut rng, mut all) = (rng(0), vec![T::from_f64(f64::NAN); 200_000 / len * len]);
    all.chunks_mut(len).for_each(|out| random::fill_normal(out, &mut rng));
    let mean = |term: &dyn Fn(f64) -> f64| {
        all.iter().map(|&x| term(x.into())).sum::<f64>() / all.len() as f64
    };
    let found =
        [mean(&|x| x), mean(&|x| x * x), mean(&|x| x.powi(4)), mean(&|x| f64::from(x > 1.0))];
    assert_close(&found, &[0.0, 1.0, 3.0, 0.158_655], 0.015);
}

#[test]
fn normal_draws_are_normal_at_odd_and_even_lengths() {
    for len in [1, 2, 7, 100] {
        normal_draws_have_the_normal_moments::<f32>(len);
        normal_draws_have_the_normal_moments::<f64>(len);
    }
}

#[test]
fn a_masked_action_adds_no_entropy_to_a_wide_row() {
    let (mut logits, mut memory, mut entropy) = ([2.0_f32; 41], [0.0; 82], [0.0]);
    logits[7] = f32::NEG_INFINITY;
    Categorical::new(&mut memory, &logits, 41).unwrap().entropies(&mut entropy).unwrap();
    assert_close(&entropy, &[40_f64.ln()], 1e-6);
}

#[test]
fn a_masked_action_is_never_drawn() {
    let (mut memory, mut entropy, mut rng) = ([0.0_f32; 8], [0.0], rng(0));
    let even = Categorical::new(&mut memory, &[1.0, f32::NEG_INFINITY, 1.0], 3).unwrap();
    even.entropies(&mut entropy).unwrap();
    assert_close(&entropy, &[std::f64::consts::LN_2], 1e-7);
    assert_refused("row", even.sample(1, &mut rng));

    let (uneven, mut counts) = (
        Categorical::new(&mut memory, &[0.0, f32::NEG_INFINITY, 3_f32.ln(), f32::NEG_INFINITY], 4)
            .unwrap(),
        [0.0; 4],
    );
    (0..20_000).for_each(|_| counts[uneven.sample(0, &mut rng).unwrap()] += 1.0 / 20_000.0);
    assert_close(&counts, &[0.25, 0.0, 0.75, 0.0], 0.01);
    assert_eq!((counts[1], counts[3]), (0.0, 0.0));
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_refused("logits", Categorical::new(&mut memory, &[bad; 2], 2));
    }
}
