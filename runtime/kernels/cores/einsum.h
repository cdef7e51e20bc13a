// Einsum of one or two operands, on the CPU. Take more of them two at a time.
//
//   TRY(equation_bind(bytes_of("bij,bjk->bik"), operands, 2, &equation));
//   TRY(kernel_output(call, 0, &equation.shape));
//   return einsum_run(CORE_ENV(call), &equation, call->out[0]);
#pragma once

#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/cores/equation.h"

// All tensors have one dtype: float32, float64, complex64, complex128, int32, int64 or uint64.
MUST_USE gdbg_status *einsum_run(const struct core_env *env, const struct equation *equation, gdbg_tensor *out);
