//! Making and reading a file a part at a time, where the whole is never in memory.

pub(crate) use super::header::{Entry, Info, Tiling};
use super::json::Reader;
use super::write::{measure, write_head};
use super::{CRC_32, Cause, Document, Error, Record, header};
use crate::Real;
use crate::memory::{DebugUnwrap, rolled};

/// Fills a buffer with a file's next bytes.
pub trait Fill: FnMut(&mut [u8]) -> Result<(), Error> {}

impl<F: FnMut(&mut [u8]) -> Result<(), Error>> Fill for F {}

/// A document's length, and its bytes on demand. The work for a part grows with the header, but not with
/// the data. The caller must [`check`](Document::check) the document.
pub(crate) fn pull<T: Real>(
    document: &(impl Document<T> + ?Sized),
) -> Result<(usize, impl Fill), Error> {
    let lengths = measure(document)?;
    let len = lengths.total()?;
    let seal = if document.is_sealed() { len.saturating_sub(4) } else { len };
    let (mut offset, mut digest) = (0, CRC_32.digest());
    let fill = move |out: &mut [u8]| {
        let (body, tail) = out.split_at_mut(seal.saturating_sub(offset).min(out.len()));
        let mut window = Window { skip: offset, out: body };
        match offset.checked_sub(lengths.head) {
            Some(skip) => window.skip = skip,
            None => write_head(document, lengths, &mut |bytes| window.push(bytes))?,
        }
        if !window.out.is_empty() {
            document.for_each_record(&mut |record| window.push_values(record))?;
        }
        digest.update(body);
        let skip = offset.saturating_sub(seal);
        offset += body.len() + tail.len();
        Window { skip, out: tail }.push(&digest.clone().finalize().to_le_bytes())
    };
    Ok((len, fill))
}

/// Keeps the bytes of a stream that come after the first `skip`, until `out` is full.
struct Window<'a> {
    skip: usize,
    out: &'a mut [u8],
}

impl Window<'_> {
    fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let skipped = self.skip.min(bytes.len());
        self.skip -= skipped;
        let bytes = bytes.get(skipped..).debug_unwrap();
        let out = self.out.split_off_mut(..bytes.len().min(self.out.len())).debug_unwrap();
        rolled(out.iter_mut().zip(bytes)).for_each(|(cell, &byte)| *cell = byte);
        Ok(())
    }

    /// Pushes a tensor's values, with no work for those that would not be kept.
    fn push_values<T: Real>(&mut self, record: &Record<'_, T>) -> Result<(), Error> {
        let (dtype, count) = record.contents();
        let size = (dtype.bits() as usize / 8).max(1);
        let first = (self.skip / size).min(count);
        self.skip -= first * size;
        let end = first + (self.skip + self.out.len()).div_ceil(size);
        record.write_values(first..end, &mut |bytes| self.push(bytes))
    }
}

/// Visits the whole entries at the front of a part of a header, and returns their length, or `None` at the
/// header's end. The metadata is one entry, so some of it may be visited again with the next part.
pub(crate) fn walk(
    part: &[u8],
    is_first: bool,
    visit: &mut dyn FnMut(Entry<'_>) -> Result<(), Error>,
) -> Result<Option<usize>, Error> {
    let text = part.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let (mut reader, mut passed) = (Reader::new(text), 0);
    if !is_first && reader.token("}").is_some() {
        return reader
            .end()
            .filter(|()| text.len() == part.len())
            .map(|()| None)
            .ok_or(Cause::BadHeader.into());
    }
    loop {
        let key = reader
            .token(if is_first && passed == 0 { "{" } else { "," })
            .and_then(|()| reader.string());
        let key =
            key.filter(|_| reader.token(":").is_some()).ok_or_else(|| Cause::BadHeader.into());
        match key.and_then(|key| header::read_entry(&mut reader, key, visit)) {
            Ok(()) => passed = reader.offset(),
            // This may be the end, or an entry cut short. A fault shows again in the next part.
            Err(_) if passed > 0 => return Ok(Some(passed)),
            Err(error) => return Err(error),
        }
    }
}
