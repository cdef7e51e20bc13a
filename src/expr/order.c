// Functions that put elements in order: extremes, percentiles and sorts.
#include "base/interrupt.h"
#include "base/memory.h"
#include "runtime/tensor/convert.h"
#include "src/expr/lines.h"

#include <math.h>

enum { LOWEST = 1, GIVES_INDEX = 2 };
enum { MOST_SORTED_AT_ONCE = 1 << 16 };

#define SIGN_BIT ((uint64_t)1 << 63)
#define NAN_KEY UINT64_MAX

// Element `i` of a reader's block as an integer that sorts as the element does, with NaN last.
static inline uint64_t order_key(const struct line_reader *reader, size_t i) {
    uint64_t bits = (uint64_t)reader->block.integer[i];
    if (reader->dtype != DT_FLOAT64) return reader->dtype == DT_UINT64 ? bits : bits ^ SIGN_BIT;
    if (isnan(reader->block.real[i])) return NAN_KEY;
    return bits & SIGN_BIT ? SIGN_BIT - (bits ^ SIGN_BIT) : SIGN_BIT + bits;
}

static gdbg_status *expect_real_numbers(const struct call *call) {
    enum dtype dtype = call->in[0].tensor->dtype;
    return dtype_is_numeric(dtype) && !dtype_is_complex(dtype) ? NULL : call_refuse(call, dtype);
}

// The position in the tensor of a line's first extreme element, or SIZE_MAX if all were skipped. A NaN is extreme.
static size_t find_extreme(const struct lines *lines, size_t line, int variant) {
    uint64_t flip = variant & LOWEST ? UINT64_MAX : 0, best_key = 0;
    size_t best = SIZE_MAX;
    struct line_reader reader;
    for (line_start(&reader, lines, line, lane_dtype(lane_of(lines->tensor->dtype))); line_next(&reader);) {
        for (size_t i = 0; i < reader.count; i++) {
            uint64_t key = order_key(&reader, i);
            if (key == NAN_KEY && reader.dtype == DT_FLOAT64) {
                if (!(variant & SKIPS_NAN)) return reader.position + i;
            } else if (UNLIKELY((key ^ flip) > best_key || best == SIZE_MAX)) {
                best_key = key ^ flip;
                best = reader.position + i;
            }
        }
    }
    return best;
}

static gdbg_status *extreme(struct call *call) {
    int variant = call->function->variant;
    gdbg_tensor *tensor = call->in[0].tensor;
    TRY(expect_real_numbers(call));
    if (tensor->shape.rank == 0 && call->in[1].tensor && !(variant & (GIVES_INDEX | SKIPS_NAN))) { // Python's max(1, 2)
        for (size_t i = 1; i <= 2 && call->in[i].tensor; i++) {
            TRY(APPLY(call->pool, variant & LOWEST ? "minimum" : "maximum", &call->in[0], call->in[i]));
        }
        return call_return_first(call);
    }
    SCOPED(lines) lines = {0};
    TRY(lines_open(call->pool, tensor, call->in[1], &lines));
    if (!lines.length) return INVALID("shape %s has no elements to choose from", SHAPE_TEXT(&tensor->shape));
    TRY(lines_new_reduced(&lines, call->in[2], variant & GIVES_INDEX ? DT_INT64 : tensor->dtype, &call->out.tensor));
    for (size_t line = 0; line < lines.count; line++) {
        TRY(interrupt_check());
        size_t best = find_extreme(&lines, line, variant), first = line * lines.length;
        void *result = tensor_element(call->out.tensor, line);
        if (variant & GIVES_INDEX) {
            if (best == SIZE_MAX) return INVALID("every element to choose from is NaN");
            *(int64_t *)result = (int64_t)(best - first);
        } else {
            memcpy(result, tensor_element(lines.tensor, best == SIZE_MAX ? first : best), dtype_size(tensor->dtype));
        }
    }
    return NULL;
}

// Moves the value of the given rank to its sorted place, with none larger before it and none smaller after.
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank) {
    uint64_t random = 1;
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        random = random * 6364136223846793005 + 1442695040888963407;
        double pivot = values[low + (ptrdiff_t)((random >> 16) % (uint64_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            if (left > right) break;
            if (left % BLOCK == 0 && interrupt_is_pending()) return;
            double moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        if (rank > right) low = left;
        if (rank < left) high = right;
    }
}

// Interpolates between the two nearest values, which are not NaN.
static double quantile_of(double *values, size_t count, double fraction) {
    if (!count) return NAN;
    double place = fraction * (double)(count - 1), weight = place - floor(place), above = INFINITY;
    size_t rank = (size_t)place;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    for (size_t i = rank + 1; i < count; i++) above = MIN(above, values[i]);
    return weight == 0 || above == values[rank] ? values[rank] : values[rank] * (1 - weight) + above * weight;
}

// Returns how many values count: none if there is a NaN that is not skipped.
static size_t load_line(const struct lines *lines, size_t line, bool skips_nan, double *values) {
    size_t count = 0;
    struct line_reader reader;
    for (line_start(&reader, lines, line, DT_FLOAT64); line_next(&reader);) {
        for (size_t i = 0; i < reader.count; i++) {
            if (!isnan(reader.block.real[i])) values[count++] = reader.block.real[i];
        }
    }
    return skips_nan || count == lines->length ? count : 0;
}

static gdbg_status *check_quantiles(const gdbg_tensor *points, double whole) {
    if (!dtype_is_numeric(points->dtype)) return INVALID("q must be a number or a list of numbers");
    for (size_t i = 0; i < points->count; i++) {
        double point = tensor_double_at(points, i);
        if (!(point >= 0 && point <= whole)) return INVALID("q must be from 0 to %g, not %g", whole, point);
    }
    return NULL;
}

// The variant is the q of the largest value. The result has q's axes first.
static gdbg_status *quantiles(struct call *call, const gdbg_tensor *points, struct operand axis, struct operand keep) {
    double whole = call->function->variant & ~SKIPS_NAN;
    TRY(expect_real_numbers(call));
    TRY(check_quantiles(points, whole));
    SCOPED(lines) lines = {0};
    TRY(lines_open(call->pool, call->in[0].tensor, axis, &lines));
    AUTO(gdbg_tensor) single = NULL;
    TRY(lines_new_reduced(&lines, keep, fractional_dtype(lines.tensor->dtype), &single));
    struct shape shape = points->shape;
    TRY(shape_append_span(&shape, &single->shape, 0, single->shape.rank));
    TRY(tensor_new(single->dtype, &shape, &call->out.tensor));
    AUTO_FREE double *values = NULL;
    TRY(NEW(values, lines.length));
    for (size_t line = 0; line < lines.count; line++) {
        size_t count = load_line(&lines, line, call->function->variant & SKIPS_NAN, values);
        for (size_t i = 0; i < points->count; i++) {
            TRY(interrupt_check());
            double result = quantile_of(values, count, tensor_double_at(points, i) / whole);
            convert_elements(tensor_element(call->out.tensor, i * lines.count + line), single->dtype, &result,
                             DT_FLOAT64, 1);
        }
    }
    return NULL;
}

static gdbg_status *percentile(struct call *call) {
    return quantiles(call, call->in[1].tensor, call->in[2], call->in[3]);
}

static gdbg_status *median(struct call *call) {
    SCOPED(operand) half = {0};
    TRY(operand_from_double(0.5, &half));
    return quantiles(call, half.tensor, call->in[1], call->in[2]);
}

struct sort_entry {
    uint64_t key; // 0 for a string
    size_t position;
};

static int compare_values(const struct sort_entry *a, const struct sort_entry *b, const gdbg_tensor *tensor) {
    const struct bytes *strings = tensor->data;
    if (tensor->dtype == DT_STRING) return bytes_compare(strings[a->position], strings[b->position]);
    return (a->key > b->key) - (a->key < b->key);
}

static int compare_entries(const void *first, const void *second, void *tensor) {
    const struct sort_entry *a = first, *b = second;
    int order = compare_values(a, b, tensor);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

// A merge sort, so that Ctrl-C can stop it between the parts that qsort does. `spare` has room for half of them.
static gdbg_status *sort_entries(struct sort_entry *entries, size_t count, struct sort_entry *spare,
                                 gdbg_tensor *tensor) {
    TRY(interrupt_check());
    if (count <= MOST_SORTED_AT_ONCE) {
        qsort_r(entries, count, sizeof *entries, compare_entries, tensor);
        return NULL;
    }
    size_t half = count / 2;
    TRY(sort_entries(entries, half, spare, tensor));
    TRY(sort_entries(entries + half, count - half, spare, tensor));
    memcpy(spare, entries, half * sizeof *entries);
    for (size_t left = 0, right = half, to = 0; left < half; to++) {
        if (to % MOST_SORTED_AT_ONCE == 0) TRY(interrupt_check());
        bool takes_right = right < count && compare_entries(&entries[right], &spare[left], tensor) < 0;
        entries[to] = takes_right ? entries[right++] : spare[left++];
    }
    return NULL;
}

static gdbg_status *sort_line(const struct lines *lines, size_t line, struct sort_entry *entries) {
    struct sort_entry *entry = entries;
    struct line_reader reader;
    for (line_start(&reader, lines, line, lane_dtype(lane_of(lines->tensor->dtype))); line_next(&reader);) {
        for (size_t i = 0; i < reader.count; i++) {
            *entry++ = (struct sort_entry){reader.dtype == DT_STRING ? 0 : order_key(&reader, i), reader.position + i};
        }
    }
    return sort_entries(entries, lines->length, entries + lines->length, lines->tensor);
}

static gdbg_status *open_for_sorting(struct call *call, struct lines *lines, struct sort_entry **entries) {
    if (call->in[0].tensor->dtype != DT_STRING) TRY(expect_real_numbers(call));
    TRY(lines_open(call->pool, call->in[0].tensor, call->in[1], lines));
    return NEW(*entries, lines->length + lines->length / 2);
}

static gdbg_status *sort(struct call *call) {
    if (!call->in[1].tensor) TRY(APPLY(call->pool, "ravel", &call->in[0]));
    SCOPED(lines) lines = {0};
    AUTO_FREE struct sort_entry *entries = NULL;
    TRY(open_for_sorting(call, &lines, &entries));
    bool gives_index = call->function->variant & GIVES_INDEX;
    TRY(tensor_new(gives_index ? DT_INT64 : lines.tensor->dtype, &lines.tensor->shape, &call->out.tensor));
    for (size_t line = 0; lines.length && line < lines.count; line++) {
        TRY(sort_line(&lines, line, entries));
        for (size_t i = 0, first = line * lines.length; i < lines.length; i++) {
            if (i % MOST_SORTED_AT_ONCE == 0) TRY(interrupt_check());
            int64_t index = (int64_t)(entries[i].position - first);
            memcpy(tensor_element(call->out.tensor, first + i),
                   gives_index ? &index : tensor_element(lines.tensor, entries[i].position),
                   dtype_size(call->out.tensor->dtype));
        }
    }
    return lines_restore(call->pool, &lines, &call->out.tensor);
}

static gdbg_status *unique(struct call *call) {
    SCOPED(lines) lines = {0};
    AUTO_FREE struct sort_entry *entries = NULL;
    TRY(open_for_sorting(call, &lines, &entries));
    TRY(sort_line(&lines, 0, entries));
    size_t count = 0;
    for (size_t i = 0; i < lines.length; i++) {
        if (!count || compare_values(&entries[count - 1], &entries[i], lines.tensor)) entries[count++] = entries[i];
    }
    TRY(tensor_new(lines.tensor->dtype, SHAPE((int64_t)count), &call->out.tensor));
    for (size_t i = 0; i < count; i++) {
        memcpy(tensor_element(call->out.tensor, i), tensor_element(lines.tensor, entries[i].position),
               dtype_size(lines.tensor->dtype));
    }
    return tensor_seal(call->out.tensor);
}

const struct function order_functions[] = {
    {"max", "a axis? keepdims?", extreme},
    {"min", "a axis? keepdims?", extreme, LOWEST},
    {"amax", "a axis? keepdims?", extreme},
    {"amin", "a axis? keepdims?", extreme, LOWEST},
    {"argmax", "a axis? keepdims?", extreme, GIVES_INDEX},
    {"argmin", "a axis? keepdims?", extreme, GIVES_INDEX | LOWEST},
    {"nanmax", "a axis? keepdims?", extreme, SKIPS_NAN},
    {"nanmin", "a axis? keepdims?", extreme, SKIPS_NAN | LOWEST},
    {"nanargmax", "a axis? keepdims?", extreme, SKIPS_NAN | GIVES_INDEX},
    {"nanargmin", "a axis? keepdims?", extreme, SKIPS_NAN | GIVES_INDEX | LOWEST},
    {"median", "a axis? keepdims?", median, 1},
    {"quantile", "a q axis? keepdims?", percentile, 1},
    {"percentile", "a q axis? keepdims?", percentile, 100},
    {"nanmedian", "a axis? keepdims?", median, 1 | SKIPS_NAN},
    {"nanquantile", "a q axis? keepdims?", percentile, 1 | SKIPS_NAN},
    {"nanpercentile", "a q axis? keepdims?", percentile, 100 | SKIPS_NAN},
    {"sort", "a axis=-1?", sort},
    {"argsort", "a axis=-1?", sort, GIVES_INDEX},
    {"unique", "a", unique},
    {0},
};
