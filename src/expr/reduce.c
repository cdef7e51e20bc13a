// Sums and what is made of them. Floats are added up in double precision.
#include "runtime/tensor/convert.h"
#include "src/expr/lines.h"

#include <complex.h>
#include <math.h>

enum expr_reduction_kind { SUM, PRODUCT, MEAN, VARIANCE, DEVIATION, NORM, ANY, ALL, COUNT_NONZERO };

union total {
    int64_t integer;
    double real;
    double complex pair;
};

struct expr_reduction {
    const struct lines *lines;
    enum expr_reduction_kind kind;
    enum lane lane;
    bool skips_nan;
    double parameter; // a variance's ddof, a norm's ord
    gdbg_tensor *out;
};

static union total neutral_total(enum lane lane, bool multiplies) {
    return lane < LANE_REAL ? (union total){.integer = multiplies} : (union total){.pair = multiplies};
}

// Replaces each element of the block with the total so far.
static void accumulate(struct line_reader *reader, enum lane lane, bool multiplies, union total *total) {
    union value_block *block = &reader->block;
    union total now = *total;
    for (size_t i = 0; i < reader->count; i++) {
        if (lane == LANE_REAL) {
            block->real[i] = now.real = multiplies ? now.real * block->real[i] : now.real + block->real[i];
        } else if (lane == LANE_COMPLEX) {
            block->pair[i] = now.pair = multiplies ? now.pair * block->pair[i] : now.pair + block->pair[i];
        } else {
            block->integer[i] = now.integer =
                multiplies ? now.integer * block->integer[i] : now.integer + block->integer[i];
        }
    }
    *total = now;
}

// Puts `value` in place of each NaN that the reduction skips, and counts the other elements.
static size_t mask_nan(const struct expr_reduction *reduction, struct line_reader *reader, double value) {
    size_t kept = reader->count;
    for (size_t i = 0; reduction->skips_nan && i < reader->count; i++) {
        if (!isnan(reader->block.real[i])) continue;
        reader->block.real[i] = value;
        kept--;
    }
    return kept;
}

static union total line_total(const struct expr_reduction *reduction, size_t line, size_t *count) {
    bool multiplies = reduction->kind == PRODUCT;
    union total total = neutral_total(reduction->lane, multiplies);
    struct line_reader reader;
    for (line_start(&reader, reduction->lines, line, lane_dtype(reduction->lane)); line_next(&reader);) {
        *count += mask_nan(reduction, &reader, multiplies);
        accumulate(&reader, reduction->lane, multiplies, &total);
    }
    return total;
}

static double line_variance(const struct expr_reduction *reduction, size_t line) {
    size_t count = 0;
    double sum = line_total(reduction, line, &count).real, mean = sum / (double)count, squares = 0;
    struct line_reader reader;
    for (line_start(&reader, reduction->lines, line, DT_FLOAT64); line_next(&reader);) {
        mask_nan(reduction, &reader, mean);
        for (size_t i = 0; i < reader.count; i++)
            squares += (reader.block.real[i] - mean) * (reader.block.real[i] - mean);
    }
    double freedom = (double)count - reduction->parameter;
    return freedom <= 0 && reduction->skips_nan ? NAN : squares / fmax(freedom, 0);
}

static double line_norm(const struct expr_reduction *reduction, size_t line) {
    double order = reduction->parameter, total = order == -INFINITY ? INFINITY : 0;
    struct line_reader reader;
    for (line_start(&reader, reduction->lines, line, DT_FLOAT64); line_next(&reader);) {
        for (size_t i = 0; i < reader.count; i++) {
            double x = fabs(reader.block.real[i]);
            if (!isinf(order)) {
                total += order == 2 ? x * x : order == 0 ? x != 0 : pow(x, order);
            } else if (isnan(x) || (order > 0 ? x > total : x < total)) {
                total = x;
            }
        }
    }
    return isinf(order) || order == 0 ? total : order == 2 ? sqrt(total) : pow(total, 1 / order);
}

static int64_t line_truths(const struct lines *lines, size_t line) {
    const uint8_t *truths = tensor_element(lines->tensor, line * lines->length);
    int64_t count = 0;
    for (size_t i = 0; i < lines->length; i++) count += truths[i];
    return count;
}

static union total reduce_line(const struct expr_reduction *reduction, size_t line) {
    switch (reduction->kind) {
    case VARIANCE: return (union total){.real = line_variance(reduction, line)};
    case DEVIATION: return (union total){.real = sqrt(line_variance(reduction, line))};
    case NORM: return (union total){.real = line_norm(reduction, line)};
    case ALL: return (union total){.integer = line_truths(reduction->lines, line) == (int64_t)reduction->lines->length};
    case ANY:
    case COUNT_NONZERO: return (union total){.integer = line_truths(reduction->lines, line)};
    default: break;
    }
    size_t count = 0;
    union total total = line_total(reduction, line, &count);
    if (reduction->kind == MEAN) total.pair /= (double)count; // a real total is the real part
    return total;
}

static void reduce_tile(void *context, struct tile tile) {
    const struct expr_reduction *reduction = context;
    for (size_t line = tile.begin; line < tile.end; line++) {
        union total total = reduce_line(reduction, line);
        convert_elements(tensor_element(reduction->out, line), reduction->out->dtype, &total,
                         lane_dtype(reduction->lane), 1);
    }
}

static enum dtype result_dtype(enum expr_reduction_kind kind, enum dtype dtype) {
    if (kind >= ANY) return kind == COUNT_NONZERO ? DT_INT64 : DT_BOOL;
    if (kind >= MEAN || lane_of(dtype) >= LANE_REAL) return fractional_dtype(dtype);
    return dtype_kind(dtype) == KIND_UNSIGNED ? DT_UINT64 : DT_INT64;
}

static gdbg_status *reduce_with(struct call *call, struct operand axis, struct operand keepdims, double parameter) {
    enum expr_reduction_kind kind = call->function->variant & ~SKIPS_NAN;
    if (kind >= ANY) TRY(operand_to_truth(&call->in[0]));
    enum dtype dtype = call->in[0].tensor->dtype, result = result_dtype(kind, dtype);
    bool skips_nan = call->function->variant & SKIPS_NAN;
    if (!dtype_is_numeric(dtype) || (dtype_is_complex(dtype) && (skips_nan || kind > MEAN))) {
        return call_refuse(call, dtype);
    }
    SCOPED(lines) lines = {0};
    TRY(lines_open(call->pool, call->in[0].tensor, axis, &lines));
    TRY(lines_new_reduced(&lines, keepdims, result, &call->out.tensor));
    struct expr_reduction reduction = {
        &lines, kind, lane_of(result), skips_nan && dtype_is_float(dtype), parameter, call->out.tensor};
    return parallel_try(call->pool, lines.count, parallel_grain(lines.length + 16), reduce_tile, &reduction);
}

static gdbg_status *reduce(struct call *call) {
    double ddof = 0;
    TRY(operand_double(call->in[3], "ddof", &ddof));
    return reduce_with(call, call->in[1], call->in[2], ddof);
}

static gdbg_status *norm(struct call *call) {
    const gdbg_tensor *axis = call->in[2].tensor;
    if (call->in[1].tensor && (axis ? axis->count != 1 : call->in[0].tensor->shape.rank > 1)) {
        return INVALID("ord is for vectors: give one axis, or use ravel first");
    }
    double order = 2;
    TRY(operand_double(call->in[1], "ord", &order));
    if (dtype_is_complex(call->in[0].tensor->dtype)) TRY(APPLY(call->pool, "abs", &call->in[0]));
    return reduce_with(call, call->in[2], call->in[3], order);
}

static gdbg_status *cumulate(struct call *call) {
    enum dtype dtype = call->in[0].tensor->dtype, result = result_dtype(SUM, dtype);
    if (!dtype_is_numeric(dtype)) return call_refuse(call, dtype);
    if (!call->in[1].tensor) TRY(APPLY(call->pool, "ravel", &call->in[0]));
    SCOPED(lines) lines = {0};
    TRY(lines_open(call->pool, call->in[0].tensor, call->in[1], &lines));
    TRY(tensor_new(result, &lines.tensor->shape, &call->out.tensor));
    enum lane lane = lane_of(result);
    bool multiplies = call->function->variant == PRODUCT;
    for (size_t line = 0; lines.length && line < lines.count; line++) {
        union total total = neutral_total(lane, multiplies);
        struct line_reader reader;
        for (line_start(&reader, &lines, line, lane_dtype(lane)); line_next(&reader);) {
            accumulate(&reader, lane, multiplies, &total);
            convert_elements(tensor_element(call->out.tensor, reader.position), result, &reader.block, reader.dtype,
                             reader.count);
        }
    }
    return lines_restore(call->pool, &lines, &call->out.tensor);
}

// Replaces x with `combine`(x, `reduction`(x)), where the reduction keeps its axes.
static gdbg_status *combine_with_reduced(struct call *call, const char *combine, const char *reduction) {
    SCOPED(operand) keep = {0};
    TRY(operand_from_bool(true, &keep));
    SCOPED(operand) reduced = operand_share(call->in[0]);
    TRY(APPLY(call->pool, reduction, &reduced, call->in[1], keep));
    return APPLY(call->pool, combine, &call->in[0], reduced);
}

static gdbg_status *softmax(struct call *call) {
    TRY(operand_convert(&call->in[0], fractional_dtype(call->in[0].tensor->dtype)));
    TRY(combine_with_reduced(call, "subtract", "max"));
    TRY(APPLY(call->pool, "exp", &call->in[0]));
    TRY(combine_with_reduced(call, "divide", "sum"));
    return call_return_first(call);
}

const struct function reduce_functions[] = {
    {"sum", "a axis? keepdims?", reduce, SUM},
    {"prod", "a axis? keepdims?", reduce, PRODUCT},
    {"mean", "a axis? keepdims?", reduce, MEAN},
    {"var", "a axis? keepdims? ddof?", reduce, VARIANCE},
    {"std", "a axis? keepdims? ddof?", reduce, DEVIATION},
    {"nansum", "a axis? keepdims?", reduce, SUM | SKIPS_NAN},
    {"nanprod", "a axis? keepdims?", reduce, PRODUCT | SKIPS_NAN},
    {"nanmean", "a axis? keepdims?", reduce, MEAN | SKIPS_NAN},
    {"nanvar", "a axis? keepdims? ddof?", reduce, VARIANCE | SKIPS_NAN},
    {"nanstd", "a axis? keepdims? ddof?", reduce, DEVIATION | SKIPS_NAN},
    {"norm", "x ord? axis? keepdims?", norm, NORM},
    {"any", "a axis? keepdims?", reduce, ANY},
    {"all", "a axis? keepdims?", reduce, ALL},
    {"count_nonzero", "a axis? keepdims?", reduce, COUNT_NONZERO},
    {"cumsum", "a axis?", cumulate, SUM},
    {"cumprod", "a axis?", cumulate, PRODUCT},
    {"softmax", "x axis=-1?", softmax},
    {0},
};
