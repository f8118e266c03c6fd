//! What the programs share: an instruction counter, and a way to end.

#![no_std]

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m::peripheral::{Peripherals, SYST};
use policy_kernels::Error;
pub use rand_xoshiro::Xoshiro128PlusPlus as Random;

/// Ends the emulator with this outcome.
pub fn exit(outcome: Result<(), Error>) -> ! {
    let outcome = outcome.inspect_err(|error| semihosting::eprintln!("error: {error}"));
    semihosting::process::exit(outcome.is_err().into())
}

/// Counts the instructions that QEMU executes. They are not cycles.
pub struct Counter(SYST);

impl Counter {
    const WRAP: u32 = 1 << 24;
    /// Under `-icount shift=0`, a tick is 40 instructions on the Cortex-M4 board and 62.5 on the M0's.
    const HALF_INSTRUCTIONS_PER_TICK: u32 = if cfg!(target_abi = "eabihf") { 80 } else { 125 };

    /// Takes over SysTick.
    pub fn start() -> Self {
        // SAFETY: nothing else in these programs uses the core's peripherals.
        let mut timer = unsafe { Peripherals::steal() }.SYST;
        timer.set_clock_source(SystClkSource::Core);
        timer.set_reload(Self::WRAP - 1);
        timer.enable_counter();
        Self(timer)
    }

    /// The mean of `calls` calls, which must take under 600 million instructions in all.
    pub fn count<R>(
        &mut self,
        calls: u32,
        mut work: impl FnMut() -> Result<R, Error>,
    ) -> Result<u32, Error> {
        self.0.clear_current();
        let start = SYST::get_current();
        for _ in 0..calls {
            core::hint::black_box(core::hint::black_box(&mut work)()?);
        }
        let ticks = start.wrapping_sub(SYST::get_current()) % Self::WRAP;
        Ok(ticks * Self::HALF_INSTRUCTIONS_PER_TICK / (2 * calls))
    }
}
