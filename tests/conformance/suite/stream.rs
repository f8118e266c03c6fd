//! The streaming learner against its formulas in PyTorch, as `fixtures/updates.py` recorded them.

use policy_kernels::learn::{Outcome, Shape, Stream, StreamConfig};
use policy_kernels::linalg::Activation::{Identity, LeakyRelu};
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels::normalizer;
use policy_kernels::replay::Transition;

use super::answers::{STREAM, STREAM_DISCRETE};
use super::learners::{Recording, bounds};
use super::{Arena, Draws, Number, Verdict, expect_within, take};

const NORM: Layer = Layer::plain_norm(LeakyRelu(1.0 / 64.0));
const LAYERS: [Layer; 4] = [Layer::dense(6, Identity), NORM, Layer::dense(5, Identity), NORM];
const SHAPE: Shape = Shape::new(3, 2, Hidden::of(&LAYERS), 1);

pub(super) fn steps<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let [gamma, lambda, actor_rate, critic_rate, entropy_weight, peak_decay] =
        [0.9, 0.8, 0.01, 0.02, 0.1, 0.9].map(T::from_f64);
    let config =
        StreamConfig { gamma, lambda, actor_rate, critic_rate, entropy_weight, peak_decay };
    let (bounds, memory) =
        (bounds(&mut arena)?, take(&mut arena, Stream::<T>::memory_len(&SHAPE))?);

    let mut learner = Stream::continuous(memory, SHAPE, bounds, config, &mut Draws(0))?;
    check(&STREAM, &mut learner, arena, |stream, seen, draws| {
        Ok(stream.explore(&mut [T::zero(); 2], seen, draws)?)
    })?;
    let mut learner = Stream::discrete(memory, SHAPE, config, &mut Draws(0))?;
    check(&STREAM_DISCRETE, &mut learner, arena, |stream, seen, draws| {
        Ok(stream.explore(seen, draws).map(drop)?)
    })
}

fn check<'a, T: Number, A: Copy>(
    recording: &Recording,
    stream: &mut Stream<'a, T, A>,
    arena: Arena<'_>,
    explore: impl Fn(&mut Stream<'a, T, A>, &[T], &mut Draws) -> Verdict,
) -> Verdict {
    stream.model_mut().normalizer_mut().config = normalizer::Config::off();
    recording.start(stream.model_mut(), arena)?;
    let (mut draws, mut errors) = (Draws(1), recording.losses);
    recording.for_each(|step| {
        let Transition { reward, next_observation, terminated, truncated, .. } = step;
        explore(stream, step.observation, &mut draws)?;
        let losses = stream.learn(Outcome { reward, next_observation, terminated, truncated })?;
        let expected = errors.split_off(..1).unwrap_or_default();
        expect_within(losses.td_error.as_slice(), expected, 10.0 * T::TOLERANCE)
    })?;
    recording.expect_end(stream.model(), 10.0 * T::TOLERANCE)
}
