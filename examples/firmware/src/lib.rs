//! What the programs share: a way to measure a call, and a way to end.

#![no_std]

#[cfg(feature = "integer")]
pub mod integer;

use core::arch::asm;
use core::fmt::Display;
use core::hint::black_box;

use policy_kernels::Error;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::Shape;
use policy_kernels::linalg::Activation::{Identity, LeakyRelu};
use policy_kernels::nn::{Hidden, Layer};
pub use rand_xoshiro::Xoshiro128PlusPlus as Random;

/// The networks of a streaming learner for Pendulum.
pub const STREAM: Shape = {
    const NORM: Layer = Layer::plain_norm(LeakyRelu(0.01));
    const ACTOR: [Layer; 4] = [Layer::dense(12, Identity), NORM, Layer::dense(12, Identity), NORM];
    const CRITIC: [Layer; 4] = [Layer::dense(14, Identity), NORM, Layer::dense(14, Identity), NORM];
    Shape { critic: Hidden::of(&CRITIC), ..Shape::new(3, 1, Hidden::of(&ACTOR), 1) }
};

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

/// Prints the mean return of `act` over 100 episodes of Pendulum.
pub fn print_score(
    rng: &mut Random,
    mut act: impl FnMut(&mut [f32], &[f32]) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut pendulum, mut torque, mut earned) = (Pendulum::default(), [0.0], 0.0);
    for _ in 0..100 {
        pendulum.reset(rng);
        for _ in 0..Pendulum::<f32>::STEPS {
            act(&mut torque, &pendulum.observation())?;
            earned += pendulum.step(torque[0])?.reward;
        }
    }
    semihosting::println!("mean_return {:.1}", earned / 100.0);
    Ok(())
}

/// Prints the flash, the RAM and the stack that the program has used.
pub fn print_memory() {
    // The memory map defines these. The first two are sizes, which it can give only as addresses.
    unsafe extern "C" {
        static _flash_used: u8;
        static _ram_used: u8;
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (bottom, top) = (&raw const _stack_end, &raw const _stack_start);
    let words = (top.addr() - bottom.addr()) / 4;
    // SAFETY: each word is within the stack, which start-up code painted.
    let untouched = (0..words).take_while(|&word| unsafe { bottom.wrapping_add(word).read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE);
    let peak = 4 * (words - untouched.count());
    semihosting::println!("flash_bytes {}", (&raw const _flash_used).addr());
    semihosting::println!("ram_bytes {}", (&raw const _ram_used).addr());
    semihosting::println!("peak_stack_bytes {peak}");
    assert!(peak < 4 * words, "the stack overflowed");
}
