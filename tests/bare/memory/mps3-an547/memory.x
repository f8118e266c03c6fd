/* mps3-an547 has only 512K at address 0. The vector table goes there, and the code in DRAM. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 0x60400000
  RAM : ORIGIN = 0x60400000, LENGTH = 4M
}
_stext = 0x60000000;
