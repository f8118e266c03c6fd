//! The environments against episodes recorded from Gymnasium.

use crate::support::{assert_close, assert_refused, fixture, numbers, rng};
use policy_kernels::envs::{CartPole, Pendulum};

#[test]
fn pendulum_follows_gymnasium() {
    for episode in fixture("pendulum").as_array().unwrap() {
        let (start, gravity) = (numbers::<f64>(&episode["start"]), numbers(&episode["gravity"])[0]);
        let mut pendulum =
            Pendulum { gravity, angle: start[0], speed: start[1], ..Pendulum::default() };
        for row in episode["steps"].as_array().unwrap().iter().map(numbers::<f64>) {
            // The motion is chaotic, so `f32` is checked one step at a time.
            let (angle, speed) = (pendulum.angle as f32, pendulum.speed as f32);
            let mut single =
                Pendulum { gravity: gravity as f32, angle, speed, ..Pendulum::default() };
            let single = single.step(row[0] as f32).unwrap();
            assert_close(&[&single.observation[..], &[single.reward]].concat(), &row[1..5], 2e-6);

            let step = pendulum.step(row[0]).unwrap();
            assert_close(&[&step.observation[..], &[step.reward]].concat(), &row[1..5], 1e-7);
            assert_eq!((step.terminated, step.truncated), (false, row[5] == 1.0));
        }
    }
}

#[test]
fn pendulum_starts_anywhere_and_refuses_nan() {
    let (mut pendulum, mut rng) = (Pendulum::<f32>::default(), rng(0));
    let mut reach = [0.0_f32; 2];
    for _ in 0..2_000 {
        pendulum.reset(&mut rng);
        reach = [reach[0].min(pendulum.angle), reach[1].max(pendulum.speed)];
    }
    assert_close(&reach, &[-std::f64::consts::PI, 1.0], 5e-3);
    let before = pendulum.clone();
    assert_refused("torque", pendulum.step(f32::NAN));
    assert_eq!(pendulum, before);
}

#[test]
fn cart_pole_follows_gymnasium() {
    for episode in fixture("cart_pole").as_array().unwrap() {
        let mut cart =
            CartPole { state: numbers::<f64>(&episode["start"]).try_into().unwrap(), steps: 0 };
        for row in episode["steps"].as_array().unwrap().iter().map(numbers::<f64>) {
            let step = cart.step(row[0] as usize).unwrap();
            assert_close(&step.observation, &row[1..5], 2e-7);
            assert_eq!([step.reward, step.terminated.into(), step.truncated.into()], row[5..]);
            // An upright pole magnifies rounding, so each step starts from the recorded state.
            cart.state.copy_from_slice(&row[1..5]);
        }
        assert_refused("action", cart.step(2));
        assert!(cart.reset(&mut rng(0)).iter().all(|value| value.abs() <= 0.05) && cart.steps == 0);
    }
}
