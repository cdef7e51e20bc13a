// Counts a model's nodes by op, those in functions too.
#pragma once

#include "runtime/exec/session.h"

struct op_count {
    const struct node *first;
    size_t nodes;
    enum dtype dtype; // of `first`, if gdbg has the op but not for that dtype
};
typedef VEC(struct op_count) op_count_list;

// Each list has the commonest op first. A zeroed census is empty.
struct op_census {
    op_count_list ops;
    op_count_list unsupported; // nodes that have no kernel, or a defect
};

MUST_USE gdbg_status *op_census_take(const struct session *session, struct op_census *out);
void op_census_free(struct op_census *census);

// As the file has them: an ONNX one does not count its inputs and initializers.
size_t census_node_count(const struct model *model);
