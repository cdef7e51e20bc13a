// Ops that join strings.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/tensor/strided.h"

static void add_part(struct text *out, bool first, struct bytes separator, struct bytes part) {
    if (!first) text_append(out, separator.data, separator.size);
    text_append(out, part.data, part.size);
}

struct join_params {
    struct bytes separator;
    bool keep_dims;
};

static gdbg_status *join_prepare(struct kernel_setup *setup) {
    struct join_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->separator = attr_string(setup->node, "separator");
    params->keep_dims = attr_bool(setup->node, "keep_dims");
    return NULL;
}

static gdbg_status *join_compute(struct kernel_call *call) {
    const struct join_params *params = call->params;
    if (call->in_count == 0) return kernel_output(call, 0, SCALAR_SHAPE);
    int shaped = 0;
    for (int i = 1; i < call->in_count; i++) {
        if (call->in[shaped]->shape.rank == 0) shaped = i;
        if (call->in[i]->shape.rank > 0) TRY(kernel_expect_same_shape(call, i, shaped));
    }
    TRY(kernel_output(call, 0, &call->in[shaped]->shape));
    struct bytes separator = params->separator;
    SCOPED(text) text = {0};
    for (size_t at = 0; at < call->out[0]->count; at++) {
        for (int i = 0; i < call->in_count; i++) {
            add_part(&text, i == 0, separator, tensor_strings(call->in[i])[call->in[i]->shape.rank ? at : 0]);
        }
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[at]));
    }
    return NULL;
}

// Puts the joined axes last, so that the one named first changes fastest.
static gdbg_status *arrange_axes(const struct kernel_call *call, int *permutation, struct shape *result) {
    const struct join_params *params = call->params;
    const struct shape *shape = &call->in[0]->shape;
    const int64_t *axes = NULL;
    TRY(kernel_ints(call, 1, &axes));
    bool joined[MAX_RANK] = {0}, keep_dims = params->keep_dims;
    for (size_t i = 0; i < call->in[1]->count; i++) {
        int axis = 0;
        TRY(status_ok(shape_axis(axes[i], shape->rank, &axis))
                ? NULL
                : status_new(GDBG_OUT_OF_RANGE, "there is no axis %lld in shape %s", (long long)axes[i],
                             SHAPE_TEXT(shape)));
        if (joined[axis]) return INVALID("axis %d is named twice", axis);
        joined[axis] = true;
        permutation[shape->rank - 1 - (int)i] = axis;
    }
    result->rank = 0;
    for (int axis = 0, kept = 0; axis < shape->rank; axis++) {
        if (!joined[axis]) permutation[kept++] = axis;
        if (!joined[axis] || keep_dims) result->dims[result->rank++] = joined[axis] ? 1 : shape->dims[axis];
    }
    return NULL;
}

static gdbg_status *reduce_join_compute(struct kernel_call *call) {
    const struct join_params *params = call->params;
    int permutation[MAX_RANK];
    struct shape shape;
    TRY(arrange_axes(call, permutation, &shape));
    AUTO(gdbg_tensor) arranged = NULL;
    TRY(tensor_transpose(NULL, call->in[0], permutation, &arranged));
    TRY(kernel_output(call, 0, &shape));
    struct bytes separator = params->separator;
    const struct bytes *part = tensor_strings(arranged);
    SCOPED(text) text = {0};
    for (size_t at = 0, count = call->out[0]->count; at < count; at++) {
        for (size_t i = 0; i < arranged->count / count; i++) add_part(&text, i == 0, separator, *part++);
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[at]));
    }
    return NULL;
}

static gdbg_status *join_segments(struct kernel_call *call, const int64_t *ids, size_t width, size_t *next) {
    const struct join_params *params = call->params;
    size_t count = call->in[1]->count, segments = call->out[0]->count / width, *first = next + count;
    for (size_t i = count; i--;) { // chains each segment's rows, counted from 1
        next[i] = first[ids[i]];
        first[ids[i]] = i + 1;
    }
    SCOPED(text) text = {0};
    for (size_t at = 0; at < segments * width; at++) {
        for (size_t start = first[at / width], row = start; row; row = next[row - 1])
            add_part(&text, row == start, params->separator,
                     tensor_strings(call->in[0])[(row - 1) * width + at % width]);
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[at]));
    }
    return NULL;
}

static gdbg_status *segment_join_compute(struct kernel_call *call) {
    const gdbg_tensor *strings = call->in[0];
    struct shape leading = strings->shape, shape = {.rank = 1};
    const int64_t *ids = NULL;
    size_t *links = NULL;
    leading.rank = MIN(MAX(call->in[1]->shape.rank, 1), leading.rank);
    TRY(kernel_expect_shape(call, 1, &leading));
    TRY(kernel_ints(call, 1, &ids));
    TRY(kernel_expect_rank(call, 2, 0));
    TRY(kernel_int(call, 2, &shape.dims[0]));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        if (ids[i] < 0 || ids[i] >= shape.dims[0])
            return INVALID("segment_ids has %lld, which is not in [0, %lld)", (long long)ids[i],
                           (long long)shape.dims[0]);
    }
    TRY(shape_append_span(&shape, &strings->shape, leading.rank, strings->shape.rank));
    TRY(kernel_output(call, 0, &shape));
    if (call->out[0]->count == 0) return NULL;
    TRY(SCRATCH_ZEROED(call, links, call->in[1]->count + (size_t)shape.dims[0]));
    return join_segments(call, ids, shape_span(&shape, 1, shape.rank), links);
}

// N-grams.

struct ngram_params {
    struct bytes separator, left_pad, right_pad;
    const struct attr *widths;
    int64_t pad_width; // negative: as much as each width allows
    bool keeps_short;  // a sequence too short for any n-gram becomes one
};

// The n-grams of one width in one sequence: windows onto its words, with `padding` pads at each end.
struct ngram_windows {
    int64_t width, padding, count;
};

static gdbg_status *ngram_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct ngram_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    *params = (struct ngram_params){attr_string(node, "separator"), attr_string(node, "left_pad"),
                                    attr_string(node, "right_pad"), attr_list(node, "ngram_widths", ATTR_INT),
                                    attr_int(node, "pad_width"),    attr_bool(node, "preserve_short_sequences")};
    for (int i = 0; i < params->widths->count; i++) {
        int64_t width = params->widths->ints[i];
        if (width <= 0 || width > INT32_MAX)
            return INVALID("ngram_widths has %lld, which is no width", (long long)width);
    }
    return params->pad_width <= INT32_MAX ? NULL : INVALID("pad_width %lld is too large", (long long)params->pad_width);
}

static struct ngram_windows windows_of(const struct ngram_params *params, int64_t width, int64_t length) {
    int64_t padding = params->pad_width < 0 ? width - 1 : MIN(params->pad_width, width - 1);
    return (struct ngram_windows){width, padding, MAX(0, length + 2 * padding - width + 1)};
}

static int64_t ordinary_count(const struct ngram_params *params, int64_t length) {
    int64_t count = 0;
    for (int i = 0; i < params->widths->count; i++) count += windows_of(params, params->widths->ints[i], length).count;
    return count;
}

static bool is_kept_short(const struct ngram_params *params, int64_t length) {
    return params->keeps_short && length > 0 && ordinary_count(params, length) == 0;
}

static gdbg_status *add_windows(struct kernel_call *call, const struct bytes *words, int64_t length,
                                struct ngram_windows windows, struct bytes **out) {
    const struct ngram_params *params = call->params;
    SCOPED(text) text = {0};
    for (int64_t first = -windows.padding; first < windows.count - windows.padding; first++) {
        for (int64_t i = first; i < first + windows.width && !text.failed; i++) {
            add_part(&text, i == first, params->separator,
                     i < 0        ? params->left_pad
                     : i < length ? words[i]
                                  : params->right_pad);
        }
        TRY(keep_text(call, &text, (*out)++));
    }
    return NULL;
}

static gdbg_status *add_ngrams(struct kernel_call *call, const struct bytes *words, int64_t length, struct bytes *out) {
    const struct ngram_params *params = call->params;
    if (is_kept_short(params, length)) {
        if (params->pad_width < 0) return INVALID("preserve_short_sequences needs a pad_width of 0 or more");
        return add_windows(call, words, length, windows_of(params, length + 2 * params->pad_width, length), &out);
    }
    for (int i = 0; i < params->widths->count; i++) {
        TRY(add_windows(call, words, length, windows_of(params, params->widths->ints[i], length), &out));
    }
    return NULL;
}

static gdbg_status *check_splits(const int64_t *splits, size_t count, int64_t words) {
    if (words > 0 && count < 2) return INVALID("data_splits has %zu elements, but needs 2 or more", count);
    for (size_t i = 0; i < count; i++) {
        if (i ? splits[i] >= splits[i - 1] && (i + 1 < count || splits[i] == words) : splits[i] == 0) continue;
        return INVALID("data_splits must rise from 0 to %lld, but has %lld at %zu", (long long)words,
                       (long long)splits[i], i);
    }
    return NULL;
}

static gdbg_status *ngram_compute(struct kernel_call *call) {
    const struct ngram_params *params = call->params;
    const int64_t *splits = NULL;
    size_t count = call->in[1]->count;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(kernel_ints(call, 1, &splits));
    TRY(check_splits(splits, count, (int64_t)call->in[0]->count));
    int64_t *starts = NULL;
    TRY(SCRATCH_ZEROED(call, starts, count + 1));
    size_t rows = call->in[0]->count ? count - 1 : 0; // with no words at all there are no n-grams, even of pads
    for (size_t i = 0; i < rows; i++) {
        int64_t length = splits[i + 1] - splits[i];
        starts[i + 1] = starts[i] + ordinary_count(params, length) + is_kept_short(params, length);
    }
    TRY(kernel_output_ints(call, 1, &call->in[1]->shape, starts));
    TRY(kernel_output(call, 0, SHAPE(starts[rows])));
    for (size_t i = 0; i < rows; i++) {
        TRY(add_ngrams(call, tensor_strings(call->in[0]) + splits[i], splits[i + 1] - splits[i],
                       tensor_strings(call->out[0]) + starts[i]));
    }
    return NULL;
}

const struct kernel_def join_kernels[] = {
    {"StringJoin", DT_ANY, join_compute, join_prepare},
    {"ReduceJoin", DT_ANY, reduce_join_compute, join_prepare},
    {"UnsortedSegmentJoin", DT_ANY, segment_join_compute, join_prepare},
    {"StringNGrams", DT_ANY, ngram_compute, ngram_prepare},
    {0},
};
