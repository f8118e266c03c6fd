//! Copying a strided view into a contiguous slice.

use crate::Error;
use crate::error::{check_at_least, check_len, volume};
use crate::memory::{DebugUnwrap, Rows};
use crate::simd::{self, Runs};

/// Copies the view of `source` with this `shape` and these `strides`, as `Tensor.contiguous` does.
/// Strides count values, and 0 repeats one. For an offset, slice `source`.
///
/// ```
/// let mut transposed = [0; 6];
/// policy_kernels::layout::copy_strided(&mut transposed, &[1, 2, 3, 4, 5, 6], &[3, 2], &[1, 3])?;
/// assert_eq!(transposed, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub fn copy_strided<T: Copy>(
    out: &mut [T],
    source: &[T],
    shape: &[usize],
    strides: &[usize],
) -> Result<(), Error> {
    check_len("strides", strides, shape.len())?;
    check_len("out", out, volume("shape", shape)?)?;
    if out.is_empty() {
        return Ok(());
    }
    let axes = shape.iter().copied().zip(strides.iter().copied()).filter(|&(size, _)| size > 1);
    let reach = axes.clone().try_fold(1_usize, |reach, (size, stride)| {
        reach.checked_add((size - 1).checked_mul(stride)?)
    });
    check_at_least("source", source.len(), reach.ok_or(Error::Overflow { argument: "strides" })?)?;

    // The innermost axes that are already contiguous make one run.
    let (mut outward, mut width) = (axes.rev().peekable(), 1);
    while let Some((size, _)) = outward.next_if(|&(_, stride)| stride == width) {
        width *= size;
    }
    // If no axis is left, that run is all there is.
    let (count, from_stride) = outward.next().unwrap_or((1, 0));
    let runs = Runs { count, width, to_stride: width, from_stride };
    for (index, plane) in out.rows_mut(count * width).enumerate() {
        let (mut rest, mut start) = (index, 0);
        for (size, stride) in outward.clone() {
            start += rest.checked_rem(size).debug_unwrap() * stride;
            rest = rest.checked_div(size).debug_unwrap();
        }
        simd::copy_runs(plane, source.get(start..).debug_unwrap(), runs);
    }
    Ok(())
}
