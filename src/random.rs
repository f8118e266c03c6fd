//! Random numbers in the crate's own precision: an `f32` draw does no `f64` arithmetic.

use rand_core::Rng;

use crate::Real;
use crate::math::lanewise::ln;
use crate::memory::DebugUnwrap;
use crate::simd::{self, formula};

/// A number from `low` to `high`.
#[inline]
#[must_use]
pub fn uniform<T: Real>(low: T, high: T, rng: &mut impl Rng) -> T {
    low + (high - low) * unit(rng)
}

/// A number from 0 to below 1, with every bit of precision random.
#[inline]
#[must_use]
pub(crate) fn unit<T: Real>(rng: &mut impl Rng) -> T {
    let whole = if T::IS_F32 {
        T::from_count((rng.next_u32() >> 8) as usize)
    } else {
        T::of((rng.next_u64() >> 11) as f64)
    };
    whole * (T::EPSILON * T::of(0.5))
}

/// An index below `count`, which is at most 2²⁴.
#[inline]
#[must_use]
pub(crate) fn index(count: usize, rng: &mut impl Rng) -> usize {
    debug_assert!(count <= 1 << 24);
    // 40 random bits keep the bias under 2⁻¹⁶, and the product within 64.
    (((rng.next_u64() >> 24) * count as u64) >> 40) as usize
}

/// Fills `out` with standard normal numbers, by Marsaglia's polar method.
pub fn fill_normal<T: Real>(out: &mut [T], rng: &mut impl Rng) {
    let (xs, rest) = out.split_at_mut(out.len() / 2);
    let (ys, last) = rest.split_at_mut_checked(xs.len()).debug_unwrap();
    fill_normal_pairs(xs, ys, rng);
    if !last.is_empty() {
        fill_normal_pairs(last, &mut [T::ZERO], rng);
    }
}

fn fill_normal_pairs<T: Real>(xs: &mut [T], ys: &mut [T], rng: &mut impl Rng) {
    // The cap keeps a stuck generator from hanging the caller. A sound one meets it once in 10⁴².
    const TRIES: usize = 64;
    for (x, y) in xs.iter_mut().zip(ys.iter_mut()) {
        let points =
            (0..TRIES).map(|_| (uniform(-T::ONE, T::ONE, rng), uniform(-T::ONE, T::ONE, rng)));
        let in_disc = |&(x, y): &(T, T)| x * x + y * y < T::ONE && (x, y) != (T::ZERO, T::ZERO);
        (*x, *y) = { points }.find(in_disc).unwrap_or((T::ONE, T::ZERO));
    }
    simd::sweep_costly(
        [xs, ys],
        (),
        formula!(|[x, y]| {
            let square = x * x + y * y;
            let stretch = (V::constant(-2.0) * ln(square) / square).sqrt();
            [x * stretch, y * stretch]
        }),
    );
}

/// The index at which the running sum of `weights` passes `mass`, and what is left of the mass
/// there. Whatever the rounding, it is an index with a weight above 0, if there is one.
#[inline]
#[must_use]
pub(crate) fn locate<T: Real>(weights: &[T], mut mass: T) -> (usize, T) {
    let mut found = (0, mass);
    for (index, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > T::ZERO) {
        found = (index, mass);
        if mass < weight {
            break;
        }
        mass -= weight;
    }
    found
}
