// `a` is made unsigned and `b` signed, with their zero points, by flipping the top bit. The zero points are then taken
// out of the sums afterwards:
//
//   sum (a - za)(b - zb) = sum ab - za * sum b - zb * sum (a - za)
#include "runtime/kernels/onnx/quantize/integer_product.h"

#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/quantize/byte_sums.h"
#include "runtime/kernels/onnx/quantize/quantization.h"

enum {
    TILE_ROWS = 384, // enough to pay for packing a panel
    SUMMED_ROWS = 24,
    PREFETCH_ROWS = 16,
    TOP_BIT = 0x80,
};

// The rows of `a` or the columns of `b`, in all of its matrices.
struct operand_lines {
    const uint8_t *codes;
    struct shape batch;
    size_t count, depth; // of one matrix
    size_t total;
    bool are_dense; // each line's elements are neighbours
    uint8_t flip;
    float *scales, *zeros;
};

static gdbg_status *spread_over_lines(const struct core_env *env, const struct operand_lines *lines,
                                      const gdbg_tensor *given, bool is_first, const char *what, float *out) {
    const float *values = NULL;
    TRY(floats_of(env->scratch, given, &values));
    struct shape all = lines->batch, shape = given->count == 1 ? *SCALAR_SHAPE : given->shape;
    all.dims[all.rank++] = (int64_t)lines->count;
    bool fits = true;
    if (shape.rank >= 2) {
        int64_t *last = &shape.dims[--shape.rank];
        fits = last[is_first ? 0 : -1] == 1;
        if (!is_first) last[-1] = last[0];
    }
    if (!fits || !broadcasts_to(&shape, &all)) {
        return INVALID("the %s of the %s matrix has shape %s, but must be one number or one for each of its %zu %s",
                       what, is_first ? "first" : "second", SHAPE_TEXT(&given->shape), lines->count,
                       is_first ? "rows" : "columns");
    }
    if (given->count == lines->total) {
        memory_copy(out, values, lines->total * sizeof *out);
        return NULL;
    }
    for (size_t i = 0; i < lines->total; i++) out[i] = values[shape.rank ? shape_broadcast_index(&shape, &all, i) : 0];
    return NULL;
}

static gdbg_status *read_lines(const struct core_env *env, const struct byte_operand *operand, bool is_first,
                               struct operand_lines *out) {
    const struct shape *shape = &operand->codes->shape;
    const int64_t *end = shape->dims + shape->rank;
    bool are_dense = shape->rank == 1 || is_first != operand->transposed;
    *out = (struct operand_lines){operand->codes->data, *shape, .are_dense = are_dense};
    out->batch.rank = MAX(shape->rank - 2, 0);
    out->count = shape->rank == 1 ? 1 : (size_t)end[are_dense ? -2 : -1];
    out->depth = (size_t)end[are_dense ? -1 : -2];
    out->total = shape_span(shape, 0, out->batch.rank) * out->count;
    out->flip = operand->codes->dtype == (is_first ? DT_INT8 : DT_UINT8) ? TOP_BIT : 0;
    TRY(SCRATCH(env, out->scales, out->total));
    TRY(SCRATCH_ZEROED(env, out->zeros, out->total));
    if (operand->zero_point) TRY(spread_over_lines(env, out, operand->zero_point, is_first, "zero point", out->zeros));
    if (operand->scale) return spread_over_lines(env, out, operand->scale, is_first, "scale", out->scales);
    for (size_t i = 0; i < out->total; i++) out->scales[i] = 1;
    return NULL;
}

gdbg_status *byte_operand_dequantize(const struct core_env *env, const struct byte_operand *operand, bool is_first,
                                     gdbg_tensor **out) {
    struct operand_lines lines;
    TRY(read_lines(env, operand, is_first, &lines));
    TRY(tensor_new(DT_FLOAT32, &operand->codes->shape, out));
    struct quantization how = {lines.scales, lines.zeros, lines.depth, lines.are_dense ? 1 : lines.count, lines.depth};
    dequantize_run(env->pool, &how, operand->codes, *out);
    return NULL;
}

struct integer_job {
    struct operand_lines a, b;
    struct shape batch;
    gdbg_tensor *out;
    const int32_t *bias;
    size_t bias_row_step, bias_column_step;
    byte_sums_fn *sum;

    size_t quads;
    uint32_t *rows;    // of `a`, packed, and then one of ones
    int32_t *row_sums; // less the zero points
    uint32_t *panels;  // for each worker
    size_t tile_rows, row_tiles, column_tiles;
};

// Packing

static uint32_t quad_at(const struct operand_lines *lines, size_t line, size_t quad) {
    size_t step = lines->are_dense ? 1 : lines->count, within = line % lines->count;
    const uint8_t *codes =
        lines->codes + (line - within) * lines->depth + within * (lines->are_dense ? lines->depth : 1);
    uint32_t word = 0;
    for (size_t k = MIN(4 * quad + 4, lines->depth); k-- > 4 * quad;)
        word = word << 8 | (codes[k * step] ^ lines->flip);
    return word;
}

static ALWAYS_INLINE uint32_t dense_quad(const uint8_t *codes, uint8_t flip) {
    uint32_t word = 0;
    memcpy(&word, codes, sizeof word);
    return word ^ flip * 0x01010101U;
}

CPU_CLONES static void pack_rows(void *context, struct tile tile) {
    const struct integer_job *job = context;
    const struct operand_lines a = job->a;
    size_t quads = job->quads, whole = a.are_dense ? a.depth / 4 : 0;
    for (size_t row = tile.begin; row < tile.end; row++) {
        uint32_t *restrict to = job->rows + row * quads, sum = 0;
        for (size_t k = 0; k < whole; k++) to[k] = dense_quad(a.codes + row * a.depth + 4 * k, a.flip);
        for (size_t k = whole; k < quads; k++) to[k] = quad_at(&a, row, k);
        for (size_t k = 0; k < quads; k++)
            sum += (to[k] & 255) + (to[k] >> 8 & 255) + (to[k] >> 16 & 255) + (to[k] >> 24);
        job->row_sums[row] = (int32_t)(sum - (uint32_t)a.depth * (uint32_t)((int32_t)a.zeros[row] + a.flip));
    }
}

static ALWAYS_INLINE void interleave_rows(uint32_t *restrict to, const uint8_t *from, size_t stride, size_t columns,
                                          uint8_t flip) {
    for (size_t j = 0; j < columns; j++) {
        uint16_t low = (uint16_t)(from[j] | from[stride + j] << 8);
        uint16_t high = (uint16_t)(from[2 * stride + j] | from[3 * stride + j] << 8);
        to[j] = (low | (uint32_t)high << 16) ^ flip * 0x01010101U;
    }
}

CPU_CLONES static void pack_panel(const struct integer_job *job, size_t first, size_t columns, uint32_t *panel) {
    const struct operand_lines b = job->b;
    const uint8_t *codes = b.codes + first / b.count * b.count * b.depth + first % b.count;
    for (size_t k = 0; k < job->quads; k++, panel += BYTE_PANEL) {
        if (4 * k + 4 > b.depth) {
            for (size_t j = 0; j < columns; j++) panel[j] = quad_at(&b, first + j, k);
        } else if (b.are_dense) {
            for (size_t j = 0; j < columns; j++) panel[j] = dense_quad(b.codes + (first + j) * b.depth + 4 * k, b.flip);
        } else {
            for (size_t row = 4 * k + PREFETCH_ROWS; row < MIN(4 * k + PREFETCH_ROWS + 4, b.depth); row++)
                __builtin_prefetch(codes + row * b.count + columns - 1);
            interleave_rows(panel, codes + 4 * k * b.count, b.count, columns, b.flip);
        }
        for (size_t j = columns; j < BYTE_PANEL; j++) panel[j] = 0;
    }
}

// Tiles

// The columns of a panel.
struct panel_terms {
    size_t first, count; // among those of the result
    const float *scales;
    int32_t sums[BYTE_PANEL], zeros[BYTE_PANEL];
};

CPU_CLONES static void finish_row(const struct integer_job *job, const struct panel_terms *panel, size_t line,
                                  size_t out_row, int32_t *restrict sums) {
    int32_t zero = (int32_t)job->a.zeros[line] + job->a.flip, row_sum = job->row_sums[line];
    size_t count = panel->count;
    for (size_t j = 0; j < count; j++) sums[j] -= zero * panel->sums[j] + panel->zeros[j] * row_sum;
    if (job->bias) {
        const int32_t *bias = job->bias + out_row * job->bias_row_step;
        for (size_t j = 0; j < count; j++) sums[j] += bias[(panel->first + j) * job->bias_column_step];
    }
    void *out = tensor_element(job->out, out_row * job->b.count + panel->first);
    if (job->out->dtype == DT_INT32) {
        for (size_t j = 0; j < count; j++) ((int32_t *)out)[j] = sums[j];
        return;
    }
    float scale = job->a.scales[line];
    for (size_t j = 0; j < count; j++) ((float *)out)[j] = (float)sums[j] * (scale * panel->scales[j]);
}

static void multiply_tile(const struct integer_job *job, size_t index, uint32_t *panel) {
    const struct operand_lines *a = &job->a, *b = &job->b;
    size_t item = index / job->column_tiles / job->row_tiles, quads = job->quads;
    size_t first_row = index / job->column_tiles % job->row_tiles * job->tile_rows;
    size_t end_row = MIN(first_row + job->tile_rows, a->count);
    struct panel_terms terms = {.first = index % job->column_tiles * BYTE_PANEL};
    terms.count = MIN(b->count - terms.first, BYTE_PANEL);
    size_t a_line = job->batch.rank ? shape_broadcast_index(&a->batch, &job->batch, item) * a->count : 0;
    size_t b_line =
        (job->batch.rank ? shape_broadcast_index(&b->batch, &job->batch, item) * b->count : 0) + terms.first;

    pack_panel(job, b_line, terms.count, panel);
    job->sum(job->rows + a->total * quads, 1, quads, panel, terms.sums);
    terms.scales = b->scales + b_line;
    for (size_t j = 0; j < terms.count; j++) terms.zeros[j] = (int32_t)b->zeros[b_line + j] - b->flip;

    int32_t sums[SUMMED_ROWS][BYTE_PANEL];
    for (size_t row = first_row; row < end_row; row += SUMMED_ROWS) {
        size_t rows = MIN(end_row - row, SUMMED_ROWS);
        job->sum(job->rows + (a_line + row) * quads, rows, quads, panel, sums[0]);
        for (size_t i = 0; i < rows; i++) finish_row(job, &terms, a_line + row + i, item * a->count + row + i, sums[i]);
    }
}

static void multiply_tiles(void *context, struct tile tile) {
    const struct integer_job *job = context;
    uint32_t *panel = job->panels + (size_t)tile.worker * job->quads * BYTE_PANEL;
    for (size_t index = tile.begin; index < tile.end; index++) multiply_tile(job, index, panel);
}

static gdbg_status *multiply(const struct core_env *env, struct integer_job *job) {
    size_t quads = job->quads = CEIL_DIV(job->a.depth, 4);
    TRY(SCRATCH(env, job->rows, (job->a.total + 1) * quads));
    TRY(SCRATCH(env, job->row_sums, job->a.total));
    TRY(SCRATCH(env, job->panels, (size_t)thread_pool_size(env->pool) * quads * BYTE_PANEL + BYTE_PANEL));
    job->panels +=
        -(uintptr_t)job->panels / sizeof *job->panels % BYTE_PANEL; // so that no vector straddles cache lines
    for (size_t k = 0; k < quads; k++) job->rows[job->a.total * quads + k] = 0x01010101;
    parallel_for(env->pool, job->a.total, parallel_grain(quads), pack_rows, job);
    if (job->b.total == job->b.count) { // all of `a` meets one matrix
        job->a.count = job->a.total;
        job->batch.rank = 0;
    }
    job->row_tiles = CEIL_DIV(job->a.count, TILE_ROWS);
    job->tile_rows = CEIL_DIV(job->a.count, job->row_tiles);
    job->column_tiles = CEIL_DIV(job->b.count, BYTE_PANEL);
    size_t tiles = shape_span(&job->batch, 0, job->batch.rank) * job->row_tiles * job->column_tiles;
    return parallel_try(env->pool, tiles, parallel_grain((job->tile_rows + 16) * (quads + 16)), multiply_tiles, job);
}

// Where `a` has one scale, all the factors meet before they meet a sum, so that it is rounded only once more.
static void combine_scales(const struct integer_product *product, struct integer_job *job) {
    float factor = product->factor ? *product->factor : 1, divisor = product->divisor ? *product->divisor : 1;
    if (product->a.scale && product->a.scale->count == 1) {
        factor *= job->a.scales[0];
        for (size_t i = 0; i < job->a.total; i++) job->a.scales[i] = 1;
    }
    for (size_t i = 0; i < job->b.total; i++) job->b.scales[i] = factor * job->b.scales[i] / divisor;
}

static gdbg_status *read_bias(const gdbg_tensor *bias, const struct shape *result, struct integer_job *job) {
    const struct shape *shape = &bias->shape;
    if (result->rank != 2 || !broadcasts_to(shape, result)) {
        return INVALID("the bias has shape %s, which does not broadcast to the product's, %s", SHAPE_TEXT(shape),
                       SHAPE_TEXT(result));
    }
    job->bias = bias->data;
    job->bias_column_step = shape->rank >= 1 && shape->dims[shape->rank - 1] != 1;
    job->bias_row_step = shape->rank == 2 && shape->dims[0] != 1 ? (size_t)shape->dims[1] : 0;
    return NULL;
}

gdbg_status *integer_product_run(const struct core_env *env, const struct integer_product *product, enum dtype dtype,
                                 gdbg_tensor **out) {
    const gdbg_tensor *a = product->a.codes, *b = product->b.codes;
    if (a->shape.rank == 0 || b->shape.rank == 0) return INVALID("a scalar cannot be multiplied as a matrix");
    struct integer_job job = {.sum = byte_sums_usable(0)};
    TRY(matmul_shape(&(struct matmul){a, b, product->a.transposed, product->b.transposed}, &job.batch));
    if (product->bias) TRY(read_bias(product->bias, &job.batch, &job));
    AUTO(gdbg_tensor) result = NULL;
    TRY(tensor_new(dtype, &job.batch, &result));
    if (result->count > 0) {
        job.out = result;
        job.batch.rank = MAX(MAX(a->shape.rank, b->shape.rank) - 2, 0);
        TRY(read_lines(env, &product->a, true, &job.a));
        TRY(read_lines(env, &product->b, false, &job.b));
        combine_scales(product, &job);
        TRY(multiply(env, &job));
    }
    *out = STEAL(result);
    return NULL;
}

gdbg_status *dynamic_product_run(const struct core_env *env, const gdbg_tensor *reals, struct byte_operand b,
                                 gdbg_tensor **out) {
    AUTO(gdbg_tensor) codes = NULL;
    AUTO(gdbg_tensor) scale = NULL;
    AUTO(gdbg_tensor) zero_point = NULL;
    TRY(tensor_new(DT_UINT8, &reals->shape, &codes));
    TRY(tensor_new(DT_FLOAT32, SCALAR_SHAPE, &scale));
    TRY(tensor_new(DT_UINT8, SCALAR_SHAPE, &zero_point));
    TRY(quantize_dynamically(env, reals, codes, scale, zero_point));
    return integer_product_run(env, &(struct integer_product){{codes, scale, zero_point}, b}, DT_FLOAT32, out);
}
