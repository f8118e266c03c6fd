#include <math.h>

#include "check.h"

// Staying costs 0 and moving 1, so a quarter of the mass must move.
static const float COST[] = {0, 1, 1, 0}, A[] = {0.75f, 0.25f}, B[] = {0.5f, 0.5f};
static const float PLAN[] = {0.5f, 0.25f, 0, 0.25f};

static void in_floating_point(void) {
  size_t size;
  pk_sinkhorn *solver;
  float plan[4], total, f[2], g[2];
  REFUSED(pk_sinkhorn_size(&size, SIZE_MAX, 2, &error), PK_BAD_ARGUMENT, "overflow");
  OK(pk_sinkhorn_size(&size, 3, 2, &error));
  OK(pk_sinkhorn_init(&solver, block(size), size, 3, 2, &error));
  REFUSED(pk_sinkhorn_plan(solver, plan, 4, &error), PK_OUT_OF_ORDER, "no solution");

  const pk_sinkhorn_options brief = {.max_passes = 1};
  REFUSED(pk_sinkhorn_solve(solver, COST, A, 2, B, 2, 0.01f, &brief, &error), PK_NOT_CONVERGED, "1 passes");
  OK(pk_sinkhorn_resume(solver, COST, 4, NULL, &error));
  OK(pk_sinkhorn_plan(solver, plan, 4, &error));
  OK(pk_sinkhorn_transport_cost(solver, &total, COST, 4, &error));
  OK(pk_sinkhorn_potentials(solver, f, 2, g, 2, &error));
  CHECK(are_close(plan, PLAN, 4, 1e-4f) && fabsf(total - 0.25f) < 1e-4f);
  CHECK(fabsf(expf((f[0] + g[1] - 1) / 0.01f) - 0.25f) < 1e-3f);
  pk_sinkhorn_progress progress;
  OK(pk_sinkhorn_get_progress(solver, &progress, &error));
  CHECK(progress.passes > 1 && progress.residual <= 1e-5f && progress.epsilon == 0.01f);

  OK(pk_sinkhorn_balance(solver, (float[]){1, 1, 1, 1}, A, 2, B, 2, NULL, &error));
  OK(pk_sinkhorn_plan(solver, plan, 4, &error));
  CHECK(are_close(plan, (float[]){0.375f, 0.375f, 0.125f, 0.125f}, 4, 1e-5f));
  REFUSED(pk_sinkhorn_balance(solver, (float[]){0, 0, 1, 1}, A, 2, B, 2, NULL, &error), PK_INFEASIBLE, "infeasible");

  float cost[4], rewards[2];
  const float x[] = {1, 0, 0, 2}, y[] = {3, 0, 0, 1};
  OK(pk_cosine_cost(cost, x, 2, y, 2, 2, &error));
  CHECK(are_close(cost, COST, 4, 1e-6f));
  OK(pk_squared_distance_cost(cost, x, 2, y, 2, 2, &error));
  CHECK(are_close(cost, (float[]){4, 2, 13, 1}, 4, 0));
  OK(pk_sinkhorn_imitation_rewards(solver, rewards, cost, 2, 2, 0.05f, NULL, &error));
  CHECK(are_close(rewards, (float[]){-2, -0.5f}, 2, 1e-3f));
}

static void in_fixed_point(void) {
  enum { ONE = PK_FIXED_ONE };
  const int32_t a[] = {3 * ONE / 4, ONE / 4}, b[] = {ONE / 2, ONE / 2};
  size_t size;
  pk_fixed_sinkhorn *solver;
  int32_t plan[4];
  OK(pk_fixed_sinkhorn_size(&size, 2, 2, &error));
  OK(pk_fixed_sinkhorn_init(&solver, block(size), size, 2, 2, &error));
  OK(pk_fixed_sinkhorn_solve(solver, (int32_t[]){0, ONE, PK_FIXED_FORBIDDEN, 0}, a, 2, b, 2, ONE / 100, NULL, &error));
  OK(pk_fixed_sinkhorn_plan(solver, plan, 4, &error));
  for (int i = 0; i < 4; i++) CHECK(fabsf((float)plan[i] / ONE - PLAN[i]) < 1e-3f);
  OK(pk_fixed_sinkhorn_balance(solver, (int32_t[]){ONE, ONE, ONE, ONE}, b, 2, b, 2, NULL, &error));
  OK(pk_fixed_sinkhorn_plan(solver, plan, 4, &error));
  CHECK(plan[0] == ONE / 4 && plan[3] == ONE / 4);
}

void test_sinkhorn(void) {
  in_floating_point();
  in_fixed_point();
}
