//! Each learner learns its task, and allocates nothing while it does. `life` has the long runs.

use crate::support::{Random, rng};
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{
    Bounds, Ppo, PpoConfig, Rollout, Sac, SacConfig, Shape, Td3, Td3Config,
};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::normalizer;
use policy_kernels::replay::{Action, Replay};

/// Runs `train`, and asserts that this thread allocates nothing meanwhile.
fn without_allocating(train: impl FnOnce() -> f32) -> f32 {
    let mut result = f32::NAN;
    assert_eq!(allocation_counter::measure(|| result = train()).count_total, 0);
    result
}

fn pendulum_return(rng: &mut Random, mut act: impl FnMut(&mut [f32], &[f32])) -> f32 {
    let (mut pendulum, mut torque, mut total) = (Pendulum::default(), [0.0], 0.0);
    for _ in 0..100 {
        pendulum.reset(rng);
        for _ in 0..200 {
            act(&mut torque, &pendulum.observation());
            total += pendulum.step(torque[0]).unwrap().reward;
        }
    }
    total / 100.0
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(allocation_counter::measure(|| drop(std::hint::black_box(vec![1]))).count_total, 1);
}

/// Gives each learner its own loop, since they share no trait.
macro_rules! off_policy {
    ($learner:ident, $shape:expr, $config:expr, $steps:expr, $random_steps:expr, $seed:expr) => {{
        let mut memory = vec![0.0; $learner::<f32>::memory_len(&$shape)];
        let mut replay_memory = vec![0.0; Replay::<f32>::memory_len($shape.replay($steps))];
        without_allocating(|| {
            let (mut rng, bounds) = (rng($seed), Bounds::new(&[-2.0], &[2.0]).unwrap());
            let mut learner =
                $learner::new(&mut memory, $shape, bounds, $config, &mut rng).unwrap();
            let mut replay = Replay::new(&mut replay_memory, $shape.replay($steps)).unwrap();
            let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
            for count in 0..$steps {
                let observation = if count % 200 == 0 {
                    pendulum.reset(&mut rng)
                } else {
                    pendulum.observation()
                };
                match count < $random_steps {
                    true => bounds.sample(&mut torque, &mut rng).unwrap(),
                    false => learner.explore(&mut torque, &observation, &mut rng).unwrap(),
                }
                let step = pendulum.step(torque[0]).unwrap();
                learner
                    .store(&mut replay, step.after(&observation, Action::Continuous(&torque)))
                    .unwrap();
                learner.update(&mut replay, &mut rng).unwrap();
            }
            pendulum_return(&mut rng, |torque, seen| learner.act(torque, seen).unwrap())
        })
    }};
}

const RELU: Shape = Shape::new(3, 1, Hidden::new(&[32, 32], Activation::Relu), 32);

fn ppo_on_pendulum(steps: usize, seed: u64) -> f32 {
    const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[32, 32], Activation::Tanh), 100);
    let rollout_shape = SHAPE.replay(1_000);
    let (mut memory, mut rollout_memory) = (
        vec![0.0; Ppo::<f32>::memory_len(&SHAPE)],
        vec![0.0; Rollout::<f32>::memory_len(rollout_shape)],
    );
    without_allocating(|| {
        let (mut rng, config) =
            (rng(seed), PpoConfig { gamma: 0.95, entropy_weight: 0.01, ..Default::default() });
        let mut ppo = Ppo::continuous(
            &mut memory,
            SHAPE,
            Bounds::new(&[-2.0], &[2.0]).unwrap(),
            config,
            &mut rng,
        )
        .unwrap();
        ppo.model_mut().normalizer_mut().config =
            normalizer::Config { gamma: 0.95, ..Default::default() };
        let mut rollout = Rollout::new(&mut rollout_memory, rollout_shape).unwrap();
        let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
        for count in 0..steps {
            let observation =
                if count % 200 == 0 { pendulum.reset(&mut rng) } else { pendulum.observation() };
            ppo.explore(&mut torque, &observation, &mut rollout, &mut rng).unwrap();
            ppo.store(&mut rollout, pendulum.step(torque[0]).unwrap().outcome()).unwrap();
            if rollout.is_full() {
                ppo.config.optimizer.learning_rate = 2e-3 * (1.0 - count as f32 / steps as f32);
                ppo.update(&mut rollout, &mut rng).unwrap();
            }
        }
        pendulum_return(&mut rng, |torque, seen| ppo.act(torque, seen).unwrap())
    })
}

#[test]
fn sac_learns_pendulum() {
    let config = SacConfig { optimizer: AdamConfig::new(3e-3), tau: 0.02, ..Default::default() };
    assert!(off_policy!(Sac, RELU, config, 8_000, 100, 0) > -220.0);
}

#[test]
fn td3_learns_pendulum() {
    let config = Td3Config { optimizer: AdamConfig::new(3e-3), tau: 0.02, ..Default::default() };
    assert!(off_policy!(Td3, RELU, config, 10_000, 1_000, 0) > -220.0);
}

#[test]
fn ppo_learns_pendulum() {
    assert!(ppo_on_pendulum(60_000, 0) > -220.0);
}
