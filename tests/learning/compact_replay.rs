//! The compact replay buffer, against a plain list of what was pushed.

use policy_kernels::replay::{Action, Batch, CompactReplay, Experience, Shape, Stored, Transition};
use rand::RngExt;

use crate::support::{assert_refused, rng};

const SHAPE: Shape = Shape { transitions: 10, observations: 2, actions: 1 };

/// An observation, an action, a reward, a next observation and the two flags. The action numbers the step.
type Step = [f32; 8];

fn push(replay: &mut impl Experience<f32>, step: &Step) -> Result<(), policy_kernels::Error> {
    replay.push(Transition {
        observation: &step[..2],
        action: Action::Continuous(&step[2..3]),
        reward: step[3],
        next_observation: &step[4..6],
        terminated: step[6] == 1.0,
        truncated: step[7] == 1.0,
    })
}

fn draw(replay: &impl Experience<f32>, count: usize) -> Vec<Step> {
    let shape = Shape { transitions: count, ..SHAPE };
    let mut memory = vec![0.0; Batch::<f32>::memory_len(shape)];
    let mut batch = Batch::new(&mut memory, shape).unwrap();
    replay.sample(&mut batch, &mut rng(1)).unwrap();
    assert!(batch.weights.iter().all(|&weight| weight == 1.0));
    let step = |row: usize| {
        let (seen, next) = (&batch.observations[2 * row..], &batch.next_observations[2 * row..]);
        let (terminated, truncated) = (batch.terminated[row], batch.truncated[row]);
        [
            seen[0],
            seen[1],
            batch.actions[row],
            batch.rewards[row],
            next[0],
            next[1],
            terminated,
            truncated,
        ]
    };
    (0..count).map(step).collect()
}

/// Pushes runs of random lengths, whose breaks need not come with a flag. After each push, the buffer must
/// give the newest steps that fit, evenly, and do the same when it is resumed.
fn holds_the_newest<S: Stored<f32>>(blank: S, rounded: fn(f32) -> f32) {
    for (transitions, breaks) in [(1, 0.5), (2, 1.0), (10, 0.0), (10, 0.2), (23, 0.5), (24, 1.0)] {
        let (shape, rng) = (Shape { transitions, ..SHAPE }, &mut rng(0));
        let mut memory = vec![blank; CompactReplay::<f32, S>::memory_len(shape)];
        let (mut steps, mut written, mut last) = (Vec::<(Step, u64)>::new(), 0, [0.0; 2]);
        for number in 0..100 {
            let mut replay = CompactReplay::<f32, S>::resume(&mut memory, shape, written).unwrap();
            let is_new_run = number == 0 || rng.random_bool(breaks);
            // Only the sign of a zero tells this observation from the last.
            let seen = if is_new_run { [last[0], -last[1]] } else { last };
            last = [rng.random_range(-9.0..9.0), 0.0];
            let [reward, ended, cut] =
                [rng.random(), rng.random::<bool>().into(), rng.random::<bool>().into()];
            let step = [seen[0], seen[1], number as f32, reward, last[0], last[1], ended, cut];
            push(&mut replay, &step).unwrap();
            written += 1 + u64::from(is_new_run);
            steps.push((step.map(rounded), written - 2));
            steps.retain(|&(_, row)| written - row <= transitions as u64 + 1);
            assert_eq!((replay.len(), replay.rows_written()), (steps.len(), written));

            let drawn = draw(&replay, 200 * steps.len());
            let bits = |step: &Step| step.map(f32::to_bits);
            let counts: Vec<_> = steps
                .iter()
                .map(|(step, _)| drawn.iter().filter(|drawn| bits(drawn) == bits(step)).count())
                .collect();
            assert_eq!(counts.iter().sum::<usize>(), drawn.len());
            assert!(counts.iter().all(|count| (135..=265).contains(count)), "{counts:?}");
        }
    }
}

#[test]
fn it_holds_the_newest_steps_exactly() {
    holds_the_newest(f32::NAN, |value| value);
}

#[test]
fn a_bad_step_changes_nothing() {
    let mut memory = [0.0; CompactReplay::<f32>::memory_len(SHAPE)];
    let mut replay = CompactReplay::<f32>::new(&mut memory, SHAPE).unwrap();
    let mut batch_memory = [0.0; Batch::<f32>::memory_len(SHAPE)];
    assert_refused(
        "replay",
        replay.sample(&mut Batch::new(&mut batch_memory, SHAPE).unwrap(), &mut rng(0)),
    );
    push(&mut replay, &[1.0; 8]).unwrap();
    for (at, argument) in
        [(1, "observation"), (2, "action"), (3, "reward"), (5, "next_observation")]
    {
        let mut step = [2.0; 8];
        step[at] = f32::NAN;
        assert_refused(argument, push(&mut replay, &step));
    }
    assert_eq!((replay.rows_written(), draw(&replay, 20)), (2, vec![[1.0; 8]; 20]));
}

#[test]
fn only_its_own_memory_resumes() {
    let mut memory = [0.0; 2 * CompactReplay::<f32>::memory_len(SHAPE)];
    let resume = |mut memory: [f32; _], shape, written| {
        CompactReplay::<f32>::resume(&mut memory, shape, written).map(drop)
    };
    assert_refused("memory", resume(memory, SHAPE, 4));
    assert_refused("memory", resume(memory.map(|_| f32::from_bits(0xaaaa_aaaa)), SHAPE, 4));
    let mut replay = CompactReplay::<f32>::new(&mut memory, SHAPE).unwrap();
    (0..3).for_each(|_| push(&mut replay, &[1.0; 8]).unwrap());
    resume(memory, SHAPE, 4).unwrap();
    for written in [1, 2, 3, 5, 6, 11] {
        assert_refused("memory", resume(memory, SHAPE, written));
    }
    assert_refused("memory", resume(memory, Shape { transitions: 11, ..SHAPE }, 4));
    assert_refused("memory", resume(memory, Shape { observations: 1, actions: 2, ..SHAPE }, 4));
    memory[8] = f32::INFINITY;
    assert_refused("memory", resume(memory, SHAPE, 4));
}

#[cfg(feature = "half")]
mod in_16_bits {
    use half::f16;

    use super::*;

    #[test]
    fn it_holds_the_newest_steps_rounded() {
        holds_the_newest(f16::NAN, |value| f16::from_f32(value).to_f32());
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let mut memory = [f16::ZERO; CompactReplay::<f32, f16>::memory_len(SHAPE)];
        let mut replay = CompactReplay::<f32, f16>::new(&mut memory, SHAPE).unwrap();
        let largest = [65_504.0, -65_504.0, 65_504.0, 65_504.0, 0.0, 65_504.0, 0.0, 0.0];
        push(&mut replay, &largest).unwrap();
        for (at, argument) in
            [(1, "observation"), (2, "action"), (3, "reward"), (5, "next_observation")]
        {
            let mut step = largest;
            step[at] *= 1.001;
            assert_refused(argument, push(&mut replay, &step));
        }
        let (observation, next_observation) = (&[0.0; 2], &[0.0; 2]);
        let (action, terminated, truncated) = (Action::Discrete(2_049), false, false);
        let step = Transition {
            observation,
            action,
            reward: 0.0,
            next_observation,
            terminated,
            truncated,
        };
        assert_refused("action", replay.push(step));
        assert_eq!(draw(&replay, 20), [largest; 20]);
    }
}
