//! Micro-kernels for `f32` matrix products on a Cortex-M with an FPU, scheduled by hand.
//!
//! The compiler uses `vmla`, which takes three cycles on an M4, or puts each `vadd` right after its
//! `vmul`, which takes as long. Here several `vmul`s come first and their `vadd`s after, which is two
//! cycles for each pair. Every sum takes its terms in order, so the bits are those of a plain loop.
//!
//! Each loop is under 1 KB, which is the instruction cache of an STM32F4's flash. An unrolled loop is
//! entered partway through its first turn (Duff's device), so it needs no second loop for a remainder.
//!
//! A kernel saves the registers that it uses by itself, since it needs some that `asm!` cannot name. It
//! is never inlined, because the compiler misjudges the size of assembly that repeats. Strides count bytes.

/// The assembly for `sums += x·values`, on `s` registers by number. It overwrites the registers after
/// `via`, or else the values.
#[cfg(not(feature = "cortex-m7"))]
macro_rules! multiply_add {
    ($sums:tt += $x:literal * $values:tt) => { multiply_add!($sums += $x * $values via $values) };
    ([$($sum:literal)+] += $x:literal * [$($value:literal)+] via [$($product:literal)+]) => {
        concat!(
            $("vmul.f32 s", $product, ", s", $x, ", s", $value, "\n",)+
            $("vadd.f32 s", $sum, ", s", $sum, ", s", $product, "\n",)+
        )
    };
}

/// The assembly for `sums += x·values`, fused. An M7 starts one of these in each cycle.
#[cfg(feature = "cortex-m7")]
macro_rules! multiply_add {
    ([$($sum:literal)+] += $x:literal * [$($value:literal)+] $(via $products:tt)?) => {
        concat!($("vfma.f32 s", $sum, ", s", $x, ", s", $value, "\n",)+)
    };
}

/// The assembly that jumps to step `r0` of a loop whose steps have the labels `2{step}`.
#[rustfmt::skip]
macro_rules! enter_at_step {
    ($steps:literal) => {
        concat!(
            "tbh [pc, r0, lsl #1]\n",
            "9:\n.irp step,", $steps, "\n",
            r".short (2\step\()f - 9b) / 2", "\n",
            ".endr\n",
        )
    };
}

/// `asm!` that may overwrite `s0` to `s15`. `clobber_abi` would also name registers that these FPUs lack.
macro_rules! fpu_asm {
    ($($arguments:tt)+) => {
        core::arch::asm!(
            $($arguments)+
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _, out("d6") _, out("d7") _,
        )
    };
}

#[cfg(feature = "helium")]
mod helium;
#[cfg(not(feature = "helium"))]
mod scalar;
mod tile;
mod zeros;

#[cfg(feature = "helium")]
pub(crate) use helium::*;
#[cfg(not(feature = "helium"))]
pub(crate) use scalar::*;
pub(crate) use tile::{TILE, tiles};
pub(crate) use zeros::{has_zeros, list_terms};

/// As signed integers, the bits of the numbers from −0 to −∞ are the least, and those of a NaN are above this.
const LAST_NEGATIVE: u32 = f32::NEG_INFINITY.to_bits();

/// A matrix whose rows are `stride` bytes apart.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Strided {
    pub(crate) start: *const f32,
    pub(crate) stride: usize,
}

/// Which sides of a product have their values for one sum next to each other in memory.
#[derive(Clone, Copy)]
pub(crate) enum AlongDepth {
    Both,
    Left,
    Neither,
}

/// Some neighbouring sums in one row of a result.
#[derive(Clone, Copy)]
pub(crate) struct Sums {
    pub(crate) out: *mut f32,
    /// The values that they start at, which may be `out` itself. For [`term_row`], null stands for zeros.
    pub(crate) start: *const f32,
    pub(crate) len: usize,
}

impl Sums {
    /// Where the first sums start, and 1 if all others start there too, or else 0.
    #[inline(always)]
    fn start_or_zeros(self) -> (*const f32, usize) {
        static ZEROS: [f32; 24] = [0.0; 24];
        if self.start.is_null() { (ZEROS.as_ptr(), 1) } else { (self.start, 0) }
    }
}

/// A factor, and the offset in bytes of the row that it multiplies.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Term {
    offset: usize,
    factor: f32,
}

/// The turns of a loop of `unroll` steps that cover `steps`, and how many steps its first turn leaves out.
#[inline(always)]
fn turns(steps: usize, unroll: usize) -> (usize, usize) {
    let turns = steps.div_ceil(unroll).max(1);
    (turns, turns * unroll - steps)
}
