//! Each learner learns its task, and allocates nothing while it does.

mod support;

use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::replay::{Action, Replay};
use support::{Random, rng};

/// Runs `train`, and asserts that this thread allocates nothing meanwhile.
fn without_allocating(train: impl FnOnce()) {
    assert_eq!(allocation_counter::measure(train).count_total, 0);
}

fn pendulum_return(rng: &mut Random, mut act: impl FnMut(&mut [f32], &[f32])) -> f32 {
    let (mut pendulum, mut torque, mut total) = (Pendulum::default(), [0.0], 0.0);
    for _ in 0..50 {
        pendulum.reset(rng);
        for _ in 0..200 {
            act(&mut torque, &pendulum.observation());
            total += pendulum.step(torque[0]).unwrap().reward;
        }
    }
    total / 50.0
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(allocation_counter::measure(|| drop(std::hint::black_box(vec![1]))).count_total, 1);
}

#[test]
fn sac_learns_pendulum() {
    const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[32, 32], Activation::Relu), 32);
    const STEPS: usize = 8_000;
    let mut memory = vec![0.0; Sac::<f32>::memory_len(&SHAPE)];
    let mut replay_memory = vec![0.0; Replay::<f32>::memory_len(SHAPE.replay(STEPS))];
    without_allocating(|| {
        let (mut rng, bounds) = (rng(0), Bounds::new(&[-2.0], &[2.0]).unwrap());
        let config =
            SacConfig { optimizer: AdamConfig::new(3e-3), tau: 0.02, ..Default::default() };
        let mut sac = Sac::new(&mut memory, SHAPE, bounds, config, &mut rng).unwrap();
        let mut replay = Replay::new(&mut replay_memory, SHAPE.replay(STEPS)).unwrap();
        let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
        for count in 0..STEPS {
            let observation =
                if count % 200 == 0 { pendulum.reset(&mut rng) } else { pendulum.observation() };
            sac.explore(&mut torque, &observation, &mut rng).unwrap();
            let step = pendulum.step(torque[0]).unwrap();
            sac.store(&mut replay, step.after(&observation, Action::Continuous(&torque))).unwrap();
            sac.update(&mut replay, &mut rng).unwrap();
        }
        assert!(pendulum_return(&mut rng, |torque, seen| sac.act(torque, seen).unwrap()) > -220.0);
    });
}
