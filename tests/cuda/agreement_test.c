// A GPU against the CPU, on shapes that are larger and odder than those of the op cases. It runs on test_device(), the
// stand-in or a real one.
#include "base/text.h"
#include "runtime/device/device.h"
#include "runtime/exec/session.h"
#include "runtime/tensor/stats.h"
#include "runtime/tensor/survey.h"
#include "tests/support/graphs.h"

#include <math.h>
#include <stdio.h>

#define TOLERANCE 2e-4 // of sums with thousands of terms, in another order

// Only large problems tempt NVIDIA's libraries to cut corners, or outnumber a real GPU's threads.
static int sized(int for_stand_in, int for_gpu) {
    struct device_facts facts;
    assert_ok(device_describe(device_spec_parse(test_device()), &facts));
    return strstr(facts.model, "Stand-in") ? for_stand_in : for_gpu;
}

static const char *random_dtype(void) { return random_from(0, 3) ? "float32" : "float64"; }

// Each output of the node `y`, which must be where it was asked to be.
static void run_y(const struct model *model, const char *device, gdbg_tensor **results) {
    AUTO(session) session = NULL;
    assert_ok(session_new(model, &(struct session_options){1, .device = device}, &session));
    const struct node *y = edge_of(model, "y").node;
    assert_contains(session_device_of(session, y), device);
    struct edge fetches[8];
    for (int slot = 0; slot < y->output_count; slot++) fetches[slot] = (struct edge){y, slot};
    struct run_request request = {.fetches = fetches, .fetch_count = (size_t)y->output_count};
    assert_ok(session_run(session, &request, NULL, results));
}

// The GPU's `y` must be near the CPU's, and the same bits twice.
PRINTF_LIKE(1) static void assert_agreement(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    AUTO(model) model = model_of(text);
    gdbg_tensor *want[8] = {0}, *got[8] = {0}, *again[8] = {0};
    run_y(model, "CPU:0", want);
    run_y(model, test_device(), got);
    run_y(model, test_device(), again);
    for (int slot = 0; want[slot]; slot++) {
        assert_ok(status_prefix(tensors_compare(got[slot], want[slot], TOLERANCE), "%s", text));
        assert_ok(status_prefix(tensors_compare(again[slot], got[slot], 0), "the second time, %s", text));
        tensor_release(want[slot]);
        tensor_release(got[slot]);
        tensor_release(again[slot]);
    }
}

// A sine serves as a gradient of the right shape.
static void assert_convolution(const char *op, const char *suffix, const char *operands, const char *attributes) {
    assert_agreement("%s y = %s(x, w, %s)", operands, op, attributes);
    assert_agreement("%s y = %sBackpropInput%s(Shape(x), w, Sin(%s(x, w, %s)), %s)", operands, op, suffix, op,
                     attributes, attributes);
    assert_agreement("%s y = %sBackpropFilter%s(x, Shape(w), Sin(%s(x, w, %s)), %s)", operands, op, suffix, op,
                     attributes, attributes);
}

static void write_padding(struct text *attributes) {
    int kind = random_from(0, 2);
    text_printf(attributes, "padding='%s'", kind == 0 ? "SAME" : kind == 1 ? "VALID" : "EXPLICIT");
    if (kind < 2) return;
    text_add(attributes, ", explicit_paddings=[0,0");
    for (int side = 0; side < 4; side++) text_printf(attributes, ",%d", random_from(0, 4));
    text_add(attributes, ",0,0]");
}

static void convolutions_of_any_geometry(void **state) {
    (void)state;
    for (int round = 0; round < 60; round++) {
        bool depthwise = round % 4 == 0;
        const char *dtype = random_dtype();
        int groups = depthwise || round % 3 ? 1 : random_from(2, 3), depth = random_from(1, 9);
        int stride = random_from(1, 3), dilation = depthwise ? 1 : random_from(1, 2);
        SCOPED(text) operands = {0}, attributes = {0};
        text_printf(&operands, "x = %s[%d,", dtype, random_from(1, 3));
        for (int axis = 0; axis < 2; axis++) text_printf(&operands, "%d,", random_from(7, 12));
        text_printf(&operands, "%d]{random} w = %s[", depth * groups, dtype);
        for (int axis = 0; axis < 2; axis++) text_printf(&operands, "%d,", random_from(1, 4));
        text_printf(&operands, "%d,%d]{random(2,-0.2,0.2)}", depth, groups * random_from(1, 5));
        text_printf(&attributes, "strides=[1,%d,%d,1], dilations=[1,%d,1,1], ", stride,
                    depthwise ? stride : random_from(1, 3), dilation);
        write_padding(&attributes);
        assert_convolution(depthwise ? "DepthwiseConv2dNative" : "Conv2D", "", text_string(&operands),
                           text_string(&attributes));
    }
}

static void convolutions_of_usual_sizes(void **state) {
    (void)state;
    for (int size = 1, channels = sized(4, 64); size <= 5; size += 2) {
        SCOPED(text) operands = {0};
        text_printf(&operands, "x = float32[2,14,14,%d]{random} w = float32[%d,%d,%d,%d]{random(2,-0.1,0.1)}", channels,
                    size, size, channels, 2 * channels);
        assert_convolution("Conv2D", "", text_string(&operands), "strides=[1,1,1,1], padding='SAME'");
    }
    assert_convolution("Conv2D", "", "x = float32[2,3,16,16]{random} w = float32[7,7,3,8]{random(2,-0.1,0.1)}",
                       "strides=[1,1,2,2], padding='SAME', data_format='NCHW'");
    assert_convolution("Conv3D", "V2", "x = float32[2,6,7,8,4]{random} w = float32[3,2,3,4,5]{random(2,-0.1,0.1)}",
                       "strides=[1,2,1,2,1], padding='SAME'");
}

// As no Winograd or Fourier transform would leave it.
static void what_is_not_finite_reaches_only_the_windows_that_hold_it(void **state) {
    (void)state;
    static const struct {
        const char *dtype, *spike, *weight;
    } kinds[] = {
        {"float32", "inf", "0.01"}, {"float32", "nan", "0.01"}, {"float32", "3e38", "2"}, {"float16", "nan", "0.5"}};
    int channels = sized(2, 64);
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        const char *dtype = kinds[i].dtype;
        SCOPED(text) operands = {0};
        text_printf(&operands,
                    "spike = Pad(%s[1,1,1,1]{%s}, int32[4,2]{0,1,9,6,12,3,1,%d}) "
                    "x = AddV2(Rint(%s[2,16,16,%d]{random(1,-2,2)}), spike) w = %s[3,3,%d,%d]{%s}",
                    dtype, kinds[i].spike, channels - 2, dtype, channels, dtype, channels, channels, kinds[i].weight);
        const char *given = text_string(&operands), *attributes = "strides=[1,1,1,1], padding='SAME'";
        assert_agreement("%s y = Conv2D(x, w, %s)", given, attributes);
        assert_agreement("%s y = Conv2DBackpropInput(Shape(x), w, x, %s)", given, attributes);
        assert_agreement("%s y = Conv2DBackpropFilter(x, Shape(w), Fill(Shape(x), %s[]{2}), %s)", given, dtype,
                         attributes);
    }
}

static void pooling_of_any_geometry(void **state) {
    (void)state;
    for (int round = 0; round < 20; round++) {
        SCOPED(text) x = {0}, attributes = {0};
        text_printf(&x, "x = Rint(%s[2,9,11,3]{random(%d,-4,4)})", random_dtype(), round); // with ties
        for (int list = 0; list < 2; list++) {
            int down = random_from(1, 4), across = random_from(1, 4);
            text_printf(&attributes, "%s=[1,%d,%d,1], ", list ? "strides" : "ksize", down, across);
        }
        text_printf(&attributes, "padding='%s'", round % 2 ? "SAME" : "VALID");
        const char *in = text_string(&x), *how = text_string(&attributes);
        assert_agreement("%s y = MaxPool(x, %s)", in, how);
        assert_agreement("%s y = AvgPool(x, %s)", in, how);
        assert_agreement("%s z = MaxPool(x, %s) y = MaxPoolGrad(x, z, Cos(z), %s)", in, how, how);
        assert_agreement("%s y = AvgPoolGrad(Shape(x), AvgPool(x, %s), %s)", in, how, how);
    }
}

static void products_in_every_layout(void **state) {
    (void)state;
    static const char *const batches[][2] = {{"", ""}, {"3,", "3,"}, {"2,1,", "3,"}, {"4,", ""}};
    for (int round = 0; round < 32; round++) {
        const char *dtype = random_dtype(), *const *batch = batches[round / 4 % 4];
        int rows = random_from(1, 70), depth = random_from(1, 70), columns = random_from(1, 70);
        bool a = round & 1, b = round & 2;
        assert_agreement("y = BatchMatMulV2(%s[%s%d,%d]{random}, %s[%s%d,%d]{random(2,-1,1)}, adj_x=%s, adj_y=%s)",
                         dtype, batch[0], a ? depth : rows, a ? rows : depth, dtype, batch[1], b ? columns : depth,
                         b ? depth : columns, a ? "true" : "false", b ? "true" : "false");
    }
}

// TF32 keeps ten bits, and so would lose the 2^-20 in each factor.
static void products_and_convolutions_keep_every_bit_of_a_float(void **state) {
    (void)state;
    int n = sized(2, 128);
    SCOPED(text) product = {0}, convolution = {0};
    text_printf(&product, "y = MatMul(float32[512,%d]{0x1.00001p0}, Pad(float32[1,%d]{1}, int32[2,2]{0,%d,0,0}))", n, n,
                n - 1);
    text_printf(&convolution,
                "w = Pad(float32[1,1,1,%d]{1}, int32[4,2]{1,1,1,1,0,%d,0,0}) "
                "y = Conv2D(float32[8,16,16,%d]{0x1.00001p0}, w, strides=[1,1,1,1], padding='SAME')",
                n, n - 1, n);
    const char *const models[] = {text_string(&product), text_string(&convolution)};
    for (size_t i = 0; i < ARRAY_SIZE(models); i++) {
        AUTO(model) model = model_of(models[i]);
        AUTO(gdbg_tensor) y = NULL;
        run_y(model, test_device(), &y);
        for (size_t at = 0; at < y->count; at++) assert_true(((const float *)y->data)[at] == 0x1.00001p0F);
    }
}

static void a_slice_at_an_odd_address_gives_the_bits_of_its_copy(void **state) {
    (void)state;
    static const char *const uses[] = {
        "MatMul(Reshape(x, [64,128]), float32[128,64]{random})",
        "Conv2D(Reshape(x, [1,16,16,32]), float32[3,3,32,8]{random}, strides=[1,1,1,1], padding='SAME')"};
    for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
        gdbg_tensor *results[2];
        for (int copied = 0; copied < 2; copied++) {
            SCOPED(text) text = {0};
            text_printf(&text, "x = %s(Slice(Neg(float32[8193]{random}), [1], [8192]), %s) y = %s",
                        copied ? "Mul" : "Reshape", copied ? "1.0" : "[-1]", uses[i]);
            AUTO(model) model = model_of(text_string(&text));
            run_y(model, test_device(), &results[copied]);
        }
        assert_tensor_equal(results[0], results[1]);
        for (int copied = 0; copied < 2; copied++) tensor_release(results[copied]);
    }
}

static void reductions_over_any_axes(void **state) {
    (void)state;
    static const char *const ops[] = {"Sum", "Mean", "Max", "Min", "Prod", "EuclideanNorm"};
    static const char *const shapes[] = {"2,3,5000", "4100,2,3", "33,65,17", "1,1025,31"};
    static const char *const axes[] = {"0", "1", "2", "0,1", "0,2", "1,2", "0,1,2"};
    for (size_t i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(axes) * 2; i++) {
        assert_agreement("y = %s(%s[%s]{random(1,0.99,1.01)}, [%s])", ops[i % ARRAY_SIZE(ops)], random_dtype(),
                         shapes[i / ARRAY_SIZE(axes) / 2], axes[i % ARRAY_SIZE(axes)]);
    }
    for (int at = 0; at < 70; at += 23) // whichever thread of a warp meets it
        assert_agreement("y = Max(Pad(float32[1]{nan}, int32[1,2]{%d,%d}), 0)", at, 70 - at);
}

static void rows_of_any_length(void **state) {
    (void)state;
    static const int lengths[] = {1, 2, 31, 32, 33, 1000};
    for (const int *classes = lengths; classes < lengths + ARRAY_SIZE(lengths); classes++) {
        SCOPED(text) text = {0};
        text_printf(&text, "x = %s[37,%d]{random(1,-9,9)}", random_dtype(), *classes);
        const char *x = text_string(&text);
        assert_agreement("%s y = Softmax(x)", x);
        assert_agreement("%s y = LogSoftmax(x)", x);
        assert_agreement("%s y = SoftmaxCrossEntropyWithLogits(x, Softmax(Neg(x)))", x);
        assert_agreement("%s y = SparseSoftmaxCrossEntropyWithLogits(x, ArgMin(x, 1))", x);
    }
}

static void more_elements_than_threads(void **state) {
    (void)state;
    assert_agreement("y = Transpose(Sub(float32[%d,1,101]{random}, float32[101,1]{random(2,0,1)}), [2,0,1])",
                     sized(2, 300));
    assert_agreement("y = Softmax(float32[%d,3]{random})", sized(9000, 90000));
    assert_agreement("x = float32[4,23,23,5]{random} c = float32[5]{random(2,1,2)} "
                     "n = FusedBatchNorm(x, c, c, c, c, is_training=true) "
                     "y = FusedBatchNormGrad(Cos(x), x, c, n:3, n:4, is_training=true)");
}

static void assert_close(double got, double want, double scale) {
    if (isnan(want) ? !isnan(got) : !(fabs(got - want) <= 1e-9 * scale))
        check_failed(__FILE__, __LINE__, "%.17g is not %.17g", got, want);
}

static void statistics_are_the_hosts(void **state) {
    (void)state;
    static const char *const texts[] = {
        "float32[300001]{random(1,1000,1001)}",
        "float32[7]{nan,inf,-inf,-0,1e-40,-2,inf}",
        "float32[2]{nan,inf}",
        "float64[999]{random(1,-1e307,1e307)}",
        "float64[40]{random(1,0,1e-300)}",
        "float16[33]{random}",
        "bfloat16[3]{1,-inf,3}",
        "bool[3]{true,false,true}",
    };
    SCOPED(survey) survey = {0};
    assert_ok(device_open(test_device(), &survey.device));
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        AUTO(gdbg_tensor) tensor = tensor_of(texts[i]);
        struct tensor_stats want, got[2];
        tensor_measure(NULL, tensor, &want);
        assert_ok(survey_add(&survey, tensor, false));
        assert_ok(survey_add(&survey, tensor, true));
        assert_ok(survey_collect(&survey, got));
        assert_memory_equal(got, &want, offsetof(struct tensor_stats, min));
        assert_close(got->min, want.min, 0);
        assert_close(got->max, want.max, 0);
        assert_close(got->mean, want.mean, fmax(want.max, -want.min));
        assert_close(got->std, want.std, want.std);
        assert_int_equal(stats_are_finite(&got[1]), stats_are_finite(&want));
    }
}

int main(void) {
    if (!test_device()) {
        print_error("set GDBG_TEST_DEVICE, or run this through ./dev\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions_of_any_geometry),
        cmocka_unit_test(convolutions_of_usual_sizes),
        cmocka_unit_test(what_is_not_finite_reaches_only_the_windows_that_hold_it),
        cmocka_unit_test(pooling_of_any_geometry),
        cmocka_unit_test(products_in_every_layout),
        cmocka_unit_test(products_and_convolutions_keep_every_bit_of_a_float),
        cmocka_unit_test(a_slice_at_an_odd_address_gives_the_bits_of_its_copy),
        cmocka_unit_test(reductions_over_any_axes),
        cmocka_unit_test(rows_of_any_length),
        cmocka_unit_test(more_elements_than_threads),
        cmocka_unit_test(statistics_are_the_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
