// What your board's SDK would give: start-up, a console, and two partitions of flash.

#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

enum { POLICY_FLASH_SIZE = 384 * 1024, CHECKPOINT_FLASH_SIZE = 128 * 1024 };

extern const uint8_t policy_flash[POLICY_FLASH_SIZE];
extern uint8_t checkpoint_flash[CHECKPOINT_FLASH_SIZE];

void board_print(const char *text);
void board_print_number(long number);

#endif
