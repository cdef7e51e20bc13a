// What the cores' own files share. Kernels have no need of it.
#pragma once

#include "runtime/device/device.h"
#include "runtime/device/jobs.h"
#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/tensor/transfer.h"

static inline MUST_USE gdbg_status *core_clear(const struct core_env *env, gdbg_tensor *tensor) {
    if (env->device) return transfer_fill(env->device, tensor, 0, tensor->count, NULL);
    memory_clear(tensor->data, tensor_size(tensor));
    return NULL;
}
