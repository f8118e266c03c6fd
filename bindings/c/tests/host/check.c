#include "check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pk_error error;

void check(bool holds, const char *condition, const char *file, int line) {
  if (holds) return;
  char message[300];
  pk_error_message(message, sizeof message, &error);
  fprintf(stderr, "%s:%d: %s\nthe last error: %s\n", file, line, condition, message);
  exit(1);
}

bool message_has(const char *words) {
  char message[300];
  pk_error_message(message, sizeof message, &error);
  return strstr(message, words) != NULL;
}

bool are_close(const float *found, const float *expected, size_t len, float tolerance) {
  for (size_t i = 0; i < len; i++) {
    if (!(fabsf(found[i] - expected[i]) <= tolerance)) return false;
  }
  return true;
}

static void *kept(size_t size) {
  static void *all[4096];
  static size_t count;
  CHECK(count < COUNT(all));
  all[count] = malloc(size);
  CHECK(all[count] != NULL);
  return memset(all[count++], 0xff, size);
}

void *block(size_t size) { return (char *)kept(size + 1) + 1; }

loaded load(const char *path) {
  FILE *stream = fopen(path, "rb");
  check(stream != NULL, path, __FILE__, __LINE__);
  fseek(stream, 0, SEEK_END);
  const size_t size = (size_t)ftell(stream);
  const loaded file = {kept(size), size};
  rewind(stream);
  const size_t count = fread(file.bytes, 1, size, stream);
  CHECK(count == size);
  fclose(stream);
  return file;
}

pk_policy *open_policy(loaded file) {
  size_t size;
  pk_policy *policy;
  OK(pk_policy_size(&size, file.bytes, file.size, &error));
  OK(pk_policy_open(&policy, block(size), size, file.bytes, file.size, &error));
  return policy;
}

pk_agent_config small_config(const pk_method *method) {
  static const float low[] = {-2}, high[] = {2};
  const bool is_discrete = method == pk_dqn() || method == pk_ppo_discrete() || method == pk_stream_discrete();
  return (pk_agent_config){
      .method = method,
      .observations = 3,
      .actions = is_discrete ? 3 : 1,
      .low = is_discrete ? NULL : low,
      .high = is_discrete ? NULL : high,
      .batch = 16,
      .capacity = method == pk_ppo() || method == pk_ppo_discrete() ? 64 : 1280,
      .actor = {.widths = {16, 16}},
      .critic = {.widths = {16, 16}, .activation = PK_ELU, .layer_norm = true},
  };
}

pk_agent *make_agent(const pk_agent_config *config) {
  size_t size, buffer_size;
  pk_agent *agent;
  OK(pk_agent_size(&size, &buffer_size, config, &error));
  OK(pk_agent_init(&agent, block(size), size, block(buffer_size), buffer_size, config, &error));
  return agent;
}
