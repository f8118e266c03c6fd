// Swings a pendulum up with a policy from flash. Then it learns to do so from scratch, saves a checkpoint
// to flash, and restores it into a new agent, as after a restart.

#include <math.h>
#include <policy_kernels.h>
#include <string.h>

#include "board.h"

#ifndef EPISODES
#define EPISODES 60
#endif

static uint8_t policy_memory[1024], buffer_memory[54 * 1024];
__attribute__((section(".ccm"))) static uint8_t agent_memory[64 * 1024];
static pk_error error;

#define TRY(call) \
  do { \
    if ((call) != PK_OK) return false; \
  } while (0)

// The physics of Gymnasium's Pendulum-v1, where an angle of 0 is upright.
typedef struct {
  float angle, speed;
} pendulum;

static const float PI = 3.14159265f;

static void observe(float observation[3], const pendulum *rod) {
  observation[0] = cosf(rod->angle);
  observation[1] = sinf(rod->angle);
  observation[2] = rod->speed;
}

// Returns the reward.
static float push(pendulum *rod, float torque) {
  rod->angle -= 2 * PI * floorf(rod->angle / (2 * PI) + 0.5f);
  const float cost = rod->angle * rod->angle + 0.1f * rod->speed * rod->speed + 0.001f * torque * torque;
  rod->speed = fminf(8, fmaxf(-8, rod->speed + 0.05f * (15 * sinf(rod->angle) + 3 * torque)));
  rod->angle += 0.05f * rod->speed;
  return -cost;
}

// Steps of the golden angle spread the starts around the circle.
static pendulum start_of(int episode) { return (pendulum){.angle = 2.4f * (float)episode}; }

static void report(const char *name, long value) {
  board_print(name);
  board_print(" ");
  board_print_number(value);
  board_print("\n");
}

// Reports the mean cost of 20 episodes under the policy, or if that is NULL, under the agent.
static bool score(const char *name, pk_policy *policy, pk_agent *agent) {
  float earned = 0, observation[3], torque;
  for (int episode = 0; episode < 20; episode++) {
    pendulum rod = start_of(episode);
    for (int step = 0; step < 200; step++) {
      observe(observation, &rod);
      TRY(policy ? pk_policy_act(policy, &torque, 1, observation, 3, &error)
                 : pk_agent_act(agent, &torque, 1, observation, 3, &error));
      earned += push(&rod, torque);
    }
  }
  report(name, lroundf(-earned / 20));
  return true;
}

static bool make_agent(pk_agent **agent, uint64_t seed) {
  const pk_agent_config config = {
      .seed = seed,
      .method = pk_sac(),
      .observations = 3,
      .actions = 1,
      .low = (const float[]){-2},
      .high = (const float[]){2},
      .batch = 24,
      .capacity = 2600,
      .buffer = PK_COMPACT,
      .actor = {.widths = {24, 20}, .activation = PK_RELU},
  };
  TRY(pk_agent_init(agent, agent_memory, sizeof agent_memory, buffer_memory, sizeof buffer_memory, &config,
                    &error));
  TRY(pk_agent_set(*agent, "gamma", 0.98f, &error));
  TRY(pk_agent_set(*agent, "tau", 0.02f, &error));
  // So small a network learns reliably only from inputs and rewards of about unit size.
  TRY(pk_agent_set(*agent, "normalize_observations", 1, &error));
  TRY(pk_agent_set(*agent, "normalize_rewards", 1, &error));
  return true;
}

static bool learn(pk_agent *agent) {
  float observation[3], next[3], torque;
  for (int episode = 0; episode < EPISODES; episode++) {
    TRY(pk_agent_set(agent, "learning_rate", 3e-3f * (float)(EPISODES - episode) / EPISODES, &error));
    pendulum rod = start_of(episode);
    for (int count = 1; count <= 100; count++) {
      observe(observation, &rod);
      TRY(pk_agent_explore(agent, &torque, 1, observation, 3, &error));
      const float reward = push(&rod, torque);
      observe(next, &rod);
      const pk_step step = {
          .observation = observation,
          .next_observation = next,
          .observation_len = 3,
          .action = &torque,
          .action_len = 1,
          .reward = reward,
          .truncated = count == 100,
      };
      TRY(pk_agent_record(agent, &step, &error));
      if (pk_agent_is_ready(agent)) TRY(pk_agent_update(agent, NULL, &error));
    }
  }
  return true;
}

// On a board, this would call the flash driver.
static bool write_flash(void *context, const uint8_t *piece, size_t size) {
  size_t *written = context;
  if (size > CHECKPOINT_FLASH_SIZE - *written) return false;
  memcpy(checkpoint_flash + *written, piece, size);
  *written += size;
  return true;
}

static bool run(void) {
  pk_policy *policy;
  TRY(pk_policy_open(&policy, policy_memory, sizeof policy_memory, policy_flash, POLICY_FLASH_SIZE, &error));
  if (!score("policy_cost", policy, NULL)) return false;

  pk_agent *agent;
  if (!make_agent(&agent, 0) || !score("untrained_cost", NULL, agent)) return false;
  if (!learn(agent) || !score("learned_cost", NULL, agent)) return false;

  size_t written = 0;
  pk_file file = {.write = write_flash, .context = &written};
  TRY(pk_agent_save(agent, &file, &error));
  report("checkpoint_bytes", (long)file.size);

  if (!make_agent(&agent, 1)) return false;
  TRY(pk_agent_restore(agent, checkpoint_flash, file.size, &error));
  return score("restored_cost", NULL, agent);
}

int main(void) {
  if (run()) return 0;
  char message[200];
  pk_error_message(message, sizeof message, &error);
  board_print(message);
  board_print("\n");
  return 1;
}
