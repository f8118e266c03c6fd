//! The five kinds of learner behind one interface, for the tests that hold for all of them.

use policy_kernels::Error;
use policy_kernels::learn::{
    Bounds, Discrete, Dqn, Model, Outcome, Ppo, PpoConfig, Rollout, Sac, Shape, Stream, Td3,
};
use policy_kernels::nn::AdamConfig;
use policy_kernels::replay::{Action, Experience, Priority, Transition};

use super::{Number, Random, narrow, rng};

pub const KINDS: [&str; 5] = ["sac", "td3", "dqn", "ppo", "ppo_discrete"];
pub const STREAMS: [&str; 2] = ["stream", "stream_discrete"];
const CAPACITY: usize = 64;

/// A learner with its buffer. A discrete action is one number.
pub trait Agent<T: Number> {
    fn model(&mut self) -> &mut Model<'static, T>;
    fn optimizer(&mut self) -> &mut AdamConfig<T>;
    fn learning_rate(&mut self) -> &mut T {
        &mut self.optimizer().learning_rate
    }
    fn is_discrete(&self) -> bool;
    fn exploit(&mut self, action: &mut [T], observation: &[T]) -> Result<(), Error>;
    /// Only DQN uses `epsilon`.
    fn explore(
        &mut self,
        action: &mut [T],
        observation: &[T],
        epsilon: T,
        rng: &mut Random,
    ) -> Result<(), Error>;
    fn store(&mut self, step: Transition<'_, T>) -> Result<(), Error>;
    /// Updates, if an update is due.
    fn learn(&mut self, rng: &mut Random) -> Result<(), Error>;

    /// Does a slice of that, and returns whether there is more.
    fn learn_slice(&mut self, rng: &mut Random, work: usize) -> Result<bool, Error>;

    /// For the learners that [`agent`] makes.
    fn act(&mut self, observation: &[T]) -> Result<Vec<f64>, Error> {
        let mut action = vec![T::zero(); if self.is_discrete() { 1 } else { 2 }];
        self.exploit(&mut action, observation).map(|()| super::widen(&action))
    }

    /// Explores, and stores what came of it.
    fn live(
        &mut self,
        observation: &[T],
        outcome: Outcome<'_, T>,
        rng: &mut Random,
    ) -> Result<(), Error> {
        let mut action = vec![T::zero(); if self.is_discrete() { 1 } else { 2 }];
        self.explore(&mut action, observation, T::from_f64(0.5), rng)?;
        let Outcome { reward, next_observation, terminated, truncated } = outcome;
        let action = Action::Continuous(&action);
        self.store(Transition {
            observation,
            action,
            reward,
            next_observation,
            terminated,
            truncated,
        })
    }
}

/// A learner must not count on memory that is zeroed.
pub fn memory<T: Number>(len: usize) -> &'static mut [T] {
    vec![T::from_f64(f64::NAN); len].leak()
}

/// The bounds of the recorded SB3 policies.
pub fn bounds<T: Number>() -> Bounds<'static, T> {
    Bounds::new(narrow(&[-2.0, 0.0]).leak(), narrow(&[2.0, 0.5]).leak()).unwrap()
}

pub fn rollout<T: Number>(rows: policy_kernels::replay::Shape) -> Rollout<'static, T> {
    Rollout::new(memory(Rollout::<T>::memory_len(rows)), rows).unwrap()
}

/// Makes an agent of an off-policy learner, with a prioritised buffer if there is a priority.
#[macro_export]
macro_rules! with_replay {
    ($priority:expr, $rows:expr, $learner:expr) => {{
        use policy_kernels::replay::{PrioritizedReplay, Replay};
        let (learner, rows) = ($learner.unwrap(), $rows);
        let memory = $crate::support::agents::memory(PrioritizedReplay::<f32>::memory_len(rows));
        match $priority {
            Some(priority) => {
                Box::new((learner, PrioritizedReplay::new(memory, rows, priority).unwrap()))
            }
            None => Box::new((learner, Replay::new(memory, rows).unwrap())),
        }
    }};
}

/// `shape` has two actions.
pub fn agent<T: Number>(
    kind: &str,
    shape: Shape<'static>,
    priority: Option<Priority<T>>,
    seed: u64,
) -> Box<dyn Agent<T>> {
    let discrete = matches!(kind, "dqn" | "ppo_discrete");
    let rows = if discrete { shape.discrete_replay(CAPACITY) } else { shape.replay(CAPACITY) };
    let (rng, ppo_config) = (&mut rng(seed), PpoConfig { epochs: 2, ..Default::default() });
    let rollout = || rollout(policy_kernels::replay::Shape { transitions: 8, ..rows });
    match kind {
        "sac" => with_replay!(
            priority,
            rows,
            Sac::new(
                memory(Sac::<T>::memory_len(&shape)),
                shape,
                bounds(),
                Default::default(),
                rng
            )
        ),
        "td3" => with_replay!(
            priority,
            rows,
            Td3::new(
                memory(Td3::<T>::memory_len(&shape)),
                shape,
                bounds(),
                Default::default(),
                rng
            )
        ),
        "dqn" => with_replay!(
            priority,
            rows,
            Dqn::new(memory(Dqn::<T>::memory_len(&shape)), shape, Default::default(), rng)
        ),
        "ppo" => Box::new((
            Ppo::continuous(memory(Ppo::<T>::memory_len(&shape)), shape, bounds(), ppo_config, rng)
                .unwrap(),
            rollout(),
        )),
        "stream" => {
            let (memory, shape) =
                (memory(Stream::<T>::memory_len(&shape)), Shape { batch: 1, ..shape });
            Box::new(Stream::continuous(memory, shape, bounds(), Default::default(), rng).unwrap())
        }
        "stream_discrete" => {
            let (memory, shape) =
                (memory(Stream::<T>::memory_len(&shape)), Shape { batch: 1, ..shape });
            Box::new(Stream::discrete(memory, shape, Default::default(), rng).unwrap())
        }
        _ => Box::new((
            Ppo::discrete(memory(Ppo::<T>::memory_len(&shape)), shape, ppo_config, rng).unwrap(),
            rollout(),
        )),
    }
}

/// Lives and learns on random data.
pub fn train<T: Number>(
    agent: &mut dyn Agent<T>,
    observations: usize,
    steps: usize,
    rng: &mut Random,
) {
    for step in 0..steps {
        live_at_random(agent, observations, step, rng);
        agent.learn(rng).unwrap();
    }
}

pub fn live_at_random<T: Number>(
    agent: &mut dyn Agent<T>,
    observations: usize,
    step: usize,
    rng: &mut Random,
) {
    let values: Vec<T> = (0..=observations)
        .map(|_| policy_kernels::random::uniform(-T::one(), T::one(), rng))
        .collect();
    let outcome = Outcome {
        reward: T::from_f64(3.0) * values[0],
        next_observation: &values[1..],
        terminated: step.is_multiple_of(7),
        truncated: false,
    };
    agent.live(&values[..observations], outcome, rng).unwrap();
}

/// All of a learner that an update may change: weights, targets, moments and counters.
pub fn learned<T: Number>(model: &Model<'_, T>) -> (Vec<f64>, u64) {
    let floats = super::widen(&[model.weights(), model.targets(), model.moments()].concat());
    assert!(floats.iter().all(|value| value.is_finite()));
    (floats, model.updates())
}

/// The methods that read the same for every learner.
macro_rules! common_methods {
    (discrete: $discrete:literal) => {
        fn model(&mut self) -> &mut Model<'static, T> {
            self.0.model_mut()
        }

        fn optimizer(&mut self) -> &mut AdamConfig<T> {
            &mut self.0.config.optimizer
        }

        fn is_discrete(&self) -> bool {
            $discrete
        }
    };
}

macro_rules! off_policy_methods {
    () => {
        fn store(&mut self, step: Transition<'_, T>) -> Result<(), Error> {
            self.0.store(&mut self.1, step)
        }

        fn learn(&mut self, rng: &mut Random) -> Result<(), Error> {
            self.0.update(&mut self.1, rng).map(drop)
        }

        fn learn_slice(&mut self, rng: &mut Random, work: usize) -> Result<bool, Error> {
            Ok(self.0.update_slice(&mut self.1, rng, work)?.is_none())
        }
    };
}

macro_rules! on_policy_methods {
    () => {
        fn store(&mut self, step: Transition<'_, T>) -> Result<(), Error> {
            let Transition { reward, next_observation, terminated, truncated, .. } = step;
            self.0.store(&mut self.1, Outcome { reward, next_observation, terminated, truncated })
        }

        fn learn(&mut self, rng: &mut Random) -> Result<(), Error> {
            if self.1.is_full() { self.0.update(&mut self.1, rng).map(drop) } else { Ok(()) }
        }

        fn learn_slice(&mut self, rng: &mut Random, work: usize) -> Result<bool, Error> {
            Ok(self.1.is_full() && self.0.update_slice(&mut self.1, rng, work)?.is_none())
        }
    };
}

macro_rules! twin_critic_agent {
    ($learner:ident) => {
        impl<T: Number, R: Experience<T>> Agent<T> for ($learner<'static, T>, R) {
            common_methods!(discrete: false);
            off_policy_methods!();

            fn exploit(&mut self, action: &mut [T], seen: &[T]) -> Result<(), Error> {
                self.0.act(action, seen)
            }

            fn explore(&mut self, out: &mut [T], seen: &[T], _: T, rng: &mut Random) -> Result<(), Error> {
                self.0.explore(out, seen, rng)
            }
        }
    };
}

twin_critic_agent!(Sac);
twin_critic_agent!(Td3);

fn write_index<T: Number>(out: &mut [T], index: Result<usize, Error>) -> Result<(), Error> {
    index.map(|index| out[0] = T::from_f64(index as f64))
}

impl<T: Number, R: Experience<T>> Agent<T> for (Dqn<'static, T>, R) {
    common_methods!(discrete: true);
    off_policy_methods!();

    fn exploit(&mut self, action: &mut [T], seen: &[T]) -> Result<(), Error> {
        write_index(action, self.0.act(seen))
    }

    fn explore(
        &mut self,
        out: &mut [T],
        seen: &[T],
        epsilon: T,
        rng: &mut Random,
    ) -> Result<(), Error> {
        write_index(out, self.0.explore(seen, epsilon, rng))
    }
}

impl<T: Number> Agent<T> for (Ppo<'static, T>, Rollout<'static, T>) {
    common_methods!(discrete: false);
    on_policy_methods!();

    fn exploit(&mut self, action: &mut [T], seen: &[T]) -> Result<(), Error> {
        self.0.act(action, seen)
    }

    fn explore(&mut self, out: &mut [T], seen: &[T], _: T, rng: &mut Random) -> Result<(), Error> {
        self.0.explore(out, seen, &mut self.1, rng)
    }
}

impl<T: Number> Agent<T> for (Ppo<'static, T, Discrete>, Rollout<'static, T>) {
    common_methods!(discrete: true);
    on_policy_methods!();

    fn exploit(&mut self, action: &mut [T], seen: &[T]) -> Result<(), Error> {
        write_index(action, self.0.act(seen))
    }

    fn explore(&mut self, out: &mut [T], seen: &[T], _: T, rng: &mut Random) -> Result<(), Error> {
        write_index(out, self.0.explore(seen, &mut self.1, rng))
    }
}

/// It learns as it stores.
macro_rules! stream_methods {
    (discrete: $discrete:literal) => {
        fn model(&mut self) -> &mut Model<'static, T> {
            self.model_mut()
        }

        fn optimizer(&mut self) -> &mut AdamConfig<T> {
            panic!("a streaming learner has no Adam")
        }

        fn learning_rate(&mut self) -> &mut T {
            &mut self.config.actor_rate
        }

        fn is_discrete(&self) -> bool {
            $discrete
        }

        fn store(&mut self, step: Transition<'_, T>) -> Result<(), Error> {
            let Transition { reward, next_observation, terminated, truncated, .. } = step;
            self.config.critic_rate = self.config.actor_rate + self.config.actor_rate;
            self.learn(Outcome { reward, next_observation, terminated, truncated }).map(drop)
        }

        fn learn(&mut self, _: &mut Random) -> Result<(), Error> {
            Ok(())
        }

        fn learn_slice(&mut self, _: &mut Random, _: usize) -> Result<bool, Error> {
            Ok(false)
        }
    };
}

impl<T: Number> Agent<T> for Stream<'static, T> {
    stream_methods!(discrete: false);

    fn exploit(&mut self, action: &mut [T], seen: &[T]) -> Result<(), Error> {
        self.act(action, seen)
    }

    fn explore(&mut self, out: &mut [T], seen: &[T], _: T, rng: &mut Random) -> Result<(), Error> {
        self.explore(out, seen, rng)
    }
}

impl<T: Number> Agent<T> for Stream<'static, T, Discrete> {
    stream_methods!(discrete: true);

    fn exploit(&mut self, action: &mut [T], seen: &[T]) -> Result<(), Error> {
        write_index(action, self.act(seen))
    }

    fn explore(&mut self, out: &mut [T], seen: &[T], _: T, rng: &mut Random) -> Result<(), Error> {
        write_index(out, self.explore(seen, rng))
    }
}
