//! Places a handle and its arrays in the one block of memory that the caller gave.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;

use crate::pointers::{Span, output};

/// The bytes that `count` values need, wherever the block starts.
#[inline]
pub(crate) const fn room<T>(count: usize) -> usize {
    count.saturating_mul(size_of::<T>()).saturating_add(align_of::<T>() - 1)
}

/// The size of a block with these [`room`]s.
#[inline]
pub(crate) fn total(rooms: &[usize]) -> Result<usize, Error> {
    let sum = rooms.iter().fold(0_usize, |sum, &room| sum.saturating_add(room));
    if sum <= isize::MAX as usize { Ok(sum) } else { Err(Error::Overflow { argument: "memory" }) }
}

/// What is left of a block. The caller keeps it for as long as the handle, which `'static` stands for.
pub(crate) struct Arena(&'static mut [MaybeUninit<u8>]);

impl Arena {
    /// Refuses a block of under `needed` bytes, or one that overlaps the `others`.
    #[inline]
    pub(crate) unsafe fn new(
        argument: &'static str,
        memory: *mut c_void,
        size: usize,
        needed: usize,
        others: &[Span],
    ) -> Result<Self, Error> {
        if size < needed {
            return Err(Error::TooSmall { argument, least: needed, found: size });
        }
        output(argument, memory.cast(), needed, others).map(Self)
    }

    pub(crate) fn span(&self) -> Span {
        crate::pointers::span(self.0)
    }

    /// `count` zeros.
    #[inline]
    pub(crate) fn zeros<T: Default>(&mut self, count: usize) -> Result<&'static mut [T], Error> {
        self.filled(count, |_| T::default())
    }

    /// A copy of `values`.
    pub(crate) fn copy<T: Copy>(&mut self, values: &[T]) -> Result<&'static [T], Error> {
        Ok(self.filled(values.len(), |index| values[index])?)
    }

    /// Moves a handle in.
    #[inline]
    pub(crate) fn place<T>(&mut self, value: T) -> Result<&'static mut T, Error> {
        Ok(self.take(1)?.first_mut().ok_or(MISCOUNTED)?.write(value))
    }

    #[inline]
    fn filled<T>(
        &mut self,
        count: usize,
        value: impl Fn(usize) -> T,
    ) -> Result<&'static mut [T], Error> {
        let places = self.take(count)?;
        for (index, place) in places.iter_mut().enumerate() {
            place.write(value(index));
        }
        // SAFETY: every place was just written.
        Ok(unsafe { core::slice::from_raw_parts_mut(places.as_mut_ptr().cast(), count) })
    }

    #[inline]
    fn take<T>(&mut self, count: usize) -> Result<&'static mut [MaybeUninit<T>], Error> {
        let bytes = self.0.split_off_mut(..room::<T>(count)).ok_or(MISCOUNTED)?.as_mut_ptr();
        let padding = bytes.addr().wrapping_neg() & (align_of::<T>() - 1);
        // SAFETY: the room has space for the padding and the values, and is given out only once.
        Ok(unsafe { core::slice::from_raw_parts_mut(bytes.add(padding).cast(), count) })
    }
}

/// A handle took more than its size function counted, which would be a bug here.
const MISCOUNTED: Error = Error::Overflow { argument: "memory" };
