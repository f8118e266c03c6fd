//! Barriers to the optimiser.

use crate::target::on_arm_fpu;

/// Hides a number from the optimiser, at no cost. It would otherwise work out a pointer to each row
/// of each tile in advance and spill them all, or turn a short loop into a call.
#[inline(always)]
pub(crate) fn opaque(value: usize) -> usize {
    #[cfg(any(target_arch = "arm", target_arch = "x86_64"))]
    let value = {
        let hidden;
        // SAFETY: the template is only a comment.
        unsafe {
            core::arch::asm!("/* {} */", inout(reg) value => hidden, options(pure, nomem, nostack, preserves_flags))
        };
        hidden
    };
    value
}

/// Ends the basic block on an Arm FPU, at no cost in cycles. The compiler selects instructions a block
/// at a time, so it cannot join a product before this and a sum after it into a `vmla`.
#[inline(always)]
pub(crate) fn end_block() {
    on_arm_fpu!(
        // SAFETY: neither template has an instruction, so the label is never reached.
        unsafe {
            core::arch::asm!("/* {} */", label {
                // SAFETY: as above. An empty label would be merged away.
                unsafe { core::arch::asm!("", options(nomem, nostack, preserves_flags)) }
            }, options(nomem, nostack, preserves_flags))
        }
    );
}

/// Has an Arm chip work out `value` before any later volatile load, at no cost.
#[inline(always)]
#[allow(unused_variables, reason = "only Arm reads it")]
pub(crate) fn settle(value: i32) {
    on_arm_fpu!(
        // SAFETY: the template is only a comment.
        unsafe {
            core::arch::asm!("/* {} */", in(reg) value, options(nomem, nostack, preserves_flags))
        }
    );
}
