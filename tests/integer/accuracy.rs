use policy_kernels::linalg::Activation::{self, *};
use policy_kernels::nn::Layer;
use policy_kernels::normalizer::Scaling;
use policy_kernels::policy::{Bounds, Continuous, Head, Policy, Quantization};

use crate::{BYTES, HALVES, episode, network, noise, plain, quantize, relative_error};

const ACTIVATIONS: [Activation; 9] =
    [Identity, Relu, Tanh, Sigmoid, Elu, Silu, Gelu, GeluTanh, LeakyRelu(0.1)];
const MLP: [Layer; 3] = [Layer::dense(21, Relu), Layer::dense(19, Tanh), Layer::dense(6, Identity)];

/// Calibrates on `seen`, and requires close actions on `fresh` at both widths.
#[track_caller]
fn assert_close(policy: &Policy<'static, f32>, seen: &[f32], fresh: &[f32]) {
    for (settings, bound) in [(BYTES, 0.02), (HALVES, 0.003)] {
        let (small, _) = quantize(policy, seen, settings).unwrap();
        let error = relative_error(&episode(&small, fresh), &episode(policy, fresh));
        assert!(error <= bound, "{error} at {} bits for {:?}", settings.bits, policy.network());
    }
}

#[test]
fn every_activation_serves_in_every_place() {
    for activation in ACTIVATIONS {
        let (dense, alone) =
            (|outputs| Layer::dense(outputs, activation), Layer::Activate(activation));
        for layers in [
            &[dense(33), dense(12), Layer::dense(3, Identity)][..],
            &[dense(9)],
            &[alone, Layer::dense(17, Identity), alone],
            &[dense(10), Layer::Gru { size: 11 }, alone, Layer::Gru { size: 16 }, dense(5)],
        ] {
            assert_close(&plain(5, layers), &noise(200, 5, 0), &noise(200, 5, 1));
        }
    }
}

#[test]
fn a_layer_may_be_wider_than_a_group_of_covariances() {
    let policy = plain(5, &[Layer::dense(600, Elu), Layer::dense(9, Identity)]);
    let (small, _) = quantize(&policy, &noise(100, 5, 0), BYTES).unwrap();
    let fresh = noise(50, 5, 1);
    assert!(relative_error(&episode(&small, &fresh), &episode(&policy, &fresh)) < 0.01);
}

#[test]
fn every_continuous_head_keeps_its_bounds_and_its_rescale() {
    let (seen, fresh) = (noise(200, 5, 0), noise(200, 5, 1));
    let bounds = Bounds::new(&[-0.3, 0.1, -7.0], &[0.3, 0.1, 0.2]).unwrap();
    let open = Bounds::new(&[f32::NEG_INFINITY; 3], &[0.1, f32::INFINITY, 0.0]).unwrap();
    let heads =
        [Continuous::Squashed(bounds), Continuous::Clipped(bounds), Continuous::Clipped(open)];
    let lasts = [Layer::dense(3, Identity), Layer::dense(3, Elu), Layer::Gru { size: 3 }];
    let sac = (heads[0].into(), Layer::dense(6, Identity));
    let pairs = heads.map(Head::from).into_iter().chain([Head::Plain]);
    for (head, last) in pairs.flat_map(|head| lasts.map(|last| (head, last))).chain([sac]) {
        let (network, weights) = network(5, &[Layer::dense(16, Relu), last]);
        let policy = Policy::new(network, weights, head, None).unwrap();
        let limited = policy.with_mean_limit(0.4).unwrap();
        let rescaled = limited.with_rescale(&[-3.0, 0.0, 2.0], &[1.0, 0.5, 0.0]).unwrap();
        [policy, limited, rescaled].iter().for_each(|policy| assert_close(policy, &seen, &fresh));

        let Head::Continuous(head) = head else { continue };
        let wild: Vec<_> = fresh.iter().map(|value| value * 1e6).collect();
        let actions = episode(&quantize(&policy, &seen, BYTES).unwrap().0, &wild);
        for index in [0, 2] {
            let range = head.bounds().low()[index]..=head.bounds().high()[index];
            assert!(actions.iter().skip(index).step_by(3).all(|value| range.contains(value)));
        }
    }
}

#[test]
fn each_action_keeps_its_precision_whatever_its_size() {
    let scales = &[1e-7, 1e-3, 1.0, 1e3, 1e6, -1e12];
    let policy = plain(5, &MLP).with_rescale(scales, &[0.0; 6]).unwrap();
    let (small, fresh) =
        (quantize(&policy, &noise(200, 5, 0), HALVES).unwrap().0, noise(200, 5, 1));
    for index in 0..6 {
        let [found, expected] = [small, policy].map(|policy| {
            episode(&policy, &fresh).into_iter().skip(index).step_by(6).collect::<Vec<_>>()
        });
        assert!(relative_error(&found, &expected) < 0.003, "{index}");
    }
}

#[test]
fn a_discrete_head_sees_small_gaps_between_large_outputs() {
    let (network, weights) = network::<f32>(5, &MLP);
    weights.iter_mut().rev().take(6).for_each(|bias| *bias += 1_000.0);
    let policy = Policy::new(network, weights, Head::Discrete, None).unwrap();
    let (small, fresh) =
        (quantize(&policy, &noise(200, 5, 0), BYTES).unwrap().0, noise(1_000, 5, 1));
    let (found, expected) = (episode(&small, &fresh), episode(&policy, &fresh));
    assert!((0..6).filter(|&index| expected.contains(&(index as f32))).count() > 3);
    assert!(found.iter().zip(&expected).filter(|(a, b)| a != b).count() <= 15);
}

#[test]
fn offsets_and_sizes_of_channels_cost_no_precision() {
    let (means, deviations) = (&[101_325.0, 0.0, -3e9, 1.0, 0.0], &[20.0, 1e-9, 1e7, -0.01, 300.0]);
    let raw = |seed| -> Vec<f32> {
        let columns = means.iter().zip(deviations).cycle();
        noise(200, 5, seed).iter().zip(columns).map(|(x, (mean, size))| mean + x * size).collect()
    };
    let (network, weights) = network::<f32>(5, &MLP);
    let scaling =
        Scaling::fixed(means, deviations, &[-1.5; 5], &[1.0, 1.0, f32::INFINITY, 9.0, 0.5]);
    let scaled = Policy::new(network, weights.to_vec().leak(), Head::Plain, scaling.ok()).unwrap();
    assert_close(&scaled, &raw(0), &raw(1));

    // The same channels, with the scaling in the first layer's weights.
    let (rows, biases) = weights.split_at_mut(21 * 5);
    for (row, bias) in rows.chunks_mut(5).zip(biases) {
        for (weight, (mean, deviation)) in row.iter_mut().zip(means.iter().zip(deviations)) {
            *weight /= deviation;
            *bias -= *weight * mean;
        }
    }
    assert_close(&Policy::new(network, weights, Head::Plain, None).unwrap(), &raw(0), &raw(1));
}

#[test]
fn a_channel_that_was_constant_still_counts() {
    let mut seen = noise(200, 5, 0);
    seen.chunks_mut(5).for_each(|row| (row[1], row[4]) = (0.0, 1.5));
    assert_close(&plain(5, &MLP), &seen, &noise(200, 5, 1));
}

#[test]
fn a_scaling_may_freeze_or_hide_a_channel() {
    let (network, weights) = network(5, &MLP);
    let deviations = &[1.0, 1e-20, f32::INFINITY, 1.0, 1.0];
    let scaling = Scaling::fixed(
        &[0.0, 1.0, 0.0, 0.0, 0.0],
        deviations,
        &[-5.0, -5.0, -5.0, 0.5, 3.0],
        &[5.0, 5.0, 5.0, 0.5, 4.0],
    );
    let policy = Policy::new(network, weights, Head::Plain, scaling.ok()).unwrap();
    let [mut seen, mut fresh] = [0, 1].map(|seed| noise(200, 5, seed));
    seen.chunks_mut(5).chain(fresh.chunks_mut(5)).for_each(|row| row[1] = 1.0);
    assert_close(&policy, &seen, &fresh);
}

#[test]
fn values_beyond_calibration_are_right_within_the_headroom_and_then_saturate() {
    let narrow: Vec<_> = noise(200, 5, 0).iter().map(|value| value / 5.0).collect();
    assert_close(&plain(5, &MLP), &narrow, &noise(200, 5, 1));

    let line = Policy::new(
        plain(1, &[Layer::dense(1, Identity)]).network(),
        &[3.0, 0.0],
        Head::Plain,
        None,
    );
    let (small, _) = quantize(&line.unwrap(), &noise(200, 1, 0), BYTES).unwrap();
    let rising = [-1e15, -1e9, -40_000.0, -100.0, -10.0, 0.0, 10.0, 100.0, 40_000.0, 1e9, 1e15];
    let actions = episode(&small, &rising);
    assert!(actions.is_sorted() && actions[0] < -40.0 && actions[10] > 40.0, "{actions:?}");
}

#[test]
fn the_report_is_of_the_last_quarter() {
    let policy = plain(5, &[Layer::Gru { size: 9 }, Layer::dense(6, Identity)]);
    let mut observations = noise(200, 5, 0);
    let (small, accuracy) = quantize(&policy, &observations, BYTES).unwrap();
    let [found, expected] =
        [small, policy].map(|policy| episode(&policy, &observations).split_off(150 * 6));
    assert_eq!((accuracy.calibrated, accuracy.tested), (150, 50));
    assert!((f64::from(accuracy.error) / relative_error(&found, &expected) - 1.0).abs() < 1e-4);
    let largest = found.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!((accuracy.largest / largest - 1.0).abs() < 1e-4);

    // What comes last changes the report, and not the policy.
    observations[150 * 5..].iter_mut().for_each(|value| *value *= 100.0);
    let (same, worse) =
        quantize(&policy, &observations, Quantization { tolerance: 9.0, ..BYTES }).unwrap();
    assert!(crate::file_of(&same) == crate::file_of(&small) && worse.error > 10.0 * accuracy.error);
}

#[test]
fn a_policy_in_f64_is_quantised_too() {
    let (network, weights) = network::<f64>(5, &MLP);
    let policy = Policy::new(network, weights, Head::Plain, None).unwrap();
    let [seen, fresh] = [0, 1].map(|seed| crate::support::widen(&noise(200, 5, seed)));
    let (small, _) = quantize(&policy, &seen, HALVES).unwrap();
    assert!(relative_error(&episode(&small, &fresh), &episode(&policy, &fresh)) < 0.003);
}
