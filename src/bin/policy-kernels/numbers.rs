//! Reads lines, and the lists of numbers on them.

use std::io::BufRead;
use std::str::FromStr;

use super::Outcome;

/// Far more than any observation needs.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Numbers with commas between them, or else spaces.
///
/// The two do not mix, so that decimal commas are refused and not read as twice as many numbers.
pub fn list<T: FromStr>(text: &str) -> Outcome<Vec<T>> {
    let text = text.trim_end_matches(|c: char| c == ',' || c.is_whitespace());
    let words: Vec<_> = match text.contains(',') {
        true => text.split(',').map(str::trim).collect(),
        false => text.split_whitespace().collect(),
    };
    let number = |word: &str| {
        word.parse().map_err(|_| {
            let start: String = word.chars().take(40).collect();
            format!("expected numbers such as -1.5 with spaces or commas between, found {start:?}")
        })
    };
    Ok(words.into_iter().map(number).collect::<Result<_, _>>()?)
}

/// Lines that end in LF, CRLF or CR. Each is given as soon as it ends, with no look ahead.
pub fn lines(input: impl BufRead) -> impl Iterator<Item = Outcome<String>> {
    let (mut bytes, mut previous) = (input.bytes(), 0);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        loop {
            let byte = match bytes.next() {
                Some(Ok(byte)) => byte,
                Some(Err(error)) => return Some(Err(error.into())),
                None => return (!line.is_empty()).then(|| text(line)),
            };
            match (std::mem::replace(&mut previous, byte), byte) {
                (b'\r', b'\n') => {}
                (_, b'\r' | b'\n') => return Some(text(line)),
                _ if line.len() < MAX_LINE_BYTES => line.push(byte),
                _ => return Some(Err(format!("longer than {MAX_LINE_BYTES} bytes").into())),
            }
        }
    })
}

fn text(line: Vec<u8>) -> Outcome<String> {
    let text = String::from_utf8(line).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("this is not UTF-8 text; save the observations as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
