// Each kernel beside a plain formula, which shows that its arguments arrive in their places.

#include <math.h>
#include <string.h>

#include "check.h"

#define GIVES(found, ...) \
  CHECK(are_close(found, (float[]){__VA_ARGS__}, COUNT(((float[]){__VA_ARGS__})), 1e-5f))

static double relu(double x) { return fmax(x, 0); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double softplus(double x) { return log1p(exp(x)); }
static double elu(double x) { return x > 0 ? x : expm1(x); }
static double silu(double x) { return x * sigmoid(x); }
static double gelu(double x) { return x * (1 + erf(x / sqrt(2))) / 2; }
static double gelu_tanh(double x) { return x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2; }
static double leaky(double x) { return x > 0 ? x : 0.25 * x; }

static pk_status leaky_forward(float *out, const float *x, size_t len, pk_error *failure) {
  return pk_leaky_relu(out, x, len, 0.25f, failure);
}

static pk_status leaky_backward(float *out, const float *grad, const float *y, size_t len, pk_error *failure) {
  return pk_leaky_relu_backward(out, grad, y, len, 0.25f, failure);
}

static void elementwise(void) {
  const struct {
    double (*formula)(double);
    pk_status (*forward)(float *, const float *, size_t, pk_error *);
    pk_status (*backward)(float *, const float *, const float *, size_t, pk_error *);
    bool takes_input;
  } all[] = {
      {exp, pk_exp, pk_exp_backward, false},          {log, pk_ln, pk_ln_backward, true},
      {relu, pk_relu, pk_relu_backward, false},       {sigmoid, pk_sigmoid, pk_sigmoid_backward, false},
      {tanh, pk_tanh, pk_tanh_backward, false},       {softplus, pk_softplus, pk_softplus_backward, true},
      {elu, pk_elu, pk_elu_backward, false},          {silu, pk_silu, pk_silu_backward, true},
      {gelu, pk_gelu, pk_gelu_backward, true},        {gelu_tanh, pk_gelu_tanh, pk_gelu_tanh_backward, true},
      {leaky, leaky_forward, leaky_backward, false},
  };
  enum { LEN = 37 };
  for (size_t k = 0; k < COUNT(all); k++) {
    float x[LEN], y[LEN], grad[LEN], slope[LEN], found[LEN];
    for (int i = 0; i < LEN; i++) {
      x[i] = 0.1f * (float)i + (all[k].formula == log ? 0.5f : -1.85f);
      y[i] = (float)all[k].formula(x[i]);
      grad[i] = 2;
      slope[i] = (float)((all[k].formula(x[i] + 1e-6) - all[k].formula(x[i] - 1e-6)) / 1e-6);
    }
    const float *at = all[k].takes_input ? x : y;
    OK(all[k].forward(found, x, LEN, &error));
    CHECK(are_close(found, y, LEN, 1e-5f));
    OK(all[k].backward(found, grad, at, LEN, &error));
    OK(all[k].backward(grad, grad, at, LEN, &error));
    CHECK(are_close(found, slope, LEN, 1e-5f) && are_close(grad, slope, LEN, 1e-5f));
    OK(all[k].forward(x, x, LEN, &error));
    CHECK(are_close(x, y, LEN, 1e-5f));

    OK(all[k].forward(NULL, NULL, 0, &error));
    REFUSED(all[k].forward(x + 1, x, 2, &error), PK_BAD_ARGUMENT, "overlaps");
    REFUSED(all[k].backward(y, grad, y, 2, &error), PK_BAD_ARGUMENT, "overlaps");
    REFUSED(all[k].forward(found, NULL, 2, &error), PK_BAD_ARGUMENT, "NULL");
    REFUSED(all[k].forward(found, x, SIZE_MAX / 2, &error), PK_BAD_ARGUMENT, "too large");
  }
}

static void softmax(void) {
  const float logits[] = {0, logf(3), 5, -INFINITY}, grad[] = {1, 0, 1, 1};
  float y[4], out[4];
  OK(pk_softmax(y, logits, 2, 2, &error));
  GIVES(y, 0.25f, 0.75f, 1, 0);
  OK(pk_softmax_backward(out, grad, y, 2, 2, &error));
  GIVES(out, 0.1875f, -0.1875f, 0, 0);
  OK(pk_log_softmax(y, logits, 2, 2, &error));
  GIVES(y, logf(0.25f), logf(0.75f), 0);
  OK(pk_log_softmax_backward(out, grad, y, 2, 2, &error));
  GIVES(out, 0.75f, -0.75f, 0, 0);
  REFUSED(pk_softmax(y, logits, SIZE_MAX, 2, &error), PK_BAD_ARGUMENT, "too large");
}

static void weights_and_losses(void) {
  const float a[] = {1, 2}, b[] = {5, 10}, *both[] = {a, b};
  float out[2] = {1, 2}, number;
  OK(pk_polyak(out, b, 2, 0.25f, &error));
  GIVES(out, 2, 4);
  OK(pk_reptile(out, a, 2, 2, &error));
  GIVES(out, 0, 0);
  OK(pk_average(out, both, NULL, 2, 2, &error));
  GIVES(out, 3, 6);
  OK(pk_average(out, both, (float[]){3, 1}, 2, 2, &error));
  GIVES(out, 2, 4);
  REFUSED(pk_average(out, both, NULL, PK_MAX_ARRAYS + 1, 2, &error), PK_BAD_ARGUMENT, "at most 32");
  REFUSED(pk_average(out, (const float *[]){a, out}, NULL, 2, 2, &error), PK_BAD_ARGUMENT, "overlaps");

  OK(pk_mse(out, &number, b, a, 2, &error));
  GIVES(out, 4, 8);
  CHECK(number == 40);
  OK(pk_huber(out, &number, b, a, 2, 6, &error));
  GIVES(out, 2, 3);
  CHECK(number == 19);
  OK(pk_clip_gradient_norm(memcpy(out, (float[]){3, 4}, sizeof out), &number, 2, 1, &error));
  GIVES(out, 0.6f, 0.8f);
  CHECK(number == 5);
}

static void dense(void) {
  const pk_dense layer = {(float[]){1, 2, 3, -4, -5, -6}, (float[]){0.5f, 1}, 3, 2};
  const float x[] = {1, 0, 2}, delta[] = {1, 2};
  float out[6], bias_grad[2];
  OK(pk_dense_forward(out, &layer, x, 1, PK_RELU, &error));
  GIVES(out, 7.5f, 0);
  OK(pk_dense_input_gradient(out, &layer, delta, 1, &error));
  GIVES(out, -7, -8, -9);
  OK(pk_dense_parameter_gradient(out, bias_grad, &layer, delta, x, 1, &error));
  GIVES(out, 1, 0, 2, 2, 0, 4);
  GIVES(bias_grad, 1, 2);
  REFUSED(pk_dense_parameter_gradient(out, out, &layer, delta, x, 1, &error), PK_BAD_ARGUMENT, "overlaps");
}

static void returns(void) {
  const float rewards[] = {1, 2, 3}, values[] = {1, 1, 1}, next[] = {2, 4, 8};
  const bool terminated[] = {false, false, true}, truncated[] = {false, true, false};
  const pk_trajectory steps = {rewards, next, terminated, truncated, 3};
  float out[3], targets[3];
  OK(pk_td_targets(out, rewards, next, terminated, 3, 0.5f, &error));
  GIVES(out, 2, 4, 3);
  OK(pk_n_step(out, &steps, 0.5f, 2, &error));
  GIVES(out, 3, 4, 3);
  OK(pk_gae(out, targets, &steps, values, 0.5f, 0.25f, &error));
  GIVES(out, 1.375f, 3, 2);
  GIVES(targets, 2.375f, 4, 3);
  OK(pk_vtrace(out, targets, &steps, values, (float[]){0, 0, 0}, 0.5f, 1, 0.5f, 0.25f, &error));
  GIVES(targets, 1.6875f, 2.5f, 2);
  REFUSED(pk_gae(out, out, &steps, values, 0.5f, 0.25f, &error), PK_BAD_ARGUMENT, "overlaps");
  OK(pk_pbrs(out, rewards, values, next, terminated, 3, 0.5f, &error));
  GIVES(out, 1, 3, 2);
  OK(pk_standardize(out, 3, &error));
  GIVES(out, -1, 1, 0);
  OK(pk_proportional_priority(out, (float[]){-3, 8}, 2, 1, 0.5f, &error));
  GIVES(out, 2, 3);
  OK(pk_lap_priority(out, (float[]){0.25f, -9}, 2, 0.5f, &error));
  GIVES(out, 1, 3);
}

static void layout(void) {
  const float left[] = {1, 4}, right[] = {2, 3, 5, 6};
  const size_t lens[] = {2, 4}, shape[] = {2, 3};
  float joined[6], out[6];
  OK(pk_concat(joined, (const float *[]){left, right}, lens, 2, shape, 2, 1, &error));
  GIVES(joined, 1, 2, 3, 4, 5, 6);
  OK(pk_split((float *[]){out, out + 2}, lens, 2, joined, shape, 2, 1, &error));
  GIVES(out, 1, 4, 2, 3, 5, 6);
  REFUSED(pk_split((float *[]){out, out + 1}, lens, 2, joined, shape, 2, 1, &error), PK_BAD_ARGUMENT, "overlaps");
  OK(pk_copy_strided(out, joined, 6, (size_t[]){3, 2}, (size_t[]){1, 3}, 2, &error));
  GIVES(out, 1, 4, 2, 5, 3, 6);
  OK(pk_shift_image(out, joined, 1, 2, 3, 0, 1, NULL, &error));
  GIVES(out, 1, 1, 2, 4, 4, 5);
  OK(pk_shift_image(out, joined, 1, 2, 3, -1, 0, (float[]){9}, &error));
  GIVES(out, 4, 5, 6, 9, 9, 9);
}

void test_kernels(void) {
  elementwise();
  softmax();
  weights_and_losses();
  dense();
  returns();
  layout();
}
