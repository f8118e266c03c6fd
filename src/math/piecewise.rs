//! `tanh`, `sigmoid` and `softplus` on the `"fpu"` path, as piecewise polynomials in fixed point.
//!
//! There a division takes 14 cycles and a multiply-add 2 or 3, but an integer multiply-add takes 1.
//! Each piece interpolates its function at the Chebyshev nodes. The compiler works out the tables.

use super::exponential::exp_anywhere;
use crate::Real;
use crate::real::inline_always;
use crate::simd::{Blocks, Formula, Lanes, Piece, Scalar, formula, look_up, out_of_line, rare};
use crate::target::WANTS_LEAST_FLASH;

/// `tanh(x) / x`, around 0, ½, 1 and so on. Multiplying by `x` last keeps the precision near 0.
/// Past the table, `tanh` is within an ULP of ±1.
static TANH: [Piece; 18] = tabulate(Curve::TanhOverX, 0.0, 0.5);
/// `sigmoid` around each integer from −17 to 17. Above the table it rounds to 1, and below it
/// is within half an ULP of `exp`.
static SIGMOID: [Piece; 35] = tabulate(Curve::Sigmoid, -17.0, 1.0);
/// `softplus(−x)` around each integer from 0 to 17. Past the table it is within a quarter ULP of `exp(−x)`.
static SOFTPLUS: [Piece; 18] = tabulate(Curve::SoftplusTail, 0.0, 1.0);

/// A function that has a table.
pub(crate) trait Tabled: Copy + Sync {
    /// `None` if a lane is NaN or past the table.
    fn within<V: Lanes>(x: V) -> Option<V>;
    /// For a single lane that is NaN or past the table.
    fn beyond<V: Lanes>(x: V) -> V;

    /// The function, on lanes that are not vectors.
    #[inline(always)]
    fn at<V: Lanes>(x: V) -> V {
        #[cold]
        #[inline(never)]
        fn one_lane<F: Tabled, T: Real>(x: T) -> Option<T> {
            Some(F::at(Scalar(x)).0)
        }
        match Self::within(x) {
            Some(y) => y,
            None if const { V::WIDTH == 1 } => Self::beyond(x),
            None => x.try_each(one_lane::<Self, _>).unwrap_or(x),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tanh;

impl Tabled for Tanh {
    inline_always! {
        fn within<V: Lanes>(x: V) -> Option<V> { Some(look_up::<V, _, true, 2>(&TANH, x)? * x) }
        fn beyond<V: Lanes>(x: V) -> V { x.at_least(-V::one()).at_most(V::one()) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Sigmoid;

impl Tabled for Sigmoid {
    inline_always! {
        fn within<V: Lanes>(x: V) -> Option<V> { look_up::<V, _, false, 1>(&SIGMOID, x) }
        fn beyond<V: Lanes>(x: V) -> V { if V::all(V::zero().lt(x)) { V::one() } else { exp_anywhere(x) } }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Softplus;

impl Tabled for Softplus {
    inline_always! {
        fn within<V: Lanes>(x: V) -> Option<V> {
            Some(look_up::<V, _, true, 1>(&SOFTPLUS, x)? + x.at_least(V::zero()))
        }

        fn beyond<V: Lanes>(x: V) -> V { if V::all(V::zero().lt(x)) { x } else { exp_anywhere(x) } }
    }
}

/// `tanh(x)`, and `softplus(−2|x|)` or 0 once that is below 3e-8. At half their width the pieces of
/// the second lie as those of the first do, so the two share the work of finding them.
#[inline(always)]
pub(super) fn tanh_and_tail<V: Lanes>(x: V) -> (V, V) {
    if let Some(y) = Tanh::within(x)
        && let Some(tail) = look_up::<V, _, true, 2>(&SOFTPLUS, x)
    {
        return (y, tail);
    }
    rare();
    let tail = formula!(|x| look_up::<V, _, true, 2>(&SOFTPLUS, x).unwrap_or(V::zero()));
    (out_of_line([x], formula!(|x| Tanh::at(x))), out_of_line([x], tail))
}

/// A formula that is just this function. On a chip its blocks go straight to the table, which keeps
/// the calls for other inputs out of the loop.
#[derive(Clone, Copy)]
pub(super) struct Just<Function, F>(pub(super) Function, pub(super) F);

impl<Function: Tabled, F: Formula<1, N>, const N: usize> Formula<1, N> for Just<Function, F> {
    const BLOCKS: Blocks = if WANTS_LEAST_FLASH { Blocks::None } else { Blocks::Double };

    #[inline(always)]
    fn apply<V: Lanes>(self, current: [V; 1], operands: [V; N]) -> [V; 1] {
        self.1.apply(current, operands)
    }

    #[inline(always)]
    fn try_block<V: Lanes>(self, current: [V; 1], operands: [V; N]) -> Option<[V; 1]> {
        if const { V::ON_FPU_CHIP } {
            return Some([Function::within(if N == 0 { current[0] } else { operands[0] })?]);
        }
        Some(self.apply(current, operands))
    }
}

#[derive(Clone, Copy)]
enum Curve {
    TanhOverX,
    Sigmoid,
    SoftplusTail,
}

impl Curve {
    const fn at(self, x: f64) -> f64 {
        match self {
            Self::TanhOverX if x == 0.0 => 1.0,
            Self::TanhOverX => (2.0 * Self::Sigmoid.at(2.0 * x) - 1.0) / x,
            Self::Sigmoid => {
                // The Taylor series of `exp |x|`.
                let (mut sum, mut order) = (1.0, 64.0);
                while order > 0.0 {
                    (sum, order) = (1.0 + sum * x.abs() / order, order - 1.0);
                }
                (if x < 0.0 { 1.0 } else { sum }) / (1.0 + sum)
            }
            Self::SoftplusTail => {
                // The Taylor series of `−ln(1 − s)`.
                let (s, mut sum, mut order) = (Self::Sigmoid.at(-x), 0.0, 64.0);
                while order > 0.0 {
                    (sum, order) = (s * (1.0 / order + sum), order - 1.0);
                }
                sum
            }
        }
    }
}

/// Pieces of this width, of which the first lies around `start`.
const fn tabulate<const N: usize>(curve: Curve, start: f64, width: f64) -> [Piece; N] {
    const NODES: [f64; 7] = [-0.4875, -0.3909, -0.2169, 0.0, 0.2169, 0.3909, 0.4875];
    let (mut pieces, mut index) = ([Piece { terms: [0; 7], unit: 0.0 }; N], 0);
    while index < N {
        let (centre, mut unit) = (start + index as f64 * width, 1.0);
        // A value at the centre of up to 2³⁰ units leaves room for the rest of the piece.
        while curve.at(centre) / unit <= (1 << 29) as f64 {
            unit /= 2.0;
        }
        // Newton's divided differences.
        let (mut terms, mut i) = ([0.0; NODES.len()], 0);
        while i < NODES.len() {
            terms[i] = curve.at(centre + width * NODES[i]) / unit;
            let mut j = 0;
            while j < i {
                terms[i] = (terms[i] - terms[j]) / (NODES[i] - NODES[j]);
                j += 1;
            }
            i += 1;
        }
        // Multiplying out Newton's form, from the innermost bracket.
        while i > 0 {
            i -= 1;
            let mut j = i;
            while j + 1 < NODES.len() {
                terms[j] -= NODES[i] * terms[j + 1];
                j += 1;
            }
        }
        while i < NODES.len() {
            pieces[index].terms[i] = (terms[i] + 0.5_f64.copysign(terms[i])) as i32;
            i += 1;
        }
        pieces[index].unit = unit as f32;
        index += 1;
    }
    pieces
}
