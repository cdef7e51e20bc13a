// Getting a session's state ready for its first run.
#pragma once

#include "src/job/init_log.h"

// Runs the `--init` nodes. For an automatic job, also the graph's own initialisers for whatever is still not set;
// then it settles the job's choices, and says what they are.
MUST_USE gdbg_status *initialise(struct init_log *init_log, struct job *job, const node_list *init_nodes,
                                 const struct notifier *notifier);

// The nodes that the job and the queue runners need.
MUST_USE gdbg_status *find_used_nodes(const struct model *model, const struct job *job, node_list *out);
