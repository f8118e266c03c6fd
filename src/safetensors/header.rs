//! Walks the JSON header an entry at a time, keeping none of it.
//!
//! Every value is parsed as the type that the format gives it, so nothing can nest deeper than that.

use core::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::{Cause, Dims, Dtype, Error};

pub(super) const METADATA: &str = "__metadata__";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Info<Shape> {
    pub(super) dtype: Dtype,
    pub(super) shape: Shape,
    pub(super) data_offsets: [u64; 2],
}

/// Strings are as the header spells them, with any escapes.
pub(super) enum Entry<'a> {
    Tensor(&'a str, Info<Dims>),
    Metadata(&'a str, &'a str),
}

pub(super) fn walk<'a>(
    header: &'a [u8],
    visit: &mut dyn FnMut(Entry<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut parser, mut name, mut refusal) =
        (serde_json_core::de::Deserializer::new(header, None), "", None);
    let mut visit =
        |entry: Result<_, _>| entry.and_then(&mut *visit).map_err(|error| refusal = Some(error));
    let parsed = parser
        .deserialize_map(Entries { visit: &mut visit, name: &mut name, in_metadata: false })
        .and_then(|()| parser.end());
    parsed.map(drop).map_err(|_| refusal.unwrap_or_else(|| Cause::BadHeader.at(name)))
}

struct Entries<'v, 'a> {
    visit: &'v mut dyn FnMut(Result<Entry<'a>, Error>) -> Result<(), ()>,
    /// The entry that is being parsed, for an error to name.
    name: &'v mut &'a str,
    in_metadata: bool,
}

impl<'a> Visitor<'a> for Entries<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<&str>()? {
            let entry = if self.in_metadata {
                Ok(Entry::Metadata(key, map.next_value()?))
            } else if key == METADATA {
                map.next_value_seed(Entries {
                    visit: self.visit,
                    name: self.name,
                    in_metadata: true,
                })?;
                continue;
            } else {
                *self.name = key;
                let Info { dtype, shape: Shape(shape), data_offsets } = map.next_value()?;
                *self.name = "";
                shape
                    .map(|shape| Entry::Tensor(key, Info { dtype, shape, data_offsets }))
                    .map_err(|cause| cause.at(key))
            };
            (self.visit)(entry).map_err(|()| de::Error::custom(""))?;
        }
        Ok(())
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_map(self)
    }
}

impl<'a> DeserializeSeed<'a> for Entries<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_option(self)
    }
}

/// A list of sizes, which parses even if it is too long to keep.
struct Shape(Result<Dims, Cause>);

impl<'a> Deserialize<'a> for Shape {
    fn deserialize<D: Deserializer<'a>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_seq(Self(Ok(Dims::new())))
    }
}

impl<'a> Visitor<'a> for Shape {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of sizes")
    }

    fn visit_seq<A: de::SeqAccess<'a>>(mut self, mut sizes: A) -> Result<Self, A::Error> {
        while let Some(size) = sizes.next_element::<u64>()? {
            self.0 =
                self.0.and_then(|dims| super::dims(dims.into_iter().map(u64::from).chain([size])));
        }
        Ok(self)
    }
}
