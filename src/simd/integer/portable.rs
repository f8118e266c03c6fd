//! One `i32` as a lane.

use super::lanes::{Block, Integers, Run, Tile};
use super::scalar::multiply_bands;
use crate::real::inline_always;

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
