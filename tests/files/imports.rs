//! Files as people really save them, with the actions that PyTorch and Stable-Baselines3 gave.

use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Shape};
use policy_kernels::linalg::Activation::{Relu, Tanh};
use policy_kernels::nn::{Hidden, Sequential};
use policy_kernels::safetensors::{Error, File};
use safetensors::serialize;

use super::state_dicts::{act, edited, learner, open, recorded};
use super::support::agents::{KINDS, agent};
use super::support::{assert_close, fixture, numbers};
use super::{assert_says, bytes_of, tensors};

pub fn imported(name: &str) -> &'static [u8] {
    recorded(&format!("imports/{name}"))
}

fn bare(kind: &str, name: &str) -> Result<&'static StateDict<'static, f32>, Error> {
    open(kind, imported(name), Normalization::None)
}

fn sequential(name: &str, prefix: &'static str) -> Result<Sequential<'static>, Error> {
    Sequential::new(File::parse(imported(name))?, prefix, Tanh)
}

fn renamed(bytes: &[u8], rename: impl Fn(&str) -> String) -> &'static [u8] {
    let all = tensors(bytes).into_iter().map(|(name, tensor)| (rename(&name), tensor));
    serialize(all, None).unwrap().leak()
}

#[track_caller]
pub fn assert_acts_as_recorded(name: &str, mut act: impl FnMut(&[f32]) -> Vec<f64>) {
    let cases = fixture("imports");
    let actions: Vec<_> = numbers(&cases["observations"]).chunks(3).flat_map(&mut act).collect();
    assert_close(&actions, &numbers(&cases[name]), 1e-5);
}

#[track_caller]
fn assert_actor_acts_as_recorded(kind: &str, name: &str) {
    let saved = bare(kind, name).unwrap();
    assert_acts_as_recorded(name, |observation| act(saved, observation).unwrap());
}

#[test]
fn compiled_and_parallel_modules_load() {
    for (kind, name) in [("ppo", "ppo_compiled"), ("sac", "sac_wrapped")] {
        assert_actor_acts_as_recorded(kind, name);
        let mut learner = learner(kind, bare(kind, name).unwrap());
        assert_acts_as_recorded(name, |observation| learner.act(observation).unwrap());
    }
    for kind in KINDS {
        for wrapper in ["_orig_mod.", "module.", "module._orig_mod.", "_orig_mod.module."] {
            let bytes = renamed(recorded(kind), |name| format!("{wrapper}{name}"));
            let mut learner = learner::<f32>(kind, open(kind, bytes, Normalization::None).unwrap());
            assert_eq!(tensors(&bytes_of(&learner.model().state_dict())), tensors(recorded(kind)));
        }
    }
    let twice = edited("sac", "module.actor.mu.bias", Some((&[2], 0.0)));
    assert_says("appears twice", act(open("sac", twice, Normalization::None).unwrap(), &[0.0; 3]));
}

#[test]
fn an_actor_passes_over_no_tensor_that_it_does_not_know() {
    let with = |kind, name| {
        let saved = open::<f32>(kind, edited(kind, name, Some((&[3], 1.0))), Normalization::None)?;
        act(saved, &vec![0.0; saved.actor().inputs])
    };
    for kind in KINDS {
        for name in ["gain", "actor.gain", "mlp_extractor.gate.weight", "critical.weight"] {
            assert_says(&format!("{name:?}: has no place"), with(kind, name));
        }
    }
    assert_says("has no place", with("ppo", "critic.qf0.0.bias"));
    assert_says("has no place", with("sac", "actor.mu.scale"));
    with("sac", "critic.features_extractor.0.bias").unwrap();
    with("ppo", "vf_features_extractor.0.bias").unwrap();
}

#[test]
fn a_refusal_names_its_cause() {
    assert_says("RecurrentPPO", bare("ppo", "recurrent_ppo"));
    assert_says("CrossQ", bare("sac", "crossq"));
    assert_says("QR-DQN", bare("dqn", "qrdqn"));
    assert_says("ARS", bare("ppo", "ars"));
    assert_says("another algorithm: sac, not td3", bare("td3", "sac_sde"));
    for (kind, other) in ["sac", "td3", "dqn", "ppo"].iter().flat_map(|a| KINDS.map(|b| (a, b))) {
        if !other.starts_with(kind) {
            let expected = format!("another algorithm: {}, not {kind}", &other[..3]);
            assert_says(&expected, open::<f32>(kind, recorded(other), Normalization::None));
        }
    }
    let spaced = renamed(recorded("td3"), |name| name.replace(".4.", ".6.").replace(".2.", ".3."));
    assert_says("such as LayerNorm", open::<f32>("td3", spaced, Normalization::None));
}

#[test]
fn a_policy_that_cannot_learn_here_acts_and_says_why() {
    for (kind, name, cause) in [
        ("sac", "sac_sde", "use_sde=True"),
        ("sac", "sac_sde_unclamped", "use_sde=True"),
        ("ppo", "ppo_sde", "use_sde=True"),
        ("sac", "tqc", "TQC"),
        ("sac", "sac_three_critics", "n_critics"),
        ("td3", "ddpg", "n_critics"),
    ] {
        assert_actor_acts_as_recorded(kind, name);
        let saved = bare(kind, name).unwrap();
        let activation = if saved.algorithm() == Algorithm::Ppo { Tanh } else { Relu };
        let mut learner = agent(kind, Shape::new(3, 2, Hidden::new(&[3], activation), 4), None, 0);
        assert_says(cause, saved.shape(4));
        assert_says(cause, saved.load(learner.model()));
    }
}

#[test]
fn module_lists_and_wrapped_sequentials_load() {
    for (name, prefix) in
        [("module_list", "layers."), ("module_list", ""), ("wrapped", ""), ("wrapped", "module.")]
    {
        let saved = sequential(name, prefix).unwrap();
        let mut parameters = vec![0.0; saved.network().parameter_len()];
        saved.load(&mut parameters).unwrap();
        assert_acts_as_recorded(name, |input| {
            let mut activations = [0.0; 10];
            let pass = saved.network().forward(&mut activations, &parameters, input).unwrap();
            super::support::widen(pass.output())
        });
        assert_eq!(
            tensors(&bytes_of(&saved.with_parameters(&parameters))),
            tensors(imported(name))
        );
    }
    assert_says("not all in one nn.Sequential", sequential("blocks", ""));

    let with_head = renamed(imported("module_list"), |name| name.replace("layers.2", "head"));
    let saved = Sequential::new(File::parse(with_head).unwrap(), "", Tanh);
    assert_says("not all in one nn.Sequential", saved);
}

#[test]
fn a_gap_in_the_numbering_is_questioned() {
    assert_says(r#""3.weight": a gap"#, sequential("layer_norm", ""));
    assert_says(r#""1.weight": a gap"#, sequential("input_norm", ""));

    let dropout = File::parse(recorded("sequential")).unwrap();
    assert_says("LayerNorm", Sequential::new(dropout, "", Tanh));
    assert_says("use Sequential::ignoring_gaps", Sequential::new(dropout, "", Tanh));
    let saved = Sequential::ignoring_gaps(dropout, "", Tanh).unwrap();
    let export = bytes_of(&saved.with_parameters(&[0.0_f32; 32]));
    Sequential::new(File::parse(&export).unwrap(), "", Tanh).unwrap();
}

#[test]
fn no_change_to_a_byte_of_the_header_panics() {
    for name in ["sac_noted", "ppo_compiled", "module_list"] {
        let mut bytes = imported(name).to_vec();
        for at in 0..8 + usize::from(u16::from_le_bytes([bytes[0], bytes[1]])) {
            for byte in *b"1.\"\xc3" {
                let original = std::mem::replace(&mut bytes[at], byte);
                let _ = File::parse(&bytes).map(|file| {
                    let given = [Algorithm::Sac, Algorithm::Ppo].map(|algorithm| {
                        StateDict::new(file, algorithm, Relu, Normalization::None)
                    });
                    let mut memory = [0.0_f32; 64];
                    for saved in given.iter().chain([&StateDict::open(file, &mut memory)]).flatten()
                    {
                        let _ = (saved.shape(1), act(saved, &[0.5; 3]));
                    }
                    Sequential::ignoring_gaps(file, "", Tanh)?.load(&mut [0.0_f32; 46])
                });
                bytes[at] = original;
            }
        }
    }
}
