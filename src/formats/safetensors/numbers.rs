//! Lists of numbers in the header's metadata, whose values can only be strings.
//!
//! A number is its IEEE 754 bits in hexadecimal: 8 digits for an `f32`, 16 for an `f64`. A space goes
//! between two. That is exact, has infinities, and keeps decimal conversion out of firmware.

use super::Error;
use super::json::{Emit, write_hex};
use crate::Real;

pub(super) fn write<T: Real>(values: &[T], emit: Emit<'_>) -> Result<(), Error> {
    emit(b"\"")?;
    for (index, value) in values.iter().enumerate() {
        emit(if index > 0 { b" " } else { b"" })?;
        write_hex(value.to_bits(), 2 * size_of::<T>(), emit)?;
    }
    emit(b"\"")
}

/// Each number of a list, or `None` for one that is damaged.
pub(crate) fn read<T: Real>(text: &str) -> impl Iterator<Item = Option<T>> {
    let mut bytes = text.bytes();
    core::iter::from_fn(move || {
        (bytes.len() > 0).then(|| {
            let (mut bits, mut digits) = (0, 0);
            for digit in bytes.by_ref().take_while(|&byte| byte != b' ') {
                (bits, digits) =
                    (bits << 4 | u64::from(char::from(digit).to_digit(16)?), digits + 1);
            }
            match digits {
                8 => Some(T::from_f32(f32::from_bits(bits as u32))),
                16 => Some(T::of(f64::from_bits(bits))),
                _ => None,
            }
        })
    })
}
