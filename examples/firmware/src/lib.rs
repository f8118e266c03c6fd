//! What the programs share: a way to measure a call, and a way to end.

#![no_std]

#[cfg(feature = "integer")]
pub mod integer;

use core::arch::asm;
use core::fmt::Display;
use core::hint::black_box;

use policy_kernels::Error;
pub use rand_xoshiro::Xoshiro128PlusPlus as Random;

/// Ends the emulator with this outcome.
pub fn exit(outcome: Result<(), Error>) -> ! {
    let outcome = outcome.inspect_err(|error| semihosting::eprintln!("error: {error}"));
    semihosting::process::exit(outcome.is_err().into())
}

/// The default handler would spin for ever.
#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    panic!("a fault at {:#x}", frame.pc())
}

/// Calls `work` once between the two instructions at which `cortex-cycles.c` starts and ends a count,
/// then prints the row's name. On a board, read the core's cycle counter at those two places.
#[inline(never)]
pub fn measure<R>(
    name: impl Display,
    mut work: impl FnMut() -> Result<R, Error>,
) -> Result<(), Error> {
    let work = black_box(&mut work);
    // SAFETY: both instructions are hints, which change no register or memory.
    let outcome = unsafe {
        asm!("yield");
        let outcome = black_box(work());
        asm!("sev");
        outcome
    };
    outcome.map(|_| semihosting::println!("{name}"))
}
