//! An actor and a trainer, whose queues need the target's atomics.

use policy_kernels::learn::{Dqn, Link, Outcome, Pace, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::replay::Replay;

use super::{Arena, Draws, Number, Verdict, expect, take};

const SHAPE: Shape = Shape::new(1, 2, Hidden::new(&[3], Activation::Tanh), 4).with_micro_batch(3);

/// In slices, DQN learns that the action which it did not like is the one that pays.
pub(super) fn bandit<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (seen, mut action, draws) = ([T::one()], [T::zero()], &mut Draws(0));
    let memory = take(&mut arena, Dqn::<T>::memory_len(&SHAPE))?;
    let mut dqn = Dqn::new(memory, SHAPE, Default::default(), draws)?;
    dqn.config.optimizer.learning_rate = T::from_f64(0.05);
    let rows = SHAPE.discrete_replay(16);
    let replay = Replay::new(take(&mut arena, Replay::<T>::memory_len(rows))?, rows)?;
    let (mut link, memory) =
        (Link::<T, 3>::new(), take(&mut arena, Link::<T, 3>::memory_len(&SHAPE))?);
    let (mut actor, mut trainer) = link.split(memory, dqn, replay)?;
    (actor.epsilon, trainer.pace) = (T::one(), Pace { first_steps: 0, updates_per_step: 1 });

    actor.act(&mut action, &seen)?;
    let liked = action;
    for _ in 0..20 {
        // The queue holds two steps, so the third is dropped.
        for _ in 0..3 {
            actor.explore(&mut action, &seen, draws)?;
            let reward = if action == liked { T::zero() } else { T::one() };
            actor.record(Outcome {
                reward,
                next_observation: &seen,
                terminated: true,
                truncated: false,
            })?;
        }
        while !trainer.is_idle() {
            trainer.work(draws, 500)?;
        }
    }
    actor.act(&mut action, &seen)?;
    expect(action != liked && (actor.dropped(), trainer.learner().model().updates()) == (20, 40))
}
