// Sessions on several threads, with one model and one GPU. CI also runs this under ThreadSanitizer.
#include "runtime/device/device.h"
#include "runtime/exec/session.h"
#include "tests/support/graphs.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sessions_push_each_others_tensors_out_and_lose_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
