//! The drivers that only move values.

pub(super) mod interleave;
pub(super) mod row_order;
pub(super) mod runs;
pub(super) mod transpose;
