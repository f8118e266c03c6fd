//! As much JSON as a header needs, in code that has no way to panic and no unbounded recursion.

use super::Error;
use crate::memory::DebugUnwrap;

/// Reads JSON from the front of a text. A method gives `None` if something else comes next.
pub(super) struct Reader<'a>(pub(super) &'a str);

impl<'a> Reader<'a> {
    pub(super) fn token(&mut self, token: &str) -> Option<()> {
        self.skip_space();
        self.0.strip_prefix(token).map(|rest| self.0 = rest)
    }

    pub(super) fn end(&mut self) -> Option<()> {
        self.skip_space();
        self.0.is_empty().then_some(())
    }

    /// A string as it is spelled, with any escapes.
    pub(super) fn string(&mut self) -> Option<&'a str> {
        self.token("\"")?;
        let mut is_escaped = false;
        let text = self.take_while(|byte| {
            let goes_on = is_escaped || byte != b'"';
            is_escaped = !is_escaped && byte == b'\\';
            goes_on
        });
        self.token("\"").map(|()| text)
    }

    pub(super) fn integer(&mut self) -> Option<u64> {
        self.skip_space();
        decimal(self.take_while(|byte| byte.is_ascii_digit()))
    }

    /// Calls `item` to read each item of an array.
    pub(super) fn array(&mut self, item: &mut dyn FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.list("[", "]", item)
    }

    /// Calls `value` with each key of an object, to read its value.
    pub(super) fn object(
        &mut self,
        value: &mut dyn FnMut(&mut Self, &'a str) -> Option<()>,
    ) -> Option<()> {
        self.list("{", "}", &mut |reader| {
            let key = reader.string()?;
            reader.token(":")?;
            value(reader, key)
        })
    }

    /// Passes over any value, unless its arrays and objects nest more than `levels` deep.
    pub(super) fn skip(&mut self, levels: usize) -> Option<()> {
        self.skip_space();
        match self.0.as_bytes().first()? {
            b'"' => self.string().map(drop),
            b'[' => levels.checked_sub(1).and_then(|left| self.array(&mut |item| item.skip(left))),
            b'{' => {
                levels.checked_sub(1).and_then(|left| self.object(&mut |value, _| value.skip(left)))
            }
            b'-' | b'0'..=b'9' => {
                self.take_while(|byte| {
                    matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E')
                });
                Some(())
            }
            _ => ["true", "false", "null"].into_iter().find_map(|word| self.token(word)),
        }
    }

    fn list(
        &mut self,
        open: &str,
        close: &str,
        item: &mut dyn FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.token(open)?;
        self.token(close).or_else(|| {
            item(self)?;
            while self.token(",").is_some() {
                item(self)?;
            }
            self.token(close)
        })
    }

    fn skip_space(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    /// `wanted` must stop only where a character starts.
    fn take_while(&mut self, mut wanted: impl FnMut(u8) -> bool) -> &'a str {
        let len = self.0.bytes().take_while(|&byte| wanted(byte)).count();
        let (taken, rest) = self.0.split_at_checked(len).debug_unwrap();
        self.0 = rest;
        taken
    }
}

/// The value of a whole number, which has no sign and no leading zero.
pub(crate) fn decimal(digits: &str) -> Option<u64> {
    if let [] | [b'0', _, ..] = digits.as_bytes() {
        return None;
    }
    digits.bytes().try_fold(0_u64, |value, digit| {
        value.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    })
}

/// Takes the bytes of a file as they are made.
pub(super) type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), Error>;

pub(super) fn write_string(text: &str, emit: Emit<'_>) -> Result<(), Error> {
    emit(b"\"")?;
    text.bytes().try_for_each(|byte| match byte {
        b'"' | b'\\' => emit(&[b'\\', byte]),
        ..b' ' => emit(b"\\u").and_then(|()| write_hex(byte.into(), 4, emit)),
        _ => emit(&[byte]),
    })?;
    emit(b"\"")
}

pub(super) fn write_integers(
    values: impl Iterator<Item = u64>,
    emit: Emit<'_>,
) -> Result<(), Error> {
    emit(b"[")?;
    for (index, value) in values.enumerate() {
        emit(if index > 0 { b"," } else { b"" })?;
        write_integer(value, emit)?;
    }
    emit(b"]")
}

fn write_integer(value: u64, emit: Emit<'_>) -> Result<(), Error> {
    if value >= 10 {
        write_integer(value / 10, emit)?;
    }
    emit(&[b'0' + (value % 10) as u8])
}

/// Writes the last `digits` hexadecimal digits of `value`.
pub(super) fn write_hex(value: u64, digits: usize, emit: Emit<'_>) -> Result<(), Error> {
    (0..digits)
        .rev()
        .try_for_each(|at| emit(&[b"0123456789abcdef"[(value >> (4 * at)) as usize & 15]]))
}
