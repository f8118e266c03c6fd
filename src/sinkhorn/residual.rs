//! How far a scaled kernel is from its marginals.

use super::long_sum::sum_in_parts;
use crate::error::{check_len, volume};
use crate::memory::{DebugUnwrap, Rows};
use crate::simd::{self, add_compensated, formula};
use crate::{Error, Real};

/// The L1 distance from the row sums of `diag(u)·kernel·diag(v)` to `a`, as a share of `a`'s sum if
/// that is not 0. A NaN anywhere gives NaN.
pub fn row_residual<T: Real>(kernel: &[T], u: &[T], v: &[T], a: &[T]) -> Result<T, Error> {
    check_len("kernel", kernel, volume("kernel", &[u.len(), v.len()])?)?;
    check_len("a", a, u.len())?;
    let (mut rows, mut distance) = (kernel, T::ZERO);
    for (&u, &a) in u.iter().zip(a) {
        let row = rows.split_off(..v.len()).debug_unwrap();
        let sum = sum_in_parts(v.len(), |part| {
            simd::dot(row.get(part.clone()).debug_unwrap(), v.get(part).debug_unwrap())
        });
        distance += (u * sum - a).abs();
    }
    Ok(share_of(distance, a))
}

/// The L1 distance from the column sums to `b`, measured as [`row_residual`] measures the rows.
pub fn column_residual<T: Real>(kernel: &[T], u: &[T], v: &[T], b: &[T]) -> Result<T, Error> {
    const GROUP: usize = 32;
    check_len("kernel", kernel, volume("kernel", &[u.len(), v.len()])?)?;
    check_len("b", b, v.len())?;
    let mut distance = T::ZERO;
    for (group, (scalings, b)) in v.rows(GROUP).zip(b.rows(GROUP)).enumerate() {
        let mut buffers = [[T::ZERO; GROUP]; 2];
        let [sums, lost] = buffers.each_mut().map(|all| all.get_mut(..b.len()).debug_unwrap());
        let columns = group * GROUP..group * GROUP + b.len();
        for (row, &u) in kernel.rows(v.len()).zip(u) {
            simd::sweep(
                [&mut *sums, &mut *lost],
                (row.get(columns.clone()).debug_unwrap(), u),
                formula!(
                    |[sum, lost], entry, u| add_compensated(sum, entry.mul_add(u, lost)).into()
                ),
            );
        }
        distance += simd::sum(
            (&*sums, scalings, b),
            formula!(|[total], sum, v, b| [total + (sum * v - b).abs()]),
        );
    }
    Ok(share_of(distance, b))
}

fn share_of<T: Real>(distance: T, marginal: &[T]) -> T {
    let mass = simd::sum((marginal,), formula!(|[sum], weight| [sum + weight.abs()]));
    if mass == T::ZERO { distance } else { distance / mass }
}
