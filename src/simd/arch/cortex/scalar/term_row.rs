//! A weighted sum of some rows of a matrix, which is one row of a product whose left side is sparse.

use crate::simd::arch::cortex::{Strided, Sums, Term};

/// The assembly that takes `$width` sums at a time from `s0` on, while that many are left in `r2`. They
/// start at `r1` and go to `r0`. `r12` walks the terms, from `r10` to `r11`.
///
/// The `$body` adds `s24` times the values at `lr`, and `$on` moves `r3` to the next columns.
macro_rules! while_left {
    ($width:literal, $sums:literal, $on:literal, $($body:expr),+) => {
        concat!(
            "subs r2, #", $width, "\n",
            "blo 4f\n",
            "3: vldmia r1!, {{", $sums, "}}\n",
            "push {{r0, r1}}\n",
            "mov r12, r10\n",
            "cmp r12, r11\n",
            "beq 5f\n",
            "2: ldr lr, [r12], #8\n",
            "vldr s24, [r12, #-4]\n",
            "add lr, r3\n",
            $($body, "\n",)+
            "cmp r12, r11\n",
            "bne 2b\n",
            "5: pop {{r0, r1}}\n",
"vstmia r0!, {{", $sums, "}}\n",
            $on, "\n",
            "subs r2, #", $width, "\n",
            "bhs 3b\n",
            "4: adds r2, #", $width, "\n",
        )
    };
}

/// The assembly that adds `s24` times `s16` to `s23` to the first eight sums, or to the second eight.
macro_rules! add_to {
    (first) => { multiply_add!([0 1 2 3 4 5 6 7] += 24 * [16 17 18 19 20 21 22 23]) };
    (second) => { multiply_add!([8 9 10 11 12 13 14 15] += 24 * [16 17 18 19 20 21 22 23]) };
}

/// Adds to the sums each term's factor times its row, which starts its offset after `rows`.
///
/// # Safety
/// Each term's row must have a value for each sum.
#[inline(never)]
pub(crate) unsafe fn term_row(sums: Sums, terms: &[Term], rows: *const f32) {
    let (start, repeats) = sums.start_or_zeros();
    // SAFETY: the caller vouches for the rows.
    unsafe {
        fpu_asm!(
            "vpush {{s16-s24}}",
            while_left!(
                16, "s0-s15", "adds r3, #64\n sub r1, r1, r4, lsl #6",
                "vldmia lr!, {{s16-s23}}", add_to!(first), "vldmia lr, {{s16-s23}}", add_to!(second)
            ),
            while_left!(8, "s0-s7", "adds r3, #32\n sub r1, r1, r4, lsl #5", "vldmia lr, {{s16-s23}}", add_to!(first)),
            while_left!(
                4, "s0-s3", "adds r3, #16\n sub r1, r1, r4, lsl #4",
                "vldmia lr, {{s16-s19}}", multiply_add!([0 1 2 3] += 24 * [16 17 18 19])
            ),
            while_left!(1, "s0", "adds r3, #4\n sub r1, r1, r4, lsl #2", "vldr s16, [lr]", multiply_add!([0] += 24 * [16])),
            "vpop {{s16-s24}}",
            inout("r0") sums.out => _, inout("r1") start => _, in("r4") repeats,
            inout("r2") sums.len => _, inout("r3") rows => _,
            in("r10") terms.as_ptr_range().start, in("r11") terms.as_ptr_range().end,
            out("r12") _, out("lr") _,
        );
    }
}

/// The sums that [`gathered_row`] takes together.
pub(crate) const GATHERED: usize = 8;

/// The assembly that loads `s16` to `s23` from `lr` and from each `r4` bytes further on.
///
/// `vldr` cannot add two registers. So the addresses come first, and then the loads in one run.
macro_rules! gather {
    () => {
        concat!(
            "add r5, lr, r4\n adds r6, r5, r4\n adds r7, r6, r4\n add r8, r7, r4\n",
            "add r9, r8, r4\n add r1, r9, r4\n adds r0, r1, r4\n",
            "vldr s16, [lr]\n vldr s17, [r5]\n vldr s18, [r6]\n vldr s19, [r7]\n",
            "vldr s20, [r8]\n vldr s21, [r9]\n vldr s22, [r1]\n vldr s23, [r0]\n",
        )
    };
}

/// [`term_row`] for rows whose values are `columns.stride` apart.
///
/// # Safety
/// As for [`term_row`]. The sums must number a multiple of [`GATHERED`].
#[inline(never)]
pub(crate) unsafe fn gathered_row(sums: Sums, terms: &[Term], columns: Strided) {
    // SAFETY: the caller vouches for the rows.
    unsafe {
        fpu_asm!(
            "push {{r6, r7, r9}}",
            "vpush {{s16-s24}}",
            while_left!(
                16, "s0-s15", "add r3, r3, r4, lsl #4",
                gather!(), add_to!(first), "add lr, r0, r4", gather!(), add_to!(second)
            ),
            while_left!(8, "s0-s7", "", gather!(), add_to!(first)),
            "vpop {{s16-s24}}",
            "pop {{r6, r7, r9}}",
            inout("r0") sums.out => _, inout("r1") sums.start => _,
            inout("r2") sums.len => _, inout("r3") columns.start => _,
            in("r4") columns.stride, out("r5") _, out("r8") _,
            in("r10") terms.as_ptr_range().start, in("r11") terms.as_ptr_range().end,
            out("r12") _, out("lr") _,
        );
    }
}
