//! A checked view of a file's bytes.

use super::header::{self, Entry, Tiling};
use super::{CHECKSUM, CRC_32, Cause, Error, Foreign, MAX_HEADER_BYTES, Tensor};
use crate::memory::{DebugUnwrap, rolled};

/// A safetensors file in memory, at any alignment. It keeps no index, so each look-up reads the header.
#[derive(Clone, Copy)]
pub struct File<'a> {
    /// From the length prefix to the end of the last tensor.
    bytes: &'a [u8],
    header: &'a str,
    data: &'a [u8],
}

impl<'a> File<'a> {
    /// Checks the header, and that the tensors tile the data. Bytes after the last tensor are ignored,
    /// so `bytes` may be a whole flash partition.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let truncated = |needed| Error::from(Cause::Truncated { needed, found: bytes.len() });
        let (header, data) = split_header(bytes)?;
        let header_len = header.len() as u64;
        let header = str::from_utf8(header).map_err(|_| Cause::BadHeader)?;

        let mut tiling = Tiling::default();
        header::walk(header, &mut |entry| tiling.add(&entry))?;
        let data_len = tiling.data_len()?;
        let data = usize::try_from(data_len).ok().and_then(|len| data.get(..len));
        let data = data.ok_or_else(|| truncated(data_len.saturating_add(8 + header_len)))?;
        Ok(Self { bytes: bytes.get(..8 + header.len() + data.len()).debug_unwrap(), header, data })
    }

    /// The file's length, without what follows it.
    #[must_use]
    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// Visits each tensor, in the header's order.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(Tensor<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        header::walk(self.header, &mut |entry| {
            let Entry::Tensor(name, info) = entry else { return Ok(()) };
            let [start, end] = info.data_offsets;
            visit(info.tensor(name, self.data.get(start as usize..end as usize).debug_unwrap()))
        })
    }

    /// The tensor of this name, as the header spells it.
    pub fn get(&self, name: &str) -> Result<Tensor<'a>, Error> {
        self.find(name)?.ok_or_else(|| Cause::Missing.at(name))
    }

    /// The tensor of this name, if the file has one.
    pub fn find(&self, name: &str) -> Result<Option<Tensor<'a>>, Error> {
        let mut found = None;
        self.for_each(|tensor| match tensor.name == name && found.replace(tensor).is_some() {
            true => Err(Cause::Duplicate.at(name)),
            false => Ok(()),
        })?;
        Ok(found)
    }

    /// A value from the file's metadata, with any JSON escapes left in it.
    #[must_use]
    pub fn metadata(&self, key: &str) -> Option<&'a str> {
        let mut found = None;
        let walk = header::walk(self.header, &mut |entry| {
            if let Entry::Metadata(name, value) = entry {
                found = found.or((name == key).then_some(value));
            }
            Ok(())
        });
        walk.ok().and(found)
    }

    /// Checks the checksum of a [sealed](super::Document::is_sealed) file.
    pub fn verify(&self) -> Result<(), Error> {
        self.get(CHECKSUM)?;
        Ok(unseal(self.bytes).map(drop)?)
    }
}

/// The header, which is not yet parsed, and all that follows it.
pub(crate) fn split_header(bytes: &[u8]) -> Result<(&[u8], &[u8]), Cause> {
    let truncated = |needed| Cause::Truncated { needed, found: bytes.len() };
    let (prefix, rest) = bytes
        .split_first_chunk()
        .filter(|(_, rest)| !rest.is_empty())
        .ok_or_else(|| truncated(10))?;
    let header_len = u64::from_le_bytes(*prefix);
    let opens_an_object = rolled(rest.iter().take(MAX_HEADER_BYTES))
        .find(|byte| !byte.is_ascii_whitespace())
        == Some(&b'{');
    if !opens_an_object || header_len > u32::MAX.into() {
        return Err(Cause::Foreign(Foreign::identify(bytes)));
    }
    if header_len > MAX_HEADER_BYTES as u64 {
        return Err(Cause::HeaderTooLong { bytes: header_len });
    }
    rest.split_at_checked(header_len as usize).ok_or_else(|| truncated(8 + header_len))
}

/// A sealed file without its last four bytes, if they are the checksum of the others.
pub(crate) fn unseal(file: &[u8]) -> Result<&[u8], Cause> {
    let matches =
        |(body, stored): &(&[u8], &[u8; 4])| CRC_32.checksum(body) == u32::from_le_bytes(**stored);
    file.split_last_chunk().filter(matches).map(|(body, _)| body).ok_or(Cause::Corrupted)
}

impl core::fmt::Debug for File<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("File").field("byte_len", &self.byte_len()).finish_non_exhaustive()
    }
}
