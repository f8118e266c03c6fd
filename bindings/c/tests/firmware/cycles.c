// Takes one step of the policy in flash through the C interface, and one in Rust. Under
// examples/firmware/cortex-cycles.c, each prints its cycles.

#include <policy_kernels.h>

#include "board.h"

float act_in_rust(const uint8_t *file, size_t size, const float observation[3]);

int main(void) {
  static uint8_t memory[1024];
  const float observation[3] = {0.8f, 0.6f, -1.5f};
  float action;
  pk_policy *policy;
  if (pk_policy_open(&policy, memory, sizeof memory, policy_flash, POLICY_FLASH_SIZE, NULL)) return 1;

  __asm__ volatile("yield" ::: "memory");
  const pk_status status = pk_policy_act(policy, &action, 1, observation, 3, NULL);
  __asm__ volatile("sev" ::: "memory");
  return status != PK_OK || action != act_in_rust(policy_flash, POLICY_FLASH_SIZE, observation);
}
