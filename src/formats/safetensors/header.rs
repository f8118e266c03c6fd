//! Walks the JSON header an entry at a time, keeping none of it.

use super::json::Reader;
use super::{CRC_32, Cause, Dims, Dtype, Error, MAX_NESTING, Tensor};

pub(super) const METADATA: &str = "__metadata__";

#[derive(Clone)]
pub(crate) struct Info {
    pub(super) dtype: Dtype,
    pub(super) shape: Dims,
    pub(crate) data_offsets: [u64; 2],
}

impl Info {
    pub(crate) fn tensor<'a>(self, name: &'a str, bytes: &'a [u8]) -> Tensor<'a> {
        Tensor { name, dtype: self.dtype, shape: self.shape, bytes }
    }
}

/// Strings are as the header spells them, with any escapes.
pub(crate) enum Entry<'a> {
    Tensor(&'a str, Info),
    Metadata(&'a str, &'a str),
}

pub(super) fn walk<'a>(
    header: &'a str,
    visit: &mut dyn FnMut(Entry<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut reader, mut refusal) = (Reader::new(header), None);
    let parsed = reader.object(&mut |reader, key| {
        read_entry(reader, key, visit).map_err(|error| refusal = Some(error)).ok()
    });
    parsed.and_then(|()| reader.end()).ok_or_else(|| refusal.unwrap_or(Cause::BadHeader.into()))
}

/// Visits what the header has under `key`: one tensor, or all the metadata.
pub(super) fn read_entry<'a>(
    reader: &mut Reader<'a>,
    key: &'a str,
    visit: &mut dyn FnMut(Entry<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    if key != METADATA {
        return visit(Entry::Tensor(key, read_info(reader).map_err(|cause| cause.at(key))?));
    }
    let mut refusal = None;
    let parsed = reader.token("null").or_else(|| {
        reader.object(&mut |reader, key| {
            visit(Entry::Metadata(key, reader.string()?))
                .map_err(|error| refusal = Some(error))
                .ok()
        })
    });
    parsed.ok_or_else(|| refusal.unwrap_or(Cause::BadHeader.into()))
}

/// Checks that tensors tile the data: their starts must be the same set as their ends, with 0 for the
/// last end. Comparing sums of hashes shows that with no memory to sort in.
#[derive(Default)]
pub(crate) struct Tiling {
    balance: u64,
    data_len: u64,
}

impl Tiling {
    pub(crate) fn add(&mut self, entry: &Entry<'_>) -> Result<(), Error> {
        let Entry::Tensor(name, info) = entry else { return Ok(()) };
        let [start, end] = info.data_offsets;
        let bits = info
            .shape
            .iter()
            .try_fold(info.dtype.bits(), |bits, &size| bits.checked_mul(size.into()));
        if bits.is_none() || end.checked_sub(start).and_then(|len| len.checked_mul(8)) != bits {
            return Err(Cause::BadOffsets.at(name));
        }
        self.balance = self.balance.wrapping_add(hash(end)).wrapping_sub(hash(start));
        self.data_len = self.data_len.max(end);
        Ok(())
    }

    /// The length of the data, if the tensors so far tile it.
    pub(crate) fn data_len(&self) -> Result<u64, Cause> {
        let is_tiled = self.balance.wrapping_add(hash(0)) == hash(self.data_len);
        if is_tiled { Ok(self.data_len) } else { Err(Cause::BadOffsets) }
    }
}

fn hash(offset: u64) -> u64 {
    CRC_32.checksum(&offset.to_le_bytes()).into()
}

fn read_info(reader: &mut Reader<'_>) -> Result<Info, Cause> {
    let (mut dtype, mut shape, mut offsets) = (None, None, None);
    let mut cause = Cause::BadHeader;
    let parsed = reader.object(&mut |reader, field| {
        let is_repeated = match field {
            "dtype" => dtype.replace(Dtype::named(reader.string()?)?).is_some(),
            "shape" => shape.replace(read_shape(reader)?).is_some(),
            "data_offsets" => offsets.replace(read_pair(reader)?).is_some(),
            // Other writers add fields of their own, which the reference reader ignores too.
            _ => {
                return reader.skip(MAX_NESTING).or_else(|| {
                    cause = Cause::BadField;
                    None
                });
            }
        };
        (!is_repeated).then_some(())
    });
    match (parsed, dtype, shape, offsets) {
        (Some(()), Some(dtype), Some(shape), Some(data_offsets)) => {
            Ok(Info { dtype, shape: shape.ok_or(Cause::ShapeTooLarge)?, data_offsets })
        }
        _ => Err(cause),
    }
}

/// A list of sizes. The inner `None` is for one that is well formed, but too large to keep.
fn read_shape(reader: &mut Reader<'_>) -> Option<Option<Dims>> {
    let (mut shape, mut fits) = (Dims::new(), true);
    reader.array(&mut |reader| {
        fits &= u32::try_from(reader.integer()?).is_ok_and(|size| shape.push(size).is_ok());
        Some(())
    })?;
    Some(fits.then_some(shape))
}

fn read_pair(reader: &mut Reader<'_>) -> Option<[u64; 2]> {
    reader.token("[")?;
    let first = reader.integer()?;
    reader.token(",")?;
    let second = reader.integer()?;
    reader.token("]").map(|()| [first, second])
}
