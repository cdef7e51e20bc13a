// The arithmetic of attention.
#include "runtime/blas/gemm.h"
#include "runtime/elements/elem.h"
#include "runtime/kernels/cores/softmax.h"
#include "runtime/kernels/math/vector_math.h"
#include "runtime/kernels/onnx/recurrent_attention/attention.h"
#include "runtime/tensor/convert.h"

enum { MOST_QUERIES = 96 }; // in a block: enough to pay for packing the keys

struct attention_work {
    const struct attention *attention;
    struct multiplier multiplier;
    size_t block_size, blocks; // of the queries of one head
    size_t stride;             // of the rows of scores, which have room for a sink
    elem *space;               // a block of such rows for each worker
};

// The scores of one query.
struct score_row {
    elem *scores;
    size_t item, head, query;
    size_t count;      // of the keys that have been scored
    size_t begin, end; // of those that are not hidden
};

static const elem *bias_row(const struct score_bias *bias, const struct score_row *row) {
    if (!bias->data) return NULL;
    return (const elem *)bias->data + row->item * bias->batch_step + row->head * bias->head_step +
           row->query * bias->query_step;
}

static void find_visible_keys(const struct attention *attention, struct score_row *row) {
    struct key_span span = attention->spans[row->item];
    size_t reach = attention->causal ? (size_t)MAX(span.first_query + (int64_t)row->query + 1, 0) : span.count;
    row->end = MIN(reach, span.count);
    row->begin = attention->window && reach > attention->window ? MIN(reach - attention->window, row->end) : 0;
}

static bool sees_a_key(const struct attention *attention, const struct score_row *row) {
    const elem *first = bias_row(&attention->biases[0], row), *second = bias_row(&attention->biases[1], row);
    for (size_t key = row->begin; key < row->end; key++) {
        if (!(first && first[key] == -INFINITY) && !(second && second[key] == -INFINITY)) return true;
    }
    return false;
}

static void report_scores(const struct attention *attention, const struct score_row *row, enum score_stage stage) {
    if (!attention->scores || attention->stage != stage) return;
    size_t width = (size_t)attention->scores->shape.dims[3], count = MIN(row->count, width);
    size_t index = (row->item * attention->queries.count + row->head) * attention->queries.length + row->query;
    elem *to = tensor_element(attention->scores, index * width);
    memory_copy(to, row->scores, count * sizeof(elem));
    memory_clear(to + count, (width - count) * sizeof(elem));
}

static void clear_hidden(const struct score_row *row) {
    memory_clear(row->scores, row->begin * sizeof(elem));
    memory_clear(row->scores + row->end, (row->count - row->end) * sizeof(elem));
}

// Returns whether that left a NaN.
static ALWAYS_INLINE bool add_minus_infinity(elem *scores, size_t begin, size_t end) {
    int nans = 0;
    for (size_t key = begin; key < end; key++) {
        scores[key] -= INFINITY;
        nans |= isnan(scores[key]);
    }
    return nans;
}

static ALWAYS_INLINE void hide_keys(const struct attention *attention, struct score_row *row) {
    if (attention->skips_hidden) {
        clear_hidden(row);
        return;
    }
    size_t real_keys = attention->spans[row->item].count;
    bool before = add_minus_infinity(row->scores, 0, row->begin);
    bool after = add_minus_infinity(row->scores, row->end, real_keys);
    for (size_t key = real_keys; key < row->count; key++) row->scores[key] = -INFINITY;
    if (before || after) row->begin = 0, row->end = real_keys;
}

static void round_to(enum dtype dtype, elem *values, size_t count) {
    if (!dtype || dtype_size(dtype) >= sizeof(elem)) return;
    float narrow[256];
    for (size_t at = 0; at < count; at += ARRAY_SIZE(narrow)) {
        size_t size = MIN(count - at, ARRAY_SIZE(narrow));
        convert_elements(narrow, dtype, values + at, ELEM_DTYPE, size);
        convert_elements(values + at, ELEM_DTYPE, narrow, dtype, size);
    }
}

static void take_softmax(const struct attention *attention, const struct score_row *row) {
    elem *visible = row->scores + row->begin;
    size_t count = row->end - row->begin;
    if (attention->sinks) visible[count++] = ((const elem *)attention->sinks)[row->head];
    round_to(attention->softmax_dtype, visible, count);
    TYPED(softmax_in_place)(visible, count);
    round_to(attention->softmax_dtype, visible, count);
}

// Turns a row of dot products into the weights of the values.
CPU_CLONES static void weigh_keys(const struct attention *attention, struct score_row row) {
    elem *scores = row.scores, scale = (elem)attention->scale, softcap = (elem)attention->softcap;
    size_t count = row.count;
    for (size_t key = 0; key < count; key++) scores[key] *= scale;
    report_scores(attention, &row, SCORES_SCALED);
    if (softcap > 0) {
        for (size_t key = 0; key < count; key++) scores[key] /= softcap;
        TYPED(vector_tanh)(scores, scores, count);
        for (size_t key = 0; key < count; key++) scores[key] *= softcap;
    }
    report_scores(attention, &row, SCORES_CAPPED);
    for (size_t i = 0, real_keys = attention->spans[row.item].count; i < ARRAY_SIZE(attention->biases); i++) {
        const elem *bias = bias_row(&attention->biases[i], &row);
        for (size_t key = 0; key < (bias ? real_keys : 0); key++) scores[key] += bias[key];
    }
    find_visible_keys(attention, &row);
    bool is_blind = !sees_a_key(attention, &row);
    hide_keys(attention, &row);
    report_scores(attention, &row, SCORES_BIASED);
    if (is_blind)
        row.begin = row.end;
    else
        take_softmax(attention, &row);
    clear_hidden(&row);
    report_scores(attention, &row, SCORES_WEIGHTS);
}

static void multiply(const struct attention_work *job, int worker, const struct gemm *gemm) {
    if (gemm->columns == 0) return;
    if (gemm->depth > 0) {
        multiplier_run(&job->multiplier, worker, gemm);
        return;
    }
    for (size_t row = 0; row < gemm->rows; row++)
        memory_clear((elem *)gemm->out + row * gemm->out_stride, gemm->columns * sizeof(elem));
}

static struct matrix matrix_of(const struct heads *heads, size_t item, size_t head, size_t position) {
    return (struct matrix){heads_vector(heads, item, head, position), heads->position_step};
}

static void attend_blocks(void *context, struct tile tile) {
    const struct attention_work *job = context;
    const struct attention *attention = job->attention;
    const struct heads *queries = &attention->queries, *keys = &attention->keys, *out = &attention->out;
    elem *scores = job->space + (size_t)tile.worker * job->block_size * job->stride;
    for (size_t block = tile.begin; block < tile.end; block++) {
        size_t first = block % job->blocks * job->block_size, rows = MIN(queries->length - first, job->block_size);
        size_t head = block / job->blocks % queries->count, item = block / job->blocks / queries->count;
        size_t key_head = head / (queries->count / keys->count), real_keys = attention->spans[item].count;
        size_t scored = attention->scores ? keys->length : real_keys;
        multiply(job, tile.worker,
                 &(struct gemm){rows, scored, queries->size, matrix_of(queries, item, head, first),
                                matrix_transposed(matrix_of(keys, item, key_head, 0)), scores, job->stride});
        for (size_t i = 0; i < rows; i++)
            weigh_keys(attention, (struct score_row){scores + i * job->stride, item, head, first + i, scored});
        multiply(job, tile.worker,
                 &(struct gemm){rows, out->size, real_keys, (struct matrix){scores, job->stride},
                                matrix_of(&attention->values, item, key_head, 0), heads_vector(out, item, head, first),
                                out->position_step});
    }
}

gdbg_status *TYPED(attention_run)(const struct core_env *env, const struct attention *attention) {
    const struct heads *queries = &attention->queries;
    size_t keys = attention->keys.length, size = MAX(queries->size, attention->values.size);
    struct attention_work job = {attention, .blocks = CEIL_DIV(queries->length, MOST_QUERIES)};
    job.block_size = CEIL_DIV(queries->length, job.blocks);
    job.stride = (keys / 16 + 1) * 16;
    int workers = thread_pool_size(env->pool);
    struct gemm largest = {job.block_size, MAX(keys, size), MAX(keys, size)};
    TRY(multiplier_init(&job.multiplier, ELEM_DTYPE, &largest, env->pool, env->scratch));
    TRY(ALLOCATED(job.space = arena_alloc(env->scratch, job.stride, (size_t)workers * job.block_size * sizeof(elem))));
    size_t grain = parallel_grain(MAX(job.block_size, 8) * keys * (size / 8 + 4));
    return parallel_try(env->pool, queries->batch * queries->count * job.blocks, grain, attend_blocks, &job);
}
