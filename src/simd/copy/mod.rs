//! The drivers that only move values.

pub(super) mod runs;
pub(super) mod transpose;
