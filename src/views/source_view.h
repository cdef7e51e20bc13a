// The program that built the graph: a node's stack, the files on the stacks, and a file with the nodes of each line.
#pragma once

#include "runtime/graph/source.h"
#include "src/page/page.h"

// The stack that made the node, outermost first, or that none is known. In JSON, the member `traceback`.
MUST_USE gdbg_status *traceback_view(const struct node *node, struct page *page);

// "train.py:20 in predict", linked to `ps`.
void row_add_source_frame(struct row *row, const struct source_frame *frame);

// The members `file`, `line`, `function` and `text`.
void source_frame_json(struct json *json, const struct source_frame *frame);
