#include "src/compare/record/layout.h"

#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "src/compare/record/difference.h"

#include <math.h>

enum { PROBES = 256, MOST_ORDERS = 24 };

static struct shape squeezed(const struct shape *shape) {
    struct shape result = {0};
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != 1) result.dims[result.rank++] = shape->dims[i];
    }
    return result;
}

struct layout_search {
    const gdbg_tensor *a, *b;
    struct shape shapes[2]; // squeezed
    int64_t steps[MAX_RANK];
    struct layout best;
    struct resemblance resemblance;
    int tried;
};

static size_t place_in_b(const struct layout_search *search, struct layout layout, size_t index) {
    if (layout.kind != LAYOUT_TRANSPOSED) return index;
    size_t place = 0;
    for (int axis = search->shapes[0].rank - 1; axis >= 0; axis--) {
        size_t size = (size_t)search->shapes[0].dims[axis];
        place += index % size * (size_t)search->steps[layout.axes[axis]];
        index /= size;
    }
    return place;
}

static struct resemblance probe(const struct layout_search *search, struct layout layout) {
    size_t count = search->a->count;
    double n = 0, x0 = 0, y0 = 0, sx = 0, sy = 0, sxx = 0, syy = 0, sxy = 0, gaps = 0;
    for (size_t i = 0; i < MIN(count, PROBES); i++) {
        // Multiples of the golden ratio fall evenly, and in step with no axis.
        size_t index = count <= PROBES ? i : (size_t)(fmod((double)i * 0.6180339887498949, 1) * (double)count);
        double x = tensor_double_at(search->a, index),
               y = tensor_double_at(search->b, place_in_b(search, layout, index));
        if (!(fabs(x) < least_mask(search->a->dtype) && fabs(y) < least_mask(search->b->dtype))) continue;
        gaps += (x - y) * (x - y);
        if (n++ == 0) x0 = x, y0 = y;
        x -= x0, y -= y0;
        sx += x, sy += y, sxx += x * x, syy += y * y, sxy += x * y;
    }
    if (n == 0) return (struct resemblance){1};
    double spread_x = sxx - sx * sx / n, spread_y = syy - sy * sy / n;
    return (struct resemblance){gaps == 0 ? 0 : sqrt(gaps / (spread_x + spread_y)),
                                spread_x > 0 && spread_y > 0 ? (sxy - sx * sy / n) / sqrt(spread_x * spread_y) : 0};
}

static void try_layout(struct layout_search *search, struct layout layout) {
    struct resemblance found = probe(search, layout), best = search->resemblance;
    bool closer = found.distance < best.distance / 2;
    bool more_related = best.distance > 0.5 && 1 - fabs(found.correlation) < (1 - fabs(best.correlation)) / 2;
    if (search->tried++ && !closer && !more_related) return;
    search->best = layout;
    search->resemblance = found;
}

// Tries each way to finish `layout`, whose axes before `axis` are B's in `used`.
static void try_orders(struct layout_search *search, struct layout layout, int axis, unsigned used) {
    const struct shape *a = &search->shapes[0], *b = &search->shapes[1];
    if (axis == a->rank && layout.kind == LAYOUT_TRANSPOSED) try_layout(search, layout);
    for (int i = 0; axis < a->rank && i < b->rank && search->tried < MOST_ORDERS; i++) {
        if (used & 1U << i || b->dims[i] != a->dims[axis]) continue;
        struct layout longer = layout;
        longer.axes[axis] = (int8_t)i;
        if (i != axis) longer.kind = LAYOUT_TRANSPOSED;
        try_orders(search, longer, axis + 1, used | 1U << i);
    }
}

struct layout layout_find(const gdbg_tensor *a, const gdbg_tensor *b, struct resemblance *out) {
    struct layout_search search = {a, b, {squeezed(&a->shape), squeezed(&b->shape)}};
    strided_dense_steps(&search.shapes[1], search.steps);
    struct layout flat = {shape_equal(&a->shape, &b->shape) ? LAYOUT_SAME : LAYOUT_RESHAPED};
    bool flat_is_plainest = shape_equal(&search.shapes[0], &search.shapes[1]);
    if (flat_is_plainest) try_layout(&search, flat);
    int rank = search.shapes[0].rank;
    if (a->count && rank == search.shapes[1].rank && rank <= LAYOUT_MAX_RANK) try_orders(&search, flat, 0, 0);
    if (!flat_is_plainest) try_layout(&search, flat);
    *out = search.resemblance;
    return search.best;
}

bool layout_moves_channels(const struct shape *a, const struct shape *b, struct layout *out) {
    int rank = a->rank;
    if (rank != b->rank || rank < 3 || rank > LAYOUT_MAX_RANK) return false;
    for (int shift = 1; shift >= -1; shift -= 2) {
        struct layout layout = {LAYOUT_TRANSPOSED};
        int kept = 0, axis = 0;
        for (; axis < rank; axis++) {
            int other = axis ? 1 + (axis - 1 + shift + rank - 1) % (rank - 1) : 0;
            if (a->dims[axis] != b->dims[other]) break;
            if (a->dims[axis] == 1) continue;
            for (int i = 0; i < other; i++) layout.axes[kept] = (int8_t)(layout.axes[kept] + (b->dims[i] != 1));
            kept++;
        }
        if (axis < rank) continue;
        *out = layout;
        return true;
    }
    return false;
}

gdbg_status *layout_apply(struct layout layout, bool backwards, gdbg_tensor *value, const struct shape *shape,
                          gdbg_tensor **out) {
    size_t count = shape_span(shape, 0, shape->rank);
    if (layout.kind == LAYOUT_SAME || value->count != count) {
        *out = tensor_retain(value);
        return NULL;
    }
    struct shape from = squeezed(&value->shape);
    if (layout.kind == LAYOUT_RESHAPED || from.rank != squeezed(shape).rank)
        return tensor_view(value, value->dtype, shape, 0, out);
    int order[LAYOUT_MAX_RANK] = {0};
    for (int i = 0; i < from.rank; i++) order[backwards ? layout.axes[i] : i] = backwards ? i : layout.axes[i];
    AUTO(gdbg_tensor) view = NULL;
    AUTO(gdbg_tensor) moved = NULL;
    TRY(tensor_view(value, value->dtype, &from, 0, &view));
    TRY(tensor_transpose(NULL, view, order, &moved));
    return tensor_view(moved, moved->dtype, shape, 0, out);
}
