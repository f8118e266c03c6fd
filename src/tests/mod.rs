//! The kernels against plain `std` references, on every backend that this CPU has.
//!
//! These are unit tests only so that they can choose the backend. They call the public API.

/// Makes a test of each generic function, for `f32` and `f64`, on every backend.
macro_rules! test_everywhere {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn in_f32() {
                crate::simd::testing::on_every_backend(super::$name::<f32>);
            }

            #[test]
            fn in_f64() {
                crate::simd::testing::on_every_backend(super::$name::<f64>);
            }
        }
    )+};
}

mod accuracy;
mod backends;
mod double_double;
mod elementwise;
mod gradients;
#[cfg(feature = "integer")]
mod integer;
mod layout;
mod linalg;
mod losses;
mod optimizers;
mod returns;
mod same_bits;
mod sinkhorn;
mod softmax;
mod support;
