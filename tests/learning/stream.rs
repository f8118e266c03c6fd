//! The streaming learner. The conformance suite holds its formulas to PyTorch.

use policy_kernels::learn::{Outcome, Shape, Stream, StreamConfig};
use policy_kernels::linalg::Activation::{Identity, LeakyRelu};
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels::normalizer::{Config, Normalizer};

use crate::support::agents::{bounds, learned, memory};
use crate::support::{assert_close, assert_refused, rng};

const LAYERS: [Layer; 2] = [Layer::dense(6, Identity), Layer::plain_norm(LeakyRelu(0.01))];
const SHAPE: Shape = Shape::new(3, 2, Hidden::of(&LAYERS), 1);

fn stream(shape: Shape<'static>) -> Stream<'static, f64> {
    Stream::continuous(memory(2_000), shape, bounds(), Default::default(), &mut rng(0)).unwrap()
}

fn seen(step: u64) -> [f64; 3] {
    [(step as f64).sin(), 2.0 + (step as f64 * 0.3).cos(), (step % 4) as f64]
}

fn step(stream: &mut Stream<f64>, count: u64, next: [f64; 3], truncated: bool) -> Option<f64> {
    stream.explore(&mut [0.0; 2], &seen(count), &mut rng(count)).unwrap();
    let (reward, next_observation) = (seen(count)[0], &next);
    stream
        .learn(Outcome { reward, next_observation, terminated: false, truncated })
        .unwrap()
        .td_error
}

#[test]
fn it_learns_from_what_a_normalizer_gives() {
    let [mut own, mut fed] = [SHAPE; 2].map(stream);
    fed.model_mut().normalizer_mut().config = Config::off();
    let mut normalizer = Normalizer::new(memory(200), 3, Config::default()).unwrap();
    for count in 0..40 {
        let truncated = count % 9 == 8;
        let (mut now, mut next, mut reward) = (seen(count), seen(count + 1), [seen(count)[0]]);
        step(&mut own, count, next, truncated);
        normalizer.normalize_observations(&mut now).unwrap();
        normalizer.observe(&seen(count), reward[0], truncated).unwrap();
        normalizer.normalize_observations(&mut next).unwrap();
        normalizer.normalize_rewards(&mut reward).unwrap();
        fed.explore(&mut [0.0; 2], &now, &mut rng(count)).unwrap();
        fed.learn(Outcome {
            reward: reward[0],
            next_observation: &next,
            terminated: false,
            truncated,
        })
        .unwrap();
    }
    assert_close(own.model().parameters(), fed.model().parameters(), 0.0);
}

#[test]
fn no_trace_crosses_a_gap() {
    let after = |gap: fn(&mut Stream<f64>), truncated| {
        let mut stream = stream(SHAPE);
        (0..30).for_each(|count| {
            _ = step(&mut stream, count, seen(count + 1), truncated && count == 29)
        });
        gap(&mut stream);
        (40..45).for_each(|count| _ = step(&mut stream, count, seen(count + 1), false));
        learned(stream.model())
    };
    let gaps: [fn(&mut Stream<f64>); 3] = [
        |stream| stream.cut(),
        |stream| stream.explore(&mut [0.0; 2], &[0.0; 3], &mut rng(0)).unwrap(),
        |stream| {
            assert_refused(
                "observation",
                stream.explore(&mut [0.0; 2], &[f64::NAN; 3], &mut rng(0)),
            )
        },
    ];
    let ended = after(|_| (), true);
    assert!(gaps.into_iter().all(|gap| after(gap, false) == ended));
    assert!(after(|_| (), false) != ended);
}

#[test]
fn a_wild_observation_is_left_out_and_a_privileged_one_only_the_critic_sees() {
    let mut stream = stream(Shape { observations: 2, ..SHAPE }.with_privileged(1));
    (0..50).for_each(|count| assert!(step(&mut stream, count, seen(count + 1), false).is_some()));
    let before = stream.model().parameters().to_vec();
    assert_eq!(step(&mut stream, 50, [0.0, 1e9, 0.0], false), None);
    assert!(stream.model().parameters() == before && stream.model().glitches().left_out == 1);

    let [with, without] = [&[0.5, 2.0, 3.0][..], &[0.5, 2.0]].map(|seen| {
        let mut action = [0.0; 2];
        stream.act(&mut action, seen).map(|()| action).unwrap()
    });
    assert_eq!(with, without);
}

#[test]
fn mistakes_are_refused() {
    let make = |shape, config| {
        Stream::<f64>::continuous(memory(2_000), shape, bounds(), config, &mut rng(0))
    };
    assert_refused("batch", make(Shape { batch: 4, ..SHAPE }, StreamConfig::default()));
    assert_refused("lambda", make(SHAPE, StreamConfig { lambda: 1.5, ..Default::default() }));
    let mut stream = stream(SHAPE);
    let outcome =
        Outcome { reward: 0.0, next_observation: &[0.0; 3], terminated: false, truncated: false };
    assert_refused("learn", stream.learn(outcome));
    assert_refused("action", stream.explore(&mut [0.0; 3], &[0.0; 3], &mut rng(0)));
    assert_refused("learn", stream.learn(outcome));
}
