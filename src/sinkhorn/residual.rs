//! How far a scaled kernel is from its marginals.

use crate::error::{check_len, volume};
use crate::memory::Rows;
use crate::simd::{self, formula};
use crate::{Error, Real};

/// The L1 distance from the row sums of `diag(u)·kernel·diag(v)` to `a`, as a share of `a`'s sum if
/// that is not 0. A NaN anywhere gives NaN.
pub fn row_residual<T: Real>(kernel: &[T], u: &[T], v: &[T], a: &[T]) -> Result<T, Error> {
    check_len("kernel", kernel, volume("kernel", &[u.len(), v.len()])?)?;
    check_len("a", a, u.len())?;
    let (mut rows, mut distance) = (kernel, T::ZERO);
    for (&u, &a) in u.iter().zip(a) {
        distance += (u * simd::dot(rows.split_off(..v.len()).unwrap_or_default(), v) - a).abs();
    }
    Ok(share_of(distance, a))
}

/// The same for the column sums and `b`.
pub fn column_residual<T: Real>(kernel: &[T], u: &[T], v: &[T], b: &[T]) -> Result<T, Error> {
    const GROUP: usize = 32;
    check_len("kernel", kernel, volume("kernel", &[u.len(), v.len()])?)?;
    check_len("b", b, v.len())?;
    let mut distance = T::ZERO;
    for (group, (scalings, b)) in v.rows(GROUP).zip(b.rows(GROUP)).enumerate() {
        let mut sums = [T::ZERO; GROUP];
        for (row, &u) in kernel.rows(v.len()).zip(u) {
            let entries = row.get(group * GROUP..).unwrap_or_default();
            simd::sweep(
                [&mut sums[..]],
                (entries, u),
                formula!(|[sum], entry, u| [entry.mul_add(u, sum)]),
            );
        }
        distance += simd::sum(
            (&sums[..], scalings, b),
            formula!(|[total], sum, v, b| [total + (sum * v - b).abs()]),
        );
    }
    Ok(share_of(distance, b))
}

fn share_of<T: Real>(distance: T, marginal: &[T]) -> T {
    let mass = simd::sum((marginal,), formula!(|[sum], weight| [sum + weight.abs()]));
    if mass == T::ZERO { distance } else { distance / mass }
}
