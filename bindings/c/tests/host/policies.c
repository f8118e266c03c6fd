#include <math.h>
#include <string.h>

#include "check.h"

static const float SEEN[3] = {0.5f, -1, 0.25f};

static void state_carries_on_until_a_reset(const char *path) {
  pk_policy *policy = open_policy(load(path));
  const pk_policy_shape shape = pk_policy_get_shape(policy);
  CHECK(shape.observation_len == 3 && shape.action_len == 2 && shape.state_len > 0 && shape.choices == 0);
  float first[2], second[2], again[2];
  OK(pk_policy_act(policy, first, 2, SEEN, 3, &error));
  OK(pk_policy_act(policy, second, 2, SEEN, 3, &error));
  pk_policy_reset(policy);
  OK(pk_policy_act(policy, again, 2, SEEN, 3, &error));
  CHECK(!are_close(first, second, 2, 0) && are_close(first, again, 2, 0));
}

static void integers_agree_with_floats(void) {
  const loaded file = load("tests/fixtures/policy_v2.safetensors");
  size_t size;
  pk_integer_policy *policy;
  OK(pk_integer_policy_size(&size, file.bytes, file.size, &error));
  OK(pk_integer_policy_open(&policy, block(size), size, file.bytes, file.size, &error));
  CHECK(pk_integer_policy_observation_len(policy) == 3 && pk_integer_policy_action_len(policy) == 2);
  pk_fixed_point of_action[2], of_observation[3];
  OK(pk_integer_policy_formats(policy, of_action, 2, of_observation, 3, &error));
  REFUSED(pk_integer_policy_formats(policy, of_action, 1, of_observation, 3, &error), PK_BAD_ARGUMENT, "action");

  int32_t seen[3], action[2];
  float expected[2];
  for (int i = 0; i < 3; i++) seen[i] = (int32_t)ldexpf(SEEN[i], of_observation[i].fraction_bits);
  OK(pk_policy_act(open_policy(file), expected, 2, SEEN, 3, &error));
  for (int round = 0; round < 2; round++) {
    OK(pk_integer_policy_act(policy, action, 2, seen, 3, &error));
    for (int i = 0; i < 2; i++) CHECK(ldexpf((float)action[i], -of_action[i].fraction_bits) == expected[i]);
    pk_integer_policy_reset(policy);
  }
  const loaded floats = load("tests/fixtures/policy_v1.safetensors");
  REFUSED(pk_integer_policy_size(&size, floats.bytes, floats.size, &error), PK_BAD_FILE, "quantize");
}

static void bad_files_and_memory_are_refused(void) {
  const loaded file = load("tests/fixtures/policy_v1.safetensors");
  size_t size;
  pk_policy *policy = NULL;
  OK(pk_policy_size(&size, file.bytes, file.size, &error));
  void *memory = block(size);
  REFUSED(pk_policy_open(&policy, memory, size - 1, file.bytes, file.size, &error), PK_BAD_ARGUMENT, "at least");
  REFUSED(pk_policy_open(&policy, NULL, size, file.bytes, file.size, &error), PK_BAD_ARGUMENT, "memory: it is NULL");
  REFUSED(pk_policy_open(NULL, memory, size, file.bytes, file.size, &error), PK_BAD_ARGUMENT, "policy: it is NULL");
  REFUSED(pk_policy_open(&policy, memory, size, NULL, 9, &error), PK_BAD_ARGUMENT, "file: it is NULL");
  REFUSED(pk_policy_open(&policy, file.bytes, size, file.bytes, file.size, &error), PK_BAD_ARGUMENT, "overlaps");
  void *odd = memcpy(block(file.size), file.bytes, file.size);
  REFUSED(pk_policy_open(&policy, memory, size, odd, file.size, &error), PK_BAD_FILE, "not aligned");

  for (size_t at = 0; at < file.size; at += 7) {
    CHECK(pk_policy_open(&policy, memory, size, file.bytes, at, NULL) == PK_BAD_FILE);
    ((uint8_t *)file.bytes)[at] ^= 4;
    CHECK(pk_policy_open(&policy, memory, size, file.bytes, file.size, &error) == PK_BAD_FILE);
    ((uint8_t *)file.bytes)[at] ^= 4;
  }
  CHECK(policy == NULL && error.status == PK_BAD_FILE && message_has("checksum"));
}

static void bad_arrays_are_refused(void) {
  pk_policy *policy = open_policy(load("tests/fixtures/policy_v1.safetensors"));
  float values[5] = {0}, action[2] = {7, 7};
  REFUSED(pk_policy_act(NULL, action, 2, SEEN, 3, &error), PK_BAD_ARGUMENT, "policy: it is NULL");
  REFUSED(pk_policy_act(policy, NULL, 2, SEEN, 3, &error), PK_BAD_ARGUMENT, "action: it is NULL");
  REFUSED(pk_policy_act(policy, action, 2, NULL, 3, &error), PK_BAD_ARGUMENT, "observation: it is NULL");
  REFUSED(pk_policy_act(policy, action, 2, block(12), 3, &error), PK_BAD_ARGUMENT, "observation: it is not aligned");
  REFUSED(pk_policy_act(policy, action, 2, SEEN, SIZE_MAX, &error), PK_BAD_ARGUMENT, "too large");
  REFUSED(pk_policy_act(policy, action, 2, SEEN, 2, &error), PK_BAD_ARGUMENT, "expected length 3, found 2");
  REFUSED(pk_policy_act(policy, values + 2, 2, values, 3, &error), PK_BAD_ARGUMENT, "overlaps");
  REFUSED(pk_policy_act(policy, values, 2, values + 1, 3, &error), PK_BAD_ARGUMENT, "overlaps");
  REFUSED(pk_policy_act(policy, action, 2, (float[]){0, NAN, 0}, 3, &error), PK_BAD_ARGUMENT, "found NaN");
  CHECK(action[0] == 7 && action[1] == 7);
  OK(pk_policy_act(policy, values + 3, 2, values, 3, &error));
  OK(pk_policy_act(policy, values, 2, values + 2, 3, &error));
  pk_policy_reset(NULL);
  CHECK(pk_policy_get_shape(NULL).action_len == 0);
}

static void messages_are_cut_to_fit(void) {
  char text[8];
  CHECK(pk_policy_size(NULL, NULL, 1, &error) == PK_BAD_ARGUMENT);
  CHECK(pk_error_message(text, sizeof text, &error) == strlen("file: it is NULL") && !strcmp(text, "file: i"));
  CHECK(pk_error_message(NULL, 0, &error) == strlen("file: it is NULL"));
  CHECK(pk_error_message(text, sizeof text, &(pk_error){0}) == 0 && text[0] == 0);
  CHECK(pk_error_message(text, sizeof text, NULL) == 0);
}

void test_policies(void) {
  state_carries_on_until_a_reset("tests/fixtures/policy_v1.safetensors");
  state_carries_on_until_a_reset("tests/fixtures/policy_v2.safetensors");
  integers_agree_with_floats();
  bad_files_and_memory_are_refused();
  bad_arrays_are_refused();
  messages_are_cut_to_fit();
}
