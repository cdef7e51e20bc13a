// Activations and tests of floats that TensorFlow lacks, or has without their parameters.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"
#include "runtime/kernels/onnx/elementwise/activations.h"
#include "runtime/kernels/onnx/elementwise/operands.h"

// Defines name_row, where `expression` can use `mapped`: a function of vector_math.h applied to `argument`.
#define COMPOSED_ROW_LOOP(name, function, argument, expression)         \
    static void name##_row(const struct element_row *row) {             \
        ROW_OPERANDS(elem);                                             \
        elem block[256];                                                \
        for (size_t at = 0; at < count; at += ARRAY_SIZE(block)) {      \
            size_t end = MIN(at + ARRAY_SIZE(block), count);            \
            for (size_t i = at; i < end; i++) block[i - at] = argument; \
            function(block, block, end - at);                           \
            INDEPENDENT_ITERATIONS for (size_t i = at; i < end; i++) {  \
                elem mapped = block[i - at];                            \
                out[i] = expression;                                    \
            }                                                           \
        }                                                               \
    }

static void tanh_of_softplus(elem *out, const elem *in, size_t count) {
    TYPED(vector_softplus)(out, in, count);
    TYPED(vector_tanh)(out, out, count);
}

#define HALF ((elem)0.5)

// clang-format off
HOT COMPOSED_ROW_LOOP(elu, TYPED(vector_expm1), x[i], x[i] < 0 ? parameter * mapped : x[i])
HOT COMPOSED_ROW_LOOP(celu, TYPED(vector_expm1), x[i] / parameter, x[i] < 0 ? parameter * mapped : x[i])
HOT COMPOSED_ROW_LOOP(selu, TYPED(vector_expm1), x[i], second_parameter * (x[i] < 0 ? parameter * mapped : x[i]))
HOT COMPOSED_ROW_LOOP(gelu, TYPED(vector_erf), x[i] * (elem)M_SQRT1_2, HALF * x[i] * (1 + mapped))
HOT COMPOSED_ROW_LOOP(gelu_tanh, TYPED(vector_tanh), gelu_tanh_argument(x[i]), HALF * x[i] * (1 + mapped))
HOT COMPOSED_ROW_LOOP(swish, TYPED(vector_sigmoid), parameter * x[i], x[i] * mapped)
HOT COMPOSED_ROW_LOOP(mish, tanh_of_softplus, x[i], x[i] * mapped)
HOT ROW_LOOP(hard_sigmoid, elem, hard_sigmoid(x[i], parameter, second_parameter))
HOT ROW_LOOP(hard_swish, elem, hard_swish(x[i]))
ROW_LOOP(thresholded_relu, elem, x[i] > parameter ? x[i] : 0)
ROW_LOOP(is_inf, uint8_t, is_inf_of_sign(x[i], parameter != 0, second_parameter != 0))

void TYPED(onnx_gelu_row)(const struct element_row *row) { gelu_row(row); }
void TYPED(onnx_gelu_tanh_row)(const struct element_row *row) { gelu_tanh_row(row); }
void TYPED(onnx_swish_row)(const struct element_row *row) { swish_row(row); }
// clang-format on

// The parameter says whether it is the approximation.
static gdbg_status *gelu_prepare(struct kernel_setup *setup) {
    struct elementwise_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct bytes form = attr_string(setup->node, "approximate");
    params->parameter = bytes_is(form, "tanh");
    if (bytes_is(form, "tanh") || bytes_is(form, "none")) return NULL;
    return INVALID("approximate is \"%.*s\", not none or tanh", BYTES_ARGS(form));
}

static void either_gelu_row(const struct element_row *row) { (row->parameter ? gelu_tanh_row : gelu_row)(row); }

const struct kernel_def TYPED(onnx_activation_kernels)[] = {
    {VECTOR_MATH("Celu", celu), ALL_OPSETS, PARAMETERS("alpha")},
    {VECTOR_MATH("Elu", elu), ALL_OPSETS, PARAMETERS("alpha"), DEVICE_FORMULA(OnnxElu)},
    {VECTOR_MATH("Gelu", either_gelu), ALL_OPSETS, .prepare = gelu_prepare, DEVICE_FORMULA(Gelu)},
    {ELEMENTWISE("HardSigmoid", hard_sigmoid), ALL_OPSETS, PARAMETERS("alpha", "beta"), DEVICE_FORMULA(HardSigmoid)},
    {ELEMENTWISE("HardSwish", hard_swish), ALL_OPSETS, DEVICE_FORMULA(HardSwish)},
    {ELEMENTWISE("IsInf", is_inf), ALL_OPSETS, PARAMETERS("detect_positive", "detect_negative"),
     DEVICE_FORMULA(OnnxIsInf)},
    {VECTOR_MATH("Mish", mish), ALL_OPSETS, DEVICE_FORMULA(Mish)},
    {VECTOR_MATH("Selu", selu), ALL_OPSETS, PARAMETERS("alpha", "gamma"), DEVICE_FORMULA(OnnxSelu)},
    {VECTOR_MATH("Swish", swish), ALL_OPSETS, PARAMETERS("alpha"), DEVICE_FORMULA(Swish)},
    {ELEMENTWISE("ThresholdedRelu", thresholded_relu), ALL_OPSETS, PARAMETERS("alpha")},
    {0},
};
