// The order of a tfdbg run's executions, of which its files give only the times.
#pragma once

#include "dumps/format/dump.h"

// The entries of each tensor, but for redundant ones. It is valid until the entries are moved.
struct ordered_executions {
    size_t *first_tensors; // by node id: the number of its first output
    size_t *ends;          // by tensor: where its stretch of `all` ends
    struct dump_entry **all;
    size_t tensor_count;
};

struct execution_list {
    struct dump_entry *const *items;
    size_t count;
};

MUST_USE gdbg_status *executions_init(struct ordered_executions *self, struct dump *dump);
void ordered_executions_free(struct ordered_executions *self);
struct execution_list executions_at(const struct ordered_executions *self, size_t tensor);
struct execution_list executions_of(const struct ordered_executions *self, struct edge tensor);

// Each machine of a cluster has its own clock. Puts forward those by which a tensor was used before it was made, and
// sorts the entries again.
MUST_USE gdbg_status *align_clocks(struct dump *dump);
