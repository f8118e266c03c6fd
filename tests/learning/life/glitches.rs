//! One wild reading, or a short burst, does no lasting harm.

use policy_kernels::Error;
use policy_kernels::learn::{Outcome, Sac, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer::{Config, Normalizer};
use policy_kernels::replay::{Action, Experience, Replay, Transition};
use rand::RngExt;

use super::TRAINED;
use super::recipes::{LAP, PROPORTIONAL, Setup, torques};
use super::robot::{Readings, Robot};
use crate::support::agents::{KINDS, agent, memory, train};
use crate::support::{assert_close, assert_refused, rng, transition};

const SMALL: Shape = Shape::new(3, 2, Hidden::new(&[8], Activation::Relu), 5);

/// Trains, spoils `burst` steps in a row, and requires the return to hold from then on.
fn holds(mut robot: Robot, training: usize, burst: usize, spoil: fn(&mut Readings)) -> Robot {
    assert!(robot.run(training).score() > TRAINED);
    robot.run_with(burst + 1, |step, readings| {
        if step < burst {
            spoil(readings)
        }
    });
    let scores = [0, 500, 1_500, 3_000, 5_000].map(|steps| robot.run(steps).score());
    assert!(scores.iter().all(|&score| score > TRAINED), "{scores:?}");
    assert_eq!(robot.errors, []);
    robot
}

#[test]
#[ignore = "trains"]
fn one_reading_of_65535_leaves_the_normalizer_and_the_return() {
    let mut robot = Setup { normalize: true, ..Setup::default() }.sac();
    let variance =
        |robot: &mut Robot| robot.agent.model().normalizer().observations.statistics().variance[2];
    let before = (robot.run(2 * Setup::SAC_STEPS).score(), variance(&mut robot));
    let wild = transition(&[1.0, 0.0, 65_535.0], Action::Continuous(&[0.0]), 0.0);
    robot.agent.store(Transition { next_observation: &[1.0, 0.0, 0.0], ..wild }).unwrap();
    assert_eq!((robot.score(), variance(&mut robot)), before);
    assert!(before.0 > TRAINED && robot.run(5_000).score() > TRAINED);
    assert_eq!(robot.agent.model().glitches().observations, 1);
}

#[test]
#[ignore = "trains"]
fn a_wild_reward_does_no_harm_in_any_replay() {
    let cases: [(_, fn(&mut Readings)); 3] = [
        (None, |readings| readings.reward = 1e6),
        (PROPORTIONAL, |readings| readings.reward = 1e14),
        (LAP, |readings| readings.reward = -1e14),
    ];
    for (priority, spoil) in cases {
        let mut robot =
            holds(Setup { priority, ..Setup::default() }.sac(), Setup::SAC_STEPS, 1, spoil);
        assert_eq!(robot.agent.model().glitches().rewards, 1);
    }
}

#[test]
#[ignore = "trains"]
fn an_observation_of_1e14_does_no_harm_in_any_replay() {
    for priority in [None, PROPORTIONAL, LAP] {
        let robot = Setup { priority, ..Setup::default() }.sac();
        let mut robot =
            holds(robot, Setup::SAC_STEPS, 1, |readings| readings.next_observation[2] = 1e14);
        let glitches = robot.agent.model().glitches();
        assert!(glitches.observations == 1 && glitches.left_out > 0, "{glitches:?}");
    }
}

#[test]
#[ignore = "trains"]
fn a_burst_does_no_harm_with_or_without_the_normalizer() {
    let spoil = |readings: &mut Readings| {
        readings.next_observation.iter_mut().for_each(|value| *value = 30_000.0 + 2_000.0 * *value);
        readings.reward *= -1e6;
    };
    for normalize in [false, true] {
        let setup = Setup { normalize, ..Setup::default() };
        holds(setup.sac(), 2 * Setup::SAC_STEPS, 50, spoil);
        holds(setup.td3(), Setup::TD3_STEPS, 50, spoil);
    }
    holds(Setup { normalize: true, ..Setup::default() }.ppo(), Setup::PPO_STEPS / 2, 50, spoil);
}

#[test]
#[ignore = "trains"]
fn a_sensor_that_starts_up_wild_does_no_harm() {
    for normalize in [false, true] {
        let mut robot = Setup { normalize, ..Setup::default() }.sac();
        let wild = transition(&[65_535.0; 3], Action::Continuous(&[0.0]), 65_535.0);
        (0..5).for_each(|_| robot.agent.store(wild).unwrap());
        assert!(robot.run(2 * Setup::SAC_STEPS).score() > TRAINED);
        assert_eq!(robot.errors, []);
    }
}

#[test]
fn every_learner_counts_each_wild_reading_once() {
    for (kind, config) in
        KINDS.iter().flat_map(|kind| [(kind, Config::off()), (kind, Config::default())])
    {
        let (mut agent, rng) = (agent::<f32>(kind, SMALL, None, 0), &mut rng(1));
        agent.model().normalizer_mut().config = config;
        train(&mut *agent, 3, 40, rng);
        assert_eq!(agent.model().glitches(), Default::default());
        let (calm, wild) = ([0.0; 3], [0.0, -32_768.0, 0.0]);
        for (seen, reward, next) in [(calm, 0.0, wild), (wild, 1e9, calm), (wild, 0.0, calm)] {
            let outcome =
                Outcome { reward, next_observation: &next, terminated: false, truncated: false };
            agent.live(&seen, outcome, rng).unwrap();
        }
        let glitches = agent.model().glitches();
        assert_eq!((glitches.observations, glitches.rewards), (2, 1), "{kind}");
    }
}

/// However wild a value is, and whether or not the learner saw it stored, it teaches the same.
#[test]
fn the_size_of_a_glitch_pushed_straight_into_replay_does_not_matter() {
    let learn = |place: usize, wild: f32| {
        let (shape, rng) = (Shape { actions: 1, ..SMALL }, &mut rng(0));
        let learner = memory(Sac::<f32>::memory_len(&shape));
        let mut sac = Sac::new(learner, shape, torques(), Default::default(), rng).unwrap();
        let rows = shape.replay(20);
        let mut replay = Replay::new(memory(Replay::<f32>::memory_len(rows)), rows).unwrap();
        for row in 0..20 {
            let mut values = [(); 8].map(|()| rng.random_range(-1.0..1.0));
            values[place] = if row == 7 { wild } else { values[place] };
            let step = transition(&values[..3], Action::Continuous(&values[6..7]), values[7]);
            replay.push(Transition { next_observation: &values[3..6], ..step }).unwrap();
        }
        (0..50).for_each(|_| _ = sac.update(&mut replay, rng).unwrap());
        sac.model().weights().to_vec()
    };
    for place in 0..8 {
        assert!(learn(place, 1e4) == learn(place, 1e14), "{place}");
        assert!(learn(place, 1e4) != learn(place, 0.5), "{place}");
    }
}

#[test]
fn a_wild_step_teaches_ppo_the_same_whatever_its_size() {
    for (kind, place) in ["ppo", "ppo_discrete"].iter().flat_map(|kind| [(kind, 0), (kind, 3)]) {
        let [large, huge, plain] = [1e5, 1e14, 0.5].map(|wild| {
            let (mut agent, rng, mut values) =
                (agent::<f32>(kind, SMALL, None, 0), &mut rng(1), [0.0; 4]);
            values[place] = wild;
            let outcome = Outcome {
                reward: values[3],
                next_observation: &values[..3],
                terminated: false,
                truncated: false,
            };
            agent.live(&[0.0; 3], outcome, rng).unwrap();
            train(&mut *agent, 3, 8, rng);
            agent.model().weights().to_vec()
        });
        assert!(large == huge && large != plain, "{kind} {place}");
    }
}

#[test]
fn a_wrong_action_is_refused_and_rounding_is_not() {
    for kind in ["sac", "td3"] {
        let mut agent = agent::<f32>(kind, SMALL, None, 0);
        let mut store = |action| agent.store(transition(&[0.0; 3], action, 0.0));
        assert!(matches!(
            store(Action::Continuous(&[0.0, 1e6])),
            Err(Error::OutOfBounds { index: 1, .. })
        ));
        assert_refused("action", store(Action::Continuous(&[-2.1, 0.0])));
        assert_refused("action", store(Action::Continuous(&[f32::NAN, 0.0])));
        assert_refused("action", store(Action::Discrete(1_000)));
        assert_refused("action", store(Action::Discrete(0)));
        assert_eq!(store(Action::Continuous(&[2.000_001, -1e-7])), Ok(()));
    }
    let (shape, mut rows) = (Shape { actions: 1, ..SMALL }, [0.0; 100]);
    let learner = memory(Sac::<f32>::memory_len(&shape));
    let mut sac = Sac::new(learner, shape, torques(), Default::default(), &mut rng(0)).unwrap();
    let mut wide = Replay::new(&mut rows, SMALL.replay(4)).unwrap();
    assert_refused(
        "action",
        sac.store(&mut wide, transition(&[0.0; 3], Action::Continuous(&[0.0; 2]), 0.0)),
    );
    assert!(wide.is_empty());
}

/// The mean and deviation that a normaliser has after these readings of one channel.
pub fn spread_after(readings: impl IntoIterator<Item = f32>) -> [f32; 2] {
    let mut normalizer =
        Normalizer::new(memory(Normalizer::<f32>::memory_len(1)), 1, Config::default()).unwrap();
    readings.into_iter().for_each(|x| normalizer.observe(&[x], 0.0, false).unwrap());
    let statistics = normalizer.observations.statistics();
    [statistics.mean[0], statistics.variance[0].sqrt()]
}

/// `count` readings with this mean and deviation.
pub fn wave(count: usize, mean: f32, deviation: f32) -> impl Iterator<Item = f32> {
    (0..count).map(move |step| mean + deviation * 2_f32.sqrt() * (step as f32).sin())
}

#[test]
fn statistics_of_any_scale_pass_over_glitches() {
    for (mean, deviation, wild) in
        [(0.0, 0.005, 6.5), (0.0, 3.0, 65_535.0), (101_325.0, 5.0, 0.0), (1e4, 1e3, -1e9)]
    {
        // At the start, alone, in a burst, and from a sensor that sticks for longer than a lasting change takes.
        for (before, glitches) in [(0, 3), (500, 1), (500, 60), (5_000, 3_000)] {
            if before == 0 && wild < 30.0 && mean == 0.0 {
                continue;
            }
            let readings = wave(before, mean, deviation).chain(vec![wild; glitches]);
            let found = spread_after(readings.chain(wave(5_000, mean, deviation)));
            assert_close(&[(found[0] - mean) / deviation, found[1] / deviation], &[0.0, 1.0], 0.02);
        }
    }
}

#[test]
fn statistics_recover_from_a_sensor_that_flickers_again_and_again() {
    let flicker = |count| {
        wave(count, 0.0, 3.0).enumerate().map(|(step, x)| if step % 2 == 0 { 65_535.0 } else { x })
    };
    let mut readings: Vec<f32> = wave(20_000, 0.0, 3.0).collect();
    for _episode in 0..3 {
        readings.extend(flicker(600).chain(wave(4_000, 0.0, 3.0)));
        assert_close(&spread_after(readings.iter().copied()), &[0.0, 3.0], 0.02);
    }
}

#[test]
fn a_crash_is_learned_from_however_wild_its_last_observation() {
    for kind in KINDS {
        let [wild, calm] = [5e4, 0.0].map(|impact| {
            let (mut agent, rng) = (agent::<f32>(kind, SMALL, None, 0), &mut rng(1));
            let crash = Outcome {
                reward: -9.0,
                next_observation: &[impact; 3],
                terminated: true,
                truncated: false,
            };
            agent.live(&[0.5; 3], crash, rng).unwrap();
            train(&mut *agent, 3, 7, rng);
            agent.model().weights().to_vec()
        });
        assert_eq!(wild, calm, "{kind}");
    }
}

#[test]
fn a_rare_flag_is_learned_from_without_a_clip() {
    let (mut agent, rng) = (agent::<f32>("ppo", SMALL, None, 0), &mut rng(1));
    agent.model().normalizer_mut().config =
        Config { clip_observation: f32::INFINITY, ..Config::default() };
    for step in 1..=4_000 {
        let seen = [0.0, f32::from(step % 2_000 == 0), 0.0];
        let outcome =
            Outcome { reward: 0.0, next_observation: &seen, terminated: false, truncated: false };
        agent.live(&seen, outcome, rng).and_then(|()| agent.learn(rng)).unwrap();
    }
    assert_eq!(agent.model().glitches(), Default::default());
}
