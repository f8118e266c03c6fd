//! A policy that acts in integers alone.

mod reals;

use crate::Error;
use crate::error::{check_at_least, check_len};
use crate::integer::{Inputs, Layer, MAX_WIDTH, Output};
use crate::memory::{self, DebugUnwrap, rolled};
use crate::simd::{self, Block, IntegerKernel, Integers};
use crate::target::inline_except_on_microcontrollers;

/// A [quantised](super::Policy::quantize) policy. It takes and gives fixed-point numbers, links no
/// floating point, and gives the same bits on every target. Values out of range saturate.
///
/// It comes from `formats::IntegerFile`, or from [`Policy::integer`](super::Policy::integer).
#[derive(Clone, Copy, Debug)]
pub struct IntegerPolicy<'a> {
    words: &'a [Block],
    state_len: usize,
    /// The blocks of scratch for a layer's sums, and for its values.
    sum_blocks: usize,
    value_blocks: usize,
}

/// The words of an integer policy, divided up.
struct Parts<'a> {
    observation_len: usize,
    /// The number of discrete actions, or 0.
    choices: usize,
    inputs: Inputs<'a>,
    outputs: &'a [Block],
    layers: &'a [Block],
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn of(mut words: &'a [Block]) -> Option<Self> {
        let &[observation_len, outputs, choices, ..] = words.split_off_first()?;
        let (observation_len, choices) = (observation_len as usize, choices as usize);
        let inputs = Inputs::take(&mut words, observation_len)?;
        let outputs = words.split_off(..outputs as usize)?;
        Some(Self { observation_len, choices, inputs, outputs, layers: words })
    }

    #[inline(always)]
    fn layers(&self) -> impl Iterator<Item = Layer<'a>> + use<'a> {
        let (mut words, mut width) = (self.layers, self.observation_len);
        core::iter::from_fn(
            #[inline(always)]
            move || Layer::take(&mut words, width).inspect(|layer| width = layer.outputs()),
        )
    }
}

impl<'a> IntegerPolicy<'a> {
    /// `None` unless the words are a whole policy, in which no input can make a number wrap.
    pub(crate) fn new(words: &'a [Block]) -> Option<Self> {
        let Parts { observation_len: mut width, choices, inputs, outputs, mut layers } =
            Parts::of(words)?;
        let mut is_sound = (1..=MAX_WIDTH).contains(&width) && inputs.is_sound();
        let (mut state_len, mut sum_blocks, mut widest) = (0, 0, width);
        while is_sound && !layers.is_empty() {
            let layer = Layer::take(&mut layers, width).filter(Layer::is_sound)?;
            width = layer.outputs();
            state_len += layer.state_len();
            (sum_blocks, widest) = (sum_blocks.max(layer.sum_blocks()), widest.max(width));
        }
        is_sound &= (choices == 0) != outputs.is_empty() && choices.max(outputs.len()) <= width;
        is_sound &= rolled(outputs.iter()).all(|output| Output::read(output).is_sound());
        is_sound.then_some(Self { words, state_len, sum_blocks, value_blocks: widest.div_ceil(16) })
    }

    /// The number of values in an observation.
    #[must_use]
    #[inline]
    pub fn observation_len(&self) -> usize {
        self.words.first().map(|head| head[0] as usize).debug_unwrap()
    }

    /// The number of values in an action. A discrete action is one.
    #[must_use]
    #[inline]
    pub fn action_len(&self) -> usize {
        self.words.first().map(|head| head[1].max(1) as usize).debug_unwrap()
    }

    /// The length of the recurrent state, which is 0 for most policies.
    #[must_use]
    #[inline]
    pub fn state_len(&self) -> usize {
        self.state_len
    }

    /// The scratch memory that acting needs.
    #[must_use]
    #[inline]
    pub fn scratch_len(&self) -> usize {
        memory::carved_len(&[8 * (self.sum_blocks + self.value_blocks)])
    }

    /// How each value of an observation is written, and the range beyond which it saturates.
    pub fn observation_formats(&self) -> impl Iterator<Item = FixedPoint> + use<'a> {
        let format =
            |[low, high, .., fraction_bits]: [i32; 5]| FixedPoint { fraction_bits, low, high };
        self.channels().take(self.observation_len()).map(format)
    }

    /// How each value of an action is written, and its range. A discrete action is its index.
    pub fn action_formats(&self) -> impl Iterator<Item = FixedPoint> + use<'a> {
        let (outputs, choices) = self.ending();
        let index = FixedPoint { fraction_bits: 0, low: 0, high: choices as i32 - 1 };
        let format =
            |Output { point, low, high, .. }| FixedPoint { fraction_bits: point, low, high };
        outputs.iter().map(Output::read).map(format).chain((choices > 0).then_some(index))
    }

    /// The bits of a weight in each layer, which are 0 if it has none.
    pub fn weight_bits(&self) -> impl Iterator<Item = u32> + use<'a> {
        let layers = Parts::of(self.words).into_iter().flat_map(|parts| parts.layers());
        layers.map(|layer| layer.weight_bits())
    }

    /// Writes the action, and moves the recurrent `state` on by a step. Fill the state with zeros at
    /// the start of each episode. Only a wrong length is an error.
    pub fn act_with_state(
        &self,
        action: &mut [i32],
        observation: &[i32],
        state: &mut [i16],
        scratch: &mut [i32],
    ) -> Result<(), Error> {
        self.check(action, observation, state)?;
        check_at_least("scratch", scratch.len(), self.scratch_len())?;
        simd::run_integer(Step { policy: self, action, observation, state, scratch })
            .debug_unwrap();
        Ok(())
    }

    #[inline]
    fn check<E, S>(&self, action: &[E], observation: &[E], state: &[S]) -> Result<(), Error> {
        check_len("action", action, self.action_len())?;
        check_len("observation", observation, self.observation_len())?;
        check_len("state", state, self.state_len)
    }

    /// The outputs' records, and the number of discrete actions.
    #[inline]
    pub(super) fn ending(&self) -> (&'a [Block], usize) {
        Parts::of(self.words).map(|parts| (parts.outputs, parts.choices)).debug_unwrap()
    }

    /// See [`Inputs::channels`].
    pub(crate) fn channels(&self) -> impl Iterator<Item = [i32; 5]> + use<'a> {
        Parts::of(self.words).into_iter().flat_map(|parts| parts.inputs.channels())
    }

    pub(crate) fn words(&self) -> &'a [i32] {
        self.words.as_flattened()
    }
}

/// The form of one value of an [`IntegerPolicy`]'s observation or action: the integer `n` stands for
/// `n / 2^fraction_bits`, in the units of the policy that it was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FixedPoint {
    /// 16, unless the value is too large or too fine for that.
    pub fraction_bits: i32,
    /// The least integer that the policy tells apart, or gives.
    pub low: i32,
    /// The greatest.
    pub high: i32,
}

/// One step, whose lengths have been checked.
struct Step<'s> {
    policy: &'s IntegerPolicy<'s>,
    action: &'s mut [i32],
    observation: &'s [i32],
    state: &'s mut [i16],
    scratch: &'s mut [i32],
}

impl IntegerKernel for Step<'_> {
    type Output = Option<()>;

    inline_except_on_microcontrollers! {
        fn run<const N: usize, L: Integers<N>>(self) -> Option<()> {
            let Self { policy, action, observation, mut state, scratch } = self;
            let parts = Parts::of(policy.words)?;
            let [room] = memory::carve(scratch, [8 * (policy.sum_blocks + policy.value_blocks)]).ok()?;
            let (sums, x) = room.as_chunks_mut().0.split_at_mut_checked(policy.sum_blocks)?;
            let x = x.as_flattened_mut().as_chunks_mut().0;
            parts.inputs.convert::<N, L>(x, observation);
            for layer in parts.layers() {
                layer.step::<N, L>(x, &mut state, sums)?;
            }

            let y = simd::halves(x.as_flattened());
            for ((action, output), &y) in rolled(action.iter_mut().zip(parts.outputs).zip(y)) {
                *action = Output::read(output).convert(y);
            }
            if let (1.., [action]) = (parts.choices, action) {
                // The last of the greatest, going backwards, is the first.
                let choices = y.get(..parts.choices)?.iter().enumerate().rev();
                *action = rolled(choices).max_by_key(|&(_, y)| y)?.0 as i32;
            }
            Some(())
        }
    }
}
