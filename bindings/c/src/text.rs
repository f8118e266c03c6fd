//! Writes text to a C buffer, as `snprintf` does.

use core::ffi::c_char;
use core::fmt::{self, Write};

use crate::pointers::output;

struct Cursor<'a> {
    rest: &'a mut [u8],
    /// The whole text's length, whether it fits or not.
    len: usize,
}

impl Write for Cursor<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            if let Some(place) = self.rest.split_off_first_mut() {
                *place = byte;
            }
        }
        self.len += text.len();
        Ok(())
    }
}

/// Writes as much of `text` as fits before a NUL, and returns its whole length.
pub(crate) unsafe fn print(out: *mut c_char, size: usize, text: fmt::Arguments<'_>) -> usize {
    let out: &mut [u8] = output("out", out.cast(), size, &[]).unwrap_or_default();
    let room = out.len().saturating_sub(1);
    let mut cursor = Cursor { rest: &mut out[..room], len: 0 };
    // A cursor takes any text.
    let _ = cursor.write_fmt(text);
    let len = cursor.len;
    if let Some(end) = out.get_mut(len.min(room)) {
        *end = 0;
    }
    len
}
