//! A matrix of integer weights, with a scale and a bias for each row:
//!
//! ```text
//! ((Σ weight·x >> 6)·multiplier + bias) >> shift
//! ```
//!
//! All of it fits 32 bits, which a Cortex-M0 and every vector backend multiply in one instruction.

use super::{blocks, part};
use crate::memory::{area, rolled};
use crate::simd::{self, Block, Integers, Run, Tile, ZERO_OF_LOW_BYTE};

/// The bits that a sum gives up to make room for its multiplier.
pub(crate) const SUM_SHIFT: u32 = 6;
/// The most that the sizes of a row's weights may add up to. Then no 16-bit inputs overflow its sum.
pub(crate) const MAX_ROW_NORM: u32 = 65_535;
/// The most values that a layer may take or give.
pub(crate) const MAX_WIDTH: usize = 32_768;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) rows: usize,
    pub(crate) inputs: usize,
    /// 8 or 16; or 0 for no weights, where each row's sum is its own input times 64.
    pub(crate) bits: i32,
}

impl Shape {
    /// The blocks that its weights take.
    pub(crate) fn weight_blocks(self) -> usize {
        let bands = if self.bits == 16 { self.rows.div_ceil(4) } else { blocks(self.rows) };
        if self.bits == 0 { 0 } else { area(2 * bands, blocks(self.inputs)) }
    }

    /// The blocks that it takes in all: a head, the multipliers, the biases and the weights.
    pub(crate) fn blocks(self) -> usize {
        self.weight_blocks().saturating_add(1 + 2 * blocks(self.rows))
    }

    /// Which 16-bit word holds a weight.
    #[inline]
    pub(crate) fn place(self, row: usize, input: usize) -> usize {
        let band = if self.bits == 16 { row / 4 } else { row / 8 };
        32 * (band * blocks(self.inputs) + input / 8) + 8 * (row % 4) + input % 8
    }

    /// `word` with this row's `weight` in it.
    pub(crate) fn pack(self, word: i16, row: usize, weight: i32) -> i16 {
        match self.bits {
            16 => weight as i16,
            _ if row % 8 < 4 => word & !0xff | (weight + ZERO_OF_LOW_BYTE) as i16,
            _ => word & 0xff | (weight << 8) as i16,
        }
    }

    fn unpack(self, word: i16, row: usize) -> i32 {
        match self.bits {
            16 => word.into(),
            _ if row % 8 < 4 => i32::from(word & 0xff) - ZERO_OF_LOW_BYTE,
            _ => i32::from(word >> 8),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub(crate) shape: Shape,
    pub(super) shift: u32,
    /// The multipliers and the biases of each block of rows.
    pub(super) scales: &'a [[Block; 2]],
    weights: &'a [Block],
}

impl<'a> Matrix<'a> {
    /// Takes a matrix from the start of `words`.
    #[inline(always)]
    pub(crate) fn take(words: &mut &'a [Block], inputs: usize) -> Option<Self> {
        let &[rows, bits, shift, _, _, weight_blocks, ..] = words.split_off_first()?;
        let shape = Shape { rows: rows as usize, inputs, bits };
        let scales = words.split_off(..2 * blocks(shape.rows))?.as_chunks().0;
        let weights = words.split_off(..weight_blocks as usize)?;
        Some(Self { shape, shift: shift as u32, scales, weights })
    }

    /// Whether every row, the padding too, stays within ±2³⁰ on any input. Two can then be added.
    pub(crate) fn is_sound(&self) -> bool {
        let Shape { rows, inputs, bits } = self.shape;
        let is_known = bits == 8 || bits == 16 || (bits == 0 && rows == inputs);
        let scales =
            self.scales.iter().flat_map(|[multipliers, biases]| multipliers.iter().zip(biases));
        is_known
            && (1..=3 * MAX_WIDTH).contains(&rows)
            && self.weights.len() == self.shape.weight_blocks()
            && self.shift <= 30
            && rolled(scales.enumerate()).all(|(row, (multiplier, bias))| {
                let norm = self.norm(row);
                let sum = u64::from(norm) << (15 - SUM_SHIFT);
                norm <= MAX_ROW_NORM
                    && sum * u64::from(multiplier.unsigned_abs()) + u64::from(bias.unsigned_abs())
                        < 1 << 30
            })
    }

    fn norm(&self, row: usize) -> u32 {
        if self.shape.bits == 0 {
            return 1 << SUM_SHIFT;
        }
        let words = simd::halves(self.weights.as_flattened());
        rolled(0..8 * blocks(self.shape.inputs))
            .filter_map(|input| words.get(self.shape.place(row, input)))
            .map(|&word| self.shape.unpack(word, row).unsigned_abs())
            .sum()
    }

    /// Writes the sums of products with the first values of `x` at the start of `sums`, and takes them.
    #[inline(always)]
    pub(super) fn multiply<'s, const N: usize, L: Integers<N>>(
        &self,
        sums: &mut &'s mut [Block],
        x: &[Run],
    ) -> Option<&'s [Block]> {
        let sums = sums.split_off_mut(..self.scales.len())?;
        let x = x.get(..blocks(self.shape.inputs))?;
        let tiles: &[Tile] = self.weights.as_flattened().as_chunks().0.as_chunks().0;
        match self.shape.bits {
            8 => L::multiply::<true>(sums, tiles, x),
            16 => L::multiply::<false>(sums, tiles, x),
            _ => {
                let x = simd::halves(x.as_flattened());
                rolled(sums.as_flattened_mut().iter_mut().zip(x))
                    .for_each(|(sum, &x)| *sum = i32::from(x) << SUM_SHIFT);
            }
        }
        Some(sums)
    }
}

/// The results of one part of a block of rows.
#[inline(always)]
pub(super) fn rescale<const N: usize, L: Integers<N>>(
    (sums, [multipliers, biases]): (&Block, &[Block; 2]),
    shift: u32,
    index: usize,
) -> L {
    let sum = part::<N, L>(sums, index) >> SUM_SHIFT;
    (sum * part(multipliers, index) + part(biases, index)) >> shift
}
