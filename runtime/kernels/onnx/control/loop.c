// Loop. The body's condition ends it even if the node was given none to start with, as in ONNX Runtime.
#include "runtime/graph/names.h"
#include "runtime/kernels/calls.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/control/optional.h"
#include "runtime/kernels/onnx/control/passes.h"

enum { TRIP_COUNT, CONDITION }; // positions of inputs, and of the arguments that go with them

struct loop_params {
    struct body_layout layout; // first, for passes.h
    struct shape shapes[2];    // of the pass's number, and of a condition that the node is not given
};

static gdbg_status *loop_prepare(struct kernel_setup *setup) {
    struct loop_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    TRY(passes_read_layout(setup->node, &params->layout));
    const struct graph *body = params->layout.body;
    for (int i = 0; i < 2; i++) {
        const struct declared_value *declared = model_declaration(body->model, (struct edge){body->args.items[i], 0});
        if (declared && declared->shape.rank > 0) params->shapes[i] = *SHAPE(1);
    }
    return NULL;
}

// `*condition` is NULL if there is none.
static gdbg_status *decide(const struct kernel_call *call, int64_t done, gdbg_tensor **condition, bool *goes_on) {
    const struct body_layout *layout = call->params;
    const struct call_reply *reply = call->calls->reply;
    int64_t most = INT64_MAX;
    if (onnx_input(call, TRIP_COUNT)) TRY(kernel_int(call, onnx_input_index(call, TRIP_COUNT), &most));
    *goes_on = done < most;
    *condition = reply ? reply->results[0] : onnx_input(call, CONDITION);
    if (!*condition) return NULL;
    if ((*condition)->count != 1) {
        struct edge source =
            reply ? layout->body->results.items[0] : call->node->inputs[onnx_input_index(call, CONDITION)];
        return INVALID("the condition '%s%s' must have one element, but has shape %s", EDGE_ARGS(source),
                       SHAPE_TEXT(&(*condition)->shape));
    }
    TRY(tensor_fetch(*condition));
    *goes_on &= *(const uint8_t *)(*condition)->data != 0;
    return NULL;
}

static gdbg_status *start_pass(struct kernel_call *call, struct passes *passes, gdbg_tensor *condition) {
    const struct loop_params *params = call->params;
    const struct body_layout *layout = &params->layout;
    gdbg_tensor *made = NULL;
    TRY(tensor_from(DT_INT64, &params->shapes[TRIP_COUNT], &passes->done, &made));
    passes_give(passes, TRIP_COUNT, made);
    passes->arguments[CONDITION] = condition;
    if (!call->calls->reply) {
        TRY(tensor_from(DT_BOOL, &params->shapes[CONDITION], &(bool){true}, &made));
        passes_give(passes, CONDITION, made);
    }
    for (int i = layout->first_argument; i < layout->first_argument + layout->carried; i++) {
        struct port port = layout->body->args.items[i]->outputs[0];
        if (is_optional(passes->arguments[i]) == ((port.containers & CONTAINER_OPTIONAL) != 0)) continue;
        TRY(optional_fit(passes->arguments[i], port, &made));
        passes_give(passes, i, made);
    }
    return passes_request(call, passes);
}

static gdbg_status *loop_compute(struct kernel_call *call) {
    const struct body_layout *layout = call->params;
    struct passes *passes = NULL;
    gdbg_tensor *condition = NULL;
    bool goes_on = false;
    TRY(passes_resume(call, &passes));
    TRY(decide(call, passes->done, &condition, &goes_on));
    if (goes_on) return start_pass(call, passes, condition);
    for (int i = 0; i < layout->carried; i++) {
        int slot = onnx_output_slot(call, i);
        if (slot >= 0)
            TRY(optional_fit(passes->arguments[layout->first_argument + i], call->out_ports[slot], &call->out[slot]));
    }
    return passes_output_stacks(call, passes);
}

const struct kernel_def onnx_loop_kernels[] = {
    {"Loop", DT_ANY, loop_compute, loop_prepare, ALL_OPSETS, DEVICE_PASSES_ON},
    {0},
};
