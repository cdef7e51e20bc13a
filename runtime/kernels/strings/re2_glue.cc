// No exception may leave this file, since its callers are C.
#include <re2/re2.h>

#include <new>
#include <string>

#include "runtime/kernels/strings/re2_glue.h"

struct re2_regex : RE2 {
    using RE2::RE2;
};

// Braces make whichever view of a string this release of RE2 takes: its own StringPiece, or Abseil's string_view.

gdbg_status *re2_compile(struct bytes pattern, struct re2_regex **out) try {
    AUTO(re2_regex) regex = new re2_regex({pattern.data, pattern.size}, RE2::Quiet);
    if (!regex->ok()) return INVALID("bad regex '%.*s' for RE2: %.200s", BYTES_ARGS(pattern), regex->error().c_str());
    *out = STEAL(regex);
    return nullptr;
} catch (const std::bad_alloc &) {
    return status_no_memory();
}

void re2_free(struct re2_regex *regex) { delete regex; }

gdbg_status *re2_matches_whole(const struct re2_regex *regex, struct bytes subject, bool *out) try {
    *out = RE2::FullMatch({subject.data, subject.size}, *regex);
    return nullptr;
} catch (const std::bad_alloc &) {
    return status_no_memory();
}

gdbg_status *re2_replace(const struct re2_regex *regex, struct bytes subject, struct bytes rewrite, bool everywhere,
                         struct text *out) try {
    std::string result(subject.data, subject.data + subject.size);
    if (everywhere)
        RE2::GlobalReplace(&result, *regex, {rewrite.data, rewrite.size});
    else
        RE2::Replace(&result, *regex, {rewrite.data, rewrite.size});
    text_append(out, result.data(), result.size());
    return text_status(out);
} catch (const std::bad_alloc &) {
    return status_no_memory();
}
