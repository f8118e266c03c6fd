/* An STM32F405's flash, SRAM and core-coupled memory, at QEMU's addresses. QEMU lets a program write to its flash. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  POLICY : ORIGIN = 0x00080000, LENGTH = 384K
  CHECKPOINT : ORIGIN = 0x000E0000, LENGTH = 128K
  RAM : ORIGIN = 0x20000000, LENGTH = 128K
  CCM : ORIGIN = 0x20020000, LENGTH = 64K
}

ENTRY(reset)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH
  .text : { *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH
  .policy : { KEEP(*(.policy)) } > POLICY
  /* The stack comes first, so that an overflow faults and spoils nothing. */
  .stack (NOLOAD) : { . += 16K; stack_top = .; } > RAM
  .data : ALIGN(4) { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss : ALIGN(4) { bss_start = .; *(.bss .bss.* COMMON) . = ALIGN(4); bss_end = .; } > RAM
  .ccm (NOLOAD) : { *(.ccm) } > CCM
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.*) }
}

data_in_flash = LOADADDR(.data);
policy_flash = ORIGIN(POLICY);
checkpoint_flash = ORIGIN(CHECKPOINT);
