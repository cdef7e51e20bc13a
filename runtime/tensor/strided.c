#include "runtime/tensor/strided.h"

#include "base/memory.h"
#include "runtime/tensor/transfer.h"

// The last two axes form a plane, copied by a loop that suits their steps; the others are counted through.
enum { TILE_BYTES = 128 * 1024, SQUARE = 16 };

struct copy {
    char *to;
    const char *from;
    size_t element_size;
    struct strided_box box; // at least two axes, with steps in bytes
};

static ALWAYS_INLINE void repeat_element(char *restrict to, const char *restrict from, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * size, from, size);
}

// Copies in small squares, so that a transposition uses each cache line that it touches on both sides.
static ALWAYS_INLINE void copy_elements(char *restrict to, const char *restrict from, size_t size,
                                        struct strided_axis rows, struct strided_axis columns) {
    if (columns.from_step == 0 && columns.to_step == (int64_t)size) {
        for (int64_t r = 0; r < rows.size; r++) {
            repeat_element(to + r * rows.to_step, from + r * rows.from_step, size, (size_t)columns.size);
        }
        return;
    }
    int64_t width = rows.size > 1 && columns.from_step ? SQUARE : columns.size;
    for (int64_t top = 0; top < rows.size; top += SQUARE) {
        for (int64_t left = 0; left < columns.size; left += width) {
            int64_t bottom = MIN(top + SQUARE, rows.size), right = MIN(left + width, columns.size);
            for (int64_t r = top; r < bottom; r++) {
                for (int64_t c = left; c < right; c++) {
                    memcpy(to + r * rows.to_step + c * columns.to_step,
                           from + r * rows.from_step + c * columns.from_step, size);
                }
            }
        }
    }
}

typedef uint32_t four_words __attribute__((vector_size(16), aligned(1), may_alias));

// Four runs of four words, `from_step` bytes apart, become the columns of four that are `to_step` apart.
static ALWAYS_INLINE void transpose_four(char *to, int64_t to_step, const char *from, int64_t from_step) {
    four_words a = *(const four_words *)from, b = *(const four_words *)(from + from_step);
    four_words c = *(const four_words *)(from + 2 * from_step), d = *(const four_words *)(from + 3 * from_step);
    four_words ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    four_words cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    *(four_words *)to = (four_words){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    *(four_words *)(to + to_step) = (four_words){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    *(four_words *)(to + 2 * to_step) = (four_words){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    *(four_words *)(to + 3 * to_step) = (four_words){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

// For 4-byte elements that are neighbours along the rows of the destination and down the columns of the source.
static void transpose_words(char *to, const char *from, struct strided_axis rows, struct strided_axis columns) {
    int64_t height = rows.size & ~3, width = columns.size & ~3;
    for (int64_t top = 0; top < height; top += SQUARE) {
        for (int64_t left = 0; left < width; left += SQUARE) {
            for (int64_t r = top; r < MIN(top + SQUARE, height); r += 4) {
                for (int64_t c = left; c < MIN(left + SQUARE, width); c += 4)
                    transpose_four(to + r * rows.to_step + c * 4, rows.to_step, from + r * 4 + c * columns.from_step,
                                   columns.from_step);
            }
        }
    }
    if (width < columns.size) {
        copy_elements(to + width * 4, from + width * columns.from_step, 4,
                      (struct strided_axis){height, rows.to_step, 4},
                      (struct strided_axis){columns.size - width, 4, columns.from_step});
    }
    rows.size -= height;
    if (rows.size) copy_elements(to + height * rows.to_step, from + height * 4, 4, rows, columns);
}

static void copy_plane(char *to, const char *from, size_t size, struct strided_axis rows, struct strided_axis columns) {
    if (columns.to_step == (int64_t)size && columns.from_step == (int64_t)size) {
        size *= (size_t)columns.size;
        columns = rows;
        rows = (struct strided_axis){.size = 1};
    }
    if (size == 4 && columns.to_step == 4 && rows.from_step == 4 && columns.from_step &&
        MIN(rows.size, columns.size) >= 4) {
        transpose_words(to, from, rows, columns);
        return;
    }
    switch (size) {
    case 1: copy_elements(to, from, 1, rows, columns); break;
    case 2: copy_elements(to, from, 2, rows, columns); break;
    case 4: copy_elements(to, from, 4, rows, columns); break;
    case 8: copy_elements(to, from, 8, rows, columns); break;
    case 16: copy_elements(to, from, 16, rows, columns); break;
    default: copy_elements(to, from, size, rows, columns);
    }
}

// A tile is a range of rows, numbered through all planes.
static void copy_rows(void *context, struct tile tile) {
    const struct copy *copy = context;
    const struct strided_axis *axes = copy->box.axes;
    int row_axis = copy->box.rank - 2;
    for (size_t row = tile.begin; row < tile.end;) {
        int64_t to = 0, from = 0, rest = (int64_t)row;
        for (int i = row_axis; i >= 0; i--) {
            to += rest % axes[i].size * axes[i].to_step;
            from += rest % axes[i].size * axes[i].from_step;
            rest /= axes[i].size;
        }
        struct strided_axis rows = axes[row_axis];
        rows.size = MIN(rows.size - (int64_t)row % rows.size, (int64_t)(tile.end - row));
        copy_plane(copy->to + to, copy->from + from, copy->element_size, rows, axes[row_axis + 1]);
        row += (size_t)rows.size;
    }
}

// Drops axes of one element, joins neighbours that are contiguous on both sides, and turns steps into bytes.
void strided_simplify(const struct strided_box *box, int64_t element_size, struct strided_box *out) {
    out->rank = 0;
    for (int i = 0; i < box->rank; i++) {
        if (box->axes[i].size == 1) continue;
        struct strided_axis axis = {box->axes[i].size, box->axes[i].to_step * element_size,
                                    box->axes[i].from_step * element_size};
        const struct strided_axis *last = out->rank ? &out->axes[out->rank - 1] : NULL;
        if (last && last->to_step == axis.size * axis.to_step && last->from_step == axis.size * axis.from_step) {
            axis.size *= last->size;
            out->rank--;
        }
        out->axes[out->rank++] = axis;
    }
    for (; out->rank < 2; out->rank++) {
        out->axes[1] = out->rank ? out->axes[0] : (struct strided_axis){.size = 1};
        out->axes[0] = (struct strided_axis){.size = 1};
    }
}

// In a transposition, makes the rows the axis along which the source is contiguous.
static void choose_rows(struct strided_box *box, int64_t element_size) {
    int rows = box->rank - 2;
    for (int i = 0; i < rows && box->axes[rows + 1].from_step != element_size; i++) {
        if (box->axes[i].from_step != element_size) continue;
        struct strided_axis chosen = box->axes[i];
        box->axes[i] = box->axes[rows];
        box->axes[rows] = chosen;
        return;
    }
}

void strided_copy(struct thread_pool *pool, void *to, const void *from, size_t element_size,
                  const struct strided_box *box) {
    for (int i = 0; i < box->rank; i++) {
        if (box->axes[i].size == 0) return;
    }
    struct copy copy;
    copy.to = to;
    copy.from = from;
    copy.element_size = element_size;
    strided_simplify(box, (int64_t)element_size, &copy.box);
    choose_rows(&copy.box, (int64_t)element_size);
    size_t rows = 1, row_bytes = (size_t)copy.box.axes[copy.box.rank - 1].size * element_size;
    for (int i = 0; i < copy.box.rank - 1; i++) rows *= (size_t)copy.box.axes[i].size;
    parallel_for(pool, rows, MAX(TILE_BYTES / row_bytes, SQUARE), copy_rows, &copy);
}

void strided_dense_steps(const struct shape *shape, int64_t steps[MAX_RANK]) {
    int64_t step = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        steps[i] = step;
        step *= shape->dims[i];
    }
}

void strided_pack(struct strided_box *box) {
    int64_t step = 1;
    for (int i = box->rank - 1; i >= 0; i--) {
        box->axes[i].to_step = step;
        step *= box->axes[i].size;
    }
}

static gdbg_status *gather_box(struct device *device, struct thread_pool *pool, const gdbg_tensor *tensor,
                               const struct shape *shape, struct strided_box *box, gdbg_tensor **out) {
    AUTO(gdbg_tensor) result = NULL;
    strided_pack(box);
    if (device) {
        TRY(tensor_new_on(device, tensor->dtype, shape, &result));
        TRY(transfer_box(device, result, 0, tensor, 0, box));
    } else {
        TRY(tensor_new(tensor->dtype, shape, &result));
        strided_copy(pool, result->data, tensor->data, dtype_size(tensor->dtype), box);
        TRY(tensor_seal(result));
    }
    *out = STEAL(result);
    return NULL;
}

gdbg_status *tensor_transpose_on(struct device *device, struct thread_pool *pool, gdbg_tensor *tensor,
                                 const int *permutation, gdbg_tensor **out) {
    int64_t steps[MAX_RANK];
    strided_dense_steps(&tensor->shape, steps);
    struct shape shape = {.rank = tensor->shape.rank};
    struct strided_box box = {.rank = shape.rank};
    bool moves = false;
    for (int i = 0, latest = -1; i < shape.rank; i++) {
        shape.dims[i] = tensor->shape.dims[permutation[i]];
        box.axes[i] = (struct strided_axis){.size = shape.dims[i], .from_step = steps[permutation[i]]};
        if (shape.dims[i] == 1) continue;
        moves |= permutation[i] < latest;
        latest = permutation[i];
    }
    return moves ? gather_box(device, pool, tensor, &shape, &box, out)
                 : tensor_view(tensor, tensor->dtype, &shape, 0, out);
}

gdbg_status *tensor_broadcast_on(struct device *device, struct thread_pool *pool, gdbg_tensor *tensor,
                                 const struct shape *shape, gdbg_tensor **out) {
    size_t count = 0;
    TRY(shape_count(shape, &count));
    int64_t steps[MAX_RANK];
    strided_dense_steps(&tensor->shape, steps);
    int added = shape->rank - tensor->shape.rank;
    bool fits = added >= 0;
    struct strided_box box = {.rank = shape->rank};
    for (int i = 0; fits && i < shape->rank; i++) {
        bool stretched = i < added || tensor->shape.dims[i - added] == 1;
        fits = stretched || tensor->shape.dims[i - added] == shape->dims[i];
        box.axes[i] = (struct strided_axis){.size = shape->dims[i], .from_step = stretched ? 0 : steps[i - added]};
    }
    if (!fits) return INVALID("cannot broadcast shape %s to %s", SHAPE_TEXT(&tensor->shape), SHAPE_TEXT(shape));
    return count == tensor->count ? tensor_view(tensor, tensor->dtype, shape, 0, out)
                                  : gather_box(device, pool, tensor, shape, &box, out);
}

gdbg_status *tensor_transpose(struct thread_pool *pool, gdbg_tensor *tensor, const int *permutation,
                              gdbg_tensor **out) {
    return tensor_transpose_on(NULL, pool, tensor, permutation, out);
}

gdbg_status *tensor_broadcast(struct thread_pool *pool, gdbg_tensor *tensor, const struct shape *shape,
                              gdbg_tensor **out) {
    return tensor_broadcast_on(NULL, pool, tensor, shape, out);
}
