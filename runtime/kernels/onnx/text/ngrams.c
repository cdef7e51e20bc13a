// TfIdfVectorizer, which counts the n-grams of a pool in each row of tokens.
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/strings/string_tools.h"

#include <inttypes.h>

enum { MODE_TF, MODE_IDF, MODE_TFIDF };

// The pool is a tree of tokens. A step from a branch is keyed by the branch and the token.
struct gram_branch {
    int64_t column; // of the output, if the tokens so far are an n-gram that counts; otherwise -1
    float weight;
};
struct gram_step {
    const struct gram_branch *from; // NULL at the root
    const void *token;              // the first of its kind in the pool
};

struct gram_pool {
    int mode;
    int64_t shortest, longest, most_skips, columns;
    const float *weights; // by n-gram; may be NULL
    struct strmap tokens, steps;
};

static void pool_release(void *params) {
    struct gram_pool *pool = params;
    strmap_free(&pool->tokens);
    strmap_free(&pool->steps);
}

static struct bytes integer_token(const int64_t *value) { return (struct bytes){(const char *)value, sizeof *value}; }
static struct bytes step_key(const struct gram_step *step) { return (struct bytes){(const char *)step, sizeof *step}; }

// Moves `*branch` on by a token of the pool, adding what is missing.
static gdbg_status *grow(struct arena *arena, struct gram_pool *pool, const struct attr *items, int64_t at,
                         struct gram_branch **branch) {
    struct bytes token = items->kind == ATTR_STRING ? items->strings[at] : integer_token(&items->ints[at]);
    struct gram_step step = {*branch, strmap_get(&pool->tokens, token)};
    if (!step.token) {
        step.token = (int64_t *)items->values + at;
        TRY(strmap_put(&pool->tokens, token, (int64_t *)items->values + at));
    }
    *branch = strmap_get(&pool->steps, step_key(&step));
    if (*branch) return NULL;
    const struct gram_step *kept = arena_copy(arena, &step, 1, sizeof step);
    TRY(ALLOCATED(kept));
    TRY(ARENA_NEW(arena, *branch, 1));
    (*branch)->column = -1;
    return strmap_put(&pool->steps, step_key(kept), *branch);
}

static gdbg_status *read_grams(struct kernel_setup *setup, struct gram_pool *pool, const struct attr *items) {
    const struct attr *starts = attr_list(setup->node, "ngram_counts", ATTR_INT);
    const struct attr *columns = attr_list(setup->node, "ngram_indexes", ATTR_INT);
    int gram = 0;
    for (int length = 1; length <= starts->count; length++) {
        int64_t at = starts->ints[length - 1], end = length < starts->count ? starts->ints[length] : items->count;
        if (at < 0 || at > end || end > items->count || (end - at) % length) {
            return INVALID("ngram_counts puts the %d-grams from %" PRId64 " to %" PRId64
                           ", which does not fit a pool of %d",
                           length, at, end, items->count);
        }
        for (; at < end; at += length, gram++) {
            if (gram == columns->count)
                return INVALID("the pool has more n-grams than ngram_indexes, which has %d", gram);
            struct gram_branch *branch = NULL;
            for (int i = 0; i < length; i++) TRY(grow(setup->arena, pool, items, at + i, &branch));
            if (length < pool->shortest || length > pool->longest) continue;
            if (branch->column >= 0) return INVALID("n-gram %d of the pool repeats an earlier one", gram);
            branch->column = columns->ints[gram];
            branch->weight = pool->weights ? pool->weights[gram] : 1;
        }
    }
    return NULL;
}

static gdbg_status *read_columns(const struct node *node, struct gram_pool *pool) {
    const struct attr *columns = attr_list(node, "ngram_indexes", ATTR_INT),
                      *weights = attr_list(node, "weights", ATTR_FLOAT);
    for (int i = 0; i < columns->count; i++) {
        int64_t column = columns->ints[i];
        if (column < 0 || column == INT64_MAX)
            return INVALID("ngram_indexes[%d] is %" PRId64 ", which is out of range", i, column);
        pool->columns = MAX(pool->columns, column + 1);
    }
    if (pool->mode == MODE_TF || weights->count == 0) return NULL;
    if (weights->count != columns->count)
        return INVALID("there are %d weights for %d n-grams", weights->count, columns->count);
    pool->weights = weights->floats;
    return NULL;
}

static gdbg_status *pool_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct gram_pool *pool = NULL;
    TRY(KERNEL_PARAMS(setup, pool));
    TRY(onnx_choice(node, "mode", (const char *[]){"TF", "IDF", "TFIDF", NULL}, &pool->mode));
    pool->shortest = attr_int(node, "min_gram_length");
    pool->longest = attr_int(node, "max_gram_length");
    pool->most_skips = attr_int(node, "max_skip_count");
    if (pool->shortest < 1 || pool->longest < pool->shortest)
        return INVALID("n-grams cannot have from %" PRId64 " to %" PRId64 " tokens", pool->shortest, pool->longest);
    if (pool->most_skips < 0) return INVALID("max_skip_count must not be negative, but is %" PRId64, pool->most_skips);
    TRY(read_columns(node, pool));
    bool of_strings = node->input_ports[0].dtype == DT_STRING;
    const char *name = of_strings ? "pool_strings" : "pool_int64s";
    if (!node_attr(node, name))
        return INVALID("X is %s, but the node has no %s", dtype_name(node->input_ports[0].dtype), name);
    return read_grams(setup, pool, attr_list(node, name, of_strings ? ATTR_STRING : ATTR_INT));
}

static void count_row(const struct gram_pool *pool, const void *const *tokens, size_t length, float *counts) {
    for (size_t skip = 0; skip <= (size_t)pool->most_skips && skip < length; skip++) {
        for (size_t start = 0; start < length; start++) {
            const struct gram_branch *branch = NULL;
            for (size_t at = start; at < length; at += skip + 1) {
                branch = strmap_get(&pool->steps, step_key(&(struct gram_step){branch, tokens[at]}));
                if (!branch) break;
                bool counted_before = skip > 0 && at == start; // a single token skips nothing
                if (branch->column < 0 || counted_before) continue;
                counts[branch->column] = branch->weight + (pool->mode == MODE_IDF ? 0 : counts[branch->column]);
            }
        }
    }
}

static gdbg_status *vectorizer_compute(struct kernel_call *call) {
    const struct gram_pool *pool = call->params;
    const gdbg_tensor *in = call->in[0];
    if (in->shape.rank > 2) return INVALID("X must be a vector or a matrix, but has shape %s", SHAPE_TEXT(&in->shape));
    const int64_t *integers = NULL;
    const void **tokens = NULL;
    if (in->dtype != DT_STRING) TRY(kernel_ints(call, 0, &integers));
    TRY(SCRATCH(call, tokens, in->count));
    for (size_t i = 0; i < in->count; i++)
        tokens[i] = strmap_get(&pool->tokens, integers ? integer_token(&integers[i]) : tensor_strings(in)[i]);
    bool batched = in->shape.rank == 2;
    TRY(kernel_output_zeros(call, 0, batched ? SHAPE(in->shape.dims[0], pool->columns) : SHAPE(pool->columns)));
    size_t length = batched ? (size_t)in->shape.dims[1] : in->count, columns = (size_t)pool->columns;
    for (size_t row = 0; row * columns < call->out[0]->count; row++)
        count_row(pool, tokens + row * length, length, tensor_element(call->out[0], row * columns));
    return NULL;
}

const struct kernel_def onnx_ngram_kernels[] = {
    {"TfIdfVectorizer", DT_ANY, vectorizer_compute, pool_prepare, pool_release, ALL_OPSETS},
    {0},
};
