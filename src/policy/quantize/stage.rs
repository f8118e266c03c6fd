//! The layers that an integer policy will have, and the step in which each of their values counts.

use super::channel::{Channel, FULL, reach, set_step, step};
use crate::Real;
use crate::integer::{CURVE_POINT, Function, Shape, UNIT_POINT, blocks};
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap, area};
use crate::nn::Layer;
use crate::policy::{Continuous, Head, Policy};
use crate::real::Float;

pub(super) fn two_to(exponent: i32) -> f64 {
    libm::scalbn(1.0, exponent)
}

/// A layer of the policy, as it will be in integers.
pub(super) struct Stage<'a, T> {
    pub(super) layer: Layer,
    pub(super) parameters: &'a [T],
    pub(super) inputs: usize,
    /// Without those that the head ignores.
    pub(super) outputs: usize,
    /// Whether the first output is taken from all. That changes no choice of a discrete head, and spends
    /// no bits on what the outputs share.
    pub(super) is_relative: bool,
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// The layers, with a squashed head's tanh in the last one if it has no activation, or else after it.
    pub(super) fn stages(&self) -> impl Iterator<Item = Stage<'a, T>> + use<'a, T, Actions> {
        let (head, depth) = (self.head(), self.network.depth());
        let is_squashed = matches!(head, Head::Continuous(Continuous::Squashed(_)));
        let is_discrete = matches!(head, Head::Discrete);
        let used = if is_discrete { self.network.outputs } else { self.action_len() };
        let last = self.network.layers().last();
        let is_linear = matches!(last, Some(Layer::Dense { activation: Activation::Identity, .. }));
        let squash = (is_squashed && !is_linear).then_some(Layer::Activate(Activation::Tanh));

        let (mut weights, mut width) = (self.weights, self.network.inputs);
        (1..).zip(self.network.layers().chain(squash)).map(move |(number, mut layer)| {
            let (inputs, is_last) = (width, number == depth);
            let parameters = weights.split_off(..layer.parameter_len(inputs)).unwrap_or(&[]);
            width = layer.outputs(inputs);
            if let (Layer::Dense { activation, .. }, true) = (&mut layer, is_last) {
                *activation = if is_squashed && is_linear { Activation::Tanh } else { *activation };
                width = used;
            }
            let is_relative = is_last && is_linear && is_discrete;
            Stage { layer, parameters, inputs, outputs: width, is_relative }
        })
    }
}

impl<T: Real> Stage<'_, T> {
    /// The shape of its matrix, and for a GRU that of the state's. Up to four rows keep 16-bit weights,
    /// which then take no more room.
    pub(super) fn shapes(&self, bits: u32) -> impl Iterator<Item = Shape> {
        let (inputs, outputs, bits) = (self.inputs, self.outputs, bits as i32);
        let gates = Shape { rows: area(3 * 8, blocks(outputs)), inputs, bits };
        let shapes = match self.layer {
            Layer::Gru { .. } => [Some(gates), Some(Shape { inputs: outputs, ..gates })],
            Layer::Dense { .. } if outputs <= 4 => {
                [Some(Shape { rows: outputs, inputs, bits: 16 }), None]
            }
            Layer::Dense { .. } => [Some(Shape { rows: outputs, inputs, bits }), None],
            _ => [Some(Shape { rows: outputs, inputs, bits: 0 }), None],
        };
        shapes.into_iter().flatten()
    }

    pub(super) fn blocks(&self, bits: u32) -> usize {
        let gains = if self.function().has_gains() { blocks(self.outputs) } else { 0 };
        self.shapes(bits).map(Shape::blocks).fold(gains, usize::saturating_add)
    }

    /// The number of rows of weights that it uses. A GRU has one for each gate of each output.
    pub(super) fn rows(&self) -> usize {
        if let Layer::Gru { size } = self.layer { area(3, size) } else { self.outputs }
    }

    /// A weight of its first or second `matrix`; or with no `input`, the row's bias.
    pub(super) fn parameter(&self, matrix: usize, row: usize, input: Option<usize>) -> f64 {
        let (rows, recurrent) = match self.layer {
            Layer::Dense { outputs, .. } => (outputs, 0),
            Layer::Gru { size } => (self.rows(), size),
            _ => return f64::from(u8::from(input == Some(row))),
        };
        let at = |row: usize| {
            let index = match (input, matrix) {
                (Some(input), 0) => row * self.inputs + input,
                (Some(input), _) => rows * self.inputs + row * recurrent + input,
                (None, _) => memory::area(rows, self.inputs + recurrent + matrix) + row,
            };
            self.parameters.get(index).copied().debug_unwrap().to_f64()
        };
        at(row) - if self.is_relative { at(0) } else { 0.0 }
    }

    pub(super) fn function(&self) -> Function {
        match self.layer.activation() {
            _ if matches!(self.layer, Layer::Gru { .. }) => Function::Gru,
            Activation::Identity => Function::Identity,
            Activation::Relu => Function::Relu,
            Activation::Tanh => Function::Tanh,
            Activation::Sigmoid => Function::Sigmoid,
            Activation::Elu => Function::Elu,
            Activation::Silu => Function::Silu,
            Activation::Gelu => Function::Gelu,
            Activation::GeluTanh => Function::GeluTanh,
            Activation::LeakyRelu(_) => Function::LeakyRelu,
        }
    }

    /// Whether scaling a row scales its output, so that each output can have a step of its own.
    pub(super) fn is_homogeneous(&self) -> bool {
        matches!(self.function(), Function::Identity | Function::Relu | Function::LeakyRelu)
    }

    /// A GRU's size, or a leaky ReLU's slope.
    pub(super) fn setting(&self) -> i32 {
        match (self.layer, self.layer.activation()) {
            (Layer::Gru { size }, _) => size as i32,
            (_, Activation::LeakyRelu(slope)) => {
                libm::round(f64::from(slope) * two_to(UNIT_POINT as i32)) as i32
            }
            _ => 0,
        }
    }

    /// Sets the steps of its `outputs`, for the `next` stage or the head to read.
    pub(super) fn choose_steps(
        &self,
        outputs: &mut [Channel<T>],
        inputs: &[Channel<T>],
        next: Option<&Self>,
        is_discrete: bool,
        headroom: f64,
    ) {
        if !self.is_homogeneous() && !self.function().has_gains() {
            return outputs
                .iter_mut()
                .for_each(|output| set_step(output, two_to(-(UNIT_POINT as i32))));
        }
        // An output that stayed near 0 still gets a share of what it could be, or its multiplier would
        // take all the bits that the layer's rows share.
        let range = |row: usize, output: &Channel<T>| {
            let inputs = if self.is_homogeneous() { inputs } else { &[] };
            let terms = inputs.iter().enumerate().map(|(input, channel)| {
                (self.parameter(0, row, Some(input)) * step(channel)).abs() * FULL
            });
            let most = terms.sum::<f64>() + self.parameter(0, row, None).abs();
            (reach(output) * headroom).max(most / 128.0).max(1e-20)
        };
        if next.is_none() && is_discrete {
            let ranges = outputs.iter().enumerate().map(|(row, output)| range(row, output));
            let shared = ranges.fold(0.0, f64::max) / FULL;
            outputs.iter_mut().for_each(|output| set_step(output, shared));
        } else {
            equalize(outputs, next, range);
        }
        if self.function().has_gains() {
            outputs.iter_mut().for_each(|output| set_step(output, GAIN_UNIT / gain(output)));
        }
    }
}

/// The step of a smooth activation's output at a gain of 1, which is the least.
const GAIN_UNIT: f64 = (1 << (UNIT_POINT - CURVE_POINT)) as f64;

/// The whole gain that comes nearest to giving an `output` its step.
pub(super) fn gain<T: Real>(output: &Channel<T>) -> f64 {
    libm::round(GAIN_UNIT / step(output)).at_least(1.0).at_most(FULL + 1.0)
}

/// Gives each channel a step that covers its `range`, and evens out the columns of the `next` stage's
/// weights. Values have bits to spare and weights have not, so this moves unevenness into the values, as
/// SmoothQuant does (Xiao et al., 2023). A channel that was constant thus gets a useful range too.
pub(super) fn equalize<T: Real>(
    channels: &mut [Channel<T>],
    next: Option<&Stage<'_, T>>,
    range: impl Fn(usize, &Channel<T>) -> f64,
) {
    let largest_weight = |input: usize| {
        let column = |next: &Stage<'_, T>| {
            (0..next.rows())
                .map(|row| next.parameter(0, row, Some(input)).abs())
                .fold(0.0, f64::max)
        };
        next.map_or(0.0, column)
    };
    let effects = channels.iter().enumerate().map(|(at, own)| range(at, own) * largest_weight(at));
    let greatest_effect = effects.fold(0.0, f64::max);
    for (index, channel) in channels.iter_mut().enumerate() {
        let (own, weight) = (range(index, channel), largest_weight(index));
        // The columns that matter most get somewhat larger integers.
        let share = libm::sqrt(libm::sqrt((own * weight / greatest_effect).max(0.1)));
        let even = share * greatest_effect / weight;
        set_step(channel, if even > 0.0 && even < 1e30 { even } else { own.max(1e-20) } / FULL);
    }
}
