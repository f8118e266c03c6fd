//! Matching the keys of a PyTorch state dict, whatever its modules were wrapped in.

use crate::formats::safetensors::{Cause, Error, File, Tensor, decimal};
use crate::memory::DebugUnwrap;

/// What `torch.compile` and the data-parallel wrappers add to a key. Any module can be wrapped, and
/// more than once, so these may come before any part of it.
const WRAPPERS: [&str; 2] = ["_orig_mod.", "module."];

/// What follows `prefix` in `key`. Wrappers in the key are passed over, unless the prefix has them too.
pub(crate) fn after<'k>(mut key: &'k str, mut prefix: &str) -> Option<&'k str> {
    let unwrap = |key: &'k str| WRAPPERS.iter().find_map(|wrapper| key.strip_prefix(wrapper));
    while !prefix.is_empty() {
        let (part, rest) = first_part(prefix);
        (key, prefix) = match key.strip_prefix(part) {
            Some(key) => (key, rest),
            None => (unwrap(key)?, prefix),
        };
    }
    while let Some(rest) = unwrap(key) {
        key = rest;
    }
    Some(key)
}

pub(crate) fn is_under(key: &str, prefix: &str) -> bool {
    after(key, prefix).is_some()
}

pub(crate) fn is(key: &str, name: &str) -> bool {
    after(key, name) == Some("")
}

/// The position of the layer whose weight this is, if `key` is like `2.weight`.
pub(crate) fn position(key: &str) -> Option<u16> {
    let (part, rest) = first_part(key);
    decimal(part.strip_suffix(".").filter(|_| is(rest, "weight"))?)?.try_into().ok()
}

/// The path of the numbered container in a key like `layers.2.weight`, where `rest` ends the key.
pub(crate) fn container<'k>(key: &'k str, mut rest: &str) -> Option<&'k str> {
    while !rest.as_bytes().first()?.is_ascii_digit() {
        rest = first_part(rest).1;
    }
    position(rest).and(key.strip_suffix(rest))
}

pub(crate) fn find<'a>(file: &File<'a>, name: &str) -> Result<Option<Tensor<'a>>, Error> {
    let mut found = None;
    file.for_each(|tensor| match is(tensor.name, name) && found.replace(tensor).is_some() {
        true => Err(Cause::Duplicate.at(name)),
        false => Ok(()),
    })?;
    Ok(found)
}

pub(crate) fn get<'a>(file: &File<'a>, name: &str) -> Result<Tensor<'a>, Error> {
    find(file, name)?.ok_or_else(|| Cause::Missing.at(name))
}

/// The first key in the file that is `wanted`.
pub(crate) fn first<'a>(file: &File<'a>, wanted: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    let mut found = None;
    let walk = file.for_each(|tensor| {
        found = found.or(wanted(tensor.name).then_some(tensor.name));
        Ok(())
    });
    walk.ok().and(found)
}

/// Splits a key after its first dot, or at its end.
fn first_part(key: &str) -> (&str, &str) {
    let len = key.bytes().position(|byte| byte == b'.').map_or(key.len(), |dot| dot + 1);
    key.split_at_checked(len).debug_unwrap()
}
