//! C's arrays of pointers, as the lists of slices that some kernels take.

use policy_kernels::Error;

use crate::pointers::{Span, input, output, span};

/// The most arrays that one call averages, joins or splits.
pub const PK_MAX_ARRAYS: usize = 32;

unsafe fn pointers<'a, P>(
    argument: &'static str,
    list: *const P,
    count: usize,
) -> Result<&'a [P], Error> {
    if count > PK_MAX_ARRAYS {
        return Err(Error::TooLarge { argument, most: PK_MAX_ARRAYS, found: count });
    }
    input(argument, list, count)
}

pub(super) struct Inputs<'a> {
    slices: [&'a [f32]; PK_MAX_ARRAYS],
    count: usize,
}

impl<'a> Inputs<'a> {
    pub(super) unsafe fn new(
        name: &'static str,
        list: *const *const f32,
        count: usize,
        len_of: impl Fn(usize) -> usize,
    ) -> Result<Self, Error> {
        let mut slices = [&[][..]; PK_MAX_ARRAYS];
        for (index, (slice, &start)) in
            slices.iter_mut().zip(pointers(name, list, count)?).enumerate()
        {
            *slice = input(name, start, len_of(index))?;
        }
        Ok(Self { slices, count })
    }

    pub(super) fn all(&self) -> &[&'a [f32]] {
        self.slices.get(..self.count).unwrap_or_default()
    }

    /// An array that lies apart from these, and from one `other`.
    pub(super) unsafe fn output<'o, T>(
        &self,
        out: *mut f32,
        len: usize,
        other: &[T],
    ) -> Result<&'o mut [f32], Error> {
        let mut taken = [span(other); PK_MAX_ARRAYS + 1];
        taken.iter_mut().zip(self.all()).for_each(|(taken, slice)| *taken = span(slice));
        output("out", out, len, &taken)
    }
}

pub(super) struct Outputs<'a> {
    slices: [&'a mut [f32]; PK_MAX_ARRAYS],
    count: usize,
}

impl<'a> Outputs<'a> {
    /// Each must lie apart from the rest, and from the two `others`.
    pub(super) unsafe fn new(
        list: *const *mut f32,
        count: usize,
        len_of: impl Fn(usize) -> usize,
        others: [Span; 2],
    ) -> Result<Self, Error> {
        let mut slices: [&mut [f32]; PK_MAX_ARRAYS] = Default::default();
        let mut taken = [Span::default(); PK_MAX_ARRAYS + 2];
        [taken[PK_MAX_ARRAYS], taken[PK_MAX_ARRAYS + 1]] = others;
        for (index, &start) in (0..PK_MAX_ARRAYS).zip(pointers("outputs", list, count)?) {
            slices[index] = output("outputs", start, len_of(index), &taken)?;
            taken[index] = span(slices[index]);
        }
        Ok(Self { slices, count })
    }

    pub(super) fn all(&mut self) -> &mut [&'a mut [f32]] {
        self.slices.get_mut(..self.count).unwrap_or_default()
    }
}
