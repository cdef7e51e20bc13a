// The latest of what has been said outside pages: gdbg's notices, and the output of Print ops.
#pragma once

#include "src/page/page.h"

// A zeroed one is empty.
struct message_log {
    struct text lines;                 // each is a byte for its kind, printable text, and a NUL
    uint64_t line_count, output_count; // since the start, with those that have been dropped
    uint64_t heard;                    // how many of the lines message_log_tell_news has been through
};

enum message_kind { MESSAGE_NOTICE = 'n', MESSAGE_OUTPUT = 'o' };

// Adds the lines of `text`. The oldest make way past a few megabytes.
void message_log_add(struct message_log *messages, enum message_kind kind, struct bytes text);
void message_log_free(struct message_log *messages);

// Adds a row for every line.
MUST_USE gdbg_status *message_log_view(const struct message_log *messages, struct page *page);
// Adds rows for the notices that have come since the last call.
void message_log_tell_news(struct message_log *messages, struct page *page);
