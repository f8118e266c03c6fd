// What the host's tests share.

#ifndef CHECK_H
#define CHECK_H

#include <policy_kernels.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
// The call is given `&error`.
#define OK(call) CHECK((call) == PK_OK)
#define REFUSED(call, status, words) CHECK((call) == (status) && message_has(words))

extern pk_error error;

// Ends the program unless it holds.
void check(bool holds, const char *condition, const char *file, int line);
bool message_has(const char *words);
bool are_close(const float *found, const float *expected, size_t len, float tolerance);

// A block of exactly this size at an odd address, so that ASan sees any byte beyond it. It lasts until exit.
void *block(size_t size);

typedef struct {
  void *bytes;
  size_t size;
} loaded;

// The file lasts until exit.
loaded load(const char *path);
pk_policy *open_policy(loaded file);

void test_policies(void);
void test_agents(void);
void test_link(void);
void test_sinkhorn(void);
void test_kernels(void);

// A small agent, with an observation of 3, and one continuous action or 3 discrete ones.
pk_agent_config small_config(const pk_method *method);
pk_agent *make_agent(const pk_agent_config *config);

#endif
