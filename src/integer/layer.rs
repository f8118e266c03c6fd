//! One layer of an integer policy: a matrix and an activation, or the two matrices of a GRU.

use super::activation::{NORMAL, NORMAL_BY_TANH, elu, gelu, relu, scale, shift_rounding};
use super::activation::{sigmoid, silu, tanh};
use super::matrix::rescale;
use super::{Function, MAX_WIDTH, Matrix, SUM_SHIFT, UNIT_POINT, blocks, map, part, part_mut};
use crate::memory::rolled;
use crate::simd::{self, Block, Integers, Run};
use crate::target::{self, inline_except_on_microcontrollers};

pub(crate) struct Layer<'a> {
    matrix: Matrix<'a>,
    function: Function,
    /// A leaky ReLU's slope, or a GRU's size.
    setting: i32,
    /// The outputs' gains, or a GRU's matrix for its state.
    extra: &'a [Block],
}

impl<'a> Layer<'a> {
    /// Takes a layer from the start of `words`.
    #[inline(always)]
    pub(crate) fn take(words: &mut &'a [Block], inputs: usize) -> Option<Self> {
        let &[_, _, _, function, setting, _, extra_blocks, _] = words.first()?;
        let (matrix, function) = (Matrix::take(words, inputs)?, Function::numbered(function)?);
        Some(Self { matrix, function, setting, extra: words.split_off(..extra_blocks as usize)? })
    }

    #[inline(always)]
    fn recurrent(&self) -> Option<Matrix<'a>> {
        Matrix::take(&mut { self.extra }, self.setting as usize)
    }

    pub(crate) fn is_sound(&self) -> bool {
        let (outputs, blocks) = (self.outputs(), blocks(self.outputs()));
        if !(1..=MAX_WIDTH).contains(&outputs) || !self.matrix.is_sound() {
            return false;
        }
        if self.function == Function::Gru {
            let is_gated = |matrix: Matrix<'_>| matrix.shape.rows == 3 * 8 * blocks;
            return is_gated(self.matrix)
                && self.recurrent().is_some_and(|matrix| is_gated(matrix) && matrix.is_sound());
        }
        let mut fractions = rolled(self.extra.as_flattened().iter().chain([&self.setting]));
        self.extra.len() == if self.function.has_gains() { blocks } else { 0 }
            && fractions.all(|fraction| (0..=1 << UNIT_POINT).contains(fraction))
    }

    #[inline(always)]
    pub(crate) fn outputs(&self) -> usize {
        if self.function == Function::Gru { self.setting as usize } else { self.matrix.shape.rows }
    }

    pub(crate) fn state_len(&self) -> usize {
        if self.function == Function::Gru { self.outputs() } else { 0 }
    }

    /// The blocks of sums that a step needs.
    pub(crate) fn sum_blocks(&self) -> usize {
        blocks(self.matrix.shape.rows) * if self.function == Function::Gru { 2 } else { 1 }
    }

    pub(crate) fn weight_bits(&self) -> u32 {
        self.matrix.shape.bits as u32
    }

    /// Replaces the inputs at the start of `x` with the outputs, and takes its own state from the start
    /// of `states`. `None` would mean that the memory is shorter than this layer said.
    #[inline(always)]
    pub(crate) fn step<const N: usize, L: Integers<N>>(
        &self,
        x: &mut [Run],
        states: &mut &mut [i16],
        mut room: &mut [Block],
    ) -> Option<()> {
        let sums = self.matrix.multiply::<N, L>(&mut room, x)?;
        let Matrix { scales, shift, .. } = self.matrix;
        macro_rules! activate {
            ($unrolls:literal, |$z:ident $(, $gain:ident)?| $value:expr) => {
                activate::<N, L, $unrolls>(x, sums, scales, shift, #[inline(always)] |$z, _block, _index| {
                    $(let $gain = part(self.extra.get(_block).unwrap_or(&[0; 8]), _index);)?
                    $value
                })
            };
        }
        match self.function {
            Function::Identity
                if simd::rescale_by_hand::<SUM_SHIFT, false>(x, sums, scales, shift) => {}
            Function::Relu if simd::rescale_by_hand::<SUM_SHIFT, true>(x, sums, scales, shift) => {}
            Function::Identity => activate!(true, |z| z),
            Function::Relu => activate!(true, |z| relu(z)),
            Function::LeakyRelu => {
                activate!(false, |z| z.at_least(scale(z, L::splat(self.setting))))
            }
            Function::Tanh => activate!(false, |z| tanh(z)),
            Function::Sigmoid => activate!(false, |z| sigmoid(z)),
            Function::Elu => activate!(false, |z, gain| scale(elu(z), gain)),
            Function::Silu => activate!(false, |z, gain| scale(silu(z), gain)),
            Function::Gelu => activate!(false, |z, gain| scale(gelu(z, &NORMAL), gain)),
            Function::GeluTanh => activate!(false, |z, gain| scale(gelu(z, &NORMAL_BY_TANH), gain)),
            Function::Gru => {
                let state = states.split_off_mut(..self.setting as usize)?;
                gru::<N, L>([self.matrix, self.recurrent()?], x, state, sums, room)?;
            }
        }
        Some(())
    }
}

inline_except_on_microcontrollers! {
    /// Writes `function` of each row's result, block and part. Only cheap ones are worth unrolling.
    fn activate<const N: usize, L: Integers<N>, const UNROLLS: bool>(
        out: &mut [Run],
        sums: &[Block],
        scales: &[[Block; 2]],
        shift: u32,
        function: impl Fn(L, usize, usize) -> L,
    ) {
        for (block, (out, rows)) in rolled(out.iter_mut().zip(sums.iter().zip(scales)).enumerate()) {
            for index in parts::<N>(UNROLLS) {
                *part_mut(out, index) = function(rescale(rows, shift, index), block, index).saturate();
            }
        }
    }
}

/// The parts of a block. Hiding their number keeps a loop over them rolled: where flash is dear, and where
/// an engine would load all their operands first, and spill.
#[inline(always)]
fn parts<const N: usize>(unrolls: bool) -> impl Iterator<Item = usize> {
    let is_rolled = N == 1 && (target::IS_WASM || target::FLASH_IS_DEAR && !unrolls);
    rolled(0..if is_rolled { core::hint::black_box(8) } else { 8 / N })
}

inline_except_on_microcontrollers! {
    /// The rest of a GRU's step, as `nn::layers::gru` gives it, once it has the sums `from_input`.
    fn gru<const N: usize, L: Integers<N>>(
        [input, recurrent]: [Matrix<'_>; 2],
        x: &mut [Run],
        state: &mut [i16],
        from_input: &[Block],
        mut room: &mut [Block],
    ) -> Option<()> {
        let size = blocks(state.len());
        let x = x.get_mut(..size)?;
        *x.last_mut()? = [0; 4];
        map::<N, _, _>(simd::halves_mut(x.as_flattened_mut()).get_mut(..state.len())?, state, |h, _| h);
        let from_state = recurrent.multiply::<N, L>(&mut room, x)?;

        for (block, hidden) in rolled(x.iter_mut().enumerate()) {
            let gate = |gate: usize| {
                let at = gate * size + block;
                let fresh = (from_input.get(at)?, input.scales.get(at)?);
                Some((fresh, (from_state.get(at)?, recurrent.scales.get(at)?)))
            };
            let (reset, update, new) = (gate(0)?, gate(1)?, gate(2)?);
            for index in parts::<N>(false) {
                macro_rules! terms {
                    ($rows:ident) => {
                        (rescale::<N, L>($rows.0, input.shift, index), rescale($rows.1, recurrent.shift, index))
                    };
                }
                let [reset, update, new] = [terms!(reset), terms!(update), terms!(new)];
                let (reset, update) = (sigmoid(reset.0 + reset.1), sigmoid(update.0 + update.1));
                let new = tanh(new.0 + scale(new.1, reset));
                let hidden = part_mut(hidden, index);
                let kept = shift_rounding((L::widen(hidden) - new) * update, UNIT_POINT);
                *hidden = (new + kept).saturate();
            }
        }
        map::<N, _, _>(state, simd::halves(x.as_flattened()).get(..state.len())?, |h, _| h);
        Some(())
    }
}
