#include "runtime/kernels/kernel.h"

#include "runtime/tensor/convert.h"
#include "runtime/tensor/transfer.h"

static inline bool goes_on_device(const struct kernel_call *call, int slot) {
    return UNLIKELY(call->device) && dtype_suits_device(call->out_ports[slot].dtype);
}

gdbg_status *kernel_output(struct kernel_call *call, int slot, const struct shape *shape) {
    if (goes_on_device(call, slot))
        return tensor_new_on(call->device, call->out_ports[slot].dtype, shape, &call->out[slot]);
    return tensor_new(call->out_ports[slot].dtype, shape, &call->out[slot]);
}

gdbg_status *kernel_output_zeros(struct kernel_call *call, int slot, const struct shape *shape) {
    if (!goes_on_device(call, slot)) return tensor_zeros(call->out_ports[slot].dtype, shape, &call->out[slot]);
    TRY(kernel_output(call, slot, shape));
    return transfer_fill(call->device, call->out[slot], 0, call->out[slot]->count, NULL);
}

gdbg_status *kernel_output_from(struct kernel_call *call, int slot, const struct shape *shape, const void *elements) {
    return tensor_from(call->out_ports[slot].dtype, shape, elements, &call->out[slot]);
}

gdbg_status *kernel_output_ints(struct kernel_call *call, int slot, const struct shape *shape, const int64_t *values) {
    enum dtype dtype = call->out_ports[slot].dtype;
    if (!dtype_is_numeric(dtype)) return INVALID("output %d must be numeric, not %s", slot, dtype_name(dtype));
    TRY(tensor_new(dtype, shape, &call->out[slot]));
    convert_elements(call->out[slot]->data, dtype, values, DT_INT64, call->out[slot]->count);
    return NULL;
}

static ALWAYS_INLINE bool take_over(struct kernel_call *call, int slot, const struct shape *shape,
                                    uint32_t candidates) {
    for (uint32_t left = candidates & call->expiring; left; left &= left - 1) {
        gdbg_tensor *input = call->in[__builtin_ctz(left)];
        if (input->dtype != call->out_ports[slot].dtype || input->dtype == DT_VARIANT) continue;
        if (!shape_equal(&input->shape, shape)) continue;
        if (goes_on_device(call, slot) ? tensor_claim_on(input, call->device) : tensor_claim(input)) {
            atomic_store_explicit(&input->references, 2, memory_order_relaxed); // no other thread can see it
            call->out[slot] = input;
            return true;
        }
    }
    return false;
}

gdbg_status *kernel_output_in_place(struct kernel_call *call, int slot, const struct shape *shape,
                                    uint32_t candidates) {
    return take_over(call, slot, shape, candidates) ? NULL : kernel_output(call, slot, shape);
}

gdbg_status *kernel_output_copy(struct kernel_call *call, int slot, int input) {
    const gdbg_tensor *tensor = call->in[input];
    if (input < 32 && take_over(call, slot, &tensor->shape, 1U << input)) return NULL;
    if (goes_on_device(call, slot)) return transfer_copy(call->device, tensor, &call->out[slot]);
    TRY(tensor_new(tensor->dtype, &tensor->shape, &call->out[slot]));
    memory_copy(call->out[slot]->data, tensor->data, tensor_size(tensor));
    return NULL;
}

gdbg_status *kernel_output_reshaped(struct kernel_call *call, int slot, gdbg_tensor *tensor,
                                    const struct shape *shape) {
    if (shape_equal(&tensor->shape, shape)) {
        kernel_forward(call, slot, tensor);
        return NULL;
    }
    size_t count = 0;
    TRY(shape_count(shape, &count));
    if (count != tensor->count) {
        return INVALID("cannot reshape %s (%zu elements) to %s (%zu)", SHAPE_TEXT(&tensor->shape), tensor->count,
                       SHAPE_TEXT(shape), count);
    }
    return tensor_view(tensor, tensor->dtype, shape, 0, &call->out[slot]);
}

const char *kernel_input_name(const struct kernel_call *call, int input) { return node_input_name(call->node, input); }

gdbg_status *kernel_expect_rank(const struct kernel_call *call, int input, int rank) {
    const struct shape *shape = &call->in[input]->shape;
    if (shape->rank == rank) return NULL;
    return INVALID("%s must have rank %d, but has shape %s", kernel_input_name(call, input), rank, SHAPE_TEXT(shape));
}

gdbg_status *kernel_expect_min_rank(const struct kernel_call *call, int input, int rank) {
    const struct shape *shape = &call->in[input]->shape;
    if (shape->rank >= rank) return NULL;
    return INVALID("%s must have rank %d or more, but has shape %s", kernel_input_name(call, input), rank,
                   SHAPE_TEXT(shape));
}

gdbg_status *kernel_expect_shape(const struct kernel_call *call, int input, const struct shape *shape) {
    const struct shape *actual = &call->in[input]->shape;
    if (shape_equal(actual, shape)) return NULL;
    return INVALID("%s must have shape %s, but has %s", kernel_input_name(call, input), SHAPE_TEXT(shape),
                   SHAPE_TEXT(actual));
}

gdbg_status *kernel_expect_same_shape(const struct kernel_call *call, int input, int other) {
    const struct shape *a = &call->in[input]->shape, *b = &call->in[other]->shape;
    if (shape_equal(a, b)) return NULL;
    return INVALID("%s (input %d) has shape %s and %s (input %d) has %s, but they must be the same",
                   kernel_input_name(call, input), input, SHAPE_TEXT(a), kernel_input_name(call, other), other,
                   SHAPE_TEXT(b));
}

static gdbg_status *expect_kind(const struct kernel_call *call, int input, bool right, const char *kind) {
    return right ? NULL
                 : INVALID("%s must be %s, not %s", kernel_input_name(call, input), kind,
                           dtype_name(call->in[input]->dtype));
}

static gdbg_status *expect_one_element(const struct kernel_call *call, int input) {
    if (call->in[input]->count == 1) return NULL;
    return INVALID("%s must be a scalar, but has shape %s", kernel_input_name(call, input),
                   SHAPE_TEXT(&call->in[input]->shape));
}

gdbg_status *kernel_int(const struct kernel_call *call, int input, int64_t *out) {
    const gdbg_tensor *tensor = call->in[input];
    TRY(expect_kind(call, input, dtype_is_integer(tensor->dtype) || tensor->dtype == DT_BOOL, "an integer"));
    TRY(expect_one_element(call, input));
    TRY(tensor_fetch(tensor));
    *out = tensor_int_at(tensor, 0);
    return NULL;
}

gdbg_status *kernel_double(const struct kernel_call *call, int input, double *out) {
    TRY(expect_kind(call, input, dtype_is_numeric(call->in[input]->dtype), "a number"));
    TRY(expect_one_element(call, input));
    TRY(tensor_fetch(call->in[input]));
    *out = tensor_double_at(call->in[input], 0);
    return NULL;
}

gdbg_status *kernel_string(const struct kernel_call *call, int input, struct bytes *out) {
    TRY(expect_kind(call, input, call->in[input]->dtype == DT_STRING, "a string"));
    TRY(expect_one_element(call, input));
    *out = *(const struct bytes *)call->in[input]->data;
    return NULL;
}

gdbg_status *kernel_ints(const struct kernel_call *call, int input, const int64_t **out) {
    const gdbg_tensor *tensor = call->in[input];
    TRY(expect_kind(call, input, dtype_is_integer(tensor->dtype), "integers"));
    int64_t *values = tensor->data;
    if (tensor->dtype != DT_INT64) {
        TRY(SCRATCH(call, values, tensor->count));
        convert_elements(values, DT_INT64, tensor->data, tensor->dtype, tensor->count);
    }
    *out = values;
    return NULL;
}

gdbg_status *kernel_shape(const struct kernel_call *call, int input, struct shape *out) {
    const gdbg_tensor *tensor = call->in[input];
    TRY(expect_kind(call, input, dtype_is_integer(tensor->dtype), "integers"));
    if (tensor->shape.rank > 1) TRY(kernel_expect_rank(call, input, 1));
    out->rank = 0;
    for (size_t i = 0; i < tensor->count; i++) TRY(shape_append(out, tensor_int_at(tensor, i)));
    return NULL;
}

gdbg_status *kernel_resource(const struct kernel_call *call, int input, struct resource *out) {
    const gdbg_tensor *handle = call->in[input];
    TRY(expect_kind(call, input, handle->dtype == DT_RESOURCE || handle->dtype == DT_REF, "a handle"));
    if (handle->count == 0) TRY(expect_one_element(call, input));
    resource_id id = *(const resource_id *)handle->data;
    *out = (struct resource){id < 0 ? call->locals : call->env->store, id};
    return store_has_slot(out->store, id)
               ? NULL
               : status_new(GDBG_NOT_FOUND, "%s refers to nothing", kernel_input_name(call, input));
}

gdbg_status *kernel_output_handle(struct kernel_call *call, int slot, resource_id id) {
    return tensor_from(call->out_ports[slot].is_ref ? DT_REF : DT_RESOURCE, SCALAR_SHAPE, &id, &call->out[slot]);
}

gdbg_status *kernel_own_slot(const struct kernel_setup *setup, const char *kind, resource_id *out) {
    return store_slot_of_node(setup->env->store, setup->node, kind, out);
}
