//! What an export and `policy_kernels.sb3.save` note beside the tensors.

use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Bounds, Sac, Shape};
use policy_kernels::linalg::Activation::Relu;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer::Config;
use policy_kernels::safetensors::{Document, Error, File, Visit, VisitNumbers};
use safetensors::{SafeTensors, serialize};

use super::imports::{assert_acts_as_recorded, imported};
use super::state_dicts::{act, learner, open, recorded};
use super::support::agents::{Agent, KINDS, agent, bounds, train};
use super::support::{Number, assert_close, narrow, rng};
use super::{assert_says, bytes_of, tensors};

const SHAPE: Shape = Shape::new(3, 2, Hidden::new(&[4], Relu), 4);

fn noted<T: Number>(bytes: &'static [u8]) -> Result<&'static StateDict<'static, T>, Error> {
    let file = File::parse(bytes)?;
    let memory = vec![T::from_f64(f64::NAN); StateDict::<T>::memory_len_for(file)?].leak();
    Ok(Box::leak(Box::new(StateDict::open(file, memory)?)))
}

/// A learner that has trained with a normaliser, and its export.
fn trained<T: Number>(kind: &str, config: Config<T>) -> (Box<dyn Agent<T>>, &'static [u8]) {
    let mut source = agent::<T>(kind, SHAPE, None, 0);
    source.model().normalizer_mut().config = config;
    train(&mut *source, 3, 40, &mut rng(0));
    let export = bytes_of(&source.model().state_dict()).leak();
    (source, export)
}

/// A file with only the notes that `keep` accepts, and then with `changes` made.
fn with_notes(bytes: &[u8], keep: fn(&str) -> bool, changes: &[(&str, &str)]) -> &'static [u8] {
    let mut notes = SafeTensors::read_metadata(bytes).unwrap().1.metadata().clone().unwrap();
    notes.retain(|key, _| keep(key));
    notes.extend(changes.iter().map(|&(key, value)| (key.into(), value.into())));
    serialize(tensors(bytes), Some(notes)).unwrap().leak()
}

fn an_export_holds_all_that_shapes_an_action<T: Number>() {
    let tuned = Config {
        clip_observation: T::from_f64(1.5),
        clip_reward: T::from_f64(4.0),
        gamma: T::from_f64(0.9),
        epsilon: T::from_f64(1e-3),
        ..Config::default()
    };
    let configs = [tuned, Config { observations: false, ..tuned }, Config::off()];
    for (kind, config) in KINDS.into_iter().flat_map(|kind| configs.map(|config| (kind, config))) {
        let (mut source, export) = trained(kind, config);
        let saved = noted::<T>(export).unwrap();
        let mut copy = learner(kind, saved);
        assert_eq!(saved.bounds().ok(), (!saved.is_discrete()).then(bounds));
        assert_eq!(copy.model().weights(), source.model().weights());
        assert_eq!(copy.model().normalizer().config, config);
        assert_eq!(bytes_of(&copy.model().state_dict()), export);
        for observation in [[0.3, -0.2, 0.1], [9.0, -4.0, 0.0]].map(|values| narrow(&values)) {
            let expected = source.act(&observation).unwrap();
            assert_eq!(act(saved, &observation).unwrap(), expected);
            assert_eq!(copy.act(&observation).unwrap(), expected);
            let single: Vec<_> = observation.iter().map(|&value| value.into() as f32).collect();
            assert_close(&act(noted(export).unwrap(), &single).unwrap(), &expected, 1e-5);
        }
    }
}

crate::in_both_precisions!(an_export_holds_all_that_shapes_an_action);

#[test]
fn files_from_the_python_exporter_act_as_sb3_does() {
    for name in ["sac_noted", "sac_sde_noted", "ppo_sde_noted"] {
        let saved = noted(imported(name)).unwrap();
        assert_eq!(saved.bounds(), Ok(bounds()));
        assert_acts_as_recorded(name, |observation| act(saved, observation).unwrap());
    }
    let mut learner = learner::<f32>("sac", noted(imported("sac_noted")).unwrap());
    assert_acts_as_recorded("sac_noted", |observation| learner.act(observation).unwrap());
    assert_eq!(learner.model().parameters().last(), Some(&-3.0));
    let config = learner.model().normalizer().config;
    assert_eq!((config.clip_observation, config.clip_reward, config.gamma), (3.0, 5.0, 0.9));
}

#[test]
fn arguments_that_contradict_the_notes_are_refused() {
    let (mut source, export) = trained::<f32>("sac", Config::default());
    let normalizer = source.model().normalizer();
    let (config, observations, returns) =
        (normalizer.config, normalizer.observations.statistics(), normalizer.returns.statistics());
    let mut target = agent("sac", SHAPE, None, 1);
    let before = bytes_of(&target.model().checkpoint());
    let file = File::parse(export).unwrap();
    let given = |config, observations, returns| {
        let normalization = Normalization::VecNormalize { config, observations, returns };
        StateDict::new(file, Algorithm::Sac, Relu, normalization)
    };
    let mut other = observations;
    other.mean = &[0.0; 3];
    assert_says("another obs_rms.mean", given(config, other, returns));
    let clipped = Config { clip_observation: 5.0, ..config };
    assert_says("another clip_obs", given(clipped, observations, returns));

    // These do not shape an action, so only a learner minds.
    let mut load =
        |config, returns| given(config, observations, returns).unwrap().load(target.model());
    other = returns;
    other.variance = &[1.0];
    assert_says("another ret_rms.var", load(config, other));
    assert_says("another norm_reward", load(Config { rewards: false, ..config }, returns));
    assert_eq!(bytes_of(&target.model().checkpoint()), before);

    let saved = given(Config { training: false, ..config }, observations, returns).unwrap();
    assert_says("without StateDict::open", saved.bounds());
    let wider = Bounds::new(&[-2.0, 0.0], &[2.0, 1.0]).unwrap();
    let mut weights = vec![0.0; saved.actor().parameter_len()];
    assert_says("another action_space.high", saved.policy(&mut weights, wider));
    assert!(weights.iter().all(|&weight| weight == 0.0));
    let mut memory = vec![0.0; Sac::<f32>::memory_len(&SHAPE)];
    let mut sac = Sac::new(&mut memory, SHAPE, wider, Default::default(), &mut rng(0)).unwrap();
    assert_says("another action_space.high", saved.load(sac.model_mut()));
    saved.load(target.model()).unwrap();
}

#[test]
fn damaged_notes_are_refused_and_change_nothing() {
    let (mut source, export) = trained::<f32>("sac", Config::default());
    let before = bytes_of(&source.model().checkpoint());
    for (key, value, expected) in [
        ("obs_rms.mean", "00000000 00000000", "the obs_rms.mean in"),
        ("obs_rms.mean", "00000000 00000000 00000000 00000000", "the obs_rms.mean in"),
        ("obs_rms.var", "3f800000 bf800000 3f800000", "variance: expected"),
        ("clip_obs", "10.0", "the clip_obs in"),
        ("gamma", "3f8000000000000000000000", "the gamma in"),
        ("action_space.low", "c0000000 7fc00000", "expected"),
        ("log_ent_coef", "7fc00000", "the log_ent_coef in"),
        ("log_ent_coef", "447a0000", "the log_ent_coef in"),
        ("activation", "mish", "the activation in"),
        ("norm_reward", "yes", "the norm_reward in"),
        ("squash_output", "false", "another squash_output"),
        ("clip_mean", "40000000", "another clip_mean"),
    ] {
        let saved = noted(with_notes(export, |_| true, &[(key, value)]));
        assert_says(expected, saved.and_then(|saved| saved.load(source.model())));
    }
    assert_eq!(bytes_of(&source.model().checkpoint()), before);
    let file = File::parse(export).unwrap();
    assert_says("memory: expected at least 12", StateDict::open(file, &mut [0.0; 11]));
    assert_says("does not note its algorithm", noted::<f32>(recorded("sac")));
}

#[test]
fn exports_of_the_first_release_open() {
    let released =
        |key: &str| matches!(key, "writer" | "algorithm" | "activation" | "normalization");
    let (mut source, export) = trained::<f32>("sac", Config::off());
    let (export, expected) = (with_notes(export, released, &[]), source.act(&[1.0; 3]).unwrap());
    let saved = open("sac", export, Normalization::None).unwrap();
    assert_eq!(learner("sac", saved).act(&[1.0_f32; 3]).unwrap(), expected);
    assert_says("does not note its action_space.low", noted::<f32>(export).unwrap().bounds());

    let (mut source, export) = trained::<f32>("sac", Config::default());
    let (export, expected) = (with_notes(export, released, &[]), source.act(&[1.0; 3]).unwrap());
    assert_says("does not note its obs_rms.mean", noted::<f32>(export));
    let normalizer = Box::leak(source).model().normalizer();
    let normalization = Normalization::VecNormalize {
        config: normalizer.config,
        observations: normalizer.observations.statistics(),
        returns: normalizer.returns.statistics(),
    };
    let saved = open("sac", export, normalization).unwrap();
    assert_eq!(learner("sac", saved).act(&[1.0; 3]).unwrap(), expected);
}

#[test]
fn notes_carry_infinities() {
    struct Infinities;
    impl Document<f32> for Infinities {
        fn for_each_record(&self, _: Visit<'_, f32>) -> Result<(), Error> {
            Ok(())
        }

        fn for_each_list(&self, visit: VisitNumbers<'_, f32>) -> Result<(), Error> {
            visit("list", &[f32::NEG_INFINITY, f32::INFINITY])
        }
    }
    let bytes = bytes_of(&Infinities);
    assert_eq!(File::parse(&bytes).unwrap().metadata("list"), Some("ff800000 7f800000"));

    // The two recordings have the same weights.
    for infinity in ["7f800000", "7ff0000000000000"] {
        let bytes = with_notes(imported("sac_sde_noted"), |_| true, &[("clip_mean", infinity)]);
        let saved = noted(bytes).unwrap();
        assert_acts_as_recorded("sac_sde_unclamped", |seen| act(saved, seen).unwrap());
    }
}
