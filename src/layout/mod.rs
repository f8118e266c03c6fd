//! Moving values of any `Copy` type between row-major arrays.

mod image;
mod join;
mod strided;

pub use image::{Edge, copy_row, shift_image};
pub use join::{concat, split, stack, unstack, unstack_add};
pub use strided::copy_strided;
