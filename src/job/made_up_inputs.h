// Makes up inputs for an ONNX model, in shapes that agree with each other and with values that suit their purposes.
#pragma once

#include "src/job/job.h"

// Feeds the inputs among `needed` that have no value, and fits those made up earlier to the user's.
MUST_USE gdbg_status *inputs_make_up(struct job *job, const struct model *model, const node_list *needed);

// Gives a made-up input another shape, as far as its dimensions are free, and fits the others to it.
MUST_USE gdbg_status *inputs_reshape(struct job *job, struct edge tensor, const struct shape *shape);
