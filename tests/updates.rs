//! Whole updates against PyTorch. `fixtures/updates.py` recorded them, with the same settings.

mod support;

use policy_kernels::learn::{Bounds, Model, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::replay::{Action, Experience, Replay, Transition};
use serde_json::Value;
use support::{Draws, Number, assert_close, fixture, numbers, rng};

const SHAPE: Shape = Shape::new(3, 2, Hidden::new(&[6, 5], Activation::Relu), 9);
const STORED: usize = 12;

struct Case<T> {
    fixture: Value,
    low: [T; 2],
    high: [T; 2],
    gamma: T,
    tau: T,
    optimizer: AdamConfig<T>,
}

impl<T: Number> Case<T> {
    const TOLERANCE: f64 = if size_of::<T>() == 4 { 1e-5 } else { 1e-12 };

    fn new(name: &str) -> Self {
        let of = T::from_f64;
        let (low, high) = ([-2.0, 0.0].map(of), [2.0, 5.0].map(of));
        Self {
            fixture: fixture(name),
            low,
            high,
            gamma: of(0.9),
            tau: of(0.1),
            optimizer: AdamConfig::new(of(0.01)),
        }
    }

    fn bounds(&self) -> Bounds<'_, T> {
        Bounds::new(&self.low, &self.high).unwrap()
    }

    fn for_each_transition(&self, mut visit: impl FnMut(Transition<'_, T>)) {
        for row in 0..STORED {
            let cell = |column: &str| &self.fixture["transitions"][column][row];
            let action = numbers(cell("actions"));
            visit(Transition {
                observation: &numbers(cell("observations")),
                action: cell("actions")
                    .as_u64()
                    .map_or(Action::Continuous(&action), |index| Action::Discrete(index as usize)),
                reward: numbers(cell("rewards"))[0],
                next_observation: &numbers(cell("next_observations")),
                terminated: cell("terminated") == true,
                truncated: cell("truncated") == true,
            });
        }
    }

    fn replay(&self, actions: usize) -> Replay<'static, T> {
        let shape = policy_kernels::replay::Shape { actions, ..SHAPE.replay(STORED) };
        let mut replay = Replay::new(memory(Replay::<T>::memory_len(shape)), shape).unwrap();
        self.for_each_transition(|transition| replay.push(transition).unwrap());
        replay
    }

    fn start(&self, model: &mut Model<'_, T>) {
        model.set_weights(&numbers(&self.fixture["start"])).unwrap();
    }

    fn check_losses(&self, mut update: impl FnMut(&mut Draws) -> Vec<T>) {
        let mut draws = Draws(1);
        for losses in self.fixture["losses"].as_array().unwrap() {
            assert_close(&update(&mut draws), &numbers(losses), Self::TOLERANCE);
        }
    }

    fn check_end(&self, model: &Model<'_, T>) {
        assert_close(model.weights(), &numbers(&self.fixture["weights"]), Self::TOLERANCE);
        assert_close(model.targets(), &numbers(&self.fixture["targets"]), Self::TOLERANCE);
    }
}

/// A learner must not count on memory that is zeroed.
fn memory<T: Number>(len: usize) -> &'static mut [T] {
    vec![T::from_f64(f64::NAN); len].leak()
}

fn sac<T: Number>() {
    let case = Case::<T>::new("sac");
    let config = SacConfig {
        gamma: case.gamma,
        tau: case.tau,
        optimizer: case.optimizer,
        ..Default::default()
    };
    let mut sac =
        Sac::new(memory(Sac::<T>::memory_len(&SHAPE)), SHAPE, case.bounds(), config, &mut rng(0))
            .unwrap();
    let mut replay = case.replay(2);
    case.start(sac.model_mut());
    case.check_losses(|draws| {
        let losses = sac.update(&mut replay, draws).unwrap();
        vec![losses.critic, losses.actor.unwrap(), losses.temperature, losses.alpha, losses.entropy]
    });
    case.check_end(sac.model());
}

#[test]
fn sac_matches_pytorch() {
    sac::<f32>();
    sac::<f64>();
}
