// Builds a model's startup runs. A zeroed draft is empty.
#pragma once

#include "runtime/graph/model.h"

struct startup_draft {
    node_list targets;
    edge_list feeds;
    VEC(gdbg_tensor *) values; // the model's
};
void startup_draft_free(struct startup_draft *draft);

// Fails unless `tensor` is a string. One that is fed already keeps its value.
MUST_USE gdbg_status *startup_feed_path(struct model *model, struct startup_draft *draft, struct edge tensor,
                                        const char *path);

// Adds the run to the model, unless it has no targets.
MUST_USE gdbg_status *startup_add(struct model *model, const struct startup_draft *draft, const char *purpose,
                                  bool optional);
