//! What holds for every learner: sound state, frozen layers, bounds, and either replay.

use crate::support::agents::{Agent, KINDS, STREAMS, agent, bounds, learned, memory, train};
use crate::support::{assert_close, assert_refused, rng, transition, widen};
use policy_kernels::Error;
use policy_kernels::learn::{Bounds, Dqn, Outcome, Ppo, Rollout, Sac, SacConfig, Shape, Td3};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer;
use policy_kernels::replay::{
    Action, Batch, Experience, PrioritizedReplay, Priority, Replay, Transition,
};
use rand::{Rng, RngExt};

const HIDDEN: Hidden = Hidden::new(&[8, 6], Activation::Relu);
const SHAPE: Shape = Shape::new(3, 2, HIDDEN, 5);
const PRIORITIES: [Option<Priority<f32>>; 3] = [
    None,
    Some(Priority::Proportional { alpha: 0.6, beta: 0.4, epsilon: 1e-3 }),
    Some(Priority::Lap { alpha: 0.4 }),
];

/// Mixes bad numbers into every part of a transition, until `updates` have been taken. A twin that is
/// spared the refused steps must stay the same, bit for bit.
fn survive(kind: &str, priority: Option<Priority<f32>>, updates: u64) {
    let [mut agent, mut twin] = [(); 2].map(|()| agent::<f32>(kind, SHAPE, priority, 0));
    let (mut rng, mut refused) = (rng(1), 0);
    while agent.model().updates() < updates {
        let mut values = [(); 7].map(|()| rng.random_range(-1.0..1.0));
        // The last is small enough to be stored.
        let poison = rng.random_bool(0.03).then(|| {
            [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30, -1e30, 1e14][rng.random_range(0..6)]
        });
        poison.inspect(|&poison| values[rng.random_range(0..7)] = poison);
        // Every step is an episode, so that the gap after a refused one changes nothing for PPO.
        let outcome = Outcome {
            reward: values[6],
            next_observation: &values[3..6],
            terminated: false,
            truncated: true,
        };
        if poison.is_some_and(|poison| poison != 1e14) {
            assert!(agent.live(&values[..3], outcome, &mut rng.clone()).is_err(), "{kind}");
            refused += 1;
            continue;
        }
        for (agent, rng) in [(&mut twin, &mut rng.clone()), (&mut agent, &mut rng)] {
            agent.live(&values[..3], outcome, rng).and_then(|()| agent.learn(rng)).unwrap();
        }
    }
    assert!(learned(agent.model()) == learned(twin.model()), "{kind}");
    let glitches = agent.model().glitches();
    assert!(refused > 0 && glitches.observations + glitches.rewards > 0, "{kind}");
    println!("{kind}: {updates} updates taken, {refused} steps refused, {glitches:?}");
}

/// A buffer that gives infinite importance weights while it holds ten steps.
struct Overflowing(Replay<'static, f32>);

impl Experience<f32> for Overflowing {
    fn push(&mut self, transition: Transition<'_, f32>) -> Result<(), Error> {
        self.0.push(transition)
    }

    fn sample(&self, batch: &mut Batch<'_, f32>, rng: &mut impl Rng) -> Result<(), Error> {
        self.0.sample(batch, rng)?;
        if self.0.pushed() == 10 {
            batch.weights.fill(f32::INFINITY);
        }
        Ok(())
    }
}

#[test]
fn an_update_that_overflows_is_refused_and_changes_nothing() {
    let replay = |rows| Overflowing(Replay::new(memory(1_000), rows).unwrap());
    let (rows, rng) = (SHAPE.replay(16), &mut rng(0));
    let sac = Sac::new(memory(10_000), SHAPE, bounds(), Default::default(), rng).unwrap();
    let td3 = Td3::new(memory(10_000), SHAPE, bounds(), Default::default(), rng).unwrap();
    let dqn = Dqn::new(memory(10_000), SHAPE, Default::default(), rng).unwrap();
    let agents: [&mut dyn Agent<f32>; 3] = [
        &mut (sac, replay(rows)),
        &mut (td3, replay(rows)),
        &mut (dqn, replay(SHAPE.discrete_replay(16))),
    ];
    for agent in agents {
        train(agent, 3, 9, rng);
        agent
            .store(transition(
                &[0.0; 3],
                Action::Continuous(&[0.0; 2][usize::from(agent.is_discrete())..]),
                0.0,
            ))
            .unwrap();
        let before = learned(agent.model());
        assert_refused("the value loss", agent.learn(rng));
        assert!(learned(agent.model()) == before);
        train(agent, 3, 1, rng);
        assert!(learned(agent.model()) != before);
    }
}

#[test]
fn hostile_transitions_leave_every_learner_sound() {
    KINDS.iter().for_each(|kind| {
        PRIORITIES.into_iter().for_each(|priority| survive(kind, priority, 1_200))
    });
    STREAMS.iter().for_each(|kind| survive(kind, None, 1_200));
}

#[test]
#[ignore = "too slow under an emulator; .ci/run runs it on the host"]
fn a_million_hostile_updates_leave_sac_sound() {
    survive("sac", None, 1_000_000);
}

#[test]
fn frozen_layers_stay_as_they_are_and_take_no_memory() {
    let frozen = Shape::new(3, 2, HIDDEN.freeze(1), 5);
    for kind in KINDS.into_iter().chain(STREAMS) {
        let mut agent = agent::<f32>(kind, frozen, None, 0);
        let before = agent.model().weights().to_vec();
        train(&mut *agent, 3, 16, &mut rng(1));
        let (after, first_layer) = (agent.model().weights(), 4 * 8);
        assert_eq!(after[..first_layer], before[..first_layer]);
        assert_ne!(after[first_layer..][..9 * 6], before[first_layer..][..9 * 6]);
    }
    // A target, two moments and a gradient for each parameter.
    assert_eq!(Dqn::<f32>::memory_len(&SHAPE) - Dqn::<f32>::memory_len(&frozen), 4 * 4 * 8);
}

#[test]
fn a_target_shares_its_frozen_layers_and_follows_with_the_rest() {
    // At a rate of 0 no weight moves, so a network that is frozen measures what one that is not does.
    let losses = [HIDDEN, HIDDEN.freeze(1), HIDDEN.freeze(2)].map(|hidden| {
        let (shape, rng) = (Shape::new(3, 2, hidden, 5), &mut rng(0));
        let mut td3 = Td3::new(memory(10_000), shape, bounds(), Default::default(), rng).unwrap();
        let mut replay = Replay::new(memory(1_000), shape.replay(4)).unwrap();
        replay.push(transition(&[0.5, -1.0, 2.0], Action::Continuous(&[1.0, 0.25]), 1.0)).unwrap();
        td3.config.optimizer.learning_rate = 0.0_f32;
        let still = [(); 3].map(|()| td3.update(&mut replay, rng).unwrap());
        (td3.config.optimizer.learning_rate, td3.config.tau) = (0.01, 1.0);
        td3.update(&mut replay, rng).unwrap();
        assert_close(
            &td3.model().targets().last_chunk::<7>().unwrap()[..],
            &widen(td3.model().parameters().last_chunk::<7>().unwrap()),
            1e-7,
        );
        still
    });
    assert!(losses[1] == losses[0] && losses[2] == losses[0]);
}

#[test]
fn one_seed_gives_one_result_and_the_normalizer_changes_it() {
    for kind in KINDS {
        let [first, second, normalized] = [false, false, true].map(|normalize| {
            let mut agent = agent::<f64>(kind, SHAPE, None, 0);
            agent.model().normalizer_mut().config =
                if normalize { normalizer::Config::default() } else { normalizer::Config::off() };
            train(&mut *agent, 3, 16, &mut rng(1));
            assert_close(
                &[agent.model().normalizer().observations.statistics().count],
                &[if normalize { 16.0 } else { 0.0 }],
                2e-4,
            );
            agent.model().weights().to_vec()
        });
        assert!(first == second && first != normalized, "{kind}");
    }
}

#[test]
fn actions_stay_within_their_bounds() {
    for kind in ["sac", "td3", "ppo"] {
        let mut agent = agent::<f32>(kind, SHAPE, None, 0);
        let large: Vec<f32> = agent.model().weights().iter().map(|weight| weight * 100.0).collect();
        agent.model().set_weights(&large).unwrap();
        let actions: Vec<_> =
            (-20..20).map(|x| agent.act(&[x as f32, 1.0, -(x * x) as f32]).unwrap()).collect();
        assert!(actions.iter().all(|action| (-2.0..=2.0).contains(&action[0]) && (0.0..=0.5).contains(&action[1])));
        assert!(actions.iter().any(|action| action[0].abs() == 2.0));
    }
}

#[test]
fn a_prioritized_update_weighs_its_loss_and_reports_its_errors() {
    // With all weights 0, the critics' values are 0, and at γ = 0 each error is the reward.
    let shape = Shape::new(1, 1, Hidden::new(&[], Activation::Relu), 2_000);
    let config = SacConfig { gamma: 0.0, ..SacConfig::default() };
    let proportional = Priority::Proportional { alpha: 1.0, beta: 1.0, epsilon: 1e-9 };
    // Draws of 1/5 and 4/5: ½(1·1² + ¼·4²·4) / 5 for each critic, or Huber's (½ + 3½·4) / 5.
    for (priority, expected) in [(proportional, 3.4), (Priority::Lap { alpha: 1.0 }, 5.8)] {
        let (mut memory, mut replay_memory) =
            (vec![0.0; Sac::<f64>::memory_len(&shape)], [0.0; 32]);
        let mut sac = Sac::new(
            &mut memory,
            shape,
            Bounds::new(&[-1.0], &[1.0]).unwrap(),
            config,
            &mut rng(0),
        )
        .unwrap();
        let mut replay =
            PrioritizedReplay::new(&mut replay_memory, shape.replay(2), priority).unwrap();
        [1.0, -4.0].into_iter().for_each(|reward| {
            replay.push(transition(&[0.0], Action::Continuous(&[0.0]), reward)).unwrap()
        });
        let [_, loss] = [0, 1].map(|seed| {
            sac.model_mut().set_weights(&[0.0; 11]).unwrap();
            sac.update(&mut replay, &mut rng(seed)).unwrap().critic
        });
        assert_close(replay.tree().priorities(), &[1.0, 4.0], 1e-8);
        assert_close(&[loss], &[expected], 0.02);
    }
}

#[test]
fn misuse_is_refused() {
    let (mut memory, rng) = (vec![0.0_f32; 10_000], &mut rng(0));
    let bounds = Bounds::new(&[-1.0; 2], &[1.0; 2]).unwrap();
    assert_refused(
        "memory",
        Sac::new(
            &mut memory[..Sac::<f32>::memory_len(&SHAPE) - 1],
            SHAPE,
            bounds,
            Default::default(),
            rng,
        ),
    );
    assert_refused(
        "memory",
        Td3::new(
            &mut memory,
            Shape { observations: usize::MAX, ..SHAPE },
            bounds,
            Default::default(),
            rng,
        ),
    );
    assert_refused(
        "bounds",
        Sac::new(&mut memory, Shape { actions: 1, ..SHAPE }, bounds, Default::default(), rng),
    );
    assert_refused(
        "batch",
        Dqn::new(&mut memory, Shape { batch: 0, ..SHAPE }, Default::default(), rng),
    );
    assert_refused(
        "gamma",
        Sac::new(&mut memory, SHAPE, bounds, SacConfig { gamma: 1.5, ..Default::default() }, rng),
    );
    assert!(memory.iter().all(|&value| value == 0.0));

    let mut rows = [0.0; 200];
    let mut dqn = Dqn::new(&mut memory, SHAPE, Default::default(), rng).unwrap();
    let mut replay = Replay::new(&mut rows, SHAPE.discrete_replay(4)).unwrap();
    assert_eq!(dqn.update(&mut replay, rng), Err(Error::Empty { argument: "replay" }));
    assert_refused("observation", dqn.act(&[0.0; 2]));
    assert_refused(
        "action",
        dqn.store(&mut replay, transition(&[0.0; 3], Action::Discrete(2), 0.0)),
    );
    replay.push(transition(&[0.0; 3], Action::Continuous(&[0.5]), 0.0)).unwrap();
    assert_refused("action", dqn.update(&mut replay, rng));
    assert_refused("weights", dqn.model_mut().set_weights(&[f32::NAN; 100]));

    let mut ppo = Ppo::discrete(&mut memory, SHAPE, Default::default(), rng).unwrap();
    assert_refused(
        "batch.actions",
        ppo.explore(&[0.0; 3], &mut Rollout::new(&mut rows, SHAPE.replay(1)).unwrap(), rng),
    );
    let mut rollout = Rollout::new(&mut rows, SHAPE.discrete_replay(1)).unwrap();
    let outcome =
        Outcome { reward: 1.0, next_observation: &[0.0; 3], terminated: false, truncated: false };
    let out_of_order = Error::OutOfOrder { call: "store", needs: "explore" };
    assert_eq!(ppo.store(&mut rollout, outcome), Err(out_of_order));
    assert_eq!(ppo.update(&mut rollout, rng), Err(Error::Empty { argument: "rollout" }));
    ppo.explore(&[0.0; 3], &mut rollout, rng)
        .and_then(|_| ppo.store(&mut rollout, outcome))
        .unwrap();
    assert_eq!(ppo.explore(&[0.0; 3], &mut rollout, rng), Err(Error::Full { argument: "rollout" }));
    assert!(ppo.update(&mut rollout, rng).unwrap().policy.is_finite() && rollout.is_empty());
}

#[test]
fn ppo_compares_with_the_policy_that_acted() {
    let divergence_after_scaling_by = |factor: f32| {
        let (rng, shape) = (&mut rng(0), SHAPE.discrete_replay(SHAPE.batch));
        let mut memory = vec![0.0_f32; Ppo::<f32>::memory_len(&SHAPE)];
        let mut rollout_memory = vec![0.0; Rollout::<f32>::memory_len(shape)];
        let mut ppo = Ppo::discrete(&mut memory, SHAPE, Default::default(), rng).unwrap();
        let mut rollout = Rollout::new(&mut rollout_memory, shape).unwrap();
        ppo.config.epochs = 1;
        while !rollout.is_full() {
            let seen = [(); 3].map(|()| rng.random_range(-1.0..1.0));
            ppo.explore(&seen, &mut rollout, rng).unwrap();
            let outcome = Outcome {
                reward: 1.0,
                next_observation: &seen,
                terminated: false,
                truncated: false,
            };
            ppo.store(&mut rollout, outcome).unwrap();
        }
        let weights: Vec<f32> = ppo.model().weights().iter().map(|w| w * factor).collect();
        ppo.model_mut().set_weights(&weights).unwrap();
        ppo.update(&mut rollout, rng).unwrap().divergence
    };
    assert!(divergence_after_scaling_by(1.0) < 1e-6);
    assert!(divergence_after_scaling_by(10.0) > 1e-3);
}
