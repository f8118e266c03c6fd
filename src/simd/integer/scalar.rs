//! The integer product in plain arithmetic.

use super::halves;
use super::lanes::{Block, Run, Tile, ZERO_OF_LOW_BYTE};
use crate::memory::{Rows, rolled};
use crate::target;

#[inline(never)]
pub(super) fn multiply_bands<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
    let sums = sums.as_flattened_mut().as_chunks_mut().0.rows_mut(if PACKED { 2 } else { 1 });
    let bands = sums.zip(tiles.rows(x.len()));
    if target::IS_WASM || cfg!(target_pointer_width = "64") {
        return by_pairs::<PACKED>(bands, x);
    }

    let total: i32 = halves(x.as_flattened()).iter().map(|&x| i32::from(x)).sum();
    let start = if PACKED { total.wrapping_mul(-ZERO_OF_LOW_BYTE) } else { 0 };
    for (sums, band) in bands {
        // A line at a time, since more sums would not fit the registers.
        for line in rolled(0..4) {
            let (mut whole, mut high) = (start, 0_i32);
            for (tile, run) in rolled(band.iter().zip(x)) {
                unroll!(input < 8 => {
                    let (word, x) = (i32::from(halves(&tile[line])[input]), i32::from(halves(run)[input]));
                    whole = whole.wrapping_add(word * x);
                    if PACKED {
                        high = high.wrapping_add((word >> 8) * x);
                    }
                });
            }
            let found = [whole.wrapping_sub(high << 8), high];
            sums.iter_mut().zip(found).for_each(|(sums, sum)| sums[line] = sum);
        }
    }
}

/// Two products in each 64-bit multiplication, by Kronecker substitution. With `B = 2³²`,
/// `(w + v·B)·(y + x·B) = w·y + (w·x + v·y)·B` modulo 2⁶⁴. A row's weights are small enough that its
/// sum of `w·y` stays within ±B/2, so rounding to a multiple of `B` removes it.
#[inline(always)]
fn by_pairs<'a, const PACKED: bool>(
    bands: impl Iterator<Item = (&'a mut [[i32; 4]], &'a [Tile])>,
    x: &[Run],
) {
    const BOTH: u64 = 1 << 32 | 1;
    const SIGNS: u64 = 0x8000_8000 * BOTH;
    // Four 16-bit words, of which flipping the sign makes each high field unsigned.
    let unsigned = |&[a, b]: &[i32; 2]| (u64::from(a as u32) | u64::from(b as u32) << 32) ^ SIGNS;
    let crossed = |x: &[i32; 2]| {
        let x = unsigned(x).rotate_left(32);
        let signed = |x: u64| (x & (0xffff * BOTH)).wrapping_sub(0x8000 * BOTH);
        [signed(x), signed(x >> 16)]
    };
    let quads = x.as_flattened().as_chunks().0.iter().map(crossed);
    let total = quads.fold(0_u64, |sum, [even, odd]| sum.wrapping_add(even).wrapping_add(odd));
    let (mask, zero) =
        if PACKED { (0xff * BOTH, 0x80 * BOTH) } else { (0xffff * BOTH, 0x8000 * BOTH) };
    let start = (1_u64 << 31).wrapping_sub(total.wrapping_mul(zero));

    for (sums, band) in bands {
        let mut totals = [[start; 4]; 2];
        for (tile, run) in band.iter().zip(x) {
            for half in 0..2 {
                let [even, odd] = crossed(&run.as_chunks().0[half]);
                unroll!(line < 4 => {
                    let words = unsigned(&tile[line].as_chunks().0[half]);
                    unroll!(byte < if PACKED { 2 } else { 1 } => {
                        let (first, second) = (words >> (8 * byte) & mask, words >> (16 + 8 * byte) & mask);
                        let products = first.wrapping_mul(even).wrapping_add(second.wrapping_mul(odd));
                        totals[byte][line] = totals[byte][line].wrapping_add(products);
                    });
                });
            }
        }
        for (sums, totals) in sums.iter_mut().zip(totals) {
            unroll!(line < 4 => sums[line] = (totals[line] >> 32) as i32);
        }
    }
}
