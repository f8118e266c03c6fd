//! Folding the scaling into an integer policy's inputs, and the head into its outputs.

use libm::{ceil, floor, log2, round};

use super::channel::{Channel, FULL, reach};
use super::stage::{Stage, equalize, two_to};
use crate::Real;
use crate::integer::{INPUT_POINT, INPUT_REACH, MAX_POINT, Output};
use crate::memory::DebugUnwrap;
use crate::normalizer::Scaling;
use crate::policy::{Continuous, Head, Policy};
use crate::real::Float;
use crate::simd::Block;

/// The fraction bits for values up to this `size` that are told apart to a `step`. They are 16 where that
/// serves, so that firmware seldom has to look them up.
fn point(size: f64, step: f64) -> i32 {
    if size <= two_to(14) && step >= two_to(-18) {
        return 16;
    }
    ((30.0 - ceil(log2(size))) as i32).clamp(-MAX_POINT, MAX_POINT)
}

/// Chooses the zero and the step of each scaled observation, and writes what gives them from a raw one.
pub(super) fn write_inputs<T: Real>(
    words: &mut [Block],
    channels: &mut [Channel<T>],
    scaling: Option<Scaling<'_, T>>,
    first: Option<&Stage<'_, T>>,
    headroom: f64,
) {
    channels.iter_mut().for_each(|[_, _, mean, _, zero]| *zero = *mean);
    equalize(channels, first, |_, channel| reach(channel) * headroom);

    let mut columns = scaling.iter().flat_map(Scaling::columns);
    for (index, channel) in channels.iter_mut().enumerate() {
        let column = columns.next().unwrap_or([T::ZERO, T::ONE, -T::INFINITY, T::INFINITY]);
        let values = input(channel, column.map(T::to_f64), headroom);
        for (row, value) in words.iter_mut().skip(index / 8 * 5).zip(values) {
            row[index % 8] = value;
        }
    }
}

/// One channel's words. Its zero and step become those that the words give exactly.
fn input<T: Real>(channel: &mut Channel<T>, column: [f64; 4], headroom: f64) -> [i32; 5] {
    let ([mean, deviation, least, most], seen) = (column, reach(channel) * headroom);
    let [.., step, zero] = channel;
    if deviation.is_infinite() {
        *step = T::ZERO;
        return [0, 0, 0, 0, 16];
    }
    let (centre, raw_step) = (mean + zero.to_f64() * deviation, (step.to_f64() * deviation).abs());
    // A channel of little weight has room for far more than was seen, which need not fit its format.
    let range = (seen * deviation.abs()).max((raw_step * FULL).min(1.0));
    let point = point(centre.abs() + range, raw_step);
    let unit = two_to(-point);

    let centre = round(centre / unit);
    let multiplier =
        ceil(two_to(INPUT_POINT as i32) * unit / raw_step).at_least(1.0).at_most(two_to(30));
    let reach = floor(INPUT_REACH as f64 / multiplier);
    let [a, b] = [least, most].map(|limit| round((mean + limit * deviation) / unit));
    let (low, high) =
        (a.min(b).max(centre - reach).min(centre), a.max(b).min(centre + reach).max(centre));
    let multiplier = if low == high { 0.0 } else { multiplier };

    *zero = T::of(((centre * unit - mean) / deviation).max(least).min(most));
    let exact = two_to(INPUT_POINT as i32) * unit / multiplier / deviation;
    *step = if low == high { T::ZERO } else { T::of(exact) };
    [low as i32, high as i32, centre as i32, multiplier as i32, point]
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// The `[gain, offset]` that the head applies to an output, after any tanh; and the bounds that
    /// its clamp and its clip then leave.
    pub(super) fn head_at(&self, index: usize) -> [[f64; 2]; 2] {
        let at = |values: &[T]| values.get(index).copied().debug_unwrap().to_f64();
        let limit = self.mean_limit.map_or(f64::INFINITY, T::to_f64);
        let ([gain, offset], ends) = match self.head() {
            Head::Continuous(head) => {
                let (low, high) = (at(head.bounds().low()), at(head.bounds().high()));
                let (half, middle) = ((high - low) / 2.0, (high + low) / 2.0);
                let (line, ends) = match head {
                    Continuous::Clipped(_) => ([1.0, 0.0], [-limit, limit]),
                    Continuous::Squashed(_) => {
                        ([half, middle], [-limit, limit].map(|y| middle + half * libm::tanh(y)))
                    }
                };
                (line, ends.map(|end| end.max(low).min(high)))
            }
            _ => ([1.0, 0.0], [-limit, limit]),
        };
        let [scale, shift] = self.rescale.map_or([1.0, 0.0], |parts| parts.map(at));
        let [a, b] = ends.map(|end| if scale == 0.0 { shift } else { end * scale + shift });
        [[gain * scale, offset * scale + shift], [a.min(b), a.max(b)]]
    }

    /// What gives a value of the action from an output that counts in this `step`.
    pub(super) fn output(&self, index: usize, step: f64) -> Output {
        let [[gain, offset], [low, high]] = self.head_at(index);
        let (step, range) = (gain * step, (gain * step).abs() * (FULL + 1.0));
        let [low, high] = [offset - range, offset + range].map(|end| end.max(low).min(high));
        let size = (offset.abs() + range).max(low.abs()).max(high.abs());
        let point = point(size, if step == 0.0 { 1.0 } else { step.abs() });

        let [step, offset, low, high] =
            [step, offset, low, high].map(|value| value * two_to(point));
        let shift = (floor(log2(FULL / step.abs())) as i32).clamp(0, 30);
        // The action stays within its bounds, unless no integer does.
        let [low, high] =
            if ceil(low) <= high { [ceil(low), floor(high)] } else { [round(low); 2] };
        let multiplier = round(step * two_to(shift)) as i32;
        Output {
            multiplier,
            shift,
            offset: round(offset) as i32,
            low: low as i32,
            high: high as i32,
            point,
        }
    }
}
