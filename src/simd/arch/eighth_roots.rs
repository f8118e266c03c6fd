//! The tables behind [`Lanes::two_to_eighths`](super::Lanes::two_to_eighths), as bits.

/// `2^(k/8)` in `f64`, and what rounding took from it, as a share of it.
const EXACT: [(f64, f64); 8] = [
    (1.0, 0.0),
    (1.0905077326652577, -2.79e-17),
    (1.189207115002721, 3.35e-17),
    (1.2968395546510096, 1.96e-17),
    (core::f64::consts::SQRT_2, -6.84e-17),
    (1.5422108254079407, 5.15e-17),
    (1.681792830507429, 4.88e-17),
    (1.8340080864093424, 1.79e-17),
];

/// A table for `f32`, and one for `f64`.
pub(super) type Table = ([u32; 8], [u64; 8]);

/// Shifting `k` up until `k / 8` lies in the exponent field, by 20 or 49, spills `k mod 8` into the
/// fraction. Each root is stored less that spill, so one integer addition finishes the power.
pub(super) const ROOTS: Table = TABLES.0;
pub(super) const LOSSES: Table = TABLES.1;

const TABLES: (Table, Table) = {
    let (mut roots, mut losses, mut k) = (([0; 8], [0; 8]), ([0; 8], [0; 8]), 0);
    while k < 8 {
        let (root, loss) = EXACT[k];
        roots.0[k] = (root as f32).to_bits() - ((k as u32) << 20);
        roots.1[k] = root.to_bits() - ((k as u64) << 49);
        losses.0[k] = ((root / root as f32 as f64 - 1.0) as f32).to_bits();
        losses.1[k] = loss.to_bits();
        k += 1;
    }
    (roots, losses)
};
