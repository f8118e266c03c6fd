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

/// Compiles the first backend whose condition holds, under the name `$role`.
macro_rules! choose {
    ($role:ident: $($module:ident if $condition:meta),+) => {
        $(
            #[cfg($condition)]
            mod $module;
            #[cfg($condition)]
            use $module as $role;
        )+
        #[cfg(not(any($($condition),+)))]
        use absent as $role;
    };
}

// Without `sse2`, an x86-64 target is soft-float.
choose!(native:
    avx2 if all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2"),
    neon if all(feature = "neon", target_arch = "aarch64", target_feature = "neon", target_endian = "little"),
    simd128 if all(feature = "simd128", target_arch = "wasm32", target_feature = "simd128")
);
choose!(wide: avx512 if all(feature = "avx512", target_arch = "x86_64", target_feature = "sse2"));

mod absent;
mod arm;
mod bits128;
mod copy;
mod dispatch;
#[cfg(all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2"))]
mod eighth_roots;
mod fold;
#[cfg(test)]
pub(crate) mod guarded;
mod interleave;
mod lanes;
mod operand;
mod pair;
mod portable;
mod product;
mod round_trip;
mod row_order;
mod sweep;
mod threads;
mod transpose;

pub(crate) use arm::sqrt;
pub(crate) use copy::{Runs, add_runs, copy_runs, keep_rows};
#[cfg(test)]
pub(crate) use dispatch::testing;
pub(crate) use dispatch::{HAS_VECTORS, Kernel, Lanewise, run, run_lanewise};
pub use dispatch::{backend, vector_bits};
pub(crate) use fold::{
    check_moderate, dot, largest, largest_on, max_on, sum, sum_and_map, sum_and_map_on,
    sum_of_squares, sum_on, total,
};
pub(crate) use interleave::{deinterleave, interleave};
pub(crate) use lanes::{Lanes, Register, Vector, add_compensated, exact_sum, polynomial};
pub(crate) use operand::{Blend, ColumnSums, Operand, Total};
pub(crate) use portable::Scalar;
pub(crate) use product::{Finish, Form, Matrix, add_product, multiply};
pub(crate) use round_trip::{longest_chain, round_trip};
pub(crate) use row_order::{join_rows, part_rows};
pub(crate) use sweep::{Formula, formula, map, map_costly, scale, sweep, sweep_costly, sweep_on};
pub(crate) use threads::for_row_groups;
pub(crate) use transpose::transpose;

/// Hides a number from the optimiser, at no cost. It would otherwise work out a pointer to each row
/// of each tile in advance and spill them all, or turn a short loop into a call.
#[inline(always)]
fn opaque(value: usize) -> usize {
    #[cfg(any(target_arch = "arm", target_arch = "x86_64"))]
    let value = {
        let hidden;
        // SAFETY: the template is only a comment.
        unsafe {
            core::arch::asm!("/* {} */", inout(reg) value => hidden, options(pure, nomem, nostack, preserves_flags))
        };
        hidden
    };
    value
}
