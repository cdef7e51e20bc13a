// Regex ops. Models hold patterns for RE2, nearly all of which mean the same to PCRE2.
#include "base/regex.h"

#include "runtime/kernels/io/string_tools.h"
#include "runtime/kernels/io/tables.h"

enum { MOST_GROUPS = 10 }; // \0 to \9

static bool starts_at(struct bytes pattern, size_t at, const char *start) {
    return bytes_start_with(bytes_after(pattern, at), bytes_of(start));
}

static size_t past(struct bytes pattern, size_t at, const char *end) {
    const char *found = memmem(pattern.data + at, pattern.size - at, end, strlen(end));
    return found ? (size_t)(found - pattern.data) + strlen(end) : pattern.size;
}

// The end of the escape, the class or the single byte at `at`.
static size_t item_end(struct bytes pattern, size_t at) {
    if (starts_at(pattern, at, "\\Q")) return past(pattern, at, "\\E");
    if (pattern.data[at] != '[') return MIN(at + 1 + (pattern.data[at] == '\\'), pattern.size);
    at += starts_at(pattern, at, "[^") ? 2 : 1;
    at += starts_at(pattern, at, "]");
    while (at < pattern.size && pattern.data[at] != ']') {
        at = starts_at(pattern, at, "[:") ? past(pattern, at, ":]") : at + 1 + (pattern.data[at] == '\\');
    }
    return MIN(at + 1, pattern.size);
}

// Whether a group of flags that has an m, such as (?im), starts at `at`.
static bool sets_multi_line(struct bytes pattern, size_t at) {
    if (!starts_at(pattern, at, "(?")) return false;
    at += 2;
    while (starts_at(pattern, at, "i") || starts_at(pattern, at, "s") || starts_at(pattern, at, "U")) at++;
    return starts_at(pattern, at, "m");
}

// To PCRE2 a $ also matches before a final newline, which to RE2 it does only in multi-line mode.
static gdbg_status *compile(struct bytes pattern, enum regex_anchor anchor, struct regex **out) {
    SCOPED(text) translated = {0};
    bool multi_line = false;
    for (size_t at = 0, end = 0; at < pattern.size; at = end) {
        end = item_end(pattern, at);
        multi_line |= sets_multi_line(pattern, at);
        if (pattern.data[at] == '$' && !multi_line)
            text_add(&translated, "\\z");
        else
            text_append(&translated, pattern.data + at, end - at);
    }
    TRY(text_status(&translated));
    return regex_compile(text_bytes(&translated), anchor, out);
}

static gdbg_status *static_prepare(struct kernel_setup *setup) {
    struct regex *regex = NULL;
    TRY(compile(attr_string(setup->node, "pattern"), (enum regex_anchor)setup->def->variant, &regex));
    setup->params = regex;
    return NULL;
}

static void static_release(void *regex) { regex_free(regex); }

// The one that `prepare` made; otherwise it is compiled from input 1, and `*owned` has it.
static gdbg_status *regex_of(const struct kernel_call *call, struct regex **owned, const struct regex **out) {
    if (!call->params) {
        struct bytes pattern;
        TRY(scalar_string(call, 1, &pattern));
        TRY(compile(pattern, (enum regex_anchor)call->def->variant, owned));
    }
    *out = call->params ? call->params : *owned;
    return NULL;
}

static gdbg_status *match_compute(struct kernel_call *call) {
    AUTO(regex) owned = NULL;
    const struct regex *regex = NULL;
    TRY(regex_of(call, &owned, &regex));
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    for (size_t i = 0; i < call->in[0]->count; i++) {
        struct bytes match = {0};
        TRY(regex_find(regex, tensor_strings(call->in[0])[i], 0, &match, 1));
        ((bool *)call->out[0]->data)[i] = match.data != NULL;
    }
    return NULL;
}

struct replacer {
    const struct regex *regex;
    struct bytes rewrite; // up to its first bad escape
    bool everywhere;
};

// RE2 changes nothing if the rewrite names a group that the pattern lacks. At a bad escape it cuts the rewrite short,
// or changes nothing if only one match is to be replaced. Returns whether anything is to change.
static bool check_rewrite(struct replacer *replacer) {
    struct bytes rewrite = replacer->rewrite;
    for (size_t at = 0; at < rewrite.size; at++) {
        if (rewrite.data[at] != '\\') continue;
        int next = ++at < rewrite.size ? rewrite.data[at] : 0;
        if (next >= '0' && next <= '9') {
            if ((size_t)(next - '0') > regex_group_count(replacer->regex)) return false;
        } else if (next != '\\') {
            replacer->rewrite.size = MIN(replacer->rewrite.size, at - 1);
        }
    }
    return replacer->everywhere || replacer->rewrite.size == rewrite.size;
}

static void add_rewritten(struct text *out, struct bytes rewrite, const struct bytes *groups) {
    for (size_t at = 0; at < rewrite.size; at++) {
        bool is_group = rewrite.data[at] == '\\' && rewrite.data[++at] != '\\';
        struct bytes part = is_group ? groups[rewrite.data[at] - '0'] : bytes_between(rewrite, at, at + 1);
        text_append(out, part.data, part.size);
    }
}

static gdbg_status *replace(const struct replacer *replacer, struct bytes string, struct text *out) {
    size_t copied = 0;
    bool replaced = false;
    for (size_t from = 0; from <= string.size && (replacer->everywhere || !replaced);) {
        struct bytes groups[MOST_GROUPS];
        TRY(regex_find(replacer->regex, string, from, groups, MOST_GROUPS));
        if (!groups[0].data) break;
        size_t begin = string.size ? (size_t)(groups[0].data - string.data) : 0;
        if (replaced && groups[0].size == 0 && begin <= copied) { // an empty match may not touch the last one
            uint32_t code = 0;
            size_t size = from < string.size ? utf8_decode(bytes_after(string, from), &code) : 0;
            from += MAX(size, 1);
            continue;
        }
        text_append(out, bytes_after(string, copied).data, begin - MIN(copied, begin));
        add_rewritten(out, replacer->rewrite, groups);
        from = copied = begin + groups[0].size;
        replaced = true;
    }
    text_append(out, bytes_after(string, copied).data, string.size - copied);
    return NULL;
}

static gdbg_status *replace_compute(struct kernel_call *call) {
    AUTO(regex) owned = NULL;
    struct replacer replacer = {NULL, attr_string(call->node, "rewrite"), attr_bool(call->node, "replace_global")};
    TRY(regex_of(call, &owned, &replacer.regex));
    if (owned) TRY(scalar_string(call, 2, &replacer.rewrite));
    if (!check_rewrite(&replacer)) {
        kernel_forward(call, 0, call->in[0]);
        return NULL;
    }
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    SCOPED(text) text = {0};
    for (size_t i = 0; i < call->in[0]->count; i++) {
        TRY(replace(&replacer, tensor_strings(call->in[0])[i], &text));
        TRY(keep_text(call, &text, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

const struct kernel_def regex_kernels[] = {
    {"RegexFullMatch", DT_ANY, match_compute, .variant = REGEX_WHOLE},
    {"StaticRegexFullMatch", DT_ANY, match_compute, static_prepare, static_release, .variant = REGEX_WHOLE},
    {"RegexReplace", DT_ANY, replace_compute, .variant = REGEX_ANYWHERE},
    {"StaticRegexReplace", DT_ANY, replace_compute, static_prepare, static_release, .variant = REGEX_ANYWHERE},
    {0},
};
