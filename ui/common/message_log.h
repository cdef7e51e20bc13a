// The latest of what has been said outside pages: gdbg's notices, and the output of Print ops.
#pragma once

#include "src/page/page.h"

// A zeroed one is empty.
struct journal {
    struct text lines;                 // each is a byte for its kind, printable text, and a NUL
    uint64_t line_count, output_count; // since the start, with those that have been dropped
    uint64_t heard;                    // how many of the lines journal_tell_news has been through
};

enum journal_kind { JOURNAL_NOTICE = 'n', JOURNAL_OUTPUT = 'o' };

// Adds the lines of `text`. The oldest make way past a few megabytes.
void journal_add(struct journal *journal, enum journal_kind kind, struct bytes text);
void journal_free(struct journal *journal);

// Adds a row for every line.
MUST_USE gdbg_status *journal_view(const struct journal *journal, struct page *page);
// Adds rows for the notices that have come since the last call.
void journal_tell_news(struct journal *journal, struct page *page);
