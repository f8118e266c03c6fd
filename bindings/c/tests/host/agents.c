#include <math.h>
#include <string.h>

#include "check.h"

static const float SEEN[3] = {0.5f, -1, 0.25f};

// Episodes of one step, in which the best action is 1.
static void play(pk_agent *agent, int steps, bool learns) {
  for (int count = 0; count < steps; count++) {
    float action;
    OK(pk_agent_explore(agent, &action, 1, SEEN, 3, &error));
    const pk_step step = {SEEN, SEEN, 3, &action, 1, -(action - 1) * (action - 1), true, false};
    OK(pk_agent_record(agent, &step, &error));
    if (learns && pk_agent_is_ready(agent)) OK(pk_agent_update(agent, NULL, &error));
  }
}

static float action_of(pk_agent *agent) {
  float action;
  OK(pk_agent_act(agent, &action, 1, SEEN, 3, &error));
  return action;
}

static loaded checkpoint_of(const pk_agent *agent) {
  pk_file file = {0};
  OK(pk_agent_save(agent, &file, &error));
  file = (pk_file){.bytes = block(file.size), .capacity = file.size};
  OK(pk_agent_save(agent, &file, &error));
  return (loaded){file.bytes, file.size};
}

static bool are_same(loaded a, loaded b) { return a.size == b.size && !memcmp(a.bytes, b.bytes, a.size); }

static void learns_and_is_saved(pk_agent_config config) {
  pk_agent *agent = make_agent(&config);
  OK(pk_agent_set(agent, "learning_rate", 0.003f, &error));
  if (config.method == pk_dqn()) OK(pk_agent_set(agent, "epsilon", 0.5f, &error));
  play(agent, 1280, true);
  CHECK(fabsf(action_of(agent) - 1) < 0.3f);
  CHECK(pk_agent_get_counts(agent).steps == 1280 && pk_agent_get_counts(agent).updates >= 10);

  config.seed = 1;
  pk_agent *restored = make_agent(&config), *merged = make_agent(&config);
  const loaded saved = checkpoint_of(agent);
  OK(pk_agent_restore(restored, saved.bytes, saved.size, &error));
  CHECK(action_of(restored) == action_of(agent) && are_same(checkpoint_of(restored), saved));

  static float values[4096], bytes[4096];
  const size_t len = pk_agent_weights_len(agent), scratch_len = pk_agent_policy_scratch_len(agent);
  CHECK(len <= COUNT(values) && scratch_len <= COUNT(values));
  OK(pk_agent_get_weights(agent, values, len, &error));
  OK(pk_agent_set_weights(merged, values, len, &error));
  CHECK(action_of(merged) == action_of(agent));

  pk_file file = {.bytes = bytes, .capacity = sizeof bytes};
  OK(pk_agent_save_policy(agent, &file, values, scratch_len, &error));
  pk_policy *policy = open_policy((loaded){bytes, file.size});
  float action;
  OK(pk_policy_act(policy, &action, 1, SEEN, 3, &error));
  CHECK(action == action_of(agent) && pk_policy_get_shape(policy).choices == (config.low ? 0 : 3));
}

static void a_streaming_learner_learns_as_it_records(pk_agent_config config) {
  config.batch = 1, config.actor.layer_norm = true;
  pk_agent *agent = make_agent(&config);
  play(agent, 3000, true);
  CHECK(fabsf(action_of(agent) - 1) < 0.3f && pk_agent_get_counts(agent).updates == 3000);
  REFUSED(pk_agent_update(agent, NULL, &error), PK_BAD_ARGUMENT, "learns as it records");
}

static void an_adapter_improves_a_policy(void) {
  pk_agent_config config = small_config(pk_sac());
  pk_agent *source = make_agent(&config);
  static float scratch[512], bytes[4096];
  pk_file file = {.bytes = bytes, .capacity = sizeof bytes};
  OK(pk_agent_save_policy(source, &file, scratch, COUNT(scratch), &error));
  config.method = pk_adapter(), config.original = open_policy((loaded){bytes, file.size}), config.limit = 1;
  pk_agent *adapter = make_agent(&config);
  const float own = action_of(source);
  CHECK(action_of(adapter) == own);

  OK(pk_agent_set(adapter, "round_steps", 100, &error));
  play(adapter, 4000, true);
  CHECK(fabsf(action_of(adapter) - 1) < 0.3f * fabsf(own - 1));
  pk_evidence live, original;
  OK(pk_agent_returns(adapter, &live, &original, &error));
  CHECK(live.mean > original.mean && fabsf(original.mean + (own - 1) * (own - 1)) < 1e-5f);

  OK(pk_agent_restore_original(adapter, &error));
  const size_t count = pk_agent_decision_count(adapter);
  pk_decision last;
  OK(pk_agent_decision(adapter, &last, count - 1, &error));
  CHECK(action_of(adapter) == own && last.change == PK_RESTORED && last.before.mean == live.mean);
  REFUSED(pk_agent_decision(adapter, &last, count, &error), PK_BAD_ARGUMENT, "index");
  REFUSED(pk_agent_restore_original(source, &error), PK_BAD_ARGUMENT, "not an adapter");

  size_t size;
  pk_actor *actor;
  pk_trainer *trainer;
  float action;
  OK(pk_agent_split_size(adapter, &size, &error));
  OK(pk_agent_split(adapter, &actor, &trainer, block(size), size, &error));
  OK(pk_actor_explore(actor, &action, 1, SEEN, 3, &error));
  OK(pk_actor_record(actor, 0, SEEN, 3, true, false, &error));
  OK(pk_trainer_work(trainer, NULL, NULL, 1000, &error));
  OK(pk_agent_returns(pk_trainer_agent(trainer), &live, NULL, &error));
  CHECK(action == own && live.episodes == 1);
}

static void slices_give_the_bits_of_a_whole_update(void) {
  pk_agent_config config = small_config(pk_sac());
  config.micro_batch = 4;
  pk_agent *whole = make_agent(&config), *sliced = make_agent(&config);
  play(whole, 20, false);
  play(sliced, 20, false);
  pk_losses expected, found;
  OK(pk_agent_update(whole, &expected, &error));
  int slices = 0;
  for (bool is_done = false; !is_done; slices++) {
    OK(pk_agent_update_slice(sliced, &is_done, &found, 500, &error));
    CHECK(pk_agent_is_updating(sliced) == !is_done);
  }
  CHECK(slices > 10 && found.critic == expected.critic && found.temperature == 1 && isnan(found.divergence));
  CHECK(are_same(checkpoint_of(sliced), checkpoint_of(whole)));
}

static bool write_until_full(void *context, const uint8_t *piece, size_t size) {
  pk_file *room = context;
  if (size > room->capacity - room->size) return false;
  memcpy((uint8_t *)room->bytes + room->size, piece, size);
  room->size += size;
  return true;
}

// The Rust tests recorded this file.
static void a_checkpoint_from_rust_is_written_back_whole(void) {
  const loaded recorded = load("tests/fixtures/checkpoint_v2.safetensors");
  pk_agent_config config = small_config(pk_dqn());
  config.actions = 2;
  config.actor = (pk_hidden){.widths = {6, 5}};
  pk_agent *agent = make_agent(&config);
  OK(pk_agent_restore(agent, recorded.bytes, recorded.size, &error));

  pk_file room = {.bytes = block(recorded.size), .capacity = recorded.size};
  pk_file file = {.write = write_until_full, .context = &room};
  OK(pk_agent_save(agent, &file, &error));
  CHECK(are_same((loaded){room.bytes, room.size}, recorded));
  REFUSED(pk_agent_save(agent, &file, &error), PK_WRITE_FAILED, "incomplete");
  file = (pk_file){.bytes = room.bytes, .capacity = 100};
  REFUSED(pk_agent_save(agent, &file, &error), PK_BAD_ARGUMENT, "capacity");
  CHECK(file.size == recorded.size);

  config = small_config(pk_sac());
  REFUSED(pk_agent_restore(make_agent(&config), recorded.bytes, recorded.size, &error), PK_BAD_FILE, "algorithm");
}

static void settings_have_names(void) {
  const pk_agent_config config = small_config(pk_td3());
  pk_agent *agent = make_agent(&config);
  char name[32];
  float value;
  size_t count = 0;
  for (; pk_agent_setting_name(agent, name, sizeof name, count) > 0; count++) {
    OK(pk_agent_get(agent, &value, name, &error));
    OK(pk_agent_set(agent, name, value, &error));
  }
  CHECK(count > 20);
  REFUSED(pk_agent_set(agent, "gamma", 2, &error), PK_BAD_ARGUMENT, "gamma: expected a number from 0 to 1");
  REFUSED(pk_agent_set(agent, "epochs", 2, &error), PK_BAD_ARGUMENT, "none of that name");
  REFUSED(pk_agent_set(agent, "\xff", 2, &error), PK_BAD_ARGUMENT, "ASCII");
  REFUSED(pk_agent_set(agent, NULL, 2, &error), PK_BAD_ARGUMENT, "NULL");
  OK(pk_agent_get(agent, &value, "gamma", &error));
  CHECK(value == 0.99f);
  REFUSED(pk_agent_update(agent, NULL, &error), PK_OUT_OF_ORDER, "empty");
  REFUSED(pk_agent_record(agent, &(pk_step){0}, &error), PK_BAD_ARGUMENT, "action");
}

// Each size in turn takes each awkward value. The agent is refused, or it can be used.
static void no_config_crashes(const pk_method *method) {
  static uint8_t memory[1 << 17], buffer[1 << 16];
  const size_t awkward[] = {0, 1, 2, 1 << 24, (1 << 24) + 1, SIZE_MAX / 4, SIZE_MAX / 2 + 1, SIZE_MAX};
  for (size_t index = 0; index < 9 * COUNT(awkward); index++) {
    pk_agent_config config = small_config(method);
    size_t *sizes[] = {&config.observations,    &config.privileged,       &config.batch,
                       &config.micro_batch,     &config.capacity,         &config.actor.widths[0],
                       &config.actor.widths[1], &config.critic.widths[0], &config.actor.frozen};
    *sizes[index / COUNT(awkward)] = awkward[index % COUNT(awkward)];
    pk_agent *agent;
    const pk_status status = pk_agent_init(&agent, memory, sizeof memory, buffer, sizeof buffer, &config, &error);
    CHECK(status == PK_OK || status == PK_BAD_ARGUMENT);
    if (status != PK_OK || config.observations != 3 || config.privileged != 0) continue;
    play(agent, 1, false);
    OK(pk_agent_update(agent, NULL, &error));
  }
}

static void wrong_configs_are_named(void) {
  size_t size;
  pk_agent_config config = {0};
  REFUSED(pk_agent_size(&size, &size, &config, &error), PK_BAD_ARGUMENT, "method: it is NULL");
  config = small_config(pk_sac());
  config.low = NULL;
  REFUSED(pk_agent_size(&size, &size, &config, &error), PK_BAD_ARGUMENT, "low: it is NULL");
  config = small_config(pk_sac());
  config.actor.activation = 99;
  REFUSED(pk_agent_size(&size, &size, &config, &error), PK_BAD_ARGUMENT, "activation");
  config = small_config(pk_sac());
  config.buffer = 99;
  REFUSED(pk_agent_size(&size, &size, &config, &error), PK_BAD_ARGUMENT, "buffer");
  config = small_config(pk_sac());
  pk_agent *agent;
  void *memory = block(1 << 16);
  REFUSED(pk_agent_init(&agent, memory, 1 << 16, memory, 1 << 16, &config, &error), PK_BAD_ARGUMENT, "overlaps");
}

void test_agents(void) {
  const pk_method *methods[] = {pk_sac(), pk_td3(), pk_dqn(), pk_ppo(), pk_ppo_discrete()};
  const pk_buffer buffers[] = {PK_COMPACT, PK_PRIORITIZED, PK_LAP, PK_PLAIN, PK_PLAIN};
  for (size_t i = 0; i < COUNT(methods); i++) {
    pk_agent_config config = small_config(methods[i]);
    config.buffer = buffers[i];
    learns_and_is_saved(config);
    no_config_crashes(methods[i]);
  }
  a_streaming_learner_learns_as_it_records(small_config(pk_stream()));
  a_streaming_learner_learns_as_it_records(small_config(pk_stream_discrete()));
  an_adapter_improves_a_policy();
  slices_give_the_bits_of_a_whole_update();
  a_checkpoint_from_rust_is_written_back_whole();
  settings_have_names();
  wrong_configs_are_named();
}
