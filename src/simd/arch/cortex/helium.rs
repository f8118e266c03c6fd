//! The row kernels in Helium, which fuses four multiply-adds in an instruction. It flushes subnormal
//! numbers to zero.
//!
//! A load and a multiply-add that follow each other overlap, so they alternate. A row's own loads then
//! cost nothing, and there is no register tile.

use super::{LAST_NEGATIVE, Strided, Sums, Term};

/// The sums that [`gathered_row`] takes together.
pub(crate) const GATHERED: usize = 4;

/// `asm!` that may use Helium, its registers `q0` to `q7`, and `lr` for a loop.
macro_rules! helium_asm {
    ($($arguments:tt)+) => {
        fpu_asm!(
            ".arch armv8.1-m.main", ".arch_extension mve.fp",
            $($arguments)+
            out("lr") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
        )
    };
}

/// The assembly that takes `$width` dot products at a time, while that many are left. Each has a register
/// of partial sums, whose four lanes end as one `$total`. The loop masks its own last turn.
macro_rules! dots {
    ($width:literal, $($row:literal: $sums:literal [$a:literal $b:literal $c:literal $d:literal] $total:literal),+; $($store:literal),+) => {
        concat!(
            "subs {len}, #", $width, "\n blo 5f\n",
            "3: mov r4, {x}\n",
            $("vmov.i32 ", $sums, ", #0\n mov ", $row, ", {weights}\n add {weights}, {stride}\n",)+
            "ldr lr, [sp]\n wlstp.32 lr, lr, 4f\n",
            "2: vldrw.u32 q4, [r4], #16\n",
            $("vldrw.u32 q5, [", $row, "], #16\n vfma.f32 ", $sums, ", q4, q5\n",)+
            "letp lr, 2b\n 4:\n",
            $("vadd.f32 s", $a, ", s", $a, ", s", $b, "\n vadd.f32 s", $c, ", s", $c, ", s", $d, "\n",)+
            $("vadd.f32 s", $total, ", s", $a, ", s", $c, "\n",)+
            $($store, "\n",)+
            "subs {len}, #", $width, "\n bhs 3b\n",
            "5: adds {len}, #", $width, "\n",
        )
    };
}

/// Adds to each sum the dot product of `x` with its row of `weights`.
///
/// # Safety
/// `weights` must have a row for each sum, and those rows and `x` must have `depth` values.
#[inline(never)]
pub(crate) unsafe fn dot_row(sums: Sums, x: *const f32, weights: Strided, depth: usize) {
    // SAFETY: the caller vouches for the rows, and for the core through the feature.
    unsafe {
        helium_asm!(
            "push {{r0}}",
            dots!(
                4, "r0": "q0" [0 1 2 3] 16, "r1": "q1" [4 5 6 7] 17, "r2": "q2" [8 9 10 11] 18, "r3": "q3" [12 13 14 15] 19;
                "vldrw.u32 q5, [{start}], #16", "vadd.f32 q4, q4, q5", "vstrw.32 q4, [{out}], #16"
            ),
            dots!(1, "r0": "q0" [0 1 2 3] 16; "vldmia {start}!, {{s0}}", "vadd.f32 s0, s0, s16", "vstmia {out}!, {{s0}}"),
            "add sp, #4",
            out = inout(reg) sums.out => _, start = inout(reg) sums.start => _, len = inout(reg) sums.len => _,
            x = in(reg) x, weights = inout(reg) weights.start => _, stride = in(reg) weights.stride,
            inout("r0") depth => _, out("r1") _, out("r2") _, out("r3") _, out("r4") _,
        );
    }
}

/// The assembly that fills the registers `q{n}` with sums, while `$width` are left. For each term, `$load`
/// brings register `n`'s values to `q6`, from `r0` on. `$on` moves `{rows}` to the next columns. With
/// no sums left, it jumps to label 6.
#[rustfmt::skip]
macro_rules! terms {
    ($width:literal, $registers:literal) => {
        terms!($width, $registers, r"vldrw.u32 q6, [r0, #16 * \n]", concat!(
            "add {rows}, #4 * ", $width, "\n",
            "mov r0, #4 * ", $width, "\n mls {start}, {repeats}, r0, {start}",
        ))
    };
    ($width:literal, $registers:literal, $load:literal, $on:expr) => {
        concat!(
            "subs {len}, #", $width, "\n blo 5f\n",
            "3: mov r2, {terms}\n",
            ".irp n,", $registers, "\n", r"vldrw.u32 q\n, [{start}], #16", "\n.endr\n",
            "wls lr, {count}, 4f\n",
            "2: ldrd r0, r1, [r2], #8\n add r0, {rows}\n",
            ".irp n,", $registers, "\n", $load, "\n", r"vfma.f32 q\n, q6, r1", "\n.endr\n",
            "le lr, 2b\n 4:\n",
            ".irp n,", $registers, "\n", r"vstrw.32 q\n, [{out}], #16", "\n.endr\n",
            $on, "\n",
            "subs {len}, #", $width, "\n bhs 3b\n",
            "5: adds {len}, #", $width, "\n beq 6f\n",
        )
    };
}

/// Adds to the sums each term's factor times its row, which starts its offset after `rows`.
///
/// # Safety
/// Each term's row must have a value for each sum.
#[inline(never)]
pub(crate) unsafe fn term_row(sums: Sums, terms: &[Term], rows: *const f32) {
    let (start, repeats) = sums.start_or_zeros();
    // SAFETY: the caller vouches for the rows, and for the core through the feature.
    unsafe {
        helium_asm!(
            terms!(24, "0,1,2,3,4,5"),
            terms!(16, "0,1,2,3"),
            terms!(8, "0,1"),
            terms!(4, "0"),
            // A mask covers the last one to three sums.
            "vctp.32 {len}",
            "vpst", "vldrwt.u32 q0, [{start}]",
            "wls lr, {count}, 4f",
            "2: ldrd r0, r1, [{terms}], #8",
            "add r0, {rows}",
            "vpst", "vldrwt.u32 q6, [r0]",
            "vfma.f32 q0, q6, r1",
            "le lr, 2b",
            "4: vpst", "vstrwt.32 q0, [{out}]",
            "6:",
            out = inout(reg) sums.out => _, start = inout(reg) start => _, repeats = in(reg) repeats,
            len = inout(reg) sums.len => _,
            terms = inout(reg) terms.as_ptr() => _, count = in(reg) terms.len(), rows = inout(reg) rows => _,
            out("r0") _, out("r1") _, out("r2") _,
        );
    }
}

/// [`term_row`] for rows whose values are `columns.stride` apart.
///
/// # Safety
/// As for [`term_row`]. The sums must number a multiple of [`GATHERED`].
#[inline(never)]
pub(crate) unsafe fn gathered_row(sums: Sums, terms: &[Term], columns: Strided) {
    // SAFETY: the caller vouches for the rows, and for the core through the feature.
    unsafe {
        helium_asm!(
            // `q7` has the offsets of four columns.
            "movs r0, #0", "vidup.u32 q7, r0, #1", "vmul.i32 q7, q7, {stride}",
            terms!(
                16, "0,1,2,3",
                ".if \\n\n add r0, r0, {stride}, lsl #2\n .endif\n vldrw.u32 q6, [r0, q7]",
                "add {rows}, {rows}, {stride}, lsl #4"
            ),
            terms!(4, "0", "vldrw.u32 q6, [r0, q7]", "add {rows}, {rows}, {stride}, lsl #2"),
            "6:",
            out = inout(reg) sums.out => _, start = inout(reg) sums.start => _, len = inout(reg) sums.len => _,
            terms = in(reg) terms.as_ptr(), count = in(reg) terms.len(),
            rows = inout(reg) columns.start => _, stride = in(reg) columns.stride,
            out("r0") _, out("r1") _, out("r2") _,
        );
    }
}

/// Zeroes each negative value, and keeps a NaN.
#[inline(never)]
pub(crate) fn relu(values: &mut [f32]) {
    // SAFETY: it touches `len` values.
    unsafe {
        fpu_asm!(
            ".arch armv8.1-m.main", ".arch_extension mve.fp",
            "vmov.i32 q1, #0",
            "wlstp.32 lr, {len}, 3f",
            "2: vldrw.u32 q0, [{at}], #16",
            "vpt.s32 le, q0, {last_negative}", "vstrwt.32 q1, [{at}, #-16]",
            "letp lr, 2b",
            "3:",
            at = inout(reg) values.as_mut_ptr() => _, len = in(reg) values.len(),
            last_negative = in(reg) LAST_NEGATIVE, out("lr") _,
        );
    }
}

/// Zeroes each value whose gate is 0 or below.
#[inline(never)]
pub(crate) fn close_gates(values: &mut [f32], gates: &[f32]) {
    // SAFETY: it touches as many values as the shorter slice has.
    unsafe {
        fpu_asm!(
            ".arch armv8.1-m.main", ".arch_extension mve.fp",
            "vmov.i32 q1, #0",
            "wlstp.32 lr, {len}, 3f",
            "2: vldrw.u32 q0, [{gates}], #16",
            // The bits are compared, since a comparison of numbers would take a subnormal gate for 0.
            "vpt.s32 le, q0, {last_negative}", "vstrwt.32 q1, [{at}]",
            "vpt.i32 eq, q0, zr", "vstrwt.32 q1, [{at}], #16",
            "letp lr, 2b",
            "3:",
            at = inout(reg) values.as_mut_ptr() => _, gates = inout(reg) gates.as_ptr() => _,
            len = in(reg) values.len().min(gates.len()), last_negative = in(reg) LAST_NEGATIVE, out("lr") _,
        );
    }
}
