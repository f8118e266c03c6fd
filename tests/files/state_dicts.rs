//! Files that PyTorch and Stable-Baselines3 wrote, with the actions that they gave.

use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Hidden, Sequential};
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::safetensors::{Document, Error, File};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, serialize};

use super::support::agents::{Agent, KINDS, agent, bounds};
use super::support::{Number, assert_close, fixture, numbers, widen};
use super::{assert_says, bytes_of, read, tensors};

fn algorithm(kind: &str) -> Algorithm {
    [Algorithm::Sac, Algorithm::Td3, Algorithm::Dqn, Algorithm::Ppo]
        .into_iter()
        .find(|algorithm| kind.starts_with(algorithm.name()))
        .unwrap()
}

pub fn open<T: Number>(
    kind: &str,
    bytes: &'static [u8],
    normalization: Normalization<'static, T>,
) -> Result<&'static StateDict<'static, T>, Error> {
    let algorithm = algorithm(kind);
    Ok(Box::leak(Box::new(StateDict::new(
        File::parse(bytes)?,
        algorithm,
        algorithm.sb3_activation(),
        normalization,
    )?)))
}

pub fn recorded(kind: &str) -> &'static [u8] {
    read(&format!("{kind}.safetensors"))
}

pub fn learner<T: Number>(kind: &str, saved: &'static StateDict<'static, T>) -> Box<dyn Agent<T>> {
    let mut agent = agent(kind, saved.shape(4).unwrap(), None, 0);
    saved.load(agent.model()).unwrap();
    agent
}

/// The action of the actor alone, with no learner.
pub fn act<T: Number>(saved: &StateDict<'_, T>, observation: &[T]) -> Result<Vec<f64>, Error> {
    let (mut weights, mut scratch) = (
        vec![T::zero(); saved.actor().parameter_len()],
        vec![T::zero(); saved.actor().acting_len()],
    );
    if saved.is_discrete() {
        return Ok(vec![
            saved.discrete_policy(&mut weights)?.act(observation, &mut scratch)? as f64
        ]);
    }
    let mut action = [T::zero(); 2];
    saved.policy(&mut weights, bounds())?.act(&mut action, observation, &mut scratch)?;
    Ok(widen(&action))
}

/// A recorded file with one tensor removed, or added or replaced by `values`.
pub fn edited(kind: &str, name: &str, values: Option<(&[usize], f32)>) -> &'static [u8] {
    let mut all = tensors(recorded(kind));
    all.remove(name);
    if let Some((shape, value)) = values {
        let bytes = value.to_le_bytes().repeat(shape.iter().product()).leak();
        all.insert(name.into(), TensorView::new(Dtype::F32, shape.into(), bytes).unwrap());
    }
    serialize(all, None).unwrap().leak()
}

fn gives_sb3s_actions<T: Number>() {
    for kind in KINDS {
        let (saved, case) = (
            open::<T>(kind, recorded(kind), Normalization::None).unwrap(),
            &fixture("policies")[kind],
        );
        let mut learner = learner(kind, saved);
        for (observation, expected) in
            case["observations"].as_array().unwrap().iter().zip(case["actions"].as_array().unwrap())
        {
            assert_close(&act(saved, &numbers(observation)).unwrap(), &numbers(expected), 3e-6);
            assert_close(&learner.act(&numbers(observation)).unwrap(), &numbers(expected), 3e-6);
        }
    }
}

#[test]
fn imported_policies_give_sb3s_actions() {
    gives_sb3s_actions::<f32>();
    gives_sb3s_actions::<f64>();
}

#[test]
fn an_export_holds_exactly_the_tensors_that_sb3_wrote() {
    for kind in KINDS {
        let mut learner =
            learner::<f32>(kind, open(kind, recorded(kind), Normalization::None).unwrap());
        assert_eq!(
            tensors(&bytes_of(&learner.model().state_dict())),
            tensors(recorded(kind)),
            "{kind}"
        );
    }
}

#[test]
fn networks_with_different_activations_are_not_exported() {
    let relu = Shape::new(3, 2, Hidden::new(&[4], Activation::Relu), 4);
    let mixed = Shape { critic: Hidden::new(&[4], Activation::Tanh), ..relu };
    let mut learner = agent::<f32>("sac", mixed, None, 0);
    assert_says("different activations", learner.model().state_dict().byte_len());
}

#[test]
fn the_normalizer_is_applied_and_cannot_be_dropped_from_our_export() {
    let observations =
        Statistics { mean: &[1.0, 2.0, 3.0], variance: &[4.0, 1.0, 0.25], count: 9.0 };
    let returns = Statistics { mean: &[0.0], variance: &[1.0], count: 9.0 };
    let normalization = Normalization::VecNormalize {
        config: Config { clip_observation: 3.0, ..Config::default() },
        observations,
        returns,
    };
    let [plain, normalized] = [Normalization::None, normalization]
        .map(|normalization| open::<f32>("td3", recorded("td3"), normalization).unwrap());
    let (expected, mut learner) =
        (act(plain, &[0.5, -1.0, -3.0]).unwrap(), learner("td3", normalized));
    assert_close(&act(normalized, &[2.0, 1.0, 0.0]).unwrap(), &expected, 1e-6);
    assert_close(&learner.act(&[2.0, 1.0, 0.0]).unwrap(), &expected, 1e-6);

    let export: &[u8] = bytes_of(&learner.model().state_dict()).leak();
    assert_says("another normalization", open::<f32>("td3", export, Normalization::None));
    assert_says("another algorithm", open("sac", export, normalization));
    assert_says(
        "another activation",
        StateDict::new(
            File::parse(export).unwrap(),
            Algorithm::Td3,
            Activation::Tanh,
            normalization,
        ),
    );
    assert_says("mean: expected length 4", open("dqn", recorded("dqn"), normalization));
}

#[test]
fn a_mismatched_file_names_its_tensor_and_changes_nothing() {
    let mut learner =
        learner::<f32>("sac", open("sac", recorded("sac"), Normalization::None).unwrap());
    super::support::agents::train(&mut *learner, 3, 2, &mut super::support::rng(0));
    let before = bytes_of(&learner.model().checkpoint());
    let mut load = |bytes| open("sac", bytes, Normalization::None)?.load(learner.model());
    assert_says(
        r#""critic_target.qf1.2.bias": missing"#,
        load(edited("sac", "critic_target.qf1.2.bias", None)),
    );
    assert_says(
        r#""critic.qf1.0.bias": expected shape [6], found [7]"#,
        load(edited("sac", "critic.qf1.0.bias", Some((&[7], 0.0)))),
    );
    assert_says(
        r#""critic.qf1.2.bias": values: expected"#,
        load(edited("sac", "critic.qf1.2.bias", Some((&[1], f32::NAN)))),
    );
    assert_says(
        r#""critic.qf1.gain": has no place"#,
        load(edited("sac", "critic.qf1.gain", Some((&[6], 0.0)))),
    );
    assert_says("another algorithm: td3, not sac", load(recorded("td3")));
    assert_says(
        "another algorithm",
        open("td3", recorded("td3"), Normalization::None).unwrap().load(learner.model()),
    );
    assert_eq!(bytes_of(&learner.model().checkpoint()), before);

    let (saved, shape) =
        (open::<f32>("dqn", recorded("dqn"), Normalization::None).unwrap(), |hidden| {
            Shape::new(4, 2, hidden, 4)
        });
    assert_says(
        "another activation",
        saved.load(agent("dqn", shape(Hidden::new(&[7, 5], Activation::Tanh)), None, 0).model()),
    );
    assert_says(
        "expected shape [8, 4]",
        saved.load(agent("dqn", shape(Hidden::new(&[8, 5], Activation::Relu)), None, 0).model()),
    );
}

#[test]
fn an_actor_that_we_would_run_wrongly_is_refused() {
    let act = |kind, name, shape| {
        act(
            open::<f32>(kind, edited(kind, name, Some((shape, 1.0))), Normalization::None)?,
            &[0.0; 3],
        )
    };
    assert_says(
        "a features extractor",
        act("sac", "actor.features_extractor.linear.0.weight", &[3, 3]),
    );
    assert_says("a layer other than nn.Linear", act("td3", "actor.mu.1.weight", &[7]));
    assert_says(
        r#""actor.mu.2.weight": expected shape [5, 7]"#,
        act("td3", "actor.mu.2.weight", &[5, 8]),
    );
    assert_says(r#""log_std": expected shape [2]"#, act("ppo", "log_std", &[3]));
}

#[test]
fn a_sequential_loads_and_exports_under_its_own_names() {
    let (bytes, case) = (recorded("sequential"), &fixture("policies")["sequential"]);
    let saved =
        Sequential::ignoring_gaps(File::parse(bytes).unwrap(), "", Activation::Tanh).unwrap();
    let (mut parameters, mut activations, input) =
        ([0.0_f32; 32], [0.0; 28], numbers(&case["observations"]));
    saved.load(&mut parameters).unwrap();
    assert_close(
        saved.network().forward(&mut activations, &parameters, &input).unwrap().output(),
        &numbers(&case["actions"]),
        1e-6,
    );
    assert_eq!(tensors(&bytes_of(&saved.with_parameters(&parameters))), tensors(bytes));

    assert_says("parameters: expected length 32", saved.load(&mut parameters[1..]));
    assert_says(
        r#""net.0.weight": missing"#,
        Sequential::new(File::parse(bytes).unwrap(), "net.", Activation::Tanh),
    );
    let adjacent = edited("sequential", "5.weight", Some((&[2, 2], 0.0)));
    assert_says(
        "no activation between",
        Sequential::new(File::parse(adjacent).unwrap(), "", Activation::Tanh),
    );
    let critic =
        Sequential::new(File::parse(recorded("sac")).unwrap(), "critic.qf0.", Activation::Relu)
            .unwrap();
    assert_eq!((critic.network().hidden.widths, critic.load(&mut [0.0; 43])), (&[6][..], Ok(())));
}
