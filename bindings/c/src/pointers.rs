//! Turns C's pointers into references, after checking all that can be checked.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::slice;

use policy_kernels::Error;

pub(crate) const fn unsuitable(argument: &'static str, reason: &'static str) -> Error {
    Error::Unsuitable { argument, reason }
}

/// The addresses that an argument takes up.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    start: usize,
    end: usize,
}

impl Span {
    /// Out of line, so that the loop that calls it is not unrolled.
    #[inline(never)]
    fn meets(&self, start: usize, end: usize) -> bool {
        start.max(self.start) < end.min(self.end)
    }

    #[inline]
    pub(crate) fn new<T>(start: *const T, bytes: usize) -> Self {
        Self { start: start.addr(), end: start.addr().wrapping_add(bytes) }
    }
}

#[inline]
pub(crate) fn span<T>(values: &[T]) -> Span {
    Span::new(values.as_ptr(), size_of_val(values))
}

/// Checks that `len` values of `size` bytes can lie at `start`, and apart from the `others`.
#[inline(never)]
fn check(
    name: &'static str,
    start: usize,
    len: usize,
    [size, alignment]: [usize; 2],
    others: &[Span],
) -> Result<(), Error> {
    let bytes = len.checked_mul(size).filter(|&bytes| bytes <= isize::MAX as usize);
    let reason = match bytes.and_then(|bytes| start.checked_add(bytes)) {
        _ if start == 0 => NULL,
        _ if start & (alignment - 1) != 0 => MISALIGNED,
        None => TOO_LONG,
        Some(end) if others.iter().any(|other| other.meets(start, end)) => OVERLAPS,
        Some(_) => return Ok(()),
    };
    Err(unsuitable(name, reason))
}

const NULL: &str = "it is NULL";
const MISALIGNED: &str = "it is not aligned for its type";
const TOO_LONG: &str = "its length is too large";
const OVERLAPS: &str = "it overlaps another argument";

/// An array to read. An empty one may be null.
#[inline]
pub(crate) unsafe fn input<'a, T>(
    name: &'static str,
    start: *const T,
    len: usize,
) -> Result<&'a [T], Error> {
    if len == 0 {
        return Ok(&[]);
    }
    check(name, start.addr(), len, [size_of::<T>(), align_of::<T>()], &[])?;
    Ok(slice::from_raw_parts(start, len))
}

/// An array to write, which must lie apart from the call's `others`.
#[inline]
pub(crate) unsafe fn output<'a, T>(
    name: &'static str,
    start: *mut T,
    len: usize,
    others: &[Span],
) -> Result<&'a mut [T], Error> {
    if len == 0 {
        return Ok(&mut []);
    }
    check(name, start.addr(), len, [size_of::<T>(), align_of::<T>()], others)?;
    Ok(slice::from_raw_parts_mut(start, len))
}

/// The action and the observation of a step. A small policy's step is a few thousand cycles, so a few
/// instructions tell that they are sound, and only a refusal looks for the reason.
#[inline(always)]
pub(crate) unsafe fn step_arrays<'a, T>(
    (action, action_len): (*mut T, usize),
    (observation, observation_len): (*const T, usize),
) -> Result<(&'a mut [T], &'a [T]), Error> {
    let (to, from) = (action.addr(), observation.addr());
    let stray_bits = ((to | from) & (align_of::<T>() - 1)) | ((action_len | observation_len) >> 28);
    let are_sound = (stray_bits == 0)
        & (to != 0)
        & (from != 0)
        & (to.wrapping_sub(from) >= observation_len.wrapping_mul(size_of::<T>()))
        & (from.wrapping_sub(to) >= action_len.wrapping_mul(size_of::<T>()));
    if !are_sound {
        let (argument, reason) = step_refusal::<T>([to, action_len], [from, observation_len]);
        return Err(unsuitable(argument, reason));
    }
    let action = slice::from_raw_parts_mut(action, action_len);
    Ok((action, slice::from_raw_parts(observation, observation_len)))
}

/// The argument at fault, and why.
#[cold]
#[inline(never)]
fn step_refusal<T>(
    [action, action_len]: [usize; 2],
    [seen, seen_len]: [usize; 2],
) -> (&'static str, &'static str) {
    let is_misplaced = |start: usize| start == 0 || start & (align_of::<T>() - 1) != 0;
    let (argument, start, len) = match is_misplaced(seen) || seen_len >> 28 != 0 {
        true => ("observation", seen, seen_len),
        false => ("action", action, action_len),
    };
    let reason = match start {
        0 => NULL,
        _ if is_misplaced(start) => MISALIGNED,
        _ if len >> 28 != 0 => TOO_LONG,
        _ => OVERLAPS,
    };
    (argument, reason)
}

/// A handle, a struct or a place for one result, which may not be null.
#[inline]
pub(crate) fn required<R>(name: &'static str, reference: Option<R>) -> Result<R, Error> {
    reference.ok_or(unsuitable(name, NULL))
}

/// Gives a result that the caller may have declined with null.
#[inline]
pub(crate) fn offer<T>(place: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(place) = place {
        place.write(value);
    }
}

/// A C string.
pub(crate) unsafe fn text<'a>(name: &'static str, start: *const c_char) -> Result<&'a str, Error> {
    required(name, start.as_ref())?;
    let bytes = CStr::from_ptr(start).to_bytes();
    if !bytes.is_ascii() {
        return Err(unsuitable(name, "it is not ASCII, as every name is"));
    }
    Ok(str::from_utf8_unchecked(bytes))
}

/// The length of a matrix. If that overflows, [`input`] and [`output`] refuse it.
#[inline]
pub(crate) fn area(rows: usize, columns: usize) -> usize {
    rows.saturating_mul(columns)
}
