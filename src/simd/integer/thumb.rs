//! The integer product on Cortex-M cores, scheduled by hand. A packed band has eight sums, so each
//! kernel takes every register, and saves those of its caller itself.

use super::lanes::{Block, Run, Tile};

/// What a kernel is given, besides the sums' address in `r0`. There is at least one band and one run.
#[repr(C)]
struct Job {
    tiles: *const Tile,
    tiles_end: *const Tile,
    x: *const Run,
    x_end: *const Run,
}

#[inline(always)]
pub(super) fn multiply_bands<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
    let bands = if PACKED { sums.len() } else { 2 * sums.len() };
    // A checked multiplication would be a call on a Cortex-M0.
    let is_full = |tiles: usize| (bands | x.len()) <= 0xffff && tiles == bands * x.len();
    let fits =
        !tiles.is_empty() && (is_full(tiles.len()) || !PACKED && is_full(tiles.len() + x.len()));
    debug_assert!(fits);
    if fits {
        let (tiles, x) = (tiles.as_ptr_range(), x.as_ptr_range());
        let job = Job { tiles: tiles.start, tiles_end: tiles.end, x: x.start, x_end: x.end };
        // SAFETY: the tiles are whole bands, and `sums` has room for each band's.
        unsafe { kernel::<PACKED>(sums.as_mut_ptr(), &job) }
    }
}

/// `smlad` takes two products in a cycle. Loads come in runs, since each after the first saves a cycle.
#[cfg(all(thumb = "dsp", not(all(feature = "helium", target_abi = "eabihf"))))]
#[inline(never)]
unsafe fn kernel<const PACKED: bool>(sums: *mut Block, job: &Job) {
    // SAFETY: the caller vouches for the job, and r4 to r11 are restored.
    unsafe {
        core::arch::asm!(
            "push {{r4-r11}}",
            "ldm r1, {{r2-r5}}",
            "movs r1, #0",
            ".if {packed}", // r1 = −128·Σx
            "mov r6, r4", "mov r7, #0xff80ff80",
            "1:", "ldm r6!, {{r8-r11}}",
            ".irp pair, r8, r9, r10, r11", "smlad r1, \\pair, r7, r1", ".endr",
            "cmp r6, r5", "bne 1b",
            ".endif",
            "subs r3, #64",
            "push {{r0, r1, r3-r5}}", // The stack holds: sums, that start, the last tile, x, x_end.
            "sub r0, r2, #64",
            "2:", // A band. r4 to r7 sum whole words, and r8 to r11 high bytes.
            "ldr r1, [sp, #12]", "ldr r2, [sp, #16]", "ldr r4, [sp, #4]",
            "mov r5, r4", "mov r6, r4", "mov r7, r4",
            ".if {packed}", ".irp sum, r8, r9, r10, r11", "mov \\sum, #0", ".endr", ".endif",
            ".macro integer_pair whole, high, words, x",
            "smlad \\whole, \\words, \\x, \\whole",
            ".if {packed}", "sxtb16 \\words, \\words, ror #8", "smlad \\high, \\words, \\x, \\high", ".endif",
            ".endm",
            // A tile, four inputs at a time. r2, r3, r12 and lr take turns with inputs and weights.
            ".macro integer_tile",
            ".irp at, 0, 8",
            "ldr r2, [r1], #4",
            ".if \\at == 0", "ldr r3, [r0, #64]!", ".else", "ldr r3, [r0, #\\at]", ".endif",
            "ldr r12, [r0, #\\at + 16]", "ldr lr, [r0, #\\at + 32]",
            "integer_pair r4, r8, r3, r2", "integer_pair r5, r9, r12, r2", "integer_pair r6, r10, lr, r2",
            "ldr r3, [r1], #4", "ldr r12, [r0, #\\at + 48]", "ldr lr, [r0, #\\at + 52]",
            "integer_pair r7, r11, r12, r2", "integer_pair r7, r11, lr, r3",
            "ldr r2, [r0, #\\at + 4]", "ldr r12, [r0, #\\at + 20]", "ldr lr, [r0, #\\at + 36]",
            "integer_pair r4, r8, r2, r3", "integer_pair r5, r9, r12, r3", "integer_pair r6, r10, lr, r3",
            ".endr",
            ".endm",
            "subs r2, r1", "lsls r2, #27", "bmi 4f", // An odd number of tiles starts half way.
            "3:", "integer_tile",
            "4:", "integer_tile",
            ".purgem integer_pair", ".purgem integer_tile",
            "ldr r2, [sp, #16]", "cmp r1, r2", "bne 3b",
            "ldr r2, [sp]", "ldr r3, [sp, #8]",
            ".if {packed}",
            "sub r4, r4, r8, lsl #8", "sub r5, r5, r9, lsl #8",
            "sub r6, r6, r10, lsl #8", "sub r7, r7, r11, lsl #8",
            "stm r2!, {{r4-r11}}",
            ".else", "stm r2!, {{r4-r7}}", ".endif",
            "str r2, [sp]", "cmp r0, r3", "bne 2b",
            "add sp, #20",
            "pop {{r4-r11}}",
            packed = const PACKED as u8,
            inout("r0") sums => _, inout("r1") job => _,
            out("r2") _, out("r3") _, out("r12") _, out("lr") _,
        )
    }
}

/// A Cortex-M0 multiplies only in its low registers, but can add to the high ones, so most sums lie
/// there. One load brings two words of weights, which shifts take apart.
#[cfg(all(thumb = "baseline", not(all(feature = "helium", target_abi = "eabihf"))))]
#[unsafe(naked)]
unsafe extern "C" fn kernel<const PACKED: bool>(sums: *mut Block, job: &Job) {
    core::arch::naked_asm!(
        "push {{r4-r7, lr}}",
        "mov r4, r8", "mov r5, r9", "mov r6, r10", "mov r7, r11", "push {{r4-r7}}",
        "ldm r1!, {{r2-r5}}",
        "movs r1, #0",
        ".if {packed}", // r1 = −128·Σx
        "mov r6, r4", "mov r8, r0",
        "1:",
        ".rept 4", "ldm r6!, {{r7}}", "sxth r0, r7", "asrs r7, #16", "subs r1, r0", "subs r1, r7", ".endr",
        "cmp r6, r5", "bne 1b",
        "lsls r1, #7", "mov r0, r8",
        ".endif",
        "push {{r0, r1, r3-r5}}", // The stack holds: sums, that start, tiles_end, x, x_end.
        "mov r0, r2",
        "2:", // A band. r5 to r8 sum whole words, r9 to r12 high bytes, and lr walks x.
        "ldr r1, [sp, #12]", "mov lr, r1", "ldr r5, [sp, #4]",
        "mov r6, r5", "mov r7, r5", "mov r8, r5",
        ".if {packed}", "movs r1, #0", ".irp sum, r9, r10, r11, r12", "mov \\sum, r1", ".endr", ".endif",
        ".macro integer_line whole, high, at",
        "ldr r3, [r0, #\\at]",
        ".if {packed}", "asrs r4, r3, #24", "muls r4, r2", "add \\high, r4", ".endif",
        "asrs r4, r3, #16", "muls r4, r2", "add \\whole, r4",
        "sxth r3, r3",
        ".if {packed}", "asrs r4, r3, #8", "muls r4, r1", "add \\high, r4", ".endif",
        "muls r3, r1", "add \\whole, r3",
        ".endm",
        "3:", // A tile, two inputs at a time.
        ".irp pair, 0, 4, 8, 12",
        "mov r2, lr", "ldr r2, [r2, #\\pair]", "sxth r1, r2", "asrs r2, #16",
        "integer_line r5, r9, \\pair", "integer_line r6, r10, \\pair+16",
        "integer_line r7, r11, \\pair+32", "integer_line r8, r12, \\pair+48",
        ".endr",
        ".purgem integer_line",
        "adds r0, #64", "movs r1, #16", "add lr, r1",
        "ldr r1, [sp, #16]", "cmp r1, lr", "beq 4f", "b 3b",
        "4:",
        "ldr r2, [sp]", "mov r1, r8",
        ".if {packed}",
        ".macro integer_split whole, high, at",
        "mov r3, \\high", "str r3, [r2, #\\at]", "lsls r3, #8", "subs \\whole, r3",
        ".endm",
        "integer_split r5, r9, 16", "integer_split r6, r10, 20",
        "integer_split r7, r11, 24", "integer_split r1, r12, 28",
        ".purgem integer_split",
        ".endif",
        "stm r2!, {{r5-r7}}", "str r1, [r2]", "adds r2, #4 + 16 * {packed}", "str r2, [sp]",
        "ldr r3, [sp, #8]", "cmp r0, r3", "beq 5f", "b 2b",
        "5:",
        "add sp, #20",
        "pop {{r4-r7}}", "mov r8, r4", "mov r9, r5", "mov r10, r6", "mov r11, r7",
        "pop {{r4-r7, pc}}",
        packed = const PACKED as u8,
    )
}

/// Helium's `vmlava` adds the eight products of a line to a core register, which must be an even one.
#[cfg(all(feature = "helium", target_abi = "eabihf"))]
#[inline(never)]
unsafe fn kernel<const PACKED: bool>(sums: *mut Block, job: &Job) {
    // SAFETY: the caller vouches for the job, and r4 to r11 are restored.
    unsafe {
        core::arch::asm!(
            ".arch armv8.1-m.main", ".arch_extension mve.fp",
            "push {{r4-r11}}",
            "mov r7, r0",
            "ldm r1, {{r3, r5, r9, r11}}", // tiles, tiles_end, x, x_end
            ".if {packed}", // q3 = −128·Σx
            "movs r0, #0", "mov r1, r9",
            "1:", "vldrh.16 q0, [r1], #16", "vaddva.s16 r0, q0", "cmp r1, r11", "bne 1b",
            "negs r0, r0", "lsls r0, #7", "vdup.32 q3, r0",
            ".endif",
            ".macro integer_line add, whole, high",
            "vldrh.16 q1, [r3], #16", "\\add \\whole, q1, q0",
            ".if {packed}", "vshr.s16 q2, q1, #8", "\\add \\high, q2, q0", ".endif",
            ".endm",
            ".macro integer_tile add",
            "vldrh.16 q0, [r1], #16",
            "integer_line \\add, r0, r8", "integer_line \\add, r2, r10",
            "integer_line \\add, r4, r12", "integer_line \\add, r6, lr",
            "cmp r1, r11",
            ".endm",
            "2:", // A band. Its first tile starts the sums, and the others add to them.
            "mov r1, r9", "integer_tile vmlav.s16", "beq 4f",
            "3:", "integer_tile vmlava.s16", "bne 3b",
            "4:",
            ".purgem integer_line", ".purgem integer_tile",
            ".if {packed}",
            "stm r7, {{r0, r2, r4, r6, r8, r10, r12, lr}}",
            "vldrw.32 q1, [r7, #16]", "vldrw.32 q0, [r7]", "vshl.i32 q1, q1, #8",
            "vadd.i32 q0, q0, q3", "vsub.i32 q0, q0, q1", "vstrw.32 q0, [r7], #32",
            ".else", "stm r7!, {{r0, r2, r4, r6}}", ".endif",
            "cmp r3, r5", "bne 2b",
            "pop {{r4-r11}}",
            packed = const PACKED as u8,
            inout("r0") sums => _, inout("r1") job => _,
            out("r2") _, out("r3") _, out("r12") _, out("lr") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _, out("d6") _, out("d7") _,
        )
    }
}
