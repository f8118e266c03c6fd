//! Turning a policy into an integer one, by post-training quantisation.

mod accuracy;
mod channel;
mod ends;
mod matrix;
mod stage;

pub use accuracy::Accuracy;

use self::channel::Channels;
use self::stage::Stage;
use super::{Head, IntegerPolicy, Policy};
use crate::error::{Domain, Number, check_at_least, check_at_most, count_rows, require};
use crate::integer::{MAX_WIDTH, blocks};
use crate::memory::{self, DebugUnwrap, Rows, area};
use crate::nn::{Layer, Network};
use crate::simd::{self, Block};
use crate::{Error, Real};

/// Settings for [`Policy::quantize`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The bits of a weight: 8, the default, or 16.
    pub bits: u32,
    /// How many times wider than in calibration a value may range before it saturates, from 1 to 256.
    /// The default is 8.
    pub headroom: f32,
    /// The greatest [`Accuracy::error`] that is accepted. The default is 0.1.
    pub tolerance: f32,
}

impl Default for Quantization {
    fn default() -> Self {
        Self { bits: 8, headroom: 8.0, tolerance: 0.1 }
    }
}

impl Quantization {
    /// The fewest observations that are accepted. Hundreds, from real episodes, are better.
    pub const MIN_OBSERVATIONS: usize = 10;

    fn check(&self) -> Result<(), Error> {
        require(matches!(self.bits, 8 | 16), "bits", "expected 8 or 16")?;
        require((1.0..=256.0).contains(&self.headroom), "headroom", "expected 1 to 256")?;
        Domain::Limit.check("tolerance", self.tolerance)
    }
}

memory::layout! {
    aligned struct Regions {
        /// The integer policy, which outlives the call.
        words,
        /// The [`Channels`] of the inputs, and of each stage's outputs.
        channels,
        /// A value for each of a layer's inputs or outputs.
        row,
        state,
        integer_state,
        scratch,
    }
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// The memory that [`quantize`](Self::quantize) needs.
    #[must_use]
    pub fn quantize_memory_len(&self, settings: &Quantization) -> usize {
        self.regions(settings).len()
    }

    /// This policy with integer weights, in `memory`, and how close its actions are.
    ///
    /// `observations` are rows of raw observations, in the order of their steps. The first three
    /// quarters set the range of every value. The actions are compared on the rest, and a result
    /// beyond the tolerance is refused. Dense layers, activations and GRUs are covered.
    pub fn quantize<'m>(
        &self,
        observations: &[T],
        settings: &Quantization,
        memory: &'m mut [T],
    ) -> Result<(Policy<'m, T>, Accuracy), Error>
    where
        'a: 'm,
    {
        settings.check()?;
        self.check_quantizable()?;
        let width = self.observation_len();
        let steps = count_rows("observations", observations, width)?;
        check_at_least("observations", steps, Quantization::MIN_OBSERVATIONS)?;
        Domain::Moderate.check_all("observations", observations)?;
        let calibrated = steps - steps / 4;
        let calibration = observations.get(..area(calibrated, width)).debug_unwrap();
        let varies = calibration.rows(width).any(|row| Some(row) != calibration.get(..width));
        require(varies, "observations", "they are all the same, so they show no range")?;

        let mut regions = self.regions(settings).carve(memory)?;
        self.calibrate(calibration, &mut regions)?;
        let Regions { words, channels, row, state, integer_state, scratch } = regions;
        let words = simd::words_mut(words).as_chunks_mut().0;
        self.write_words(words, channels, calibrated, settings, row)?;
        let integer = IntegerPolicy::new(words).ok_or(matrix::OUT_OF_RANGE)?;

        let states = [state, integer_state];
        let accuracy = self.compare(&integer, observations, calibrated, states, row, scratch)?;
        if accuracy.error <= settings.tolerance {
            return Ok((Policy::of_integers(self.network, integer), accuracy));
        }
        let [error, tolerance] = [accuracy.error, settings.tolerance].map(Number::F32);
        Err(Error::Inaccurate { error, tolerance })
    }

    fn check_quantizable(&self) -> Result<(), Error> {
        require(self.integer.is_none(), "policy", "it is quantised already")?;
        self.check_unadapted()?;
        for Stage { layer, inputs, outputs, .. } in self.stages() {
            let uncovered = match layer {
                Layer::Lstm { .. } => "an LSTM cannot be quantised; dense layers and GRUs can",
                Layer::Norm { .. } => "a layer norm cannot be quantised; dense layers and GRUs can",
                _ => "",
            };
            require(uncovered.is_empty(), "layers", uncovered)?;
            check_at_most("widths", inputs.max(outputs), MAX_WIDTH)?;
        }
        Domain::Finite.check_all("weights", self.weights)
    }

    fn regions(&self, settings: &Quantization) -> Regions<usize> {
        let inputs = self.observation_len();
        let mut words = memory::sum(&[1, area(5, blocks(inputs)), self.output_records()]);
        let (mut channels, mut widest) =
            (Channels::<T>::memory_len(inputs), inputs.max(self.network.outputs));
        for stage in self.stages() {
            words = words.saturating_add(stage.blocks(settings.bits));
            (channels, widest) = (
                channels.saturating_add(Channels::<T>::memory_len(stage.outputs)),
                widest.max(stage.outputs),
            );
        }
        Regions {
            words: area(8, words),
            channels,
            row: widest,
            state: self.needs.state,
            integer_state: self.needs.state,
            // An action, and a GRU's six rows of sums and three of values, in either kind of number.
            scratch: memory::carved_len(&[area(11 * 8, blocks(widest)), self.needs.state]),
        }
    }

    /// Runs the policy a layer at a time, and takes note of every value.
    fn calibrate(&self, observations: &[T], regions: &mut Regions<&mut [T]>) -> Result<(), Error> {
        let Regions { channels, row, state, scratch, .. } = regions;
        state.fill(T::ZERO);
        channels.fill(T::ZERO);
        for (step, observation) in observations.rows(self.observation_len()).enumerate() {
            let (mut channels, mut state) = (&mut **channels, &mut **state);
            let mut note =
                |values: &[T]| Channels::take(&mut channels, values.len()).note(values, step);
            let input = memory::put(row, 0, observation);
            self.scaling.inspect(|scaling| scaling.apply_to_row(input));
            note(input);
            for stage in self.stages() {
                let layers = [stage.layer];
                let network = Network::new(stage.inputs, &layers);
                let state = state.split_off_mut(..network.state_len()).debug_unwrap();
                let input = row.get(..stage.inputs).debug_unwrap();
                let outputs = network.step(scratch, stage.parameters, input, state)?;
                let outputs = memory::put(row, 0, outputs.get(..stage.outputs).debug_unwrap());
                if let (&mut [first, ..], true) = (&mut *outputs, stage.is_relative) {
                    outputs.iter_mut().for_each(|output| *output -= first);
                }
                note(outputs);
            }
        }
        Ok(())
    }

    fn write_words(
        &self,
        mut words: &mut [Block],
        mut channels: &mut [T],
        calibrated: usize,
        settings: &Quantization,
        row: &mut [T],
    ) -> Result<(), Error> {
        words.fill([0; 8]);
        let mut take = |blocks: usize| words.split_off_mut(..blocks).debug_unwrap();
        let (width, headroom) = (self.observation_len(), f64::from(settings.headroom));
        let choices = if let Head::Discrete = self.head() { self.network.outputs } else { 0 };
        let head = [width, self.output_records(), choices, 0, 0, 0, 0, 0];
        take(1).fill(head.map(|count| count as i32));

        let (mut below, mut stages) =
            (Channels::take(&mut channels, width), self.stages().peekable());
        ends::write_inputs(
            take(5 * blocks(width)),
            below.each,
            self.scaling,
            stages.peek(),
            headroom,
        );
        below.factor(calibrated);
        let outputs = take(self.output_records());
        while let Some(stage) = stages.next() {
            let mut above = Channels::take(&mut channels, stage.outputs);
            stage.choose_steps(above.each, below.each, stages.peek(), choices > 0, headroom);
            above.factor(calibrated);
            let own = take(stage.blocks(settings.bits));
            matrix::write_layer(own, &stage, [&below, &above], settings.bits, row)?;
            below = above;
        }
        for (index, (record, output)) in outputs.iter_mut().zip(&*below.each).enumerate() {
            *record = self.output(index, channel::step(output)).to_block();
        }
        Ok(())
    }

    fn output_records(&self) -> usize {
        if let Head::Discrete = self.head() { 0 } else { self.action_len() }
    }
}
