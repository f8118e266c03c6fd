//! Writing a file, to a slice or in pieces.

use core::fmt;

use serde::Serialize;

use super::header::{Info, METADATA};
use super::{CHECKSUM, CRC_32, Cause, Dims, Dtype, Error, MAX_NAME_BYTES, Name};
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
    Borrowed(&'a [T]),
    Few(heapless::Vec<T, 5>),
    Integers(heapless::Vec<u64, 8>),
}

impl<'a, T: Real> Record<'a, T> {
    /// A tensor of `F32` or `F64`, row-major.
    pub fn new(name: &str, shape: &[usize], values: &'a [T]) -> Result<Self, Error> {
        volume("shape", shape)
            .and_then(|len| check_len("values", values, len))
            .map_err(|error| Cause::Invalid(error).at(name))?;
        Self::with(name, shape, Values::Borrowed(values))
    }

    pub(crate) fn few<const N: usize>(name: &str, values: [T; N]) -> Result<Self, Error> {
        Self::with(name, &[N], Values::Few(heapless::Vec::from_array(values)))
    }

    pub(crate) fn integers<const N: usize>(name: &str, values: [u64; N]) -> Result<Self, Error> {
        Self::with(name, &[N], Values::Integers(heapless::Vec::from_array(values)))
    }

    fn with(name: &str, shape: &[usize], values: Values<'a, T>) -> Result<Self, Error> {
        if name == METADATA {
            return Err(Cause::Unexpected.at(name));
        }
        let shape = super::dims(shape.iter().copied()).map_err(|cause| cause.at(name))?;
        Ok(Self { name: name.try_into().map_err(|_| Cause::NameTooLong.at(name))?, shape, values })
    }

    fn parts(&self) -> (Dtype, &[T], &[u64]) {
        let real = if T::IS_F32 { Dtype::F32 } else { Dtype::F64 };
        match &self.values {
            Values::Borrowed(values) => (real, values, &[]),
            Values::Few(values) => (real, values, &[]),
            Values::Integers(values) => (Dtype::U64, &[], values),
        }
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

impl<E> From<Error> for WriteError<E> {
    fn from(error: Error) -> Self {
        Self::Document(error)
    }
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

/// Something that can be written as a safetensors file, such as a slice of [`Record`]s.
pub trait Document<T: Real> {
    /// The tensors, in the order of their data. Every call must give the same ones.
    fn records(&self) -> impl Iterator<Item = Result<Record<'_, T>, Error>>;

    /// Keys and values for the header, each of at most [`MAX_NAME_BYTES`].
    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        core::iter::empty()
    }

    /// Whether the file ends in a tensor named `checksum`: the CRC-32 of all the bytes before it.
    fn is_sealed(&self) -> bool {
        false
    }

    /// The length of the file.
    fn byte_len(&self) -> Result<usize, Error> {
        let (header, data) = measure(self)?;
        Ok(8 + header.next_multiple_of(8) + data)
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
    fn write<E>(&self, sink: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), WriteError<E>> {
        let (header, _) = measure(self)?;
        let mut out = Pieces { sink, piece: heapless::Vec::new(), digest: CRC_32.digest() };
        out.push(&(header.next_multiple_of(8) as u64).to_le_bytes())?;
        write_header(self, &mut |bytes| out.push(bytes))?;
        (header..header.next_multiple_of(8)).try_for_each(|_| out.push(b" "))?;
        for record in self.records() {
            let record = record?;
            let (_, reals, integers) = record.parts();
            reals
                .iter()
                .try_for_each(|value| out.push(&value.to_bits().to_le_bytes()[..size_of::<T>()]))?;
            integers.iter().try_for_each(|value| out.push(&value.to_le_bytes()))?;
        }
        if self.is_sealed() {
            let mut digest = out.digest.clone();
            digest.update(&out.piece);
            out.push(&digest.finalize().to_le_bytes())?;
        }
        out.flush()
    }
}

impl<T: Real> Document<T> for [Record<'_, T>] {
    fn records(&self) -> impl Iterator<Item = Result<Record<'_, T>, Error>> {
        let is_repeated = |index, name| self.iter().take(index).any(|earlier| earlier.name == name);
        self.iter().enumerate().map(move |(index, record)| {
            match is_repeated(index, record.name.as_str()) {
                true => Err(Cause::Duplicate.at(&record.name)),
                false => Ok(record.clone()),
            }
        })
    }
}

/// The lengths of the header and of the data.
fn measure<T: Real>(document: &(impl Document<T> + ?Sized)) -> Result<(usize, usize), Error> {
    let mut header = 0;
    let data = write_header::<T, Error>(document, &mut |bytes| {
        header += bytes.len();
        Ok(())
    })?;
    if header > super::MAX_HEADER_BYTES {
        return Err(Cause::HeaderTooLong { bytes: header as u64 }.into());
    }
    Ok((header, data as usize))
}

type Emit<'a, E> = &'a mut dyn FnMut(&[u8]) -> Result<(), E>;

/// Returns the length of the data.
fn write_header<T: Real, E: From<Error>>(
    document: &(impl Document<T> + ?Sized),
    emit: Emit<'_, E>,
) -> Result<u64, E> {
    emit(b"{")?;
    write_json(&METADATA, emit)?;
    emit(b":{")?;
    for (index, (key, value)) in document.metadata().enumerate() {
        write_member(index > 0, key, &value, emit)?;
    }
    emit(b"}")?;
    let mut end = 0;
    let mut describe = |name: &str, dtype: Dtype, shape: &[u32], len: usize| {
        let data_offsets = [end, end + len as u64 * dtype.bits() / 8];
        end = data_offsets[1];
        write_member(true, name, &Info { dtype, shape, data_offsets }, emit)
    };
    for record in document.records() {
        let record = record?;
        let (dtype, reals, integers) = record.parts();
        describe(&record.name, dtype, &record.shape, reals.len() + integers.len())?;
    }
    if document.is_sealed() {
        describe(CHECKSUM, Dtype::U8, &[4], 4)?;
    }
    emit(b"}").map(|()| end)
}

fn write_member<E: From<Error>>(
    follows_another: bool,
    key: &str,
    value: &impl Serialize,
    emit: Emit<'_, E>,
) -> Result<(), E> {
    emit(if follows_another { b"," } else { b"" })?;
    write_json(&key, emit)?;
    emit(b":")?;
    write_json(value, emit)
}

fn write_json<E: From<Error>>(value: &impl Serialize, emit: Emit<'_, E>) -> Result<(), E> {
    // An escape takes up to six bytes.
    let mut text = [0; 6 * MAX_NAME_BYTES + 2];
    let len =
        serde_json_core::to_slice(value, &mut text).map_err(|_| Error::from(Cause::NameTooLong))?;
    emit(text.get(..len).unwrap_or_default())
}

struct Pieces<S> {
    sink: S,
    piece: heapless::Vec<u8, PIECE_BYTES>,
    /// Of the pieces that have gone to the sink.
    digest: crc::Digest<'static, u32>,
}

impl<E, S: FnMut(&[u8]) -> Result<(), E>> Pieces<S> {
    fn push(&mut self, bytes: &[u8]) -> Result<(), WriteError<E>> {
        for &byte in bytes {
            while self.piece.push(byte).is_err() {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), WriteError<E>> {
        self.digest.update(&self.piece);
        (self.sink)(&self.piece).map_err(WriteError::Sink)?;
        self.piece.clear();
        Ok(())
    }
}
