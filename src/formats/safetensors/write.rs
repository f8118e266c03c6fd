//! Writing a file, to a slice or in pieces.

use core::fmt;
use core::ops::Range;

use super::header::METADATA;
use super::json::{Emit, write_integers, write_string};
use super::{CHECKSUM, CRC_32, Cause, Dims, Dtype, Error, Name, numbers};
use crate::Real;
use crate::error::{check_at_least, check_len, volume};

/// A sink receives pieces of this size, a common flash page. Only the last may be shorter.
pub const PIECE_BYTES: usize = 256;

/// A tensor to be written.
#[derive(Clone, Debug)]
pub struct Record<'a, T> {
    name: Name,
    shape: Dims,
    values: Values<'a, T>,
}

#[derive(Clone, Debug)]
enum Values<'a, T> {
    Reals(&'a [T]),
    Integers(&'a [u64]),
    Words(&'a [u32]),
    #[cfg(feature = "integer")]
    Signed(&'a [i32]),
}

impl<'a, T: Real> Record<'a, T> {
    /// A tensor of `F32` or `F64`, row-major.
    pub fn new(name: &str, shape: &[usize], values: &'a [T]) -> Result<Self, Error> {
        volume("shape", shape)
            .and_then(|len| check_len("values", values, len))
            .map_err(|error| Cause::Invalid(error).at(name))?;
        Self::with(name, shape, Values::Reals(values))
    }

    pub(crate) fn integers(name: &str, values: &'a [u64]) -> Result<Self, Error> {
        Self::with(name, &[values.len()], Values::Integers(values))
    }

    pub(crate) fn words(name: &str, values: &'a [u32]) -> Result<Self, Error> {
        Self::with(name, &[values.len()], Values::Words(values))
    }

    #[cfg(feature = "integer")]
    pub(crate) fn signed(name: &str, values: &'a [i32]) -> Result<Self, Error> {
        Self::with(name, &[values.len()], Values::Signed(values))
    }

    fn with(name: &str, shape: &[usize], values: Values<'a, T>) -> Result<Self, Error> {
        if name == METADATA {
            return Err(Cause::Unexpected.at(name));
        }
        let shape = super::dims(shape.iter().copied()).map_err(|cause| cause.at(name))?;
        Ok(Self { name: name.try_into().map_err(|_| Cause::NameTooLong.at(name))?, shape, values })
    }

    /// The type of its values, and their number.
    pub(super) fn contents(&self) -> (Dtype, usize) {
        match self.values {
            Values::Reals(values) => {
                (if T::IS_F32 { Dtype::F32 } else { Dtype::F64 }, values.len())
            }
            Values::Integers(values) => (Dtype::U64, values.len()),
            Values::Words(values) => (Dtype::U32, values.len()),
            #[cfg(feature = "integer")]
            Values::Signed(values) => (Dtype::I32, values.len()),
        }
    }

    /// Writes those of its values whose indices are in `span`.
    pub(super) fn write_values(&self, span: Range<usize>, emit: Emit<'_>) -> Result<(), Error> {
        let size = self.contents().0.bits() as usize / 8;
        for index in span {
            let bits = match self.values {
                Values::Reals(values) => values.get(index).map(|value| value.to_bits()),
                Values::Integers(values) => values.get(index).copied(),
                Values::Words(values) => values.get(index).map(|&value| value.into()),
                #[cfg(feature = "integer")]
                Values::Signed(values) => {
                    values.get(index).map(|value| value.cast_unsigned().into())
                }
            };
            let Some(bits) = bits else { break };
            emit(&bits.to_le_bytes()[..size.min(8)])?;
        }
        Ok(())
    }
}

/// Why [`Document::write`] stopped.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteError<E> {
    /// The document cannot be written. The sink has received nothing.
    Document(Error),
    /// The sink failed.
    Sink(E),
}

impl<E: fmt::Display> fmt::Display for WriteError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Document(error) => error.fmt(f),
            Self::Sink(error) => error.fmt(f),
        }
    }
}

impl<E: core::error::Error> core::error::Error for WriteError<E> {}

/// Takes a [`Document`]'s tensors, one at a time.
pub type Visit<'a, T> = &'a mut dyn FnMut(&Record<'_, T>) -> Result<(), Error>;

/// Takes a key and its list of numbers, for a [`Document`]'s metadata.
pub type VisitNumbers<'a, T> = &'a mut dyn FnMut(&str, &[T]) -> Result<(), Error>;

/// Something that can be written as a safetensors file, such as a slice of [`Record`]s.
#[must_use = "nothing is written until you call `write` or `write_to`"]
pub trait Document<T: Real> {
    /// Visits the tensors, in the order of their data. Every call must give the same ones.
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error>;

    /// Refuses contents that must not be written. It is called before the first byte, and may take long.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Keys and values for the header.
    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        core::iter::empty()
    }

    /// Visits further metadata, whose values are lists of numbers. Each number is written as its bits
    /// in hexadecimal, with a space between two.
    fn for_each_list(&self, _visit: VisitNumbers<'_, T>) -> Result<(), Error> {
        Ok(())
    }

    /// Whether the file ends in a tensor named `checksum`: the CRC-32 of all the bytes before it.
    fn is_sealed(&self) -> bool {
        false
    }

    /// The data starts at a multiple of this many bytes, and of 8.
    fn data_alignment(&self) -> usize {
        8
    }

    /// The length of the file.
    fn byte_len(&self) -> Result<usize, Error> {
        self.check()?;
        measure(self)?.total()
    }

    /// Writes the file at the start of `out`, and returns its length.
    fn write_to(&self, mut out: &mut [u8]) -> Result<usize, Error> {
        let len = self.byte_len()?;
        check_at_least("out", out.len(), len)?;
        let written = self.write(|piece| {
            out.split_off_mut(..piece.len()).map(|out| crate::memory::copy(out, piece)).ok_or(())
        });
        written.map(|()| len).map_err(|_| Cause::BadOffsets.into())
    }

    /// Hands the file to `sink` in pieces of [`PIECE_BYTES`].
    fn write<E>(&self, mut sink: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), WriteError<E>> {
        // The sink's error waits here, while a stand-in for it ends the writing.
        let mut failure = None;
        let written = write_file(self, &mut |piece| {
            sink(piece).map_err(|error| {
                failure = Some(error);
                Cause::BadOffsets.into()
            })
        });
        written.map_err(|error| failure.map_or(WriteError::Document(error), WriteError::Sink))
    }
}

impl<T: Real> Document<T> for [Record<'_, T>] {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        self.iter().enumerate().try_for_each(|(index, record)| {
            let is_repeated = self.iter().take(index).any(|earlier| earlier.name == record.name);
            if is_repeated { Err(Cause::Duplicate.at(&record.name)) } else { visit(record) }
        })
    }
}

fn write_file<T: Real>(
    document: &(impl Document<T> + ?Sized),
    sink: Emit<'_>,
) -> Result<(), Error> {
    document.check()?;
    let lengths = measure(document)?;
    let mut out = Pieces { sink, piece: heapless::Vec::new(), digest: CRC_32.digest() };
    write_head(document, lengths, &mut |bytes| out.push(bytes))?;
    document.for_each_record(&mut |record| {
        record.write_values(0..usize::MAX, &mut |bytes| out.push(bytes))
    })?;
    if document.is_sealed() {
        let mut digest = out.digest.clone();
        digest.update(&out.piece);
        out.push(&digest.finalize().to_le_bytes())?;
    }
    out.flush()
}

/// The lengths of a file's parts, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    header: usize,
    /// All that comes before the data: the length prefix, the header, and spaces that align the data.
    pub(super) head: usize,
    data: u64,
}

impl Lengths {
    pub(super) fn total(self) -> Result<usize, Error> {
        let len = self.data.saturating_add(self.head as u64);
        len.try_into().map_err(|_| crate::Error::Overflow { argument: "document" }.into())
    }
}

pub(super) fn measure<T: Real>(document: &(impl Document<T> + ?Sized)) -> Result<Lengths, Error> {
    let mut header = 0_usize;
    let data = write_header(document, &mut |bytes| {
        header = header.saturating_add(bytes.len());
        Ok(())
    })?;
    if header > super::MAX_HEADER_BYTES {
        return Err(Cause::HeaderTooLong { bytes: header as u64 }.into());
    }
    let alignment = document.data_alignment().clamp(8, 4_096).next_power_of_two();
    Ok(Lengths { header, head: (8 + header + alignment - 1) & !(alignment - 1), data })
}

pub(super) fn write_head<T: Real>(
    document: &(impl Document<T> + ?Sized),
    lengths: Lengths,
    emit: Emit<'_>,
) -> Result<(), Error> {
    emit(&(lengths.head as u64 - 8).to_le_bytes())?;
    write_header(document, emit)?;
    (8 + lengths.header..lengths.head).try_for_each(|_| emit(b" "))
}

/// Returns the length of the data.
fn write_header<T: Real>(
    document: &(impl Document<T> + ?Sized),
    emit: Emit<'_>,
) -> Result<u64, Error> {
    emit(b"{")?;
    write_key(false, METADATA, emit)?;
    emit(b"{")?;
    let mut follows_another = false;
    for (key, value) in document.metadata() {
        write_key(core::mem::replace(&mut follows_another, true), key, emit)?;
        write_string(value, emit)?;
    }
    document.for_each_list(&mut |key, values| {
        write_key(core::mem::replace(&mut follows_another, true), key, emit)?;
        numbers::write(values, emit)
    })?;
    emit(b"}")?;
    let mut end = 0_u64;
    let mut describe = |name: &str, dtype: Dtype, shape: &[u32], len: usize| {
        let start = end;
        end = end.saturating_add(len as u64 * (dtype.bits() / 8));
        write_key(true, name, emit)?;
        emit(br#"{"dtype":"#)?;
        write_string(dtype.name(), emit)?;
        emit(br#","shape":"#)?;
        write_integers(shape.iter().map(|&size| size.into()), emit)?;
        emit(br#","data_offsets":"#)?;
        write_integers([start, end].into_iter(), emit)?;
        emit(b"}")
    };
    document.for_each_record(&mut |record| {
        let (dtype, len) = record.contents();
        describe(&record.name, dtype, &record.shape, len)
    })?;
    if document.is_sealed() {
        describe(CHECKSUM, Dtype::U8, &[4], 4)?;
    }
    emit(b"}").map(|()| end)
}

fn write_key(follows_another: bool, key: &str, emit: Emit<'_>) -> Result<(), Error> {
    emit(if follows_another { b"," } else { b"" })?;
    write_string(key, emit)?;
    emit(b":")
}

struct Pieces<'a> {
    sink: Emit<'a>,
    piece: heapless::Vec<u8, PIECE_BYTES>,
    /// Of the pieces that have gone to the sink.
    digest: crc::Digest<'static, u32>,
}

impl Pieces<'_> {
    fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for &byte in bytes {
            while self.piece.push(byte).is_err() {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.digest.update(&self.piece);
        (self.sink)(&self.piece)?;
        self.piece.clear();
        Ok(())
    }
}
