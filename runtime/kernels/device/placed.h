// In a session that has a device, every kernel is wrapped in one that runs it where the placer put it. A session
// without one pays nothing.
#pragma once

#include "runtime/kernels/registry.h"

// Replaces `*def` and `*params`, which are those of a prepared CPU kernel. The wrapper widens if need be, and releases
// the params. Nothing changes on failure.
MUST_USE gdbg_status *placed_kernel_wrap(const struct kernel_setup *setup, struct kernel_choice choice,
                                         const struct kernel_def **def, void **params);
