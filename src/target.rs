//! Facts about the chip that a build is for, under the names of what they decide.
//!
//! Only `simd::arch` also asks for the target, to choose the instructions that it compiles.

/// A 32-bit chip with no operating system.
pub(crate) const IS_MICROCONTROLLER: bool =
    cfg!(all(target_os = "none", target_pointer_width = "32"));

/// Whether long formulas should call one copy of a function, where others would inline it.
pub(crate) const FLASH_IS_DEAR: bool = IS_MICROCONTROLLER;

/// Keeps the loop whose body calls this from being unrolled, if [`FLASH_IS_DEAR`].
#[inline(always)]
pub(crate) fn keep_rolled() {
    if FLASH_IS_DEAR {
        core::hint::black_box(());
    }
}

/// Whether a chip's build has left out the optional activations, which is done only to save flash.
pub(crate) const WANTS_LEAST_FLASH: bool = FLASH_IS_DEAR && !cfg!(feature = "activations");

/// Whether a second copy of a loop is worth a few percent of speed. It is not in a chip's flash, nor
/// in a WebAssembly module, which is downloaded.
pub(crate) const CODE_IS_CHEAP: bool = cfg!(target_pointer_width = "64");

/// Whether an engine compiles the code again, with few registers to give.
pub(crate) const IS_WASM: bool = cfg!(target_family = "wasm");

/// Whether the compiler works out each row's address from that of the row before, in a slow chain.
pub(crate) const CHAINS_ADDRESSES: bool = cfg!(target_arch = "x86_64");

/// Regions of memory start at a multiple of this many values, so that no vector load straddles a
/// cache line. A microcontroller has neither vectors nor a cache.
pub(crate) const ALIGNMENT: usize = if IS_MICROCONTROLLER { 1 } else { 16 };

/// A type that starts on a cache line. On 32-bit targets, where memory is short, it asks for nothing.
#[cfg_attr(target_pointer_width = "64", repr(align(64)))]
pub(crate) struct LineAligned;

/// The first type or value where arithmetic is an instruction, and the second where it is a call.
///
/// Stable Rust does not show RISC-V's F extension, but it shows Zicsr, which F implies. Nor does it show
/// an Arm FPU under the soft-float ABI, so such a build gets the compact loops.
#[cfg(not(all(
    target_os = "none",
    any(
        all(target_arch = "arm", target_abi = "eabi"),
        all(target_arch = "riscv32", not(any(target_feature = "f", target_feature = "zicsr"))),
    )
)))]
macro_rules! if_fpu {
    ({ $($with:tt)+ } else { $($without:tt)+ }) => { $($with)+ };
}
#[cfg(all(
    target_os = "none",
    any(
        all(target_arch = "arm", target_abi = "eabi"),
        all(target_arch = "riscv32", not(any(target_feature = "f", target_feature = "zicsr"))),
    )
))]
macro_rules! if_fpu {
    ({ $($with:tt)+ } else { $($without:tt)+ }) => { $($without)+ };
}
pub(crate) use if_fpu;

/// Without an FPU, unrolling would only take flash.
pub(crate) const HAS_FPU: bool = if_fpu!({ true } else { false });

/// Whether `f32` kernels take the `"fpu"` path, which suits a core that runs one instruction at a time.
pub(crate) const IS_FPU_CHIP: bool = IS_MICROCONTROLLER && HAS_FPU;

/// Whether `libm` takes a square root in software, even on a CPU that has an instruction for it.
pub(crate) const LIBM_ROOT_IS_SOFTWARE: bool =
    cfg!(any(target_arch = "arm", target_arch = "riscv32"));

/// Whether there is a 32-bit Arm FPU.
const HAS_ARM_FPU: bool = cfg!(all(target_arch = "arm", target_abi = "eabihf"));

/// Whether a fused multiply-add is cheaper than its two halves, as on a Cortex-M7. Stable Rust does not
/// tell that core from an M4, so a feature does.
#[allow(dead_code, reason = "only Arm reads it")]
pub(crate) const FUSES_PRODUCTS: bool = cfg!(feature = "cortex-m7");

/// Whether the core has Helium with floating point, as a Cortex-M55 or M85 has. Stable Rust does not
/// tell, so a feature does.
#[allow(dead_code, reason = "only Arm reads it")]
pub(crate) const HAS_HELIUM: bool = HAS_ARM_FPU && IS_MICROCONTROLLER && cfg!(feature = "helium");

/// Compiles a statement only for a Cortex-M with an FPU. Among the 32-bit Arm targets, only
/// the M profile lacks 64-bit atomics.
macro_rules! on_cortex_fpu {
    ($code:expr) => {
        #[cfg(all(target_arch = "arm", target_abi = "eabihf", not(target_has_atomic = "64")))]
        $code;
    };
}
pub(crate) use on_cortex_fpu;

/// Compiles a statement only if `HAS_ARM_FPU`, since other targets would refuse its assembly.
macro_rules! on_arm_fpu {
    ($statement:expr) => {
        #[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
        $statement;
    };
}
pub(crate) use on_arm_fpu;

/// Always inlines a function if [`CODE_IS_CHEAP`], so that its arguments stay in registers.
macro_rules! inline_if_code_is_cheap {
    ($function:item) => {
        #[cfg_attr(target_pointer_width = "64", inline(always))]
        #[cfg_attr(not(target_pointer_width = "64"), inline)]
        $function
    };
}
pub(crate) use inline_if_code_is_cheap;

/// Always inlines a function, unless [`IS_WASM`]: there it would take registers from its caller's loop.
macro_rules! inline_except_in_wasm {
    ($function:item) => {
        #[cfg_attr(target_family = "wasm", inline(never))]
        #[cfg_attr(not(target_family = "wasm"), inline(always))]
        $function
    };
}
pub(crate) use inline_except_in_wasm;

/// Always inlines a function, except on a microcontroller: there a loop needs all the registers.
#[cfg(feature = "integer")]
macro_rules! inline_except_on_microcontrollers {
    ($function:item) => {
        #[cfg_attr(all(target_os = "none", target_pointer_width = "32"), inline(never))]
        #[cfg_attr(not(all(target_os = "none", target_pointer_width = "32")), inline(always))]
        $function
    };
}
#[cfg(feature = "integer")]
pub(crate) use inline_except_on_microcontrollers;
