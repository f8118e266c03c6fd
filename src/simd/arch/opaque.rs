//! A barrier to the optimiser.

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
