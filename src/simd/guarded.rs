//! Test slices that lie against an inaccessible page, so that one stray read or write is fatal.

use core::ops::{Deref, DerefMut};

use region::{Allocation, Protection};

/// Where a slice lies between its two guard pages.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    AtStart,
    AtEnd,
    /// This many values after a page boundary, for an odd alignment.
    Offset(usize),
}

pub(crate) const PLACES: [Place; 4] =
    [Place::AtStart, Place::AtEnd, Place::Offset(1), Place::Offset(7)];

const CANARY: u8 = 0xa5;

/// When dropped, it checks that every accessible byte around the slice still holds the canary.
pub(crate) struct Guarded<T> {
    _pages: Allocation,
    accessible: *mut [u8],
    values: *mut [T],
}

impl<T: Copy> Guarded<T> {
    pub(crate) fn new(values: &[T], place: Place) -> Self {
        let (page, bytes) = (region::page::size(), size_of_val(values));
        let room = (bytes + 256).next_multiple_of(page);
        let mut pages = region::alloc(room + 2 * page, Protection::NONE).unwrap();
        let offset = match place {
            Place::AtStart => 0,
            Place::AtEnd => room - bytes,
            Place::Offset(count) => count * size_of::<T>(),
        };
        // SAFETY: `room` bytes follow the first page, and the values fit in them at `offset`.
        unsafe {
            let start = pages.as_mut_ptr::<u8>().add(page);
            region::protect(start, room, Protection::READ_WRITE).unwrap();
            start.write_bytes(CANARY, room);
            let first = start.add(offset).cast::<T>();
            first.copy_from_nonoverlapping(values.as_ptr(), values.len());
            let accessible = core::ptr::slice_from_raw_parts_mut(start, room);
            Self {
                _pages: pages,
                accessible,
                values: core::ptr::slice_from_raw_parts_mut(first, values.len()),
            }
        }
    }
}

impl<T> Deref for Guarded<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `new` wrote the values, and `self` owns their pages.
        unsafe { &*self.values }
    }
}

impl<T> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: `new` wrote the values, and `self` owns their pages.
        unsafe { &mut *self.values }
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        let (start, bytes) = (self.values.addr() - self.accessible.addr(), size_of_val(&**self));
        // SAFETY: both parts are accessible, and hold only bytes that `new` or a stray store wrote.
        let (before, after) =
            unsafe { (&(&*self.accessible)[..start], &(&*self.accessible)[start + bytes..]) };
        let damage = before.iter().chain(after).fold(0, |damage, byte| damage | (byte ^ CANARY));
        assert!(damage == 0 || std::thread::panicking(), "a canary was overwritten");
    }
}
