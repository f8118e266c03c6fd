//! The header's JSON: `hifijson` reads it, and a few functions write it.
//!
//! The lexer's methods that return a slice leave a panic in the link, so values are passed over and
//! then cut from the text. The writers of `serde-json-core` and `nanojson` leave one too.

use hifijson::num::Lex as _;
use hifijson::str::Lex as _;
use hifijson::token::Lex as _;
use hifijson::{Expect, Read as _, SliceLexer};

use super::Error;
use crate::memory::{DebugUnwrap, rolled};

/// Reads JSON from the front of a text. A method gives `None` if something else comes next.
pub(super) struct Reader<'a> {
    text: &'a str,
    lexer: SliceLexer<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, lexer: SliceLexer::new(text.as_bytes()) }
    }

    pub(super) fn token(&mut self, token: &str) -> Option<()> {
        self.lexer.eat_whitespace();
        self.lexer.strip_prefix(token.as_bytes()).then_some(())
    }

    pub(super) fn end(&mut self) -> Option<()> {
        self.lexer.ws_peek().is_none().then_some(())
    }

    /// A string as it is spelled, with any escapes. Control characters are let through, so that an
    /// error can name the tensor that has one.
    pub(super) fn string(&mut self) -> Option<&'a str> {
        self.token("\"")?;
        let start = self.offset();
        loop {
            match self.lexer.str_ignore() {
                Ok(()) => return self.text.get(start..self.offset() - 1),
                Err(hifijson::str::Error::Control) => self.lexer.take_next()?,
                Err(_) => return None,
            };
        }
    }

    pub(super) fn integer(&mut self) -> Option<u64> {
        self.lexer.eat_whitespace();
        let start = self.offset();
        self.lexer.num_ignore().validate().ok()?;
        decimal(self.text.get(start..self.offset())?)
    }

    /// Calls `item` to read each item of an array.
    pub(super) fn array(&mut self, item: &mut dyn FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.token("[")?;
        self.items(b']', item)
    }

    /// Calls `value` with each key of an object, to read its value.
    pub(super) fn object(
        &mut self,
        value: &mut dyn FnMut(&mut Self, &'a str) -> Option<()>,
    ) -> Option<()> {
        self.token("{")?;
        self.items(b'}', &mut |reader| {
            let key = reader.string()?;
            reader.token(":")?;
            value(reader, key)
        })
    }

    /// Passes over any value, unless its arrays and objects nest more than `levels` deep.
    /// `hifijson::ignore` has no such limit, so a header could make it overflow the stack.
    pub(super) fn skip(&mut self, levels: usize) -> Option<()> {
        match (self.lexer.ws_peek()?, levels.checked_sub(1)) {
            (b'[', Some(left)) => self.array(&mut |item| item.skip(left)),
            (b'{', Some(left)) => self.object(&mut |value, _| value.skip(left)),
            (b'"', _) => self.string().map(drop),
            (b'-' | b'0'..=b'9', _) => self.lexer.num_ignore().validate().ok().map(drop),
            _ => self.lexer.null_or_bool().map(drop),
        }
    }

    fn items(&mut self, close: u8, item: &mut dyn FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.seq(close, Self::ws_peek, |_, reader| item(reader).ok_or(Expect::Value)).ok()
    }

    pub(super) fn offset(&self) -> usize {
        self.text.len() - self.lexer.as_slice().len()
    }
}

/// Lets `seq` hand the whole reader to each item.
impl hifijson::Read for Reader<'_> {
    fn peek_next(&mut self) -> Option<u8> {
        self.lexer.peek_next()
    }

    fn take_next(&mut self) -> Option<u8> {
        self.lexer.take_next()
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
    for run in text.as_bytes().split_inclusive(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
        match *run {
            [ref plain @ .., byte @ (b'"' | b'\\')] => {
                emit(plain).and_then(|()| emit(&[b'\\', byte]))?
            }
            [ref plain @ .., byte @ ..b' '] => {
                emit(plain)?;
                emit(b"\\u")?;
                write_hex(byte.into(), 4, emit)?;
            }
            _ => emit(run)?,
        }
    }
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
    let (mut digits, mut start, mut rest) = ([0; 20], 0, value);
    for (at, digit) in rolled(digits.iter_mut().enumerate().rev()) {
        (*digit, start, rest) = (b'0' + (rest % 10) as u8, at, rest / 10);
        if rest == 0 {
            break;
        }
    }
    emit(digits.get(start..).debug_unwrap())
}

/// Writes the last `digits` hexadecimal digits of `value`.
pub(super) fn write_hex(value: u64, digits: usize, emit: Emit<'_>) -> Result<(), Error> {
    (0..digits)
        .rev()
        .try_for_each(|at| emit(&[b"0123456789abcdef"[(value >> (4 * at)) as usize & 15]]))
}
