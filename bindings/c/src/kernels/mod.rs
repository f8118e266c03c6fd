//! The stateless kernels on arrays.

mod dense;
mod elementwise;
mod layout;
mod lists;
mod returns;
mod softmax;
mod weights;

pub use dense::*;
pub use elementwise::*;
pub use layout::*;
pub use lists::PK_MAX_ARRAYS;
pub use returns::*;
pub use softmax::*;
pub use weights::*;
