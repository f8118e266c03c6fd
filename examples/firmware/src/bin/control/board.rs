//! What a chip's own crates would give: its interrupts, a timer and flash. These are QEMU's.

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;
use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

/// RTIC asks these two of a device.
pub const NVIC_PRIO_BITS: u8 = 4;
#[expect(dead_code, reason = "no task is bound to one")]
pub enum Interrupt {}

/// QEMU runs an instruction in each nanosecond, and its clock is 25 MHz. So this is 150,000 instructions.
const PERIOD: u32 = 3_750;
/// The control, value and reload registers of a second timer, which counts down at the same rate.
const CLOCK: *mut u32 = 0x4000_0000 as _;

/// SysTick, watched by another clock.
pub struct Timer {
    /// That clock's value when the next tick is due.
    due: u32,
    pub ticks: u32,
    /// The periods in which no tick's work ended.
    pub missed: u32,
}

impl Timer {
    pub fn start(mut systick: SYST) -> Self {
        // SAFETY: these are the timer's registers, and nothing else uses it.
        unsafe {
            CLOCK.add(2).write_volatile(u32::MAX);
            CLOCK.write_volatile(1);
        }
        systick.set_clock_source(SystClkSource::Core);
        systick.set_reload(PERIOD - 1);
        systick.clear_current();
        systick.enable_interrupt();
        let due = now().wrapping_sub(PERIOD);
        systick.enable_counter();
        Self { due, ticks: 0, missed: 0 }
    }

    pub fn finish_tick(&mut self) {
        let missed = self.due.wrapping_sub(now()) / PERIOD;
        (self.ticks, self.missed) = (self.ticks + 1, self.missed + missed);
        self.due = self.due.wrapping_sub(PERIOD.wrapping_mul(missed + 1));
    }
}

fn now() -> u32 {
    // SAFETY: reading this register changes nothing.
    unsafe { CLOCK.add(1).read_volatile() }
}

/// NOR flash, whose writes can only clear bits. Under QEMU, the memory map's `STORE` can be written.
pub struct Flash(&'static mut [u8]);
pub type FlashError = NorFlashErrorKind;

impl Flash {
    pub const BYTES: u32 = 256 * 1024;

    /// Call this only once.
    pub fn new() -> Self {
        unsafe extern "C" {
            static mut _store: [u8; Flash::BYTES as usize];
        }
        let store = &raw mut _store;
        // SAFETY: the memory map keeps these bytes for this alone.
        Self(unsafe { &mut *store })
    }
}

impl ErrorType for Flash {
    type Error = FlashError;
}

impl ReadNorFlash for Flash {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), FlashError> {
        check_read(self, offset, out.len())?;
        out.copy_from_slice(&self.0[offset as usize..][..out.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.0.len()
    }
}

impl NorFlash for Flash {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 4_096;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), FlashError> {
        check_erase(self, from, to)?;
        self.0[from as usize..to as usize].fill(0xff);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), FlashError> {
        check_write(self, offset, bytes.len())?;
        self.0[offset as usize..].iter_mut().zip(bytes).for_each(|(cell, byte)| *cell &= byte);
        Ok(())
    }
}
