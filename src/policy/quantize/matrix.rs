//! Rounding a layer's weights.
//!
//! A row's weights are rounded one by one, and each makes up for the errors before it, as far as its
//! input is correlated with theirs. That is Babai's nearest-plane method, known for networks as GPTQ
//! (Frantar et al., 2023). The bias then makes up for the mean error.

use super::channel::{Channel, Channels, FULL, GROUP, step};
use super::stage::{Stage, gain, two_to};
use crate::integer::{CURVE_POINT, Function, MAX_ROW_NORM, Matrix, SUM_SHIFT, Shape, blocks};
use crate::memory::DebugUnwrap;
use crate::real::Float;
use crate::simd::{self, Block};
use crate::{Error, Real};

pub(super) const OUT_OF_RANGE: Error = Error::Unsuitable {
    argument: "policy",
    reason: "its values range too widely for integers; scale the observations, or lower the headroom",
};

pub(super) fn write_layer<T: Real>(
    mut words: &mut [Block],
    stage: &Stage<'_, T>,
    [below, above]: [&Channels<'_, T>; 2],
    bits: u32,
    carries: &mut [T],
) -> Result<(), Error> {
    for (matrix, (shape, inputs)) in stage.shapes(bits).zip([below, above]).enumerate() {
        let own = words.split_off_mut(..shape.blocks()).debug_unwrap();
        let source =
            Source { stage, matrix, shape, extra_blocks: words.len(), inputs, outputs: above.each };
        // The greatest shift that the rows' worst cases leave room for. Rounding may take one more.
        let worst = (0..shape.rows).map(|row| source.worst_case(row)).fold(1.0, f64::max);
        let most = 30 - libm::ceil(libm::log2(worst)) as i32;
        let is_sound = (0..=most).rev().any(|shift| {
            source.write(own, shift, carries);
            Matrix::take(&mut &*own, shape.inputs).is_some_and(|matrix| matrix.is_sound())
        });
        is_sound.then_some(()).ok_or(OUT_OF_RANGE)?;
    }
    let gains = words.as_flattened_mut().iter_mut().zip(&*above.each);
    gains.for_each(|(word, output)| *word = gain(output) as i32);
    Ok(())
}

/// One matrix of a stage, in steps of its inputs and of its results.
struct Source<'a, T> {
    stage: &'a Stage<'a, T>,
    matrix: usize,
    shape: Shape,
    /// The blocks of its layer that follow it.
    extra_blocks: usize,
    inputs: &'a Channels<'a, T>,
    outputs: &'a [Channel<T>],
}

impl<T: Real> Source<'_, T> {
    /// The stage's parameter for a row here, in steps of that row's result. Padding is 0.
    fn parameter(&self, row: usize, input: Option<usize>) -> f64 {
        let size = self.stage.outputs;
        // Each of a GRU's gates is padded to whole blocks.
        let gate_rows =
            if self.stage.function() == Function::Gru { 8 * blocks(size) } else { usize::MAX };
        let (gate, unit) = (row / gate_rows.max(1), row % gate_rows.max(1));
        self.outputs.get(unit).map_or(0.0, |output| {
            let is_homogeneous = self.stage.is_homogeneous();
            let step = if is_homogeneous { step(output) } else { two_to(-(CURVE_POINT as i32)) };
            self.stage.parameter(self.matrix, gate * size + unit, input) / step
        })
    }

    /// What one step of each input adds to a row.
    fn weights(&self, row: usize) -> impl Iterator<Item = f64> {
        let inputs = self.inputs.each.iter().enumerate();
        inputs.map(move |(input, channel)| self.parameter(row, Some(input)) * step(channel))
    }

    /// A row's result when every integer input is 0.
    fn bias(&self, row: usize) -> f64 {
        let inputs = self.inputs.each.iter().enumerate();
        let terms =
            inputs.map(|(input, &[.., zero])| self.parameter(row, Some(input)) * zero.to_f64());
        self.parameter(row, None) + terms.sum::<f64>()
    }

    fn worst_case(&self, row: usize) -> f64 {
        self.weights(row).map(f64::abs).sum::<f64>() * FULL + self.bias(row).abs()
    }

    fn write(&self, words: &mut [Block], shift: i32, carries: &mut [T]) {
        let (shape, mut words) = (self.shape, words);
        let [rows, weight_blocks] = [shape.rows, shape.weight_blocks()].map(|len| len as i32);
        let (function, setting) = (self.stage.function() as i32, self.stage.setting());
        let head = [
            rows,
            shape.bits,
            shift,
            function,
            setting,
            weight_blocks,
            self.extra_blocks as i32,
            0,
        ];
        words.split_off_mut(..1).debug_unwrap().fill(head);
        let scales = words.split_off_mut(..2 * blocks(shape.rows)).debug_unwrap().as_chunks_mut().0;
        let weights = simd::halves_mut(words.as_flattened_mut());
        weights.fill(shape.pack(shape.pack(0, 0, 0), 4, 0));

        let unit = two_to(-shift - SUM_SHIFT as i32);
        let scales =
            scales.iter_mut().flat_map(|[multipliers, biases]| multipliers.iter_mut().zip(biases));
        for (row, (multiplier, bias)) in scales.take(shape.rows).enumerate() {
            // The multiplier comes first, so that its own rounding costs nothing.
            let whole = self.multiplier(row, unit);
            let lost =
                if shape.bits == 0 { 0.0 } else { self.round(weights, row, whole * unit, carries) };
            // Half of what each shift drops, so that both round to the nearest.
            let halves = two_to(shift - 1) + if shape.bits == 0 { 0.0 } else { whole / 2.0 };
            *bias = libm::floor((self.bias(row) + lost) * two_to(shift) + halves) as i32;
            *multiplier = whole as i32;
        }
    }

    /// Writes a row's weights as multiples of `unit`, and returns what that loses on average.
    fn round(&self, words: &mut [i16], row: usize, unit: f64, carries: &mut [T]) -> f64 {
        carries.fill(T::ZERO);
        let (mut lost, mut room) = (0.0, f64::from(MAX_ROW_NORM));
        for (input, channel) in self.inputs.each.iter().enumerate().rev() {
            let weight = self.parameter(row, Some(input)) * step(channel) / unit;
            let (shares, pivot) = self.inputs.factor_row(input);
            let carry = (carries.get(input).copied().debug_unwrap() / pivot).to_f64();
            let most = self.most().min(room);
            let rounded = libm::round(weight + carry).at_least(-most).at_most(most);
            room -= rounded.abs();
            if let Some(word) = words.get_mut(self.shape.place(row, input)) {
                *word = self.shape.pack(*word, row, rounded as i32);
            }

            let error = weight - rounded;
            let group = carries.get_mut(input / GROUP * GROUP..).debug_unwrap();
            group.iter_mut().zip(shares).for_each(|(carry, &share)| *carry += T::of(error) * share);
            let &[_, _, mean, step, zero] = channel;
            lost += if step == T::ZERO { 0.0 } else { error * ((mean - zero) / step).to_f64() };
        }
        lost * unit
    }

    /// The largest weight.
    fn most(&self) -> f64 {
        two_to(self.shape.bits - 1) - 1.0
    }

    /// The least multiplier with which a row's weights fit their bits, and its sum fits 32.
    fn multiplier(&self, row: usize, unit: f64) -> f64 {
        if self.shape.bits == 0 {
            return libm::round(self.weights(row).sum::<f64>() / unit / two_to(SUM_SHIFT as i32));
        }
        let sizes = || self.weights(row).map(f64::abs);
        let by_bits = sizes().fold(0.0, f64::max) / self.most();
        // Rounding may add a half to each weight.
        let by_norm =
            sizes().sum::<f64>() / (f64::from(MAX_ROW_NORM) - self.shape.inputs as f64 / 2.0);
        libm::ceil(by_bits.max(by_norm) / unit).max(1.0)
    }
}
