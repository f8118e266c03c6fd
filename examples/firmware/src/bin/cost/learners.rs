//! Whole updates at the sizes of the host's Pendulum example, on steps of that pendulum.

use core::hint::black_box;

use firmware::{STREAM, measure};
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{
    Adapter, Bounds, Continuous, Dqn, Policy, Ppo, PpoConfig, Rollout, Sac, Shape, Stream, Td3,
};
use policy_kernels::linalg::Activation::{LeakyRelu, Relu, Tanh};
use policy_kernels::nn::{Hidden, Mlp};
use policy_kernels::replay::{Action, Experience, Replay};
use policy_kernels::{Error, random};

use crate::Bench;

const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[64, 64], Relu), 100);
/// The updates before the one that is measured. They fill the optimizers' state, and make TD3's next
/// update one that also moves its actor.
const WARM_UP: usize = 3;

pub fn sac(bench: &mut Bench) -> Result<(), Error> {
    let mut replay = swings(bench, false)?;
    let memory = bench.values(Sac::<f32>::memory_len(&SHAPE));
    // A leaky ReLU leaves no zero to skip, and so bounds the worst case.
    for (case, activation) in [("", Relu), ("_no_zeros", LeakyRelu(0.01))] {
        let shape = Shape::new(3, 1, Hidden::new(&[64, 64], activation), 100);
        // Each learner starts from the same weights, and draws the same batches.
        let rng = &mut bench.rng.clone();
        let mut sac = Sac::new(memory, shape, torques()?, Default::default(), rng)?;
        update(format_args!("sac_update{case}"), || sac.update(&mut replay, rng))?;
        measure(format_args!("sac_act{case}"), || {
            sac.act(&mut [0.0], black_box(&[0.6, 0.8, -1.5]))
        })?;
    }
    let (shape, rng) = (SHAPE.with_micro_batch(20), &mut bench.rng);
    let mut sac = Sac::new(memory, shape, torques()?, Default::default(), rng)?;
    update("sac_update_micro_batch_20", || sac.update(&mut replay, rng))
}

pub fn td3(bench: &mut Bench) -> Result<(), Error> {
    let mut replay = swings(bench, false)?;
    let (memory, rng) = (bench.values(Td3::<f32>::memory_len(&SHAPE)), &mut bench.rng);
    let mut td3 = Td3::new(memory, SHAPE, torques()?, Default::default(), rng)?;
    update("td3_update", || td3.update(&mut replay, rng))
}

pub fn dqn(bench: &mut Bench) -> Result<(), Error> {
    let (mut replay, shape) = (swings(bench, true)?, Shape { actions: 2, ..SHAPE });
    let (memory, rng) = (bench.values(Dqn::<f32>::memory_len(&shape)), &mut bench.rng);
    let mut dqn = Dqn::new(memory, shape, Default::default(), rng)?;
    update("dqn_update", || dqn.update(&mut replay, rng))
}

pub fn ppo(bench: &mut Bench) -> Result<(), Error> {
    let shape = Shape::new(3, 1, Hidden::new(&[64, 64], Tanh), 100);
    let config = PpoConfig { epochs: 1, ..Default::default() };
    let memory = bench.values(Rollout::<f32>::memory_len(shape.replay(100)));
    let mut rollout = Rollout::new(memory, shape.replay(100))?;
    let (memory, rng) = (bench.values(Ppo::<f32>::memory_len(&shape)), &mut bench.rng);
    let mut ppo = Ppo::continuous(memory, shape, torques()?, config, rng)?;
    // The steps are recorded first, to keep the pendulum's own arithmetic out of the count.
    let mut pendulum = Pendulum::default();
    let start = pendulum.reset(rng);
    let steps: [_; 100] = core::array::from_fn(|_| pendulum.step(0.0));
    update("ppo_100_steps_and_epoch", || {
        let mut seen = start;
        for step in steps {
            let step = step?;
            ppo.explore(&mut [0.0], &seen, &mut rollout, rng)?;
            ppo.store(&mut rollout, step.outcome())?;
            seen = step.observation;
        }
        ppo.update(&mut rollout, rng)
    })
}

/// One whole step of the learner in the firmware's `stream`: it explores, and learns.
pub fn stream(bench: &mut Bench) -> Result<(), Error> {
    let (memory, rng) = (bench.values(Stream::<f32>::memory_len(&STREAM)), &mut bench.rng);
    let mut stream = Stream::continuous(memory, STREAM, torques()?, Default::default(), rng)?;
    let mut pendulum = Pendulum::default();
    let mut seen = pendulum.reset(rng);
    for count in 0..300 {
        // The step is recorded first, to keep the pendulum's own arithmetic out of the count.
        let step = pendulum.step(random::uniform(-2.0, 2.0, rng))?;
        let mut work = || {
            stream.explore(&mut [0.0], &seen, rng)?;
            stream.learn(step.outcome()).map(drop)
        };
        if count < 299 { work() } else { measure("stream_step", work) }?;
        seen = if step.is_last() { pendulum.reset(rng) } else { step.observation };
    }
    Ok(())
}

/// An adapter of the usual shape, on a 3-64-64-1 policy. Its update is one that moves the actor.
pub fn adapter(bench: &mut Bench) -> Result<(), Error> {
    let network = Mlp::new(3, SHAPE.actor, 1);
    let (weights, head) = (bench.values(network.parameter_len()), Continuous::Squashed(torques()?));
    network.initialize(weights, &mut bench.rng)?;
    let original = Policy::new(network, weights, head.into(), None)?;
    let shape = Adapter::<f32>::shape(3, 1);
    let rows = shape.replay(1_000);
    let mut replay = Replay::new(bench.values(Replay::<f32>::memory_len(rows)), rows)?;
    let memory = bench.values(Adapter::<f32>::memory_len(&shape, original.scratch_len()));
    let (mut pendulum, rng) = (Pendulum::default(), &mut bench.rng);
    let mut adapter =
        Adapter::new(memory, &original, shape, torques()?, 1.0, Default::default(), rng)?;
    let mut seen = pendulum.reset(rng);
    for count in 0..1_100 {
        let step = pendulum.step(random::uniform(-2.0, 2.0, rng))?;
        let mut work = || {
            adapter.explore(&mut [0.0], &seen, rng)?;
            adapter.store(&mut replay, step.outcome())
        };
        if count < 1_099 { work() } else { measure("adapter_step", work) }?;
        seen = if step.is_last() { pendulum.reset(rng) } else { step.observation };
    }
    update("adapter_update", || adapter.update(&mut replay, rng))
}

fn update<R>(
    name: impl core::fmt::Display,
    mut work: impl FnMut() -> Result<R, Error>,
) -> Result<(), Error> {
    (0..WARM_UP).try_for_each(|_| work().map(drop))?;
    measure(name, work)
}

fn torques() -> Result<Bounds<'static, f32>, Error> {
    Bounds::new(&[-2.0], &[2.0])
}

/// Five episodes of random torques. A `discrete` action is the torque's direction.
fn swings<'a>(bench: &mut Bench<'a>, discrete: bool) -> Result<Replay<'a, f32>, Error> {
    let shape = SHAPE.replay(1_000);
    let mut replay = Replay::new(bench.values(Replay::<f32>::memory_len(shape)), shape)?;
    let mut pendulum = Pendulum::default();
    for _ in 0..5 {
        pendulum.reset(&mut bench.rng);
        for _ in 0..Pendulum::<f32>::STEPS {
            let (seen, share) =
                (pendulum.observation(), [random::uniform(-1.0, 1.0, &mut bench.rng)]);
            let action = match discrete {
                true => Action::Discrete((share[0] > 0.0).into()),
                false => Action::Continuous(&share),
            };
            replay.push(pendulum.step(2.0 * share[0])?.after(&seen, action))?;
        }
    }
    Ok(replay)
}
