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

#define assert_agreement(...) assert_within(TOLERANCE, __VA_ARGS__)

// The GPU's `y` must be near the CPU's, and the same bits twice.
PRINTF_LIKE(2) static void assert_within(double tolerance, const char *format, ...) {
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
        assert_ok(status_prefix(tensors_compare(got[slot], want[slot], tolerance), "%s", text));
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
    static const int lengths[] = {1, 2, 31, 32, 33, 1000, 4099};
    for (const int *classes = lengths; classes < lengths + ARRAY_SIZE(lengths); classes++) {
        SCOPED(text) text = {0};
        text_printf(&text, "x = %s[%d,%d]{random(1,-9,9)}", random_dtype(), *classes > 1000 ? 2 : 37, *classes);
        const char *x = text_string(&text);
        assert_agreement("%s y = Softmax(x)", x);
        assert_agreement("%s y = LogSoftmax(x)", x);
        assert_agreement("%s y = SoftmaxCrossEntropyWithLogits(x, Softmax(Neg(x)))", x);
        assert_agreement("%s y = SparseSoftmaxCrossEntropyWithLogits(x, ArgMin(x, 1))", x);
    }
}

static void einsums_of_any_kind(void **state) {
    (void)state;
    static const char *const sums[][3] = {
        {"abc,cde->abde", "3,5,7", "7,2,9"},
        {"aecd,abcd->acbe", "2,6,3,4", "2,5,3,4"},
        {"ji,kj->ki", "33,4", "5,33"},
        {"iij,kl->lj", "4,4,3", "6,2"},
        {"i,j->iji", "3", "4"},
        {"...ij,...jk->...ik", "2,1,3,4", "5,4,2"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sums); i++) {
        for (int narrow = 0; narrow < 2; narrow++) {
            const char *dtype = narrow ? "float16" : random_dtype();
            assert_within(narrow ? 1e-2 : TOLERANCE,
                          "y = Einsum(%s[%s]{random}, %s[%s]{random(2,-1,1)}, equation='%s')", dtype, sums[i][1], dtype,
                          sums[i][2], sums[i][0]);
        }
    }
}

// 40000 + 40000 is past float16's range, and each of these comes back within it only if that sum was float32.
static void sixteen_bit_sums_are_float32_until_the_end(void **state) {
    (void)state;
    const char *row = "x = float16[1,3]{40000,40000,-40000}";
    assert_within(0, "%s y = MatMul(x, float16[3,8]{1})", row);
    assert_within(0, "%s y = Conv2D(Reshape(x, [1,1,3,1]), float16[1,3,1,8]{1}, strides=[1,1,1,1], padding='VALID')",
                  row);
    assert_within(0, "opset 13  y = Gemm(float16[1,2]{40000}, float16[2,8]{1}, float16[8]{-40000})");
    assert_within(0, "y = MatMul(float16[1,2]{40000}, float16[2,8]{1})"); // and here it is rounded to Inf
    for (int depthwise = 0; depthwise < 2; depthwise++) {
        const char *op = depthwise ? "DepthwiseConv2dNative" : "Conv2D", *how = "strides=[1,2,2,1], padding='SAME'";
        const char *x = "x = bfloat16[2,12,12,8]{random} w = bfloat16[3,3,8,2]{random(2,-0.2,0.2)}";
        assert_within(2e-2, "%s y = %s(x, w, %s)", x, op, how);
        assert_within(2e-2, "%s y = %sBackpropInput(Shape(x), w, %s(x, w, %s), %s)", x, op, op, how, how);
        assert_within(2e-2, "%s y = %sBackpropFilter(x, Shape(w), %s(x, w, %s), %s)", x, op, op, how, how);
    }
}

static void scatters_and_uniform_numbers_have_the_bits_of_the_cpu(void **state) {
    (void)state;
    static const char *const dtypes[] = {"float32", "float64", "float16", "bfloat16"};
    for (size_t i = 0; i < ARRAY_SIZE(dtypes); i++) {
        const char *dtype = dtypes[i];
        assert_within(0, "y = UnsortedSegmentSum(%s[300,7]{random}, int32[300]{random(1,-1,9)}, 12)", dtype);
        assert_within(0, "y = TensorScatterSub(%s[10,7]{random}, int32[300,1]{random}, %s[300,7]{random(2,-1,1)})",
                      dtype, dtype);
        assert_within(0, "y = RandomUniform([7,143], dtype=%s, seed=3, seed2=4)", dtype);
        assert_within(
            0, "y = StatelessRandomUniformV2([1001], uint64[1]{5}, uint64[2]{18446744073709551610,7}, 1, dtype=%s)",
            dtype);
    }
}

static void each_dialect_has_its_rule_for_denormals(void **state) {
    (void)state;
    static const struct {
        const char *text;
        float result;
    } products[] = {{"y = Mul(0x1p-100, 0x1p-40)", 0}, {"opset 14  y = Mul(0x1p-100, 0x1p-40)", 0x1p-140F}};
    for (size_t i = 0; i < ARRAY_SIZE(products); i++) {
        AUTO(model) model = model_of(products[i].text);
        AUTO(gdbg_tensor) y = NULL;
        run_y(model, test_device(), &y);
        assert_memory_equal(y->data, &products[i].result, sizeof(float));
    }
    assert_within(0, "opset 14  y = Cast(float32[2]{1e-40,0}, to=bool)");
    assert_within(0, "opset 14  y = ReduceSum(float32[40]{0x1p-140})");
}

// Rows are longer than a warp is wide.
static void onnx_layers(void **state) {
    (void)state;
    assert_agreement("opset 17  c = float32[70]{random(2,1,2)}  y = "
                     "LayerNormalization(float32[5,70]{random(1,99,101)}, c, c, outputs=3)");
    assert_agreement(
        "opset 21  c = float32[6]{random(2,1,2)}  y = GroupNormalization(float32[2,6,19]{random}, c, c, num_groups=2)");
    assert_agreement("opset 23  k = float32[2,3,16]{random(2,-1,1)}  past = float32[2,2,40,8]{random(3,-1,1)} "
                     "mask = Greater(float32[2,1,3,41]{random}, float32[3,1]{0,2,-2}) "
                     "y = Attention(float32[2,3,32]{random}, k, Neg(k), mask, past, Abs(past), q_num_heads=4, "
                     "kv_num_heads=2, is_causal=1, softcap=2.0, outputs=3)");
    for (int round = 0; round < 4; round++) {
        int layout = round % 2, width = round < 2 ? 16 : 12;
        assert_agreement("opset 14  y = %s(float32[3,3,5]{random}, float32[2,%d,5]{random(2,-1,1)}, "
                         "float32[2,%d,4]{random(3,-1,1)}, "
                         "float32[2,%d]{random(4,-1,1)}, int32[3]{3,0,2}, float32[%s,4]{random}, "
                         "direction='bidirectional', layout=%d, %s)",
                         round < 2 ? "LSTM" : "GRU", width, width, 2 * width, layout ? "3,2" : "2,3", layout,
                         round < 2 ? "outputs=3" : "linear_before_reset=1, outputs=2");
    }
    for (int last = 0; last < 2; last++) {
        assert_agreement("opset 13  y = ArgMax(Round(float32[3,100,2]{random(1,-4,4)}), axis=1, select_last_index=%d)",
                         last);
        assert_agreement("opset 13  y = ArgMin(Sqrt(float32[3,100]{random(1,-0.1,4)}), axis=1, select_last_index=%d)",
                         last);
    }
    assert_agreement("opset 17  y = STFT(float32[2,300,1]{random}, 40, float32[100]{random(2,0,1)})");
    assert_agreement("opset 16  y = RoiAlign(float32[2,3,9,9]{random}, float32[3,4]{0,1,7,8,-3,2,4,12,0,0,nan,1}, "
                     "int64[3]{1,0,1}, output_height=2, output_width=3)");
}

// Quotients of small whole numbers have many ties, and among them are both zeros, both infinities and NaN.
static void top_k_has_the_order_of_the_cpu(void **state) {
    (void)state;
    static const char *const dtypes[] = {"float32", "float64", "float16"};
    for (int round = 0; round < 24; round++) {
        const char *dtype = dtypes[round % 3];
        int length = round < 4 ? round + 1 : random_from(5, sized(200, 50000));
        int k = round % 4 == 0 ? length : random_from(0, length), inner = random_from(1, 2);
        assert_within(0,
                      "opset 14  y = TopK(Div(Round(%s[2,%d,%d]{random(1,-4,4)}), Round(%s[2,%d,%d]{random(2,-3,3)})), "
                      "int64[1]{%d}, axis=1, largest=%d)",
                      dtype, length, inner, dtype, length, inner, k, round % 2);
    }
    assert_within(0,
                  "y = TopKV2(RealDiv(Rint(float32[3,70]{random(1,-4,4)}), Rint(float32[3,70]{random(2,-3,3)})), 50)");
    assert_within(0, "y = TopKV2(float32[3]{0,1e-40,-1e-40}, 3)");
    assert_within(0, "opset 14  y = TopK(float32[3]{0,1e-40,-1e-40}, int64[1]{3})");
}

static void floats_become_the_integers_of_the_cpu(void **state) {
    (void)state;
    static const char *const floats[] = {"float32", "float64", "float16", "bfloat16"};
    static const char *const integers[] = {"int4",  "int8",   "uint8", "int16", "uint16",
                                           "int32", "uint32", "int64", "uint64"};
    for (size_t i = 0; i < ARRAY_SIZE(floats) * ARRAY_SIZE(integers); i++) {
        assert_within(0,
                      "opset 21  y = Cast(Neg(%s[16]{nan,inf,-inf,0.9,-1.5,2.5,-300,300,-40000,0x1p31,-0x1p31,"
                      "-3e9,-5e9,0x1p63,-0x1p63,-0x1p64}), to=%s)",
                      floats[i % ARRAY_SIZE(floats)], integers[i / ARRAY_SIZE(floats)]);
    }
    assert_within(0, "y = Cast(Neg(float32[3]{nan,-2.7,3e9}), DstT=int32)");
    assert_within(0, "opset 21  y = Cast(Neg(float32[0]{}), to=int64)");
    assert_within(0, "opset 14  y = NonZero(Round(float32[3,5,7]{random(1,-2,2)}))");
    assert_within(0, "opset 14  y = NonZero(float32[3]{-0,1e-40,0})");
    assert_within(0, "opset 14  y = NonZero(float64[2]{1e-300,0})");
    assert_within(0, "opset 14  y = NonZero(float16{nan})");
}

static void dynamic_quantisation_has_the_codes_of_the_cpu(void **state) {
    (void)state;
    static const char *const reals[] = {
        "[3,1100]{random(1,-3,8)}",
        "[1025]{random(2,-9,-1)}",
        "[1024]{random(3,1,2)}",
        "[5]{0,255,0.5,1.5,2.5}",
        "[4]{nan,-1,3,nan}",
        "[1]{nan}",
        "[3]{-inf,1,2}",
        "[3]{inf,-1,2}",
        "[2]{-3e38,3e38}",
        "[2]{1e-45,0}",
        "[2]{-1e-40,2e-40}",
        "[0]{}",
    };
    for (size_t i = 0; i < ARRAY_SIZE(reals); i++)
        assert_within(0, "opset 14  y = DynamicQuantizeLinear(float32%s)", reals[i]);
    assert_within(0, "opset 14  y = DynamicQuantizeLinear(Pad(float32[2]{-2,7}, int64[2]{530000,0}))");
}

// Whole corners and scores make ties, and the logarithms boxes that are infinite or NaN.
static void suppression_picks_the_boxes_of_the_cpu(void **state) {
    (void)state;
    for (int round = 0; round < 24; round++) {
        int boxes = random_from(1, sized(80, 3000)), most = round % 4 ? boxes : random_from(0, 5);
        assert_within(0,
                      "opset 14  y = NonMaxSuppression(%s(Round(float32[2,%d,4]{random(%d,-1,12)})), "
                      "Div(Round(float32[2,2,%d]{random(1,-4,4)}), Round(float32[2,2,%d]{random(2,-1,6)})), "
                      "int64[1]{%d}, float32[1]{%g}, float32[1]{%s}, center_point_box=%d)",
                      round % 3 ? "Log" : "Abs", boxes, round + 3, boxes, boxes, most, random_from(0, 4) / 4.0,
                      round % 5 > 1 ? "-inf"
                      : round % 5   ? "0"
                                    : "-1",
                      round % 2);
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
        cmocka_unit_test(einsums_of_any_kind),
        cmocka_unit_test(sixteen_bit_sums_are_float32_until_the_end),
        cmocka_unit_test(scatters_and_uniform_numbers_have_the_bits_of_the_cpu),
        cmocka_unit_test(each_dialect_has_its_rule_for_denormals),
        cmocka_unit_test(onnx_layers),
        cmocka_unit_test(top_k_has_the_order_of_the_cpu),
        cmocka_unit_test(floats_become_the_integers_of_the_cpu),
        cmocka_unit_test(dynamic_quantisation_has_the_codes_of_the_cpu),
        cmocka_unit_test(suppression_picks_the_boxes_of_the_cpu),
        cmocka_unit_test(more_elements_than_threads),
        cmocka_unit_test(statistics_are_the_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
