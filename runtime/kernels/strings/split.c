// Ops that split strings into a sparse tensor of tokens.
#include "runtime/kernels/strings/split.h"

#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"

enum { SPLIT_AT_ANY_BYTE, SPLIT_AT_STRING };

static gdbg_status *split_into_bytes(struct string_splitter *splitter, struct bytes string) {
    for (size_t i = 0; i < string.size; i++) TRY(VEC_PUSH(&splitter->tokens, bytes_between(string, i, i + 1)));
    return NULL;
}

static gdbg_status *split_at_any_byte(struct string_splitter *splitter, struct bytes string) {
    for (size_t begin = 0, end = 0; string.size && end <= string.size; end++) {
        if (end < string.size && !splitter->separates[(uint8_t)string.data[end]]) continue;
        if (end > begin || !splitter->skip_empty) TRY(VEC_PUSH(&splitter->tokens, bytes_between(string, begin, end)));
        begin = end + 1;
    }
    return NULL;
}

static gdbg_status *split_at_spaces(struct string_splitter *splitter, struct bytes rest) {
    for (int64_t splits = 0; splits != splitter->most_splits; splits++) {
        rest = bytes_without_leading_space(rest);
        if (rest.size == 0) return NULL;
        size_t end = 0;
        while (end < rest.size && !is_ascii_space(rest.data[end])) end++;
        TRY(VEC_PUSH(&splitter->tokens, bytes_between(rest, 0, end)));
        rest = bytes_without_leading_space(bytes_after(rest, end));
    }
    return VEC_PUSH(&splitter->tokens, rest);
}

static gdbg_status *split_at_string(struct string_splitter *splitter, struct bytes rest) {
    struct bytes separator = splitter->separator;
    for (int64_t splits = 0; splits != splitter->most_splits && rest.size; splits++) {
        const char *found = memmem(rest.data, rest.size, separator.data, separator.size);
        if (!found) break;
        size_t end = (size_t)(found - rest.data);
        TRY(VEC_PUSH(&splitter->tokens, bytes_between(rest, 0, end)));
        rest = bytes_after(rest, end + separator.size);
    }
    return VEC_PUSH(&splitter->tokens, rest);
}

gdbg_status *split_string(struct string_splitter *splitter, struct bytes string) {
    return splitter->separator.size ? split_at_string(splitter, string) : split_at_spaces(splitter, string);
}

static gdbg_status *split(struct string_splitter *splitter, int variant, struct bytes string) {
    if (variant == SPLIT_AT_STRING) return split_string(splitter, string);
    return splitter->separator.size ? split_at_any_byte(splitter, string) : split_into_bytes(splitter, string);
}

struct split_params {
    bool skip_empty;
    int64_t maxsplit;
};

static gdbg_status *split_prepare(struct kernel_setup *setup) {
    struct split_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->skip_empty = attr_bool(setup->node, "skip_empty");
    params->maxsplit = attr_int(setup->node, "maxsplit");
    return NULL;
}

static gdbg_status *split_compute(struct kernel_call *call) {
    const struct split_params *params = call->params;
    SCOPED(string_splitter) splitter = {.skip_empty = params->skip_empty, .most_splits = params->maxsplit};
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(scalar_string(call, 1, &splitter.separator));
    for (size_t i = 0; i < splitter.separator.size; i++) splitter.separates[(uint8_t)splitter.separator.data[i]] = true;
    int64_t rows = (int64_t)call->in[0]->count, longest = 0, *counts = NULL;
    TRY(SCRATCH(call, counts, rows));
    for (int64_t row = 0; row < rows; row++) {
        size_t before = splitter.tokens.count;
        TRY(split(&splitter, call->def->variant, tensor_strings(call->in[0])[row]));
        counts[row] = (int64_t)(splitter.tokens.count - before);
        longest = MAX(longest, counts[row]);
    }
    int64_t total = (int64_t)splitter.tokens.count;
    TRY(kernel_output(call, 0, SHAPE(total, 2)));
    int64_t *index = call->out[0]->data;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < counts[row]; i++) {
            *index++ = row;
            *index++ = i;
        }
    }
    TRY(kernel_output_from(call, 1, SHAPE(total), splitter.tokens.items));
    return kernel_output_from(call, 2, SHAPE(2), (const int64_t[]){rows, longest});
}

const struct kernel_def split_kernels[] = {
    {"StringSplit", DT_ANY, split_compute, split_prepare, .variant = SPLIT_AT_ANY_BYTE},
    {"StringSplitV2", DT_ANY, split_compute, split_prepare, .variant = SPLIT_AT_STRING},
    {0},
};
