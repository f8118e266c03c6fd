// Opens whatever policy file is in its flash partition, and acts. It knows nothing of the policy's shape,
// and prints nothing, so its size is what acting costs.

#include <policy_kernels.h>

#include "board.h"

static uint8_t memory[8192];
static float observation[256], action[64];

int main(void) {
  pk_policy *policy;
  if (pk_policy_open(&policy, memory, sizeof memory, policy_flash, POLICY_FLASH_SIZE, NULL)) return 1;
  const pk_policy_shape shape = pk_policy_get_shape(policy);
  if (shape.observation_len > 256 || shape.action_len > 64) return 1;

  for (int step = 0; step < 100; step++) {
    // Read the sensors here, and drive the motors after.
    if (pk_policy_act(policy, action, shape.action_len, observation, shape.observation_len, NULL)) return 1;
  }
  return 0;
}
