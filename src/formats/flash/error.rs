//! Why a store failed.

use core::fmt;

use super::MAX_WORD_BYTES;
use crate::formats;

/// Why a store failed. `E` is the flash driver's error. The newest whole file is still in the flash.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Error<E> {
    /// The driver failed.
    Flash(E),
    /// The file was refused.
    File(formats::Error),
    /// The flash's words are not powers of two up to [`MAX_WORD_BYTES`] that divide its sectors.
    Geometry,
    /// The range is not two or more whole sectors, of `sector` bytes, within the flash.
    Range { sector: u32 },
    /// The range has `found` bytes, and two files of this length would take `needed`.
    TooSmall { needed: u64, found: u32 },
    /// The file must lie in one piece, and the newest, a checkpoint, is in its way.
    NoRoom,
    /// What was read at this offset of the flash is not what was written, or read there before.
    Unreliable { offset: u32 },
    /// An earlier step of this save failed, or was cancelled.
    Abandoned,
    /// A restore failed after all its checks, when the driver gave this error or the flash gave other bytes.
    /// The learner holds parts of two states: restore it again, or make it anew.
    PartlyRestored(Option<E>),
}

impl<E> From<formats::Error> for Error<E> {
    fn from(error: formats::Error) -> Self {
        Self::File(error)
    }
}

impl<E> From<crate::Error> for Error<E> {
    fn from(error: crate::Error) -> Self {
        Self::File(error.into())
    }
}

impl<E: fmt::Debug> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flash(error) => write!(f, "the flash failed: {error:?}"),
            Self::File(error) => error.fmt(f),
            Self::Geometry => write!(
                f,
                "READ_SIZE and WRITE_SIZE must be powers of two up to {MAX_WORD_BYTES} that divide ERASE_SIZE"
            ),
            Self::Range { sector } => {
                write!(
                    f,
                    "the range must be two or more whole sectors of {sector} bytes, within the flash"
                )
            }
            Self::TooSmall { needed, found } => {
                write!(f, "the range must hold two such files: it has {found} bytes of {needed}")
            }
            Self::NoRoom => {
                f.write_str("a checkpoint is in this file's way; give each kind its own range")
            }
            Self::Unreliable { offset } => {
                write!(f, "the flash does not keep its bytes at {offset:#x}")
            }
            Self::Abandoned => f.write_str("an earlier step of this save failed; start another"),
            Self::PartlyRestored(error) => {
                f.write_str("the learner is partly restored; restore it again, or make it anew")?;
                error.iter().try_for_each(|error| write!(f, " (the flash failed: {error:?})"))
            }
        }
    }
}

impl<E: fmt::Debug> core::error::Error for Error<E> {}

#[cfg(feature = "defmt")]
impl<E: fmt::Debug> defmt::Format for Error<E> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::Display2Format(self).format(f);
    }
}
