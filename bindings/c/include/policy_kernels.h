// policy-kernels: reinforcement learning on the device that acts. cbindgen writes this file.
//
// These hold for every function:
// - The destination comes first, and `error` last. `error` may be NULL, and is written only on failure.
// - A length counts values, and a size counts bytes. Matrices are row-major.
// - NULL, a misaligned array, a wrong length or an output that overlaps an input is refused. A pointer
//   that is not NULL must point to as much as its length says.
// - Nothing allocates. A handle lies in the memory that you gave it, which may have any alignment. Do not
//   move or touch that memory while you use the handle. There is nothing to close.
// - There is no global state. Use each handle from one thread or interrupt at a time.

#ifndef POLICY_KERNELS_H
#define POLICY_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The most hidden layers in a network.
#define PK_MAX_DEPTH 8

// The most steps that can wait between an actor and its trainer.
#define PK_QUEUE_LEN 31

// 1 in Q16.16.
#define PK_FIXED_ONE 65536

// The cost that forbids a pair.
#define PK_FIXED_FORBIDDEN 2147483647

// The most arrays that one call averages, joins or splits.
#define PK_MAX_ARRAYS 32

// What came of a call. Anything but `PK_OK` is a failure, which `pk_error_message` explains.
enum pk_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It succeeded.
  PK_OK = 0,
  // A pointer, length, number or name was refused, and nothing has changed.
  PK_BAD_ARGUMENT,
  // A file is damaged, of another kind, or does not suit this build or this agent.
  PK_BAD_FILE,
  // The call came too early or too late, such as an update before any step.
  PK_OUT_OF_ORDER,
  // Sinkhorn ran out of passes. It holds a plan, and can resume.
  PK_NOT_CONVERGED,
  // No transport plan exists.
  PK_INFEASIBLE,
  // Your `write` function returned false.
  PK_WRITE_FAILED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum pk_status pk_status;
#else
typedef int32_t pk_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The half of an agent that acts, in an interrupt or on another core. None of its functions waits for
// the trainer, and each acts on the newest policy that was published whole.
typedef struct pk_actor pk_actor;

// A learner with its buffer and its random generator. A discrete action is one float, its index.
typedef struct pk_agent pk_agent;

// A solver of entropic optimal transport in Q16.16. Its functions link no floating point.
typedef struct pk_fixed_sinkhorn pk_fixed_sinkhorn;

// An open quantised policy file, which takes and gives integers. Its functions link no floating point,
// and exist only with `POLICY_KERNELS_INTEGER`.
typedef struct pk_integer_policy pk_integer_policy;

// An algorithm. A program links only those whose function it calls.
typedef struct pk_method pk_method;

// An open policy file, with its recurrent state.
typedef struct pk_policy pk_policy;

// A solver of entropic optimal transport. It keeps its last solution.
typedef struct pk_sinkhorn pk_sinkhorn;

// The half of an agent that stores the actor's steps, learns, and publishes.
typedef struct pk_trainer pk_trainer;

// The last failure of the calls that were given this. Start it as `{0}`.
typedef struct {
  // What that call returned.
  pk_status status;
  // For `pk_error_message` alone.
  uint64_t detail[20];
} pk_error;

// How one value of an observation or action is written: `n` stands for `n / 2^fraction_bits`.
typedef struct {
  // 16, unless the value is too large or too fine for that.
  int32_t fraction_bits;
  // The least integer that the policy tells apart, or gives.
  int32_t low;
  // The greatest.
  int32_t high;
} pk_fixed_point;

// The sizes of a policy.
typedef struct {
  // The values in an observation.
  size_t observation_len;
  // The values in an action. A discrete action is one.
  size_t action_len;
  // The values in the recurrent state, which is 0 for most policies.
  size_t state_len;
  // The number of discrete actions, or 0 if actions are continuous.
  size_t choices;
} pk_policy_shape;

// The returns that one policy has earned on the machine. After 12 episodes, the older ones fade.
typedef struct {
  // The whole episodes that it has run.
  uint32_t episodes;
  // The mean of their returns.
  float mean;
  // The standard deviation of their returns.
  float deviation;
} pk_evidence;

// One of the constants from `PK_PROMOTED` to `PK_RESTORED`.
typedef uint32_t pk_change;

// A change of the live policy, with the returns that it rested on.
typedef struct {
  // What happened.
  pk_change change;
  // How many episodes the machine had run.
  uint32_t episode;
  // What the policy that stepped down had earned.
  pk_evidence before;
  // What the policy that took over had earned.
  pk_evidence after;
} pk_decision;

// One of the constants from `PK_PLAIN` to `PK_LAP`.
typedef uint32_t pk_buffer;

// One of the constants from `PK_RELU` to `PK_LEAKY_RELU`.
typedef uint32_t pk_activation;

// The hidden layers of a network.
typedef struct {
  // The width of each. The first 0 ends the list.
  size_t widths[PK_MAX_DEPTH];
  // Follows each.
  pk_activation activation;
  // How many of the first do not learn.
  size_t frozen;
  // Whether a layer norm comes before each activation. It needs `POLICY_KERNELS_LAYER_NORM`.
  bool layer_norm;
} pk_hidden;

// All that is fixed when an agent is made. Start it from zeros. Nothing in it need outlive `pk_agent_init`.
typedef struct {
  // Fixes the first weights and every later draw.
  uint64_t seed;
  // Such as `pk_sac()`.
  const pk_method *method;
  // The values in an observation, as the actor sees it.
  size_t observations;
  // The values after those in a recorded observation, which only the critics see.
  size_t privileged;
  // The values in a continuous action, or the number of discrete actions.
  size_t actions;
  // The least of each value of a continuous action. NULL for discrete actions.
  const float *low;
  // The greatest of each.
  const float *high;
  // The steps in a gradient step.
  size_t batch;
  // The rows of a batch that are worked on together. Fewer take less memory. 0 means all.
  size_t micro_batch;
  // The steps that the buffer holds. For PPO, that is the steps between updates.
  size_t capacity;
  // How steps are kept and drawn.
  pk_buffer buffer;
  // The network that picks actions.
  pk_hidden actor;
  // Each network that estimates value. If it has no widths, it is like the actor.
  pk_hidden critic;
  // For `pk_adapter()`, the policy to improve. Its file must outlive the agent.
  const pk_policy *original;
  // How far each value of an action may stray from the original's, as a share of its range, up to 1.
  float limit;
} pk_agent_config;

// Where a file goes: to `write` if that is set, or else into `bytes`. With neither, it is only measured.
typedef struct {
  // Room for the whole file.
  void *bytes;
  // The size of that room.
  size_t capacity;
  // Takes the file in order, in pieces of 256 bytes and a last one that may be shorter. It returns
  // whether it succeeded, and must not use the agent.
  bool (*write)(void *context, const uint8_t *piece, size_t size);
  // Is passed to `write`.
  void *context;
  // Receives the size of the file, even if it does not fit.
  size_t size;
} pk_file;

// One step of an environment.
typedef struct {
  // What the agent saw before it acted.
  const float *observation;
  // What it saw next. At the end of an episode, this is from before the reset.
  const float *next_observation;
  // The length of both, with any privileged values.
  size_t observation_len;
  // What it did, in the environment's own units.
  const float *action;
  // The length of that.
  size_t action_len;
  // What it earned.
  float reward;
  // The episode reached a final state, so no later reward counts.
  bool terminated;
  // The episode was cut short, as by a time limit.
  bool truncated;
} pk_step;

// What an update measured. What a learner does not have is NaN.
typedef struct {
  // The loss of the critics, or of DQN's values.
  float critic;
  // The actor's loss, if the actor moved.
  float actor;
  // The policy's entropy, in SAC and PPO.
  float entropy;
  // SAC's α.
  float temperature;
  // PPO's estimate of the KL divergence from the policy that acted.
  float divergence;
  // DQN's gradient norm, before clipping.
  float gradient_norm;
} pk_losses;

// What an agent has done and seen.
typedef struct {
  // The steps that were ever recorded.
  uint64_t steps;
  // The steps in the buffer.
  uint64_t stored;
  // The updates that were finished.
  uint64_t updates;
  // The observations with a wild value, which are not learned from.
  uint64_t wild_observations;
  // The wild rewards.
  uint64_t wild_rewards;
} pk_agent_counts;

// When a solver stops, and where it starts. A field of 0, or NULL for the whole, means the default.
typedef struct {
  // The L1 error of the marginals at which to stop, as a Q16.16 share of the mass. 2 by default.
  int32_t tolerance;
  // The most passes over the matrix in this call. 1,000 by default.
  uint32_t max_passes;
  // Whether to go on from the last call's potentials, as after `PK_NOT_CONVERGED`.
  bool warm_start;
} pk_fixed_sinkhorn_options;

// A layer's parameters, as in PyTorch's `nn.Linear`.
typedef struct {
  // `outputs` rows of `inputs`.
  const float *weights;
  // One for each output.
  const float *bias;
  // The values in a row of input.
  size_t inputs;
  // The values in a row of output.
  size_t outputs;
} pk_dense;

// Consecutive steps of one environment, which may span several episodes.
typedef struct {
  // One for each step.
  const float *rewards;
  // The value of each step's next observation. At the end of an episode, that is from before the reset.
  const float *next_values;
  // The episode reached a final state.
  const bool *terminated;
  // The episode was cut short.
  const bool *truncated;
  // The length of these four, and of every array that goes with them.
  size_t len;
} pk_trajectory;

// When a solver stops, and where it starts. A field of 0, or NULL for the whole, means the default.
typedef struct {
  // The L1 error of the marginals at which to stop, as a share of the mass. 1e-5 by default.
  float tolerance;
  // The most passes over the matrix in this call. 10,000 by default.
  uint32_t max_passes;
  // Whether to start from the last call's potentials.
  bool warm_start;
} pk_sinkhorn_options;

// How far a solver has come.
typedef struct {
  // The passes over the matrix so far.
  uint32_t passes;
  // The larger L1 error of the two marginals, as a share of the mass.
  float residual;
  // The ε of the present plan, which is yours by the time the solver converges.
  float epsilon;
} pk_sinkhorn_progress;

// `max(x, 0)`. A struct of zeros has this one.
#define PK_RELU 0

// The hyperbolic tangent.
#define PK_TANH 1

// The logistic function.
#define PK_SIGMOID 2

// No activation.
#define PK_IDENTITY 3

// ELU. This and those below need `POLICY_KERNELS_ACTIVATIONS`.
#define PK_ELU 4

// SiLU, also called swish.
#define PK_SILU 5

// GELU.
#define PK_GELU 6

// GELU's approximation by tanh.
#define PK_GELU_TANH 7

// Leaky ReLU, with PyTorch's slope of 0.01.
#define PK_LEAKY_RELU 8

// A candidate earned clearly more in its trial.
#define PK_PROMOTED 0

// The live policy went on to earn less than the one before it, which came back.
#define PK_ROLLED_BACK 1

// `pk_agent_restore_original` was called.
#define PK_RESTORED 2

// A ring that is drawn from uniformly. For PPO it is a rollout, and the only kind.
#define PK_PLAIN 0

// The same in about half of the memory, since it keeps each observation once.
#define PK_COMPACT 1

// Prioritised replay, with importance weights.
#define PK_PRIORITIZED 2

// Loss-adjusted prioritised replay.
#define PK_LAP 3

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Writes the message of `error` to `out`, as `snprintf` would: it is cut to fit `size` with its NUL, and
// its whole length is returned. The text is UTF-8, and is empty if nothing has failed.
size_t pk_error_message(char *out, size_t size, const pk_error *error);

// Gives the memory that `pk_integer_policy_open` needs for this file.
pk_status pk_integer_policy_size(size_t *size, const void *file, size_t file_size, pk_error *error);

// As `pk_policy_open`, for a quantised file alone. Its test requires every bit of the recorded actions.
pk_status pk_integer_policy_open(pk_integer_policy **policy,
                                 void *memory,
                                 size_t memory_size,
                                 const void *file,
                                 size_t file_size,
                                 pk_error *error);

// Writes the action, and moves the recurrent state on. An observation out of range saturates.
pk_status pk_integer_policy_act(pk_integer_policy *policy,
                                int32_t *action,
                                size_t action_len,
                                const int32_t *observation,
                                size_t observation_len,
                                pk_error *error);

// Clears the recurrent state. Call this at the start of each episode.
void pk_integer_policy_reset(pk_integer_policy *policy);

// Gives the values in an observation, or 0 for NULL.
size_t pk_integer_policy_observation_len(const pk_integer_policy *policy);

// Gives the values in an action, or 0 for NULL.
size_t pk_integer_policy_action_len(const pk_integer_policy *policy);

// Writes the form of each value of an action, and of an observation.
pk_status pk_integer_policy_formats(const pk_integer_policy *policy,
                                    pk_fixed_point *action,
                                    size_t action_len,
                                    pk_fixed_point *observation,
                                    size_t observation_len,
                                    pk_error *error);

// Gives the memory that `pk_policy_open` needs for this file.
pk_status pk_policy_size(size_t *size, const void *file, size_t file_size, pk_error *error);

// Checks a policy file, float or quantised, and runs the steps that it records as a test of this chip.
//
// The weights stay in `file`, which may be flash, must be aligned to 4 bytes, and must outlive the handle.
// `file_size` may go on past the file's end, as a partition does.
pk_status pk_policy_open(pk_policy **policy,
                         void *memory,
                         size_t memory_size,
                         const void *file,
                         size_t file_size,
                         pk_error *error);

// Writes the deterministic action, and moves the recurrent state on. A discrete action is its index.
pk_status pk_policy_act(pk_policy *policy,
                        float *action,
                        size_t action_len,
                        const float *observation,
                        size_t observation_len,
                        pk_error *error);

// Clears the recurrent state. Call this at the start of each episode.
void pk_policy_reset(pk_policy *policy);

// Gives the policy's sizes, or zeros for NULL.
pk_policy_shape pk_policy_get_shape(const pk_policy *policy);

// Gives what an adapter's live policy has earned, and what its original did. Either may be NULL.
pk_status pk_agent_returns(const pk_agent *agent, pk_evidence *live, pk_evidence *original, pk_error *error);

// Gives the number of decisions that an adapter remembers, which is at most 16. Other agents have none.
size_t pk_agent_decision_count(const pk_agent *agent);

// Gives one of those decisions. The oldest has index 0.
pk_status pk_agent_decision(const pk_agent *agent, pk_decision *decision, size_t index, pk_error *error);

// Makes an adapter's original live again, even in mid-episode. Adapting goes on from there.
pk_status pk_agent_restore_original(pk_agent *agent, pk_error *error);

// Soft Actor-Critic, for continuous actions.
const pk_method *pk_sac(void);

// TD3, for continuous actions.
const pk_method *pk_td3(void);

// Double DQN, for discrete actions.
const pk_method *pk_dqn(void);

// PPO, for continuous actions.
const pk_method *pk_ppo(void);

// PPO, for discrete actions.
const pk_method *pk_ppo_discrete(void);

// The streaming actor-critic, for continuous actions. It needs `layer_norm`, and a batch of 1.
const pk_method *pk_stream(void);

// The streaming actor-critic, for discrete actions.
const pk_method *pk_stream_discrete(void);

// Improves the config's `original` with a residual. With no widths, it has the usual networks.
const pk_method *pk_adapter(void);

// Gives the memory that `pk_agent_init` needs for the agent, and for its buffer.
pk_status pk_agent_size(size_t *size, size_t *buffer_size, const pk_agent_config *config, pk_error *error);

// Makes an agent with fresh weights, default settings and an empty buffer. `buffer` may be external RAM.
// Both blocks may be overwritten even if this fails.
pk_status pk_agent_init(pk_agent **agent,
                        void *memory,
                        size_t memory_size,
                        void *buffer,
                        size_t buffer_size,
                        const pk_agent_config *config,
                        pk_error *error);

// Saves the weights, targets, optimizers, counters and normaliser, with a checksum. The settings and the
// buffer are not part of a checkpoint.
pk_status pk_agent_save(const pk_agent *agent, pk_file *file, pk_error *error);

// Restores a checkpoint, from any language, of an agent with the same algorithm, networks and bounds.
// A file that is refused changes nothing.
pk_status pk_agent_restore(pk_agent *agent, const void *file, size_t file_size, pk_error *error);

// Gives the scratch that `pk_agent_save_policy` needs now.
size_t pk_agent_policy_scratch_len(const pk_agent *agent);

// Saves the actor alone, as a policy file for `pk_policy_open`.
pk_status pk_agent_save_policy(const pk_agent *agent,
                               pk_file *file,
                               float *scratch,
                               size_t scratch_len,
                               pk_error *error);

// Writes the action to take when not exploring.
pk_status pk_agent_act(pk_agent *agent,
                       float *action,
                       size_t action_len,
                       const float *observation,
                       size_t observation_len,
                       pk_error *error);

// Writes an action to learn from.
pk_status pk_agent_explore(pk_agent *agent,
                           float *action,
                           size_t action_len,
                           const float *observation,
                           size_t observation_len,
                           pk_error *error);

// Keeps a step, which a streaming learner learns from at once. It, PPO and an adapter use the observation
// and the action of the last `pk_agent_explore` instead of these.
pk_status pk_agent_record(pk_agent *agent, const pk_step *step, pk_error *error);

// Says that the environment was reset in mid-episode.
void pk_agent_cut(pk_agent *agent);

// Whether it is time to update: PPO's rollout is full, or `learning_starts` steps were recorded.
bool pk_agent_is_ready(const pk_agent *agent);

// Does one whole update. `losses` may be NULL.
pk_status pk_agent_update(pk_agent *agent, pk_losses *losses, pk_error *error);

// Does about `work` multiply-adds of an update, and tells whether that finished it. The result has the
// bits of `pk_agent_update`'s. `losses` is written only then, and may be NULL.
pk_status pk_agent_update_slice(pk_agent *agent,
                                bool *is_done,
                                pk_losses *losses,
                                size_t work,
                                pk_error *error);

// Whether an update has been begun in slices, and is not yet done. Save a checkpoint when none is.
bool pk_agent_is_updating(const pk_agent *agent);

// Gives the agent's counts, or zeros for NULL.
pk_agent_counts pk_agent_get_counts(const pk_agent *agent);

// Gives the memory that `pk_agent_split` needs.
pk_status pk_agent_split_size(const pk_agent *agent, size_t *size, pk_error *error);

// Divides an agent into two handles, which may run at the same time. From now on, reach the agent only
// through `pk_trainer_agent`. Its `learning_starts` and `epsilon` are read here, once.
pk_status pk_agent_split(pk_agent *agent,
                         pk_actor **actor,
                         pk_trainer **trainer,
                         void *memory,
                         size_t memory_size,
                         pk_error *error);

// Writes the action to take when not exploring. Nothing is learned from that step.
pk_status pk_actor_act(pk_actor *actor,
                       float *action,
                       size_t action_len,
                       const float *observation,
                       size_t observation_len,
                       pk_error *error);

// Writes an action to learn from, and begins a step for `pk_actor_record`.
pk_status pk_actor_explore(pk_actor *actor,
                           float *action,
                           size_t action_len,
                           const float *observation,
                           size_t observation_len,
                           pk_error *error);

// Tells the action that the machine really took, as after a safety limit. PPO refuses.
pk_status pk_actor_replace_action(pk_actor *actor, const float *action, size_t action_len, pk_error *error);

// Finishes the step that `pk_actor_explore` began, and sends it to the trainer. If the queue is full,
// the step is dropped and counted, which is no failure.
pk_status pk_actor_record(pk_actor *actor,
                          float reward,
                          const float *next_observation,
                          size_t observation_len,
                          bool terminated,
                          bool truncated,
                          pk_error *error);

// Says that the next step does not follow from the last, as when you reset in mid-episode.
void pk_actor_cut(pk_actor *actor);

// Sets how often DQN explores with a random action. Exploring refuses a chance outside 0 to 1.
void pk_actor_set_epsilon(pk_actor *actor, float epsilon);

// Gives the number of steps that found the queue full.
uint32_t pk_actor_dropped(const pk_actor *actor);

// Gives the number of updates that the policy that last acted had taken.
uint64_t pk_actor_updates(const pk_actor *actor);

// Does about `work` multiply-adds: it publishes the last update, stores waiting steps, and does a slice
// of an update if one is due. `is_done` tells whether one ended, and then `losses` is written. Both may be
// NULL. After a failure, the step or update that was refused is gone, and the next call goes on.
pk_status pk_trainer_work(pk_trainer *trainer,
                          bool *is_done,
                          pk_losses *losses,
                          size_t work,
                          pk_error *error);

// Whether the trainer has nothing to do until the actor next runs, so that the core may sleep.
bool pk_trainer_is_idle(const pk_trainer *trainer);

// Sets the most updates for each step, which is 1 at first. At 0, none begins. PPO has no such pace.
void pk_trainer_set_pace(pk_trainer *trainer, uint32_t updates_per_step);

// Gives the agent, to save it, restore it or change its settings, until the trainer's next call. That call
// publishes any change.
pk_agent *pk_trainer_agent(pk_trainer *trainer);

// Changes a setting, such as `"learning_rate"`. A switch is 0 or 1.
pk_status pk_agent_set(pk_agent *agent, const char *name, float value, pk_error *error);

// Gives the value of a setting.
pk_status pk_agent_get(const pk_agent *agent, float *value, const char *name, pk_error *error);

// Writes the name of the setting at `index`, as `snprintf` would. Past the last, it returns 0.
size_t pk_agent_setting_name(const pk_agent *agent, char *out, size_t size, size_t index);

// Gives the length of the agent's weights, which grows when its normaliser is switched on.
size_t pk_agent_weights_len(const pk_agent *agent);

// Writes all that the agent has learned, in a form that `pk_average` can merge with that of others.
pk_status pk_agent_get_weights(const pk_agent *agent, float *weights, size_t len, pk_error *error);

// Starts afresh from these weights: the targets copy them, and the optimizers are reset.
pk_status pk_agent_set_weights(pk_agent *agent, const float *weights, size_t len, pk_error *error);

// Gives the memory that a solver needs for problems of up to `rows` by `columns`.
pk_status pk_fixed_sinkhorn_size(size_t *size, size_t rows, size_t columns, pk_error *error);

// Makes a solver that holds no solution yet.
pk_status pk_fixed_sinkhorn_init(pk_fixed_sinkhorn **solver,
                                 void *memory,
                                 size_t memory_size,
                                 size_t rows,
                                 size_t columns,
                                 pk_error *error);

// As `pk_sinkhorn_solve`. Each marginal's sum must fit in Q16.16.
pk_status pk_fixed_sinkhorn_solve(pk_fixed_sinkhorn *solver,
                                  const int32_t *cost,
                                  const int32_t *a,
                                  size_t rows,
                                  const int32_t *b,
                                  size_t columns,
                                  int32_t epsilon,
                                  const pk_fixed_sinkhorn_options *options,
                                  pk_error *error);

// As `pk_sinkhorn_balance`.
pk_status pk_fixed_sinkhorn_balance(pk_fixed_sinkhorn *solver,
                                    const int32_t *kernel,
                                    const int32_t *a,
                                    size_t rows,
                                    const int32_t *b,
                                    size_t columns,
                                    const pk_fixed_sinkhorn_options *options,
                                    pk_error *error);

// Writes the last call's plan, even if that ran out of passes.
pk_status pk_fixed_sinkhorn_plan(pk_fixed_sinkhorn *solver, int32_t *plan, size_t len, pk_error *error);

// `out = activation(x·weightsᵀ + bias)`, for `rows` rows.
pk_status pk_dense_forward(float *out,
                           const pk_dense *layer,
                           const float *x,
                           size_t rows,
                           pk_activation activation,
                           pk_error *error);

// The gradient at the input. `delta` is the gradient at the layer's sums, before its activation.
pk_status pk_dense_input_gradient(float *out,
                                  const pk_dense *layer,
                                  const float *delta,
                                  size_t rows,
                                  pk_error *error);

// The gradients of the weights and of the bias, summed over the rows.
pk_status pk_dense_parameter_gradient(float *weights_grad,
                                      float *bias_grad,
                                      const pk_dense *layer,
                                      const float *delta,
                                      const float *x,
                                      size_t rows,
                                      pk_error *error);

// The mean squared error, and its gradient at `prediction`. `loss` may be NULL.
pk_status pk_mse(float *grad,
                 float *loss,
                 const float *prediction,
                 const float *target,
                 size_t len,
                 pk_error *error);

// The mean Huber loss, which is linear beyond `±delta`, and its gradient. `loss` may be NULL.
pk_status pk_huber(float *grad,
                   float *loss,
                   const float *prediction,
                   const float *target,
                   size_t len,
                   float delta,
                   pk_error *error);

// `eˣ`. Here and below, `out` may be `x` itself.
pk_status pk_exp(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_exp`, from its output `y`. Here and below, `out` may be `grad` itself.
pk_status pk_exp_backward(float *out, const float *grad, const float *y, size_t len, pk_error *error);

// The natural logarithm.
pk_status pk_ln(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_ln`, from its input `x`.
pk_status pk_ln_backward(float *out, const float *grad, const float *x, size_t len, pk_error *error);

// `max(x, 0)`.
pk_status pk_relu(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_relu`, from its output `y`.
pk_status pk_relu_backward(float *out, const float *grad, const float *y, size_t len, pk_error *error);

// `1 / (1 + e⁻ˣ)`.
pk_status pk_sigmoid(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_sigmoid`, from its output `y`.
pk_status pk_sigmoid_backward(float *out, const float *grad, const float *y, size_t len, pk_error *error);

// The hyperbolic tangent.
pk_status pk_tanh(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_tanh`, from its output `y`.
pk_status pk_tanh_backward(float *out, const float *grad, const float *y, size_t len, pk_error *error);

// `ln(1 + eˣ)`.
pk_status pk_softplus(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_softplus`, from its input `x`.
pk_status pk_softplus_backward(float *out, const float *grad, const float *x, size_t len, pk_error *error);

// `x` above 0, and `eˣ − 1` elsewhere.
pk_status pk_elu(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_elu`, from its output `y`.
pk_status pk_elu_backward(float *out, const float *grad, const float *y, size_t len, pk_error *error);

// `x / (1 + e⁻ˣ)`.
pk_status pk_silu(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_silu`, from its input `x`.
pk_status pk_silu_backward(float *out, const float *grad, const float *x, size_t len, pk_error *error);

// GELU.
pk_status pk_gelu(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_gelu`, from its input `x`.
pk_status pk_gelu_backward(float *out, const float *grad, const float *x, size_t len, pk_error *error);

// GELU's approximation by tanh.
pk_status pk_gelu_tanh(float *out, const float *x, size_t len, pk_error *error);

// The gradient at the input of `pk_gelu_tanh`, from its input `x`.
pk_status pk_gelu_tanh_backward(float *out, const float *grad, const float *x, size_t len, pk_error *error);

// `x` above 0, and `slope·x` elsewhere. The slope is from 0 to 1.
pk_status pk_leaky_relu(float *out, const float *x, size_t len, float slope, pk_error *error);

// The gradient at the input of `pk_leaky_relu`, from its output `y`.
pk_status pk_leaky_relu_backward(float *out,
                                 const float *grad,
                                 const float *y,
                                 size_t len,
                                 float slope,
                                 pk_error *error);

// Joins `count` arrays of `lens` values along an axis, as `torch.cat` does. `shape` is that of `out`.
// To stack arrays, give `shape` an axis of `count`, and join along that.
pk_status pk_concat(float *out,
                    const float *const *inputs,
                    const size_t *lens,
                    size_t count,
                    const size_t *shape,
                    size_t rank,
                    size_t axis,
                    pk_error *error);

// The inverse of `pk_concat`, and so its gradient. `shape` is that of `joined`.
pk_status pk_split(float *const *outputs,
                   const size_t *lens,
                   size_t count,
                   const float *joined,
                   const size_t *shape,
                   size_t rank,
                   size_t axis,
                   pk_error *error);

// Copies the view of `source` with this shape and these strides, which count values.
pk_status pk_copy_strided(float *out,
                          const float *source,
                          size_t source_len,
                          const size_t *shape,
                          const size_t *strides,
                          size_t rank,
                          pk_error *error);

// Copies an image, moved down and right. What is uncovered is `*fill`, or for NULL the nearest pixel.
pk_status pk_shift_image(float *out,
                         const float *image,
                         size_t channels,
                         size_t height,
                         size_t width,
                         ptrdiff_t down,
                         ptrdiff_t right,
                         const float *fill,
                         pk_error *error);

// `r + gamma·V′`, or just `r` where the step terminated.
pk_status pk_td_targets(float *out,
                        const float *rewards,
                        const float *next_values,
                        const bool *terminated,
                        size_t len,
                        float gamma,
                        pk_error *error);

// The discounted sum of each step's next `n` rewards, and of the value that follows them.
pk_status pk_n_step(float *out, const pk_trajectory *steps, float gamma, size_t n, pk_error *error);

// Generalised advantage estimation. `values` are those of each step's own observation.
pk_status pk_gae(float *advantages,
                 float *targets,
                 const pk_trajectory *steps,
                 const float *values,
                 float gamma,
                 float lambda,
                 pk_error *error);

// V-trace's advantages and value targets. `log_ratios` are `ln π − ln μ`, where μ acted. IMPALA has 1
// for `lambda`, `max_rho` and `max_c`.
pk_status pk_vtrace(float *advantages,
                    float *targets,
                    const pk_trajectory *steps,
                    const float *values,
                    const float *log_ratios,
                    float gamma,
                    float lambda,
                    float max_rho,
                    float max_c,
                    pk_error *error);

// Shifts and scales advantages to a mean of 0 and a sample deviation of 1.
pk_status pk_standardize(float *advantages, size_t len, pk_error *error);

// Potential-based shaping: `r + gamma·Φ′ − Φ`, or `r − Φ` where the step terminated.
pk_status pk_pbrs(float *out,
                  const float *rewards,
                  const float *phi,
                  const float *phi_next,
                  const bool *terminated,
                  size_t len,
                  float gamma,
                  pk_error *error);

// `(|δ| + epsilon)^alpha`, as in prioritised replay.
pk_status pk_proportional_priority(float *out,
                                   const float *td_errors,
                                   size_t len,
                                   float epsilon,
                                   float alpha,
                                   pk_error *error);

// `max(|δ|, 1)^alpha`, as in loss-adjusted prioritised replay.
pk_status pk_lap_priority(float *out, const float *td_errors, size_t len, float alpha, pk_error *error);

// Turns each row of logits into probabilities. A logit of −∞ masks its entry.
pk_status pk_softmax(float *out, const float *logits, size_t rows, size_t columns, pk_error *error);

// The gradient at the logits, from the output `y` of `pk_softmax`.
pk_status pk_softmax_backward(float *out,
                              const float *grad,
                              const float *y,
                              size_t rows,
                              size_t columns,
                              pk_error *error);

// The logarithm of `pk_softmax`, without its underflow.
pk_status pk_log_softmax(float *out, const float *logits, size_t rows, size_t columns, pk_error *error);

// The gradient at the logits, from the output `y` of `pk_log_softmax`.
pk_status pk_log_softmax_backward(float *out,
                                  const float *grad,
                                  const float *y,
                                  size_t rows,
                                  size_t columns,
                                  pk_error *error);

// `target += tau·(source − target)`, for `tau` from 0 to 1.
pk_status pk_polyak(float *target, const float *source, size_t len, float tau, pk_error *error);

// As `pk_polyak`, with a rate that may also be above 1.
pk_status pk_reptile(float *target, const float *source, size_t len, float rate, pk_error *error);

// The mean of `count` vectors of `len` values. `weights` has one for each, or is NULL for equal ones.
pk_status pk_average(float *out,
                     const float *const *vectors,
                     const float *weights,
                     size_t count,
                     size_t len,
                     pk_error *error);

// Scales `gradient` down to a Euclidean norm of `max_norm`. `norm` receives the one that it had, or is NULL.
pk_status pk_clip_gradient_norm(float *gradient, float *norm, size_t len, float max_norm, pk_error *error);

// Gives the memory that a solver needs for problems of up to `rows` by `columns`.
pk_status pk_sinkhorn_size(size_t *size, size_t rows, size_t columns, pk_error *error);

// Makes a solver that holds no solution yet.
pk_status pk_sinkhorn_init(pk_sinkhorn **solver,
                           void *memory,
                           size_t memory_size,
                           size_t rows,
                           size_t columns,
                           pk_error *error);

// Finds the plan with row sums `a` and column sums `b` that minimises its total cost minus `epsilon`
// times its entropy. `cost` is `rows` by `columns`, and +∞ forbids a pair.
pk_status pk_sinkhorn_solve(pk_sinkhorn *solver,
                            const float *cost,
                            const float *a,
                            size_t rows,
                            const float *b,
                            size_t columns,
                            float epsilon,
                            const pk_sinkhorn_options *options,
                            pk_error *error);

// Scales the rows and columns of a non-negative `kernel`, so that they sum to `a` and `b`.
pk_status pk_sinkhorn_balance(pk_sinkhorn *solver,
                              const float *kernel,
                              const float *a,
                              size_t rows,
                              const float *b,
                              size_t columns,
                              const pk_sinkhorn_options *options,
                              pk_error *error);

// Goes on after `PK_NOT_CONVERGED`. `matrix` must be the cost or kernel of that call.
pk_status pk_sinkhorn_resume(pk_sinkhorn *solver,
                             const float *matrix,
                             size_t len,
                             const pk_sinkhorn_options *options,
                             pk_error *error);

// Matches a rollout of `rows` steps to a demonstration of `columns`, and rewards each step with minus its
// share of the transport cost.
pk_status pk_sinkhorn_imitation_rewards(pk_sinkhorn *solver,
                                        float *rewards,
                                        const float *cost,
                                        size_t rows,
                                        size_t columns,
                                        float epsilon,
                                        const pk_sinkhorn_options *options,
                                        pk_error *error);

// Writes the last call's plan, even if that ran out of passes.
pk_status pk_sinkhorn_plan(pk_sinkhorn *solver, float *plan, size_t len, pk_error *error);

// Gives the sum of the plan times `cost`.
pk_status pk_sinkhorn_transport_cost(pk_sinkhorn *solver,
                                     float *total,
                                     const float *cost,
                                     size_t len,
                                     pk_error *error);

// Writes `f` and `g` such that the plan is `exp((f + g − cost) / epsilon)`.
pk_status pk_sinkhorn_potentials(pk_sinkhorn *solver,
                                 float *f,
                                 size_t rows,
                                 float *g,
                                 size_t columns,
                                 pk_error *error);

// Tells how far the last call came.
pk_status pk_sinkhorn_get_progress(pk_sinkhorn *solver, pk_sinkhorn_progress *progress, pk_error *error);

// Writes `1 − cos θ` between each of `rows` points in `x` and each of `columns` points in `y`.
pk_status pk_cosine_cost(float *out,
                         const float *x,
                         size_t rows,
                         const float *y,
                         size_t columns,
                         size_t width,
                         pk_error *error);

// Writes the squared distance between each of `rows` points in `x` and each of `columns` points in `y`.
pk_status pk_squared_distance_cost(float *out,
                                   const float *x,
                                   size_t rows,
                                   const float *y,
                                   size_t columns,
                                   size_t width,
                                   pk_error *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* POLICY_KERNELS_H */
