// Finding devices, placing nodes, and what travels to and from a GPU, as the stand-in counts it. program_run adds
// `--device GPU:0` to `run` and `why`.
#include "base/file.h"
#include "base/text.h"
#include "runtime/device/device.h"
#include "tests/support/dialogue.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPU DEVICE_NAME_PREFIX "CPU:0"
#define GPU DEVICE_NAME_PREFIX "GPU:0"

static char *stand_in;

// NOLINTBEGIN(concurrency-mt-unsafe): a test program has one thread
static void set(const char *name, const char *value) { setenv(name, value, true); }

static int restore_machine(void **state) {
    (void)state;
    static const char *const names[] = {"STAND_IN_DRIVER", "STAND_IN_GPUS",   "STAND_IN_MEMORY",  "STAND_IN_FAILURE",
                                        "STAND_IN_CUDNN",  "STAND_IN_LEDGER", "STAND_IN_LIBRARY", "STAND_IN_MISHAP"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) unsetenv(names[i]);
    set("GDBG_CUDA_PLUGIN", stand_in);
    return 0;
}
// NOLINTEND(concurrency-mt-unsafe)

struct counts {
    json_int_t launches, products, convolutions, waits, allocations, bytes_up, bytes_down, descriptors;
};

// Of a session that must succeed.
static struct counts counts_of(const char *const *words, const char *const *commands) {
    const char *path = scratch_path("ledger.json");
    set("STAND_IN_LEDGER", path);
    gdbg_json(0, words, commands);
    json_t *ledger = json_load_file(path, 0, NULL);
    struct counts counts;
    assert_false(json_unpack(ledger, "{sI sI sI sI sI sI sI sI}", "launches", &counts.launches, "products",
                             &counts.products, "convolutions", &counts.convolutions, "waits", &counts.waits,
                             "allocations", &counts.allocations, "bytes_up", &counts.bytes_up, "bytes_down",
                             &counts.bytes_down, "descriptors", &counts.descriptors));
    json_decref(ledger);
    return counts;
}

// Of the last session since counts_of.
static json_int_t ledger_entry(const char *name) {
    json_t *ledger = json_load_file(scratch_path("ledger.json"), 0, NULL);
    json_int_t value = json_integer_value(json_object_get(ledger, name));
    json_decref(ledger);
    return value;
}

static void assert_refused(const char *const *words, const char *reason) {
    struct outcome outcome = program_run(words, NULL);
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, reason);
}

// Finding

static void devices_are_listed(void **state) {
    (void)state;
    set("STAND_IN_GPUS", "2");
    set("STAND_IN_MEMORY", "3000000000");
    json_t *replies = gdbg_json(0, WORDS("devices"), NULL);
    assert_json(replies, "0.devices.0.name", "'" CPU "'");
    assert_json(replies, "0.devices.1.type", "'GPU'");
    assert_json(replies, "0.devices.2.name", "'" DEVICE_NAME_PREFIX "GPU:1'");
    assert_json(replies, "0.devices.2.memory", "3000000000");
    dialogue(0, WORDS("run", scratch_model("m.pb", "a = 1.0  b = Neg(a)  c = AsString(b)"), "--device", "/gpu:1"),
             {"info devices", "'devices.0.nodes': 1, 'devices.1.nodes': 0, 'devices.2.nodes': 2"},
             {"run", "'fetches.0.value': '-1.000000'"});
}

static void assert_no_gpu(const char *reason) {
    assert_contains(gdbg_text(WORDS("devices"), NULL), reason);
    assert_refused(WORDS(EXAMPLE, "--batch"), reason);
    gdbg_json(0, WORDS(EXAMPLE, "--device", "CPU:0"), NULL);
}

static void a_missing_gpu_has_a_reason(void **state) {
    (void)state;
    assert_refused(WORDS(EXAMPLE, "--device", "GPU:1"), "there is no GPU:1, only GPU:0");
    assert_refused(WORDS(EXAMPLE, "--device", "TPU:0"), "not the name of a device");
    set("STAND_IN_GPUS", "0");
    assert_no_gpu("the NVIDIA driver finds no device");
    set("STAND_IN_DRIVER", "11040");
    assert_no_gpu("driver is for CUDA 11.4");
    set("STAND_IN_DRIVER", "0");
    assert_no_gpu("no NVIDIA driver is installed");
    set("GDBG_CUDA_PLUGIN", EXAMPLE_MODEL);
    assert_no_gpu("the CUDA plug-in cannot be loaded");
    set("GDBG_CUDA_PLUGIN", "nowhere.so");
    assert_no_gpu("does not exist");
}

// Loading resolves every symbol, so it needs NVIDIA's libraries but no GPU.
static void the_real_plug_in_loads_if_it_has_been_built(void **state) {
    (void)state;
    SCOPED(text) path = {0};
    const char *program = program_path();
    text_printf(&path, "%.*s/runtime/cuda/gdbg-cuda.so", (int)(strrchr(program, '/') - program), program);
    set("GDBG_CUDA_PLUGIN", "");
    const char *listing = gdbg_text(WORDS("devices"), NULL);
    if (!strstr(listing, GPU))
        assert_contains(listing, path_exists(text_string(&path)) ? "NVIDIA driver" : "not been built");
    if (!path_exists(text_string(&path))) return;
    // It shares no runtime, and so no last error, with the program around it. A child loads it, since a real driver
    // would be taken for the stand-in's.
    pid_t child = fork();
    if (child == 0) {
        void *plugin = dlopen(text_string(&path), RTLD_LAZY | RTLD_LOCAL);
        _exit(!plugin || dlsym(plugin, "cudaGetLastError"));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

// Placing

static void nodes_go_where_they_ask_and_can(void **state) {
    (void)state;
    const char *model = scratch_file(
        "placed.pbtxt", "node { name: 'free' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
                        "node { name: 'pinned' op: 'Neg' input: 'free' device: '/job:worker/cpu:0' attr { key: 'T' "
                        "value { type: DT_FLOAT } } }"
                        "node { name: 'companion' op: 'Abs' input: 'pinned' attr { key: 'T' value { type: DT_FLOAT } }"
                        "       attr { key: '_class' value { list { s: 'loc:@pinned' } } } }"
                        "node { name: 'elsewhere' op: 'Neg' input: 'companion' device: '/gpu:7' attr { key: 'T' value "
                        "{ type: DT_FLOAT } } }"
                        "node { name: 'rare' op: 'Atan' input: 'elsewhere' device: '/gpu:0' attr { key: 'T' value { "
                        "type: DT_FLOAT } } }"
                        "node { name: 'last' op: 'Sign' input: 'rare' attr { key: 'T' value { type: DT_FLOAT } } }");
    struct outcome outcome =
        program_run(WORDS("run", model, "--feed", "free=2", "--log-device-placement", "--batch", "--json"), NULL);
    assert_contains(outcome.err, "free: (Placeholder): " GPU "\npinned: (Neg): " CPU "\ncompanion: (Abs): " CPU
                                 "\nelsewhere: (Neg): " GPU "\nrare: (Atan): " CPU "\nlast: (Sign): " GPU "\n");
    assert_json(outcome.replies, "0.fetches.0.value", "-1");
    assert_json(outcome.replies, "0.fetches.0.device", "'" GPU "'");
    const char *on_cpu =
        strstr(gdbg_text(WORDS("run", model, "--feed", "free=2"), WORDS("run -p", "lp -d .*CPU")), "Profile");
    assert_contains(on_cpu, "rare");
    assert_null(strstr(on_cpu, "elsewhere"));
    dialogue(0, WORDS("run", model, "--feed", "free=2"), {"run", ""}, {"ni rare", "'device': '" CPU "'"},
             {"pt pinned", "'device': '" CPU "', 'value': -2"}, {"pt elsewhere", "'device': '" GPU "', 'value': -2"});
}

// Traffic

// The weights are 64 KiB, and so are the activations of a run. The loss is finite for as long as any test runs.
#define TRAINING_GRAPH                                                                                   \
    "x = float32[128,128]{random}  w = VariableV2(dtype=float32, shape=(128,128)) "                      \
    "init = Assign(w, float32[128,128]{0.01})  hidden = Tanh(MatMul(x, w))  loss = Mean(hidden, [0,1]) " \
    "train = ApplyGradientDescent(w, 0.001, MatMul(x, hidden, transpose_a=true)) "
#define TRAINING(runs)                                                                                          \
    "run", scratch_model("train.pb", TRAINING_GRAPH), "--init", "init", "--fetch", "loss", "--target", "train", \
        "--runs", runs

static void constants_and_variables_stay_on_the_device(void **state) {
    (void)state;
    struct counts few = counts_of(WORDS(TRAINING("5")), NULL), more = counts_of(WORDS(TRAINING("15")), NULL);
    assert_int_equal(more.products, 30);
    assert_int_equal(more.bytes_up, few.bytes_up);
    assert_int_equal(more.bytes_down, 15 * sizeof(float));
    assert_int_equal(more.waits - few.waits, 10);
#ifndef __SANITIZE_ADDRESS__ // under which nothing is kept for reuse
    assert_int_equal(more.allocations, few.allocations);
#endif
}

static void a_hunt_waits_once_a_run_and_takes_only_summaries(void **state) {
    (void)state;
    static const char *const hunts[] = {"run -f has_inf_or_nan", "run -f has_nan", "run -f hot"};
    for (size_t i = 0; i < ARRAY_SIZE(hunts); i++) {
        struct counts few = counts_of(WORDS(TRAINING("5"), "--filter", "hot=max > 1e6"), WORDS(hunts[i]));
        struct counts more = counts_of(WORDS(TRAINING("15"), "--filter", "hot=max > 1e6"), WORDS(hunts[i]));
        assert_int_equal(more.waits - few.waits, 10);
        assert_in_range(more.bytes_down - few.bytes_down, 10 * 4, 10 * 1024);
        assert_int_equal(more.bytes_up, few.bytes_up);
    }
}

static void filters_stop_at_the_run_that_the_cpu_stops_at(void **state) {
    (void)state;
    const char *model =
        scratch_model("grow.pb", "v = VariableV2(dtype=float32, shape=(2))  init = Assign(v, [1.0,0]) "
                                 "grown = Mul(v, 1e10)  step = Assign(v, grown)  odd = Sub(grown, grown)");
    static const char *const hunts[][2] = {{"has_inf_or_nan", "'run': 4"},
                                           {"has_nan", "'run': 4"},
                                           {"all_zero", "'run': 1"},
                                           {"by_range", "'run': 3"},
                                           {"by_value", "'run': 2"}};
    for (size_t i = 0; i < ARRAY_SIZE(hunts); i++) {
        SCOPED(text) command = {0};
        text_printf(&command, "run -f %s", hunts[i][0]);
        dialogue(0,
                 WORDS("run", model, "--init", "init", "--target", "step", "--target", "odd", "--runs", "9", "--filter",
                       "by_range=max > 1e25", "--filter", "by_value=sum(value) > 1e15"),
                 {text_string(&command), hunts[i][1]});
    }
}

static void convolutions_take_the_way_that_suits_them(void **state) {
    (void)state;
    const char *model = scratch_model(
        "conv.pb", "x = float32[1,4,4,2]{1}  a = Conv2D(x, float32[1,1,2,2]{1}, strides=[1,1,1,1], padding='SAME') "
                   "b = DepthwiseConv2dNative(a, float32[2,2,2,1]{1}, strides=[1,1,1,1], padding='VALID') "
                   "y = Conv2D(b, float32[3,3,2,1]{1}, strides=[1,1,1,1], padding='VALID')");
    struct counts counts = counts_of(WORDS("run", model), NULL);
    assert_int_equal(counts.products, 1);
    assert_int_equal(counts.convolutions, 1);
    set("STAND_IN_CUDNN", "0");
    assert_int_equal(counts_of(WORDS("run", model), NULL).convolutions, 0);
    assert_json(gdbg_json(0, WORDS("run", model), NULL), "0.fetches.0.value", "[[[[144]]]]");
}

// Each run has three new shapes, and plans the later convolutions while the first is queued.
#define WIDENING(runs)                                                                                        \
    "run",                                                                                                    \
        scratch_model(                                                                                        \
            "widening.pb",                                                                                    \
            "n = VariableV2(dtype=int32, shape=(4))  init = Assign(n, [1,1,2,1]) "                            \
            "x = Fill(AssignAdd(n, [0,0,1,0]), 1.0) "                                                         \
            "a = Conv2D(x, float32[1,2,1,1]{1}, strides=[1,1,1,1], padding='VALID') "                         \
            "b = Conv2D(a, float32[1,2,1,2]{1}, strides=[1,1,1,1], padding='VALID') "                         \
            "c = Conv2D(b, float32[1,1,2,1]{1}, strides=[1,1,2,1], padding='VALID')  y = Sum(c, [0,1,2,3])"), \
        "--init", "init", "--fetch", "y", "--runs", runs

static void plans_for_ever_new_shapes_do_not_pile_up(void **state) {
    (void)state;
    struct counts few = counts_of(WORDS(WIDENING("300")), NULL), more = counts_of(WORDS(WIDENING("900")), NULL);
    assert_int_equal(more.convolutions, 3 * 900);
    assert_true(more.descriptors <= few.descriptors);
    assert_json(gdbg_json(0, WORDS(WIDENING("400")), NULL), "0.fetches.0.value", "1600"); // 200 windows of 2 * 2 * 2
}

// Failures

static void running_out_of_memory_fails_the_run_and_no_more(void **state) {
    (void)state;
    set("STAND_IN_MEMORY", "2000000");
    const char *model = scratch_model("big.pb", "n = Placeholder(dtype=int32, shape=(1))  ones = Fill(n, 1.0) "
                                                "y = Sum(ones, 0)");
    dialogue(3, WORDS("run", model, "--feed", "n=[1000000]", "--fetch", "y"),
             {"run -n", "'error.code': 'ResourceExhausted', 'error.node': 'ones', 'error.message': '~[1000000]'"},
             {"feed n [200000]", ""}, {"run -n", "'fetches.0.value': 200000"},
             {"feed n [400000]", ""}, // which fits only once the last run's block has been given back
             {"run -n", "'fetches.0.value': 400000"});
}

// Each tensor is 2 MB, and beside the summaries of a hunt there is room for three. `y` is 2^(100 + run).
static void the_past_gives_way_to_a_model_that_fits(void **state) {
    (void)state;
    set("STAND_IN_MEMORY", "12000000");
    const char *model = scratch_model("doubling.pb", "v = VariableV2(dtype=float32, shape=(500000)) "
                                                     "init = Assign(v, float32[500000]{0x1p100}) "
                                                     "same = Neg(Neg(Abs(Neg(Abs(Neg(v))))))  y = AssignAdd(v, same) "
                                                     "top = Max(y, 0)");
    dialogue(0, WORDS("run", model, "--init", "init", "--fetch", "top", "--runs", "40"),
             {"run -f has_inf_or_nan", "'run': 28"}, {"why top", "'node': 'y', 'run': 28"}, {"goto 2", ""},
             {"eval `y:0`[499999] / `same:0`[0]", "'value': 2"}, {"eval `y:0`[0] / 2.0 ** 100", "'value': 4"});
    assert_contains(gdbg_text(WORDS("run", model, "--init", "init", "--fetch", "top"),
                              WORDS("run -n -t 3", "why top", "info devices")),
                    "moved to the host for lack of room");
}

// So room runs out at every kind of allocation, the libraries' scratch too.
static void any_amount_of_memory_gives_the_same_bits_or_an_error(void **state) {
    (void)state;
    const char *model = scratch_model(
        "tight.pb",
        "w = VariableV2(dtype=float32, shape=(3,3,8,8))  init = Assign(w, float32[3,3,8,8]{random}) "
        "x = float32[2,8,8,8]{random(2,-1,1)} "
        "a = Tanh(Conv2D(x, w, strides=[1,2,2,1], padding='SAME')) "
        "b = Softmax(Slice(Reshape(a, [16,16]), [1,0], [15,16]))  y = Sum(MatMul(b, b, transpose_a=true), 0) "
        "g = Conv2DBackpropFilter(x, Shape(w), Cos(a), strides=[1,2,2,1], padding='SAME') "
        "train = ApplyGradientDescent(w, 0.01, g)");
    const char *const *words =
        WORDS("run", model, "--init", "init", "--fetch", "y", "--target", "train", "--runs", "3", "--batch", "--json");
    json_t *want = json_at(program_run(words, NULL).replies, "0.fetches");
    int failures = 0;
    for (int bytes = 2000; bytes <= 40000; bytes += 1000) {
        SCOPED(text) size = {0};
        text_printf(&size, "%d", bytes);
        set("STAND_IN_MEMORY", text_string(&size));
        struct outcome outcome = program_run(words, NULL);
        failures += outcome.status != 0;
        if (outcome.status == 0)
            assert_true(json_equal(json_at(outcome.replies, "0.fetches"), want));
        else
            assert_json(outcome.replies, "0.error.code", "'ResourceExhausted'");
        // The filter's gradient needs the most: padded images; images and two filters; results and a workspace.
        // A thirty-second of the memory is kept for the libraries.
        if (bytes - bytes / 32 >= 8192 + 3 * 4096 + 2 * 1024) assert_int_equal(outcome.status, 0);
    }
    assert_true(failures > 0);
}

// The variable all but fills the GPU, and each library wants three times the headroom.
static void tensors_give_way_to_libraries_that_do_not_say_what_they_lack(void **state) {
    (void)state;
    set("STAND_IN_MEMORY", "3200000");
    set("STAND_IN_LIBRARY", "300000");
    const char *model = scratch_model(
        "late.pb", "v = VariableV2(dtype=float32, shape=(760000))  init = Assign(v, Fill([760000], 1.0)) "
                   "product = MatMul(float32[1,2]{2}, float32[2,1]{3}) "
                   "conv = Conv2D(float32[1,2,2,1]{2}, float32[2,2,1,1]{3}, strides=[1,1,1,1], padding='VALID')");
    assert_json(gdbg_json(0, WORDS("run", model, "--init", "init", "--fetch", "product"), NULL), "0.fetches.0.value",
                "[[12]]");
    assert_json(gdbg_json(0, WORDS("run", model, "--init", "init", "--fetch", "conv"), NULL), "0.fetches.0.value",
                "[[[[24]]]]");
    set("STAND_IN_LIBRARY", "4000000"); // which is no matter of making room
    dialogue(3, WORDS("run", model, "--fetch", "product"),
             {"run -n", "'error.code': 'Internal', 'error.message': '~cublasCreate failed'"});
}

static void an_error_in_cudnn_fails_its_run_and_is_not_remembered(void **state) {
    (void)state;
    const char *model = scratch_model(
        "conv.pb", "y = Conv2D(float32[1,2,2,1]{2}, float32[2,2,1,1]{3}, strides=[1,1,1,1], padding='VALID')");
    counts_of(WORDS("run", model), NULL);
    json_int_t calls = ledger_entry("finalised");
    assert_true(calls > 0);
    for (json_int_t call = 1; call <= calls; call++) {
        SCOPED(text) number = {0};
        text_printf(&number, "%d", (int)call);
        set("STAND_IN_MISHAP", text_string(&number));
        dialogue(3, WORDS("run", model),
                 {"run -n", "'error.code': 'Internal', 'error.message': '~cudnnBackendFinalize failed'"},
                 {"run -n", "'fetches.0.value.0.0.0.0': 24"});
        assert_int_equal(ledger_entry("convolutions"), 1);
    }
}

static void a_fault_on_the_device_fails_its_own_run(void **state) {
    (void)state;
    set("STAND_IN_FAILURE", "3");
    const char *model = scratch_model("m.pb", "y = Neg(1.0)");
    dialogue(3, WORDS("run", model, "--target", "y"), {"run -n -t 2", "'run': 2"},
             {"run -n", "'error.code': 'Internal', 'error.message': '~GPU:0: cudaStreamSynchronize failed'"});
}

static void the_host_cannot_touch_the_stand_ins_memory(void **state) {
    (void)state;
    struct device *device = NULL;
    void *address = NULL;
    assert_ok(device_open("GPU:0", &device));
    assert_ok(device_allocate(device, 1, &address));
    assert_ok(device_upload(device, address, "x", 1));
    assert_ok(device_wait(device));
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], address, 1), -1); // where a load would be a segmentation fault
    assert_int_equal(errno, EFAULT);
    for (int i = 0; i < 2; i++) close(ends[i]);
    device_release(device, address, 1);
}

// Diagnosis

static void why_gives_the_answer_that_it_gives_on_the_cpu(void **state) {
    (void)state;
    json_t *replies =
        gdbg_json(1, WORDS("why", EXAMPLE_MODEL, "--init", "init", "--fetch", "loss", "--target", "train"), NULL);
    assert_json(replies, "0.run", "7");
    assert_json(replies, "0.node", "'loss/Log'");
}

// The stand-in's products are summed as doubles, where the terms do not overflow as they do on the CPU.
static void diff_finds_the_first_node_at_which_devices_part(void **state) {
    (void)state;
    const char *model = scratch_model("m.pb", "a = Neg(float32[1,2]{3e38,-3e38})  y = MatMul(a, float32[2,1]{2}) "
                                              "z = Neg(y)");
    json_t *replies = gdbg_json(1, WORDS("diff", model, "--devices", "CPU:0,GPU:0"), NULL);
    assert_json(replies, "0.first.node", "'y'");
    assert_json(replies, "0.b", "'GPU:0'");
    set("STAND_IN_GPUS", "2");
    assert_json(gdbg_json(0, WORDS("diff", model, "--devices", "GPU:1,GPU:0"), NULL), "0.first", "null");
    replies = gdbg_json(
        0,
        WORDS("diff", EXAMPLE_MODEL, "--devices", "CPU:0,GPU:0", "--init", "init", "--target", "train", "--runs", "3"),
        NULL);
    assert_json(replies, "0.first", "null");
}

static void diff_refuses_devices_that_make_no_sense(void **state) {
    (void)state;
    const char *root = scratch_path("root");
    gdbg_json(0, WORDS(EXAMPLE, "--dump-root", root, "--keep-dumps"), WORDS("run"));
    assert_refused(WORDS("diff", root, "--devices", "CPU:0,GPU:0"), "is a dump root");
    assert_refused(WORDS("diff", EXAMPLE_MODEL, "--devices", "GPU:0"), "not two names");
    assert_refused(WORDS("diff", EXAMPLE_MODEL, "--devices", "CPU:0,GPU:3"), "there is no GPU:3");
    assert_refused(WORDS("diff", EXAMPLE_MODEL, "--devices", "CPU:0,GPU:0", "--device", "GPU:0"), "not both");
    assert_refused(WORDS("diff", EXAMPLE_MODEL), "--devices");
}

#define TEST(name) cmocka_unit_test_teardown(name, restore_machine)

int main(void) {
    stand_in = secure_getenv("GDBG_CUDA_PLUGIN");
    if (!stand_in || !test_device()) {
        print_error("run this through ./dev test, which puts it on the stand-in\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(devices_are_listed),
        TEST(a_missing_gpu_has_a_reason),
        TEST(the_real_plug_in_loads_if_it_has_been_built),
        TEST(nodes_go_where_they_ask_and_can),
        TEST(constants_and_variables_stay_on_the_device),
        TEST(a_hunt_waits_once_a_run_and_takes_only_summaries),
        TEST(filters_stop_at_the_run_that_the_cpu_stops_at),
        TEST(convolutions_take_the_way_that_suits_them),
        TEST(plans_for_ever_new_shapes_do_not_pile_up),
        TEST(running_out_of_memory_fails_the_run_and_no_more),
        TEST(the_past_gives_way_to_a_model_that_fits),
        TEST(any_amount_of_memory_gives_the_same_bits_or_an_error),
        TEST(tensors_give_way_to_libraries_that_do_not_say_what_they_lack),
        TEST(an_error_in_cudnn_fails_its_run_and_is_not_remembered),
        TEST(a_fault_on_the_device_fails_its_own_run),
        TEST(the_host_cannot_touch_the_stand_ins_memory),
        TEST(why_gives_the_answer_that_it_gives_on_the_cpu),
        TEST(diff_finds_the_first_node_at_which_devices_part),
        TEST(diff_refuses_devices_that_make_no_sense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
