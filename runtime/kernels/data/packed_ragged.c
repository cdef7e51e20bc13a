// Ragged tensors to and from variants.
#include "runtime/kernels/containers/packed.h"
#include "runtime/kernels/containers/variant.h"
#include "runtime/kernels/sparse/ragged.h"
#include "runtime/tensor/convert.h"

// The rows of the first of a ragged tensor's parts: its splits, or if it has none its values.
static size_t rows_of(gdbg_tensor *const *parts, int splits) { return (size_t)parts[0]->shape.dims[0] - (splits > 0); }

// Fills `parts` with those of items `begin` to `end` - 1 of the first ragged axis.
static gdbg_status *cut_row(struct kernel_call *call, const struct row_splits *splits, int64_t begin, int64_t end,
                            gdbg_tensor **parts) {
    int last = call->in_count - 1;
    for (int axis = 1; axis < last; axis++) {
        const int64_t *at = splits[axis].at;
        AUTO(gdbg_tensor) wide = NULL;
        TRY(tensor_new(DT_INT64, SHAPE(end - begin + 1), &wide));
        for (int64_t i = begin; i <= end; i++) ((int64_t *)wide->data)[i - begin] = at[i] - at[begin];
        TRY(tensor_convert(wide, call->in[axis]->dtype, parts++));
        begin = at[begin];
        end = at[end];
    }
    gdbg_tensor *values = call->in[last];
    struct shape shape = values->shape;
    size_t row_size = shape_span(&shape, 1, shape.rank) * dtype_size(values->dtype);
    shape.dims[0] = end - begin;
    if (last == 0) shape = element_shape_tail(&shape);
    return tensor_view(values, values->dtype, &shape, (size_t)begin * row_size, parts);
}

static gdbg_status *to_variant_compute(struct kernel_call *call) {
    int last = call->in_count - 1;
    bool batched = attr_bool(call->node, "batched_input");
    struct row_splits *splits = NULL;
    TRY(SCRATCH(call, splits, last));
    if (last || batched) TRY(kernel_expect_min_rank(call, last, 1));
    for (int axis = last; axis-- > 0;)
        TRY(ragged_read_splits(call, axis, rows_of(call->in + axis + 1, last - axis - 1), &splits[axis]));
    if (!batched) return pack_tensors(SCALAR_SHAPE, call->in, (size_t)call->in_count, &call->out[0]);
    size_t rows = rows_of(call->in, last), each = (size_t)MAX(last, 1);
    SCOPED(tensor_vector) parts = {0};
    TRY(tensor_vector_resize(&parts, rows * each));
    for (int64_t row = 0; row < (int64_t)rows; row++) {
        TRY(cut_row(call, splits, last ? splits[0].at[row] : row, last ? splits[0].at[row + 1] : row + 1,
                    parts.items + (size_t)row * each));
    }
    return pack_tensors(SHAPE((int64_t)rows), parts.items, each, &call->out[0]);
}

// The ragged tensors in a variant tensor.
struct pieces {
    gdbg_tensor *const **parts;
    size_t count;
    int splits; // in each
};

static gdbg_status *check_piece(const struct kernel_call *call, const struct pieces *pieces, size_t index) {
    gdbg_tensor *const *parts = pieces->parts[index];
    const gdbg_tensor *values = parts[pieces->splits];
    enum dtype dtype = call->out_ports[call->out_count - 1].dtype;
    if (values->dtype != dtype)
        return INVALID("element %zu has values of %s, not %s", index, dtype_name(values->dtype), dtype_name(dtype));
    if (pieces->splits && parts[0]->dtype != call->out_ports[0].dtype)
        return INVALID("element %zu has splits of %s", index, dtype_name(parts[0]->dtype));
    bool has_rows = values->shape.rank || call->out_count == 1;
    return has_rows ? NULL : INVALID("element %zu has a scalar for its values", index);
}

// The splits that part `axis` of the pieces make when they are joined; with -1, those between the pieces.
static gdbg_status *output_splits(struct kernel_call *call, int slot, const struct pieces *pieces, int axis) {
    AUTO_VEC(int64_t) splits = {0};
    TRY(VEC_PUSH(&splits, 0));
    for (size_t i = 0; i < pieces->count; i++) {
        int64_t base = splits.items[splits.count - 1];
        if (axis < 0) TRY(VEC_PUSH(&splits, base + (int64_t)rows_of(pieces->parts[i], pieces->splits)));
        for (size_t row = 1; axis >= 0 && row < pieces->parts[i][axis]->count; row++)
            TRY(VEC_PUSH(&splits, base + tensor_int_at(pieces->parts[i][axis], row)));
    }
    return kernel_output_ints(call, slot, SHAPE((int64_t)splits.count), splits.items);
}

static gdbg_status *output_even_splits(struct kernel_call *call, int axis) {
    const struct shape *outer = &call->in[0]->shape;
    size_t rows = shape_span(outer, 0, axis + 1);
    int64_t *splits = NULL;
    TRY(SCRATCH(call, splits, rows + 1));
    for (size_t i = 0; i <= rows; i++) splits[i] = (int64_t)i * outer->dims[axis + 1];
    return kernel_output_ints(call, axis, SHAPE((int64_t)rows + 1), splits);
}

// Pieces that are to have no ragged axis between them are stacked.
static gdbg_status *output_values(struct kernel_call *call, const struct pieces *pieces) {
    bool stacks = call->out_count == 1;
    struct shape shape = {1}, tail = {0};
    for (size_t i = 0; i < pieces->count; i++) {
        const struct shape *own = &pieces->parts[i][pieces->splits]->shape;
        struct shape own_tail = stacks ? *own : element_shape_tail(own);
        if (i && !shape_equal(&own_tail, &tail))
            return INVALID("element %zu has rows of shape %s, not %s", i, SHAPE_TEXT(&own_tail), SHAPE_TEXT(&tail));
        tail = own_tail;
        shape.dims[0] += stacks ? 1 : own->dims[0];
    }
    TRY(shape_append_span(&shape, &tail, 0, tail.rank));
    TRY(kernel_output(call, call->out_count - 1, &shape));
    for (size_t i = 0, done = 0; i < pieces->count; i++) {
        const gdbg_tensor *values = pieces->parts[i][pieces->splits];
        memory_copy(tensor_element(call->out[call->out_count - 1], done), values->data, tensor_size(values));
        done += values->count;
    }
    return NULL;
}

static gdbg_status *from_variant_compute(struct kernel_call *call) {
    const gdbg_tensor *variants = call->in[0];
    int outer = variants->shape.rank, wanted = call->out_count - 1;
    int64_t declared = attr_int(call->node, "input_ragged_rank");
    struct pieces pieces = {.count = variants->count, .splits = wanted ? wanted - outer : 0};
    if (pieces.splits < 0 || (declared >= 0 && declared != pieces.splits) || (!wanted && outer > 1))
        return INVALID("a ragged rank of %d does not suit variants of shape %s", wanted, SHAPE_TEXT(&variants->shape));
    TRY(SCRATCH(call, pieces.parts, pieces.count));
    for (size_t i = 0; i < pieces.count; i++) {
        TRY(unpack_tensors(variants, i, (size_t)pieces.splits + 1, &pieces.parts[i]));
        TRY(check_piece(call, &pieces, i));
    }
    for (int slot = 0; slot < call->out_count; slot++) {
        if (outer == 0)
            kernel_forward(call, slot, pieces.parts[0][slot]);
        else if (slot == wanted)
            TRY(output_values(call, &pieces));
        else
            TRY(slot < outer - 1 ? output_even_splits(call, slot) : output_splits(call, slot, &pieces, slot - outer));
    }
    return NULL;
}

// The gradient of the flat values. An element that holds nothing counts as zeros.
static gdbg_status *gradient_compute(struct kernel_call *call) {
    const gdbg_tensor *encoded = call->in[0];
    struct shape shape;
    const int64_t *splits = NULL;
    TRY(kernel_shape(call, 2, &shape));
    TRY(kernel_ints(call, 1, &splits));
    TRY(kernel_output_zeros(call, 0, &shape));
    const gdbg_tensor *out = call->out[0];
    size_t at = 0, row = shape_span(&shape, MIN(shape.rank, 1), shape.rank);
    for (size_t i = 0; i < encoded->count; i++) {
        const struct variant *ragged = NULL;
        if (!variant_objects(encoded)[i]) {
            at = i + 1 < call->in[1]->count ? at + (size_t)(splits[i + 1] - splits[i]) * row : out->count;
            continue;
        }
        TRY(variant_input_at(call, 0, i, &packed_type, &ragged));
        const gdbg_tensor *values = ragged->elements.items[ragged->elements.count - 1];
        if (values->dtype != out->dtype || at > out->count || values->count > out->count - at) {
            return INVALID("element %zu, of %s %s, does not fit in values of %s %s", i, dtype_name(values->dtype),
                           SHAPE_TEXT(&values->shape), dtype_name(out->dtype), SHAPE_TEXT(&shape));
        }
        memory_copy(tensor_element(out, at), values->data, tensor_size(values));
        at += values->count;
    }
    return NULL;
}

const struct kernel_def packed_ragged_kernels[] = {
    {"RaggedTensorToVariant", DT_ANY, to_variant_compute},
    {"RaggedTensorFromVariant", DT_ANY, from_variant_compute},
    {"RaggedTensorToVariantGradient", DT_ANY, gradient_compute},
    {0},
};
