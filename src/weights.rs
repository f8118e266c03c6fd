//! Blending weight vectors: target networks, meta-learning and federated averaging.

use crate::error::{Domain, check_at_least, check_len};
use crate::simd::{self, Blend, Blocks, Formula, Lanes, Total, formula};
use crate::target::IS_FPU_CHIP;
use crate::{Error, Real};

/// `target = τ·source + (1 − τ)·target`, for τ from 0 to 1.
///
/// Exact at τ = 0, at τ = 1, and wherever the two are equal, so a settled target never drifts.
///
/// ```
/// let mut target = [0.0_f32, 8.0];
/// policy_kernels::weights::polyak(&mut target, &[4.0, 8.0], 0.25)?;
/// assert_eq!(target, [1.0, 8.0]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[inline]
pub fn polyak<T: Real>(target: &mut [T], source: &[T], tau: T) -> Result<(), Error> {
    Domain::Unit.check("tau", tau)?;
    reptile(target, source, tau)
}

/// `target += lr·(source − target)`: [`polyak`], with a rate that may also be above 1.
#[inline]
pub fn reptile<T: Real>(target: &mut [T], source: &[T], lr: T) -> Result<(), Error> {
    Domain::NonNegative.check("lr", lr)?;
    check_len("source", source, target.len())?;
    if lr == T::ZERO {
        return Ok(());
    }
    if lr == T::ONE {
        target.copy_from_slice(source);
    } else {
        simd::sweep([target], (source, lr), Approach);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Approach;

impl Formula<1, 2> for Approach {
    // A chip has too few registers for twice the usual.
    const BLOCKS: Blocks = if IS_FPU_CHIP { Blocks::Usual } else { Blocks::Double };

    #[inline(always)]
    fn apply<V: Lanes>(self, [target]: [V; 1], [source, rate]: [V; 2]) -> [V; 1] {
        if V::all((target - source).is_finite()) {
            return [close_gap(target, source, rate)];
        }
        // This form suits infinities, and values so far apart that their gap overflows.
        let blended =
            V::select(target.eq(source), target, source * rate + (V::one() - rate) * target);
        [V::select((target - source).is_finite(), close_gap(target, source, rate), blended)]
    }

    #[inline(always)]
    fn try_block<V: Lanes>(self, [target]: [V; 1], [source, rate]: [V; 2]) -> Option<[V; 1]> {
        let moved = close_gap(target, source, rate);
        if moved.surely_finite() { Some([moved]) } else { None }
    }
}

/// Subtracting in this order keeps the sign of a zero.
#[inline(always)]
fn close_gap<V: Lanes>(target: V, source: V, rate: V) -> V {
    target - (target - source) * rate
}

/// The element-wise mean of one or more vectors.
pub fn average<T: Real>(out: &mut [T], vectors: &[&[T]]) -> Result<(), Error> {
    check_vectors(out, vectors)?;
    let count = T::from_count(vectors.len());
    if vectors.len().is_power_of_two() {
        simd::map(out, (Total(vectors), T::ONE / count), formula!(|total, share| total * share));
    } else {
        simd::map(out, (Total(vectors), count), formula!(|total, count| total / count));
    }
    Ok(())
}

/// `Σ weight·vector / Σ weight`. No weight may be negative, and their sum must be above 0.
pub fn weighted_average<T: Real>(
    out: &mut [T],
    vectors: &[&[T]],
    weights: &[T],
) -> Result<(), Error> {
    check_vectors(out, vectors)?;
    check_len("weights", weights, vectors.len())?;
    Domain::NonNegative.check_all("weights", weights)?;
    let total = weights.iter().fold(T::ZERO, |total, &weight| total + weight);
    Domain::Positive.check("sum of weights", total)?;
    simd::map(out, (Blend { slices: vectors, weights, total },), formula!(|blend| blend));
    Ok(())
}

fn check_vectors<T>(out: &[T], vectors: &[&[T]]) -> Result<(), Error> {
    check_at_least("vectors", vectors.len(), 1)?;
    vectors.iter().try_for_each(|vector| check_len("vectors", vector, out.len()))
}
