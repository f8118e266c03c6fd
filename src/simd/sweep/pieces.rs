//! Evaluates a piecewise polynomial in fixed point, a lane at a time.

use crate::real::Float;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::opaque::{opaque, settle};

/// A polynomial whose argument runs from −½ to ½ across its piece.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    /// The coefficients, from the constant term up.
    pub(crate) terms: [i32; 7],
    /// What 1 in a coefficient stands for. It is a power of two.
    pub(crate) unit: f32,
}

/// The value at `x` of pieces that are `1 / PER_UNIT` wide. The middle piece lies around 0, or the first
/// does if the function is `EVEN`. It is `None` on vectors, in `f64`, and if a lane is NaN or past the end.
#[inline(always)]
pub(crate) fn look_up<V: Lanes, const N: usize, const EVEN: bool, const PER_UNIT: u32>(
    pieces: &[Piece; N],
    x: V,
) -> Option<V> {
    // This leaves an `i32` room for 31 pieces on each side of 0.
    const FRACTION_BITS: u32 = 26;
    const { assert!(if EVEN { N > 0 && N < 32 } else { N % 2 == 1 && N < 64 }) };
    const { assert!(PER_UNIT.is_power_of_two() && PER_UNIT < 64) };
    let before_zero = if EVEN { 0 } else { N / 2 };
    let end = ((N - before_zero) as f64 - 0.5) / f64::from(PER_UNIT);
    if !V::Scalar::IS_F32 || !V::all(x.abs().lt(V::constant(end))) {
        return None;
    }
    // Hiding the address and the offset leaves a shift, a subtraction and an addition to find a piece.
    let around_zero = pieces.as_ptr().wrapping_add(before_zero).map_addr(opaque);
    let positions =
        if EVEN { x.abs() } else { x } * V::constant((PER_UNIT << FRACTION_BITS).into());
    positions.try_each(
        #[inline(always)]
        |position| {
            let position = position.to_f32() as i32;
            let offset = opaque((position << (32 - FRACTION_BITS)) as usize) as i32;
            let centre = opaque((position - (offset >> (32 - FRACTION_BITS))) as usize) as i32;
            let bytes = centre >> (FRACTION_BITS - size_of::<Piece>().ilog2());
            // SAFETY: the lane is within the pieces, and scaling by a power of two was exact.
            let value = unsafe {
                evaluate(around_zero.byte_offset(bytes as isize).map_addr(opaque), offset)
            };
            Some(Float::from_f32(value))
        },
    )
}

/// The value at `x / 2³²`, by Horner's rule. On a Cortex-M4, each step is one `smmla`.
///
/// # Safety
/// The piece must be readable.
#[inline(always)]
unsafe fn evaluate(piece: *const Piece, x: i32) -> f32 {
    let (mut terms, mut sum) = ([0; 7], 0);
    // Volatile loads stay in one run, at a cycle each. The compiler would pair them, at 3 a pair.
    // SAFETY: the caller vouches for the piece.
    let unit = unsafe {
        let unit = (&raw const (*piece).unit).read_volatile();
        unroll!(i < 7 => terms[i] = (&raw const (*piece).terms[i]).read_volatile());
        unit
    };
    unroll!(i < 7 => sum = terms[6 - i].wrapping_add(((i64::from(sum) * i64::from(x)) >> 32) as i32));
    // Else the compiler would load the pieces of all the lanes first, and spill them.
    settle(sum);
    sum as f32 * unit
}
