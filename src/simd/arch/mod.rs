//! The lane traits, a backend for each instruction set, and the choice among them.

/// Compiles the first backend whose condition holds, under the name `$role`.
macro_rules! choose {
    ($role:ident: $($module:ident if $condition:meta),+) => {
        $(
            #[cfg($condition)]
            pub(super) mod $module;
            #[cfg($condition)]
            pub(super) use $module as $role;
        )+
        #[cfg(not(any($($condition),+)))]
        pub(super) use absent as $role;
    };
}

// Without `sse2`, an x86-64 target is soft-float.
choose!(native:
    avx2 if all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2"),
    neon if all(feature = "neon", target_arch = "aarch64", target_feature = "neon", target_endian = "little"),
    simd128 if all(feature = "simd128", target_arch = "wasm32", target_feature = "simd128")
);
choose!(wide: avx512 if all(feature = "avx512", target_arch = "x86_64", target_feature = "sse2"));

pub(super) mod absent;
mod bits128;
#[cfg(all(target_arch = "arm", target_abi = "eabihf", not(target_has_atomic = "64")))]
pub(super) mod cortex;
pub(super) mod dispatch;
#[cfg(all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2"))]
mod eighth_roots;
pub(super) mod lanes;
pub(super) mod opaque;
pub(super) mod pair;
pub(super) mod portable;
pub(super) mod register;
pub(super) mod square_root;
pub(super) mod threads;
pub(super) mod window;
