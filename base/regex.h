// Perl-compatible regular expressions, with bounded work. One regex may be used by several threads at once.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

enum regex_anchor {
    REGEX_ANYWHERE,
    REGEX_FROM_START, // as Python's re.match
    REGEX_WHOLE,
};

struct regex;

MUST_USE gdbg_status *regex_compile(struct bytes pattern, enum regex_anchor anchor, struct regex **out);
void regex_free(struct regex *regex);
DEFINE_AUTO(regex, regex_free)

// For names, of which there may be a million. It fails if the match needs more work than their lengths can justify.
MUST_USE gdbg_status *regex_test(const struct regex *regex, struct bytes subject, bool *matched);

// Looks from offset `start` on. groups[0] is the match and groups[i] the i-th capture; `data` is NULL in those that
// took no part, and in groups[0] if nothing matched.
MUST_USE gdbg_status *regex_find(const struct regex *regex, struct bytes subject, size_t start, struct bytes *groups,
                                 size_t group_count);

size_t regex_group_count(const struct regex *regex); // of captures
const char *regex_pattern(const struct regex *regex);
