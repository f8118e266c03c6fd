//! Facts about the chip that a build is for.

/// A 32-bit chip with no operating system.
const IS_MICROCONTROLLER: bool = cfg!(all(target_os = "none", target_pointer_width = "32"));

/// Whether long formulas should call one copy of a function, where others would inline it.
pub(crate) const FLASH_IS_DEAR: bool = IS_MICROCONTROLLER;
