// Regex ops. The static ones have their pattern and rewrite as attributes, and the others as inputs.
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/re2_glue.h"
#include "runtime/kernels/strings/string_tools.h"

struct regex_params {
    struct re2_regex *regex; // of a static op
    struct bytes rewrite;
    bool replace_global;
};

static gdbg_status *regex_prepare(struct kernel_setup *setup) {
    struct regex_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->rewrite = attr_string(setup->node, "rewrite");
    params->replace_global = attr_bool(setup->node, "replace_global");
    return NULL;
}

static gdbg_status *static_prepare(struct kernel_setup *setup) {
    TRY(regex_prepare(setup));
    return re2_compile(attr_string(setup->node, "pattern"), &((struct regex_params *)setup->params)->regex);
}

static void static_release(void *params) { re2_free(((struct regex_params *)params)->regex); }

// The one that `prepare` made; otherwise it is compiled from input 1, and `*owned` has it.
static gdbg_status *regex_of(const struct kernel_call *call, struct re2_regex **owned, const struct re2_regex **out) {
    const struct regex_params *params = call->params;
    if (!params->regex) {
        struct bytes pattern;
        TRY(scalar_string(call, 1, &pattern));
        TRY(re2_compile(pattern, owned));
    }
    *out = params->regex ? params->regex : *owned;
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
    const struct regex_params *params = call->params;
    AUTO(re2_regex) owned = NULL;
    const struct re2_regex *regex = NULL;
    TRY(regex_of(call, &owned, &regex));
    struct bytes rewrite = params->rewrite;
    if (owned) TRY(scalar_string(call, 2, &rewrite));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    SCOPED(text) text = {0};
    for (size_t i = 0; i < call->in[0]->count; i++) {
        TRY(re2_replace(regex, tensor_strings(call->in[0])[i], rewrite, params->replace_global, &text));
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

const struct kernel_def regex_kernels[] = {
    {"RegexFullMatch", DT_ANY, match_compute, regex_prepare},
    {"StaticRegexFullMatch", DT_ANY, match_compute, static_prepare, static_release},
    {"RegexReplace", DT_ANY, replace_compute, regex_prepare},
    {"StaticRegexReplace", DT_ANY, replace_compute, static_prepare, static_release},
    {0},
};
