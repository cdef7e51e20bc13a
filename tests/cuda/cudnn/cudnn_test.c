// What the real cuDNN makes of the plug-in's convolutions, on each architecture that the plug-in is compiled for.
#include "tests/cuda/cudnn/described_gpu.h"
#include "tests/support/check.h"

#include <cudnn.h>

static const struct gpu_model gpus[] = {
    {"T4", 75, 40, 1024, 16, 64 << 10, 4 << 20},      {"A100", 80, 108, 2048, 32, 163 << 10, 40 << 20},
    {"A10", 86, 72, 1536, 16, 99 << 10, 6 << 20},     {"L4", 89, 58, 1536, 24, 99 << 10, 48 << 20},
    {"H100", 90, 132, 2048, 32, 227 << 10, 50 << 20},
};

static const struct window_axis flat = {1, 1, 1, 1, 1, 0};

// As TensorFlow's SAME padding makes it.
static struct window_axis same(int64_t in, int64_t size, int64_t stride, int64_t dilation) {
    int64_t out = CEIL_DIV(in, stride), padding = (out - 1) * stride + (size - 1) * dilation + 1 - in;
    return (struct window_axis){in, out, size, stride, dilation, MAX(padding, 0) / 2};
}

// The plan must repeat, and must keep every bit and every NaN in its place.
static struct planned checked_plan(const struct gpu_model *gpu, enum dtype dtype, struct conv_job conv) {
    const struct device_job job = {JOB_CONV, dtype, 1, .conv = conv};
    struct planned planned = plan_convolution(gpu, job);
    assert_int_equal(plan_convolution(gpu, job).engine, planned.engine);
    for (int note = 0; note < CUDNN_NUMERICAL_NOTE_TYPE_COUNT; note++) {
        bool is_allowed = note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
                          (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && dtype_size(dtype) == 2);
        if (planned.notes[note] && !is_allowed)
            check_failed(__FILE__, __LINE__, "%s: engine %d has note %d", gpu->name, (int)planned.engine, note);
    }
    return planned;
}

// For many of these the heuristics' first choice uses tensor cores, Winograd's transform or atomic sums.
static void usual_layers_have_a_faithful_engine(void **state) {
    (void)state;
    static const struct tested_layer {
        size_t batch, channels, out_channels, groups;
        int64_t side, size, stride, dilation;
    } layers[] = {
        {1, 3, 64, 1, 224, 7, 2, 1},    {1, 64, 64, 1, 56, 3, 1, 1},    {1, 256, 512, 1, 56, 1, 2, 1},
        {32, 512, 512, 1, 7, 3, 1, 1},  {64, 1, 32, 1, 28, 5, 1, 1},    {64, 32, 64, 1, 14, 5, 1, 1},
        {8, 128, 128, 32, 56, 3, 1, 1}, {2, 256, 256, 1, 33, 3, 1, 12},
    };
    for (const struct tested_layer *layer = layers; layer < layers + ARRAY_SIZE(layers); layer++) {
        struct window_axis axis = same(layer->side, layer->size, layer->stride, layer->dilation);
        struct conv_job conv = {
            .batch = layer->batch, layer->channels, layer->out_channels, layer->groups, .axes = {flat, axis, axis}};
        for (size_t i = 0; i < ARRAY_SIZE(gpus); i++) {
            for (conv.goal = GOAL_RESULTS; conv.goal <= GOAL_FILTER; conv.goal++)
                assert_true(checked_plan(&gpus[i], DT_FLOAT32, conv).is_cudnns);
        }
    }
}

static void sixteen_bit_layers_use_tensor_cores(void **state) {
    (void)state;
    struct window_axis axis = same(28, 3, 1, 1);
    struct conv_job conv = {.batch = 32, 128, 128, 1, .axes = {flat, axis, axis}};
    for (const struct gpu_model *gpu = gpus; gpu < gpus + ARRAY_SIZE(gpus); gpu++) {
        for (conv.goal = GOAL_RESULTS; conv.goal <= GOAL_FILTER; conv.goal++) {
            assert_true(checked_plan(gpu, DT_FLOAT16, conv).notes[CUDNN_NUMERICAL_NOTE_TENSOR_CORE]);
            assert_int_equal(checked_plan(gpu, DT_BFLOAT16, conv).notes[CUDNN_NUMERICAL_NOTE_TENSOR_CORE],
                             gpu->capability >= 80);
        }
    }
}

static int64_t mostly_up_to(int usual, int most) { return random_from(1, random_from(0, 15) ? usual : most); }

static struct window_axis random_axis(void) {
    int64_t in = mostly_up_to(60, 100000), size = mostly_up_to(7, 300), stride = mostly_up_to(3, 1000);
    int64_t dilation = mostly_up_to(2, 1024), before = random_from(0, 9), after = random_from(0, 9);
    int64_t room = before + in + after - ((size - 1) * dilation + 1);
    if (room < 0 || random_from(0, 1)) return same(in, size, stride, dilation);
    return (struct window_axis){in, room / stride + 1, size, stride, dilation, before};
}

// cuDNN may decline one, which then goes to our own kernels, but any other complaint would fail a run.
static void no_geometry_is_an_error(void **state) {
    (void)state;
    enum { ROUNDS = 400 };
    int planned_count = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct conv_job conv = {(enum conv_goal)(round % 3), .groups = (size_t)mostly_up_to(2, 70)};
        conv.batch = (size_t)mostly_up_to(8, 100000);
        conv.channels = conv.groups * (size_t)mostly_up_to(16, 512);
        conv.out_channels = conv.groups * (size_t)mostly_up_to(16, 512);
        for (int64_t i = 0, first = random_from(0, 2); i < SPATIAL_AXES; i++)
            conv.axes[i] = i < first ? flat : random_axis();
        enum dtype dtype = (enum dtype[]){DT_FLOAT64, DT_FLOAT32, DT_FLOAT16, DT_FLOAT32}[round % 4];
        planned_count += checked_plan(&gpus[round % ARRAY_SIZE(gpus)], dtype, conv).is_cudnns;
    }
    assert_in_range(planned_count, ROUNDS * 3 / 4, ROUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_layers_have_a_faithful_engine),
        cmocka_unit_test(sixteen_bit_layers_use_tensor_cores),
        cmocka_unit_test(no_geometry_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
