//! Updates in slices, and the two handles, at 13-32-32-4 and a batch of 32.

use core::fmt::Display;

use firmware::{Random, measure};
use policy_kernels::learn::{
    Bounds, Dqn, Learner, Link, Outcome, Pace, Ppo, PpoConfig, Rollout, Sac, Shape, Td3,
};
use policy_kernels::linalg::Activation::{self, LeakyRelu, Relu, Tanh};
use policy_kernels::nn::Hidden;
use policy_kernels::replay::{Action, Experience, PrioritizedReplay, Priority, Replay, Transition};
use policy_kernels::{Error, normalizer, random};

use crate::Bench;

/// The multiply-adds in a slice.
const WORK: usize = 18_000;
const STEPS: usize = 256;

const fn shape(activation: Activation) -> Shape<'static> {
    Shape::new(13, 4, Hidden::new(&[32, 32], activation), 32)
}

pub fn sac(bench: &mut Bench) -> Result<(), Error> {
    let rows = shape(Relu).replay(STEPS);
    let mut replay = Replay::new(bench.values(Replay::<f32>::memory_len(rows)), rows)?;
    let memory = bench.values(PrioritizedReplay::<f32>::memory_len(rows));
    let priority = Priority::Proportional { alpha: 0.6, beta: 0.4, epsilon: 1e-3 };
    let mut prioritized = PrioritizedReplay::new(memory, rows, priority)?;
    let link_memory = bench.values(Link::<f32, 4>::memory_len(&shape(Relu)));
    let (memory, rng) = (bench.values(Sac::<f32>::memory_len(&shape(Relu))), &mut bench.rng);
    fill(&mut replay, 4, rng)?;
    fill(&mut prioritized, 4, rng)?;

    // All start from the same weights, and draw the same batches.
    let small = shape(Relu).with_micro_batch(16);
    for (name, shape) in [("whole_batch", shape(Relu)), ("update", small), ("slice", small)] {
        let rng = &mut rng.clone();
        let mut sac = Sac::new(memory, shape, bounds()?, Default::default(), rng)?;
        sac.update(&mut replay, rng)?;
        let work = if name == "slice" { WORK } else { usize::MAX };
        slices(format_args!("sac_32_{name}"), || sac.update_slice(&mut replay, rng, work))?;
    }

    // The worst case has no zeros to skip, priorities, and the normaliser on.
    let worst = shape(LeakyRelu(0.01)).with_micro_batch(16);
    let mut sac = Sac::new(memory, worst, bounds()?, Default::default(), rng)?;
    sac.model_mut().normalizer_mut().config = normalizer::Config::default();
    slices("sac_32_worst_slice", || sac.update_slice(&mut prioritized, rng, WORK))?;

    let sac = Sac::new(memory, small, bounds()?, Default::default(), rng)?;
    handles("sac", link_memory, sac, replay, rng)
}

pub fn td3(bench: &mut Bench) -> Result<(), Error> {
    let (shape, rows) = (shape(Relu).with_micro_batch(16), shape(Relu).replay(STEPS));
    let mut replay = Replay::new(bench.values(Replay::<f32>::memory_len(rows)), rows)?;
    let (memory, rng) = (bench.values(Td3::<f32>::memory_len(&shape)), &mut bench.rng);
    fill(&mut replay, 4, rng)?;
    let mut td3 = Td3::new(memory, shape, bounds()?, Default::default(), rng)?;
    td3.update(&mut replay, rng)?;
    slices("td3_32_slice", || td3.update_slice(&mut replay, rng, WORK))
}

pub fn dqn(bench: &mut Bench) -> Result<(), Error> {
    let (shape, rows) = (shape(Relu).with_micro_batch(16), shape(Relu).discrete_replay(STEPS));
    let mut replay = Replay::new(bench.values(Replay::<f32>::memory_len(rows)), rows)?;
    let (memory, rng) = (bench.values(Dqn::<f32>::memory_len(&shape)), &mut bench.rng);
    fill(&mut replay, 1, rng)?;
    let mut dqn = Dqn::new(memory, shape, Default::default(), rng)?;
    slices("dqn_32_slice", || dqn.update_slice(&mut replay, rng, WORK))
}

pub fn ppo(bench: &mut Bench) -> Result<(), Error> {
    // Tanh makes a layer dearer, so fewer rows fit a slice.
    let (shape, rows) = (shape(Tanh).with_micro_batch(11), shape(Tanh).replay(STEPS));
    let mut rollout = Rollout::new(bench.values(Rollout::<f32>::memory_len(rows)), rows)?;
    let (memory, rng) = (bench.values(Ppo::<f32>::memory_len(&shape)), &mut bench.rng);
    let config = PpoConfig { epochs: 1, ..Default::default() };
    let mut ppo = Ppo::continuous(memory, shape, bounds()?, config, rng)?;
    while !rollout.is_full() {
        ppo.explore(&mut [0.0; 4], &values::<13>(rng), &mut rollout, rng)?;
        ppo.store(&mut rollout, outcome(&values(rng)))?;
    }
    slices("ppo_32_slice", || ppo.update_slice(&mut rollout, rng, WORK))
}

/// A tick of the actor that takes up a new policy, and a trainer's calls with a new step before each.
fn handles<'m, L: Learner<'m, f32, Buffer>, Buffer>(
    name: &str,
    memory: &'m mut [f32],
    learner: L,
    buffer: Buffer,
    rng: &mut Random,
) -> Result<(), Error> {
    let mut link = Link::<f32, 4>::new();
    let (mut actor, mut trainer) = link.split(memory, learner, buffer)?;
    trainer.pace = Pace { first_steps: 0, ..Pace::default() };
    let (seen, mut actor_rng) = (values::<13>(rng), rng.clone());
    let mut tick = || {
        actor.explore(&mut [0.0; 4], &seen, &mut actor_rng)?;
        actor.record(outcome(&seen))
    };
    while trainer.learner().model().updates() < 2 {
        tick()?;
        measure(format_args!("{name}_trainer_work"), || trainer.work(rng, WORK))?;
    }
    trainer.work(rng, WORK)?;
    measure(format_args!("{name}_actor_tick"), tick)
}

fn slices<Losses>(
    name: impl Display,
    mut slice: impl FnMut() -> Result<Option<Losses>, Error>,
) -> Result<(), Error> {
    let mut is_done = false;
    while !is_done {
        measure(&name, || slice().map(|losses| is_done = losses.is_some()))?;
    }
    Ok(())
}

fn bounds() -> Result<Bounds<'static, f32>, Error> {
    Bounds::new(&[-1.0; 4], &[1.0; 4])
}

fn values<const N: usize>(rng: &mut Random) -> [f32; N] {
    core::array::from_fn(|_| random::uniform(-1.0, 1.0, rng))
}

fn outcome(next_observation: &[f32; 13]) -> Outcome<'_, f32> {
    Outcome { reward: next_observation[0], next_observation, terminated: false, truncated: false }
}

/// Random steps, whose actions have this `width`. One value is a discrete action.
fn fill(replay: &mut impl Experience<f32>, width: usize, rng: &mut Random) -> Result<(), Error> {
    (0..STEPS).try_for_each(|step| {
        let action = values::<4>(rng);
        replay.push(Transition {
            observation: &values::<13>(rng),
            action: if width == 1 {
                Action::Discrete(step % 4)
            } else {
                Action::Continuous(&action)
            },
            reward: action[0],
            next_observation: &values::<13>(rng),
            terminated: false,
            truncated: false,
        })
    })
}
