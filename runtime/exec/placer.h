// Decides which nodes of a model run on the session's GPU.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/kernels/registry.h"

// Fills `on_device`, by node id. A node stays on the CPU if the GPU cannot run it, or if it asks for the CPU. One that
// asks for nothing goes with those that it is colocated with, the variable that it reads or updates, and the calls of
// its function.
MUST_USE gdbg_status *placer_place(const struct model *model, const struct kernel_registry *registry, bool *on_device);
