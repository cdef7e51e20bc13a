// A GPU's memory when it is all but full, and copies to it. It runs on test_device(), the stand-in or a real one, of
// which it takes all the memory for a few seconds. The libraries start only once, so the order of the tests matters.
#include "base/memory.h"
#include "base/text.h"
#include "runtime/device/device.h"
#include "runtime/device/jobs.h"
#include "runtime/exec/session.h"
#include "tests/support/graphs.h"

#include <stdlib.h>

static struct device *device;
static size_t capacity;

// NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread is at work
static void set(const char *name, const char *value) { setenv(name, value, true); }

static int open_device(void **state) {
    (void)state;
    set("STAND_IN_MEMORY", "32000000");
    struct device_facts facts;
    assert_ok(device_open(test_device(), &device));
    assert_ok(device_describe(device_spec_parse(test_device()), &facts));
    capacity = facts.memory;
    return 0;
}

// Memory that cannot be moved to the host.
static struct {
    struct ballast_block {
        void *address;
        size_t size;
    } blocks[256];
    size_t count;
} ballast;

static void *add_ballast(size_t size) {
    assert_true(ballast.count < ARRAY_SIZE(ballast.blocks));
    void *address = NULL;
    AUTO(gdbg_status) status = device_allocate(device, size, &address);
    if (status) assert_int_equal(status->code, GDBG_RESOURCE_EXHAUSTED);
    if (!status) ballast.blocks[ballast.count++] = (struct ballast_block){address, size};
    return status ? NULL : address;
}

static void fill_with_ballast(void) {
    for (size_t size = capacity / 8; size >= capacity / 4096; size /= 2) {
        while (add_ballast(size)) continue;
    }
}

static int drop_ballast(void **state) {
    (void)state;
    while (ballast.count) {
        struct ballast_block block = ballast.blocks[--ballast.count];
        device_release(device, block.address, block.size);
    }
    return 0;
}

static void a_full_gpu_has_room_for_a_library_to_start(void **state) {
    (void)state;
    set("STAND_IN_LIBRARY", "500000");
    struct product_job product = {.rows = 1, 1, 2, .out = add_ballast(4), add_ballast(8), add_ballast(8)};
    assert_ok(device_upload(device, (void *)product.a, (float[]){2, 3}, 8));
    assert_ok(device_upload(device, (void *)product.b, (float[]){5, 7}, 8));
    fill_with_ballast();
    assert_ok(device_launch(device, &(struct device_job){JOB_PRODUCT, DT_FLOAT32, 1, .product = product}));
    float result = 0;
    assert_ok(device_download(device, &result, product.out, sizeof result));
    assert_true(result == 31);
}

static gdbg_tensor *fetch(struct session *session, const char *name) {
    struct edge edge = edge_of(session_model(session), name);
    gdbg_tensor *value = NULL;
    assert_ok(session_run(session, &(struct run_request){.fetches = &edge, .fetch_count = 1}, NULL, &value));
    return value;
}

static gdbg_tensor *trained_weights(void) {
    AUTO(model)
    model = model_of("w = VariableV2(dtype=float32, shape=(3,3,8,8))  init = Assign(w, float32[3,3,8,8]{random}) "
                     "x = float32[2,8,8,8]{random(2,-1,1)}  a = Tanh(Conv2D(x, w, strides=[1,2,2,1], padding='SAME')) "
                     "b = Reshape(Softmax(MatMul(Reshape(a, [16,16]), float32[16,16]{random})), Shape(a)) "
                     "g = Conv2DBackpropFilter(x, Shape(w), b, strides=[1,2,2,1], padding='SAME') "
                     "train = ApplyGradientDescent(w, 0.01, g)");
    AUTO(session) session = NULL;
    assert_ok(session_new(model, &(struct session_options){1, .device = test_device()}, &session));
    tensor_release(fetch(session, "init"));
    tensor_release(fetch(session, "train"));
    return fetch(session, "train");
}

// Each idle session has a variable, and together they are twice the room that is left. The stand-in's cuDNN then wants
// more than the headroom.
static void idle_tensors_give_way_to_a_model_and_its_libraries(void **state) {
    (void)state;
    enum { IDLE_SESSIONS = 16 };
    set("STAND_IN_LIBRARY", "2500000");
    size_t room = MIN(capacity / 4, (size_t)1 << 30), elements = 2 * room / IDLE_SESSIONS / sizeof(float);
    void *spared = NULL;
    assert_ok(device_allocate(device, room, &spared));
    fill_with_ballast();
    device_release(device, spared, room);

    SCOPED(text) text = {0};
    text_printf(&text,
                "v = VariableV2(dtype=float32, shape=(%zu))  init = Max(Assign(v, Fill([%zu], 1.0)), 0) "
                "step = Min(AssignAdd(v, Fill([%zu], 1.0)), 0)  top = Max(v, 0)",
                elements, elements, elements);
    AUTO(model) model = model_of(text_string(&text));
    struct session *idle[IDLE_SESSIONS];
    for (size_t i = 0; i < IDLE_SESSIONS; i++) {
        assert_ok(session_new(model, &(struct session_options){1, .device = test_device()}, &idle[i]));
        tensor_release(fetch(idle[i], "init"));
        if (i % 2) tensor_release(fetch(idle[i], "step"));
    }
    assert_true(device_bytes_evicted(device) >= room / 2);
    AUTO(gdbg_tensor) when_full = trained_weights();
    for (size_t i = 0; i < IDLE_SESSIONS; i++) {
        AUTO(gdbg_tensor) least = fetch(idle[i], "step");
        AUTO(gdbg_tensor) most = fetch(idle[i], "top");
        assert_true(*(const float *)least->data == (float)(2 + i % 2));
        assert_memory_equal(most->data, least->data, sizeof(float));
    }
    for (size_t i = 0; i < IDLE_SESSIONS; i++) session_free(idle[i]);
    drop_ballast(NULL);
    AUTO(gdbg_tensor) when_empty = trained_weights();
    assert_ok(tensors_compare(when_full, when_empty, 0));
}

// In all, more than the plug-in can have on its way at once.
static void the_source_of_an_upload_may_change_at_once(void **state) {
    (void)state;
    enum { PIECES = 4, BYTES = (5 << 20) + 3 };
    AUTO_FREE unsigned char *bytes = NULL;
    assert_ok(NEW(bytes, BYTES));
    char *address = add_ballast((size_t)PIECES * BYTES);
    assert_non_null(address);
    for (size_t i = 0; i < PIECES; i++)
        assert_ok(device_upload(device, address + i * BYTES, memset(bytes, (int)i + 1, BYTES), BYTES));
    memset(bytes, 0, BYTES);
    for (size_t i = 0; i < PIECES; i++) {
        assert_ok(device_download(device, bytes, address + i * BYTES, BYTES));
        assert_int_equal(bytes[0], i + 1);
        assert_int_equal(memcmp(bytes, bytes + 1, BYTES - 1), 0);
    }
}

int main(void) {
    if (!test_device()) {
        print_error("set GDBG_TEST_DEVICE, or run this through ./dev\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_full_gpu_has_room_for_a_library_to_start, drop_ballast),
        cmocka_unit_test_teardown(idle_tensors_give_way_to_a_model_and_its_libraries, drop_ballast),
        cmocka_unit_test_teardown(the_source_of_an_upload_may_change_at_once, drop_ballast),
    };
    return cmocka_run_group_tests(tests, open_device, NULL);
}
