// Splitting, cleaning and matching strings.
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/strings/split.h"
#include "runtime/kernels/strings/string_tools.h"

// An empty string has no tokens, and white space that is the separator is dropped from both ends.
static gdbg_status *split_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    const struct attr *limit = node_attr(call->node, "maxsplit");
    SCOPED(string_splitter) splitter = {attr_string(call->node, "delimiter"),
                                        .most_splits = limit ? limit->ints[0] : -1};
    TRY(kernel_output(call, 1, &in->shape));
    int64_t *counts = call->out[1]->data, longest = 0;
    for (size_t i = 0; i < in->count; i++) {
        struct bytes string = tensor_strings(in)[i];
        size_t before = splitter.tokens.count;
        if (splitter.separator.size == 0) string = bytes_stripped(string);
        if (string.size) TRY(split_string(&splitter, string));
        if (string.size && splitter.separator.size == 0 && splitter.tokens.items[splitter.tokens.count - 1].size == 0)
            splitter.tokens.count--;
        counts[i] = (int64_t)(splitter.tokens.count - before);
        longest = MAX(longest, counts[i]);
    }
    struct shape shape = in->shape;
    TRY(shape_append(&shape, longest));
    TRY(kernel_output(call, 0, &shape));
    for (size_t i = 0, next = 0; i < in->count; i++) {
        struct bytes *row = tensor_strings(call->out[0]) + i * (size_t)longest;
        for (int64_t j = 0; j < counts[i]; j++) row[j] = splitter.tokens.items[next++];
    }
    return NULL;
}

enum { CASE_KEPT, CASE_LOWER, CASE_UPPER };

// The node's `locale` is not consulted: case changes by Unicode's own rules, on any machine.
struct normalizer {
    int action;
    bool ignores_case;
    locale_t unicode;
    struct strmap stop_words; // in lower case if that is ignored
};

static void normalizer_release(void *params) {
    struct normalizer *normalizer = params;
    if (normalizer->unicode) freelocale(normalizer->unicode);
    strmap_free(&normalizer->stop_words);
}

// What a word is looked up by. It may be in `buffer`.
static gdbg_status *word_key(const struct normalizer *normalizer, struct bytes word, struct text *buffer,
                             struct bytes *out) {
    text_truncate(buffer, 0);
    if (normalizer->ignores_case) add_recased(buffer, word, normalizer->unicode, false);
    *out = normalizer->ignores_case ? text_bytes(buffer) : word;
    return text_status(buffer);
}

static gdbg_status *add_stop_words(struct kernel_setup *setup, struct normalizer *normalizer) {
    const struct attr *words = attr_list(setup->node, "stopwords", ATTR_STRING);
    SCOPED(text) buffer = {0};
    for (int i = 0; i < words->count; i++) {
        struct bytes key;
        TRY(word_key(normalizer, words->strings[i], &buffer, &key));
        TRY(ALLOCATED(key.data = arena_copy(setup->arena, key.data, key.size, 1)));
        TRY(strmap_put(&normalizer->stop_words, key, normalizer));
    }
    return NULL;
}

static gdbg_status *normalizer_prepare(struct kernel_setup *setup) {
    struct normalizer *normalizer = NULL;
    TRY(KERNEL_PARAMS(setup, normalizer));
    TRY(onnx_choice(setup->node, "case_change_action", (const char *[]){"NONE", "LOWER", "UPPER", NULL},
                    &normalizer->action));
    normalizer->ignores_case = !attr_int(setup->node, "is_case_sensitive");
    TRY(recase_locale_new(&normalizer->unicode));
    return add_stop_words(setup, normalizer);
}

// If no word is left, there is one empty string.
static gdbg_status *normalizer_compute(struct kernel_call *call) {
    const struct normalizer *normalizer = call->params;
    const gdbg_tensor *in = call->in[0];
    struct shape shape = in->shape;
    if (shape.rank != 1 && (shape.rank != 2 || shape.dims[0] != 1))
        return INVALID("X must be a vector or a matrix of one row, but has shape %s", SHAPE_TEXT(&shape));
    struct bytes *kept = NULL;
    int64_t count = 0;
    SCOPED(text) buffer = {0};
    TRY(SCRATCH_ZEROED(call, kept, in->count + 1));
    for (size_t i = 0; i < in->count; i++) {
        struct bytes word = tensor_strings(in)[i], key;
        TRY(word_key(normalizer, word, &buffer, &key));
        if (strmap_get(&normalizer->stop_words, key)) continue;
        if (normalizer->action != CASE_KEPT) {
            text_truncate(&buffer, 0);
            add_recased(&buffer, word, normalizer->unicode, normalizer->action == CASE_UPPER);
            TRY(keep_text(call, &buffer, &word));
        }
        kept[count++] = word;
    }
    shape.dims[shape.rank - 1] = MAX(count, 1);
    return kernel_output_from(call, 0, &shape, kept);
}

const struct kernel_def onnx_string_kernels[] = {
    {"RegexFullMatch", ALL_OPSETS, .like = "StaticRegexFullMatch"},
    {"StringConcat", DT_STRING, ALL_OPSETS, .like = "Add"},
    {"StringNormalizer", DT_ANY, normalizer_compute, normalizer_prepare, normalizer_release, ALL_OPSETS},
    {"StringSplit", DT_ANY, split_compute, ALL_OPSETS},
    {0},
};
