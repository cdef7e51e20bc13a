// One tensor of a comparison, as each side has it.
#pragma once

#include "src/compare/comparison.h"
#include "src/views/value_view.h"

// The data of TOPIC_PAIRS.
struct pairs_topic {
    const struct comparison *comparison;
};

// The pair of the tensor that side A calls `name`: of that loop pass unless it is negative, and else the first that
// differs, or the first.
MUST_USE gdbg_status *pair_find(const struct comparison *comparison, const char *name, int64_t iteration,
                                const struct pair **out);
// The command that shows a sample of side A beside its partner.
void pair_write_command(const struct sample *sample, struct text *out);

// Both values, with B's laid out like A's. A zeroed one is empty.
struct pair_values {
    struct value_topic topic; // of A; without a value if a side has only a summary
    struct value_twin twin;
};
// It must not move afterwards.
MUST_USE gdbg_status *pair_values_read(const struct comparison *comparison, const struct pair *pair,
                                       struct pair_values *out);
void pair_values_free(struct pair_values *values);

// "They differ by up to 0.5, at [2,3]".
void row_add_pair_difference(struct row *row, const struct pair *pair);

MUST_USE gdbg_status *pair_view(const struct comparison *comparison, const struct pair *pair, size_t width,
                                struct page *page);
