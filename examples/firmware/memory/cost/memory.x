/* Memory that QEMU's Cortex-M4 and Cortex-M55 boards both have. The largest row needs 800 KB. */
MEMORY {
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  RAM : ORIGIN = 0x21000000, LENGTH = 4M
}
