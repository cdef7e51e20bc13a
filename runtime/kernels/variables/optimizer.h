// The optimizers. One `compute` serves them all, on references and resources, dense and sparse; an optimizer is only
// its update rule. What each input means is read from its name in the op's signature.
#pragma once

#include "runtime/device/optimizer_step.h"
#include "runtime/kernels/kernel.h"

// A row's `loop`. Its `data` points at the same rule's enum optimizer_kind.
typedef void optimizer_rule(const struct optimizer_step *step, const struct optimizer_row *row);

// A row's `variant`: when TensorFlow insists on the signs of the learning rate and the penalties.
enum { OPTIMIZER_SIGNS_NEVER, OPTIMIZER_SIGNS_IF_SPARSE, OPTIMIZER_SIGNS_ALWAYS };

MUST_USE gdbg_status *optimizer_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *optimizer_compute(struct kernel_call *call);
