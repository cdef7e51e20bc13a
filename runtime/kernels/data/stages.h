// The stages that are used outside their own files.
#pragma once

#include "runtime/kernels/data/cursor.h"

extern const struct data_stage map_stage, batch_stage;
// Gives one element: the last state of its function.
extern const struct data_stage reduce_stage;
