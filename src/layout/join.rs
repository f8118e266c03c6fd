//! Joining arrays along an axis, and parting them again.

use core::ops::Deref;

use crate::error::{check_at_least, check_at_most, check_len, count_rows, volume};
use crate::memory::{DebugUnwrap, Rows, rolled};
use crate::simd::{self, Runs};
use crate::{Error, Real, memory};

/// Joins arrays of one `shape` along a new axis, from 0 to the rank, as `torch.stack` does.
///
/// ```
/// let mut out = [0; 4];
/// policy_kernels::layout::stack(&mut out, &[&[1, 2], &[3, 4]], &[2], 1)?;
/// assert_eq!(out, [1, 3, 2, 4]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub fn stack<T: Copy>(
    out: &mut [T],
    inputs: &[&[T]],
    shape: &[usize],
    axis: usize,
) -> Result<(), Error> {
    Joint::stacked(("out", out), ("inputs", inputs), shape, axis)?.join(out, inputs);
    Ok(())
}

/// The inverse of [`stack`], and so its gradient. `shape` is that of one output.
pub fn unstack<T: Copy>(
    outputs: &mut [&mut [T]],
    stacked: &[T],
    shape: &[usize],
    axis: usize,
) -> Result<(), Error> {
    Joint::stacked(("stacked", stacked), ("outputs", outputs), shape, axis)?.part(outputs, stacked);
    Ok(())
}

/// As [`unstack`], but adds to the outputs, to accumulate gradients.
pub fn unstack_add<T: Real>(
    outputs: &mut [&mut [T]],
    stacked: &[T],
    shape: &[usize],
    axis: usize,
) -> Result<(), Error> {
    Joint::stacked(("stacked", stacked), ("outputs", outputs), shape, axis)?
        .add_to(outputs, stacked);
    Ok(())
}

/// Joins arrays along an existing axis, as `torch.cat` does. `shape` is that of `out`; an input's
/// size along the axis follows from its length.
///
/// ```
/// let (observations, actions) = ([1, 2, 3, 4], [8, 9]);
/// let mut out = [0; 6];
/// policy_kernels::layout::concat(&mut out, &[&observations, &actions], &[2, 3], 1)?;
/// assert_eq!(out, [1, 2, 8, 3, 4, 9]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub fn concat<T: Copy>(
    out: &mut [T],
    inputs: &[&[T]],
    shape: &[usize],
    axis: usize,
) -> Result<(), Error> {
    Joint::concatenated(("out", out), ("inputs", inputs), shape, axis)?.join(out, inputs);
    Ok(())
}

/// The inverse of [`concat()`], and so its gradient. `shape` is that of `joined`.
pub fn split<T: Copy>(
    outputs: &mut [&mut [T]],
    joined: &[T],
    shape: &[usize],
    axis: usize,
) -> Result<(), Error> {
    Joint::concatenated(("joined", joined), ("outputs", outputs), shape, axis)?
        .part(outputs, joined);
    Ok(())
}

/// An argument, with its name for errors.
type Named<'a, E> = (&'static str, &'a [E]);

/// The whole array as `rows` rows of `row` values, each made of one run from every part.
#[derive(Clone, Copy)]
struct Joint {
    rows: usize,
    row: usize,
}

impl Joint {
    fn stacked<T>(
        whole: Named<'_, T>,
        parts: Named<'_, impl Deref<Target = [T]>>,
        shape: &[usize],
        axis: usize,
    ) -> Result<Self, Error> {
        check_at_least(parts.0, parts.1.len(), 1)?;
        check_at_most("axis", axis, shape.len())?;
        let each = volume("shape", shape)?;
        let total = volume("shape", &[each, parts.1.len()])?;
        parts.1.iter().try_for_each(|part| check_len(parts.0, part, each))?;
        check_len(whole.0, whole.1, total)?;
        Ok(Self::new(total, shape, axis))
    }

    fn concatenated<T>(
        whole: Named<'_, T>,
        parts: Named<'_, impl Deref<Target = [T]>>,
        shape: &[usize],
        axis: usize,
    ) -> Result<Self, Error> {
        check_at_least(parts.0, parts.1.len(), 1)?;
        check_at_least("shape", shape.len(), 1)?;
        check_at_most("axis", axis, shape.len() - 1)?;
        let total = volume("shape", shape)?;
        // Along an empty axis, every part must be empty too.
        let step = total.checked_div(shape.get(axis).copied().debug_unwrap()).unwrap_or(0);
        let mut found = 0_usize;
        for part in parts.1 {
            count_rows(parts.0, part, step)?;
            found = found.saturating_add(part.len());
        }
        if found != total {
            return Err(Error::Length { argument: parts.0, expected: total, found });
        }
        check_len(whole.0, whole.1, total)?;
        Ok(Self::new(total, shape, axis))
    }

    fn new(total: usize, shape: &[usize], axis: usize) -> Self {
        // With any value at all, no axis is empty and no product overflows.
        let rows = if total == 0 { 0 } else { shape.iter().take(axis).product() };
        Self { rows, row: if rows > 1 { total / rows } else { total } }
    }

    fn width<T>(self, part: &[T]) -> usize {
        part.len().checked_div(self.rows).debug_unwrap()
    }

    fn join<T: Copy>(self, mut out: &mut [T], inputs: &[&[T]]) {
        if self.rows <= 1 {
            for input in inputs {
                memory::copy(out.split_off_mut(..input.len()).debug_unwrap(), input);
            }
            return;
        }
        let mut at = 0;
        for input in inputs {
            let width = self.width(input);
            let runs = Runs { count: self.rows, width, to_stride: self.row, from_stride: width };
            simd::copy_runs(out.get_mut(at..).debug_unwrap(), input, runs);
            at += width;
        }
    }

    fn part<T: Copy>(self, outputs: &mut [&mut [T]], mut whole: &[T]) {
        if self.rows <= 1 {
            for output in outputs {
                memory::copy(output, whole.split_off(..output.len()).debug_unwrap());
            }
            return;
        }
        let mut at = 0;
        for output in outputs {
            let width = self.width(output);
            let runs = Runs { count: self.rows, width, to_stride: width, from_stride: self.row };
            simd::copy_runs(output, whole.get(at..).debug_unwrap(), runs);
            at += width;
        }
    }

    fn add_to<T: Real>(self, outputs: &mut [&mut [T]], whole: &[T]) {
        if self.rows == 0 {
            return;
        }
        let mut at = 0;
        for output in outputs {
            let width = self.width(output);
            for (sums, row) in output.rows_mut(width).zip(whole.rows(self.row)) {
                let run = row.get(at..).debug_unwrap();
                rolled(sums.iter_mut().zip(run)).for_each(|(sum, &value)| *sum += value);
            }
            at += width;
        }
    }
}
