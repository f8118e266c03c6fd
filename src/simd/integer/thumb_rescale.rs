//! The end of a linear or ReLU layer on a Cortex-M core with DSP instructions or Helium. The compiler
//! spills its pointers here, and takes half as long again.

use super::lanes::{Block, Run};

/// Writes `((sum >> SUM_SHIFT)·multiplier + bias) >> shift` for each row, saturated to 16 bits, and to 0
/// from below if `RELU`. Returns `false`, having done nothing, on any other core.
#[inline(always)]
#[allow(unused_variables, reason = "only Arm reads them")]
pub(crate) fn rescale_by_hand<const SUM_SHIFT: u32, const RELU: bool>(
    out: &mut [Run],
    sums: &[Block],
    scales: &[[Block; 2]],
    shift: u32,
) -> bool {
    let blocks = sums.len();
    let fits = blocks > 0 && blocks <= out.len() && blocks <= scales.len();
    debug_assert!(fits);

    #[cfg(all(thumb = "dsp", not(all(feature = "helium", target_abi = "eabihf"))))]
    if fits {
        // SAFETY: all three slices have `blocks` items.
        unsafe {
            core::arch::asm!(
                "2:",
                ".irp at, 0, 8, 16, 24",
                "ldr {a}, [{sums}], #4", "ldr {b}, [{sums}], #4",
                "ldr {m}, [{scales}, #\\at]", "ldr {n}, [{scales}, #\\at + 4]",
                "ldr {c}, [{scales}, #\\at + 32]", "ldr {d}, [{scales}, #\\at + 36]",
                "asr {a}, #{sum_shift}", "mla {a}, {a}, {m}, {c}", "asr {a}, {shift}",
                "asr {b}, #{sum_shift}", "mla {b}, {b}, {n}, {d}", "asr {b}, {shift}",
                ".if {relu}", "usat {a}, #15, {a}", "usat {b}, #15, {b}",
                ".else", "ssat {a}, #16, {a}", "ssat {b}, #16, {b}", ".endif",
                "strh {a}, [{out}], #2", "strh {b}, [{out}], #2",
                ".endr",
                "adds {scales}, #64", "subs {blocks}, #1", "bne 2b",
                out = inout(reg) out.as_mut_ptr() => _, sums = inout(reg) sums.as_ptr() => _,
                scales = inout(reg) scales.as_ptr() => _, blocks = inout(reg) blocks => _,
                shift = in(reg) shift, sum_shift = const SUM_SHIFT, relu = const RELU as u8,
                a = out(reg) _, b = out(reg) _, c = out(reg) _, d = out(reg) _, m = out(reg) _, n = out(reg) _,
                options(nostack),
            );
        }
        return true;
    }

    #[cfg(all(feature = "helium", target_abi = "eabihf"))]
    if fits {
        // SAFETY: all three slices have `blocks` items, and d0 to d7 are q0 to q3.
        unsafe {
            core::arch::asm!(
                ".arch armv8.1-m.main", ".arch_extension mve.fp",
                "vmov.i32 q3, #0",
                "2:",
                ".irp advance, 16, 48",
                "vldrw.32 q0, [{sums}], #16", "vshr.s32 q0, q0, #{sum_shift}",
                "vldrw.32 q2, [{scales}, #32]", "vldrw.32 q1, [{scales}], #\\advance",
                "vmul.i32 q0, q0, q1", "vadd.i32 q0, q0, q2", "vshl.s32 q0, {left}",
                ".if {relu}", "vmax.s32 q0, q0, q3", ".endif",
                "vqmovnb.s32 q0, q0", "vstrh.32 q0, [{out}], #8",
                ".endr",
                "subs {blocks}, #1", "bne 2b",
                out = inout(reg) out.as_mut_ptr() => _, sums = inout(reg) sums.as_ptr() => _,
                scales = inout(reg) scales.as_ptr() => _, blocks = inout(reg) blocks => _,
                left = in(reg) shift.wrapping_neg(), sum_shift = const SUM_SHIFT, relu = const RELU as u8,
                out("d0") _, out("d1") _, out("d2") _, out("d3") _,
                out("d4") _, out("d5") _, out("d6") _, out("d7") _,
                options(nostack),
            );
        }
        return true;
    }
    false
}
