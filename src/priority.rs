//! Replay priorities from TD errors.
//!
//! For α up to 1, the power is within 2 ULP. Above 1 the error grows in proportion to α.

use crate::error::{Domain, check_len};
use crate::math::lanewise::{power, split_exponent};
use crate::simd::{self, formula};
use crate::{Error, Real};

/// `(|δ| + ε)^α`, as in prioritised experience replay. Neither ε nor α may be negative.
///
/// ```
/// let mut out = [0.0_f64; 2];
/// policy_kernels::priority::proportional(&mut out, &[-2.0, 0.0], 0.5, 1.0)?;
/// assert_eq!(out, [2.5, 0.5]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub fn proportional<T: Real>(
    out: &mut [T],
    td_errors: &[T],
    epsilon: T,
    alpha: T,
) -> Result<(), Error> {
    Domain::NonNegative.check("epsilon", epsilon)?;
    raise(out, td_errors, epsilon, T::ZERO, alpha)
}

/// `max(|δ|, 1)^α`, as in loss-adjusted prioritised replay. α may not be negative.
pub fn lap<T: Real>(out: &mut [T], td_errors: &[T], alpha: T) -> Result<(), Error> {
    raise(out, td_errors, T::ZERO, T::ONE, alpha)
}

/// `max(|δ| + offset, floor)^α`
fn raise<T: Real>(
    out: &mut [T],
    td_errors: &[T],
    offset: T,
    floor: T,
    alpha: T,
) -> Result<(), Error> {
    Domain::NonNegative.check("alpha", alpha)?;
    check_len("out", out, td_errors.len())?;
    simd::map(
        out,
        (td_errors, offset, floor),
        formula!(|td, offset, floor| (td.abs() + offset).at_least(floor)),
    );
    power_in_place(out, alpha);
    Ok(())
}

/// Turns each error δ into `max(|δ| + offset, floor)^α`. α must not be negative.
pub(crate) fn raise_in_place<T: Real>(td_errors: &mut [T], offset: T, floor: T, alpha: T) {
    simd::sweep(
        [&mut *td_errors],
        (offset, floor),
        formula!(|[td], offset, floor| [(td.abs() + offset).at_least(floor)]),
    );
    power_in_place(td_errors, alpha);
}

fn power_in_place<T: Real>(bases: &mut [T], alpha: T) {
    if alpha == T::ZERO {
        bases.fill(T::ONE);
    } else if alpha != T::ONE {
        simd::sweep_costly(
            [bases],
            split_exponent(alpha),
            formula!(|[x], high, low| [power(x, high, low)]),
        );
    }
}
