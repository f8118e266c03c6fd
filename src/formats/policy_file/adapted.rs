//! Version 3 of the policy file: an original of either kind, a residual, and the bounds of their sum.
//! Each of the two is laid out as the data of a file of its own, without the checksum.

use super::table::{ADAPTED_VERSION, ALIGNMENT, Table};
#[cfg(feature = "residual")]
use super::table::{FIXED_WORDS, INTEGER_VERSION, VERSION};
use super::write::Section;
use crate::Real;
use crate::formats::safetensors::{Record, Visit};
use crate::formats::{Cause, Error};
use crate::memory::{self, DebugUnwrap, area};
use crate::policy::Bounds;

#[cfg(feature = "residual")]
impl<'a, T: Real> super::PolicyFile<'a, T> {
    pub(super) fn read_adapted(data: &'a [u8], byte_len: usize) -> Result<Self, Cause> {
        let (original, end) = Self::read_section_at(data, ALIGNMENT)?;
        let start = end + padding(end);
        let (residual, end) = Self::read_section_at(data, start)?;
        let bounds = T::view(data.get(end..).debug_unwrap()).ok_or(Cause::BadOffsets)?;
        let (low, high) = bounds.split_at(bounds.len() / 2);
        Ok(Self {
            policy: original.policy.with_residual(&residual.policy, Bounds::new(low, high)?)?,
            residual_examples: [residual.observations, residual.actions],
            byte_len,
            ..original
        })
    }

    /// The policy whose table is at `start`, and where it ends.
    #[inline(never)]
    fn read_section_at(data: &'a [u8], start: usize) -> Result<(Self, usize), Cause> {
        let data = data.get(start..).ok_or(Cause::BadOffsets)?;
        let words = data.as_chunks().0.first_chunk::<FIXED_WORDS>().ok_or(Cause::BadOffsets)?;
        let words @ [_, sealed_len, ..] = words.map(u32::from_le_bytes);
        let data = data.get(..(sealed_len as usize).wrapping_sub(4)).ok_or(Cause::BadOffsets)?;
        let table = Table::from_words(words);
        if table.version != VERSION && table.version != INTEGER_VERSION {
            return Err(Cause::Version);
        }
        Ok((Self::read_section(&table, data, 0)?, start + data.len()))
    }

    /// The residual, as if it had a file of its own.
    pub(super) fn residual_file(&self) -> Option<Self> {
        let ((policy, _), [observations, actions]) =
            (self.policy.residual()?, self.residual_examples);
        Some(Self::of_reals(policy, [observations, actions], 0))
    }
}

/// Visits the tensors of an adapted policy's file.
pub(super) fn for_each_record<T: Real>(
    [original, residual]: [&Section<'_, T>; 2],
    bounds: Bounds<'_, T>,
    visit: Visit<'_, T>,
) -> Result<(), Error> {
    let (low, high) = (bounds.low(), bounds.high());
    let [first, second] = [original, residual].map(Section::byte_len);
    let bounds = area(2 * size_of::<T>(), low.len());
    let len = memory::sum(&[ALIGNMENT, first, padding(first), second, bounds, 4]);
    let len = u32::try_from(len).map_err(|_| Cause::Unsupported("a policy of over 4 GiB"))?;
    let table = Table {
        version: ADAPTED_VERSION,
        number_bytes: size_of::<T>() as u32,
        layers: 0,
        head: 0,
        flags: 0,
        examples: 0,
        ..original.table
    };
    let (mut words, zeros) = ([0; ALIGNMENT / 4], [0; ALIGNMENT / 4]);
    memory::put(&mut words, 0, &table.to_words(len));
    visit(&Record::words("table", &words)?)?;
    original.for_each_record("original.", visit)?;
    if padding(first) > 0 {
        visit(&Record::words("padding", zeros.get(..padding(first) / 4).debug_unwrap())?)?;
    }
    residual.for_each_record("residual.", visit)?;
    visit(&Record::new("bounds.low", &[low.len()], low)?)?;
    visit(&Record::new("bounds.high", &[high.len()], high)?)
}

/// The bytes from `end` to where the next part may start.
fn padding(end: usize) -> usize {
    end.wrapping_neg() % ALIGNMENT
}
