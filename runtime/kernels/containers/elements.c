#include "runtime/kernels/containers/elements.h"

#include "runtime/kernels/combine.h"
#include "runtime/kernels/move.h"

#include <inttypes.h>

gdbg_status *tensor_vector_resize(struct tensor_vector *vector, size_t count) {
    if (count > vector->count) TRY(VEC_RESERVE(vector, count - vector->count));
    while (vector->count < count) vector->items[vector->count++] = NULL;
    while (vector->count > count) tensor_release(vector->items[--vector->count]);
    return NULL;
}

gdbg_status *tensor_vector_extend(struct tensor_vector *vector, gdbg_tensor *const *items, size_t count) {
    TRY(VEC_RESERVE(vector, count));
    for (size_t i = 0; i < count; i++) vector->items[vector->count++] = tensor_retain(items[i]);
    return NULL;
}

size_t tensor_vector_weight(const struct tensor_vector *vector, const struct tensor_vector *earlier) {
    size_t bytes = vector->capacity * sizeof(gdbg_tensor *);
    for (size_t i = 0; i < vector->count; i++)
        bytes += tensor_weight(vector->items[i], earlier && i < earlier->count ? earlier->items[i] : NULL);
    return bytes;
}

void tensor_vector_free(struct tensor_vector *vector) {
    for (size_t i = 0; i < vector->count; i++) tensor_release(vector->items[i]);
    free(vector->items);
    *vector = (struct tensor_vector){0};
}

gdbg_status *element_shape_merge(struct shape *shape, const struct shape *other) {
    if (!shape_compatible(shape, other))
        return INVALID("elements cannot have both shape %s and shape %s", SHAPE_TEXT(shape), SHAPE_TEXT(other));
    if (shape->rank == SHAPE_UNKNOWN) *shape = *other;
    for (int i = 0; i < other->rank; i++) shape->dims[i] = MAX(shape->dims[i], other->dims[i]);
    return NULL;
}

struct shape element_shape_tail(const struct shape *shape) {
    struct shape tail = {.rank = MAX(shape->rank - 1, SHAPE_UNKNOWN)};
    for (int i = 0; i < tail.rank; i++) tail.dims[i] = shape->dims[i + 1];
    return tail;
}

static gdbg_status *expect_known(const struct shape *shape) {
    if (shape_is_known(shape)) return NULL;
    return INVALID("no value is there to tell the shape, and the element shape %s is not fully known",
                   SHAPE_TEXT(shape));
}

gdbg_status *element_zeros(enum dtype dtype, const struct shape *shape, gdbg_tensor **out) {
    if (dtype == DT_RESOURCE) return INVALID("a resource has no zero");
    TRY(expect_known(shape));
    AUTO(gdbg_tensor) zeros = NULL;
    TRY(tensor_zeros(dtype, shape, &zeros));
    TRY(tensor_seal(zeros));
    *out = STEAL(zeros);
    return NULL;
}

gdbg_status *element_add(struct thread_pool *pool, gdbg_tensor **sum, const gdbg_tensor *addend) {
    if ((*sum)->dtype != addend->dtype || !shape_equal(&(*sum)->shape, &addend->shape)) {
        return INVALID("cannot add %s %s to %s %s", dtype_name(addend->dtype), SHAPE_TEXT(&addend->shape),
                       dtype_name((*sum)->dtype), SHAPE_TEXT(&(*sum)->shape));
    }
    TRY(combine_check(COMBINE_ADD, addend->dtype));
    TRY(tensor_fetch(addend));
    TRY(tensor_unshare(sum));
    combine_tensors(pool, COMBINE_ADD, *sum, addend);
    return NULL;
}

gdbg_status *elements_unstack(const struct kernel_call *call, int input, struct tensor_vector *out) {
    gdbg_tensor *whole = call->in[input];
    TRY(kernel_expect_min_rank(call, input, 1));
    struct shape shape = element_shape_tail(&whole->shape);
    size_t size = shape_span(&shape, 0, shape.rank) * dtype_size(whole->dtype);
    TRY(tensor_vector_resize(out, (size_t)whole->shape.dims[0]));
    for (size_t i = 0; i < out->count; i++) TRY(tensor_view(whole, whole->dtype, &shape, i * size, &out->items[i]));
    return NULL;
}

gdbg_status *elements_split(const struct kernel_call *call, int input, int lengths, struct tensor_vector *out) {
    gdbg_tensor *whole = call->in[input];
    const int64_t *length = NULL;
    TRY(kernel_expect_min_rank(call, input, 1));
    TRY(kernel_expect_rank(call, lengths, 1));
    TRY(kernel_ints(call, lengths, &length));
    TRY(tensor_vector_resize(out, call->in[lengths]->count));
    struct shape shape = whole->shape;
    size_t row_size = shape_span(&shape, 1, shape.rank) * dtype_size(whole->dtype);
    int64_t rows = shape.dims[0], used = 0;
    for (size_t i = 0; i < out->count; used += length[i++]) {
        if (length[i] < 0 || length[i] > rows - used) {
            return INVALID("lengths[%zu] is %" PRId64 ", with %" PRId64 " of %" PRId64 " rows left", i, length[i],
                           rows - used, rows);
        }
        shape.dims[0] = length[i];
        TRY(tensor_view(whole, whole->dtype, &shape, (size_t)used * row_size, &out->items[i]));
    }
    return used == rows ? NULL
                        : INVALID("the lengths add up to %" PRId64 ", but there are %" PRId64 " rows", used, rows);
}

struct join {
    gdbg_tensor *const *items;
    char *to;
    size_t *offsets; // in bytes, with one more for the end
};

static void join_tile(void *context, struct tile tile) {
    const struct join *join = context;
    for (size_t i = tile.begin; i < tile.end; i++) {
        size_t size = join->offsets[i + 1] - join->offsets[i];
        if (join->items[i])
            memory_copy(join->to + join->offsets[i], join->items[i]->data, size);
        else
            memory_clear(join->to + join->offsets[i], size);
    }
}

static gdbg_status *join_on_device(const struct kernel_call *call, const struct join *join, size_t count) {
    gdbg_tensor *out = call->out[0];
    for (size_t i = 0, size = dtype_size(out->dtype); i < count; i++) {
        size_t at = join->offsets[i] / size, length = join->offsets[i + 1] / size - at;
        TRY(join->items[i] ? move_runs(call, out, at, (struct place){join->items[i]}, (struct strided_axis){1}, length)
                           : transfer_fill(call->device, out, at, length, NULL));
    }
    return NULL;
}

// Outputs `rows` rows of shape `tail`, of which element i has lengths[i], or one if there are no lengths.
static gdbg_status *output_joined(struct kernel_call *call, gdbg_tensor *const *items, size_t count, int64_t rows,
                                  const struct shape *tail, const int64_t *lengths) {
    struct shape shape = *SHAPE(rows);
    TRY(expect_known(tail));
    TRY(shape_append_span(&shape, tail, 0, tail->rank));
    TRY(kernel_output(call, 0, &shape));
    struct join join = {items, call->out[0]->data};
    TRY(SCRATCH(call, join.offsets, count + 1));
    size_t row_size = shape_span(tail, 0, tail->rank) * dtype_size(call->out[0]->dtype);
    join.offsets[0] = 0;
    for (size_t i = 0; i < count; i++)
        join.offsets[i + 1] = join.offsets[i] + (lengths ? (size_t)lengths[i] : 1) * row_size;
    if (call->device) return join_on_device(call, &join, count);
    for (size_t i = 0; i < count; i++) {
        if (items[i]) TRY(tensor_fetch(items[i]));
    }
    parallel_for(call->pool, count, parallel_grain(call->out[0]->count / MAX(count, 1) + 8), join_tile, &join);
    return NULL;
}

gdbg_status *elements_stack(struct kernel_call *call, gdbg_tensor *const *items, size_t count, struct shape shape) {
    for (size_t i = 0; i < count; i++) {
        if (items[i]) TRY(status_prefix(element_shape_merge(&shape, &items[i]->shape), "element %zu", i));
    }
    return output_joined(call, items, count, (int64_t)count, &shape, NULL);
}

gdbg_status *elements_concat(struct kernel_call *call, gdbg_tensor *const *items, size_t count, struct shape tail,
                             const int64_t *unset_lengths) {
    TRY(kernel_output(call, 1, SHAPE((int64_t)count)));
    int64_t *lengths = call->out[1]->data, rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i]) {
            if (items[i]->shape.rank == 0) return INVALID("element %zu is a scalar, which has no axis to join", i);
            struct shape own = element_shape_tail(&items[i]->shape);
            TRY(status_prefix(element_shape_merge(&tail, &own), "past the first axis of element %zu", i));
        }
        lengths[i] = items[i] ? items[i]->shape.dims[0] : unset_lengths[i];
        if (lengths[i] < 0) return INVALID("element %zu has no value, and nothing gives its length", i);
        if (__builtin_add_overflow(rows, lengths[i], &rows)) return INVALID("the lengths add up to too much");
    }
    return output_joined(call, items, count, rows, &tail, lengths);
}

gdbg_status *element_number(const struct kernel_call *call, int input, size_t *out) {
    int64_t number = 0;
    TRY(kernel_expect_rank(call, input, 0));
    TRY(kernel_int(call, input, &number));
    if (number < 0) return INVALID("%s must not be negative, but is %" PRId64, kernel_input_name(call, input), number);
    *out = (size_t)number;
    return NULL;
}

gdbg_status *element_indices(const struct kernel_call *call, int input, const int64_t **out, size_t *end) {
    TRY(kernel_ints(call, input, out));
    *end = 0;
    for (size_t i = 0; i < call->in[input]->count; i++) {
        if ((*out)[i] < 0) return INVALID("indices[%zu] must not be negative, but is %" PRId64, i, (*out)[i]);
        *end = MAX(*end, (size_t)(*out)[i] + 1);
    }
    return NULL;
}
