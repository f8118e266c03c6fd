//! Copies, merges and restarts keep all that shapes an action.

use policy_kernels::learn::{Bounds, Discrete, Outcome, Ppo, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::replay::{self, Action, Experience, PrioritizedReplay, Replay};
use policy_kernels::weights;

use super::TRAINED;
use super::recipes::{LAP, Setup};
use crate::support::agents::{Agent, KINDS, agent, bounds, memory, rollout, train};
use crate::support::{assert_close, assert_refused, rng, transition};

const SMALL: Shape = Shape::new(3, 2, Hidden::new(&[8], Activation::Relu), 5);
const PROBES: [[f32; 3]; 3] = [[0.3, -0.2, 0.1], [-0.9, 0.5, 0.7], [5.0, -4.0, 0.0]];

#[test]
#[ignore = "trains"]
fn a_copy_of_a_normalized_policy_earns_the_same() {
    let [mut source, mut copy] =
        [0, 1].map(|seed| Setup { seed, normalize: true, ..Setup::default() }.sac());
    let score = source.run(2 * Setup::SAC_STEPS).score();
    copy.agent.model().set_weights(source.agent.model().weights()).unwrap();
    assert!(score > TRAINED && copy.score() == score);
}

#[test]
fn a_copy_takes_the_statistics_and_settings_along() {
    let config = Config {
        clip_observation: 2.0,
        clip_reward: f32::INFINITY,
        epsilon: 0.1,
        ..Config::default()
    };
    for (kind, own) in
        KINDS.iter().flat_map(|kind| [(kind, Config::off()), (kind, Config::default())])
    {
        let [mut source, mut copy] = [0, 1].map(|seed| agent::<f32>(kind, SMALL, None, seed));
        source.model().normalizer_mut().config = config;
        copy.model().normalizer_mut().config = own;
        train(&mut *source, 3, 24, &mut rng(1));
        copy.model().set_weights(source.model().weights()).unwrap();
        assert!(PROBES.iter().all(|seen| copy.act(seen) == source.act(seen)), "{kind}");
        assert_eq!(copy.model().weights(), source.model().weights());
        let [ours, theirs] =
            [&mut copy, &mut source].map(|agent| agent.model().normalizer().returns.statistics());
        assert_eq!(ours, theirs);
    }
}

/// A device that computes the same function of raw observations as `original`, from other statistics.
fn device(original: &mut dyn Agent<f32>, mean: [f32; 3], deviation: [f32; 3]) -> Vec<f32> {
    let mut parameters = original.model().parameters().to_vec();
    let (rows, biases) = parameters.split_at_mut(8 * 3);
    for (row, bias) in rows.chunks_mut(3).zip(biases) {
        *bias += (0..3).map(|input| row[input] * mean[input]).sum::<f32>();
        row.iter_mut().zip(deviation).for_each(|(weight, deviation)| *weight *= deviation);
    }
    let mut device = agent::<f32>("td3", SMALL, None, 1);
    device.model().set_weights(&parameters).unwrap();
    let normalizer = device.model().normalizer_mut();
    normalizer.config = Config { clip_observation: f32::INFINITY, ..Config::default() };
    let variance = &deviation.map(|deviation| deviation * deviation);
    normalizer.observations.set(Statistics { mean: &mean, variance, count: 500.0 }).unwrap();
    device.model().weights().to_vec()
}

#[test]
fn devices_that_act_alike_from_different_statistics_merge_into_one_that_does_too() {
    let mut original = agent::<f32>("td3", SMALL, None, 0);
    let first = device(&mut *original, [0.0, 1.0, -2.0], [1.0, 0.5, 3.0]);
    let second = device(&mut *original, [4.0, -1.0, 0.5], [5.0, 2.0, 0.1]);
    let (mut mean, mut weighted, mut stepped) = (first.clone(), first.clone(), first.clone());
    weights::average(&mut mean, &[&first, &second]).unwrap();
    weights::weighted_average(&mut weighted, &[&first, &second], &[0.3, 0.9]).unwrap();
    weights::reptile(&mut stepped, &second, 0.8).unwrap();
    let mut overshot = second.clone();
    weights::reptile(&mut overshot, &first, 1.2).unwrap();
    for blend in [mean, weighted, stepped, overshot] {
        let mut merged = agent::<f32>("td3", SMALL, None, 2);
        merged.model().set_weights(&blend).unwrap();
        for seen in &PROBES {
            assert_close(&merged.act(seen).unwrap(), &original.act(seen).unwrap(), 1e-5);
        }
    }
}

#[test]
fn a_merge_of_differently_switched_normalizers_is_refused() {
    let [mut both, mut rewards_only] = [true, false].map(|observations| {
        let mut agent = agent::<f32>("dqn", SMALL, None, 0);
        agent.model().normalizer_mut().config = Config { observations, ..Config::default() };
        agent
    });
    let before = both.model().weights().to_vec();
    let mut blend = before.clone();
    weights::reptile(&mut blend, rewards_only.model().weights(), 0.5).unwrap();
    assert_refused("weights", both.model().set_weights(&blend));
    assert_eq!(both.model().weights(), before);
}

#[test]
fn statistics_of_another_width_are_refused() {
    let mut agent = agent::<f32>("sac", SMALL, None, 0);
    let normalizer = agent.model().normalizer_mut();
    normalizer.config = Config::default();
    std::mem::swap(&mut normalizer.observations, &mut normalizer.returns);
    assert_refused("normalizer", agent.act(&[0.0; 3]));
    assert_refused(
        "normalizer",
        agent.store(transition(&[0.0; 3], Action::Continuous(&[0.0; 2]), 0.0)),
    );
    assert_eq!(agent.model().weights().len(), agent.model().parameters().len());
}

const ROWS: replay::Shape = replay::Shape { transitions: 500, observations: 3, actions: 1 };

/// Memory that a buffer of this shape has filled with `count` steps.
fn filled(shape: replay::Shape, count: usize, background: f32) -> Vec<f32> {
    let mut memory = vec![background; 20_000];
    let mut replay = Replay::new(&mut memory, shape).unwrap();
    let (seen, action) = (vec![1.0; shape.observations], vec![0.0; shape.actions]);
    (0..count)
        .for_each(|_| replay.push(transition(&seen, Action::Continuous(&action), 1.0)).unwrap());
    memory
}

#[test]
fn replay_resumes_only_from_its_own_memory() {
    let foreign = [
        vec![0.0; 20_000],
        [vec![0.5], vec![0.0; 19_999]].concat(),
        vec![f32::from_bits(0xaaaa_aaaa); 20_000],
        vec![f32::from_bits(0x5555_5555); 20_000],
        filled(replay::Shape { observations: 4, ..ROWS }, 500, 0.0),
        filled(replay::Shape { observations: 2, actions: 3, ..ROWS }, 500, 0.0),
        filled(replay::Shape { transitions: 600, ..ROWS }, 600, 0.0),
        filled(ROWS, 499, 0.0),
    ];
    for mut memory in foreign {
        let before = memory.clone();
        assert_refused("memory", Replay::resume(&mut memory, ROWS, 500));
        assert_refused("memory", PrioritizedReplay::resume(&mut memory, ROWS, LAP.unwrap(), 500));
        assert_eq!(memory, before);
    }
    for background in [0.0, 1.0] {
        let mut plain = filled(ROWS, 500, background);
        assert_refused("memory", PrioritizedReplay::resume(&mut plain, ROWS, LAP.unwrap(), 500));
        assert_eq!(Replay::resume(&mut plain, ROWS, 500).unwrap().len(), 500);
    }
}

#[test]
fn replay_that_the_first_release_left_in_memory_resumes() {
    let shape = replay::Shape { transitions: 2, observations: 1, actions: 1 };
    // Two rows of an observation, an action, the next observation, a reward and flags; two priorities.
    let stored = [0.5, 1.0, 0.7, -1.0, 0.0, 0.7, 0.0, 0.9, -2.0, 1.0, 3.0, 4.0, 0.0, 0.0, 0.0];
    let mut memory = stored;
    for _restart in 0..2 {
        let replay = PrioritizedReplay::resume(&mut memory, shape, LAP.unwrap(), 2).unwrap();
        let last = replay.ring().get(1).unwrap();
        assert_eq!((last.reward, last.terminated, last.truncated), (-2.0, true, false));
        assert_eq!(replay.tree().priorities(), [3.0, 4.0]);
    }
    assert_eq!(Replay::resume(&mut { stored }, shape, 2).unwrap().get(0).unwrap().reward, -1.0);
}

#[test]
fn ppo_refuses_another_learners_steps_before_it_changes_anything() {
    let rng = &mut rng(0);
    let [mut two, mut three] = [2, 3].map(|actions| {
        let (shape, config) = (Shape { actions, ..SMALL }, Default::default());
        Ppo::<f32, Discrete>::discrete(memory(Ppo::<f32>::memory_len(&shape)), shape, config, rng)
            .unwrap()
    });
    let mut rollout = rollout(SMALL.discrete_replay(40));
    let outcome =
        Outcome { reward: 1.0, next_observation: &[0.5; 3], terminated: false, truncated: false };
    while !rollout.is_full() {
        three.explore(&[0.5; 3], &mut rollout, rng).unwrap();
        three.store(&mut rollout, outcome).unwrap();
    }
    let before = two.model().weights().to_vec();
    assert_refused("rollout", two.update(&mut rollout, rng));
    assert_eq!((two.model().weights(), rollout.len()), (&before[..], 40));
    three.update(&mut rollout, rng).unwrap();
    assert!(two.explore(&[0.5; 3], &mut rollout, rng).is_ok());
}

#[test]
fn the_temperature_can_be_set_at_any_time_and_held() {
    let (rng, bounds): (_, Bounds<f32>) = (&mut rng(0), bounds());
    let learner = memory(Sac::<f32>::memory_len(&SMALL));
    let mut sac = Sac::new(learner, SMALL, bounds, SacConfig::default(), rng).unwrap();
    let mut replay = Replay::new(memory(100), SMALL.replay(4)).unwrap();
    sac.store(&mut replay, transition(&[0.5; 3], Action::Continuous(&[0.0; 2]), 1.0)).unwrap();
    let mut alphas =
        |sac: &mut Sac<'_, f32>| [(); 2].map(|()| sac.update(&mut replay, rng).unwrap().alpha);

    sac.config.initial_temperature = 0.2;
    assert_eq!(sac.temperature(), 0.2);
    let [first, second] = alphas(&mut sac);
    assert!((first - 0.2).abs() < 1e-7 && second != first);

    sac.set_temperature(0.05).unwrap();
    sac.config.learn_temperature = false;
    assert_close(&alphas(&mut sac), &[0.05; 2], 1e-8);
    assert_refused("temperature", sac.set_temperature(0.0));
    assert_close(&[sac.temperature()], &[0.05], 1e-8);
}
