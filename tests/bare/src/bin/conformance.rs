//! The conformance suite with no operating system and no allocator.

#![no_std]
#![no_main]

#[path = "../../../conformance/suite/mod.rs"]
mod suite;

use core::fmt::Write;

/// The Cortex-M0 has 16 KB in all, which is too little for SAC, TD3 and PPO in `f64`.
const IS_SMALL: bool = cfg!(all(target_arch = "arm", not(target_has_atomic = "32")));
const MAY_SKIP: u32 = if IS_SMALL && cfg!(feature = "only-f64") { 3 } else { 0 };

/// The checks of files need less, and more of the stack.
const ARENA_LEN: usize = match (IS_SMALL, cfg!(feature = "only-files")) {
    (true, true) => 768,
    (true, false) => 1_152,
    (false, _) => 6_144,
};

// Not inlined, so that it saves no FPU register before the FPU is on.
#[inline(never)]
fn passes() -> bool {
    // On the stack, so that an overflow faults, and cannot silently overwrite it.
    let mut arena = [0; ARENA_LEN];
    let mut tally = suite::Tally::default();
    if cfg!(feature = "only-files") {
        suite::run::<f32>(suite::file_checks::<f32>(), &mut arena, &mut tally, &mut Console);
    } else if !cfg!(feature = "only-f64") {
        suite::run::<f32>(suite::checks::<f32>(), &mut arena, &mut tally, &mut Console);
    }
    if !cfg!(feature = "only-f32") {
        suite::run::<f64>(suite::checks::<f64>(), &mut arena, &mut tally, &mut Console);
    }
    let suite::Tally { passed, failed, skipped } = tally;
    let backend = policy_kernels::backend();
    let _ = writeln!(Console, "{backend}: {passed} passed, {failed} failed, {skipped} skipped");
    passed > 0
        && failed == 0
        && skipped == MAY_SKIP
        && (backend == "simd128") == cfg!(feature = "expect-simd128")
        && (backend == "fpu") == cfg!(any(target_abi = "eabihf", feature = "expect-fpu"))
}

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        host::print(text);
        Ok(())
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    let _ = writeln!(Console, "{info}");
    host::abort()
}

#[cfg(target_os = "none")]
mod host {
    pub use semihosting::process::abort;

    pub fn print(text: &str) {
        semihosting::print!("{text}");
    }

    #[cfg_attr(target_arch = "arm", cortex_m_rt::entry)]
    #[cfg_attr(target_arch = "riscv32", riscv_rt::entry)]
    fn main() -> ! {
        // Under the soft-float ABI, the runtime leaves a Cortex-M4's FPU off.
        #[cfg(all(target_abi = "eabi", target_has_atomic = "32"))]
        // SAFETY: this is the address of CPACR, and these bits only give access to the FPU.
        unsafe {
            core::arch::asm!("str {}, [{}]", "dsb", "isb", in(reg) 0xf << 20, in(reg) 0xe000_ed88_u32);
        }
        semihosting::process::exit(i32::from(!super::passes()))
    }
}

#[cfg(target_family = "wasm")]
mod host {
    pub use core::arch::wasm32::unreachable as abort;

    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        safe fn write(text: *const u8, len: usize);
    }

    pub fn print(text: &str) {
        write(text.as_ptr(), text.len());
    }

    #[unsafe(no_mangle)]
    extern "C" fn run() -> i32 {
        i32::from(!super::passes())
    }
}
