// The host's tests, which run from the root of the repository.
// Usage: tests          runs them all
//        tests POLICY   reads observations, and prints an action a line, as `policy-kernels act` does

#include <stdio.h>

#include "check.h"

static void act_on_input(const char *path) {
  pk_policy *policy = open_policy(load(path));
  const pk_policy_shape shape = pk_policy_get_shape(policy);
  float observation[64], action[64];
  CHECK(shape.observation_len <= COUNT(observation) && shape.action_len <= COUNT(action));
  for (size_t count = 0; scanf("%f", &observation[count]) == 1;) {
    if (++count < shape.observation_len) continue;
    OK(pk_policy_act(policy, action, shape.action_len, observation, count, &error));
    for (size_t i = 0; i < shape.action_len; i++) printf("%.9g%c", action[i], i + 1 < shape.action_len ? ' ' : '\n');
    count = 0;
  }
}

int main(int argc, char **argv) {
  if (argc > 1) {
    act_on_input(argv[1]);
    return 0;
  }
  test_policies();
  test_agents();
  test_link();
  test_sinkhorn();
  test_kernels();
  puts("the C interface passed");
  return 0;
}
