/* An STM32F405's flash and SRAM, at QEMU's addresses. The policy has flash of its own, so that a new
   one can be written there without new firmware. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 128K
  POLICY : ORIGIN = 0x00020000, LENGTH = 896K
  RAM : ORIGIN = 0x20000000, LENGTH = 128K
}

SECTIONS {
  .policy : {
    KEEP(*(.policy));
  } > POLICY
} INSERT AFTER .got;

_policy_start = ORIGIN(POLICY);
_policy_end = ORIGIN(POLICY) + LENGTH(POLICY);
