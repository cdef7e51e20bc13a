// Stacks, where the gradient of a v1 loop keeps each iteration's values.
#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/containers/handle.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"

#include <inttypes.h>

struct stack {
    struct object object;
    struct tensor_vector values;
    enum dtype dtype;
    int64_t limit; // negative if there is none
    bool closed;
};

static gdbg_status *stack_copy(struct object *to, const struct object *from) {
    struct stack *copy = (struct stack *)to;
    const struct stack *stack = (const struct stack *)from;
    copy->dtype = stack->dtype;
    copy->limit = stack->limit;
    copy->closed = stack->closed;
    return tensor_vector_extend(&copy->values, stack->values.items, stack->values.count);
}

static void stack_destroy(struct object *object) { tensor_vector_free(&((struct stack *)object)->values); }

static void stack_describe(const struct object *object, struct text *out) {
    const struct stack *stack = (const struct stack *)object;
    text_printf(out, "%zu of %s%s", stack->values.count, dtype_name(stack->dtype), stack->closed ? ", closed" : "");
}

static size_t stack_weigh_news(const struct object *object, const struct object *earlier) {
    return tensor_vector_weight(&((const struct stack *)object)->values,
                                earlier ? &((const struct stack *)earlier)->values : NULL);
}

static const struct object_type stack_type = {"stack",       sizeof(struct stack), stack_copy,
                                              stack_destroy, stack_describe,       .weigh_news = stack_weigh_news};

struct stack_params {
    enum dtype elem_type;
};

static gdbg_status *stack_prepare(struct kernel_setup *setup) {
    struct stack_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->elem_type = attr_type(setup->node, "elem_type");
    return NULL;
}

static gdbg_status *new_compute(struct kernel_call *call) {
    const struct stack_params *params = call->params;
    AUTO(object) object = object_new(&stack_type);
    TRY(ALLOCATED(object));
    struct stack *stack = (struct stack *)object;
    stack->dtype = params->elem_type;
    stack->limit = -1;
    if (call->in_count) TRY(kernel_int(call, 0, &stack->limit));
    return handle_output_new(call, object);
}

static gdbg_status *edit_stack(struct kernel_call *call, struct stack **out) {
    resource_id id = 0;
    TRY(handle_input(call, &id));
    return store_edit(call->locals, id, &stack_type, out);
}

// Both pushing and popping output the value.
static gdbg_status *edit_open_stack(struct kernel_call *call, struct stack **out) {
    TRY(edit_stack(call, out));
    enum dtype held = (*out)->dtype, dtype = call->out_ports[0].dtype;
    if ((*out)->closed) return INVALID("the stack is closed");
    return held == dtype ? NULL : INVALID("the stack holds %s, not %s", dtype_name(held), dtype_name(dtype));
}

static gdbg_status *push_compute(struct kernel_call *call) {
    struct stack *stack = NULL;
    TRY(edit_open_stack(call, &stack));
    if ((int64_t)stack->values.count == stack->limit)
        return INVALID("the stack is full: its max_size is %" PRId64, stack->limit);
    kernel_forward(call, 0, call->in[1]);
    return tensor_vector_extend(&stack->values, &call->in[1], 1);
}

static gdbg_status *pop_compute(struct kernel_call *call) {
    struct stack *stack = NULL;
    TRY(edit_open_stack(call, &stack));
    if (stack->values.count == 0) return INVALID("the stack is empty");
    call->out[0] = stack->values.items[--stack->values.count];
    return NULL;
}

static gdbg_status *close_compute(struct kernel_call *call) {
    struct stack *stack = NULL;
    TRY(edit_stack(call, &stack));
    tensor_vector_free(&stack->values);
    stack->closed = true;
    return NULL;
}

const struct kernel_def stack_kernels[] = {
    {"Stack", DT_ANY, new_compute, stack_prepare},
    {"StackV2", DT_ANY, new_compute, stack_prepare, DEVICE_PASSES_ON},
    {"StackPush", DT_ANY, push_compute},
    {"StackPushV2", DT_ANY, push_compute, DEVICE_PASSES_ON},
    {"StackPop", DT_ANY, pop_compute},
    {"StackPopV2", DT_ANY, pop_compute, DEVICE_PASSES_ON},
    {"StackClose", DT_ANY, close_compute},
    {"StackCloseV2", DT_ANY, close_compute, DEVICE_PASSES_ON},
    {0},
};
