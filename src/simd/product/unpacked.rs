//! Chooses among the broadcast tiles that read `b` where it lies.

use super::broadcast;
use super::by_rows::{self, SHALLOW};
use super::job::Product;
use crate::Real;
use crate::simd::arch::dispatch::{Backend, HAS_VECTORS};
use crate::target::{CODE_IS_CHEAP, HAS_FPU};

/// # Safety
/// `b` must have contiguous rows, and the result at least a [`Vector`](crate::simd::Vector) of columns.
#[inline(always)]
pub(super) unsafe fn compute<T: Real>(product: &Product<'_, T>, backend: Backend) {
    let backend = backend.fitting::<T>(product.columns);
    // One row needs many registers of sums to hide the adder's latency.
    let long_rows = !HAS_VECTORS || product.columns >= backend.widest::<T>() * 4;
    // SAFETY: the columns fill the widest register that is left in `backend`.
    unsafe {
        if CODE_IS_CHEAP && product.depth == 1 {
            by_rows::outer(product, backend);
        } else if !HAS_FPU || (long_rows && (product.rows.len() < 3 || product.depth <= SHALLOW)) {
            by_rows::compute(product, backend);
        } else {
            broadcast::direct(product, backend);
        }
    }
}
