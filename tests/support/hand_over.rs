//! An actor and a trainer that check each other's messages, for threads of either kind: real, or loom's.
//!
//! Policy `k` has every number made from `k`, so its action shows whether it is whole. Step `n` has every
//! number made from `n`.

use policy_kernels::Error;
use policy_kernels::learn::{
    Actor, Bounds, Learner, Link, Model, Outcome, Pace, Recorded, Shape, Td3, Td3Config, Trainer,
};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::rand_core::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro128PlusPlus as Random;

const SHAPE: Shape = Shape::new(4, 2, Hidden::new(&[], Activation::Relu), 1);
/// Keeps the actions where tanh is nearly straight.
const UNIT: f64 = 1.0 / 4_194_304.0;

/// A learner whose every update is the next policy, and whose buffer lists the steps and their gaps.
pub struct Counter(Td3<'static, f64>, u32);
pub type Steps = Vec<(u32, bool)>;
pub type CountingTrainer = Trainer<'static, f64, Counter, Steps>;

impl Counter {
    fn advance(&mut self) -> Result<(), Error> {
        self.1 += 1;
        let (k, model) = (f64::from(self.1), self.0.model_mut());
        model.set_weights(&vec![k * UNIT; model.parameters().len()])?;
        let statistics = Statistics { mean: &[-k; 4], variance: &[k * k; 4], count: 1.0 };
        model.normalizer_mut().observations.set(statistics)
    }
}

impl Learner<'static, f64, Steps> for Counter {
    type Losses = ();

    fn model(&self) -> &Model<'static, f64> {
        self.0.model()
    }

    fn take_step(&mut self, steps: &mut Steps, step: Recorded<'_, f64>) -> Result<(), Error> {
        let n = step.transition.reward;
        assert_eq!(step.transition.observation, [n; 4]);
        assert_eq!(step.transition.next_observation, [n + 1.0; 4]);
        steps.push((n as u32, step.follows_gap));
        Ok(())
    }

    fn update_slice(
        &mut self,
        _: &mut Steps,
        _: &mut impl Rng,
        _: usize,
    ) -> Result<Option<()>, Error> {
        self.advance().map(Some)
    }
}

pub fn split<const N: usize>() -> (Actor<'static, f64>, CountingTrainer) {
    let memory = |len| vec![f64::NAN; len].leak();
    let bounds = Bounds::new(&[-1.0; 2], &[1.0; 2]).unwrap();
    let (config, rng) = (Td3Config::default(), &mut Random::seed_from_u64(0));
    let mut td3 =
        Td3::new(memory(Td3::<f64>::memory_len(&SHAPE)), SHAPE, bounds, config, rng).unwrap();
    let (clip_observation, epsilon) = (f64::INFINITY, 1e-30);
    td3.model_mut().normalizer_mut().config =
        Config { clip_observation, epsilon, ..Config::default() };
    let mut counter = Counter(td3, 0);
    counter.advance().unwrap();
    let link = Box::leak(Box::new(Link::<f64, N>::new()));
    let memory = memory(Link::<f64, N>::memory_len(&SHAPE));
    let (actor, mut trainer) = link.split(memory, counter, Vec::new()).unwrap();
    trainer.pace = Pace { first_steps: 0, updates_per_step: 1 };
    (actor, trainer)
}

/// Takes these steps, and returns the number of the last policy that acted.
pub fn act(actor: &mut Actor<'static, f64>, steps: std::ops::Range<u32>) -> f64 {
    let (rng, mut newest) = (&mut Random::seed_from_u64(0), 0.0);
    for n in steps.map(f64::from) {
        let mut action = [0.0; 2];
        actor.explore(&mut action, &[n; 4], rng).unwrap();
        // Policy k gives tanh(UNIT·(4·(n + k)/k·k + k)), with no noise.
        let k = (action[0].atanh() / UNIT - 4.0 * n) / 5.0;
        assert!(action[0] == action[1] && (k - k.round()).abs() < 1e-4, "a torn policy: {k}");
        assert!(k.round() >= newest, "an older policy came after a newer");
        newest = k.round();
        let next_observation = &[n + 1.0; 4];
        let outcome = Outcome { reward: n, next_observation, terminated: false, truncated: false };
        actor.record(outcome).unwrap();
    }
    newest
}

pub fn work(trainer: &mut CountingTrainer) {
    trainer.work(&mut Random::seed_from_u64(0), usize::MAX).unwrap();
}

/// Once both threads have stopped: each of the `sent` steps came once and in order, or was counted and
/// left a gap. And the actor gets the newest policy.
pub fn check(actor: &mut Actor<'static, f64>, trainer: &mut CountingTrainer, sent: u32) {
    let settle = |trainer: &mut CountingTrainer| {
        while !trainer.is_idle() {
            work(trainer);
        }
    };
    settle(trainer);
    trainer.pace.updates_per_step = 0;
    act(actor, sent..sent + 1);
    settle(trainer);
    assert_eq!(act(actor, sent + 1..sent + 2), f64::from(trainer.learner().1));
    settle(trainer);

    let mut expected = 0;
    for &(n, follows_gap) in trainer.buffer() {
        assert!(n >= expected && follows_gap == (n > expected));
        expected = n + 1;
    }
    assert_eq!(trainer.buffer().len() as u32 + actor.dropped(), sent + 2);
    assert_eq!(trainer.dropped(), actor.dropped());
}
