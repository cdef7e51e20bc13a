// For tests that know libgdbg by its public header alone, and link with the shared library.
#pragma once

#include <gdbg/gdbg.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <pthread.h>

#define CLASSIFIER "examples/classifier.pbtxt"

// `count` adds `step` to the variable `total`, which `init` sets to 0.
#define COUNTER                                                                                                   \
    "total = VariableV2(dtype=float32, shape=())  init = Assign(total, 0.0)  step = Placeholder(dtype=float32)  " \
    "doubled = Mul(step, 2.0)  count = AssignAdd(total, step)  read = Identity(total)  "
// `put` enqueues `item`, and `take` dequeues it. `count_then_take` adds 1 to `total` first.
#define QUEUE                                                                                                          \
    "queue = FIFOQueueV2(component_types=[float32], shapes=[()], capacity=2)  "                                        \
    "item = Placeholder(dtype=float32)  put = QueueEnqueueV2(queue, item)  "                                           \
    "take = QueueDequeueV2(queue, component_types=[float32])  size = QueueSizeV2(queue)  "                             \
    "one_more = AssignAdd(total, 1.0)  count_then_take = QueueDequeueV2(queue, ^one_more, component_types=[float32]) " \
    " "
#define ENDLESS                                                        \
    "function always(n: float32) yes = Const(value=true) return yes  " \
    "function onward(n: float32) more = Add(n, 1.0) return more  "     \
    "endless = While(0.0, cond='always', body='onward')  "

#define NAMES(...) ((const char *const[]){__VA_ARGS__})

#define succeeds(call) expect_status(call, GDBG_ERROR_NONE, "", __FILE__, __LINE__)
#define fails(call, code, words) expect_status(call, code, words, __FILE__, __LINE__)
#define assert_has(text, words) expect_words(text, words, true, __FILE__, __LINE__)
#define assert_lacks(text, words) expect_words(text, words, false, __FILE__, __LINE__)
void expect_status(gdbg_status *status, gdbg_error code, const char *words, const char *file, int line);
void expect_words(const char *text, const char *words, bool wanted, const char *file, int line);

// Paths and texts last until the program ends. A graph is in the notation of tests/kernels/README.md.
const char *temporary(const char *name);
const char *graph_file(const char *graph);
const char *meta_graph_file(const char *graph, const char *const *runners); // as scratch_meta_graph
const char *contents_of(const char *path);
size_t entries_in(const char *folder); // 0 if it does not exist

// Opens the graph, and runs its `init` if it has one.
gdbg_session *session_of(const char *graph);
// The same, wrapped.
gdbg_session *wrapper_of(const char *graph, gdbg_debug_options options);

gdbg_tensor *scalar(float value);
// Releases the tensor.
float take_float(gdbg_tensor *tensor);

// One run with at most one float32 feed, and one fetch, or with a leading ^ one target. Any thread may call it.
struct simple_run {
    gdbg_session *session;
    const char *wanted, *feed;
    float value;
    uint64_t timeout_ms;
    const char *thread_name;

    float result;
    gdbg_status *status;
    pthread_t thread;
};
gdbg_status *try_run(struct simple_run *run);
#define run_float(...) expect_float(&(struct simple_run){__VA_ARGS__}, __FILE__, __LINE__)
float expect_float(struct simple_run *run, const char *file, int line);

void start_run(struct simple_run *run);
gdbg_status *join_run(struct simple_run *run);
// Polls until the float32 tensor has that value.
void await_value(gdbg_session *session, const char *tensor, float value);

// Until the matching end, standard input gives `commands`, or with NULL waits. The end returns all that was written.
void begin_typing(const char *commands);
const char *end_typing(void);
