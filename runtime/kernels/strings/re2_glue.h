// RE2, which is what the patterns in a graph are written for, as C sees it.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "base/text.h"

struct re2_regex;

MUST_USE gdbg_status *re2_compile(struct bytes pattern, struct re2_regex **out);
void re2_free(struct re2_regex *regex);
DEFINE_AUTO(re2_regex, re2_free)

MUST_USE gdbg_status *re2_matches_whole(const struct re2_regex *regex, struct bytes subject, bool *out);

// Appends `subject` to `out` with its first match replaced, or all of them. In `rewrite`, \0 to \9 are the groups.
MUST_USE gdbg_status *re2_replace(const struct re2_regex *regex, struct bytes subject, struct bytes rewrite,
                                  bool everywhere, struct text *out);

#ifdef __cplusplus
}
#endif
