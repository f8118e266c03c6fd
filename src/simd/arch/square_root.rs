//! The square root of one number, by an instruction wherever the CPU has one.

use crate::Real;
use crate::target::LIBM_ROOT_IS_SOFTWARE;

// Stable Rust has no square root in `core`, and does not always tell whether there is an FPU. But the
// compiler knows these two names. It emits the instruction if it can, and else calls its own runtime.
unsafe extern "C" {
    #[link_name = "sqrtf"]
    safe fn root_of_f32(value: f32) -> f32;
    #[link_name = "sqrt"]
    safe fn root_of_f64(value: f64) -> f64;
}

/// The correctly rounded square root of a number that is not negative.
#[inline(always)]
pub(crate) fn sqrt<T: Real>(value: T) -> T {
    if const { !LIBM_ROOT_IS_SOFTWARE } {
        return value.sqrt();
    }
    // For a number that might be negative, the compiler would add a test, and a call to set C's `errno`.
    let size = value.abs();
    if T::IS_F32 {
        T::from_f32(root_of_f32(size.to_f32()))
    } else {
        T::of(root_of_f64(size.to_f64()))
    }
}
