//! One `i32` as a lane, and the product in plain arithmetic.

use super::lanes::{Block, Integers, Run, Tile};
use crate::real::inline_always;

#[cfg(any(thumb = "dsp", thumb = "baseline", all(feature = "helium", target_abi = "eabihf")))]
use super::thumb::multiply_bands;

impl Integers<1> for i32 {
    inline_always! {
        fn splat(value: i32) -> Self { value }
        fn load(from: &[i32; 1]) -> Self { from[0] }
        fn widen(from: &[i16; 1]) -> Self { from[0].into() }
        fn to_array(self) -> [i32; 1] { [self] }
        fn saturate(self) -> [i16; 1] { [self.clamp(i16::MIN.into(), i16::MAX.into()) as i16] }
        fn at_least(self, floor: Self) -> Self { self.max(floor) }
        fn at_most(self, ceiling: Self) -> Self { self.min(ceiling) }
    }

    #[inline(always)]
    fn multiply<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
        if let (false, Some([.., a, b, c, d])) = (PACKED, sums.last_mut()) {
            (*a, *b, *c, *d) = (0, 0, 0, 0);
        }
        multiply_bands::<PACKED>(sums, tiles, x);
    }
}

#[cfg(not(any(
    thumb = "dsp",
    thumb = "baseline",
    all(feature = "helium", target_abi = "eabihf")
)))]
#[inline(never)]
fn multiply_bands<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
    use super::{ZERO_OF_LOW_BYTE, halves};
    use crate::memory::Rows;

    let total: i32 = halves(x.as_flattened()).iter().map(|&x| i32::from(x)).sum();
    let start = if PACKED { total.wrapping_mul(-ZERO_OF_LOW_BYTE) } else { 0 };
    let sums = sums.as_flattened_mut().rows_mut(if PACKED { 8 } else { 4 });
    for (sums, band) in sums.zip(tiles.rows(x.len())) {
        let (mut whole, mut high) = ([start; 4], [0_i32; 4]);
        for (tile, run) in band.iter().zip(x) {
            unroll!(input < 8 => unroll!(line < 4 => {
                let [word, x] = [&tile[line], run].map(|run| i32::from(halves(run)[input]));
                whole[line] = whole[line].wrapping_add(word * x);
                high[line] = high[line].wrapping_add((word >> 8) * x);
            }));
        }
        if let [low, from_high] = sums.as_chunks_mut().0
            && PACKED
        {
            unroll!(line < 4 => low[line] = whole[line].wrapping_sub(high[line] << 8));
            *from_high = high;
        } else if let Some(sums) = sums.first_chunk_mut() {
            *sums = whole;
        }
    }
}
