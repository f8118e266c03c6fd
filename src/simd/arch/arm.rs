//! What the compiler will not emit for a 32-bit Arm FPU. Elsewhere, each of these is the plain form.
//!
//! Stable Rust has no `sreg` operands, so numbers pass through core registers or memory.

use crate::Real;
use crate::target::{HAS_ARM_FPU, on_arm_fpu};

/// Whether [`dot_four_rows`] does anything.
pub(crate) const fn loads_runs<T: Real>() -> bool {
    HAS_ARM_FPU && T::IS_F32
}

/// Adds to `sums` the products of `x` with four rows, over as many runs of four as `len` holds, in
/// the order of a plain loop. Returns how many values that was.
///
/// A matrix times a vector loads each weight for one use. The compiler loads them singly, where
/// `vldmia` takes four in one instruction.
///
/// # Safety
/// `x` and each row must have `len` values.
#[inline(always)]
#[allow(unused_variables, reason = "only Arm reads them")]
pub(crate) unsafe fn dot_four_rows<T: Real>(
    sums: &mut [T; 4],
    x: *const T,
    row: *const T,
    stride: usize,
    len: usize,
) -> usize {
    on_arm_fpu!(if T::IS_F32 && len >= 4 {
        // SAFETY: the caller vouches for the values, and d0 to d11 cover the registers that are used.
        unsafe {
            core::arch::asm!(
                "vldmia {sums}, {{s0-s3}}",
                "2:",
                "vldmia {x}!, {{s4-s7}}",
                "vldmia {a}!, {{s8-s11}}", "vldmia {b}!, {{s12-s15}}",
                "vldmia {c}!, {{s16-s19}}", "vldmia {d}!, {{s20-s23}}",
                "vmla.f32 s0, s4, s8", "vmla.f32 s1, s4, s12", "vmla.f32 s2, s4, s16", "vmla.f32 s3, s4, s20",
                "vmla.f32 s0, s5, s9", "vmla.f32 s1, s5, s13", "vmla.f32 s2, s5, s17", "vmla.f32 s3, s5, s21",
                "vmla.f32 s0, s6, s10", "vmla.f32 s1, s6, s14", "vmla.f32 s2, s6, s18", "vmla.f32 s3, s6, s22",
                "vmla.f32 s0, s7, s11", "vmla.f32 s1, s7, s15", "vmla.f32 s2, s7, s19", "vmla.f32 s3, s7, s23",
                "subs {runs}, #1",
                "bne 2b",
                "vstmia {sums}, {{s0-s3}}",
                sums = in(reg) sums.as_mut_ptr(), x = inout(reg) x => _, runs = inout(reg) len / 4 => _,
                a = inout(reg) row => _, b = inout(reg) row.add(stride) => _,
                c = inout(reg) row.add(2 * stride) => _, d = inout(reg) row.add(3 * stride) => _,
                out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
                out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
                options(nostack),
            );
        }
        return len / 4 * 4;
    });
    0
}
