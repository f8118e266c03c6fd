//! Each learner on its task, with two hidden layers of 64.

use policy_kernels::envs::{CartPole, Pendulum};
use policy_kernels::learn::{
    Bounds, Dqn, DqnConfig, Ppo, PpoConfig, Sac, SacConfig, Shape, Stream, StreamConfig, Td3,
};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels::normalizer::Config;
use policy_kernels::replay::Priority;

use super::robot::{Robot, World};
use crate::support::agents::{Agent, memory, rollout};
use crate::support::rng;
use crate::with_replay;

pub const PROPORTIONAL: Option<Priority<f32>> =
    Some(Priority::Proportional { alpha: 0.6, beta: 0.4, epsilon: 1e-3 });
pub const LAP: Option<Priority<f32>> = Some(Priority::Lap { alpha: 0.4 });
/// That of the `cartpole` example.
pub const DQN_PRIORITY: Option<Priority<f32>> = Some(Priority::Lap { alpha: 1.0 });

const RELU: Hidden = Hidden::new(&[64, 64], Activation::Relu);
const TANH: Hidden = Hidden::new(&[64, 64], Activation::Tanh);
const CAPACITY: usize = 60_000;

pub fn torques() -> Bounds<'static, f32> {
    Bounds::new(&[-2.0], &[2.0]).unwrap()
}

/// How a robot is set up. The default is that of each learner.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup {
    pub seed: u64,
    pub normalize: bool,
    pub priority: Option<Priority<f32>>,
    /// Channels beyond the simulator's own, which the robot's `units` must add.
    pub extra_channels: usize,
}

impl Setup {
    pub const SAC_STEPS: usize = 15_000;
    pub const TD3_STEPS: usize = 20_000;
    pub const PPO_STEPS: usize = 200_000;
    pub const STREAM_STEPS: usize = 200_000;
    pub const DQN_STEPS: usize = 60_000;

    pub fn sac(self) -> Robot {
        self.sac_on(Pendulum::default(), 3, SacConfig::default())
    }

    pub fn sac_on(
        self,
        world: impl World + 'static,
        channels: usize,
        config: SacConfig<f32>,
    ) -> Robot {
        let (shape, mut rng) =
            (Shape::new(channels + self.extra_channels, 1, RELU, 100), rng(self.seed));
        let sac =
            Sac::new(memory(Sac::<f32>::memory_len(&shape)), shape, torques(), config, &mut rng);
        let agent =
            self.finish(with_replay!(self.priority, shape.replay(CAPACITY), sac), config.gamma);
        Robot::new(agent, world, |_| (3e-4, 0.0), rng)
    }

    pub fn td3(self) -> Robot {
        let (shape, mut rng) = (Shape::new(3 + self.extra_channels, 1, RELU, 100), rng(self.seed));
        let memory = memory(Td3::<f32>::memory_len(&shape));
        let td3 = Td3::new(memory, shape, torques(), Default::default(), &mut rng);
        let agent = self.finish(with_replay!(self.priority, shape.replay(CAPACITY), td3), 0.99);
        Robot::new(agent, Pendulum::default(), |_| (1e-3, 0.0), rng)
    }

    pub fn ppo(self) -> Robot {
        // Without the entropy bonus, some seeds stop exploring before they have caught the rod.
        let config = PpoConfig { gamma: 0.97, entropy_weight: 0.01, ..Default::default() };
        self.ppo_on(Pendulum::default(), 3, config, 2_000)
    }

    pub fn ppo_on(
        self,
        world: impl World + 'static,
        channels: usize,
        config: PpoConfig<f32>,
        steps: usize,
    ) -> Robot {
        let (shape, mut rng) =
            (Shape::new(channels + self.extra_channels, 1, TANH, 64), rng(self.seed));
        let memory = memory(Ppo::<f32>::memory_len(&shape));
        let ppo = Ppo::continuous(memory, shape, torques(), config, &mut rng).unwrap();
        let agent = self.finish(Box::new((ppo, rollout(shape.replay(steps)))), config.gamma);
        Robot::new(agent, world, |steps| (1e-3 * remaining(steps, Self::PPO_STEPS), 0.0), rng)
    }

    pub fn dqn(self) -> Robot {
        self.dqn_on(
            CartPole::default(),
            4,
            DqnConfig { gamma: 0.995, gap_widening: 0.5, ..Default::default() },
        )
    }

    pub fn dqn_on(
        self,
        world: impl World + 'static,
        channels: usize,
        config: DqnConfig<f32>,
    ) -> Robot {
        let (shape, mut rng) =
            (Shape::new(channels + self.extra_channels, 2, RELU, 64), rng(self.seed));
        let dqn = Dqn::new(memory(Dqn::<f32>::memory_len(&shape)), shape, config, &mut rng);
        let agent = self.finish(
            with_replay!(self.priority, shape.discrete_replay(CAPACITY), dqn),
            config.gamma,
        );
        let schedule = |steps| {
            let remaining = remaining(steps, Self::DQN_STEPS);
            (3e-3 * remaining, (5.0 * remaining - 4.0).max(0.02))
        };
        Robot::new(agent, world, schedule, rng)
    }

    /// That of the `stream` example, whose normaliser is always on.
    pub fn stream(self) -> Robot {
        const NORM: Layer = Layer::plain_norm(Activation::LeakyRelu(0.01));
        const fn layers(width: usize) -> [Layer; 4] {
            let dense = Layer::dense(width, Activation::Identity);
            [dense, NORM, dense, NORM]
        }
        const SHAPE: Shape = Shape {
            critic: Hidden::of(&layers(14)),
            ..Shape::new(3, 1, Hidden::of(&layers(12)), 1)
        };
        let (memory, mut rng) = (memory(Stream::<f32>::memory_len(&SHAPE)), rng(self.seed));
        let config = StreamConfig { gamma: 0.98, ..Default::default() };
        let stream = Stream::continuous(memory, SHAPE, torques(), config, &mut rng);
        let schedule = |steps| (4e-3 * remaining(steps, Self::STREAM_STEPS), 0.0);
        Robot::new(Box::new(stream.unwrap()), Pendulum::default(), schedule, rng)
    }

    fn finish(self, mut agent: Box<dyn Agent<f32>>, gamma: f32) -> Box<dyn Agent<f32>> {
        if self.normalize {
            agent.model().normalizer_mut().config = Config { gamma, ..Config::default() };
        }
        agent
    }
}

/// The share of training that remains. It stays above 0, so that a long life goes on learning.
fn remaining(steps: usize, training: usize) -> f32 {
    (1.0 - steps as f32 / training as f32).max(0.03)
}
