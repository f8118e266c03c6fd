//! Updates in slices and in micro-batches.

use policy_kernels::Error;
use policy_kernels::learn::{Outcome, Ppo, PpoConfig, Sac, Shape};
use policy_kernels::linalg::Activation::{Gelu, Identity, Relu, Tanh};
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels::normalizer;
use policy_kernels::replay::{Action, Batch, Experience, PrioritizedReplay, Priority};

use crate::support::agents::{
    Agent, KINDS, agent, bounds, learned, live_at_random, memory, rollout, train,
};
use crate::support::{Number, Random, assert_close, assert_refused, rng, transition};

const PLAIN: Shape = Shape::new(3, 2, Hidden::new(&[8, 6], Relu), 7);
const NORMED: Hidden = Hidden::of(&[Layer::dense(9, Identity), Layer::norm(Gelu)]);
const SHAPES: [Shape; 4] = [
    PLAIN,
    Shape::new(3, 2, NORMED, 7),
    Shape::new(3, 2, Hidden::new(&[8, 40], Tanh).freeze(1), 7),
    Shape::new(2, 2, Hidden::new(&[5], Relu), 7).with_privileged(1),
];

fn cases() -> impl Iterator<Item = (&'static str, Shape<'static>)> {
    let all = KINDS.into_iter().flat_map(|kind| SHAPES.map(|shape| (kind, shape)));
    all.filter(|(kind, shape)| *kind != "dqn" || shape.privileged == 0)
}

/// A learner with priorities and its normaliser on.
fn busy<T: Number>(kind: &str, shape: Shape<'static>) -> Box<dyn Agent<T>> {
    let [alpha, beta, epsilon] = [0.6, 0.4, 1e-3].map(T::from_f64);
    let mut agent = agent(kind, shape, Some(Priority::Proportional { alpha, beta, epsilon }), 0);
    agent.model().normalizer_mut().config = normalizer::Config::default();
    agent
}

#[test]
fn slices_of_any_size_give_the_bits_of_a_whole_update() {
    for (kind, shape) in cases() {
        for shape in [shape, shape.with_micro_batch(3)] {
            let mut whole = busy::<f32>(kind, shape);
            train(&mut *whole, 3, 17, &mut rng(1));
            let slices = [0, 1_000, 4_000].map(|work| {
                let (mut sliced, rng, mut slices) = (busy::<f32>(kind, shape), &mut rng(1), 0);
                for step in 0..17 {
                    live_at_random(&mut *sliced, 3, step, rng);
                    while sliced.learn_slice(rng, work).unwrap() {
                        assert!(sliced.model().is_updating());
                        sliced.act(&[0.5, -0.5, 2.0]).unwrap();
                        slices += 1;
                    }
                }
                assert!(learned(sliced.model()) == learned(whole.model()), "{kind}, {shape:?}");
                slices
            });
            assert!(slices[0] > slices[1] && slices[1] > slices[2] && slices[2] > 0, "{slices:?}");
        }
    }
}

#[test]
fn micro_batches_change_an_update_only_by_rounding() {
    for (kind, shape) in cases() {
        let [whole, parted @ ..] = [usize::MAX, 1, 3, 6].map(|rows| {
            let mut agent = busy::<f64>(kind, shape.with_micro_batch(rows));
            train(&mut *agent, 3, 17, &mut rng(1));
            learned(agent.model()).0
        });
        parted.iter().for_each(|parted| assert_close(parted, &whole, 1e-9));
    }
}

#[test]
fn sac_fits_270_000_bytes_in_micro_batches() {
    let shape = Shape::new(3, 1, Hidden::new(&[64, 64], Relu), 100).with_micro_batch(20);
    assert!(4 * Sac::<f32>::memory_len(&shape) <= 270_000);
    let none = PLAIN.with_micro_batch(0);
    let refused = Sac::<f32>::new(memory(9_000), none, bounds(), Default::default(), &mut rng(0));
    assert_refused("micro_batch", refused);
}

#[test]
fn steps_stored_between_slices_leave_that_update_as_it_is() {
    for kind in ["sac", "td3", "dqn"] {
        let [mut calm, mut busy] = [(); 2].map(|()| {
            let mut agent = agent::<f32>(
                kind,
                PLAIN.with_micro_batch(3),
                Some(Priority::Lap { alpha: 0.4 }),
                0,
            );
            train(&mut *agent, 3, 65, &mut rng(1));
            agent
        });
        calm.learn(&mut rng(2)).unwrap();
        let (mut draws, mut world, mut stored) = (rng(2), rng(3), 0);
        while busy.learn_slice(&mut draws, 0).unwrap() {
            (0..3).for_each(|step| live_at_random(&mut *busy, 3, step, &mut world));
            stored += 3;
        }
        // The whole buffer was written over.
        assert!(stored > 64 && learned(busy.model()) == learned(calm.model()), "{kind}");
    }
}

#[test]
fn a_slot_written_since_the_draw_keeps_its_new_priority() {
    for (before, since) in [(4, 0), (4, 1), (6, 3), (7, 2), (5, 4), (4, 9)] {
        let (shape, lap) = (PLAIN.replay(4), Priority::Lap { alpha: 1.0_f32 });
        let mut replay = PrioritizedReplay::new(memory(200), shape, lap).unwrap();
        let mut batch = Batch::new(memory(2_000), PLAIN.replay(64)).unwrap();
        let step = transition(&[0.0; 3], Action::Continuous(&[0.0; 2]), 0.0);
        (0..before).for_each(|_| replay.push(step).unwrap());
        replay.sample(&mut batch, &mut rng(0)).unwrap();
        (0..since).for_each(|_| replay.push(step).unwrap());
        replay.reprioritize(&batch, &mut [8.0; 64]).unwrap();
        let mut expected = [8.0; 4];
        (before..before + since).for_each(|push| expected[push % 4] = 1.0);
        assert_close(replay.tree().priorities(), &expected, 1e-6);
    }
}

#[test]
fn an_update_keeps_its_settings_and_new_weights_end_it() {
    for kind in KINDS {
        let [mut steady, mut meddled, mut reloaded] = [(); 3].map(|()| {
            let mut agent = agent::<f32>(kind, PLAIN, None, 0);
            (0..8).for_each(|step| live_at_random(&mut *agent, 3, step, &mut rng(step as u64)));
            agent
        });
        let start = steady.model().weights().to_vec();
        steady.learn(&mut rng(1)).unwrap();

        let draws = &mut rng(1);
        assert!(meddled.learn_slice(draws, 2_000).unwrap());
        *meddled.learning_rate() = f32::NAN;
        meddled.learn(draws).unwrap();

        (0..9).for_each(|_| assert!(reloaded.learn_slice(draws, 1_000).unwrap()));
        reloaded.model().set_weights(&start).unwrap();
        assert!(!reloaded.model().is_updating());
        reloaded.learn(&mut rng(1)).unwrap();
        for other in [&mut meddled, &mut reloaded] {
            assert!(learned(other.model()) == learned(steady.model()), "{kind}");
        }
    }
}

type Walker = (Ppo<'static, f64>, policy_kernels::learn::Rollout<'static, f64>);

/// PPO with a rollout of 100 steps, in episodes of 45.
fn walker(shape: Shape<'static>, rng: &mut Random) -> Walker {
    let config = PpoConfig { epochs: 2, ..Default::default() };
    let ppo = Ppo::continuous(memory(20_000), shape, bounds(), config, rng).unwrap();
    let mut agent = (ppo, rollout(shape.replay(100)));
    for step in 1..=100 {
        let seen = [(step as f64).sin(), 0.5, (step % 45) as f64 / 45.0];
        let (terminated, truncated) = (step == 36, step % 45 == 0);
        let outcome = Outcome { reward: seen[0], next_observation: &seen, terminated, truncated };
        agent.live(&seen, outcome, rng).unwrap();
    }
    agent
}

#[test]
fn advantages_carry_across_the_pieces_of_a_long_rollout() {
    let [whole, parted] = [PLAIN, PLAIN.with_micro_batch(1)].map(|shape| {
        let (mut ppo, mut rollout) = walker(shape, &mut rng(0));
        let losses = ppo.update(&mut rollout, &mut rng(1)).unwrap();
        let losses = [losses.policy, losses.value, losses.entropy, losses.divergence];
        [&learned(ppo.model()).0[..], &losses].concat()
    });
    assert_close(&parted, &whole, 1e-9);
}

#[test]
fn ppo_explores_into_a_second_rollout_while_it_learns_from_the_first() {
    let [(mut calm, mut steps), (mut busy, mut first)] =
        [(); 2].map(|()| walker(PLAIN, &mut rng(0)));
    let expected = calm.update(&mut steps, &mut rng(1)).unwrap();
    let (mut second, mut draws, seen) = (rollout(PLAIN.replay(1_000)), rng(1), [0.0; 3]);
    let outcome =
        Outcome { reward: 1.0, next_observation: &seen, terminated: false, truncated: false };
    let losses = loop {
        if let Some(losses) = busy.update_slice(&mut first, &mut draws, 5_000).unwrap() {
            break losses;
        }
        let refused = busy.explore(&mut [0.0; 2], &seen, &mut first, &mut rng(2));
        assert_eq!(refused, Err(Error::Full { argument: "rollout" }));
        busy.explore(&mut [0.0; 2], &seen, &mut second, &mut rng(2)).unwrap();
        busy.store(&mut second, outcome).unwrap();
    };
    assert!(losses == expected && learned(busy.model()) == learned(calm.model()));
    assert!(first.is_empty() && !first.is_full() && second.len() > 10);
}

#[test]
fn ppo_stops_at_its_target_divergence_however_it_is_sliced() {
    let run = |target_kl, work| {
        let (mut ppo, mut rollout) = walker(PLAIN, &mut rng(0));
        (ppo.config.target_kl, ppo.config.optimizer.learning_rate) = (target_kl, 0.05);
        let draws = &mut rng(1);
        let mut slices = std::iter::repeat_with(|| ppo.update_slice(&mut rollout, draws, work));
        let losses = slices.find_map(Result::unwrap).unwrap();
        assert!(rollout.is_empty());
        (losses, learned(ppo.model()))
    };
    let [free, loose, tight] = [None, Some(1e3), Some(1e-6)].map(|target| run(target, usize::MAX));
    assert!(loose == free && !free.0.stopped_early);
    // The first minibatch has not diverged, and the second has. One step of Adam is at most its rate.
    let start = learned(walker(PLAIN, &mut rng(0)).0.model()).0;
    let moved = |end: &[f64]| {
        let pairs = start.iter().zip(end).take(100);
        pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
    };
    assert!(tight.0.stopped_early && (0.049..=0.05).contains(&moved(&tight.1.0)));
    assert!(moved(&free.1.0) > 0.2);
    assert!(run(Some(1e-6), 0) == tight && tight.1.1 == 1);
}
