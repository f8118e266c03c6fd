//! Reading and writing the [safetensors](https://huggingface.co/docs/safetensors) format, without a heap.
//!
//! ```
//! use policy_kernels::safetensors::{Document, File, Record};
//!
//! let records = [Record::new("bias", &[2], &[0.5_f32, -1.0])?];
//! let mut bytes = [0; 128];
//! let len = records.write_to(&mut bytes)?;
//!
//! let mut bias = [0.0_f64; 2];
//! File::parse(&bytes[..len])?.get("bias")?.read(&mut bias)?;
//! assert_eq!(bias, [0.5, -1.0]);
//! # Ok::<(), policy_kernels::safetensors::Error>(())
//! ```

mod error;
mod file;
mod header;
mod json;
pub(crate) mod numbers;
#[cfg(feature = "embedded-storage")]
pub(crate) mod parts;
mod tensor;
mod write;

pub use error::{Cause, Error, Foreign};
pub use file::File;
pub(crate) use file::{split_header, unseal};
pub(crate) use json::decimal;
pub use tensor::{Dtype, Tensor};
pub use write::{Document, PIECE_BYTES, Record, Visit, VisitNumbers, WriteError};

/// The longest header that is read. A policy's is about 3 KB.
pub const MAX_HEADER_BYTES: usize = 256 * 1024;
/// How deep arrays and objects may nest in an unknown field of a tensor's entry, which is ignored.
pub const MAX_NESTING: usize = 16;
/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 6;
/// The longest name that is written, or that an error repeats in full.
pub const MAX_NAME_BYTES: usize = 55;

/// A tensor's name.
pub type Name = heapless::String<MAX_NAME_BYTES, u8>;
/// A tensor's shape.
pub type Dims = heapless::Vec<u32, MAX_RANK, u8>;

/// The name of the last tensor of a [sealed](Document::is_sealed) file.
pub(crate) const CHECKSUM: &str = "checksum";
pub(crate) static CRC_32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

pub(crate) fn name(text: core::fmt::Arguments<'_>) -> Result<Name, Error> {
    let mut name = Name::new();
    match core::fmt::write(&mut name, text) {
        Ok(()) => Ok(name),
        Err(_) => Err(Cause::NameTooLong.at(&name)),
    }
}

fn dims(shape: impl IntoIterator<Item = impl TryInto<u32>>) -> Result<Dims, Cause> {
    let mut dims = Dims::new();
    shape
        .into_iter()
        .try_for_each(|size| dims.push(size.try_into().ok()?).ok())
        .ok_or(Cause::ShapeTooLarge)?;
    Ok(dims)
}
