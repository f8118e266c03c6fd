//! A policy's step as Rust firmware takes it, for `tests/firmware/cycles.c` to compare with.

#![no_std]

use core::arch::asm;
use core::hint::black_box;

use policy_kernels::formats::PolicyFile;

/// Acts between the two instructions that start and end a count of cycles, and gives the action.
///
/// # Safety
/// `file` must point to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn act_in_rust(file: *const u8, size: usize, observation: &[f32; 3]) -> f32 {
    // SAFETY: the caller vouches for it.
    let bytes = unsafe { core::slice::from_raw_parts(file, size) };
    let Ok(file) = PolicyFile::<f32>::open(bytes) else { return f32::NAN };
    let (mut action, mut scratch) = ([f32::NAN], [0.0; 128]);
    // `pk_policy_open` does this too, as does `examples/firmware`.
    if file.self_test(&mut scratch).is_err() {
        return f32::NAN;
    }
    let (policy, out, seen) = black_box((file.policy(), &mut action[..], &observation[..]));
    // SAFETY: both instructions are hints, which change no register or memory.
    unsafe {
        asm!("yield");
        let _ = black_box(policy.act_with_state(out, seen, &mut [], &mut scratch));
        asm!("sev");
    }
    action[0]
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: the instruction only faults.
    unsafe { asm!("udf #0", options(noreturn)) }
}
