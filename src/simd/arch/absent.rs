//! Stands for an instruction set that this build does not have.

#![allow(dead_code, reason = "each build uses only a part")]

use super::register::{Kernel, Lanewise};
use crate::Real;

#[derive(Clone, Copy)]
pub(crate) enum Token {}

impl Token {
    pub(crate) const NAME: &str = "";
    pub(crate) const BYTES: usize = 0;

    #[inline]
    pub(crate) fn detect() -> Option<Self> {
        None
    }

    pub(crate) fn run<T: Real, K: Kernel<T>>(self, _: K) -> K::Output {
        match self {}
    }

    pub(crate) fn run_lanewise<T: Real, K: Lanewise<T>>(self, _: K) -> K::Output {
        match self {}
    }
}
