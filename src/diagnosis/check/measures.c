#include "src/diagnosis/check/measures.h"

#include "base/murmur.h"
#include "runtime/graph/node_traits.h"
#include "runtime/tensor/convert.h"

#include <math.h>

enum { BLOCK = 256, SAMPLED_BLOCKS = 16, SAMPLED_ROWS = 128 };

// Reads the next of a few blocks that are spread over the tensor, and gives its size; 0 after the last.
static size_t read_sample(const gdbg_tensor *tensor, size_t *next, double out[BLOCK]) {
    size_t stride = MAX(tensor->count / SAMPLED_BLOCKS, BLOCK), start = *next * stride;
    if (*next == SAMPLED_BLOCKS || start >= tensor->count) return 0;
    // A stride is often a whole number of pictures, and then each block would be a corner.
    start += *next * (stride - BLOCK) / SAMPLED_BLOCKS;
    ++*next;
    size_t count = MIN(BLOCK, tensor->count - start);
    tensor_read_doubles(tensor, start, count, out);
    return count;
}

struct magnitude sample_magnitude(const gdbg_tensor *tensor) {
    double block[BLOCK], largest = 0, sum = 0, squares = 0;
    size_t total = 0;
    for (size_t next = 0, count = 0; (count = read_sample(tensor, &next, block)); total += count) {
        for (size_t i = 0; i < count; i++) {
            double number = isfinite(block[i]) ? block[i] : 0;
            largest = MAX(largest, fabs(number));
            sum += number;
            squares += number * number;
        }
    }
    double mean = sum / (double)MAX(total, 1), mean_square = squares / (double)MAX(total, 1);
    return (struct magnitude){largest, sqrt(mean_square), sqrt(fmax(mean_square - mean * mean, 0))};
}

// Magnitudes are in the order of their bits, and a loop over those vectorises.
CPU_CLONES static float largest_float(const float *numbers, size_t count) {
    enum { INFINITE_BITS = 0x7f800000 };
    int32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits = 0;
        memcpy(&bits, numbers + i, sizeof bits);
        bits &= INT32_MAX;
        bits &= -(int32_t)(bits < INFINITE_BITS);
        most = MAX(most, bits);
    }
    float largest = 0;
    memcpy(&largest, &most, sizeof largest);
    return largest;
}

double sample_largest(const gdbg_tensor *tensor) {
    bool is_quick = tensor->dtype == DT_FLOAT32 && tensor->count <= (size_t)BLOCK * BLOCK;
    return is_quick ? largest_float(tensor->data, tensor->count) : sample_magnitude(tensor).largest;
}

uint64_t sample_digest(const gdbg_tensor *tensor) {
    double block[BLOCK];
    uint64_t digest = tensor->count;
    for (size_t next = 0, count = 0; (count = read_sample(tensor, &next, block));)
        digest = murmur_add(digest, murmur_hash((struct bytes){(const char *)block, count * sizeof *block}));
    return digest;
}

double sample_share_outside(const gdbg_tensor *tensor, double low, double high) {
    double block[BLOCK];
    size_t total = 0, outside = 0;
    for (size_t next = 0, count = 0; (count = read_sample(tensor, &next, block)); total += count) {
        for (size_t i = 0; i < count; i++) outside += block[i] < low || block[i] > high;
    }
    return total ? (double)outside / (double)total : 0;
}

double tensor_norm(const gdbg_tensor *a, const gdbg_tensor *b) {
    enum { LANES = 8 };
    double sums[LANES] = {0}, total = 0;
    for (size_t start = 0; start < a->count; start += BLOCK) {
        double first[BLOCK], second[BLOCK];
        size_t count = MIN(BLOCK, a->count - start);
        tensor_read_doubles(a, start, count, first);
        if (b) tensor_read_doubles(b, start, count, second);
        for (size_t i = 0; b && i < count; i++) first[i] -= second[i];
        while (count % LANES) first[count++] = 0;
        for (size_t i = 0; i < count; i += LANES) {
            for (size_t lane = 0; lane < LANES; lane++) sums[lane] += first[i + lane] * first[i + lane];
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) total += sums[lane];
    return sqrt(total);
}

bool parts_are_equal(const gdbg_tensor *tensor, size_t parts, struct tolerance tolerance) {
    size_t size = tensor->count / parts;
    for (size_t start = size; start < tensor->count; start += BLOCK) {
        double block[BLOCK];
        size_t count = MIN(BLOCK, tensor->count - start);
        tensor_read_doubles(tensor, start, count, block);
        for (size_t i = 0; i < count; i++) {
            double first = tensor_double_at(tensor, (start + i) % size);
            double allowed = isfinite(first) ? tolerance.absolute + tolerance.relative * fabs(first) : 0;
            if (block[i] != first && !(fabs(block[i] - first) <= allowed)) return false;
        }
    }
    return true;
}

// Rows

struct row_layout rows_along(const struct shape *shape, int axis) {
    if (axis < 0 || axis >= shape->rank) return (struct row_layout){shape_span(shape, 0, shape->rank), 1, 1};
    return (struct row_layout){shape_span(shape, 0, axis), (size_t)shape->dims[axis],
                               shape_span(shape, axis + 1, shape->rank)};
}

struct row_layout rows_of_softmax(const struct node *node, const struct shape *shape) {
    struct axis_list axes;
    if (node_axes(node, shape->rank, NULL, &axes) && axes.count == 1) return rows_along(shape, axes.axes[0]);
    if (node_math(node) == MATH_CROSS_ENTROPY) return rows_along(shape, 1);
    // ONNX's early softmax takes all the axes from one on as a row.
    int64_t axis = attr_int(node, "axis");
    int first = (int)MIN(MAX(axis < 0 ? axis + shape->rank : axis, 0), shape->rank);
    return (struct row_layout){shape_span(shape, 0, first), shape_span(shape, first, shape->rank), 1};
}

struct row_figures sample_rows(const gdbg_tensor *tensor, struct row_layout rows) {
    static const double peaked = 0.987, one_hot = 0.999, mask = -1e4;
    enum { MOST_ELEMENTS = 1 << 14 };
    size_t total = rows.outer * rows.inner;
    if (!total || !rows.width) return (struct row_figures){0};
    size_t count = MIN(total, MIN(MAX(MOST_ELEMENTS / rows.width, 4), SAMPLED_ROWS));
    double tolerance = dtype_size(tensor->dtype) < sizeof(float) ? 2e-2 : 1e-4;
    struct row_figures figures = {.are_probabilities = rows.width > 1};
    bool is_uneven = false;
    for (size_t i = 0; i < count; i++) {
        size_t row = i * total / count + i % (total / count);
        size_t first = row / rows.inner * rows.width * rows.inner + row % rows.inner;
        double sum = 0, least = INFINITY, most = -INFINITY;
        size_t unmasked = 0;
        for (size_t at = 0; at < rows.width; at++) {
            double number = tensor_double_at(tensor, first + at * rows.inner);
            sum += number;
            least = MIN(least, number);
            most = MAX(most, number);
            unmasked += number > 0.9 * mask;
        }
        figures.are_probabilities &= least >= 0 && fabs(sum - 1) <= tolerance;
        is_uneven |= most > least;
        figures.share_masked += (unmasked == 1 && fabs(most) < -0.1 * mask) / (double)count;
        figures.share_peaked += (most > peaked) / (double)count;
        figures.share_one_hot += (most > one_hot) / (double)count;
    }
    figures.are_probabilities &= is_uneven;
    return figures;
}

static bool is_active_from(const gdbg_tensor *tensor, struct row_layout rows, size_t start, size_t unit) {
    for (size_t block = start; block < rows.outer; block++) {
        size_t first = (block * rows.width + unit) * rows.inner;
        for (size_t at = first; at < first + rows.inner; at++) {
            if (tensor->dtype == DT_FLOAT32 ? ((const float *)tensor->data)[at] != 0
                                            : tensor_double_at(tensor, at) != 0)
                return true;
        }
    }
    return false;
}

// A healthy unit is found active within a few elements, so only dead ones are read in full.
void note_active_units(const gdbg_tensor *tensor, struct row_layout rows, uint64_t *last_active, uint64_t run) {
    enum { CACHED_ELEMENTS = 1 << 13 };
    size_t stride = MAX(CACHED_ELEMENTS / (rows.width * rows.inner), 1), silent = rows.width;
    for (size_t start = 0; start < rows.outer && silent; start += stride) {
        struct row_layout stretch = {MIN(start + stride, rows.outer), rows.width, rows.inner};
        silent = 0;
        for (size_t unit = 0; unit < rows.width; unit++) {
            if (last_active[unit] != run && is_active_from(tensor, stretch, start, unit)) last_active[unit] = run;
            silent += last_active[unit] != run;
        }
    }
}
