// Start-up code for QEMU's Cortex-M4F. It prints and exits through semihosting.

#include "board.h"

extern uint32_t stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];
int main(void);

// Fills the policy's partition when the board is flashed.
__asm__(".section .policy, \"a\"\n.incbin \"" POLICY "\"\n.previous");

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, EXIT_SUCCEEDED = 0x20026, EXIT_FAILED = 0x20023 };

static void semihost(uintptr_t operation, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text) { semihost(SYS_WRITE0, (uintptr_t)text); }

void board_print_number(long number) {
  if (number < 0) board_print("-");
  const unsigned long size = number < 0 ? 0 - (unsigned long)number : (unsigned long)number;
  if (size >= 10) board_print_number((long)(size / 10));
  const char digit[] = {(char)('0' + size % 10), 0};
  board_print(digit);
}

static void fault(void) {
  board_print("a fault\n");
  semihost(SYS_EXIT, EXIT_FAILED);
}

void reset(void) {
  // CPACR, which switches the FPU on.
  *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
  __asm__ volatile("dsb\nisb" ::: "memory");
  const uint32_t *from = data_in_flash;
  for (volatile uint32_t *to = data_start; to != data_end; to++) *to = *from++;
  for (volatile uint32_t *to = bss_start; to != bss_end; to++) *to = 0;
  semihost(SYS_EXIT, main() == 0 ? EXIT_SUCCEEDED : EXIT_FAILED);
}

__attribute__((section(".vectors"), used)) static const struct {
  // cppcheck-suppress unusedStructMember
  uint32_t *stack;
  // cppcheck-suppress unusedStructMember
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
