//! The drivers that run a formula along slices: maps, folds, scans and Sinkhorn's pass.

pub(super) mod fold;
pub(super) mod formula;
pub(super) mod map;
pub(super) mod operand;
pub(super) mod pieces;
pub(super) mod round_trip;
pub(super) mod scan;
