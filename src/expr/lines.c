#include "src/expr/lines.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"

static gdbg_status *choose_axes(struct operand axis, int rank, bool chosen[MAX_RANK]) {
    struct shape axes = {0};
    TRY(operand_ints(axis, "axis", &axes));
    for (int i = 0; i < rank; i++) chosen[i] = !axis.tensor;
    for (int i = 0; i < axes.rank; i++) {
        int index = 0;
        TRY(shape_axis(axes.dims[i], rank, &index));
        if (chosen[index]) return INVALID("axis %d is given twice", index);
        chosen[index] = true;
    }
    return NULL;
}

gdbg_status *lines_open(struct thread_pool *pool, gdbg_tensor *tensor, struct operand axis, struct lines *out) {
    int rank = tensor->shape.rank, placed = 0;
    bool chosen[MAX_RANK] = {0};
    TRY(choose_axes(axis, rank, chosen));
    for (int i = 0; i < rank; i++) {
        if (!chosen[i]) out->axes[placed++] = i;
    }
    out->kept = placed;
    for (int i = 0; i < rank; i++) {
        if (chosen[i]) out->axes[placed++] = i;
    }
    TRY(tensor_transpose(pool, tensor, out->axes, &out->tensor));
    out->count = shape_span(&out->tensor->shape, 0, out->kept);
    out->length = shape_span(&out->tensor->shape, out->kept, rank);
    return NULL;
}

gdbg_status *lines_new_reduced(const struct lines *lines, struct operand keepdims, enum dtype dtype,
                               gdbg_tensor **out) {
    int64_t keep = false;
    TRY(operand_int(keepdims, "keepdims", &keep));
    const struct shape *moved = &lines->tensor->shape;
    struct shape shape = {.rank = keep ? moved->rank : lines->kept};
    for (int i = 0; i < shape.rank; i++) shape.dims[keep ? lines->axes[i] : i] = i < lines->kept ? moved->dims[i] : 1;
    return tensor_new(dtype, &shape, out);
}

gdbg_status *lines_restore(struct thread_pool *pool, const struct lines *lines, gdbg_tensor **result) {
    int inverse[MAX_RANK] = {0};
    for (int i = 0; i < lines->tensor->shape.rank; i++) inverse[lines->axes[i]] = i;
    gdbg_tensor *restored = NULL;
    TRY(tensor_seal(*result));
    TRY(tensor_transpose(pool, *result, inverse, &restored));
    tensor_replace(result, restored);
    return NULL;
}

void line_start(struct line_reader *reader, const struct lines *lines, size_t line, enum dtype dtype) {
    reader->tensor = lines->tensor;
    reader->dtype = dtype;
    reader->position = line * lines->length;
    reader->end = reader->position + lines->length;
    reader->count = 0;
}

bool line_next(struct line_reader *reader) {
    reader->position += reader->count;
    reader->count = MIN(BLOCK, reader->end - reader->position);
    if (!reader->count || interrupt_is_pending()) return false;
    convert_elements(&reader->block, reader->dtype, tensor_element(reader->tensor, reader->position),
                     reader->tensor->dtype, reader->count);
    return true;
}
