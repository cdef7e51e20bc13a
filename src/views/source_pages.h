// The files of the program that built the graph, and one of them with what each line made.
#pragma once

#include "base/regex.h"
#include "dumps/format/dump.h"
#include "runtime/graph/source.h"
#include "src/page/page.h"
#include "src/watch/profile.h"

// What the pages draw on.
struct source_facts {
    const struct model *model;
    const struct dump *dump;       // NULL before the first run
    const struct profile *profile; // needed only for a cost
};

struct source_list_query {
    const struct regex *path, *node; // may be NULL
};
MUST_USE gdbg_status *source_list_view(const struct source_facts *facts, const struct source_list_query *query,
                                       struct page *page);

enum line_cost { COST_NONE, COST_EXEC_TIME, COST_OP_TIME };
#define LINE_COST_NAMES "none|exec_time|op_time"

struct source_file_query {
    bool tensors;       // of the dump, in place of nodes
    int64_t line, most; // to start near, or 0; names under a line
    int cost;
};
// A node counts for the innermost line of its stack that is in the file.
MUST_USE gdbg_status *source_file_view(const struct source_facts *facts, const struct source_file *file,
                                       const struct source_file_query *query, struct page *page);
