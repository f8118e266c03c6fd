//! Dividing caller-owned memory into regions.
//!
//! Sizes saturate, so that a shape too large to count is refused for want of memory.

use crate::Error;
use crate::error::check_at_least;
pub(crate) use crate::target::keep_rolled;
use crate::target::{self, ALIGNMENT};

#[inline]
pub(crate) const fn area(rows: usize, columns: usize) -> usize {
    rows.saturating_mul(columns)
}

#[inline]
pub(crate) const fn sum(mut lens: &[usize]) -> usize {
    let mut sum = 0_usize;
    while let [len, rest @ ..] = lens {
        (sum, lens) = (sum.saturating_add(*len), rest);
    }
    sum
}

#[inline]
pub(crate) const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// The length that [`carve`] needs for these regions.
#[inline]
pub(crate) const fn carved_len(lens: &[usize]) -> usize {
    sum(lens).saturating_add(lens.len() * (ALIGNMENT - 1))
}

/// Aligned regions of these lengths. Where they lie depends on the address of `memory`.
#[inline]
pub(crate) fn carve<T, const N: usize>(
    mut memory: &mut [T],
    lens: [usize; N],
) -> Result<[&mut [T]; N], Error> {
    check_at_least("memory", memory.len(), carved_len(&lens))?;
    Ok(lens.map(|len| {
        let padding = (memory.as_ptr().addr() / size_of::<T>()).wrapping_neg() & (ALIGNMENT - 1);
        let _padding = memory.split_off_mut(..padding);
        memory.split_off_mut(..len).debug_unwrap()
    }))
}

/// Regions of these lengths, back to back from the start of `memory`.
#[inline]
pub(crate) fn split<'a, T, const N: usize>(
    argument: &'static str,
    mut memory: &'a mut [T],
    lens: [usize; N],
) -> Result<[&'a mut [T]; N], Error> {
    check_at_least(argument, memory.len(), sum(&lens))?;
    Ok(lens.map(|len| memory.split_off_mut(..len).debug_unwrap()))
}

/// Defines a struct with a named region in each field. As `Name<usize>` it holds their lengths, and
/// carves memory into a `Name<&mut [T]>`. Regions are `aligned`, or `packed` back to back.
macro_rules! layout {
    ($(#[$doc:meta])* $vis:vis $spacing:ident struct $name:ident { $($(#[$field_doc:meta])* $field:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        $vis struct $name<Region> { $($(#[$field_doc])* $vis $field: Region),+ }

        impl $name<usize> {
            /// The memory that the regions need together.
            #[inline]
            $vis const fn len(&self) -> usize {
                $crate::memory::layout!(@len $spacing [$(self.$field),+])
            }

            /// The lengths for so many `rows`, if these are one row's.
            #[inline]
            #[allow(dead_code, reason = "only layouts that go by rows use it")]
            const fn times(&self, rows: usize) -> Self {
                Self { $($field: $crate::memory::area(rows, self.$field)),+ }
            }

            #[inline]
            $vis fn carve<'m, T>(&self, memory: &'m mut [T]) -> Result<$name<&'m mut [T]>, $crate::Error> {
                let [$($field),+] = $crate::memory::layout!(@carve $spacing memory [$(self.$field),+])?;
                Ok($name { $($field),+ })
            }
        }
    };
    (@len aligned $lens:tt) => { $crate::memory::carved_len(&$lens) };
    (@len packed $lens:tt) => { $crate::memory::sum(&$lens) };
    (@carve aligned $memory:ident $lens:tt) => { $crate::memory::carve($memory, $lens) };
    (@carve packed $memory:ident $lens:tt) => { $crate::memory::split("memory", $memory, $lens) };
}
pub(crate) use layout;

/// The first `len` values of `memory`.
#[inline]
pub(crate) fn first<'a, T>(
    argument: &'static str,
    memory: &'a mut [T],
    len: usize,
) -> Result<&'a mut [T], Error> {
    let [region] = split(argument, memory, [len])?;
    Ok(region)
}

/// `copy_from_slice`, with no way to panic in a release build.
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn copy<T: Copy>(to: &mut [T], from: &[T]) {
    debug_assert_eq!(to.len(), from.len());
    if target::FLASH_IS_DEAR {
        return copy_compactly(to, from);
    }
    // Rows of a few values are common, and would be mostly the overhead of a call to `memcpy`.
    match (to, from) {
        ([a], [x]) => *a = *x,
        ([a, b], [x, y]) => (*a, *b) = (*x, *y),
        ([a, b, c], [x, y, z]) => (*a, *b, *c) = (*x, *y, *z),
        (to, from) if size_of_val(from) >= 512 => copy_long(to, from),
        (to, from) => to.iter_mut().zip(from).for_each(|(to, &from)| *to = from),
    }
}

/// In a function of its own, the compiler knows that the slices are apart, and calls `memcpy`.
#[inline(never)]
fn copy_long<T: Copy>(to: &mut [T], from: &[T]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = from);
}

/// Two small loops for all callers. `memcpy` would take 700 bytes more.
#[inline(never)]
fn copy_compactly<T: Copy>(mut to: &mut [T], mut from: &[T]) {
    while to.len() >= 4
        && let Some((&run, rest)) = from.split_first_chunk::<4>()
    {
        let (head, tail) = to.split_at_mut(4);
        [head[0], head[1], head[2], head[3]] = run;
        (to, from) = (tail, rest);
        keep_rolled();
    }
    rolled(to.iter_mut().zip(from)).for_each(|(to, &from)| *to = from);
}

/// Keeps a short loop from being unrolled where flash is dear, which would make it five times as large.
/// Nor is it then vectorised with Helium, which flushes subnormals.
#[inline(always)]
pub(crate) fn rolled<I: Iterator>(items: I) -> impl Iterator<Item = I::Item> {
    items.inspect(|_| keep_rolled())
}

/// Writes one row of a matrix whose rows are as long as `values`, and returns it.
#[inline]
#[cfg_attr(debug_assertions, track_caller)]
pub(crate) fn put<'a, T: Copy>(rows: &'a mut [T], row: usize, values: &[T]) -> &'a mut [T] {
    let row = rows
        .get_mut(area(row, values.len())..)
        .and_then(|rest| rest.get_mut(..values.len()))
        .debug_unwrap();
    copy(row, values);
    row
}

/// For a look-up that cannot miss unless this crate has a bug.
pub(crate) trait DebugUnwrap<T> {
    /// Panics on `None` in a debug build. A release build, which may not panic, gives the default.
    fn debug_unwrap(self) -> T;
}

impl<T: Default> DebugUnwrap<T> for Option<T> {
    #[inline(always)]
    #[cfg_attr(debug_assertions, track_caller)]
    fn debug_unwrap(self) -> T {
        debug_assert!(self.is_some(), "a length is not what policy-kernels assumed");
        self.unwrap_or_default()
    }
}

/// `chunks` and `chunks_mut` without their division and their panic: a width of 0 gives no rows.
pub(crate) trait Rows<T> {
    fn rows<'a>(&'a self, width: usize) -> impl Iterator<Item = &'a [T]>
    where
        T: 'a;
    fn rows_mut<'a>(&'a mut self, width: usize) -> impl Iterator<Item = &'a mut [T]>
    where
        T: 'a;
}

impl<T> Rows<T> for [T] {
    #[inline(always)]
    fn rows<'a>(mut self: &'a Self, width: usize) -> impl Iterator<Item = &'a [T]>
    where
        T: 'a,
    {
        core::iter::from_fn(move || {
            self.split_off(..width.min(self.len())).filter(|row| !row.is_empty())
        })
    }

    #[inline(always)]
    fn rows_mut<'a>(mut self: &'a mut Self, width: usize) -> impl Iterator<Item = &'a mut [T]>
    where
        T: 'a,
    {
        core::iter::from_fn(move || {
            self.split_off_mut(..width.min(self.len())).filter(|row| !row.is_empty())
        })
    }
}
