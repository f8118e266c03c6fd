//! Whole steps of each learner: act, store, update. A limit is a budget of arithmetic at peak.
//!
//! Each row goes on training one learner, so a late row also shows what a long run does to its cost.

use std::any::type_name;

use policy_kernels::Error;
use policy_kernels::learn::{Bounds, Dqn, Outcome, Ppo, Rollout, Sac, Shape, Td3};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::replay::{
    self, Action, Experience, PrioritizedReplay, Priority, Replay, Transition,
};

use crate::data::{Number, rng, uniform};
use crate::harness::{Bench, Rival};
use crate::limits;

const PENDULUM: Shape = Shape::new(3, 1, Hidden::new(&[64, 64], Activation::Relu), 100);
const CAPACITY: usize = 10_000;

pub fn run<T: Number>(bench: &mut Bench) {
    let shapes = [
        ([17, 256, 256, 6], 256),
        ([17, 256, 256, 6], 1),
        ([11, 37, 19, 3], 20),
        ([11, 37, 19, 3], 1),
    ];
    let others = shapes.iter().map(|(sizes, batch)| {
        Shape::new(sizes[0], sizes[3], Hidden::new(&sizes[1..3], Activation::Relu), *batch)
    });
    for shape in [PENDULUM].into_iter().chain(others) {
        Case::<T>::new(shape).run(bench).expect("the shapes are valid");
    }
}

struct Case<'a, T> {
    shape: Shape<'a>,
    bounds: [Vec<T>; 2],
    /// Overlapping runs of these stand for observations.
    values: Vec<T>,
}

fn zeros<T: Number>(len: usize) -> &'static mut [T] {
    vec![T::zero(); len].leak()
}

impl<'a, T: Number> Case<'a, T> {
    fn new(shape: Shape<'a>) -> Self {
        Self {
            shape,
            bounds: [-T::one(), T::one()].map(|bound| vec![bound; shape.actions]),
            values: uniform(CAPACITY + 32, -1.0, 1.0, 0),
        }
    }

    fn name(&self, learner: &str) -> String {
        let Shape { observations, actions, actor: Hidden { widths, .. }, batch, .. } = self.shape;
        format!(
            "learner {learner} {} {observations}-{}-{}-{actions} batch {batch}",
            type_name::<T>(),
            widths[0],
            widths[1]
        )
    }

    fn transition<'t>(&'t self, count: usize, action: Action<'t, T>) -> Transition<'t, T> {
        let [observation, next_observation] =
            [0, 1].map(|later| &self.values[count % CAPACITY + later..][..self.shape.observations]);
        Transition {
            observation,
            action,
            reward: observation[0],
            next_observation,
            terminated: count.is_multiple_of(50),
            truncated: false,
        }
    }

    fn fill<R: Experience<T>>(&self, mut replay: R, shape: replay::Shape) -> Result<R, Error> {
        let action = vec![T::zero(); shape.actions];
        (0..shape.transitions).try_for_each(|count| {
            replay.push(self.transition(count, Action::Continuous(&action)))
        })?;
        Ok(replay)
    }

    fn replay(&self, shape: replay::Shape) -> Result<Replay<'static, T>, Error> {
        self.fill(Replay::new(zeros(Replay::<T>::memory_len(shape)), shape)?, shape)
    }

    fn budgets<'r>(&self, budgets: &[(&'static str, f64)]) -> Vec<Rival<'r>> {
        budgets
            .iter()
            .filter(|_| self.shape == PENDULUM)
            .map(|&(name, flop)| limits::arithmetic::<T>(name, flop))
            .collect()
    }

    fn run(&self, bench: &mut Bench) -> Result<(), Error> {
        let (shape, bounds) = (self.shape, Bounds::new(&self.bounds[0], &self.bounds[1])?);
        let (rng, mut action, mut counts) = (&mut rng(0), self.bounds[0].clone(), 0..);
        macro_rules! step {
            ($learner:ident, $replay:ident) => {{
                let count = counts.next().unwrap_or(0);
                $learner.explore(
                    &mut action,
                    self.transition(count, Action::Discrete(0)).observation,
                    rng,
                )?;
                $learner
                    .store(&mut $replay, self.transition(count, Action::Continuous(&action)))?;
                $learner.update(&mut $replay, rng)
            }};
        }

        let mut replay = self.replay(shape.replay(CAPACITY))?;
        let mut sac =
            Sac::new(zeros(Sac::<T>::memory_len(&shape)), shape, bounds, Default::default(), rng)?;
        let budgets = || {
            self.budgets(if cfg!(target_family = "wasm") {
                &[("28 MFLOP", 28e6)]
            } else {
                &[("24 MFLOP", 24e6), ("18 MFLOP", 18e6)]
            })
        };
        bench.row(&self.name("sac"), || step!(sac, replay), budgets);
        if shape == PENDULUM
            && size_of::<T>() == 4
            && bench.wants(&self.name("sac, 100,000 updates later,"))
        {
            (0..100_000).try_for_each(|_| step!(sac, replay).map(drop))?;
            bench.row(&self.name("sac, 100,000 updates later,"), || step!(sac, replay), budgets);
        }
        if shape == PENDULUM && bench.wants(&self.name("sac, 10x the replay,")) {
            let mut replay = self.replay(shape.replay(10 * CAPACITY))?;
            bench.row(&self.name("sac, 10x the replay,"), || step!(sac, replay), budgets);
        }

        // Two steps, so that each call has one turn of the actor.
        let mut td3 =
            Td3::new(zeros(Td3::<T>::memory_len(&shape)), shape, bounds, Default::default(), rng)?;
        let two_steps = || (0..2).try_for_each(|_| step!(td3, replay).map(drop));
        bench.row(&self.name("td3, 2 steps,"), two_steps, || {
            self.budgets(&[("2 × 13.5 MFLOP", 27e6)])
        });

        let (rows, lap) =
            (shape.discrete_replay(CAPACITY), Priority::Lap { alpha: T::from_f64(0.4) });
        let mut dqn =
            Dqn::new(zeros(Dqn::<T>::memory_len(&shape)), shape, Default::default(), rng)?;
        let mut replay = self.replay(rows)?;
        bench.row(&self.name("dqn update"), || dqn.update(&mut replay, rng), Vec::new);
        let mut replay = self.fill(
            PrioritizedReplay::new(zeros(PrioritizedReplay::<T>::memory_len(rows)), rows, lap)?,
            rows,
        )?;
        bench.row(&self.name("dqn update with LAP"), || dqn.update(&mut replay, rng), Vec::new);

        let mut ppo = Ppo::continuous(
            zeros(Ppo::<T>::memory_len(&shape)),
            shape,
            bounds,
            Default::default(),
            rng,
        )?;
        let mut rollout = Rollout::new(
            zeros(Rollout::<T>::memory_len(shape.replay(shape.batch))),
            shape.replay(shape.batch),
        )?;
        let iteration = || {
            for count in counts.by_ref().take(shape.batch) {
                let Transition {
                    observation, reward, next_observation, terminated, truncated, ..
                } = self.transition(count, Action::Discrete(0));
                ppo.explore(&mut action, observation, &mut rollout, rng)?;
                ppo.store(
                    &mut rollout,
                    Outcome { reward, next_observation, terminated, truncated },
                )?;
            }
            ppo.update(&mut rollout, rng)
        };
        bench.row(&self.name("ppo, a batch and 10 epochs,"), iteration, Vec::new);
        Ok(())
    }
}
