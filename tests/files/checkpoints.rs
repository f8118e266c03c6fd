//! Checkpoints. The conformance suite restores the recorded file of each format on every target.

use policy_kernels::formats::PolicyFile;
use policy_kernels::learn::sb3::StateDict;
use policy_kernels::learn::{Bounds, Outcome, Shape, Stream, Td3};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Hidden, Layer, WeightDecay};
use policy_kernels::normalizer::Config;
use policy_kernels::replay::{Action, Priority};
use policy_kernels::safetensors::{Document, File};

use super::support::agents::{Agent, KINDS, STREAMS, agent, bounds, train};
use super::support::{Number, assert_close, rng, transition, widen};
use super::{assert_says, bytes_of, forged, read, tensors};

const HIDDEN: Hidden = Hidden::new(&[3], Activation::Relu);
const SHAPE: Shape = Shape::new(2, 2, HIDDEN, 4);

fn trained<T: Number>(kind: &str, steps: usize) -> Box<dyn Agent<T>> {
    let mut agent = agent(kind, SHAPE, Some(Priority::Lap { alpha: T::from_f64(0.4) }), 0);
    agent.model().normalizer_mut().config =
        Config { clip_reward: T::from_f64(2.0), ..Config::default() };
    train(&mut *agent, 2, steps, &mut rng(1));
    agent
}

#[test]
fn resuming_gives_the_bits_of_never_stopping() {
    for kind in KINDS.into_iter().chain(STREAMS) {
        // An odd count leaves TD3 between two turns of its actor, and PPO in mid-rollout.
        let [mut steady, mut interrupted] = [(); 2].map(|()| trained::<f32>(kind, 19));
        let saved = bytes_of(&interrupted.model().checkpoint());
        // A power cut: everything but the replay is now another learner's.
        std::mem::swap(interrupted.model(), agent(kind, SHAPE, None, 9).model());
        interrupted.model().restore(&saved).unwrap();
        let [steady, resumed] = [&mut steady, &mut interrupted].map(|agent| {
            train(&mut **agent, 2, 20, &mut rng(2));
            bytes_of(&agent.model().checkpoint())
        });
        assert!(steady == resumed && resumed != saved, "{kind}");
    }
}

#[test]
fn a_checkpoint_changes_precision_and_batch_size() {
    let (mut single, mut double) =
        (trained::<f32>("sac", 9), agent::<f64>("sac", Shape { batch: 7, ..SHAPE }, None, 5));
    double.model().restore(&bytes_of(&single.model().checkpoint())).unwrap();
    assert_eq!(
        (double.model().updates(), double.model().parameters()),
        (9, &widen(single.model().parameters())[..])
    );
    assert_close(&double.act(&[0.5, 0.25]).unwrap(), &single.act(&[0.5, 0.25]).unwrap(), 1e-6);
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let (mut bytes, mut learner) =
        (bytes_of(&trained::<f32>("dqn", 5).model().checkpoint()), trained::<f32>("dqn", 3));
    let before = bytes_of(&learner.model().checkpoint());
    (0..bytes.len())
        .for_each(|len| assert_says("truncated", learner.model().restore(&bytes[..len])));
    for bit in 0..8 * bytes.len() {
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(learner.model().restore(&bytes).is_err(), "bit {bit}");
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
    assert_eq!(bytes_of(&learner.model().checkpoint()), before);
    assert_eq!(learner.model().restore(&bytes), Ok(()));
}

#[test]
fn a_checkpoint_of_something_else_names_the_difference() {
    let bytes = bytes_of(&trained::<f32>("td3", 5).model().checkpoint());
    let into = |kind, hidden| {
        agent::<f32>(kind, Shape::new(2, 2, hidden, 4), None, 0).model().restore(&bytes)
    };
    assert_says("another algorithm", into("sac", HIDDEN));
    assert_says(
        r#""layer.0.0": the file was saved with another width"#,
        into("td3", Hidden { widths: &[4], ..HIDDEN }),
    );
    assert_says("or depth", into("td3", Hidden { widths: &[3, 2], ..HIDDEN }));
    assert_says(
        "another activation",
        into("td3", Hidden { activation: Activation::Tanh, ..HIDDEN }),
    );
    assert_says("frozen layers", into("td3", HIDDEN.freeze(1)));

    let (mut memory, bounds) = (
        vec![0.0_f32; Td3::<f32>::memory_len(&SHAPE)],
        Bounds::new(&[-2.0, 0.0], &[2.0, 1.0]).unwrap(),
    );
    let mut other = Td3::new(&mut memory, SHAPE, bounds, Default::default(), &mut rng(0)).unwrap();
    assert_says(
        r#""bounds.high": the file was saved with another action space"#,
        other.model_mut().restore(&bytes),
    );
    assert_says(
        "not a policy-kernels checkpoint",
        other.model_mut().restore(read("td3.safetensors")),
    );
}

#[test]
fn a_sound_checksum_does_not_excuse_bad_contents() {
    let mut learner = trained::<f32>("dqn", 5);
    let bytes = bytes_of(&learner.model().checkpoint());
    let span = |name: &str| tensors(&bytes)[name].data().as_ptr_range();
    let [start, end] =
        [0, 1].map(|side| move |name| [span(name).start, span(name).end][side].addr());
    let (base, version) = (
        bytes.as_ptr().addr(),
        bytes.windows(10).position(|text| text == br#""version":"#).unwrap() + 11,
    );
    let mut restore = |at, with: &[u8]| learner.model().restore(&forged(&bytes, at, with));
    assert_eq!(restore(version, b"2"), Ok(()));
    assert_says("newer than this release", restore(version, b"3"));
    assert_says(r#""weights": values"#, restore(start("weights") - base, &1e20_f32.to_le_bytes()));
    assert_says(
        r#""moments": values"#,
        restore(end("moments") - base - 4, &(-1_f32).to_le_bytes()),
    );
    assert_says(
        r#""normalizer.returns": values"#,
        restore(start("normalizer.returns") - base + 4, &(-1_f32).to_le_bytes()),
    );
    assert_says(
        r#""normalizer.settings": clip_observation"#,
        restore(start("normalizer.settings") - base, &[0; 4]),
    );
}

#[test]
fn the_guard_goes_on_where_it_stopped() {
    let [mut steady, mut interrupted] = [(); 2].map(|()| trained::<f32>("sac", 150));
    let shift = |agent: &mut dyn Agent<f32>, steps: std::ops::Range<u8>| {
        for seen in steps.map(|step| [1e3 + f32::from(step), 0.0]) {
            agent.store(transition(&seen, Action::Continuous(&[0.0; 2]), 1e6)).unwrap();
        }
    };
    shift(&mut *steady, 0..60);
    shift(&mut *interrupted, 0..60);
    let saved = bytes_of(&interrupted.model().checkpoint());
    std::mem::swap(interrupted.model(), agent("sac", SHAPE, None, 9).model());
    interrupted.model().restore(&saved).unwrap();
    let [steady, resumed] = [&mut steady, &mut interrupted].map(|agent| {
        shift(&mut **agent, 60..120);
        assert!(agent.model().normalizer().observations.statistics().mean[0] > 1e3);
        bytes_of(&agent.model().checkpoint())
    });
    assert!(steady == resumed);
}

#[test]
fn whatever_is_written_can_be_restored() {
    let mut learner = trained::<f32>("td3", 5);
    learner.optimizer().weight_decay = WeightDecay::L2(1e30);
    assert!(learner.learn(&mut rng(0)).is_err());
    learner.optimizer().weight_decay = WeightDecay::L2(1e3);
    learner.model().normalizer_mut().config.clip_reward = f32::INFINITY;
    train(&mut *learner, 2, 5, &mut rng(0));
    let saved = bytes_of(&learner.model().checkpoint());
    assert_eq!(learner.model().restore(&saved), Ok(()));
    learner.model().normalizer_mut().config.epsilon = 0.0;
    assert_says("epsilon", learner.model().checkpoint().byte_len());
}

#[test]
fn a_format_1_checkpoint_is_written_as_the_recorded_format_2() {
    let shape = Shape::new(3, 2, Hidden::new(&[6, 5], Activation::Relu), 9);
    let mut dqn = agent::<f32>("dqn", shape, None, 0);
    train(&mut *dqn, 3, 5, &mut rng(0));
    let old = read("checkpoint_v1.safetensors");
    dqn.model().restore(old).unwrap();
    let new = bytes_of(&dqn.model().checkpoint());
    assert!(new == read("checkpoint_v2.safetensors"));
    let new = tensors(&new);
    for (name, tensor) in tensors(old).iter().filter(|(name, _)| *name != "checksum") {
        assert!(new[name].data().starts_with(tensor.data()), "{name}");
    }
}

#[test]
fn version_1_drops_its_copies_of_frozen_layers() {
    let old = read("checkpoint_frozen_v1.safetensors");
    let mut td3 = agent::<f32>(
        "td3",
        Shape::new(2, 2, Hidden::new(&[3, 2], Activation::Tanh).freeze(1), 4),
        None,
        0,
    );
    td3.model().restore(old).unwrap();
    let [weights, targets] = ["weights", "targets"].map(|name| {
        tensors(old)[name]
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect::<Vec<_>>()
    });
    // The actor has 9 frozen parameters of 23, and each critic 15 of 26.
    let kept = [&targets[9..23], &targets[38..49], &targets[64..]].concat();
    assert_eq!(td3.model().parameters(), weights);
    assert_eq!(td3.model().targets(), kept);
    assert_ne!(targets[9..23], weights[9..23]);
}

#[test]
fn frozen_layers_survive_a_checkpoint_and_a_state_dict() {
    let frozen = Shape::new(2, 2, HIDDEN.freeze(1), 4);
    for kind in ["sac", "td3", "dqn"] {
        let [mut source, mut restored, mut loaded] =
            [0, 1, 2].map(|seed| agent::<f32>(kind, frozen, None, seed));
        train(&mut *source, 2, 9, &mut rng(1));
        restored.model().restore(&bytes_of(&source.model().checkpoint())).unwrap();
        let exported = bytes_of(&source.model().state_dict());
        let mut memory = [0.0; 16];
        let saved = StateDict::open(File::parse(&exported).unwrap(), &mut memory).unwrap();
        saved.load(loaded.model()).unwrap();
        for copy in [&mut restored, &mut loaded] {
            assert_eq!(copy.model().parameters(), source.model().parameters(), "{kind}");
            assert_eq!(copy.model().targets(), source.model().targets(), "{kind}");
        }
        let (all, name) = (tensors(&exported), if kind == "dqn" { "q_net" } else { "critic" });
        let layer = if kind == "dqn" { "q_net.0.weight" } else { "qf1.0.weight" };
        assert_eq!(
            all[&format!("{name}_target.{layer}")].data(),
            all[&format!("{name}.{layer}")].data()
        );
    }
}

#[test]
fn a_streaming_learner_gives_a_policy_file_but_no_state_dict() {
    let (rng, mut memory, mut scratch) = (&mut rng(0), [0.0_f32; 2_000], [0.0; 200]);
    let layers =
        [Layer::dense(5, Activation::Identity), Layer::plain_norm(Activation::LeakyRelu(0.01))];
    let shape = Shape::new(2, 2, Hidden::of(&layers), 1);
    let mut stream =
        Stream::continuous(&mut memory, shape, bounds(), Default::default(), rng).unwrap();
    let (mut own, mut filed) = ([0.0; 2], [0.0; 2]);
    for step in 0..20 {
        let seen = [step as f32, 1.0 / (1.0 + step as f32)];
        stream.explore(&mut own, &seen, rng).unwrap();
        let outcome = Outcome {
            reward: own[0],
            next_observation: &seen,
            terminated: false,
            truncated: false,
        };
        stream.learn(outcome).unwrap();
    }
    let mut flash = [0_u64; 512];
    let flash = bytemuck::cast_slice_mut(&mut flash);
    stream.policy().unwrap().to_file(&mut scratch).unwrap().write_to(flash).unwrap();
    PolicyFile::<f32>::open(flash)
        .unwrap()
        .policy()
        .act(&mut filed, &[3.0, 0.5], &mut scratch)
        .unwrap();
    stream.act(&mut own, &[3.0, 0.5]).unwrap();
    assert_eq!(filed, own);
    assert_says("a learner that SB3 lacks", stream.model().state_dict().write_to(flash));
}
