//! Policies as Rust source. `fixtures/policy_sources.in` is compiled in, and must be what is written now.

use std::fmt::Write;

use policy_kernels::Error;
use policy_kernels::learn::{Bounds, Continuous, Discrete, Policy};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Hidden, Mlp};
use policy_kernels::normalizer::{Config, Scaling, Statistics};

use super::support::{Number, assert_refused, narrow};

include!("../fixtures/policy_sources.in");

const NETWORK: Mlp = Mlp::new(2, Hidden::new(&[2], Activation::Tanh), 2);
const OBSERVATIONS: [[f64; 2]; 4] = [[0.0, 0.0], [1.0, -2.5], [-3.0, 0.4], [50.0, 7.0]];

fn weights<T: Number>() -> &'static [T] {
    let pi = core::f64::consts::PI;
    narrow(&[0.7, -1.0 / 3.0, 1e-30, 0.9, -0.0, 0.1, pi, -0.4, -1.2, 2.0, 0.2, 0.0]).leak()
}

fn scaling<T: Number>() -> Option<Scaling<'static, T>> {
    let [mean, variance] = [[1.0, -2.0], [4.0, 0.01]].map(|values| &*narrow(&values).leak());
    let [clip_observation, epsilon, count] = [1.5, 0.1, 9.0].map(T::from_f64);
    let config = Config { clip_observation, epsilon, ..Config::default() };
    Scaling::new(Statistics { mean, variance, count }, &config).unwrap()
}

#[test]
fn a_policy_written_as_source_compiles_and_acts_alike() -> Result<(), Error> {
    let mut text = String::new();
    macro_rules! case {
        ($module:ident, $policy:expr, $act:expr) => {
            let (source, compiled) = ($policy, $module::policy()?);
            let name = stringify!($module);
            writeln!(text, "mod {name} {{\n{}}}", source.rust_source()).unwrap();
            assert_eq!(format!("{compiled:?}"), format!("{source:?}"));
            for observation in OBSERVATIONS {
                let [expected, found] = [source, compiled].map(|policy| {
                    let scratch = &mut [0.0; $module::SCRATCH_LEN];
                    $act(policy, &narrow(&observation), scratch, &mut [0.0; $module::ACTIONS])
                });
                assert_eq!(found?, expected?);
            }
        };
    }
    fn act<T: Number>(
        policy: Policy<'_, T, Continuous<'_, T>>,
        observation: &[T],
        scratch: &mut [T],
        action: &mut [T],
    ) -> Result<Vec<T>, Error> {
        policy.act(action, observation, scratch).map(|()| action.to_vec())
    }
    let pick = |policy: Policy<'_, f32, Discrete>,
                seen: &[f32],
                scratch: &mut [f32],
                _: &mut [f32]| { policy.act(seen, scratch) };
    let squash = Continuous::Squashed(Bounds::new(&[-2.0_f32], &[0.5])?);
    let clip = Continuous::Clipped(Bounds::new(&[-2.0_f64, 0.0], &[2.0, 0.5])?);
    let squashing = |scaling| Policy::new(NETWORK, weights(), squash, scaling);

    case!(squashed, squashing(None)?, act);
    case!(squashed_scaled, squashing(scaling())?.with_mean_limit(f32::INFINITY)?, act);
    case!(clamped, squashing(None)?.with_mean_limit(0.5)?, act);
    case!(clamped_scaled, squashing(scaling())?.with_mean_limit(0.5)?, act);
    case!(clipped, Policy::new(NETWORK, weights(), clip, None)?, act);
    case!(clipped_scaled, Policy::new(NETWORK, weights(), clip, scaling())?, act);
    case!(discrete, Policy::new(NETWORK, weights(), Discrete, None)?, pick);
    case!(discrete_scaled, Policy::new(NETWORK, weights(), Discrete, scaling())?, pick);

    if text != include_str!("../fixtures/policy_sources.in") {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/policy_sources.in");
        std::fs::write(path, text).unwrap();
        panic!("the source has changed; if that is meant, copy {path} to tests/fixtures");
    }
    Ok(())
}

#[test]
fn source_spells_numbers_that_have_no_literal() {
    let network = Mlp::new(2, Hidden::new(&[], Activation::Relu), 1);
    let weights = [f64::NEG_INFINITY, f64::INFINITY, f64::NAN];
    let source = Policy::new(network, &weights, Discrete, None).unwrap().rust_source().to_string();
    assert!(source.contains("f64::NEG_INFINITY, f64::INFINITY, f64::NAN,"), "{source}");
}

#[test]
fn a_head_must_fit_the_outputs() {
    let network = Mlp::new(1, Hidden::new(&[], Activation::Relu), 4);
    let new = |head| Policy::new(network, &[0.0_f32; 8], head, None);
    for actions in 1..=5 {
        let bounds = Bounds::new(&[0.0; 5][..actions], &[1.0; 5][..actions]).unwrap();
        assert_eq!(new(Continuous::Clipped(bounds)).is_ok(), actions == 4);
        assert_eq!(new(Continuous::Squashed(bounds)).is_ok(), actions == 4 || actions == 2);
    }
    let bounds = |actions| Bounds::new(&[0.0; 5][..actions], &[1.0; 5][..actions]).unwrap();
    assert_refused("bounds", new(Continuous::Clipped(bounds(3))));
    for limit in [0.0, -1.0, f32::NAN] {
        assert_refused(
            "limit",
            new(Continuous::Clipped(bounds(4))).unwrap().with_mean_limit(limit),
        );
    }
}
