// Dropout, which passes its input on unless it is training.
#include "runtime/kernels/move.h"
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

// The mask starts as ones.
static gdbg_status *launch_drop(struct kernel_call *call, struct philox stream, double ratio, gdbg_tensor *mask) {
    AUTO(gdbg_tensor) drawn = NULL;
    TRY(tensor_new_on(call->device, DT_FLOAT32, &call->in[0]->shape, &drawn));
    TRY(launch_uniform(call->device, stream, drawn));
    if (mask)
        TRY(launch_map(call->device, MAP_Dropout, mask, (struct map_operands){{mask, drawn}, .count = 2, ratio, 1}));
    return launch_map(call->device, MAP_Dropout, call->out[0],
                      (struct map_operands){{call->in[0], drawn}, .count = 2, ratio, 1 / (1 - ratio)});
}

static gdbg_status *output_full_mask(struct kernel_call *call, gdbg_tensor **out) {
    int slot = onnx_output_slot(call, 1);
    if (slot < 0) return NULL;
    max_align_t one;
    convert_elements(&one, call->out_ports[slot].dtype, &(bool){true}, DT_BOOL, 1);
    TRY(move_output_filled(call, slot, &call->in[0]->shape, &one));
    *out = call->out[slot];
    return NULL;
}

static gdbg_status *dropout_compute(struct kernel_call *call) {
    gdbg_tensor *x = call->in[0], *mask = NULL;
    double ratio = 0;
    TRY(read_ratio(call, &ratio));
    TRY(output_full_mask(call, &mask));
    if (ratio == 0) {
        kernel_forward(call, 0, x);
        return NULL;
    }
    struct philox stream;
    TRY(kernel_output(call, 0, &x->shape));
    TRY(stream_take(call, 0, CEIL_DIV(x->count, PHILOX_BLOCK_WORDS), &stream));
    if (call->device) return launch_drop(call, stream, ratio, mask);
    drop(stream, ratio, x, call->out[0], mask);
    return NULL;
}

const struct kernel_def onnx_dropout_kernels[] = {
    {NODE_STREAM_ROW("Dropout", dropout_compute), ALL_OPSETS, DEVICE_MOVES}, {0}};
