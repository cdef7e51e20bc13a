// Cast and Bitcast.
#include "runtime/elements/half.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <math.h>

struct cast_params {
    int dropped_bits; // of each source fraction, cleared so that the conversion rounds towards zero
};

static int fraction_bits(enum dtype dtype) { return dtype_table[dtype].fraction_bits; }

// TensorFlow ignores Truncate for 16-bit sources, and makes bfloat16 so only from float32.
static gdbg_status *cast_prepare(struct kernel_setup *setup) {
    struct cast_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    enum dtype from = attr_type(setup->node, "SrcT"), to = attr_type(setup->node, "DstT");
    bool truncates = attr_bool(setup->node, "Truncate") && dtype_size(from) > 2 && fraction_bits(to) &&
                     (to != DT_BFLOAT16 || from == DT_FLOAT32);
    if (truncates) params->dropped_bits = MAX(fraction_bits(from) - fraction_bits(to), 0);
    return NULL;
}

// A NaN is left alone, since it might become an infinity.
static void clear_low_bits(gdbg_tensor *tensor, int bits) {
    if (fraction_bits(tensor->dtype) == fraction_bits(DT_FLOAT32)) {
        float *parts = tensor->data;
        for (size_t i = 0; i < tensor_size(tensor) / sizeof *parts; i++)
            parts[i] = isnan(parts[i]) ? parts[i] : float_from_bits(float_bits(parts[i]) >> bits << bits);
        return;
    }
    double *parts = tensor->data;
    for (size_t i = 0; i < tensor_size(tensor) / sizeof *parts; i++) {
        union {
            double value;
            uint64_t pattern;
        } part = {parts[i]};
        if (!isnan(part.value)) part.pattern = part.pattern >> bits << bits;
        parts[i] = part.value;
    }
}

struct conversion {
    gdbg_tensor *to;
    const gdbg_tensor *from;
};

static void convert_tile(void *context, struct tile tile) {
    const struct conversion *job = context;
    convert_elements(tensor_element(job->to, tile.begin), job->to->dtype, tensor_element(job->from, tile.begin),
                     job->from->dtype, tile.end - tile.begin);
}

static gdbg_status *cast_compute(struct kernel_call *call) {
    const struct cast_params *params = call->params;
    gdbg_tensor *input = call->in[0];
    enum dtype to = call->out_ports[0].dtype;
    if (input->dtype == to) {
        kernel_forward(call, 0, input);
        return NULL;
    }
    if (!dtype_is_numeric(input->dtype) || !dtype_is_numeric(to))
        return status_new(GDBG_UNIMPLEMENTED, "cannot cast %s to %s", dtype_name(input->dtype), dtype_name(to));
    if (call->device) return launch_cast(call);
    AUTO(gdbg_tensor) truncated = NULL;
    if (params->dropped_bits) {
        TRY(tensor_from(input->dtype, &input->shape, input->data, &truncated));
        clear_low_bits(truncated, params->dropped_bits);
    }
    TRY(kernel_output(call, 0, &input->shape));
    struct conversion job = {call->out[0], truncated ? truncated : input};
    parallel_for(call->pool, input->count, parallel_grain(1), convert_tile, &job);
    return NULL;
}

static bool has_plain_bits(enum dtype dtype) { return dtype_is_numeric(dtype) && dtype != DT_BOOL; }

// Elements split along a new last axis, or join along the old one.
static gdbg_status *bitcast_compute(struct kernel_call *call) {
    gdbg_tensor *input = call->in[0];
    enum dtype from = input->dtype, to = call->out_ports[0].dtype;
    if (!has_plain_bits(from) || !has_plain_bits(to))
        return INVALID("cannot bitcast %s to %s", dtype_name(from), dtype_name(to));
    struct shape shape = input->shape;
    if (dtype_size(from) > dtype_size(to)) {
        TRY(shape_append(&shape, (int64_t)(dtype_size(from) / dtype_size(to))));
    } else if (dtype_size(from) < dtype_size(to)) {
        size_t joined = dtype_size(to) / dtype_size(from);
        if (shape.rank == 0 || shape.dims[--shape.rank] != (int64_t)joined) {
            return INVALID("a bitcast from %s to %s needs a last dimension of %zu, but the shape is %s",
                           dtype_name(from), dtype_name(to), joined, SHAPE_TEXT(&input->shape));
        }
    }
    return tensor_view(input, to, &shape, 0, &call->out[0]);
}

const struct kernel_def cast_kernels[] = {
    {"Cast", DT_ANY, cast_compute, cast_prepare, DEVICE_CASTS},
    {"Bitcast", DT_ANY, bitcast_compute},
    {0},
};
