/* An STM32F405: 1 MB of flash, 128 KB of SRAM, and 64 KB of core-coupled memory that does not adjoin it.
   These are QEMU's addresses. On the chip, the flash is at 0x08000000 and CCM at 0x10000000. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 768K
  STORE : ORIGIN = 0x000C0000, LENGTH = 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 128K
  CCM : ORIGIN = 0x20020000, LENGTH = 64K
}

/* The stack comes first, so that on the chip an overflow faults. */
_stack_end = ORIGIN(CCM);
_stack_start = _stack_end + 16K;
_store = ORIGIN(STORE);

_ram_used = SIZEOF(.data) + SIZEOF(.bss) + SIZEOF(.uninit) + 16K;
_flash_used = SIZEOF(.vector_table) + SIZEOF(.text) + SIZEOF(.rodata) + SIZEOF(.data);
