//! The replay buffers.

use crate::support::{assert_close, assert_refused, rng, transition};
use policy_kernels::replay::{
    Action, Batch, Experience, MAX_TRANSITIONS, PrioritizedReplay, Priority, Replay, Shape,
    SumTree, Transition,
};
use rand::RngExt;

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

fn tree<T: crate::support::Number>(priorities: &[f64]) -> SumTree<'static, T> {
    let memory = vec![T::from_f64(f64::NAN); SumTree::<T>::memory_len(priorities.len())];
    let mut tree = SumTree::new(memory.leak(), priorities.len()).unwrap();
    priorities
        .iter()
        .enumerate()
        .for_each(|(slot, &priority)| tree.set(slot, T::from_f64(priority)).unwrap());
    tree
}

#[test]
fn the_sum_tree_never_drifts_and_never_draws_an_empty_slot() {
    let mut pair = tree::<f32>(&[1.0, 1.0]);
    pair.set(0, 1e8).unwrap();
    pair.set(0, 1.0).unwrap();
    assert_eq!(pair.total(), 2.0);
    assert_eq!(
        [1.7, 1e9, f64::NAN, -1.0].map(|mass| tree::<f64>(&[0.1, 0.5, 1.1, 0.0]).find(mass)),
        [2, 2, 2, 0].map(Some)
    );
    assert_eq!(tree::<f32>(&[0.0; 20]).sample(&mut rng(0)), None);
    for (slot, priority, argument) in
        [(2, 1.0, "slot"), (0, -1.0, "priority"), (0, f32::NAN, "priority"), (0, 1e30, "priority")]
    {
        assert_refused(argument, pair.set(slot, priority));
    }
}

#[test]
fn the_sum_tree_matches_a_running_sum_at_every_size() {
    let mut rng = rng(1);
    for slots in (1..80).chain([511, 512, 513, 4_097]) {
        let priorities: Vec<f64> =
            (0..slots).map(|slot| f64::from(rng.random_range(u8::from(slot == 0)..4))).collect();
        let (tree, mut sum) = (tree::<f32>(&priorities), 0.0);
        for (slot, &priority) in
            priorities.iter().enumerate().filter(|(_, priority)| **priority > 0.0)
        {
            assert_eq!(
                [sum, sum + priority - 0.5].map(|mass| tree.find(mass as f32)),
                [Some(slot); 2]
            );
            sum += priority;
        }
        let used = || priorities.iter().copied().filter(|&priority| priority > 0.0);
        assert_eq!(
            [tree.total(), tree.least(), tree.greatest()].map(f64::from),
            [sum, used().fold(9.0, f64::min), used().fold(0.0, f64::max)]
        );
    }
}

#[test]
fn a_deep_tree_draws_in_proportion() {
    let priorities: Vec<f64> = (0..40_000).map(|slot| f64::from(slot % 4)).collect();
    let (tree, mut rng, mut shares) = (tree::<f32>(&priorities), rng(2), [0.0; 5]);
    for slot in (0..40_000).map(|_| tree.sample(&mut rng).unwrap()) {
        shares[slot % 4] += 1.0 / 40_000.0;
        shares[4] += f64::from(slot >= 30_000) / 40_000.0;
    }
    assert_close(&shares, &[0.0, 1.0 / 6.0, 1.0 / 3.0, 0.5, 0.25], 0.007);
}

#[test]
fn priorities_set_the_draws_and_the_weights() {
    let proportional = Priority::Proportional { alpha: 1.0, beta: 1.0, epsilon: 0.5 };
    for (priority, errors, heavy_weight) in
        [(proportional, [0.5, -3.5], 0.25), (Priority::Lap { alpha: 0.5 }, [0.2, 16.0], 1.0)]
    {
        let mut memory = [0.0; PrioritizedReplay::<f32>::memory_len(SHAPE)];
        let (mut replay, mut pair, mut many) = (
            PrioritizedReplay::new(&mut memory, SHAPE, priority).unwrap(),
            batch(2),
            batch(20_000),
        );
        assert_refused("replay", replay.sample(&mut pair, &mut rng(0)));
        (0..2).for_each(|number| push_numbered(&mut replay, number));
        pair.slots.copy_from_slice(&[0.0, 2.0]);
        assert_refused("slots", replay.reprioritize(&pair, &mut [9.0; 2]));
        pair.slots[1] = 1.0;
        assert_refused("td_errors", replay.reprioritize(&pair, &mut [9.0, f32::NAN]));
        assert_eq!(replay.tree().priorities(), [1.0, 1.0, 0.0, 0.0]);

        replay.reprioritize(&pair, &mut { errors }).unwrap();
        replay.sample(&mut many, &mut rng(0)).unwrap();
        assert_close(&shares(&many), &[0.2, 0.8, 0.0, 0.0], 0.01);
        assert!(
            many.slots
                .iter()
                .zip(&*many.weights)
                .all(|(&slot, &weight)| weight == if slot == 0.0 { 1.0 } else { heavy_weight })
        );
        assert_eq!(replay.needs_huber_loss(), heavy_weight == 1.0);

        let mut replay = PrioritizedReplay::resume(&mut memory, SHAPE, priority, 2).unwrap();
        push_numbered(&mut replay, 2);
        assert_eq!(
            (replay.tree().priorities(), replay.tree().total()),
            (&[1.0, 4.0, 4.0, 0.0][..], 9.0)
        );
    }
}
