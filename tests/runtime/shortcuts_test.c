// What the executor leaves out when nobody is watching, or only for NaN and infinities, must change no answer.
#include "base/text.h"
#include "runtime/exec/session.h"
#include "runtime/kernels/cores/planes.h"
#include "runtime/tensor/stats.h"
#include "tests/support/graphs.h"

#include <float.h>
#include <math.h>

struct hearing {
    uint64_t heard, bad; // a bit for each node
    uint64_t position;
    gdbg_tensor *result;
};

static void hearing_free(struct hearing *hearing) { tensor_release(hearing->result); }

// NOLINTNEXTLINE(readability-non-const-parameter): the observer's signature
static gdbg_status *hear(void *context, const struct execution *execution, bool *pause) {
    (void)pause;
    struct hearing *hearing = context;
    struct tensor_stats stats;
    tensor_measure(NULL, execution->outputs[0], &stats);
    assert_int_equal(tensor_is_finite(NULL, execution->outputs[0]), stats_are_finite(&stats));
    hearing->heard |= (uint64_t)1 << execution->node->id;
    hearing->bad |= (uint64_t)!stats_are_finite(&stats) << execution->node->id;
    return NULL;
}

// Feeds x and fetches y, with `watch` on every node.
static struct hearing run_watching(struct session *session, gdbg_tensor *x, uint8_t watch) {
    const struct model *model = session_model(session);
    struct edge fed = edge_of(model, "x"), fetched = edge_of(model, "y");
    AUTO(plan) plan = NULL;
    AUTO(run) run = NULL;
    assert_ok(session_plan(session, &(struct run_request){&fed, &fetched, NULL, 1, 1}, &plan));
    assert_ok(run_new(plan, &x, &run));
    uint8_t watches[64];
    memset(watches, watch, sizeof watches);
    struct hearing hearing = {0};
    enum run_state state = RUN_BLOCKED;
    assert_ok(run_resume(run, watch ? &(struct observer){watches, NULL, hear, &hearing} : NULL, NULL, &state));
    hearing.result = tensor_retain(run_results(run)[0]);
    hearing.position = run_position(run);
    return hearing;
}

// Numbers from -4 to 4, but for two neighbours.
static gdbg_tensor *input_with(const struct shape *shape, float planted) {
    gdbg_tensor *x = NULL;
    assert_ok(tensor_new(DT_FLOAT32, shape, &x));
    float *values = x->data;
    for (size_t i = 0; i < x->count; i++) values[i] = (float)random_from(1, 1024) / (i % 3 ? 256.F : -256.F);
    int at = random_from(0, 1) ? (int)x->count - 2 : random_from(0, (int)x->count - 2);
    values[at] = values[at + 1] = planted;
    return x;
}

// Returns whether an ordinary input let some nodes go unreported.
static bool check_model(const char *text, const struct shape *shape) {
    static const float planted[] = {1, 0, FLT_MAX, -FLT_MAX, -INFINITY, NAN};
    AUTO(model) model = model_of(text);
    AUTO(session) session = NULL;
    assert_ok(session_new(model, &(struct session_options){.threads = 3}, &session));
    bool has_fused = false;
    for (size_t i = 0; i < ARRAY_SIZE(planted); i++) {
        AUTO(gdbg_tensor) x = input_with(shape, planted[i]);
        SCOPED(hearing) all = run_watching(session, x, WATCH_AFTER);
        SCOPED(hearing) hunt = run_watching(session, x, WATCH_NOT_FINITE), plain = run_watching(session, x, 0);
        if (hunt.bad != all.bad || !tensor_identical(hunt.result, all.result) ||
            !tensor_identical(plain.result, all.result) || plain.position != all.position)
            check_failed(__FILE__, __LINE__, "with %g planted: %s", planted[i], text);
        has_fused |= i == 0 && hunt.heard != all.heard;
    }
    return has_fused;
}

static void a_convolution_with_an_epilogue_gives_the_bits_and_faults_of_its_parts(void **state) {
    (void)state;
    static const char *const convolutions[] = {
        "Conv(x, float32[8,8,1,1]{random(1,-3,3)})",
        "Conv(x, float32[8,8,3,3]{random(2,-3,3)}, float32[8]{random(3,-1,1)}, pads=[1,1,1,1])",
        "Conv(x, float32[8,1,3,3]{random(4,-3,3)}, group=8, pads=[1,1,1,1])",
    };
    static const struct {
        const char *nodes;
        int fusing; // how many of those convolutions take them on, from the first
    } epilogues[] = {
        {"y = Relu(c)", 3},           {"y = Clip(c, -1.0, 6.0)", 3},
        {"y = Clip(c, 2.0, 1.0)", 3}, {"y = Add(x, c)", 2},
        {"y = Relu(Add(c, x))", 2},   {"y = Mul(Relu(Relu(c)), x)", 3},
        {"y = Add(c, c)", 0},         {"y = Add(c, 1.0)", 0},
        {"y = Add(Relu(c), c)", 0},   {"y = Clip(c, float32{nan}, 6.0)", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(convolutions) * ARRAY_SIZE(epilogues); i++) {
        size_t kind = i % ARRAY_SIZE(convolutions), ending = i / ARRAY_SIZE(convolutions);
        SCOPED(text) text = {0};
        text_printf(&text, "opset 17  x = Input(float32[2,8,9,9])  c = %s  %s  return y", convolutions[kind],
                    epilogues[ending].nodes);
        bool fuses = plane_loops_usable(0) && (int)kind < epilogues[ending].fusing;
        if (check_model(text.data, SHAPE(2, 8, 9, 9)) != fuses) check_failed(__FILE__, __LINE__, "%s", text.data);
    }
}

static void an_output_is_taken_for_finite_only_if_it_is(void **state) {
    (void)state;
    static const char *const onnx[] = {
        "Add(x, x)",
        "Sub(x, Neg(x))",
        "Sum(Abs(x), x, x)",
        "Div(Mul(x, x), x)",
        "Max(Min(x, 1.0), float32{-inf})",
        "Clip(Relu(x), float32{inf})",
        "Concat(Transpose(x), float32[1,128]{nan}, axis=0)",
        "MatMul(x, float32[264,2]{random(1,1,3)})",
        "Gemm(x, float32[264,2]{random(1,1,3)}, alpha=inf)",
        "Cast(Add(Cast(Mul(x, 10000.0), to=10), float16{60000}), to=1)",
    };
    static const char *const tensorflow[] = {
        "Square(SquaredDifference(x, 1.0))",
        "FloorDiv(1.0, Relu6(ClipByValue(x, -1.0, 1.0)))",
        "Xdivy(1.0, Maximum(x, 0.0))",
        "BiasAdd(x, float32[264]{3e38})",
        "Conv2D(image, float32[1,2,1,1]{2}, strides=[1,1,1,1], padding='SAME')",
        "DepthwiseConv2dNative(image, float32[1,2,1,1]{2}, strides=[1,1,1,1], padding='SAME')",
    };
    for (size_t i = 0; i < ARRAY_SIZE(onnx) + ARRAY_SIZE(tensorflow); i++) {
        SCOPED(text) text = {0};
        if (i < ARRAY_SIZE(onnx))
            text_printf(&text, "opset 17  x = Input(float32[128,264])  y = %s  return y", onnx[i]);
        else
            text_printf(&text, "x = Placeholder(dtype=float32)  image = Reshape(x, [1,128,264,1])  y = %s",
                        tensorflow[i - ARRAY_SIZE(onnx)]);
        check_model(text.data, SHAPE(128, 264));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_convolution_with_an_epilogue_gives_the_bits_and_faults_of_its_parts),
        cmocka_unit_test(an_output_is_taken_for_finite_only_if_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
