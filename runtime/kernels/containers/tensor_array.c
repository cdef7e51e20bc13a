// TensorArrays: the arrays of v1 loops, whose elements are each written once and by default read once. The gradient of
// one is another array, which adds up what is written to it.
#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/containers/handle.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"

#include <inttypes.h>

struct cell {
    gdbg_tensor *value; // NULL in a written cell stands for zeros, or was cleared by a read
    struct shape shape; // of a written cell; it outlasts the value, for the gradient's sake
    bool written, read;
};

struct array_traits {
    enum dtype dtype;
    struct shape element_shape;
    bool grows, clears, learns_shape, is_gradient, has_sums, closed;
    int64_t filled; // how many cells one op wrote all at once, or -1; the gradient of that op reads as many
};

struct tensor_array {
    struct object object;
    struct array_traits traits;
    VEC(struct cell) cells;
};

static gdbg_status *array_copy(struct object *to, const struct object *from) {
    struct tensor_array *copy = (struct tensor_array *)to;
    const struct tensor_array *array = (const struct tensor_array *)from;
    copy->traits = array->traits;
    for (size_t i = 0; i < array->cells.count; i++) {
        TRY(VEC_PUSH(&copy->cells, array->cells.items[i]));
        tensor_retain(array->cells.items[i].value);
    }
    return NULL;
}

static void array_destroy(struct object *object) {
    struct tensor_array *array = (struct tensor_array *)object;
    while (array->cells.count) tensor_release(array->cells.items[--array->cells.count].value);
    free(STEAL(array->cells.items));
    array->cells.capacity = 0;
}

static void array_describe(const struct object *object, struct text *out) {
    const struct tensor_array *array = (const struct tensor_array *)object;
    size_t held = 0;
    for (size_t i = 0; i < array->cells.count; i++) held += array->cells.items[i].value != NULL;
    text_printf(out, "%zu of %zu elements of %s %s%s", held, array->cells.count, dtype_name(array->traits.dtype),
                SHAPE_TEXT(&array->traits.element_shape), array->traits.closed ? ", closed" : "");
}

static size_t array_weigh_news(const struct object *object, const struct object *earlier) {
    const struct tensor_array *array = (const struct tensor_array *)object, *before = (const void *)earlier;
    size_t bytes = array->cells.capacity * sizeof(struct cell);
    for (size_t i = 0; i < array->cells.count; i++) {
        bytes += tensor_weight(array->cells.items[i].value,
                               before && i < before->cells.count ? before->cells.items[i].value : NULL);
    }
    return bytes;
}

static const struct object_type array_type = {"TensorArray",  sizeof(struct tensor_array),   array_copy, array_destroy,
                                              array_describe, .weigh_news = array_weigh_news};

static void array_release(struct tensor_array *array) { object_release((struct object *)array); }
DEFINE_AUTO(tensor_array, array_release)

static gdbg_status *array_grow(struct tensor_array *array, size_t count) {
    if (count <= array->cells.count) return NULL;
    TRY(VEC_RESERVE(&array->cells, count - array->cells.count));
    while (array->cells.count < count) array->cells.items[array->cells.count++] = (struct cell){0};
    return NULL;
}

static gdbg_status *past_end(const struct tensor_array *array, const char *verb, size_t index) {
    return INVALID("cannot %s element %zu of a TensorArray of size %zu", verb, index, array->cells.count);
}

static gdbg_status *array_add(struct thread_pool *pool, struct tensor_array *array, size_t index, gdbg_tensor *value) {
    struct cell *cell = &array->cells.items[index];
    if (!array->traits.is_gradient) return INVALID("element %zu of the TensorArray has been written already", index);
    if (!shape_equal(&cell->shape, &value->shape)) {
        return INVALID("element %zu of the TensorArray has shape %s, but its gradient has %s", index,
                       SHAPE_TEXT(&cell->shape), SHAPE_TEXT(&value->shape));
    }
    if (!cell->value || value->count == 0) {
        tensor_replace(&cell->value, tensor_retain(value));
        return NULL;
    }
    TRY(element_add(pool, &cell->value, value));
    array->traits.has_sums = true;
    return NULL;
}

static gdbg_status *array_write(struct thread_pool *pool, struct tensor_array *array, size_t index,
                                gdbg_tensor *value) {
    struct array_traits *traits = &array->traits;
    if (index >= array->cells.count && !traits->grows) return past_end(array, "write", index);
    if (!shape_compatible(&traits->element_shape, &value->shape)) {
        return INVALID("cannot write shape %s to element %zu of a TensorArray whose elements have shape %s",
                       SHAPE_TEXT(&value->shape), index, SHAPE_TEXT(&traits->element_shape));
    }
    TRY(array_grow(array, index + 1));
    struct cell *cell = &array->cells.items[index];
    if (cell->read) return INVALID("cannot write element %zu of the TensorArray, which has been read already", index);
    if (cell->written) return array_add(pool, array, index, value);
    *cell = (struct cell){tensor_retain(value), value->shape, .written = true};
    if (traits->learns_shape) traits->element_shape = value->shape;
    return NULL;
}

static gdbg_status *array_read(struct tensor_array *array, size_t index, gdbg_tensor **out) {
    const struct array_traits *traits = &array->traits;
    if (index >= array->cells.count) {
        return traits->is_gradient ? element_zeros(traits->dtype, &traits->element_shape, out)
                                   : past_end(array, "read", index);
    }
    struct cell *cell = &array->cells.items[index];
    if (cell->read && traits->clears)
        return INVALID("element %zu of the TensorArray has been read already, and clear_after_read is set", index);
    if (!cell->value) {
        if (!cell->written) cell->shape = traits->element_shape;
        TRY(status_prefix(element_zeros(traits->dtype, &cell->shape, &cell->value),
                          "element %zu of the TensorArray was never written", index));
    }
    cell->written = cell->read = true;
    *out = traits->clears ? STEAL(cell->value) : tensor_retain(cell->value);
    return NULL;
}

// The open array that input 0 refers to, which must hold `dtype` unless that is DT_ANY.
static gdbg_status *edit_array(struct kernel_call *call, enum dtype dtype, resource_id *id, struct tensor_array **out) {
    TRY(handle_input(call, id));
    TRY(store_edit(call->locals, *id, &array_type, out));
    const struct array_traits *traits = &(*out)->traits;
    if (traits->closed) return INVALID("the TensorArray is closed");
    if (dtype == DT_ANY || dtype == traits->dtype) return NULL;
    return INVALID("the TensorArray holds %s, not %s", dtype_name(traits->dtype), dtype_name(dtype));
}

// An op on many elements may fail at any of them, so it works on a copy, which `commit` puts in the array's place.
static gdbg_status *draft_array(struct kernel_call *call, enum dtype dtype, resource_id *id,
                                struct tensor_array **out) {
    struct tensor_array *array = NULL;
    TRY(edit_array(call, dtype, id, &array));
    AUTO(object) draft = object_retain(&array->object);
    TRY(object_unshare(&draft));
    *out = (struct tensor_array *)STEAL(draft);
    return NULL;
}

static void commit(struct kernel_call *call, resource_id id, struct tensor_array *draft) {
    store_put(call->locals, id, object_retain(&draft->object));
}

static gdbg_status *new_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct array_traits *traits = NULL;
    TRY(KERNEL_PARAMS(setup, traits));
    *traits = (struct array_traits){
        .dtype = attr_type(node, "dtype"),
        .element_shape = *attr_shape(node, "element_shape"),
        .grows = attr_bool(node, "dynamic_size"),
        .clears = attr_bool(node, "clear_after_read"),
        .learns_shape = attr_bool(node, "identical_element_shapes"),
        .filled = -1,
    };
    return NULL;
}

static gdbg_status *new_compute(struct kernel_call *call) {
    size_t size = 0;
    TRY(element_number(call, 0, &size));
    AUTO(tensor_array) array = object_new(&array_type);
    TRY(ALLOCATED(array));
    array->traits = *(const struct array_traits *)call->params;
    TRY(array_grow(array, size));
    if (call->out_count > 1) TRY(kernel_output_zeros(call, 1, SCALAR_SHAPE));
    return handle_output_new(call, &array->object);
}

static gdbg_status *prefixed_shape(const struct shape *prefix, const struct shape *shape, struct shape *out) {
    *out = shape->rank == SHAPE_UNKNOWN ? *shape : *prefix;
    return shape_append_span(out, shape, 0, shape->rank);
}

// The gradient starts as zeros, in the shapes of what the array has been given.
static gdbg_status *put_gradient(struct kernel_call *call, const struct tensor_array *array, resource_id id) {
    struct shape prefix = {0};
    size_t unused = 0;
    if (call->in_count > 2) TRY(kernel_shape(call, 2, &prefix));
    TRY(shape_count(&prefix, &unused));
    AUTO(tensor_array) gradient = object_new(&array_type);
    TRY(ALLOCATED(gradient));
    gradient->traits =
        (struct array_traits){array->traits.dtype, .clears = true, .is_gradient = true, .filled = array->traits.filled};
    TRY(prefixed_shape(&prefix, &array->traits.element_shape, &gradient->traits.element_shape));
    TRY(array_grow(gradient, array->cells.count));
    for (size_t i = 0; i < array->cells.count; i++) {
        struct cell *cell = &gradient->cells.items[i];
        cell->written = array->cells.items[i].written;
        if (cell->written) TRY(prefixed_shape(&prefix, &array->cells.items[i].shape, &cell->shape));
    }
    commit(call, id, gradient);
    return NULL;
}

struct gradient_params {
    struct bytes source;
};

static gdbg_status *gradient_prepare(struct kernel_setup *setup) {
    struct gradient_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->source = attr_string(setup->node, "source");
    return NULL;
}

// Each `source`, which names one differentiation of the graph, has a gradient of its own.
static gdbg_status *gradient_compute(struct kernel_call *call) {
    const struct gradient_params *params = call->params;
    resource_id id = 0, gradient = 0;
    struct tensor_array *array = NULL;
    TRY(edit_array(call, DT_ANY, &id, &array));
    if (array->traits.has_sums) return INVALID("a TensorArray that has added up several writes has no gradient");
    SCOPED(text) key = {0};
    text_printf(&key, "gradient of %" PRId64 " for %s", id, params->source.data);
    TRY(text_status(&key));
    TRY(store_slot(call->locals, text_bytes(&key), call->node, &gradient));
    TRY(handle_output(call, &array_type, gradient));
    if (call->out_count > 1) kernel_forward(call, 1, call->in[1]);
    if (!store_peek(call->locals, gradient)) TRY(put_gradient(call, array, gradient));
    array->traits.grows = false;
    return NULL;
}

static gdbg_status *write_compute(struct kernel_call *call) {
    resource_id id = 0;
    struct tensor_array *array = NULL;
    size_t index = 0;
    TRY(element_number(call, 1, &index));
    TRY(edit_array(call, call->in[2]->dtype, &id, &array));
    kernel_forward(call, 0, call->in[3]);
    return array_write(call->pool, array, index, call->in[2]);
}

static gdbg_status *read_compute(struct kernel_call *call) {
    resource_id id = 0;
    struct tensor_array *array = NULL;
    size_t index = 0;
    TRY(element_number(call, 1, &index));
    TRY(edit_array(call, call->out_ports[0].dtype, &id, &array));
    return array_read(array, index, &call->out[0]);
}

static gdbg_status *read_indices(const struct kernel_call *call, const int64_t **out) {
    size_t end = 0;
    TRY(kernel_expect_rank(call, 1, 1));
    return element_indices(call, 1, out, &end);
}

// Without `indices`, the values must be all of the array.
static gdbg_status *write_many(struct kernel_call *call, enum dtype dtype, const struct tensor_vector *values,
                               const int64_t *indices) {
    resource_id id = 0;
    AUTO(tensor_array) array = NULL;
    TRY(draft_array(call, dtype, &id, &array));
    if (!indices && values->count < array->cells.count)
        return INVALID("%zu values cannot fill a TensorArray of size %zu", values->count, array->cells.count);
    for (size_t i = 0; i < values->count; i++)
        TRY(array_write(call->pool, array, indices ? (size_t)indices[i] : i, values->items[i]));
    if (!indices && !array->traits.is_gradient) array->traits.filled = (int64_t)values->count;
    kernel_forward(call, 0, call->in[call->in_count - 1]);
    commit(call, id, array);
    return NULL;
}

static gdbg_status *scatter_compute(struct kernel_call *call) {
    const int64_t *indices = NULL;
    SCOPED(tensor_vector) values = {0};
    TRY(read_indices(call, &indices));
    TRY(elements_unstack(call, 2, &values));
    TRY(kernel_expect_shape(call, 1, SHAPE((int64_t)values.count)));
    return write_many(call, call->in[2]->dtype, &values, indices);
}

static gdbg_status *unpack_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) values = {0};
    TRY(elements_unstack(call, 1, &values));
    return write_many(call, call->in[1]->dtype, &values, NULL);
}

static gdbg_status *split_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) values = {0};
    TRY(elements_split(call, 1, 2, &values));
    return write_many(call, call->in[1]->dtype, &values, NULL);
}

enum { READ_GATHER, READ_PACK, READ_CONCAT };

static gdbg_status *read_values(const struct kernel_call *call, struct tensor_array *array, struct tensor_vector *out) {
    const struct array_traits *traits = &array->traits;
    const int64_t *indices = NULL;
    size_t count = traits->is_gradient && traits->filled >= 0 ? (size_t)traits->filled : array->cells.count;
    if (call->def->variant == READ_GATHER) {
        TRY(read_indices(call, &indices));
        count = call->in[1]->count;
    }
    TRY(tensor_vector_resize(out, count));
    for (size_t i = 0; i < count; i++) TRY(array_read(array, indices ? (size_t)indices[i] : i, &out->items[i]));
    return NULL;
}

struct read_many_params {
    const struct shape *element_shape;
};

static gdbg_status *read_many_prepare(struct kernel_setup *setup) {
    struct read_many_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->element_shape =
        attr_shape(setup->node, setup->def->variant == READ_CONCAT ? "element_shape_except0" : "element_shape");
    return NULL;
}

static gdbg_status *read_many_compute(struct kernel_call *call) {
    const struct read_many_params *params = call->params;
    bool concat = call->def->variant == READ_CONCAT;
    const struct shape *shape = params->element_shape;
    resource_id id = 0;
    AUTO(tensor_array) array = NULL;
    SCOPED(tensor_vector) values = {0};
    TRY(draft_array(call, call->out_ports[0].dtype, &id, &array));
    if (!concat) TRY(element_shape_merge(&array->traits.element_shape, shape));
    TRY(read_values(call, array, &values));
    if (values.count == 0 && !shape_is_known(shape)) {
        return status_new(GDBG_UNIMPLEMENTED, "joining no elements needs their shape, but the node has only %s",
                          SHAPE_TEXT(shape));
    }
    TRY(concat ? elements_concat(call, values.items, values.count, *shape, NULL)
               : elements_stack(call, values.items, values.count, *shape));
    TRY(tensor_seal(call->out[0])); // its strings are borrowed from values that may end here
    commit(call, id, array);
    return NULL;
}

static gdbg_status *size_compute(struct kernel_call *call) {
    resource_id id = 0;
    struct tensor_array *array = NULL;
    TRY(edit_array(call, DT_ANY, &id, &array));
    return kernel_output_ints(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)array->cells.count});
}

static gdbg_status *close_compute(struct kernel_call *call) {
    resource_id id = 0;
    struct tensor_array *array = NULL;
    TRY(handle_input(call, &id));
    TRY(store_edit(call->locals, id, &array_type, &array));
    array_destroy(&array->object);
    array->traits.closed = true;
    return NULL;
}

// The handles of the first two versions are strings, which keeps them on the CPU.
// clang-format off
#define EVERY_VERSION(op, on_device, ...) \
    {op, DT_ANY, __VA_ARGS__}, {op "V2", DT_ANY, __VA_ARGS__}, {op "V3", DT_ANY, __VA_ARGS__, on_device}
// clang-format on

const struct kernel_def tensor_array_kernels[] = {
    EVERY_VERSION("TensorArray", DEVICE_PASSES_ON, new_compute, new_prepare),
    EVERY_VERSION("TensorArrayGrad", DEVICE_PASSES_ON, gradient_compute, gradient_prepare),
    {"TensorArrayGradWithShape", DT_ANY, gradient_compute, gradient_prepare},
    EVERY_VERSION("TensorArrayWrite", DEVICE_PASSES_ON, write_compute),
    EVERY_VERSION("TensorArrayRead", DEVICE_PASSES_ON, read_compute),
    EVERY_VERSION("TensorArrayScatter", DEVICE_PASSES_ON, scatter_compute),
    {"TensorArrayUnpack", DT_ANY, unpack_compute},
    EVERY_VERSION("TensorArraySplit", DEVICE_PASSES_ON, split_compute),
    EVERY_VERSION("TensorArrayGather", DEVICE_MOVES, read_many_compute, read_many_prepare, .variant = READ_GATHER),
    {"TensorArrayPack", DT_ANY, read_many_compute, read_many_prepare, .variant = READ_PACK},
    EVERY_VERSION("TensorArrayConcat", DEVICE_MOVES, read_many_compute, read_many_prepare, .variant = READ_CONCAT),
    EVERY_VERSION("TensorArraySize", DEVICE_PASSES_ON, size_compute),
    EVERY_VERSION("TensorArrayClose", DEVICE_PASSES_ON, close_compute),
    {0},
};
