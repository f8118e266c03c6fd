//! A matrix times a vector: dot products of one row with eight, four or one rows of weights at a time.

use crate::simd::arch::cortex::{Strided, Sums, turns};

/// The assembly that takes `$width` sums at a time, while that many are left. It begins and ends with
/// `r1` at the first row that no sum has taken.
macro_rules! while_left {
    (
        $width:literal, sums: [$($n:literal)+], weights: [$($weight:literal)+],
        rows: [$($above:literal -> $row:literal),*]
    ) => {
        concat!(
            "subs lr, #", $width, "\n",
            "blo 4f\n",
            "3: ldrd r0, r9, [sp]\n",
            $("add r", $row, ", r", $above, ", r0\n",)*
            "vldmia r12!, {{s1-s", $width, "}}\n",
            "ldr r0, [sp, #8]\n",
            enter_at_step!("0,1,2,3,4,5,6,7,8"),
            "5: add r9, #32\n",
            $("adds r", $n, ", #32\n",)+
            ".irp step,0,1,2,3,4,5,6,7\n",
            r"2\step: vldr s0, [r9, #4 * \step]", "\n",
            $("vldr s", $weight, ", [r", $n, r", #4 * \step]", "\n",)+
            multiply_add!([$($n)+] += 0 * [$($weight)+]),
            ".endr\n",
            "28: cmp r9, r10\n",
            "bne 5b\n",
            "vstmia r11!, {{s1-s", $width, "}}\n",
            "ldr r0, [sp, #12]\n",
            "add r1, r", $width, ", r0\n",
            "subs lr, #", $width, "\n",
            "bhs 3b\n",
            "4: add lr, #", $width, "\n",
        )
    };
}

/// Adds to each sum the dot product of `x` with its row of `weights`.
///
/// # Safety
/// `weights` must have a row for each sum, and those rows and `x` must have `depth` values.
#[inline(never)]
pub(crate) unsafe fn dot_row(sums: Sums, x: *const f32, weights: Strided, depth: usize) {
    let (turns, left_out) = turns(depth, 8);
    let (x, walked) = (x.wrapping_sub(left_out), 32 * (turns - 1));
    // Sum `n` is in `s{n}`, and `r{n}` points at its row. `s0` holds a value of `x`, which `r9` walks up
    // to `r10`. The stack has the stride, `x`, the steps left out, and the way on to the next row.
    // SAFETY: the caller vouches for the rows, and the steps that would read before them are left out.
    unsafe {
        fpu_asm!(
            "push {{r0, r2-r4, r6, r7, r9}}",
            while_left!(
                8, sums: [1 2 3 4 5 6 7 8], weights: [9 10 11 12 13 14 15 16],
                rows: [1 -> 2, 2 -> 3, 3 -> 4, 4 -> 5, 5 -> 6, 6 -> 7, 7 -> 8]
            ),
            while_left!(4, sums: [1 2 3 4], weights: [9 10 11 12], rows: [1 -> 2, 2 -> 3, 3 -> 4]),
            while_left!(1, sums: [1], weights: [9], rows: []),
            "add sp, #16",
            "pop {{r6, r7, r9}}",
            inout("r0") weights.stride => _,
            inout("r1") weights.start.wrapping_sub(left_out) => _,
            inout("r2") x => _,
            inout("r3") left_out => _,
            inout("r4") weights.stride.wrapping_sub(walked) => _,
            in("r10") x.wrapping_byte_add(walked),
            inout("r11") sums.out => _,
            inout("r12") sums.start => _,
            inout("lr") sums.len => _,
            out("r5") _, out("r8") _, out("s16") _,

        );
    }
}
