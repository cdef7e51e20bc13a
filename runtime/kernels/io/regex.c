// Regex ops. The static ones have their pattern and rewrite as attributes, and the others as inputs.
#include "runtime/kernels/io/re2_glue.h"
#include "runtime/kernels/io/string_tools.h"
#include "runtime/kernels/kernel.h"

static gdbg_status *static_prepare(struct kernel_setup *setup) {
    struct re2_regex *regex = NULL;
    TRY(re2_compile(attr_string(setup->node, "pattern"), &regex));
    setup->params = regex;
    return NULL;
}

static void static_release(void *regex) { re2_free(regex); }

// The one that `prepare` made; otherwise it is compiled from input 1, and `*owned` has it.
static gdbg_status *regex_of(const struct kernel_call *call, struct re2_regex **owned, const struct re2_regex **out) {
    if (!call->params) {
        struct bytes pattern;
        TRY(scalar_string(call, 1, &pattern));
        TRY(re2_compile(pattern, owned));
    }
    *out = call->params ? call->params : *owned;
    return NULL;
}

static gdbg_status *match_compute(struct kernel_call *call) {
    AUTO(re2_regex) owned = NULL;
    const struct re2_regex *regex = NULL;
    TRY(regex_of(call, &owned, &regex));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (size_t i = 0; i < call->in[0]->count; i++)
        TRY(re2_matches_whole(regex, tensor_strings(call->in[0])[i], (bool *)call->out[0]->data + i));
    return NULL;
}

static gdbg_status *replace_compute(struct kernel_call *call) {
    AUTO(re2_regex) owned = NULL;
    const struct re2_regex *regex = NULL;
    TRY(regex_of(call, &owned, &regex));
    struct bytes rewrite = attr_string(call->node, "rewrite");
    if (owned) TRY(scalar_string(call, 2, &rewrite));
    bool everywhere = attr_bool(call->node, "replace_global");
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    SCOPED(text) text = {0};
    for (size_t i = 0; i < call->in[0]->count; i++) {
        TRY(re2_replace(regex, tensor_strings(call->in[0])[i], rewrite, everywhere, &text));
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

const struct kernel_def regex_kernels[] = {
    {"RegexFullMatch", DT_ANY, match_compute},
    {"StaticRegexFullMatch", DT_ANY, match_compute, static_prepare, static_release},
    {"RegexReplace", DT_ANY, replace_compute},
    {"StaticRegexReplace", DT_ANY, replace_compute, static_prepare, static_release},
    {0},
};
