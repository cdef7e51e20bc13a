// Integers and slices choose a box of elements. Index arrays and masks together give the offsets at which that box is
// taken; the shape of those offsets goes among the box's axes.
#include "src/expr/subscript.h"

#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "src/expr/function.h"

#include <inttypes.h>

struct subscript_selection {
    struct thread_pool *pool;
    const gdbg_tensor *source;
    int64_t steps[MAX_RANK];
    int axis; // the next of the source's
    int64_t origin;
    struct strided_box box;
    struct operand offsets; // None if there is no index array
    int offsets_axis;       // how many of the box's axes come before those of `offsets`
};

static void subscript_selection_free(struct subscript_selection *selection) { operand_free(&selection->offsets); }

void subscripts_free(struct subscripts *subscripts) {
    for (size_t i = 0; i < subscripts->count; i++) {
        for (size_t part = 0; part < 3; part++) operand_free(&subscripts->items[i].parts[part]);
    }
}

static gdbg_status *add_axis(struct subscript_selection *selection, int64_t size, int64_t step) {
    if (selection->box.rank == MAX_RANK) return INVALID("the result would have more than %d dimensions", MAX_RANK);
    selection->box.axes[selection->box.rank++] = (struct strided_axis){.size = size, .from_step = step};
    return NULL;
}

static gdbg_status *take_whole_axes(struct subscript_selection *selection, int count) {
    for (; count > 0; count--, selection->axis++) {
        TRY(add_axis(selection, selection->source->shape.dims[selection->axis], selection->steps[selection->axis]));
    }
    return NULL;
}

static int64_t clamp_bound(int64_t bound, int64_t size, bool backwards) {
    if (bound < 0) bound += size;
    return MIN(MAX(bound, -backwards), size - backwards);
}

static gdbg_status *take_slice(struct subscript_selection *selection, const struct operand parts[3]) {
    int64_t size = selection->source->shape.dims[selection->axis], source_step = selection->steps[selection->axis++];
    int64_t step = 1;
    TRY(operand_int(parts[2], "a slice's step", &step));
    step = MIN(MAX(step, -size - 1), size + 1);
    if (step == 0) return INVALID("a slice's step cannot be 0");
    bool backwards = step < 0;
    int64_t start = backwards ? size : 0, stop = backwards ? -size - 1 : size;
    TRY(operand_int(parts[0], "a slice's start", &start));
    TRY(operand_int(parts[1], "a slice's stop", &stop));
    start = clamp_bound(start, size, backwards);
    stop = clamp_bound(stop, size, backwards);
    int64_t count = MAX((stop - start + step + (backwards ? 1 : -1)) / step, 0);
    selection->origin += start * source_step;
    return add_axis(selection, count, step * source_step);
}

// Turns an index along the next axis into an offset.
static gdbg_status *locate(const struct subscript_selection *selection, enum dtype dtype, int64_t *index) {
    const struct shape *shape = &selection->source->shape;
    int64_t size = shape->dims[selection->axis];
    if (*index < 0 && dtype == DT_UINT64) return INVALID("index %" PRIu64 " is out of range", (uint64_t)*index);
    if (*index < -size || *index >= size) {
        return status_new(GDBG_OUT_OF_RANGE, "index %" PRId64 " is out of range for axis %d of shape %s", *index,
                          selection->axis, SHAPE_TEXT(shape));
    }
    *index = (*index < 0 ? *index + size : *index) * selection->steps[selection->axis];
    return NULL;
}

static gdbg_status *offsets_of_indices(struct subscript_selection *selection, const gdbg_tensor *indices,
                                       gdbg_tensor **out) {
    TRY(tensor_new(DT_INT64, &indices->shape, out));
    int64_t *offsets = (*out)->data;
    convert_elements(offsets, DT_INT64, indices->data, indices->dtype, indices->count);
    for (size_t i = 0; i < indices->count; i++) TRY(locate(selection, indices->dtype, &offsets[i]));
    selection->axis++;
    return NULL;
}

static gdbg_status *offsets_of_mask(struct subscript_selection *selection, const gdbg_tensor *mask, gdbg_tensor **out) {
    const struct shape *shape = &selection->source->shape;
    for (int i = 0; i < mask->shape.rank; i++) {
        if (mask->shape.dims[i] == shape->dims[selection->axis + i]) continue;
        return INVALID("a mask of shape %s does not fit shape %s from axis %d on", SHAPE_TEXT(&mask->shape),
                       SHAPE_TEXT(shape), selection->axis);
    }
    selection->axis += mask->shape.rank;
    TRY(mask_positions(mask, out));
    int64_t step = (int64_t)shape_span(shape, selection->axis, shape->rank);
    for (size_t i = 0; i < (*out)->count; i++) ((int64_t *)(*out)->data)[i] *= step;
    return NULL;
}

static gdbg_status *take_index(struct subscript_selection *selection, const gdbg_tensor *index) {
    if (index->dtype != DT_BOOL && !dtype_is_integer(index->dtype) && index->count) {
        return INVALID("an index must be an integer, an array of integers or a mask, not %s", dtype_name(index->dtype));
    }
    SCOPED(operand) offsets = {0};
    TRY((index->dtype == DT_BOOL ? offsets_of_mask : offsets_of_indices)(selection, index, &offsets.tensor));
    if (offsets.tensor->shape.rank == 0) {
        selection->origin += *(const int64_t *)offsets.tensor->data;
    } else if (selection->offsets.tensor) {
        TRY(status_prefix(APPLY(selection->pool, "add", &selection->offsets, offsets), "the index arrays"));
    } else {
        selection->offsets = operand_share(offsets);
    }
    return NULL;
}

// The number of the source's axes that no subscript names.
static gdbg_status *count_unnamed_axes(const struct shape *shape, const struct subscripts *subscripts, int *out) {
    int named = 0, ellipses = 0;
    for (size_t i = 0; i < subscripts->count; i++) {
        const struct subscript *item = &subscripts->items[i];
        const gdbg_tensor *index = item->kind == SUBSCRIPT_INDEX ? item->parts[0].tensor : NULL;
        ellipses += item->kind == SUBSCRIPT_ELLIPSIS;
        named += item->kind == SUBSCRIPT_SLICE;
        if (index) named += index->dtype == DT_BOOL ? index->shape.rank : 1;
    }
    if (ellipses > 1) return INVALID("there can be only one ... in a subscript");
    if (named > shape->rank) return status_new(GDBG_OUT_OF_RANGE, "too many indices for shape %s", SHAPE_TEXT(shape));
    *out = shape->rank - named;
    return NULL;
}

static gdbg_status *select_elements(struct subscript_selection *selection, const struct subscripts *subscripts) {
    int unnamed = 0;
    TRY(count_unnamed_axes(&selection->source->shape, subscripts, &unnamed));
    size_t last_index = SIZE_MAX;
    for (size_t i = 0; i < subscripts->count; i++) {
        const struct subscript *item = &subscripts->items[i];
        if (item->kind == SUBSCRIPT_SLICE) {
            TRY(take_slice(selection, item->parts));
        } else if (item->kind == SUBSCRIPT_ELLIPSIS) {
            TRY(take_whole_axes(selection, unnamed));
        } else if (!item->parts[0].tensor) {
            TRY(add_axis(selection, 1, 0));
        } else {
            // Indices that stand together keep their place; once they are apart, their axes come first.
            if (last_index == SIZE_MAX) selection->offsets_axis = selection->box.rank;
            if (last_index != SIZE_MAX && last_index != i - 1) selection->offsets_axis = 0;
            last_index = i;
            TRY(take_index(selection, item->parts[0].tensor));
        }
    }
    return take_whole_axes(selection, selection->source->shape.rank - selection->axis);
}

static gdbg_status *gather(struct subscript_selection *selection, gdbg_tensor **out) {
    struct strided_box *box = &selection->box;
    const gdbg_tensor *offsets = selection->offsets.tensor;
    int split = selection->offsets_axis, inserted = offsets ? offsets->shape.rank : 0;
    struct shape shape = {0};
    for (int i = 0; i <= box->rank; i++) {
        if (i == split && offsets) TRY(shape_append_span(&shape, &offsets->shape, 0, inserted));
        if (i < box->rank) TRY(shape_append(&shape, box->axes[i].size));
    }
    TRY(tensor_new(selection->source->dtype, &shape, out));
    for (int i = 0; i < box->rank; i++) {
        box->axes[i].to_step = (int64_t)shape_span(&shape, (i < split ? i : i + inserted) + 1, shape.rank);
    }
    size_t boxes = offsets ? offsets->count : 1, box_step = shape_span(&shape, split + inserted, shape.rank);
    size_t size = dtype_size((*out)->dtype);
    for (size_t i = 0; (*out)->count && i < boxes; i++) {
        int64_t offset = selection->origin + (offsets ? ((const int64_t *)offsets->data)[i] : 0);
        const void *from = tensor_element(selection->source, (size_t)offset);
        if (box->rank == 0) {
            memcpy(tensor_element(*out, i), from, size);
        } else {
            strided_copy(selection->pool, tensor_element(*out, i * box_step), from, size, box);
        }
    }
    return tensor_seal(*out);
}

// Makes each element of a tuple a subscript of its own.
static gdbg_status *spread_tuple(gdbg_tensor *tuple, struct subscripts *out) {
    if (tuple->shape.dims[0] > MOST_SUBSCRIPTS)
        return INVALID("%" PRId64 " indices are too many", tuple->shape.dims[0]);
    struct shape shape = {0};
    TRY(shape_append_span(&shape, &tuple->shape, 1, tuple->shape.rank));
    size_t size = shape_span(&shape, 0, shape.rank) * dtype_size(tuple->dtype);
    for (; out->count < (size_t)tuple->shape.dims[0]; out->count++) {
        TRY(tensor_view(tuple, tuple->dtype, &shape, out->count * size, &out->items[out->count].parts[0].tensor));
    }
    return NULL;
}

gdbg_status *subscripts_apply(struct thread_pool *pool, struct operand array, const struct subscripts *subscripts,
                              struct operand *out) {
    const struct subscript *first = &subscripts->items[0];
    if (subscripts->count == 1 && first->kind == SUBSCRIPT_INDEX && first->parts[0].form == FORM_TUPLE) {
        SCOPED(subscripts) spread = {0};
        TRY(spread_tuple(first->parts[0].tensor, &spread));
        return subscripts_apply(pool, array, &spread, out);
    }
    SCOPED(subscript_selection) selection = {pool, array.tensor};
    strided_dense_steps(&array.tensor->shape, selection.steps);
    TRY(select_elements(&selection, subscripts));
    AUTO(gdbg_tensor) result = NULL;
    TRY(gather(&selection, &result));
    out->form = FORM_ARRAY;
    if (operand_is_sequence(array) && first->kind == SUBSCRIPT_SLICE) out->form = array.form;
    if (operand_is_sequence(array) && !result->shape.rank && result->dtype == DT_INT64) out->form = FORM_NUMBER;
    out->tensor = STEAL(result);
    return NULL;
}
