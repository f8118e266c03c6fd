//! A ReLU and its gradient, as passes over a finished product. Loads that come together cost half as much.

use core::arch::asm;

use crate::simd::arch::cortex::LAST_NEGATIVE;

/// The assembly that runs `$eight` while eight values are left in `r1`, and then `$one` for each of the rest.
macro_rules! by_eights {
    ([$($eight:literal),+], [$($one:literal),+]) => {
        concat!(
            "subs r1, #8\n blo 3f\n 2:\n", $($eight, "\n",)+ "subs r1, #8\n bhs 2b\n",
            "3: adds r1, #8\n beq 5f\n 4:\n", $($one, "\n",)+ "subs r1, #1\n bne 4b\n 5:",
        )
    };
}

/// Zeroes each negative value, and keeps a NaN.
#[inline(never)]
pub(crate) fn relu(values: &mut [f32]) {
    // SAFETY: it touches `len` values.
    unsafe {
        asm!(
            by_eights!(
                [
                    ".rept 2",
                    "ldm r0!, {{r2-r5}}",
                    ".irp n,2,3,4,5", r"cmp r\n, r12", "it le", r"strle lr, [r0, #4 * \n - 24]", ".endr",
                    ".endr"
                ],
                ["ldr r2, [r0], #4", "cmp r2, r12", "it le", "strle lr, [r0, #-4]"]
            ),
            inout("r0") values.as_mut_ptr() => _, inout("r1") values.len() => _, in("lr") 0,
            in("r12") LAST_NEGATIVE,
            out("r2") _, out("r3") _, out("r4") _, out("r5") _,
            options(nostack),
        );
    }
}

/// Zeroes each value whose gate is 0 or below.
#[inline(never)]
pub(crate) fn close_gates(values: &mut [f32], gates: &[f32]) {
    // SAFETY: it touches as many values as the shorter slice has.
    unsafe {
        fpu_asm!(
            by_eights!(
                [
                    "vldmia r2!, {{s0-s7}}",
                    ".irp n,0,1,2,3,4,5,6,7",
                    r"vcmp.f32 s\n, #0", "vmrs APSR_nzcv, fpscr", "it ls", r"strls r3, [r0, #4 * \n]",
                    ".endr",
                    "adds r0, #32"
                ],
                [
                    "vldmia r2!, {{s0}}",
                    "vcmp.f32 s0, #0", "vmrs APSR_nzcv, fpscr", "it ls", "strls r3, [r0]",
                    "adds r0, #4"
                ]
            ),
            inout("r0") values.as_mut_ptr() => _, inout("r1") values.len().min(gates.len()) => _,
            inout("r2") gates.as_ptr() => _, inout("r3") 0 => _,
        );
    }
}
