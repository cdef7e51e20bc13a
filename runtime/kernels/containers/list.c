// TensorLists: the arrays of v2 loops. A list is a value, so an op that changes one outputs another.
#include "runtime/kernels/containers/variant.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"

#include <inttypes.h>

// A shape in which -1 is an unknown dimension. The scalar -1 is an unknown rank.
static gdbg_status *read_element_shape(const struct kernel_call *call, int input, struct shape *out) {
    TRY(kernel_shape(call, input, out));
    bool is_scalar = call->in[input]->shape.rank == 0;
    for (int i = 0; i < out->rank; i++) {
        if (is_scalar ? out->dims[i] != SHAPE_UNKNOWN : out->dims[i] < SHAPE_UNKNOWN)
            return INVALID("element_shape must be -1, or a vector of sizes and -1, but holds %" PRId64, out->dims[i]);
    }
    if (is_scalar) out->rank = SHAPE_UNKNOWN;
    return NULL;
}

// What the list and an element_shape input know between them.
static gdbg_status *merged_element_shape(const struct kernel_call *call, int input, const struct variant *list,
                                         struct shape *out) {
    TRY(read_element_shape(call, input, out));
    return element_shape_merge(out, &list->element_shape);
}

static gdbg_status *expect_dtype(const struct variant *list, enum dtype dtype) {
    return list->dtype == dtype ? NULL
                                : INVALID("the list holds %s, not %s", dtype_name(list->dtype), dtype_name(dtype));
}

static gdbg_status *expect_fit(const struct variant *list, const gdbg_tensor *element) {
    TRY(expect_dtype(list, element->dtype));
    if (shape_compatible(&list->element_shape, &element->shape)) return NULL;
    return INVALID("an element of shape %s does not fit a list whose elements have shape %s",
                   SHAPE_TEXT(&element->shape), SHAPE_TEXT(&list->element_shape));
}

static gdbg_status *past_end(const struct variant *list, size_t index) {
    return INVALID("there is no element %zu in a list of %zu", index, list->elements.count);
}

static gdbg_status *list_input(const struct kernel_call *call, enum dtype dtype, const struct variant **out) {
    TRY(variant_input(call, 0, &list_type, out));
    return expect_dtype(*out, dtype);
}

struct list_params {
    enum dtype element_dtype;
    bool resize_if_index_out_of_bounds;
    int64_t num_elements;
    const struct shape *element_shape;
};

static gdbg_status *list_prepare(struct kernel_setup *setup) {
    struct list_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->element_dtype = attr_type(setup->node, "element_dtype");
    params->resize_if_index_out_of_bounds = attr_bool(setup->node, "resize_if_index_out_of_bounds");
    params->num_elements = attr_int(setup->node, "num_elements");
    params->element_shape = attr_shape(setup->node, "element_shape");
    return NULL;
}

// Outputs an empty list for the kernel to fill.
static gdbg_status *output_list(struct kernel_call *call, int shape_input, struct variant **out) {
    const struct list_params *params = call->params;
    AUTO(variant) list = variant_new(&list_type);
    TRY(ALLOCATED(list));
    list->dtype = params->element_dtype;
    TRY(read_element_shape(call, shape_input, &list->element_shape));
    TRY(variant_output(call, list));
    *out = list;
    return NULL;
}

static gdbg_status *empty_compute(struct kernel_call *call) {
    struct variant *list = NULL;
    TRY(output_list(call, 0, &list));
    TRY(kernel_expect_rank(call, 1, 0));
    return kernel_int(call, 1, &list->limit);
}

static gdbg_status *reserve_compute(struct kernel_call *call) {
    struct variant *list = NULL;
    size_t count = 0;
    TRY(output_list(call, 0, &list));
    TRY(element_number(call, 1, &count));
    return tensor_vector_resize(&list->elements, count);
}

// The rows of input 0 must fit the list even if there are none.
static gdbg_status *admit_rows(const struct kernel_call *call, struct variant *list, const struct shape *wanted) {
    TRY(kernel_expect_min_rank(call, 0, 1));
    struct shape row = element_shape_tail(&call->in[0]->shape);
    TRY(element_shape_merge(&row, wanted));
    return variant_admit(list, call->in[0]);
}

static gdbg_status *from_tensor_compute(struct kernel_call *call) {
    struct variant *list = NULL;
    TRY(output_list(call, 1, &list));
    TRY(admit_rows(call, list, &list->element_shape));
    return elements_unstack(call, 0, &list->elements);
}

static gdbg_status *expect_joinable(const struct shape *element_shape) {
    return element_shape->rank == 0 ? INVALID("the element shape is a scalar's, which has no axis to split or join")
                                    : NULL;
}

static gdbg_status *split_compute(struct kernel_call *call) {
    struct variant *list = NULL;
    TRY(output_list(call, 1, &list));
    TRY(expect_joinable(&list->element_shape));
    struct shape tail = element_shape_tail(&list->element_shape);
    TRY(admit_rows(call, list, &tail));
    return elements_split(call, 0, 2, &list->elements);
}

// Puts the rows of an input where the next input's indices say, growing the list to at least `length` and as far as
// they need.
static gdbg_status *scatter_rows(const struct kernel_call *call, int input, struct variant *list, size_t length) {
    SCOPED(tensor_vector) rows = {0};
    const int64_t *indices = NULL;
    size_t end = 0, count = call->in[input + 1]->count;
    TRY(elements_unstack(call, input, &rows));
    if (count != rows.count) return INVALID("there are %zu indices for %zu rows", count, rows.count);
    TRY(element_indices(call, input + 1, &indices, &end));
    TRY(tensor_vector_resize(&list->elements, MAX(end, length)));
    for (size_t i = 0; i < count; i++) tensor_replace(&list->elements.items[indices[i]], STEAL(rows.items[i]));
    return NULL;
}

static gdbg_status *scatter_compute(struct kernel_call *call) {
    struct variant *list = NULL;
    int64_t length = -1;
    if (call->in_count > 3) TRY(kernel_int(call, 3, &length));
    if (length < -1) return INVALID("num_elements must be -1 or more, but is %" PRId64, length);
    TRY(output_list(call, 2, &list));
    TRY(admit_rows(call, list, &list->element_shape));
    TRY(scatter_rows(call, 0, list, (size_t)MAX(length, 0)));
    if (length < 0 || list->elements.count == (size_t)length) return NULL;
    return INVALID("there is no element %zu in a list of %" PRId64, list->elements.count - 1, length);
}

static gdbg_status *scatter_into_compute(struct kernel_call *call) {
    const struct variant *old = NULL;
    struct variant *list = NULL;
    TRY(list_input(call, call->in[1]->dtype, &old));
    TRY(kernel_expect_rank(call, 2, 1));
    TRY(variant_output_copy(call, &list));
    TRY(variant_admit(list, call->in[1]));
    return scatter_rows(call, 1, list, list->elements.count);
}

static gdbg_status *length_compute(struct kernel_call *call) {
    const struct variant *list = NULL;
    TRY(variant_input(call, 0, &list_type, &list));
    return kernel_output_ints(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)list->elements.count});
}

static gdbg_status *element_shape_compute(struct kernel_call *call) {
    const struct variant *list = NULL;
    TRY(variant_input(call, 0, &list_type, &list));
    const struct shape *shape = &list->element_shape;
    if (shape->rank == SHAPE_UNKNOWN) return kernel_output_ints(call, 0, SCALAR_SHAPE, &(int64_t){SHAPE_UNKNOWN});
    return kernel_output_ints(call, 0, SHAPE(shape->rank), shape->dims);
}

static gdbg_status *resize_compute(struct kernel_call *call) {
    const struct variant *old = NULL;
    struct variant *list = NULL;
    size_t count = 0;
    TRY(variant_input(call, 0, &list_type, &old));
    TRY(element_number(call, 1, &count));
    TRY(variant_output_copy(call, &list));
    return tensor_vector_resize(&list->elements, count);
}

// Outputs the list with `element` at `index`, which may lie past its end.
static gdbg_status *output_with_element(struct kernel_call *call, size_t index, gdbg_tensor *element) {
    struct variant *list = NULL;
    TRY(variant_output_copy(call, &list));
    TRY(variant_admit(list, element));
    TRY(tensor_vector_resize(&list->elements, MAX(list->elements.count, index + 1)));
    tensor_replace(&list->elements.items[index], tensor_retain(element));
    return NULL;
}

static gdbg_status *push_compute(struct kernel_call *call) {
    const struct variant *list = NULL;
    TRY(variant_input(call, 0, &list_type, &list));
    TRY(expect_fit(list, call->in[1]));
    if (list->limit >= 0 && list->elements.count >= (size_t)list->limit)
        return INVALID("the list is full: its max_num_elements is %" PRId64, list->limit);
    return output_with_element(call, list->elements.count, call->in[1]);
}

static gdbg_status *set_compute(struct kernel_call *call) {
    const struct list_params *params = call->params;
    const struct variant *list = NULL;
    size_t index = 0;
    TRY(variant_input(call, 0, &list_type, &list));
    TRY(element_number(call, 1, &index));
    TRY(expect_fit(list, call->in[2]));
    if (index >= list->elements.count && !params->resize_if_index_out_of_bounds) return past_end(list, index);
    return output_with_element(call, index, call->in[2]);
}

static gdbg_status *pop_compute(struct kernel_call *call) {
    const struct variant *old = NULL;
    enum dtype dtype = call->out_ports[1].dtype;
    TRY(list_input(call, dtype, &old));
    if (old->elements.count == 0) return INVALID("the list is empty");
    kernel_forward(call, 1, old->elements.items[old->elements.count - 1]);
    if (!call->out[1]) {
        struct shape shape;
        TRY(merged_element_shape(call, 1, old, &shape));
        TRY(element_zeros(dtype, &shape, &call->out[1]));
    }
    struct variant *list = NULL;
    TRY(variant_output_copy(call, &list));
    return tensor_vector_resize(&list->elements, list->elements.count - 1);
}

static gdbg_status *get_compute(struct kernel_call *call) {
    const struct variant *list = NULL;
    size_t index = 0;
    TRY(list_input(call, call->out_ports[0].dtype, &list));
    TRY(element_number(call, 1, &index));
    if (index >= list->elements.count) return past_end(list, index);
    kernel_forward(call, 0, list->elements.items[index]);
    if (call->out[0]) return NULL;
    struct shape shape;
    TRY(merged_element_shape(call, 2, list, &shape));
    for (size_t i = 0, count = shape_is_known(&shape) ? 0 : list->elements.count; i < count; i++) {
        if (list->elements.items[i]) TRY(element_shape_merge(&shape, &list->elements.items[i]->shape));
    }
    return element_zeros(list->dtype, &shape, &call->out[0]);
}

static gdbg_status *stack_compute(struct kernel_call *call) {
    const struct list_params *params = call->params;
    const struct variant *list = NULL;
    struct shape shape;
    TRY(list_input(call, call->out_ports[0].dtype, &list));
    int64_t expected = params->num_elements;
    if (expected != -1 && expected != (int64_t)list->elements.count)
        return INVALID("num_elements is %" PRId64 ", but the list has %zu", expected, list->elements.count);
    TRY(merged_element_shape(call, 1, list, &shape));
    return elements_stack(call, list->elements.items, list->elements.count, shape);
}

static gdbg_status *gather_compute(struct kernel_call *call) {
    const struct variant *list = NULL;
    struct shape shape;
    const int64_t *indices = NULL;
    size_t end = 0, count = call->in[1]->count;
    TRY(list_input(call, call->out_ports[0].dtype, &list));
    TRY(merged_element_shape(call, 2, list, &shape));
    TRY(element_indices(call, 1, &indices, &end));
    if (end > list->elements.count) return past_end(list, end - 1);
    gdbg_tensor **chosen = NULL;
    TRY(SCRATCH(call, chosen, count));
    for (size_t i = 0; i < count; i++) chosen[i] = list->elements.items[indices[i]];
    return elements_stack(call, chosen, count, shape);
}

// The length that all elements with a value share, or SHAPE_UNKNOWN.
static int64_t common_length(const struct tensor_vector *elements) {
    int64_t length = SHAPE_UNKNOWN;
    for (size_t i = 0; i < elements->count; i++) {
        const gdbg_tensor *element = elements->items[i];
        if (!element || element->shape.rank == 0) continue;
        if (length != SHAPE_UNKNOWN && length != element->shape.dims[0]) return SHAPE_UNKNOWN;
        length = element->shape.dims[0];
    }
    return length;
}

// An element without a value has the length that leading_dims gives it, else the one that all others have.
static gdbg_status *concat_compute(struct kernel_call *call) {
    const struct list_params *params = call->params;
    const struct variant *list = NULL;
    TRY(list_input(call, call->out_ports[0].dtype, &list));
    struct shape shape = *params->element_shape;
    const int64_t *given = NULL;
    size_t given_count = 0;
    int64_t common = common_length(&list->elements), *lengths = NULL;
    if (call->in_count > 1) {
        TRY(merged_element_shape(call, 1, list, &shape));
        TRY(kernel_ints(call, 2, &given));
        given_count = call->in[2]->count;
        if (shape.rank > 0 && shape.dims[0] != SHAPE_UNKNOWN) common = shape.dims[0];
    }
    TRY(expect_joinable(&shape));
    TRY(SCRATCH(call, lengths, list->elements.count));
    for (size_t i = 0; i < list->elements.count; i++) lengths[i] = i < given_count ? given[i] : common;
    return elements_concat(call, list->elements.items, list->elements.count, element_shape_tail(&shape), lengths);
}

// Input 0 of the last two ops is a tensor of lists. This gives output 0 a copy of one of them, and `out` that copy.
static gdbg_status *output_batch_copy(struct kernel_call *call, size_t index, struct variant **out) {
    const struct list_params *params = call->params;
    const struct variant *list = NULL;
    TRY(variant_input_at(call, 0, index, &list_type, &list));
    TRY(expect_dtype(list, params->element_dtype));
    TRY(object_unshare(&variant_objects(call->out[0])[index]));
    *out = (struct variant *)variant_objects(call->out[0])[index];
    return NULL;
}

static gdbg_status *push_batch_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) rows = {0};
    TRY(elements_unstack(call, 1, &rows));
    TRY(kernel_expect_shape(call, 0, SHAPE((int64_t)rows.count)));
    TRY(kernel_output_from(call, 0, &call->in[0]->shape, call->in[0]->data));
    for (size_t i = 0; i < rows.count; i++) {
        struct variant *list = NULL;
        TRY(output_batch_copy(call, i, &list));
        TRY(expect_fit(list, rows.items[i]));
        TRY(variant_admit(list, rows.items[i]));
        TRY(tensor_vector_extend(&list->elements, &rows.items[i], 1));
    }
    return NULL;
}

static gdbg_status *concat_lists_compute(struct kernel_call *call) {
    TRY(kernel_expect_same_shape(call, 0, 1));
    TRY(kernel_output_from(call, 0, &call->in[0]->shape, call->in[0]->data));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        struct variant *list = NULL;
        const struct variant *more = NULL;
        TRY(output_batch_copy(call, i, &list));
        TRY(variant_input_at(call, 1, i, &list_type, &more));
        TRY(expect_dtype(more, list->dtype));
        if (!shape_equal(&list->element_shape, &more->element_shape)) {
            return INVALID("cannot join lists whose elements have shapes %s and %s", SHAPE_TEXT(&list->element_shape),
                           SHAPE_TEXT(&more->element_shape));
        }
        list->depth = MAX(list->depth, more->depth);
        TRY(tensor_vector_extend(&list->elements, more->elements.items, more->elements.count));
    }
    return NULL;
}

const struct kernel_def list_kernels[] = {
    {"EmptyTensorList", DT_ANY, empty_compute, list_prepare, DEVICE_PASSES_ON},
    {"TensorListReserve", DT_ANY, reserve_compute, list_prepare, DEVICE_PASSES_ON},
    {"TensorListFromTensor", DT_ANY, from_tensor_compute, list_prepare, DEVICE_PASSES_ON},
    {"TensorListSplit", DT_ANY, split_compute, list_prepare},
    {"TensorListScatter", DT_ANY, scatter_compute, list_prepare},
    {"TensorListScatterV2", DT_ANY, scatter_compute, list_prepare},
    {"TensorListScatterIntoExistingList", DT_ANY, scatter_into_compute},
    {"TensorListLength", DT_ANY, length_compute, DEVICE_PASSES_ON},
    {"TensorListElementShape", DT_ANY, element_shape_compute},
    {"TensorListResize", DT_ANY, resize_compute},
    {"TensorListPushBack", DT_ANY, push_compute, DEVICE_PASSES_ON},
    {"TensorListSetItem", DT_ANY, set_compute, list_prepare, DEVICE_PASSES_ON},
    {"TensorListPopBack", DT_ANY, pop_compute, DEVICE_PASSES_ON},
    {"TensorListGetItem", DT_ANY, get_compute, DEVICE_PASSES_ON},
    {"TensorListStack", DT_ANY, stack_compute, list_prepare, DEVICE_MOVES},
    {"TensorListGather", DT_ANY, gather_compute, DEVICE_MOVES},
    {"TensorListConcat", DT_ANY, concat_compute, list_prepare},
    {"TensorListConcatV2", DT_ANY, concat_compute, list_prepare},
    {"TensorListPushBackBatch", DT_ANY, push_batch_compute, list_prepare},
    {"TensorListConcatLists", DT_ANY, concat_lists_compute, list_prepare},
    {0},
};
