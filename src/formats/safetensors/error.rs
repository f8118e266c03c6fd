//! Why a file was refused.

use core::fmt;

use super::{Dims, Dtype, MAX_HEADER_BYTES, MAX_NAME_BYTES, MAX_NESTING, MAX_RANK, Name};
use crate::memory::rolled;

/// Why a file could not be read or written. Whatever was to be loaded from it is unchanged.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Error {
    /// The start of the name of the tensor at fault, or nothing if the fault is the whole file's.
    pub tensor: Name,
    /// What is wrong.
    pub cause: Cause,
}

/// What is wrong with a file or a tensor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Cause {
    /// The file is of another kind.
    Foreign(Foreign),
    /// The file has fewer bytes than its header says.
    Truncated { needed: u64, found: usize },
    /// The header is longer than [`MAX_HEADER_BYTES`].
    HeaderTooLong { bytes: u64 },
    /// The header is not JSON of the form that the format lays down.
    BadHeader,
    /// An unknown field in the tensor's entry is not JSON, or nests deeper than [`MAX_NESTING`].
    BadField,
    /// The tensor's bytes do not match its shape, or the tensors overlap or leave gaps.
    BadOffsets,
    /// The tensor has more than [`MAX_RANK`] axes, or one beyond 32 bits.
    ShapeTooLarge,
    /// The name is longer than [`MAX_NAME_BYTES`].
    NameTooLong,
    /// The bytes have changed since their checksum was written.
    Corrupted,
    /// The file has no such tensor.
    Missing,
    /// The file has two tensors of this name.
    Duplicate,
    /// The tensor has no place in the network that is being loaded.
    Unexpected,
    /// The tensor has the wrong shape.
    Shape { expected: Dims, found: Dims },
    /// The tensor's type is not one that can be read here.
    Dtype(Dtype),
    /// The file is not a checkpoint.
    NotACheckpoint,
    /// The file is not a policy file.
    NotAPolicy,
    /// The policy's numbers are of this type, and so cannot run in place as the other.
    Precision(Dtype),
    /// The policy's numbers are not integers.
    NotQuantized,
    /// The integer policy is incomplete, or a number in it could overflow.
    BadIntegers,
    /// The policy's numbers are not aligned in memory.
    Misaligned,
    /// The policy does not give the action that was recorded for this step.
    SelfTest { step: usize },
    /// The file's format is newer than this release.
    Version,
    /// The file was saved with another setting of this.
    Mismatch(&'static str),
    /// The file is from another algorithm than the `expected` one.
    Algorithm { expected: &'static str, found: &'static str },
    /// The file's metadata does not have this setting.
    NotNoted(&'static str),
    /// The file's metadata has a value for this setting that cannot be used.
    BadNote(&'static str),
    /// The layers' numbering leaves room, before this one, for a module that may change the outputs.
    Gap,
    /// The network has a structure that this crate does not run.
    Unsupported(&'static str),
    /// An ONNX model cannot be read, expressed or written. `place` names the node, tensor, input or
    /// output at fault, and is empty if the fault is the whole model's.
    #[cfg(feature = "onnx")]
    Onnx { place: std::string::String, reason: std::string::String },
    /// An argument, or a number in the tensor, was refused.
    Invalid(crate::Error),
}

/// Things that are passed for a safetensors file by mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Foreign {
    /// What `torch.save` writes: `.pth` or `.pt`.
    Pytorch,
    /// Any other zip archive, such as Stable-Baselines3's `model.save` writes.
    Zip,
    /// A Python pickle, such as a saved `VecNormalize`.
    Pickle,
    /// The text that stands for a file until Git LFS fetches it.
    GitLfsPointer,
    /// Flash that holds nothing: all ones or all zeros.
    Blank,
    /// Anything else.
    Unknown,
}

impl Foreign {
    pub(crate) fn identify(bytes: &[u8]) -> Self {
        // A zip archive's first name starts at byte 30, and PyTorch's ends in `data.pkl`.
        let mentions =
            |text: &[u8]| rolled(bytes.windows(text.len()).take(300)).any(|window| window == text);
        match bytes {
            [b'P', b'K', 3, 4, ..] if mentions(b"data.pkl") => Self::Pytorch,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x80, 2, 0x8a, 0x0a, ..] => Self::Pytorch,
            [0x80, 2..=5, ..] => Self::Pickle,
            _ if bytes.starts_with(b"version https://git-lfs") => Self::GitLfsPointer,
            _ if bytes.starts_with(&[0; 9]) || bytes.starts_with(&[0xff; 9]) => Self::Blank,
            _ => Self::Unknown,
        }
    }
}

impl Cause {
    pub(crate) fn at(self, tensor: &str) -> Error {
        let mut start = Name::new();
        let _ = tensor.chars().try_for_each(|character| start.push(character));
        Error { tensor: start, cause: self }
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        cause.at("")
    }
}

impl From<crate::Error> for Cause {
    fn from(error: crate::Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Cause::Invalid(error).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The name comes from the file, so control characters in it are escaped.
        if !self.tensor.is_empty() {
            write!(f, "tensor {:?}: ", self.tensor)?;
        }
        match &self.cause {
            Cause::Foreign(kind) => kind.fmt(f),
            Cause::Truncated { needed, found } => {
                write!(f, "the file is truncated: it has {found} bytes of at least {needed}")
            }
            Cause::HeaderTooLong { bytes } => {
                write!(f, "the header has {bytes} bytes, and the limit is {MAX_HEADER_BYTES}")
            }
            Cause::BadHeader => {
                f.write_str("the header is damaged, or is not in the safetensors form")
            }
            Cause::BadField => write!(
                f,
                "an unknown field in its header entry is damaged, or nests over {MAX_NESTING} deep"
            ),
            Cause::BadOffsets => f.write_str("the data offsets do not fit the shapes"),
            Cause::ShapeTooLarge => write!(f, "the limit is {MAX_RANK} axes, each below 2^32"),
            Cause::NameTooLong => write!(f, "the limit for a name is {MAX_NAME_BYTES} bytes"),
            Cause::Corrupted => f.write_str("the file is corrupted: its checksum does not match"),
            Cause::Missing => f.write_str("missing from the file"),
            Cause::Duplicate => f.write_str("appears twice"),
            Cause::Unexpected => f.write_str("has no place in this network"),
            Cause::Shape { expected, found } => {
                write!(f, "expected shape {expected:?}, found {found:?}")
            }
            Cause::Dtype(found) => {
                write!(f, "cannot be read from {found:?}; weights must be F32, F64, F16 or BF16")
            }
            Cause::NotACheckpoint => f.write_str("the file is not a policy-kernels checkpoint"),
            Cause::NotAPolicy => f.write_str(
                "this is not a policy file; `policy-kernels convert` makes one from a state dict",
            ),
            Cause::Precision(found) => write!(f, "the policy is in {found:?}; open it as that"),
            Cause::NotQuantized => {
                f.write_str("the policy is in floating point; `policy-kernels quantize` makes it integer")
            }
            Cause::BadIntegers => f.write_str("the integer policy is incomplete, or could overflow"),
            Cause::Misaligned => f.write_str(
                "the policy is not aligned in memory; use include_policy!, or a multiple of 8 bytes",
            ),
            Cause::SelfTest { step } => {
                write!(f, "the policy does not give its recorded action at step {step}")
            }
            Cause::Version => {
                f.write_str("the file's format version is newer than this release")
            }
            Cause::Mismatch(setting) => write!(f, "the file was saved with another {setting}"),
            Cause::Algorithm { expected, found } => {
                write!(f, "the file was saved with another algorithm: {found}, not {expected}")
            }
            Cause::NotNoted(key) => write!(
                f,
                "the file does not note its {key}; save it with policy_kernels.sb3.save, or give that yourself"
            ),
            Cause::BadNote(key) => write!(f, "the {key} in the file's metadata is not valid"),
            Cause::Gap => f.write_str(
                "a gap in the numbering before this layer may hide a LayerNorm without weights; \
                 if it holds only dropout or Flatten, use Sequential::ignoring_gaps",
            ),
            Cause::Unsupported(structure) => write!(f, "not supported: {structure}"),
            #[cfg(feature = "onnx")]
            Cause::Onnx { place, reason } => {
                write!(f, "{place}{}{reason}", if place.is_empty() { "" } else { ": " })
            }
            Cause::Invalid(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pytorch => "this is a PyTorch .pth file; save the state dict with safetensors.torch.save_file",
            Self::Zip => "this is a .zip archive; load the model, and save it with policy_kernels.sb3.save, or its policy.state_dict() with safetensors.torch.save_file",
            Self::Pickle => "this is a Python pickle (.pkl), not a safetensors file",
            Self::GitLfsPointer => "this is a Git LFS pointer; fetch the file with `git lfs pull`",
            Self::Blank => "this is blank memory, not a safetensors file",
            Self::Unknown => "this is not a safetensors file",
        })
    }
}

impl core::error::Error for Error {}

#[cfg(feature = "defmt")]
impl defmt::Format for Error {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::Display2Format(self).format(f);
    }
}
