//! Nothing grows without bound, and no accepted input leaves a learner unable to go on.

use policy_kernels::Error;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{
    Bounds, Continuous, Outcome, Policy, Ppo, PpoConfig, Sac, SacConfig, Shape,
};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Adam, AdamConfig, Hidden, Mlp, WeightDecay};
use policy_kernels::normalizer::Config;
use policy_kernels::replay::{Action, Replay};

use super::TRAINED;
use super::recipes::{Setup, torques};
use super::robot::{Robot, Units};
use crate::support::agents::{Agent, KINDS, agent, memory, rollout, train};
use crate::support::{assert_refused, rng, transition};

const SMALL: Shape = Shape::new(3, 2, Hidden::new(&[8], Activation::Relu), 5);

/// Sensors' units, with the channel at fault and the number of channels that they add.
type RawUnits = (Units, usize, usize);
const RAW_UNITS: [RawUnits; 4] = [
    (|seen| seen[2] = 1e4 + 500.0 * seen[2], 2, 0),
    (|seen| seen.push(101_325.0), 3, 1),
    (|seen| seen[0] = 2_048.0 + 2_000.0 * seen[0], 0, 0),
    (|seen| seen[2] += 25.0, 2, 0),
];

#[test]
fn raw_units_stop_every_learner_early_and_name_the_channel() {
    for (units, channel, extra_channels) in RAW_UNITS {
        for kind in KINDS {
            let shape = Shape { observations: 3 + extra_channels, ..SMALL };
            let (mut agent, rng) = (agent::<f32>(kind, shape, None, 0), &mut rng(1));
            let mut pendulum = Pendulum::default();
            pendulum.reset(rng);
            let mut live = |agent: &mut dyn Agent<f32>| {
                let mut seen = pendulum.step(1.0).unwrap().observation.into();
                units(&mut seen);
                let outcome = Outcome {
                    reward: 0.0,
                    next_observation: &seen,
                    terminated: false,
                    truncated: false,
                };
                agent.live(&seen, outcome, rng).and_then(|()| agent.learn(rng))
            };
            let error = (0..200).find_map(|_| live(&mut *agent).err()).expect(kind);
            assert!(
                matches!(error, Error::Unscaled { channel: named, .. } if named == channel),
                "{error}"
            );
            assert!(error.to_string().contains("switch the normaliser on"));

            // Either remedy lets it go on.
            agent.model().normalizer_mut().config.raw_limit = f32::INFINITY;
            (0..20).for_each(|_| live(&mut *agent).unwrap());
            agent.model().normalizer_mut().config = Config::default();
            (0..20).for_each(|_| live(&mut *agent).unwrap());
        }
    }
}

#[test]
#[ignore = "trains"]
fn raw_units_are_learned_with_the_normalizer() {
    for (units, _, extra_channels) in RAW_UNITS {
        let mut robot = Setup { normalize: true, extra_channels, ..Setup::default() }.sac();
        robot.units = units;
        assert!(robot.run(2 * Setup::SAC_STEPS).score() > TRAINED);
        assert_eq!(robot.errors, []);
    }
}

fn last_parameter(robot: &mut Robot) -> f32 {
    *robot.agent.model().parameters().last().unwrap()
}

#[test]
#[ignore = "trains"]
fn an_entropy_that_cannot_be_reached_leaves_the_temperature_bounded() {
    for (target, alphas) in [(1.0, 10.0..1_000.0), (-1e6, 1e-9..1e-8)] {
        let config = SacConfig { target_entropy: Some(target), ..Default::default() };
        let mut robot = Setup::default().sac_on(Pendulum::default(), 3, config);
        // At this rate, an α with no bound would overflow within 30,000 updates.
        robot.schedule = |_| (3e-3, 0.0);
        let alpha = last_parameter(robot.run(40_000)).exp();
        assert!(alphas.contains(&alpha), "{alpha}");
        assert_eq!(robot.errors, []);
    }
}

#[test]
#[ignore = "trains"]
fn an_entropy_bonus_with_no_reward_leaves_ppo_acting() {
    let config = PpoConfig { entropy_weight: 0.01, ..Default::default() };
    let mut robot = Setup::default().ppo_on(Pendulum::default(), 3, config, 256);
    robot.schedule = |_| (3e-4, 0.0);
    robot.units = |seen| seen.fill(0.0);
    robot.run_with(800_000, |_, readings| readings.reward = 0.0);
    assert!((1.9..=2.0).contains(&last_parameter(&mut robot)));
    assert_eq!(robot.errors, []);
}

#[test]
fn ppo_recovers_from_any_stored_deviation() {
    for (log_std, bounded) in [(33.0, 1.9..=2.0), (-60.0, -8.7..=-7.9)] {
        let mut agent = agent::<f32>("ppo", SMALL, None, 0);
        let mut weights = agent.model().weights().to_vec();
        weights.iter_mut().rev().take(2).for_each(|weight| *weight = log_std);
        agent.model().set_weights(&weights).unwrap();
        train(&mut *agent, 3, 16, &mut rng(1));
        assert!(
            agent.model().weights().iter().rev().take(2).all(|log_std| bounded.contains(log_std))
        );
    }
}

#[test]
fn settings_that_would_wreck_a_learner_are_refused() {
    let sound = AdamConfig::new(3e-4);
    let wrong = [
        ("learning_rate", AdamConfig::new(3e4)),
        ("weight_decay", AdamConfig { weight_decay: WeightDecay::L2(1e30), ..sound }),
        ("learning_rate * weight_decay", AdamConfig::adamw(3e-4, 1e30)),
        ("betas", AdamConfig { betas: (0.999, 0.0), ..sound }),
        ("epsilon", AdamConfig { epsilon: 1e-38, ..sound }),
    ];
    for (kind, (argument, optimizer)) in
        KINDS.iter().flat_map(|kind| wrong.map(|case| (kind, case)))
    {
        let (mut agent, rng) = (agent::<f32>(kind, SMALL, None, 0), &mut rng(1));
        let outcome = Outcome {
            reward: 1.0,
            next_observation: &[0.5; 3],
            terminated: false,
            truncated: false,
        };
        (0..8).for_each(|_| agent.live(&[0.5; 3], outcome, rng).unwrap());
        let before = agent.model().weights().to_vec();
        *agent.optimizer() = optimizer;
        assert_refused(argument, agent.learn(rng));
        assert_eq!(agent.model().weights(), before);
        *agent.optimizer() = sound;
        assert_eq!(agent.learn(rng), Ok(()));
    }
    assert_refused("weight_decay", Adam::new(&mut [0.0; 2], 1, wrong[1].1));
}

#[test]
fn the_largest_accepted_weights_and_rate_leave_updates_working() {
    for kind in KINDS {
        let mut agent = agent::<f32>(kind, SMALL, None, 0);
        let scaled = |agent: &mut dyn Agent<f32>, factor: f32| -> Vec<f32> {
            agent.model().weights().iter().map(|weight| weight * factor).collect()
        };
        let [huge, large] = [1e14, 3e7].map(|factor| scaled(&mut *agent, factor));
        assert_refused("weights", agent.model().set_weights(&huge));
        agent.model().set_weights(&large).unwrap();
        *agent.learning_rate() = 1.0;
        train(&mut *agent, 3, 400, &mut rng(1));
        assert_ne!(agent.model().weights(), large, "{kind}");
    }
}

#[test]
fn clipped_actions_take_any_bounds_and_squashed_ones_any_finite() {
    let (rng, shape) = (&mut rng(0), Shape { actions: 3, ..SMALL });
    let (low, high) = (&[f32::NEG_INFINITY, -f32::MAX, 0.5], &[f32::INFINITY, f32::MAX, 0.5]);
    let bounds = Bounds::new(low, high).unwrap();
    let learner = memory(Ppo::<f32>::memory_len(&shape));
    let ppo = Ppo::continuous(learner, shape, bounds, Default::default(), rng).unwrap();
    let (mut ppo, mut action) = ((ppo, rollout(shape.replay(8))), [0.0; 3]);
    for _ in 0..16 {
        ppo.explore(&mut action, &[0.5; 3], 0.0, rng).unwrap();
        assert!(action[0].abs() < 9.0 && action[1].abs() < 9.0 && action[2] == 0.5);
        ppo.store(transition(&[0.5; 3], Action::Continuous(&action), action[0])).unwrap();
        ppo.learn(rng).unwrap();
    }
    assert_eq!(ppo.model().updates(), 2);

    let new_sac = |bounds| {
        Sac::new(
            memory(Sac::<f32>::memory_len(&shape)),
            shape,
            bounds,
            Default::default(),
            &mut crate::support::rng(0),
        )
    };
    assert_refused("high - low", new_sac(bounds));
    assert_refused("high - low", bounds.sample(&mut action, rng));
    let linear = Mlp::new(1, Hidden::new(&[], Activation::Relu), 3);
    assert_refused(
        "high - low",
        Policy::new(linear, &[0.0; 6], Continuous::Squashed(bounds), None),
    );
    assert_refused("high - low", Bounds::new(&[1.0], &[0.0]));
    assert_refused("low", Bounds::new(&[f32::NAN], &[0.0]));
    assert_refused("high", Bounds::new(&[f32::NEG_INFINITY], &[f32::NEG_INFINITY]));

    let mut sac = new_sac(Bounds::new(&[-1.0, -1.0, 0.5], &[1.0, 1.0, 0.5]).unwrap()).unwrap();
    let mut replay = Replay::new(memory(100), shape.replay(4)).unwrap();
    sac.explore(&mut action, &[0.5; 3], rng).unwrap();
    sac.store(&mut replay, transition(&[0.5; 3], Action::Continuous(&action), 1.0)).unwrap();
    assert!(action[2] == 0.5 && sac.update(&mut replay, rng).unwrap().actor.is_some());
    assert!(torques().sample(&mut action[..1], rng).is_ok());
}
