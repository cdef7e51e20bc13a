// Cast, CastLike and BitCast.
#include "runtime/kernels/onnx/elementwise/cast.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/tensor/convert.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>

// Between numbers

static double to_power_of_two(double value, struct cast_rules rules) {
    double size = fabs(value), largest = dtype_largest(DT_FLOAT8_E8M0FNU);
    if (isnan(size)) return size;
    if (size < 1 / largest) return rules.saturates ? 1 / largest : NAN;
    if (size > largest) return rules.saturates ? largest : NAN;
    double below = ldexp(1, ilogb(size));
    bool rises = rules.rounding == ROUND_UP ? size > below : rules.rounding == ROUND_NEAREST && size >= 1.5 * below;
    return rises ? 2 * below : below;
}

void cast_elements(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, size_t count,
                   struct cast_rules rules) {
    bool is_power = to_dtype == DT_FLOAT8_E8M0FNU;
    if (!is_power && !(rules.saturates && dtype_is_float(to_dtype) && dtype_bits(to_dtype) == 8)) {
        convert_elements(to, to_dtype, from, from_dtype, count);
        return;
    }
    double block[512], largest = dtype_largest(to_dtype);
    for (size_t at = 0; at < count; at += ARRAY_SIZE(block)) {
        size_t size = MIN(ARRAY_SIZE(block), count - at);
        convert_elements(block, DT_FLOAT64, (const char *)from + at * dtype_size(from_dtype), from_dtype, size);
        for (size_t i = 0; i < size; i++) {
            double value = block[i];
            block[i] = is_power                ? to_power_of_two(value, rules)
                       : fabs(value) > largest ? copysign(largest, value)
                                               : value;
        }
        convert_elements((char *)to + at, to_dtype, block, DT_FLOAT64, size);
    }
}

static void cast_tile(void *context, struct tile tile) {
    const struct kernel_call *call = context;
    const gdbg_tensor *from = call->in[0], *to = call->out[0];
    cast_elements(tensor_element(to, tile.begin), to->dtype, tensor_element(from, tile.begin), from->dtype,
                  tile.end - tile.begin, *(const struct cast_rules *)call->params);
}

// To and from strings

static const char *number_text(struct arena *arena, const gdbg_tensor *numbers, size_t index) {
    if (numbers->dtype == DT_UINT64) return arena_printf(arena, "%" PRIu64, (uint64_t)tensor_int_at(numbers, index));
    if (!dtype_is_float(numbers->dtype)) return arena_printf(arena, "%" PRId64, tensor_int_at(numbers, index));
    double value = tensor_double_at(numbers, index);
    if (!isfinite(value)) return isnan(value) ? "NaN" : value < 0 ? "-INF" : "INF";
    return arena_printf(arena, "%.8g", value);
}

static gdbg_status *write_numbers(struct kernel_call *call) {
    struct bytes *strings = call->out[0]->data;
    for (size_t i = 0; i < call->in[0]->count; i++) {
        const char *text = number_text(call->scratch, call->in[0], i);
        TRY(ALLOCATED(text));
        strings[i] = bytes_of(text);
    }
    return NULL;
}

// Whether a parser that stopped at `end` has read all of the text but white space.
static bool has_read_all(struct bytes text, const char *end) {
    if (end == text.data) return false;
    while (isspace((unsigned char)*end)) end++;
    return end == text.data + text.size;
}

// An integer is read as one, since a double would round it.
static gdbg_status *read_number(struct bytes text, void *to, enum dtype dtype, struct cast_rules rules) {
    char *end = NULL;
    errno = 0;
    uint64_t whole = dtype == DT_UINT64 ? strtoull(text.data, &end, 10) : (uint64_t)strtoll(text.data, &end, 10);
    if (dtype_is_integer(dtype) && has_read_all(text, end)) {
        if (errno) return INVALID("\"%.*s\" is too large for an integer", BYTES_ARGS(text));
        convert_elements(to, dtype, &whole, DT_UINT64, 1);
        return NULL;
    }
    double value = strtod(text.data, &end);
    if (!has_read_all(text, end)) return INVALID("\"%.*s\" is not a number", BYTES_ARGS(text));
    cast_elements(to, dtype, &value, DT_FLOAT64, 1, rules);
    return NULL;
}

static gdbg_status *read_numbers(struct kernel_call *call) {
    const struct bytes *strings = call->in[0]->data;
    const gdbg_tensor *numbers = call->out[0];
    for (size_t i = 0; i < numbers->count; i++)
        TRY(read_number(strings[i], tensor_element(numbers, i), numbers->dtype,
                        *(const struct cast_rules *)call->params));
    return NULL;
}

// The ops

static gdbg_status *cast_prepare(struct kernel_setup *setup) {
    struct cast_rules *rules = NULL;
    TRY(KERNEL_PARAMS(setup, rules));
    rules->saturates = attr_int(setup->node, "saturate");
    struct bytes mode = attr_string(setup->node, "round_mode");
    rules->rounding = bytes_is(mode, "down") ? ROUND_DOWN : bytes_is(mode, "nearest") ? ROUND_NEAREST : ROUND_UP;
    if (rules->rounding != ROUND_UP || !mode.size || bytes_is(mode, "up")) return NULL;
    return INVALID("round_mode is \"%.*s\", not up, down or nearest", BYTES_ARGS(mode));
}

static gdbg_status *cast_compute(struct kernel_call *call) {
    gdbg_tensor *input = call->in[0];
    enum dtype to = call->out_ports[0].dtype;
    if (input->dtype == to) {
        kernel_forward(call, 0, input);
        return NULL;
    }
    if (call->device) return launch_cast(call);
    TRY(kernel_output(call, 0, &input->shape));
    if (to == DT_STRING) return write_numbers(call);
    if (input->dtype == DT_STRING) return read_numbers(call);
    parallel_for(call->pool, input->count, parallel_grain(1), cast_tile, call);
    return NULL;
}

static gdbg_status *bitcast_compute(struct kernel_call *call) {
    gdbg_tensor *input = call->in[0];
    enum dtype from = input->dtype, to = call->out_ports[0].dtype;
    if (dtype_bits(from) != dtype_bits(to)) {
        return INVALID("%s has %zu bits and %s has %zu, but they must have as many", dtype_name(from), dtype_bits(from),
                       dtype_name(to), dtype_bits(to));
    }
    if (dtype_bits(to) >= 8 && to != DT_BOOL) return tensor_view(input, to, &input->shape, 0, &call->out[0]);
    TRY(kernel_output(call, 0, &input->shape));
    const uint8_t *bits = input->data;
    for (size_t i = 0; i < input->count; i++) ((uint8_t *)call->out[0]->data)[i] = dtype_held_byte(to, bits[i]);
    return NULL;
}

const struct kernel_def onnx_cast_kernels[] = {
    {"BitCast", DT_ANY, bitcast_compute, ALL_OPSETS},
    {"Cast", DT_ANY, cast_compute, cast_prepare, ALL_OPSETS, DEVICE_CASTS},
    {"CastLike", DT_ANY, cast_compute, cast_prepare, ALL_OPSETS, DEVICE_CASTS},
    {0},
};
