//! Stands for an instruction set that this build does not have.

#![allow(dead_code, reason = "each build uses only a part")]

use super::dispatch::{Kernel, Lanewise};
use crate::Real;

#[derive(Clone, Copy)]
pub(super) enum Token {}

impl Token {
    pub(super) const NAME: &str = "";
    pub(super) const BYTES: usize = 0;

    #[inline]
    pub(super) fn detect() -> Option<Self> {
        None
    }

    pub(super) fn run<T: Real, K: Kernel<T>>(self, _: K) -> K::Output {
        match self {}
    }

    pub(super) fn run_lanewise<T: Real, K: Lanewise<T>>(self, _: K) -> K::Output {
        match self {}
    }
}
