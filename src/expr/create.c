// Functions that make arrays, or lists of positions in them.
#include "base/interrupt.h"
#include "runtime/codecs/npy.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "src/expr/function.h"

#include <inttypes.h>
#include <math.h>

enum { ZEROS, ONES, FULL, LIKE = 4 };

// Converts the result, if the argument names a dtype.
static gdbg_status *convert_result(struct call *call, struct operand wanted) {
    enum dtype dtype = call->out.tensor->dtype;
    TRY(operand_dtype(wanted, &dtype));
    return dtype == DT_BOOL ? operand_to_truth(&call->out) : operand_convert(&call->out, dtype);
}

static gdbg_status *astype(struct call *call) {
    TRY(call_return_first(call));
    return convert_result(call, call->in[1]);
}

static gdbg_status *fill(struct call *call) {
    int variant = call->function->variant & ~LIKE;
    bool like = call->function->variant & LIKE;
    struct shape shape = call->in[0].tensor->shape;
    if (!like) TRY(operand_ints(call->in[0], "shape", &shape));
    struct operand *value = &call->in[variant == FULL ? 1 : 2]; // zeros and ones have that place to spare
    if (variant != FULL) TRY(operand_from_double(variant == ONES, value));
    enum dtype dtype = (like ? call->in : value)->tensor->dtype;
    TRY(operand_dtype(call->in[variant == FULL ? 2 : 1], &dtype));
    if (variant == ZEROS && dtype == DT_STRING) {
        TRY(tensor_zeros(dtype, &shape, &call->out.tensor));
        return tensor_seal(call->out.tensor);
    }
    TRY(operand_convert(value, dtype));
    return tensor_broadcast(call->pool, value->tensor, &shape, &call->out.tensor);
}

static gdbg_status *new_progression(double start, double step, int64_t count, gdbg_tensor **out) {
    TRY(tensor_new(DT_FLOAT64, SHAPE(count), out));
    for (int64_t i = 0; i < count; i++) ((double *)(*out)->data)[i] = start + (double)i * step;
    return NULL;
}

static gdbg_status *integer_range(const struct operand bounds[3], gdbg_tensor **out) {
    int64_t start = 0, stop = 0, step = 1;
    TRY(operand_int(bounds[0], "start", &start));
    TRY(operand_int(bounds[1], "stop", &stop));
    TRY(operand_int(bounds[2], "step", &step));
    uint64_t span = (uint64_t)(step > 0 ? stop - start : start - stop), stride = (uint64_t)(step > 0 ? step : -step);
    uint64_t count = stride && (step > 0 ? stop > start : stop < start) ? (span - 1) / stride + 1 : 0;
    TRY(tensor_new(DT_INT64, SHAPE((int64_t)MIN(count, INT64_MAX)), out));
    for (size_t i = 0; i < count; i++) ((int64_t *)(*out)->data)[i] = start + (int64_t)i * step;
    return NULL;
}

static gdbg_status *arange(struct call *call) {
    struct operand bounds[3] = {call->in[0], call->in[1], call->in[2]};
    if (!bounds[1].tensor) {
        bounds[1] = bounds[0];
        bounds[0] = (struct operand){0};
    }
    double start = 0, stop = 0, step = 1;
    TRY(operand_double(bounds[0], "start", &start));
    TRY(operand_double(bounds[1], "stop", &stop));
    TRY(operand_double(bounds[2], "step", &step));
    double count = ceil((stop - start) / step);
    if (!isfinite(count)) return INVALID("steps of %g from %g never reach %g", step, start, stop);
    bool floats = false;
    for (size_t i = 0; i < ARRAY_SIZE(bounds); i++)
        floats |= bounds[i].tensor && dtype_is_float(bounds[i].tensor->dtype);
    TRY(floats ? new_progression(start, step, (int64_t)fmin(fmax(count, 0), 0x1p62), &call->out.tensor)
               : integer_range(bounds, &call->out.tensor));
    return convert_result(call, call->in[3]);
}

static gdbg_status *linspace(struct call *call) {
    double start = 0, stop = 0;
    int64_t count = 50;
    TRY(operand_double(call->in[0], "start", &start));
    TRY(operand_double(call->in[1], "stop", &stop));
    TRY(operand_int(call->in[2], "num", &count));
    TRY(new_progression(start, count > 1 ? (stop - start) / (double)(count - 1) : 0, count, &call->out.tensor));
    if (count > 1) ((double *)call->out.tensor->data)[count - 1] = stop;
    return convert_result(call, call->in[3]);
}

static gdbg_status *eye(struct call *call) {
    int64_t rows = 0;
    TRY(operand_int(call->in[0], "N", &rows));
    int64_t columns = rows;
    TRY(operand_int(call->in[1], "M", &columns));
    TRY(tensor_zeros(DT_FLOAT64, SHAPE(rows, columns), &call->out.tensor));
    for (int64_t i = 0; i < MIN(rows, columns); i++) ((double *)call->out.tensor->data)[i * columns + i] = 1;
    return convert_result(call, call->in[2]);
}

static gdbg_status *load(struct call *call) {
    struct bytes path = {0};
    TRY(operand_string(call->in[0], "file", &path));
    return npy_read(path.data, &call->out.tensor);
}

gdbg_status *mask_positions(const gdbg_tensor *mask, gdbg_tensor **out) {
    const uint8_t *truths = mask->data;
    size_t count = 0;
    for (size_t i = 0; i < mask->count; i++) count += truths[i];
    TRY(tensor_new(DT_INT64, SHAPE((int64_t)count), out));
    int64_t *positions = (*out)->data;
    for (size_t i = 0, found = 0; found < count; found += truths[i++]) {
        if (i % BLOCK == 0) TRY(interrupt_check());
        positions[found] = (int64_t)i;
    }
    return NULL;
}

// Gives a tuple with, for each axis of `shape`, the coordinates of the row-major `positions`.
static gdbg_status *unravel(const gdbg_tensor *positions, const struct shape *shape, struct operand *out) {
    size_t count = 0;
    TRY(shape_count(shape, &count));
    struct shape result = {1, {shape->rank}};
    TRY(shape_append_span(&result, &positions->shape, 0, positions->shape.rank));
    TRY(tensor_new(DT_INT64, &result, &out->tensor));
    out->form = FORM_TUPLE;
    int64_t *coordinates = out->tensor->data;
    for (size_t i = 0; i < positions->count; i++) {
        if (i % BLOCK == 0) TRY(interrupt_check());
        int64_t position = tensor_int_at(positions, i);
        if ((uint64_t)position >= count) {
            return INVALID("position %" PRId64 " is out of range for shape %s", position, SHAPE_TEXT(shape));
        }
        struct shape at = shape_coordinates(shape, (size_t)position);
        for (int axis = 0; axis < at.rank; axis++) coordinates[(size_t)axis * positions->count + i] = at.dims[axis];
    }
    return NULL;
}

static gdbg_status *unravel_index(struct call *call) {
    if (!dtype_is_integer(call->in[0].tensor->dtype)) return call_refuse(call, call->in[0].tensor->dtype);
    struct shape shape = {0};
    TRY(operand_ints(call->in[1], "shape", &shape));
    return unravel(call->in[0].tensor, &shape, &call->out);
}

static gdbg_status *flatnonzero(struct call *call) {
    TRY(operand_to_truth(&call->in[0]));
    return mask_positions(call->in[0].tensor, &call->out.tensor);
}

static gdbg_status *nonzero(struct call *call) {
    TRY(flatnonzero(call));
    AUTO(gdbg_tensor) positions = STEAL(call->out.tensor);
    return unravel(positions, &call->in[0].tensor->shape, &call->out);
}

static gdbg_status *argwhere(struct call *call) {
    TRY(nonzero(call));
    return APPLY(call->pool, "transpose", &call->out);
}

const struct function create_functions[] = {
    {"array", "object dtype?", astype},
    {"asarray", "object dtype?", astype},
    {"astype", "x dtype", astype},
    {"zeros", "shape dtype?", fill, ZEROS},
    {"ones", "shape dtype?", fill, ONES},
    {"full", "shape fill_value dtype?", fill, FULL},
    {"zeros_like", "a dtype?", fill, ZEROS | LIKE},
    {"ones_like", "a dtype?", fill, ONES | LIKE},
    {"full_like", "a fill_value dtype?", fill, FULL | LIKE},
    {"arange", "start stop? step? dtype?", arange},
    {"linspace", "start stop num? dtype?", linspace},
    {"eye", "N M? dtype?", eye},
    {"load", "file", load},
    {"nonzero", "a", nonzero},
    {"flatnonzero", "a", flatnonzero},
    {"argwhere", "a", argwhere},
    {"unravel_index", "indices shape", unravel_index},
    {0},
};
