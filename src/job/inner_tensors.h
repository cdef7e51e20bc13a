// Fetches and feeds of tensors inside functions, which is where nearly all of a TensorFlow 2 model's are.
#pragma once

#include "src/job/job.h"

// As model_find_tensor, but it looks in functions too. Of several with that name it takes the one that the job calls,
// or else the one that the signature does.
MUST_USE gdbg_status *job_find_tensor(const struct job *job, const struct model *model, const char *name,
                                      struct edge *out);

// For each fetch in a function that the job does not call yet, makes targets of the nodes that do.
MUST_USE gdbg_status *job_reach_fetches(struct job *job, const struct model *model);

// In NAME=VALUE, the first sign that follows a name of the model, which may itself hold some. Else the first of all, or
// NULL.
const char *find_equals_after_name(const struct model *model, const char *assignment);
