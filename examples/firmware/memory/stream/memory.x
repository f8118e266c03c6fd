/* A BBC micro:bit, which has a Cortex-M0. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 16K
}

/* The stack has all the RAM that is left. */
_ram_used = LENGTH(RAM);
_flash_used = SIZEOF(.vector_table) + SIZEOF(.text) + SIZEOF(.rodata) + SIZEOF(.data);
