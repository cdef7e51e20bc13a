// Sessions on several threads, with one model and one GPU, and a program that uses CUDA itself. CI also runs this under
// ThreadSanitizer.
#include "runtime/device/device.h"
#include "runtime/exec/session.h"
#include "tests/cuda/stand_in/include/cuda.h"
#include "tests/support/graphs.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { TRAINERS = 4, RUNS = 20, ELEMENTS = 1024 };

struct trainer {
    struct session *session;
    struct edge init, total;
    float result;
    gdbg_status *status;
    pthread_t thread;
};

static gdbg_status *fetch(struct trainer *trainer, struct edge edge) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(session_run(trainer->session, &(struct run_request){.fetches = &edge, .fetch_count = 1}, NULL, &value));
    trainer->result = *(const float *)value->data;
    return NULL;
}

static void *train(void *argument) {
    struct trainer *trainer = argument;
    trainer->status = fetch(trainer, trainer->init);
    for (int run = 0; run < RUNS && !trainer->status; run++) trainer->status = fetch(trainer, trainer->total);
    return NULL;
}

// There is room for four tensors: one node's, but not the shared constants and each session's variable.
static void sessions_push_each_others_tensors_out_and_lose_none(void **state) {
    (void)state;
    setenv("STAND_IN_MEMORY", "17000", true); // NOLINT(concurrency-mt-unsafe): no thread has started
    AUTO(model)
    model = model_of("v = VariableV2(dtype=float32, shape=(1024))  init = Assign(v, float32[1024]{0}) "
                     "total = Sum(AssignAdd(v, Sub(Neg(float32[1024]{2}), float32[1024]{-5})), 0)");
    struct trainer trainers[TRAINERS], *end = trainers + TRAINERS;
    for (struct trainer *trainer = trainers; trainer < end; trainer++) {
        *trainer = (struct trainer){.init = edge_of(model, "init"), edge_of(model, "total")};
        assert_ok(session_new(model, &(struct session_options){1, .device = "GPU:0"}, &trainer->session));
    }
    for (struct trainer *trainer = trainers; trainer < end; trainer++)
        assert_int_equal(pthread_create(&trainer->thread, NULL, train, trainer), 0);
    for (struct trainer *trainer = trainers; trainer < end; trainer++) pthread_join(trainer->thread, NULL);
    assert_true(device_bytes_evicted(session_env(trainers->session)->device) > 0);
    for (struct trainer *trainer = trainers; trainer < end; trainer++) {
        assert_ok(trainer->status);
        assert_true(trainer->result == 3 * RUNS * ELEMENTS);
        session_free(trainer->session);
    }
}

#define DRIVER(function, ...) \
    assert_int_equal(((__typeof__(function) *)dlsym(driver, #function))(__VA_ARGS__), CUDA_SUCCESS)

// The first time it has none, and gdbg starts its own. The second time it has another.
static void the_callers_gpu_stays_its_current_one(void **state) {
    (void)state;
    setenv("STAND_IN_GPUS", "2", true);         // NOLINT(concurrency-mt-unsafe): the threads have ended
    setenv("STAND_IN_MEMORY", "9000000", true); // NOLINT(concurrency-mt-unsafe)
    assert_ok(device_count_gpus(&(int){0}));
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    assert_non_null(driver);
    AUTO(model) model = model_of("total = Sum(Fill([300000], 1.0), 0)");
    CUcontext contexts[2] = {NULL}, found = NULL;
    DRIVER(cuDevicePrimaryCtxRetain, &contexts[1], 0);
    for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
        DRIVER(cuCtxSetCurrent, contexts[i]);
        struct trainer trainer = {0};
        assert_ok(session_new(model, &(struct session_options){1, .device = "GPU:1"}, &trainer.session));
        assert_ok(fetch(&trainer, edge_of(model, "total")));
        assert_true(trainer.result == 300000);
        session_free(trainer.session);
        DRIVER(cuCtxGetCurrent, &found);
        assert_ptr_equal(found, contexts[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_push_each_others_tensors_out_and_lose_none),
        cmocka_unit_test(the_callers_gpu_stays_its_current_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
