// Dropout, which passes its input on unless it is training.
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/random/stream.h"

enum { STRIP = 256 };

// Before opset 7 an attribute says whether it trains, and from opset 12 an input. In between, it never does.
static gdbg_status *read_ratio(const struct kernel_call *call, double *ratio) {
    int opset = onnx_opset(call->node), given = onnx_input_index(call, 1), mode = onnx_input_index(call, 2);
    double trains = opset < 7 && !attr_int(call->node, "is_test");
    if (mode >= 0) TRY(kernel_double(call, mode, &trains));
    *ratio = trains == 0 ? 0 : opset < 12 ? attr_float(call->node, "ratio") : 0.5;
    if (trains != 0 && given >= 0) TRY(kernel_double(call, given, ratio));
    return *ratio >= 0 && *ratio < 1 ? NULL : INVALID("ratio is %g, but must be at least 0 and below 1", *ratio);
}

static void drop(struct philox stream, double ratio, const gdbg_tensor *x, gdbg_tensor *out, gdbg_tensor *mask) {
    for (size_t at = 0; at < x->count; at += STRIP) {
        size_t count = MIN(x->count - at, STRIP);
        uint32_t words[STRIP];
        double values[STRIP];
        bool kept[STRIP];
        philox_fill(philox_skip(stream, at / PHILOX_BLOCK_WORDS), words, CEIL_DIV(count, PHILOX_BLOCK_WORDS));
        tensor_read_doubles(x, at, count, values);
        for (size_t i = 0; i < count; i++) {
            kept[i] = philox_float(words[i]) >= ratio;
            values[i] *= kept[i] / (1 - ratio);
        }
        convert_elements(tensor_element(out, at), out->dtype, values, DT_FLOAT64, count);
        if (mask) convert_elements(tensor_element(mask, at), mask->dtype, kept, DT_BOOL, count);
    }
}

static gdbg_status *dropout_compute(struct kernel_call *call) {
    gdbg_tensor *x = call->in[0], *mask = NULL;
    double ratio = 0;
    TRY(read_ratio(call, &ratio));
    TRY(onnx_output(call, 1, &x->shape, &mask));
    if (ratio == 0) {
        kernel_forward(call, 0, x);
        bool *kept = NULL;
        if (!mask) return NULL;
        TRY(SCRATCH(call, kept, x->count));
        memset(kept, true, x->count);
        convert_elements(mask->data, mask->dtype, kept, DT_BOOL, x->count);
        return NULL;
    }
    struct philox stream;
    TRY(kernel_output(call, 0, &x->shape));
    TRY(stream_take(call, 0, CEIL_DIV(x->count, PHILOX_BLOCK_WORDS), &stream));
    drop(stream, ratio, x, call->out[0], mask);
    return NULL;
}

const struct kernel_def onnx_dropout_kernels[] = {{NODE_STREAM_ROW("Dropout", dropout_compute), ALL_OPSETS}, {0}};
