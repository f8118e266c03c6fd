//! Why a graph cannot be converted, and where.

use std::format;
use std::prelude::rust_2024::*;
use std::rc::Rc;

use crate::formats::{Cause, Error};

/// Cheap to clone, since everything computed from a refused value carries its refusal.
#[derive(Clone, Debug)]
pub struct Refusal {
    place: Option<Rc<str>>,
    reason: Rc<str>,
}

pub type Outcome<T = ()> = Result<T, Refusal>;

impl Refusal {
    pub fn new(reason: &str) -> Self {
        Self { place: None, reason: reason.into() }
    }

    /// Names the node or tensor at fault, unless an earlier one is already named.
    pub fn at(self, place: &Rc<str>) -> Self {
        Self { place: self.place.or_else(|| Some(place.clone())), ..self }
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { place, reason }: Refusal) -> Self {
        let place = place.as_deref().unwrap_or("").into();
        Cause::Onnx { place, reason: reason.as_ref().into() }.into()
    }
}

/// A name from the file, made safe to print: quoted, escaped, and cut if it is very long.
pub fn quoted(name: &str) -> String {
    format!("{:?}", name.chars().take(200).collect::<String>())
}

/// Makes a [`Refusal`] as `format!` makes a string.
macro_rules! refusal {
    ($($reason:tt)+) => {
        $crate::formats::onnx::refusal::Refusal::new(&std::format!($($reason)+))
    };
}

/// Returns a [`Refusal`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::formats::onnx::refusal::refusal!($($reason)+));
        }
    }};
}

pub(super) use {ensure, refusal};
