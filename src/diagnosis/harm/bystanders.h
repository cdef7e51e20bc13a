// The nodes that made a NaN or Inf and are no origin. One is cleared only if its bad values can be shown to have left
// no mark that bears on the answer.
#pragma once

#include "src/diagnosis/harm/hiding.h"

struct bystander {
    const struct node *node;
    int64_t iteration;
    uint64_t run;
    uint8_t kinds;
    bool cleared; // it has been shown to have no part in the answer, or if there is none, to do no harm
};

// A zeroed one is empty.
struct bystanders {
    VEC(struct bystander) list;
    size_t *places; // private; by node id: where it is in the list, plus one
};
void bystanders_free(struct bystanders *bystanders);

// Adds those of a trace. The ones whose NaN or Inf goes into any of `doubts` are not cleared.
MUST_USE gdbg_status *bystanders_add(struct bystanders *bystanders, struct trace *trace,
                                     const struct hiding *const *doubts, size_t doubt_count);
// Replaces them with those of a trace in which blame has led to `origins`. `is_hidden`: it began at a hidden harm.
MUST_USE gdbg_status *bystanders_find(struct bystanders *bystanders, const struct kernel_registry *registry,
                                      struct trace *trace, const value_list *origins, bool is_hidden);
