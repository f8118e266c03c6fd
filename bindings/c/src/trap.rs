//! What a panic would do. No argument leads to one, but a `no_std` library must say.

#[cfg(not(test))]
#[panic_handler]
fn trap(_: &core::panic::PanicInfo<'_>) -> ! {
    #[cfg(target_family = "wasm")]
    core::arch::wasm32::unreachable();

    // On a chip, `abort` would link the C library's signals. A fault reaches the firmware's own handler.
    #[cfg(all(target_os = "none", target_arch = "arm"))]
    // SAFETY: the instruction only faults.
    unsafe {
        core::arch::asm!("udf #0", options(noreturn))
    }

    #[cfg(not(any(target_family = "wasm", all(target_os = "none", target_arch = "arm"))))]
    {
        unsafe extern "C" {
            safe fn abort() -> !;
        }
        abort()
    }
}

// Rust's prebuilt `core` names this for unwinding, which never happens here. As a weak reference it need
// not exist, and cannot clash with that of another Rust library in the same program.
#[cfg(target_os = "linux")]
core::arch::global_asm!(".weak rust_eh_personality");
