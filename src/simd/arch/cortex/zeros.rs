//! Counting zeros, and listing the values between them. The compiler's loops for these take two to three
//! times as long.

use core::arch::asm;

use super::{Strided, Term};
use crate::target::HAS_HELIUM;

/// Whether `count` runs of four values hold at least `wanted` zeros. It stops when it has found them.
///
/// # Safety
/// The runs must be readable, and `count` at least 1.
#[inline(always)]
pub(crate) unsafe fn has_zeros(runs: Strided, count: usize, mut wanted: isize) -> bool {
    // SAFETY: the caller vouches for the runs.
    unsafe {
        asm!(
            "2: ldm {at}, {{r0-r3}}",
            "add {at}, {stride}",
            // Only a zero is below 1, and so borrows.
            ".irp value,r0,r1,r2,r3",
            r"cmp \value, #1",
            "sbcs {wanted}, {wanted}, #0",
            ".endr",
            "ble 3f",
            "subs {count}, #1",
            "bne 2b",
            "3:",
            at = inout(reg) runs.start => _, stride = in(reg) runs.stride,
            count = inout(reg) count => _, wanted = inout(reg) wanted,
            out("r0") _, out("r1") _, out("r2") _, out("r3") _,
            options(pure, readonly, nostack),
        );
    }
    wanted <= 0
}

/// Writes a term for each of `count` values that is not zero, and returns the end of the list. The first
/// value has the offset `first`, and each other is `spacing` after the last.
///
/// # Safety
/// The values must be readable, and the list must have room for them all.
#[inline(always)]
pub(crate) unsafe fn list_terms(
    mut list: *mut Term,
    values: Strided,
    count: usize,
    [first, spacing]: [usize; 2],
) -> *mut Term {
    macro_rules! push {
        ($value:literal) => {
            concat!(
                "cbz ",
                $value,
                ", 9f\n",
                // A core with Helium stores two words at once. An M4 takes longer for that.
                ".if {pairs}\n strd {offset}, ",
                $value,
                ", [{list}], #8\n",
                ".else\n str {offset}, [{list}], #4\n str ",
                $value,
                ", [{list}], #4\n .endif\n",
                "9: add {offset}, {spacing}",
            )
        };
    }
    // SAFETY: the caller vouches for both.
    unsafe {
        asm!(
            "subs {count}, #4",
            "blo 3f",
            "2: add r3, {at}, {stride}",
            "ldr r0, [{at}]",
            "ldr r1, [r3]",
            "ldr r2, [r3, {stride}]",
            "ldr r3, [r3, {stride}, lsl #1]",
            "add {at}, {at}, {stride}, lsl #2",
            push!("r0"), push!("r1"), push!("r2"), push!("r3"),
            "subs {count}, #4",
            "bhs 2b",
            "3: adds {count}, #4",
            "beq 5f",
            "4: ldr r0, [{at}]",
            "add {at}, {stride}",
            push!("r0"),
            "subs {count}, #1",
            "bne 4b",
            "5:",
            list = inout(reg) list, at = inout(reg) values.start => _, stride = in(reg) values.stride,
            count = inout(reg) count => _, offset = inout(reg) first => _, spacing = in(reg) spacing,
            pairs = const HAS_HELIUM as u8,
            out("r0") _, out("r1") _, out("r2") _, out("r3") _,
            options(nostack),
        );
    }
    list
}
