#include "runtime/kernels/onnx/recurrent_attention/heads.h"

#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "runtime/tensor/transfer.h"

#include <inttypes.h>

static struct heads dense_heads(void *data, enum dtype dtype, const struct shape *shape) {
    size_t count = (size_t)shape->dims[1], length = (size_t)shape->dims[2], size = (size_t)shape->dims[3];
    return (struct heads){data,          dtype, (size_t)shape->dims[0], count, length, size, count * length * size,
                          length * size, size};
}

struct heads heads_at(const gdbg_tensor *tensor, size_t first, const struct shape *shape) {
    struct heads heads = dense_heads(tensor->data ? tensor_element(tensor, first) : NULL, tensor->dtype, shape);
    heads.tensor = tensor;
    heads.first = first;
    return heads;
}

struct heads heads_in_planes(const gdbg_tensor *tensor) {
    return heads_at(tensor, 0, &tensor->shape);
}

struct heads heads_in_rows(const gdbg_tensor *tensor, size_t column, size_t count, size_t size) {
    size_t length = (size_t)tensor->shape.dims[1], width = shape_span(&tensor->shape, 2, tensor->shape.rank);
    struct heads heads = heads_at(tensor, tensor->count ? column : 0,
                                  SHAPE(tensor->shape.dims[0], (int64_t)count, (int64_t)length, (int64_t)size));
    heads.batch_step = length * width;
    heads.head_step = size;
    heads.position_step = width;
    return heads;
}

static struct shape planes_shape(const struct heads *heads, size_t length, size_t size) {
    return *SHAPE((int64_t)heads->batch, (int64_t)heads->count, (int64_t)length, (int64_t)size);
}

gdbg_status *heads_of_input(const struct kernel_call *call, int position, const char *count_attr, struct heads *out) {
    const gdbg_tensor *input = onnx_input(call, position);
    const struct shape *shape = &input->shape;
    const char *name = argument_name(call, position);
    if (shape->rank == 4) {
        *out = heads_in_planes(input);
        return NULL;
    }
    if (shape->rank != 3) return INVALID("%s must have rank 3 or 4, but has shape %s", name, SHAPE_TEXT(shape));
    int64_t count = attr_int(call->node, count_attr);
    if (count <= 0) return INVALID("%s has rank 3, so %s must be given, and at least 1", name, count_attr);
    if (shape->dims[2] % count != 0 || count > INT32_MAX) {
        return INVALID("%s has shape %s, whose last axis cannot be shared among %s=%" PRId64, name, SHAPE_TEXT(shape),
                       count_attr, count);
    }
    *out = heads_in_rows(input, 0, (size_t)count, (size_t)(shape->dims[2] / count));
    return NULL;
}

gdbg_status *heads_output(struct kernel_call *call, int rank, const struct heads *like, size_t size,
                          struct heads *out) {
    struct shape shape = planes_shape(like, like->length, size);
    size_t count = 0;
    TRY(shape_count(&shape, &count));
    if (rank == 3) shape = *SHAPE(shape.dims[0], shape.dims[2], shape.dims[1] * shape.dims[3]);
    TRY(kernel_output(call, 0, &shape));
    *out = rank == 3 ? heads_in_rows(call->out[0], 0, like->count, size) : heads_in_planes(call->out[0]);
    return NULL;
}

gdbg_status *heads_copy(const struct core_env *env, const struct heads *to, size_t position, const struct heads *from) {
    if (!from->batch || !from->count || !from->length || !from->size) return NULL;
    struct strided_box box = {4,
                              {{(int64_t)from->batch, (int64_t)to->batch_step, (int64_t)from->batch_step},
                               {(int64_t)from->count, (int64_t)to->head_step, (int64_t)from->head_step},
                               {(int64_t)from->length, (int64_t)to->position_step, (int64_t)from->position_step},
                               {(int64_t)from->size, 1, 1}}};
    if (env->device)
        return transfer_box(env->device, (gdbg_tensor *)to->tensor, to->first + position * to->position_step,
                            from->tensor, from->first, &box);
    strided_copy(env->pool, heads_vector(to, 0, 0, position), from->data, dtype_size(to->dtype), &box);
    return NULL;
}

static gdbg_status *scratch_planes(struct kernel_call *call, enum dtype dtype, const struct shape *shape,
                                   struct heads *out) {
    size_t count = 0;
    TRY(shape_count(shape, &count));
    *out = dense_heads(arena_alloc(call->scratch, count, dtype_size(dtype)), dtype, shape);
    return ALLOCATED(out->data);
}

gdbg_status *heads_unshare(struct kernel_call *call, enum dtype dtype, struct heads *heads) {
    struct shape shape = planes_shape(heads, heads->length, heads->size);
    struct heads copy;
    TRY(scratch_planes(call, heads->dtype, &shape, &copy));
    TRY(heads_copy(CORE_ENV(call), &copy, 0, heads));
    *heads = copy;
    if (dtype == copy.dtype) return NULL;
    TRY(scratch_planes(call, dtype, &shape, heads));
    convert_elements(heads->data, dtype, copy.data, copy.dtype, copy.batch * copy.batch_step);
    return NULL;
}

gdbg_status *heads_extend_cache(struct kernel_call *call, int past, int present, struct heads *heads) {
    const gdbg_tensor *earlier = onnx_input(call, past);
    if (!earlier && !onnx_wants(call, present)) return NULL;
    TRY(argument_expect_rank(call, past, 4));
    struct heads cached = earlier ? heads_in_planes(earlier) : (struct heads){0}, joined;
    struct shape shape = planes_shape(heads, cached.length, heads->size);
    TRY(argument_expect_shape(call, past, &shape));
    shape.dims[2] += (int64_t)heads->length;
    gdbg_tensor *output = NULL;
    TRY(onnx_output(call, present, &shape, &output));
    if (output)
        joined = heads_in_planes(output);
    else
        TRY(scratch_planes(call, heads->dtype, &shape, &joined));
    TRY(heads_copy(CORE_ENV(call), &joined, 0, &cached));
    TRY(heads_copy(CORE_ENV(call), &joined, cached.length, heads));
    *heads = joined;
    return NULL;
}

static gdbg_status *expect_alike(const char *what, const char *first, size_t its, const char *second, size_t other) {
    return its == other ? NULL
                        : INVALID("the %s is %zu for the %s, but %zu for the %s", what, its, first, other, second);
}

gdbg_status *heads_check(const struct heads *queries, const struct heads *keys, const struct heads *values) {
    TRY(expect_alike("batch size", "queries", queries->batch, "keys", keys->batch));
    TRY(expect_alike("batch size", "keys", keys->batch, "values", values->batch));
    TRY(expect_alike("size of a head", "queries", queries->size, "keys", keys->size));
    TRY(expect_alike("number of heads", "keys", keys->count, "values", values->count));
    TRY(expect_alike("sequence length", "keys", keys->length, "values", values->length));
    if (keys->count > 0 && queries->count % keys->count == 0) return NULL;
    return INVALID("%zu heads of queries cannot be shared evenly among %zu of keys", queries->count, keys->count);
}
