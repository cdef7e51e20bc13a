// The regexes that users type: Perl-compatible, with bounded work. Several threads may use one at once.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

enum regex_anchor {
    REGEX_ANYWHERE,
    REGEX_FROM_START, // as Python's re.match
};

struct regex;

MUST_USE gdbg_status *regex_compile(struct bytes pattern, enum regex_anchor anchor, struct regex **out);
void regex_free(struct regex *regex);
DEFINE_AUTO(regex, regex_free)

// For names, of which there may be a million. It fails if the match needs more work than their lengths can justify.
MUST_USE gdbg_status *regex_test(const struct regex *regex, struct bytes subject, bool *matched);

// Looks from offset `start` on. The match's `data` is NULL if there is none.
MUST_USE gdbg_status *regex_find(const struct regex *regex, struct bytes subject, size_t start, struct bytes *out);

const char *regex_pattern(const struct regex *regex);
