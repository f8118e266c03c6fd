//! The replay buffers.

mod support;

use policy_kernels::replay::{
    Action, Batch, Experience, MAX_TRANSITIONS, Replay, Shape, Transition,
};
use support::{assert_close, assert_refused, rng, transition};

const SHAPE: Shape = Shape { transitions: 4, observations: 2, actions: 1 };

fn batch(transitions: usize) -> Batch<'static, f32> {
    let shape = Shape { transitions, ..SHAPE };
    Batch::new(vec![0.0; Batch::<f32>::memory_len(shape)].leak(), shape).unwrap()
}

fn push_numbered(replay: &mut impl Experience<f32>, number: usize) {
    let x = number as f32;
    let (terminated, truncated) = (number & 1 != 0, number & 2 != 0);
    let (observation, next_observation) = (&[x, -x], &[x + 0.5, 0.0]);
    replay
        .push(Transition {
            observation,
            action: Action::Discrete(number),
            reward: 10.0 * x,
            next_observation,
            terminated,
            truncated,
        })
        .unwrap();
}

/// The share of `batch` that each slot has.
fn shares(batch: &Batch<'_, f32>) -> [f64; 4] {
    [0.0, 1.0, 2.0, 3.0].map(|slot| {
        batch.slots.iter().filter(|&&drawn| drawn == slot).count() as f64 / batch.slots.len() as f64
    })
}

#[test]
fn the_ring_keeps_the_newest_and_draws_them_evenly() {
    let mut memory = [0.0; Replay::<f32>::memory_len(SHAPE)];
    let (mut replay, mut batch) = (Replay::new(&mut memory, SHAPE).unwrap(), batch(20_000));
    assert_refused("replay", replay.sample(&mut batch, &mut rng(0)));
    (0..2).for_each(|number| push_numbered(&mut replay, number));
    replay.sample(&mut batch, &mut rng(0)).unwrap();
    assert_close(&shares(&batch), &[0.5, 0.5, 0.0, 0.0], 0.01);
    assert_eq!((replay.len(), replay.get(2)), (2, None));

    (2..7).for_each(|number| push_numbered(&mut replay, number));
    replay.sample(&mut batch, &mut rng(0)).unwrap();
    assert_close(&shares(&batch), &[0.25; 4], 0.01);
    for (row, &x) in batch.actions.iter().enumerate() {
        let number = x as usize;
        assert!((3..7).contains(&number));
        assert_eq!(
            [&batch.observations[2 * row..][..2], &batch.next_observations[2 * row..][..2]],
            [[x, -x], [x + 0.5, 0.0]]
        );
        assert_eq!(
            [batch.terminated[row], batch.truncated[row]],
            [number % 2, number / 2 % 2].map(|flag| flag as f32)
        );
        assert_eq!(
            [batch.rewards[row], batch.weights[row], batch.slots[row]],
            [10.0 * x, 1.0, x % 4.0]
        );
    }
}

#[test]
fn a_ring_resumes_from_its_memory() {
    let mut memory = [0.0; Replay::<f32>::memory_len(SHAPE)];
    let mut replay = Replay::new(&mut memory, SHAPE).unwrap();
    (0..6).for_each(|number| push_numbered(&mut replay, number));
    let pushed = replay.pushed();
    let mut replay = Replay::resume(&mut memory, SHAPE, pushed).unwrap();
    push_numbered(&mut replay, 6);
    assert_eq!([0, 1, 2, 3].map(|slot| replay.get(slot).unwrap().reward), [40.0, 50.0, 60.0, 30.0]);
    memory[20] = f32::NAN;
    assert_refused("memory", Replay::resume(&mut memory, SHAPE, pushed));
}

#[test]
fn bad_input_changes_nothing() {
    let mut memory = [0.0; Replay::<f32>::memory_len(SHAPE)];
    assert_refused("memory", Replay::new(&mut memory[1..], SHAPE));
    assert_refused("transitions", Replay::new(&mut memory, Shape { transitions: 0, ..SHAPE }));
    assert_refused(
        "transitions",
        Replay::new(&mut memory, Shape { transitions: MAX_TRANSITIONS + 1, ..SHAPE }),
    );
    assert_refused("memory", Replay::new(&mut memory, Shape { observations: usize::MAX, ..SHAPE }));

    let mut replay = Replay::new(&mut memory, SHAPE).unwrap();
    let good = transition(&[1.0, 1.0], Action::Continuous(&[1.0]), 1.0);
    for bad in [f32::NAN, f32::NEG_INFINITY, 1e30] {
        assert_refused("observation", replay.push(Transition { observation: &[1.0, bad], ..good }));
        assert_refused(
            "action",
            replay.push(Transition { action: Action::Continuous(&[bad]), ..good }),
        );
        assert_refused("reward", replay.push(Transition { reward: bad, ..good }));
        assert_refused(
            "next_observation",
            replay.push(Transition { next_observation: &[bad, 1.0], ..good }),
        );
    }
    assert_refused("observation", replay.push(Transition { observation: &[1.0], ..good }));
    assert_refused(
        "action",
        replay.push(Transition { action: Action::Discrete(MAX_TRANSITIONS), ..good }),
    );
    assert!(replay.is_empty());
    assert!(memory.iter().all(|&value| value == 0.0));
}
