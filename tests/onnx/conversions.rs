use policy_kernels::formats::onnx::{self, Converted};
use policy_kernels::linalg::Activation::*;
use policy_kernels::nn::{Layer, Network};
use policy_kernels::policy::{Bounds, Continuous, Head, Policy};

use crate::support::{episode, model, numbers, recordings, with_policy, worst_error};

const TOLERANCE: f32 = 2e-5;

fn convert(name: &str) -> Converted {
    onnx::convert_file(model(name), None).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn layers(name: &str) -> Vec<Layer> {
    with_policy(&convert(name).bytes, |policy| policy.network().layers().collect())
}

#[test]
fn every_model_gives_the_actions_of_onnx_runtime() {
    let mut failures = Vec::new();
    for (name, recorded) in recordings() {
        let error = onnx::convert_file(model(&name), Some(&recorded.output)).map(|converted| {
            let found = with_policy(&converted.bytes, |p| episode(p, &recorded.observations));
            worst_error(&found, &numbers(&recorded.actions))
        });
        println!("{name}: {error:?}");
        if !error.as_ref().is_ok_and(|&error| error <= TOLERANCE) {
            failures.push((name, error));
        }
    }
    assert_eq!(failures, []);
}

#[test]
fn a_feed_forward_policy_comes_back_from_onnx_with_its_layers_and_actions() {
    for (name, recorded) in recordings() {
        let first = onnx::convert_file(model(&name), Some(&recorded.output)).unwrap();
        with_policy(&first.bytes, |policy| match onnx::export(policy) {
            Ok(exported) => with_policy(&onnx::convert(&exported, None).unwrap().bytes, |back| {
                assert_eq!(back.network(), policy.network(), "{name}");
                let found = episode(back, &recorded.observations);
                assert!(worst_error(&found, &numbers(&recorded.actions)) <= TOLERANCE, "{name}");
            }),
            Err(error) => {
                assert!(policy.state_len() > 0 && error.to_string().contains("recurrent"))
            }
        });
    }
}

#[test]
fn an_export_keeps_the_means_of_sac_and_every_step_of_the_head() {
    const NETWORK: Network = Network::new(1, &[Layer::dense(4, Identity)]);
    let weights = [1.0, -2.0, 7.0, 7.0, 0.1, 0.2, 7.0, 7.0];
    let head = Continuous::Squashed(Bounds::new(&[-1.0, 0.0], &[3.0, 0.5]).unwrap());
    let policy = Policy::new(NETWORK, &weights, Head::from(head), None).unwrap();
    let policy =
        policy.with_mean_limit(1.5).unwrap().with_rescale(&[2.0, -1.0], &[0.5, 4.0]).unwrap();
    let back = onnx::convert(&onnx::export(&policy).unwrap(), None).unwrap();
    let seen = "-3\n-0.2\n0.4\n3\n";
    let found = with_policy(&back.bytes, |back| episode(back, seen));
    assert!(worst_error(&found, &episode(&policy, seen)) <= TOLERANCE);
}

#[test]
fn activations_and_norms_are_single_layers_whether_fused_or_written_out() {
    for exporter in ["old", "new"] {
        let expected = [Silu, Gelu, GeluTanh, LeakyRelu(0.2), Elu, Sigmoid];
        assert_eq!(
            layers(&format!("activations_{exporter}")),
            expected.map(|a| Layer::dense(4, a))
        );
        let norms = layers(&format!("norms_{exporter}"));
        assert_eq!(
            norms[..3],
            [Layer::dense(6, Identity), Layer::norm(Relu), Layer::dense(5, Tanh)]
        );
        let lstm = Layer::Lstm { size: 5 };
        assert_eq!(layers(&format!("lstm_{exporter}")), [lstm, lstm, Layer::dense(2, Identity)]);
    }
}

#[test]
fn the_normaliser_stays_the_scaling() {
    for (name, clip) in [("skrl_old", 5.0), ("rl_games_new", 5.0), ("rsl_rl_gru", f32::INFINITY)] {
        with_policy(&convert(name).bytes, |policy| {
            for [mean, deviation, low, high] in policy.scaling().unwrap().columns() {
                assert!(mean != 0.0 && deviation != 1.0 && [low, high] == [-clip, clip], "{name}");
            }
        });
    }
}

#[test]
fn the_action_is_found_among_other_outputs() {
    for (name, output) in [
        ("sb3_ppo_old", "actions"),
        ("rl_games_old", "mu"),
        ("unity_continuous_old", "deterministic_continuous_actions"),
        ("unity_discrete_old", "deterministic_discrete_actions"),
    ] {
        assert_eq!(convert(name).output, output);
    }
    assert!(convert("unity_discrete_old").drops_action_masks);
}

#[test]
fn the_observation_is_the_inputs_in_the_order_that_the_model_declares() {
    assert_eq!(convert("joined_old").inputs, [("joints".into(), 6), ("command".into(), 2)]);
    assert_eq!(convert("lstm_old").inputs, [("obs".into(), 4)]);
}
