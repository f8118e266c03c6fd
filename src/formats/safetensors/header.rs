//! Walks the JSON header an entry at a time, keeping none of it.

use super::json::Reader;
use super::{Cause, Dims, Dtype, Error, MAX_NESTING};

pub(super) const METADATA: &str = "__metadata__";

pub(super) struct Info {
    pub(super) dtype: Dtype,
    pub(super) shape: Dims,
    pub(super) data_offsets: [u64; 2],
}

/// Strings are as the header spells them, with any escapes.
pub(super) enum Entry<'a> {
    Tensor(&'a str, Info),
    Metadata(&'a str, &'a str),
}

pub(super) fn walk<'a>(
    header: &'a str,
    visit: &mut dyn FnMut(Entry<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut reader, mut refusal) = (Reader::new(header), None);
    let mut visit = |entry: Result<_, _>| {
        entry.and_then(&mut *visit).map_err(|error| refusal = Some(error)).ok()
    };
    let parsed = reader.object(&mut |reader, key| {
        if key != METADATA {
            let info = read_info(reader).map_err(|cause| cause.at(key));
            return visit(info.map(|info| Entry::Tensor(key, info)));
        }
        reader.token("null").or_else(|| {
            reader.object(&mut |reader, key| visit(Ok(Entry::Metadata(key, reader.string()?))))
        })
    });
    parsed.and_then(|()| reader.end()).ok_or_else(|| refusal.unwrap_or(Cause::BadHeader.into()))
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
