//! The five kinds of learner behind one interface, for the tests that hold for all of them.

use policy_kernels::Error;
use policy_kernels::learn::{
    Bounds, Discrete, Dqn, Model, Outcome, Ppo, PpoConfig, Rollout, Sac, Shape, Td3,
};
use policy_kernels::replay::{Action, Experience, PrioritizedReplay, Priority, Replay, Transition};

use super::{Number, Random, narrow, rng};

pub const KINDS: [&str; 5] = ["sac", "td3", "dqn", "ppo", "ppo_discrete"];
const CAPACITY: usize = 64;

pub trait Agent<T: 'static> {
    fn model(&mut self) -> &mut Model<'static, T>;
    fn act(&mut self, observation: &[T]) -> Result<Vec<f64>, Error>;
    /// Explores, and stores what came of it.
    fn live(
        &mut self,
        observation: &[T],
        outcome: Outcome<'_, T>,
        rng: &mut Random,
    ) -> Result<(), Error>;
    /// Updates, if an update is due.
    fn learn(&mut self, rng: &mut Random) -> Result<(), Error>;
}

/// A learner must not count on memory that is zeroed.
fn memory<T: Number>(len: usize) -> &'static mut [T] {
    vec![T::from_f64(f64::NAN); len].leak()
}

/// The bounds of the recorded SB3 policies.
pub fn bounds<T: Number>() -> Bounds<'static, T> {
    Bounds::new(narrow(&[-2.0, 0.0]).leak(), narrow(&[2.0, 0.5]).leak()).unwrap()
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
    let rollout = || Rollout::new(memory(Rollout::<T>::memory_len(rows)), rows).unwrap();
    macro_rules! with_replay {
        ($learner:expr) => {
            match priority {
                Some(priority) => Box::new((
                    $learner.unwrap(),
                    PrioritizedReplay::new(
                        memory(PrioritizedReplay::<T>::memory_len(rows)),
                        rows,
                        priority,
                    )
                    .unwrap(),
                )),
                None => Box::new((
                    $learner.unwrap(),
                    Replay::new(memory(Replay::<T>::memory_len(rows)), rows).unwrap(),
                )),
            }
        };
    }
    match kind {
        "sac" => with_replay!(Sac::new(
            memory(Sac::<T>::memory_len(&shape)),
            shape,
            bounds(),
            Default::default(),
            rng
        )),
        "td3" => with_replay!(Td3::new(
            memory(Td3::<T>::memory_len(&shape)),
            shape,
            bounds(),
            Default::default(),
            rng
        )),
        "dqn" => with_replay!(Dqn::new(
            memory(Dqn::<T>::memory_len(&shape)),
            shape,
            Default::default(),
            rng
        )),
        "ppo" => Box::new((
            Ppo::continuous(memory(Ppo::<T>::memory_len(&shape)), shape, bounds(), ppo_config, rng)
                .unwrap(),
            rollout(),
        )),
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
        let values: Vec<T> = (0..=observations)
            .map(|_| policy_kernels::random::uniform(-T::one(), T::one(), rng))
            .collect();
        let outcome = Outcome {
            reward: T::from_f64(3.0) * values[0],
            next_observation: &values[1..],
            terminated: step % 7 == 0,
            truncated: false,
        };
        agent.live(&values[..observations], outcome, rng).unwrap();
        agent.learn(rng).unwrap();
    }
}

fn transition<'a, T>(
    observation: &'a [T],
    action: Action<'a, T>,
    outcome: Outcome<'a, T>,
) -> Transition<'a, T> {
    let Outcome { reward, next_observation, terminated, truncated } = outcome;
    Transition { observation, action, reward, next_observation, terminated, truncated }
}

fn continuous<T: Number>(act: impl FnOnce(&mut [T]) -> Result<(), Error>) -> Result<[T; 2], Error> {
    let mut action = [T::zero(); 2];
    act(&mut action).map(|()| action)
}

macro_rules! agents {
    ($([$($generics:tt)*] $learner:ty, $store:ty: $act:expr, $live:expr, $due:expr;)*) => {$(
        impl<T: Number, $($generics)*> Agent<T> for ($learner, $store) {
            fn model(&mut self) -> &mut Model<'static, T> {
                self.0.model_mut()
            }

            fn act(&mut self, observation: &[T]) -> Result<Vec<f64>, Error> {
                let act: fn(&mut $learner, &[T]) -> Result<Vec<f64>, Error> = $act;
                act(&mut self.0, observation)
            }

            fn live(&mut self, observation: &[T], outcome: Outcome<'_, T>, rng: &mut Random) -> Result<(), Error> {
                let live: fn(&mut Self, &[T], Outcome<'_, T>, &mut Random) -> Result<(), Error> = $live;
                live(self, observation, outcome, rng)
            }

            fn learn(&mut self, rng: &mut Random) -> Result<(), Error> {
                let is_due: fn(&$store) -> bool = $due;
                if is_due(&self.1) { self.0.update(&mut self.1, rng).map(drop) } else { Ok(()) }
            }
        }
    )*};
}

macro_rules! act_continuously {
    () => {
        |learner, seen| Ok(super::widen(&continuous(|action| learner.act(action, seen))?))
    };
}

macro_rules! live_off_policy {
    () => {
        |(learner, replay), seen, outcome, rng| {
            let action = continuous(|action| learner.explore(action, seen, rng))?;
            learner.store(replay, transition(seen, Action::Continuous(&action), outcome))
        }
    };
}

agents! {
    [R: Experience<T>] Sac<'static, T>, R: act_continuously!(), live_off_policy!(), |_| true;
    [R: Experience<T>] Td3<'static, T>, R: act_continuously!(), live_off_policy!(), |_| true;
    [R: Experience<T>] Dqn<'static, T>, R:
        |dqn, seen| Ok(vec![dqn.act(seen)? as f64]),
        |(dqn, replay), seen, outcome, rng| {
            let action = dqn.explore(seen, T::from_f64(0.5), rng)?;
            dqn.store(replay, transition(seen, Action::Discrete(action), outcome))
        },
        |_| true;
    [] Ppo<'static, T>, Rollout<'static, T>:
        act_continuously!(),
        |(ppo, rollout), seen, outcome, rng| continuous(|action| ppo.explore(action, seen, rollout, rng)).and_then(|_| ppo.store(rollout, outcome)),
        |rollout| rollout.len() >= 8;
    [] Ppo<'static, T, Discrete>, Rollout<'static, T>:
        |ppo, seen| Ok(vec![ppo.act(seen)? as f64]),
        |(ppo, rollout), seen, outcome, rng| ppo.explore(seen, rollout, rng).and_then(|_| ppo.store(rollout, outcome)),
        |rollout| rollout.len() >= 8;
}
