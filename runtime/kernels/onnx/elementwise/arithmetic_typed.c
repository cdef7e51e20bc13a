// Elementwise ops on floats and integers whose rules are ONNX's own.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/math/formulas.h"
#include "runtime/kernels/math/loops.h"
#include "runtime/kernels/onnx/elementwise/operands.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/transfer.h"

// A number that may be out of an integer's range becomes what Cast would make of it.
static inline elem from_double(double value) {
    elem result = 0;
    convert_elements(&result, ELEM_DTYPE, &value, DT_FLOAT64, 1);
    return result;
}

static inline bool is_negative(elem x) { return !ELEM_IS_UNSIGNED && x <= 0 && x != 0; }

// Clip

// Where the bounds cross, the upper wins.
HOT ROW_LOOP(clip, elem, at_most(at_least(x[i], y[i]), z[i]))

    struct clip_params {
    struct elementwise_params elementwise;
    elem bounds[2]; // for those that are not inputs
};

// A bound that is left out is the dtype's own, which makes an infinity finite.
static gdbg_status *clip_prepare(struct kernel_setup *setup) {
    static const char *const names[] = {"min", "max"};
    struct clip_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    elem largest = ELEM_IS_FLOAT ? from_double(dtype_largest(setup->node->outputs[0].dtype)) : ELEM_HIGHEST;
    params->bounds[0] = ELEM_IS_FLOAT ? -largest : ELEM_LOWEST;
    params->bounds[1] = largest;
    for (int i = 0; i < 2; i++) {
        if (node_attr(setup->node, names[i])) params->bounds[i] = from_double(attr_float(setup->node, names[i]));
    }
    return NULL;
}

static gdbg_status *clip_bound(const struct kernel_call *call, int position, gdbg_tensor **out) {
    const struct clip_params *params = call->params;
    const elem *own = &params->bounds[position - 1];
    gdbg_tensor *given = onnx_input(call, position);
    if (given && given->count != 1) return kernel_double(call, onnx_input_index(call, position), &(double){0});
    if (given) return tensor_view(given, given->dtype, SCALAR_SHAPE, 0, out);
    if (!call->device) return tensor_from(ELEM_DTYPE, SCALAR_SHAPE, own, out);
    TRY(tensor_new_on(call->device, ELEM_DTYPE, SCALAR_SHAPE, out));
    return transfer_fill(call->device, *out, 0, 1, own);
}

static gdbg_status *bounded_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) low = NULL;
    AUTO(gdbg_tensor) high = NULL;
    TRY(clip_bound(call, 1, &low));
    TRY(clip_bound(call, 2, &high));
    return compute_on_operands(call, call->def, elementwise_compute, (gdbg_tensor *[]){call->in[0], low, high}, 3);
}

// PRelu

HOT ROW_LOOP(prelu, elem, is_negative(x[i]) ? x[i] * y[i] : x[i])

    // Before opset 7 a vector of slopes lies along the channels.
    static gdbg_status *old_prelu_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    struct shape slopes = call->in[1]->shape;
    if (slopes.rank == 1 && slopes.dims[0] != 1 && shape->rank > 2) TRY(broadcast_along(call, 1, 0, 1, &slopes));
    return elementwise_reshaped(call, prelu_row, (const struct shape *[]){shape, &slopes});
}

// Shrink

static inline elem shrink(elem x, double threshold, double bias) {
    double shrunk = (double)x < -threshold ? (double)x + bias : (double)x > threshold ? (double)x - bias : 0;
    return ELEM_IS_FLOAT ? (elem)shrunk : from_double(shrunk);
}

ROW_LOOP(shrink, elem, shrink(x[i], parameter, second_parameter))

// Mod. The parameter says whether the remainder takes the sign of the dividend, as fmod's does.

ROW_LOOP(mod, elem, parameter != 0 ? truncate_mod(x[i], y[i]) : floor_mod(x[i], y[i]))

static gdbg_status *mod_compute(struct kernel_call *call) {
    const gdbg_tensor *divisor = call->in[1];
    size_t checked = call->in[0]->count && dtype_is_integer(divisor->dtype) ? divisor->count : 0;
    for (size_t i = 0; i < checked; i++) {
        if (((const elem *)divisor->data)[i] != 0) continue;
        struct shape at = shape_coordinates(&divisor->shape, i);
        return INVALID("integer division by zero: B%s is 0", at.rank ? SHAPE_TEXT(&at) : "");
    }
    return elementwise_compute(call);
}

#if ELEM_IS_INTEGER

// BitShift. Only unsigned numbers come here, and the parameter says whether they move left.

static inline elem shift(uint64_t x, uint64_t distance, bool left) {
    return distance >= 64 ? 0 : (elem)(left ? x << distance : x >> distance);
}

ROW_LOOP(shift, elem, shift((uint64_t)x[i], (uint64_t)y[i], parameter != 0))

static gdbg_status *shift_prepare(struct kernel_setup *setup) {
    struct elementwise_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct bytes direction = attr_string(setup->node, "direction");
    params->parameter = bytes_is(direction, "LEFT");
    if (bytes_is(direction, "LEFT") || bytes_is(direction, "RIGHT")) return NULL;
    return INVALID("direction is \"%.*s\", not LEFT or RIGHT", BYTES_ARGS(direction));
}

#endif

#if ELEM_IS_SIGNED

// Pow of integers. A result that is not whole is cut towards zero.

static void real_power_row(const struct element_row *row) {
    const elem *base = row->in[0];
    const double *exponent = row->in[1];
    for (size_t i = 0; i < row->count; i++) ((elem *)row->out)[i] = from_double(pow((double)base[i], exponent[i]));
}

static elem whole_power(elem base, int64_t exponent) {
    if (exponent < 0) return base == -1 && exponent % 2 == 0 ? 1 : from_double(pow((double)base, -1));
    uint64_t power = 1;
    for (uint64_t factor = (uint64_t)base; exponent; exponent >>= 1, factor *= factor)
        power *= exponent & 1 ? factor : 1;
    return (elem)power;
}

static void whole_power_row(const struct element_row *row) {
    const elem *base = row->in[0];
    const int64_t *exponent = row->in[1];
    for (size_t i = 0; i < row->count; i++) ((elem *)row->out)[i] = whole_power(base[i], exponent[i]);
}

static gdbg_status *pow_compute(struct kernel_call *call) {
    static const struct kernel_def real_row = {ROW(real_power), .variant = COST_SCALAR_MATH};
    static const struct kernel_def whole_row = {ROW(whole_power)};
    bool is_whole = dtype_is_integer(call->in[1]->dtype);
    AUTO(gdbg_tensor) exponent = NULL;
    TRY(tensor_convert(call->in[1], is_whole ? DT_INT64 : DT_FLOAT64, &exponent));
    return compute_on_operands(call, is_whole ? &whole_row : &real_row, elementwise_compute,
                               (gdbg_tensor *[]){call->in[0], exponent}, 2);
}

#elif ELEM_IS_UNSIGNED

ROW_LOOP(abs, elem, x[i])
ROW_LOOP(sign, elem, x[i] != 0)

#endif

const struct kernel_def TYPED(onnx_arithmetic_kernels)[] = {
    {"Clip", ELEM_DTYPE, bounded_compute, clip_prepare, ROW(clip), ALL_OPSETS, .fuses = FUSES_AS_BOUNDS,
     DEVICE_FORMULA(OnnxClip)},
    {"Mod", ELEM_DTYPE, mod_compute, ROW(mod), ALL_OPSETS, PARAMETERS("fmod"), .variant = COST_VECTOR_MATH},
    {"PRelu", ELEM_DTYPE, old_prelu_compute, OPSETS(1, 6)},
    {ELEMENTWISE("PRelu", prelu), SINCE_OPSET(7), DEVICE_FORMULA(PRelu)},
    {ELEMENTWISE("Shrink", shrink), ALL_OPSETS, PARAMETERS("lambd", "bias")},
#if ELEM_IS_INTEGER
    {ELEMENTWISE("BitShift", shift), ALL_OPSETS, .prepare = shift_prepare},
#endif
#if ELEM_IS_SIGNED
    {"Pow", ELEM_DTYPE, pow_compute, SINCE_OPSET(7)},
#elif ELEM_IS_UNSIGNED
    {ELEMENTWISE("Abs", abs), ALL_OPSETS},
    {ELEMENTWISE("Sign", sign), ALL_OPSETS},
#endif
    {0},
};
