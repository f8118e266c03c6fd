//! Joining arrays along an axis, and parting them again.

use core::ops::Deref;

use crate::error::{check_at_least, check_at_most, check_len, count_rows, volume};
use crate::memory::DebugUnwrap;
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
    Joint::stacked(("stacked", stacked), ("outputs", outputs), shape, axis)?.merge_into(
        outputs,
        stacked,
        |sum, value| sum + value,
        simd::add_runs,
    );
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
    /// Rows are taken in groups of about this size, which stay in cache while each part visits them.
    const GROUP_BYTES: usize = 16 * 1024;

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

    /// The first row and the number of rows of each group.
    fn groups<T>(self) -> impl Iterator<Item = (usize, usize)> {
        let row_bytes = self.row * size_of::<T>();
        let size = match Self::GROUP_BYTES.checked_div(row_bytes) {
            Some(size) if self.rows * row_bytes > Self::GROUP_BYTES => size.max(1),
            _ => self.rows,
        };
        let starts = core::iter::successors(Some(0_usize), move |first| first.checked_add(size));
        starts
            .take_while(move |&first| first < self.rows)
            .map(move |first| (first, size.min(self.rows - first)))
    }

    fn join<T: Copy>(self, mut out: &mut [T], inputs: &[&[T]]) {
        if self.rows == 1 {
            for input in inputs {
                memory::copy(out.split_off_mut(..input.len()).debug_unwrap(), input);
            }
            return;
        }
        let single_values = inputs.iter().all(|input| input.len() == self.rows);
        match *inputs {
            [a, b] if single_values => return simd::interleave(out, [a, b]),
            [a, b, c] if single_values => return simd::interleave(out, [a, b, c]),
            [a, b, c, d] if single_values => return simd::interleave(out, [a, b, c, d]),
            _ if simd::join_rows(out, inputs, self.rows) => return,
            _ => {}
        }
        for (first, count) in self.groups::<T>() {
            let mut at = first * self.row;
            for input in inputs {
                let width = self.width(input);
                let runs = Runs { count, width, to_stride: self.row, from_stride: width };
                let (to, from) = (out.get_mut(at..), input.get(first * width..));
                simd::copy_runs(to.debug_unwrap(), from.debug_unwrap(), runs);
                at += width;
            }
        }
    }

    fn part<T: Copy>(self, outputs: &mut [&mut [T]], mut whole: &[T]) {
        let single_values = self.row == outputs.len();
        if self.rows == 1 {
            for output in outputs {
                memory::copy(output, whole.split_off(..output.len()).debug_unwrap());
            }
        } else if single_values || !simd::part_rows(outputs, whole, self.rows) {
            self.merge_into(outputs, whole, |_, value| value, simd::copy_runs);
        }
    }

    /// `merge` and `merge_runs` do the same, to one value and to many.
    #[inline]
    fn merge_into<T: Copy>(
        self,
        outputs: &mut [&mut [T]],
        whole: &[T],
        merge: impl Fn(T, T) -> T,
        merge_runs: impl Fn(&mut [T], &[T], Runs),
    ) {
        let single_values = outputs.iter().all(|output| output.len() == self.rows);
        match outputs {
            [a, b] if single_values => return simd::deinterleave([a, b], whole, merge),
            [a, b, c] if single_values => return simd::deinterleave([a, b, c], whole, merge),
            [a, b, c, d] if single_values => return simd::deinterleave([a, b, c, d], whole, merge),
            _ => {}
        }
        for (first, count) in self.groups::<T>() {
            let mut at = first * self.row;
            for output in &mut *outputs {
                let width = self.width(output);
                let runs = Runs { count, width, to_stride: width, from_stride: self.row };
                let (to, from) = (output.get_mut(first * width..), whole.get(at..));
                merge_runs(to.debug_unwrap(), from.debug_unwrap(), runs);
                at += width;
            }
        }
    }
}
