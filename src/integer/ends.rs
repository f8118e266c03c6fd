//! From a fixed-point observation to a network's inputs, and from its outputs to a fixed-point action.

use super::activation::shift_rounding;
use super::{blocks, part, part_mut};
use crate::memory::{Rows, rolled};
use crate::simd::{Block, Integers, Run};
use crate::target::inline_except_on_microcontrollers;

/// The fraction bits of an input's multiplier.
pub(crate) const INPUT_POINT: u32 = 16;
/// The most that a channel's distance from its centre may be, times its multiplier.
pub(crate) const INPUT_REACH: i64 = (i16::MAX as i64) << INPUT_POINT;
/// A value of an observation or an action has at most so many fraction bits, and at least minus that.
pub(crate) const MAX_POINT: i32 = 60;

/// Each channel becomes `(clamp(x, low, high) − centre)·multiplier`. An offset is thus gone before any
/// bit is dropped.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a>(&'a [[Block; 5]]);

impl<'a> Inputs<'a> {
    /// Takes `width` channels from the start of `words`.
    #[inline(always)]
    pub(crate) fn take(words: &mut &'a [Block], width: usize) -> Option<Self> {
        Some(Self(words.split_off(..5 * blocks(width))?.as_chunks().0))
    }

    /// The `[low, high, centre, multiplier, fraction bits]` of each channel, and of the padding.
    pub(crate) fn channels(self) -> impl Iterator<Item = [i32; 5]> + use<'a> {
        self.0.iter().flat_map(|group| (0..8).map(|lane| group.each_ref().map(|row| row[lane % 8])))
    }

    /// The fraction bits of each block of channels.
    #[inline(always)]
    pub(crate) fn points(self) -> impl Iterator<Item = &'a Block> {
        self.0.iter().map(|[.., points]| points)
    }

    pub(crate) fn is_sound(self) -> bool {
        rolled(self.channels()).all(|[low, high, centre, multiplier, point]| {
            let reach = i64::from(centre.abs_diff(low).max(centre.abs_diff(high)));
            (low <= high && multiplier >= 0 && (-MAX_POINT..=MAX_POINT).contains(&point))
                && reach * i64::from(multiplier.max(1)) <= INPUT_REACH
        })
    }

    #[inline(always)]
    pub(crate) fn convert<const N: usize, L: Integers<N>>(self, x: &mut [Run], seen: &[i32]) {
        let (whole, rest) = seen.as_chunks();
        let mut blocks = x.iter_mut().zip(self.0);
        for (seen, (x, channels)) in rolled(whole.iter().zip(&mut blocks)) {
            convert_block::<N, L>(x, seen, channels);
        }
        if let Some((x, channels)) = blocks.next() {
            convert_block::<N, L>(x, &padded::<N, L>(rest), channels);
        }
    }
}

/// Fewer than eight `values`, then zeros. Vectors are put together in registers, since a load stalls on
/// narrower stores that came just before it.
#[inline(always)]
fn padded<const N: usize, L: Integers<N>>(values: &[i32]) -> Block {
    let mut block = [0; 8];
    for (part, values) in block.as_chunks_mut::<N>().0.iter_mut().zip(values.rows(N)) {
        let mut lanes = L::splat(0);
        for (index, &value) in values.iter().enumerate() {
            let mask = L::load(&core::array::from_fn(|lane| -i32::from(lane == index)));
            lanes = lanes + (L::splat(value) & mask);
        }
        *part = lanes.to_array();
    }
    block
}

inline_except_on_microcontrollers! {
    fn convert_block<const N: usize, L: Integers<N>>(x: &mut Run, seen: &Block, channels: &[Block; 5]) {
        let [low, high, centre, multiplier, _] = channels;
        for index in 0..8 / N {
            let kept = part::<N, L>(seen, index).at_least(part(low, index)).at_most(part(high, index));
            let scaled = (kept - part(centre, index)) * part(multiplier, index);
            *part_mut(x, index) = shift_rounding(scaled, INPUT_POINT).saturate();
        }
    }
}

/// An output `y` becomes `clamp((y·multiplier >> shift) + offset, low, high)`. That is the whole of
/// any continuous head, once its tanh has gone into the last layer.
#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) multiplier: i32,
    pub(crate) shift: i32,
    pub(crate) offset: i32,
    pub(crate) low: i32,
    pub(crate) high: i32,
    pub(crate) point: i32,
}

impl Output {
    #[inline(always)]
    pub(crate) fn read(&[multiplier, shift, offset, low, high, point, ..]: &Block) -> Self {
        Self { multiplier, shift, offset, low, high, point }
    }

    pub(crate) fn to_block(self) -> Block {
        [self.multiplier, self.shift, self.offset, self.low, self.high, self.point, 0, 0]
    }

    pub(crate) fn is_sound(self) -> bool {
        (self.multiplier.unsigned_abs() < 1 << 16 && (0..=30).contains(&self.shift))
            && (self.low <= self.high && (-MAX_POINT..=MAX_POINT).contains(&self.point))
    }

    #[inline(always)]
    pub(crate) fn convert(self, y: i16) -> i32 {
        let scaled = (i32::from(y) * self.multiplier) >> self.shift;
        scaled.saturating_add(self.offset).max(self.low).min(self.high)
    }
}
