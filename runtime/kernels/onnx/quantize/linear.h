// QuantizeLinear and DequantizeLinear, which com.microsoft has too.
#pragma once

#include "runtime/kernels/kernel.h"

MUST_USE gdbg_status *quantize_linear_compute(struct kernel_call *call);
MUST_USE gdbg_status *dequantize_linear_compute(struct kernel_call *call);
