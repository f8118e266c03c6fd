//! The tile driver: matrix products in register tiles.
//!
//! [`broadcast`] tiles run along the columns of the result, and need rows of `b` that are contiguous
//! or packed. [`dots`] tiles run along the shared dimension, and need it contiguous on both sides.
//! [`streams`] orders dot tiles for a large matrix, and [`thin`] recasts narrow products.
//!
//! Each way of covering a product suits only some shapes and strides. Its entry is therefore an
//! `unsafe fn` that asserts them in a debug build, and its kernel type is private to its file.

mod broadcast;
mod broadcast_tile;
mod by_rows;
#[cfg(all(target_arch = "arm", target_abi = "eabihf", not(target_has_atomic = "64")))]
mod cortex;
mod dot_tile;
mod dots;
mod job;
mod matrix;
mod multiply;
mod pack;
mod scalar_dots;
mod streams;
mod thin;
mod unpacked;

pub(crate) use job::{Finish, Form};
pub(crate) use matrix::Matrix;
pub(crate) use multiply::{add_product, multiply, multiply_row};
