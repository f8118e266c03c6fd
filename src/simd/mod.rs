//! The lane trait, a backend for each instruction set, and the drivers that own pointers and tails.
//!
//! Everything between a backend's entry and its intrinsics is `#[inline(always)]`: a helper left
//! outside the `#[target_feature]` function would turn each intrinsic into a call.

#![allow(unsafe_code)]

/// Repeats `$body` for `$index` in `0..$count`, up to 8. A loop would stay rolled at
/// `opt-level = "s"`, and keep its accumulators in memory.
macro_rules! unroll {
    ($index:ident < $count:expr => $body:expr) => {{
        const { assert!($count <= 8) };
        unroll!(@each $index, $count, $body, 0 1 2 3 4 5 6 7);
    }};
    (@each $index:ident, $count:expr, $body:expr, $($value:literal)*) => {
        $(if const { $value < $count } {
            // The call hides the index from the bounds lint, which also reads branches not taken.
            let $index: usize = core::convert::identity($value);
            $body;
        })*
    };
}

mod arch;
mod copy;
#[cfg(test)]
pub(crate) mod guarded;
#[cfg(feature = "integer")]
mod integer;
mod product;
mod sweep;

#[cfg(test)]
pub(crate) use arch::dispatch::testing;
pub(crate) use arch::dispatch::{HAS_VECTORS, run, run_lanewise};
pub use arch::dispatch::{backend, vector_bits};
pub(crate) use arch::lanes::{Lanes, add_compensated, exact_sum, polynomial};
pub(crate) use arch::portable::Scalar;
pub(crate) use arch::register::{Kernel, Lanewise, Register, Vector};
pub(crate) use arch::square_root::sqrt;
pub(crate) use arch::threads::for_row_groups;
pub(crate) use copy::runs::{Runs, copy_runs, keep_rows};
pub(crate) use copy::transpose::transpose;
#[cfg(feature = "integer")]
pub(crate) use integer::{
    Block, IntegerKernel, Integers, Run, Tile, ZERO_OF_LOW_BYTE, halves, halves_mut,
    rescale_by_hand, round_to_word, run_integer, words_mut,
};
pub(crate) use product::{Finish, Form, Matrix, add_product, multiply, multiply_row};
pub(crate) use sweep::fold::{
    check_moderate, dot, largest, largest_on, max_on, sum, sum_and_map, sum_and_map_on,
    sum_of_squares, sum_on, total,
};
pub(crate) use sweep::formula::{Blocks, Formula, formula, out_of_line, rare};
pub(crate) use sweep::map::{map, map_costly, scale, sweep, sweep_costly, sweep_on};
pub(crate) use sweep::operand::{Blend, ColumnSums, Operand, Total};
pub(crate) use sweep::pieces::{Piece, look_up};
pub(crate) use sweep::round_trip::{longest_chain, round_trip};
pub(crate) use sweep::scan::scan_back;
