// Ops that find the best element along an axis. A row's `loop` is a search_loop.
#pragma once

#include "runtime/kernels/onnx/onnx.h"

MUST_USE gdbg_status *onnx_search_compute(struct kernel_call *call);
MUST_USE gdbg_status *onnx_hardmax_compute(struct kernel_call *call);
