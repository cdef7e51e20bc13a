// The graph in a TensorBoard events file.
#pragma once

#include "base/file.h"

struct logged_graph {
    struct bytes message; // part of the file; empty if the log has no graph
    bool is_meta_graph;
};

// Finds the last GraphDef or MetaGraphDef. A log may end in mid-record; that, or a corrupt record, is an error only if
// no graph comes before it.
MUST_USE gdbg_status *events_find_graph(const struct mapped_file *file, struct logged_graph *out);
