// Which results of a training job are judged, and how.
//
// A tally, such as an accuracy, depends on the weights only through choices, and jumps when a near tie goes the other
// way. It only has to stay finite. So does an optimizer's slot, whose errors show in its weight.
#pragma once

#include "src/precision/results.h"
#include "src/training/training.h"

// A zeroed one is empty.
struct stakes {
    const struct training *training;
    uint32_t *marks;   // by tensor id; NULL if nothing is trained
    bool *is_followed; // by node id: a variable whose value follows the weights smoothly
};

MUST_USE gdbg_status *stakes_find(const struct training *training, struct stakes *out);
void stakes_free(struct stakes *stakes);

enum result_kind stakes_of_fetch(const struct stakes *stakes, struct edge tensor);
enum result_kind stakes_of_variable(const struct stakes *stakes, const struct node *variable);
