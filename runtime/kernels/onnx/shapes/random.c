// Random numbers. A node's stream comes from its `seed`, or else from the session's; ONNX leaves the generator open.
#include "runtime/kernels/onnx/elementwise/operands.h"
#include "runtime/kernels/random/stream.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

enum { BLOCK = 256 };

// Output 0 is offset + scale * x, where x is what the row's lender draws.
static gdbg_status *output_drawn(struct kernel_call *call, double offset, double scale) {
    const struct attr *dims = attr_list(call->node, "shape", ATTR_INT);
    AUTO(gdbg_tensor) shape = NULL;
    if (call->in_count)
        TRY(tensor_from(DT_INT64, SHAPE(call->in[0]->shape.rank), call->in[0]->shape.dims, &shape));
    else
        TRY(tensor_from(DT_INT64, SHAPE(dims->count), dims->ints, &shape));
    TRY(compute_on_operands(call, call->def, call->def->lender->compute, &shape, 1));
    const gdbg_tensor *out = call->out[0];
    for (size_t at = 0; (offset != 0 || scale != 1) && at < out->count; at += BLOCK) {
        double values[BLOCK];
        size_t count = MIN(BLOCK, out->count - at);
        tensor_read_doubles(out, at, count, values);
        for (size_t i = 0; i < count; i++) values[i] = offset + scale * values[i];
        convert_elements(tensor_element(out, at), out->dtype, values, DT_FLOAT64, count);
    }
    return NULL;
}

static gdbg_status *normal_compute(struct kernel_call *call) {
    return output_drawn(call, attr_float(call->node, "mean"), attr_float(call->node, "scale"));
}

static gdbg_status *uniform_compute(struct kernel_call *call) {
    double low = attr_float(call->node, "low");
    return output_drawn(call, low, attr_float(call->node, "high") - low);
}

static gdbg_status *bernoulli_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    struct philox_reader reader = {0};
    TRY(kernel_output(call, 0, &in->shape));
    TRY(stream_take(call, 0, CEIL_DIV(in->count, 2), &reader.stream));
    for (size_t at = 0; at < in->count; at += BLOCK) {
        double chances[BLOCK];
        uint8_t drawn[BLOCK];
        size_t count = MIN(BLOCK, in->count - at);
        tensor_read_doubles(in, at, count, chances);
        for (size_t i = 0; i < count; i++) {
            uint32_t first = philox_read(&reader), second = philox_read(&reader);
            drawn[i] = philox_double(first, second) < chances[i];
        }
        convert_elements(tensor_element(call->out[0], at), call->out[0]->dtype, drawn, DT_UINT8, count);
    }
    return NULL;
}

static gdbg_status *multinomial_compute(struct kernel_call *call) {
    int64_t count = attr_int(call->node, "sample_size");
    if (count < 0) return INVALID("sample_size must not be negative, but is %" PRId64, count);
    AUTO(gdbg_tensor) samples = NULL;
    TRY(tensor_from(DT_INT64, SCALAR_SHAPE, &count, &samples));
    return compute_on_operands(call, call->def, call->def->lender->compute, (gdbg_tensor *[]){call->in[0], samples}, 2);
}

const struct kernel_def onnx_random_kernels[] = {
    {NODE_STREAM_ROW("Bernoulli", bernoulli_compute), ALL_OPSETS},
    {"Multinomial", DT_ANY, multinomial_compute, ALL_OPSETS, .like = "Multinomial"},
    {"RandomNormal", DT_ANY, normal_compute, ALL_OPSETS, .like = "RandomStandardNormal"},
    {"RandomNormalLike", DT_ANY, normal_compute, ALL_OPSETS, .like = "RandomStandardNormal"},
    {"RandomUniform", DT_ANY, uniform_compute, ALL_OPSETS, .like = "RandomUniform"},
    {"RandomUniformLike", DT_ANY, uniform_compute, ALL_OPSETS, .like = "RandomUniform"},
    {0},
};
