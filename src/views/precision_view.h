// The page of `gdbg precision`.
#pragma once

#include "src/page/page.h"
#include "src/precision/precision.h"

struct precision_style {
    size_t width;
    bool lists_all;
    const char *written; // where the mixed model has gone, or NULL
};

MUST_USE gdbg_status *precision_view(const struct precision *precision, const struct precision_style *style,
                                     struct page *page);

// Its JSON alone.
void precision_json(const struct precision *precision, const char *written, struct json *json);

// "its result reaches 9.3e+06, and float16 ends at 65504", for a node that fails on its own.
void precision_write_evidence(const struct precision_node *node, struct text *out);
const char *precision_cause_name(const struct precision_node *node); // "overflow"
