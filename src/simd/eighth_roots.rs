//! The table behind [`Lanes::two_to_eighths`](super::Lanes::two_to_eighths).
//!
//! Shifting `k` up until `k / 8` lies in the exponent field drops `k mod 8` into the fraction. Each
//! entry holds the bits of `2^((k mod 8) / 8)` less that spill, so one integer addition finishes.

const ROOTS: [f64; 8] = [
    1.0,
    1.0905077326652577,
    1.189207115002721,
    1.2968395546510096,
    core::f64::consts::SQRT_2,
    1.5422108254079407,
    1.681792830507429,
    1.8340080864093424,
];

/// What rounding to `f64` took from each root, as a share of it. It keeps `f64`'s `exp` within 1 ULP.
pub(super) const LOSSES: [f64; 8] =
    [0.0, -2.79e-17, 3.35e-17, 1.96e-17, -6.84e-17, 5.15e-17, 4.88e-17, 1.79e-17];

/// For a shift of 20 in `f32`, and of 49 in `f64`.
pub(super) const TABLES: ([u32; 8], [u64; 8]) = {
    let (mut single, mut double, mut k) = ([0; 8], [0; 8], 0);
    while k < 8 {
        single[k] = (ROOTS[k] as f32).to_bits() - ((k as u32) << 20);
        double[k] = ROOTS[k].to_bits() - ((k as u64) << 49);
        k += 1;
    }
    (single, double)
};
