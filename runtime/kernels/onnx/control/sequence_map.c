// SequenceMap. Each pass gets one item of each sequence, and the whole of each tensor.
#include "runtime/graph/names.h"
#include "runtime/kernels/onnx/control/passes.h"
#include "runtime/kernels/onnx/control/sequence.h"

static gdbg_status *count_items(const struct kernel_call *call, size_t *out) {
    const struct body_layout *layout = call->params;
    for (int i = 0; i < layout->divided; i++) {
        const struct variant *sequence = NULL;
        if (call->in[i]->dtype != DT_VARIANT) continue;
        TRY(variant_input(call, i, &sequence_type, &sequence));
        if (i > 0 && sequence->elements.count != *out) {
            return INVALID("'%s%s' has %zu items, but '%s%s' has %zu", EDGE_ARGS(call->node->inputs[i]),
                           sequence->elements.count, EDGE_ARGS(call->node->inputs[0]), *out);
        }
        *out = sequence->elements.count;
    }
    return NULL;
}

static gdbg_status *map_compute(struct kernel_call *call) {
    const struct body_layout *layout = call->params;
    struct passes *passes = NULL;
    size_t count = 0;
    TRY(count_items(call, &count));
    TRY(passes_resume(call, &passes));
    if ((size_t)passes->done < count) {
        for (int i = 0; i < layout->divided; i++) {
            const struct tensor_vector *items = sequence_items(call->in[i]);
            passes->arguments[i] = items ? items->items[passes->done] : call->in[i];
        }
        return passes_request(call, passes);
    }
    for (int slot = 0; slot < call->out_count; slot++) {
        const struct tensor_vector *parts = &passes->parts[call->node->output_positions[slot]];
        TRY(sequence_new(port_element(call->out_ports[slot]), parts->items, parts->count, &call->out[slot]));
    }
    return NULL;
}

const struct kernel_def onnx_sequence_map_kernels[] = {
    {"SequenceMap", DT_ANY, map_compute, passes_prepare, ALL_OPSETS},
    {0},
};
