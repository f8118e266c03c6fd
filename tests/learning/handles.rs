//! The actor and the trainer. `tests/loom` tries the hand-over in every order.

use policy_kernels::Error;
use policy_kernels::learn::{
    Actor, Dqn, Learner, Link, Model, Outcome, Pace, Ppo, PpoConfig, Recorded, Rollout, Sac, Shape,
    Td3, Trainer,
};
use policy_kernels::linalg::Activation::Relu;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer;
use policy_kernels::replay::{Action, Replay};
use rand::Rng;

use crate::support::agents::{Agent, bounds, learned, memory, rollout};
use crate::support::{Random, assert_close, assert_refused, rng};

#[path = "../support/hand_over.rs"]
mod hand_over;

const SHAPE: Shape = Shape::new(3, 2, Hidden::new(&[8, 6], Relu), 5).with_micro_batch(3);

fn split<const N: usize, L: Learner<'static, f32, B>, B>(
    (learner, buffer): (L, B),
) -> (Actor<'static, f32>, Trainer<'static, f32, L, B>) {
    let link = Box::leak(Box::new(Link::<f32, N>::new()));
    let memory = memory(Link::<f32, N>::memory_len(&SHAPE));
    let (actor, mut trainer) = link.split(memory, learner, buffer).unwrap();
    trainer.pace = Pace { first_steps: 0, updates_per_step: 1 };
    (actor, trainer)
}

fn settle<L: Learner<'static, f32, B>, B>(trainer: &mut Trainer<f32, L, B>, rng: &mut Random) {
    while !trainer.is_idle() {
        trainer.work(rng, 1_500).unwrap();
    }
}

fn seen(step: usize) -> [f32; 3] {
    [(step as f32).sin(), 5.0 + (step as f32 * 0.3).cos(), (step % 4) as f32]
}

fn outcome(step: usize, next_observation: &[f32]) -> Outcome<'_, f32> {
    Outcome {
        reward: seen(step)[0],
        next_observation,
        terminated: step % 11 == 10,
        truncated: false,
    }
}

fn replay(shape: policy_kernels::replay::Shape) -> Replay<'static, f32> {
    Replay::new(memory(1_000), shape).unwrap()
}

fn sac(shape: Shape<'static>) -> (Sac<'static, f32>, Replay<'static, f32>) {
    let sac = Sac::new(memory(9_000), shape, bounds(), Default::default(), &mut rng(0));
    (sac.unwrap(), replay(shape.replay(16)))
}

fn ppo(shape: Shape<'static>) -> (Ppo<'static, f32>, Rollout<'static, f32>) {
    let config = PpoConfig { epochs: 2, ..Default::default() };
    let ppo = Ppo::continuous(memory(9_000), shape, bounds(), config, &mut rng(0));
    (ppo.unwrap(), rollout(shape.replay(8)))
}

/// If the trainer always keeps up, the two handles do all that the whole learner does, bit for bit.
fn matches_the_whole_learner<L: Learner<'static, f32, B>, B>(make: impl Fn() -> (L, B))
where
    (L, B): Agent<f32>,
{
    let [mut whole, parted] = [(); 2].map(|()| {
        let mut pair = make();
        Agent::model(&mut pair).normalizer_mut().config = normalizer::Config::default();
        pair
    });
    let (mut actor, mut trainer) = split::<2, L, B>(parted);
    let (mut whole_rng, mut parted_rng) = (rng(1), rng(1));
    let mut action = vec![0.0; if whole.is_discrete() { 1 } else { 2 }];
    actor.epsilon = 0.5;
    for step in 0..33 {
        let next = seen(step + 1);
        whole.live(&seen(step), outcome(step, &next), &mut whole_rng).unwrap();
        whole.learn(&mut whole_rng).unwrap();
        actor.explore(&mut action, &seen(step), &mut parted_rng).unwrap();
        actor.record(outcome(step, &next)).unwrap();
        settle(&mut trainer, &mut parted_rng);
    }
    assert!(learned(trainer.learner().model()) == learned(whole.model()));
    actor.act(&mut action, &seen(0)).unwrap();
    assert_close(&action, &whole.act(&seen(0)).unwrap(), 0.0);
    assert_eq!(
        (actor.updates(), trainer.steps(), actor.dropped()),
        (whole.model().updates(), 33, 0)
    );
    assert!(actor.updates() >= 4);
}

#[test]
fn the_handles_learn_as_each_whole_learner_does() {
    let privileged = Shape { observations: 2, ..SHAPE }.with_privileged(1);
    for shape in [SHAPE, privileged] {
        matches_the_whole_learner(|| sac(shape));
        matches_the_whole_learner(|| ppo(shape));
    }
    matches_the_whole_learner(|| {
        let td3 = Td3::new(memory(9_000), SHAPE, bounds(), Default::default(), &mut rng(0));
        (td3.unwrap(), replay(SHAPE.replay(16)))
    });
    matches_the_whole_learner(|| {
        let dqn = Dqn::new(memory(9_000), SHAPE, Default::default(), &mut rng(0));
        (dqn.unwrap(), replay(SHAPE.discrete_replay(16)))
    });
    matches_the_whole_learner(|| {
        let ppo = Ppo::discrete(memory(9_000), SHAPE, Default::default(), &mut rng(0));
        (ppo.unwrap(), rollout(SHAPE.discrete_replay(8)))
    });
}

#[test]
fn a_full_queue_is_counted_and_no_advantage_crosses_its_gap() {
    let (mut actor, mut trainer) = split::<4, _, _>(ppo(SHAPE));
    let [mut cut, mut joined] = [(); 2].map(|()| ppo(SHAPE));
    for step in 0..10 {
        let next = seen(step + 1);
        actor.explore(&mut [0.0; 2], &seen(step), &mut rng(step as u64)).unwrap();
        actor.record(outcome(step, &next)).unwrap();
        // The queue holds three, so steps 3 and 4 are dropped.
        match step {
            3 => cut.1.cut(),
            4 => {}
            _ => [&mut cut, &mut joined].into_iter().for_each(|whole| {
                whole.live(&seen(step), outcome(step, &next), &mut rng(step as u64)).unwrap();
            }),
        }
        if step >= 4 {
            settle(&mut trainer, &mut rng(99));
        }
    }
    [&mut cut, &mut joined].into_iter().for_each(|whole| whole.learn(&mut rng(99)).unwrap());
    assert_eq!((actor.dropped(), trainer.dropped(), trainer.steps()), (2, 2, 8));
    assert!(learned(trainer.learner().model()) == learned(cut.0.model()));
    assert!(learned(trainer.learner().model()) != learned(joined.0.model()));
}

/// A learner whose buffer lists each step's action and log-probability.
struct Listener(Ppo<'static, f32>);
type Draws = Vec<(Vec<f32>, f32)>;

impl Learner<'static, f32, Draws> for Listener {
    type Losses = ();

    fn model(&self) -> &Model<'static, f32> {
        self.0.model()
    }

    fn take_step(&mut self, draws: &mut Draws, step: Recorded<'_, f32>) -> Result<(), Error> {
        let Action::Continuous(action) = step.transition.action else { unreachable!() };
        draws.push((action.to_vec(), step.log_prob));
        Ok(())
    }

    fn update_slice(
        &mut self,
        _: &mut Draws,
        _: &mut impl Rng,
        _: usize,
    ) -> Result<Option<()>, Error> {
        unreachable!("its buffer is never full")
    }
}

#[test]
fn ppo_gets_the_log_probability_of_the_policy_that_acted() {
    // With no hidden layer and all numbers equal to `k`, each mean at 0 is `k`, and so is each log σ.
    let set = |ppo: &mut Ppo<f32>, k: f32| {
        let weights = vec![k; ppo.model().weights().len()];
        ppo.model_mut().set_weights(&weights).unwrap();
    };
    let (mut ppo, _) = ppo(Shape::new(3, 2, Hidden::new(&[], Relu), 5));
    set(&mut ppo, 1.0);
    let (mut actor, mut trainer) = split::<4, _, _>((Listener(ppo), Draws::new()));
    let rng = &mut rng(0);
    for (acting, next) in [(1.0, -0.5), (-0.5, 0.25), (0.25, 0.0)] {
        let mut action = [0.0; 2];
        actor.explore(&mut action, &[0.0; 3], rng).unwrap();
        set(&mut trainer.learner_mut().0, next);
        settle(&mut trainer, rng);
        actor.record(outcome(0, &[0.0; 3])).unwrap();
        settle(&mut trainer, rng);

        let (drawn, log_prob) = trainer.buffer().last().unwrap();
        let density = |&x: &f32| {
            let z = (f64::from(x) - acting) / f64::exp(acting);
            -0.5 * z * z - acting - 0.5 * std::f64::consts::TAU.ln()
        };
        assert_close(&[*log_prob], &[drawn.iter().map(density).sum()], 1e-5);
        assert_eq!(action, [drawn[0].clamp(-2.0, 2.0), drawn[1].clamp(0.0, 0.5)]);
    }
}

#[test]
fn the_actor_never_sees_an_update_that_is_under_way() {
    let (mut actor, mut trainer) = split::<8, _, _>(sac(SHAPE));
    let act = |actor: &mut Actor<f32>| {
        let mut action = [0.0; 2];
        actor.act(&mut action, &seen(0)).map(|()| action).unwrap()
    };
    let (before, rng) = (act(&mut actor), &mut rng(0));
    actor.explore(&mut [0.0; 2], &seen(0), rng).unwrap();
    actor.record(outcome(1, &seen(1))).unwrap();
    while trainer.work(rng, 0).unwrap().is_none() {
        trainer.learner_mut();
        assert_eq!(act(&mut actor), before);
    }
    settle(&mut trainer, rng);
    assert_ne!(act(&mut actor), before);
}

#[test]
fn the_pace_limits_updates_and_bad_input_changes_nothing() {
    let (mut actor, mut trainer) = split::<8, _, _>(sac(SHAPE));
    trainer.pace = Pace { first_steps: 3, updates_per_step: 2 };
    let rng = &mut rng(0);
    assert_refused("record", actor.record(outcome(0, &seen(0))));
    assert_refused("observation", actor.explore(&mut [0.0; 2], &[f32::NAN; 3], rng));
    assert_refused("action", actor.explore(&mut [0.0; 3], &seen(0), rng));
    for step in 0..5 {
        actor.explore(&mut [0.0; 2], &seen(step), rng).unwrap();
        assert_refused("action", actor.replace_action(&[3.0, 0.0]));
        actor.replace_action(&[1.0, 0.25]).unwrap();
        assert_refused("next_observation", actor.record(outcome(step, &[0.0; 2])));
        assert_refused(
            "reward",
            actor.record(Outcome { reward: f32::NAN, ..outcome(step, &seen(0)) }),
        );
        actor.record(outcome(step, &seen(step + 1))).unwrap();
    }
    settle(&mut trainer, rng);
    assert_eq!((trainer.steps(), trainer.learner().model().updates()), (5, 4));
    assert_eq!(trainer.buffer().get(4).unwrap().action, Action::Continuous(&[1.0, 0.25]));

    let (mut actor, _) = split::<2, _, _>(ppo(SHAPE));
    actor.explore(&mut [0.0; 2], &seen(0), rng).unwrap();
    assert_refused("action", actor.replace_action(&[1.0, 0.25]));
    let (sac, replay) = sac(SHAPE);
    assert_refused("memory", Link::<f32, 2>::new().split(memory(9), sac, replay));
}

#[test]
fn two_threads_lose_no_step_and_tear_no_policy() {
    const STEPS: u32 = 200_000;
    let (mut actor, mut trainer) = hand_over::split::<8>();
    let acting = std::thread::spawn(move || {
        for first in (0..STEPS).step_by(1_000) {
            hand_over::act(&mut actor, first..first + 1_000);
            // On one core, this lets the trainer in.
            std::thread::yield_now();
        }
        actor
    });
    while !acting.is_finished() {
        hand_over::work(&mut trainer);
    }
    hand_over::check(&mut acting.join().unwrap(), &mut trainer, STEPS);
}
