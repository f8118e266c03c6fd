//! Networks, buffers and learners. They share one program, so that the kernels compile only once.

#[cfg(all(feature = "residual", feature = "recurrent", feature = "integer"))]
mod adapter;
mod compact_replay;
mod envs;
mod handles;
mod layers;
mod learners;
mod life;
mod load_actor;
mod networks;
mod normalizer;
mod replay;
mod slices;
mod stream;
#[path = "../support/mod.rs"]
mod support;
mod training;
