// Which tensors a command applies to. Each regex matches from the start of a name, and NULL takes everything.
#pragma once

#include "base/notifier.h"
#include "base/regex.h"
#include "runtime/graph/model.h"

struct selection {
    const struct regex *node_name, *op_type, *dtype;
    const struct regex *excluded; // node names
};

// Sets `bits` in `by_id` for each node that the name and op regexes let through.
MUST_USE gdbg_status *selection_mark_nodes(const struct selection *selection, const struct model *model, uint8_t bits,
                                           uint8_t *by_id);

// Which dtypes pass, by enum dtype, as values and (named like float32_ref) as references.
struct dtype_choice {
    bool value[DT_COUNT], reference[DT_COUNT];
};
MUST_USE gdbg_status *selection_choose_dtypes(const struct selection *selection, struct dtype_choice *out);

// Tells the user of each regex that matches no node from the start of its name, but would further in.
MUST_USE gdbg_status *selection_explain_misses(const struct selection *selection, const struct model *model,
                                               const struct notifier *notifier);
