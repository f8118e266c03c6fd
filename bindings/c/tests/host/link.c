#include <math.h>
#include <pthread.h>
#include <sched.h>

#include "check.h"

static const float SEEN[3] = {0.5f, -1, 0.25f};

static void split(pk_actor **actor, pk_trainer **trainer, const pk_method *method) {
  const pk_agent_config config = small_config(method);
  pk_agent *agent = make_agent(&config);
  OK(pk_agent_set(agent, "learning_rate", 0.003f, &error));
  size_t size;
  OK(pk_agent_split_size(agent, &size, &error));
  REFUSED(pk_agent_split(agent, actor, trainer, block(size), size - 1, &error), PK_BAD_ARGUMENT, "at least");
  OK(pk_agent_split(agent, actor, trainer, block(size), size, &error));
}

// An episode of one step, in which the best action is 1.
static void tick(pk_actor *actor) {
  float action;
  OK(pk_actor_explore(actor, &action, 1, SEEN, 3, NULL));
  OK(pk_actor_record(actor, -(action - 1) * (action - 1), SEEN, 3, true, false, NULL));
}

static void the_actor_gets_what_the_trainer_learns(const pk_method *method) {
  pk_actor *actor;
  pk_trainer *trainer;
  split(&actor, &trainer, method);
  pk_actor_set_epsilon(actor, 0.5f);
  uint64_t finished = 0;
  for (int count = 0; count < 1280; count++) {
    tick(actor);
    for (bool is_done; !pk_trainer_is_idle(trainer); finished += is_done) {
      OK(pk_trainer_work(trainer, &is_done, NULL, 2000, &error));
    }
  }
  float action;
  OK(pk_actor_act(actor, &action, 1, SEEN, 3, &error));
  CHECK(fabsf(action - 1) < 0.3f && pk_actor_dropped(actor) == 0 && pk_actor_updates(actor) >= 9);
  const pk_agent_counts counts = pk_agent_get_counts(pk_trainer_agent(trainer));
  CHECK(counts.steps == 1280 && counts.updates == finished);
}

static void a_full_queue_drops_steps(void) {
  pk_actor *actor;
  pk_trainer *trainer;
  split(&actor, &trainer, pk_sac());
  REFUSED(pk_actor_record(actor, 0, SEEN, 3, false, false, &error), PK_OUT_OF_ORDER, "explore");
  for (int count = 0; count < PK_QUEUE_LEN + 5; count++) tick(actor);
  CHECK(pk_actor_dropped(actor) == 5);

  float action;
  OK(pk_actor_explore(actor, &action, 1, SEEN, 3, &error));
  OK(pk_actor_replace_action(actor, (float[]){0.5f}, 1, &error));
  REFUSED(pk_actor_replace_action(actor, (float[]){9}, 1, &error), PK_BAD_ARGUMENT, "bounds");
  pk_actor_cut(actor);
  REFUSED(pk_actor_record(actor, 0, SEEN, 3, false, false, &error), PK_OUT_OF_ORDER, "explore");

  pk_trainer_set_pace(trainer, 0);
  for (int count = 0; count < 200; count++) {
    OK(pk_trainer_work(trainer, NULL, NULL, SIZE_MAX, &error));
    tick(actor);
  }
  CHECK(pk_agent_get_counts(pk_trainer_agent(trainer)).updates == 0);
}

static bool has_finished;

static void *act_until_updated(void *actor) {
  while (pk_actor_updates(actor) < 100) {
    tick(actor);
    sched_yield();
  }
  __atomic_store_n(&has_finished, true, __ATOMIC_RELEASE);
  return NULL;
}

static void the_two_run_at_once(void) {
  pk_actor *actor;
  pk_trainer *trainer;
  split(&actor, &trainer, pk_sac());
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, act_until_updated, actor) == 0);
  while (!__atomic_load_n(&has_finished, __ATOMIC_ACQUIRE)) {
    OK(pk_trainer_work(trainer, NULL, NULL, 2000, &error));
    if (pk_trainer_is_idle(trainer)) sched_yield();
  }
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK(pk_agent_get_counts(pk_trainer_agent(trainer)).updates >= 100);
}

void test_link(void) {
  const pk_method *methods[] = {pk_sac(), pk_td3(), pk_dqn(), pk_ppo(), pk_ppo_discrete()};
  for (size_t i = 0; i < COUNT(methods); i++) the_actor_gets_what_the_trainer_learns(methods[i]);
  a_full_queue_drops_steps();
  the_two_run_at_once();
}
