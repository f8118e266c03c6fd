//! One tensor of a file, and the conversion of its values.

use half::{bf16, f16};

use super::{Cause, Dims, Error};
use crate::Real;
use crate::error::{Domain, check_len};
use crate::memory::DebugUnwrap;

/// Defines [`Dtype`] together with the names that a header gives its variants.
macro_rules! dtypes {
    ($($name:ident)+) => {
        /// The type of a tensor's values. A file may hold any; only the first four are read as numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "these are the format's own names")]
        #[allow(non_camel_case_types)]
        pub enum Dtype { $($name),+ }

        static NAMES: &[(Dtype, &str)] = &[$((Dtype::$name, stringify!($name))),+];
    };
}

dtypes! {
    F32 F64 F16 BF16
    BOOL U8 I8 U16 I16 U32 I32 U64 I64 C64
    F4 F6_E2M3 F6_E3M2 F8_E5M2 F8_E4M3 F8_E8M0 F8_E4M3FNUZ F8_E5M2FNUZ
}

impl Dtype {
    pub(super) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|&(dtype, _)| dtype)
    }

    pub(super) fn name(self) -> &'static str {
        NAMES.get(self as usize).map(|&(_, name)| name).debug_unwrap()
    }

    pub(crate) fn bits(self) -> u64 {
        match self {
            Self::F4 => 4,
            Self::F6_E2M3 | Self::F6_E3M2 => 6,
            Self::F16 | Self::BF16 | Self::U16 | Self::I16 => 16,
            Self::F32 | Self::U32 | Self::I32 => 32,
            Self::F64 | Self::U64 | Self::I64 | Self::C64 => 64,
            _ => 8,
        }
    }
}

/// A tensor within a [`File`](super::File).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tensor<'a> {
    /// As the header spells it.
    pub name: &'a str,
    /// The type of its values.
    pub dtype: Dtype,
    /// Its size along each axis.
    pub shape: Dims,
    /// Its values, row-major and little-endian.
    pub bytes: &'a [u8],
}

impl Tensor<'_> {
    /// Converts the values into `out`, which must have as many.
    pub fn read<T: Real>(&self, out: &mut [T]) -> Result<(), Error> {
        let values = self.values()?;
        check_len("out", out, values.len()).map_err(|error| Cause::Invalid(error).at(self.name))?;
        out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
        Ok(())
    }

    /// This tensor, if it has the `expected` shape.
    pub fn with_shape(self, expected: &[usize]) -> Result<Self, Error> {
        let expected =
            super::dims(expected.iter().copied()).map_err(|cause| cause.at(self.name))?;
        if self.shape == expected {
            Ok(self)
        } else {
            Err(Cause::Shape { expected, found: self.shape }.at(self.name))
        }
    }

    pub(crate) fn values<T: Real>(&self) -> Result<impl ExactSizeIterator<Item = T>, Error> {
        let dtype = self.dtype;
        if !matches!(dtype, Dtype::F32 | Dtype::F64 | Dtype::F16 | Dtype::BF16) {
            return Err(Cause::Dtype(dtype).at(self.name));
        }
        let (bytes, size) = (self.bytes, (dtype.bits() as usize / 8).max(1));
        Ok((0..bytes.len() / size).map(move |index| {
            match *bytes.get(index * size..(index + 1) * size).debug_unwrap() {
                [a, b] if dtype == Dtype::F16 => T::from_f32(f16::from_le_bytes([a, b]).to_f32()),
                [a, b] => T::from_f32(bf16::from_le_bytes([a, b]).to_f32()),
                [a, b, c, d] => T::from_f32(f32::from_le_bytes([a, b, c, d])),
                ref eight => T::of(f64::from_le_bytes(eight.try_into().ok().debug_unwrap())),
            }
        }))
    }

    pub(crate) fn integers(&self) -> Result<impl Iterator<Item = u64>, Error> {
        let integers = self.bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        if self.dtype == Dtype::U64 {
            Ok(integers)
        } else {
            Err(Cause::Dtype(self.dtype).at(self.name))
        }
    }

    /// Checks every value, as it would be in `T`.
    pub(crate) fn check<T: Real>(&self, domain: Domain) -> Result<(), Error> {
        let checked = self.values::<T>()?.try_for_each(|value| domain.check("values", value));
        checked.map_err(|error| Cause::Invalid(error).at(self.name))
    }
}
