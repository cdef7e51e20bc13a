// Dealing a tensor's rows out to several, and stitching them together again.
#include "runtime/kernels/move.h"

// The shape of the part of input `data` that each element of input `indices` stands for.
static gdbg_status *row_shape(const struct kernel_call *call, int data, int indices, struct shape *out) {
    const struct shape *whole = &call->in[data]->shape, *outer = &call->in[indices]->shape;
    struct shape start = *whole;
    start.rank = MIN(whole->rank, outer->rank);
    if (!shape_equal(&start, outer)) {
        return INVALID("data has shape %s, which does not start with %s, the shape of its %s", SHAPE_TEXT(whole),
                       SHAPE_TEXT(outer), kernel_input_name(call, indices));
    }
    out->rank = 0;
    return shape_append_span(out, whole, outer->rank, whole->rank);
}

static gdbg_status *shape_of_rows(int64_t count, const struct shape *row, struct shape *out) {
    *out = *SHAPE(count);
    return shape_append_span(out, row, 0, row->rank);
}

static gdbg_status *dynamic_partition_compute(struct kernel_call *call) {
    const gdbg_tensor *data = call->in[0];
    const int32_t *partitions = call->in[1]->data;
    size_t count = call->in[1]->count;
    struct shape row, shape;
    struct {
        int64_t rows;
        char *end;
    } *parts = NULL;
    TRY(row_shape(call, 0, 1, &row));
    TRY(SCRATCH_ZEROED(call, parts, call->out_count));
    for (size_t i = 0; i < count; i++) {
        if (partitions[i] < 0 || partitions[i] >= call->out_count) {
            return INVALID("element %zu of partitions is %d, which is not in [0, %d)", i, partitions[i],
                           call->out_count);
        }
        parts[partitions[i]].rows++;
    }
    for (int i = 0; i < call->out_count; i++) {
        TRY(shape_of_rows(parts[i].rows, &row, &shape));
        TRY(kernel_output(call, i, &shape));
        parts[i].end = call->out[i]->data;
    }
    size_t row_size = shape_span(&row, 0, row.rank) * dtype_size(data->dtype);
    for (size_t i = 0; i < count; i++) {
        move_row(parts[partitions[i]].end, (const char *)data->data + i * row_size, row_size);
        parts[partitions[i]].end += row_size;
    }
    return NULL;
}

static gdbg_status *stitched_shape(const struct kernel_call *call, struct shape *out) {
    int parts = call->in_count / 2;
    int64_t rows = 0;
    struct shape first, row;
    TRY(row_shape(call, parts, 0, &first));
    for (int part = 0; part < parts; part++) {
        TRY(row_shape(call, parts + part, part, &row));
        if (!shape_equal(&row, &first)) {
            return INVALID("data 0 has rows of shape %s, but data %d has rows of shape %s", SHAPE_TEXT(&first), part,
                           SHAPE_TEXT(&row));
        }
        const int32_t *indices = call->in[part]->data;
        for (size_t i = 0; i < call->in[part]->count; i++) {
            if (indices[i] < 0)
                return INVALID("element %zu of indices %d is %d, which is negative", i, part, indices[i]);
            rows = MAX(rows, (int64_t)indices[i] + 1);
        }
    }
    return shape_of_rows(rows, &first, out);
}

// A row that is named twice takes the later data, and one that is never named is zero.
static gdbg_status *dynamic_stitch_compute(struct kernel_call *call) {
    int parts = call->in_count / 2;
    struct shape shape;
    TRY(stitched_shape(call, &shape));
    TRY(kernel_output_zeros(call, 0, &shape));
    char *to = call->out[0]->data;
    size_t row_size = shape_span(&shape, 1, shape.rank) * dtype_size(call->out[0]->dtype);
    for (int part = 0; part < parts; part++) {
        const int32_t *indices = call->in[part]->data;
        const char *from = call->in[parts + part]->data;
        for (size_t i = 0; i < call->in[part]->count; i++) {
            move_row(to + (size_t)indices[i] * row_size, from + i * row_size, row_size);
        }
    }
    return NULL;
}

const struct kernel_def array_partition_kernels[] = {
    {"DynamicPartition", DT_ANY, dynamic_partition_compute},
    {"DynamicStitch", DT_ANY, dynamic_stitch_compute},
    {"ParallelDynamicStitch", DT_ANY, dynamic_stitch_compute},
    {0},
};
