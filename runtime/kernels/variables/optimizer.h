// The optimizers. One `compute` serves them all, on references and resources, dense and sparse; an optimizer is only
// its update rule. What each input means is read from its name in the op's signature.
#pragma once

#include "runtime/kernels/kernel.h"

// The scalar inputs.
enum setting {
    SETTING_LR,
    SETTING_ALPHA,
    SETTING_BETA,
    SETTING_BETA1,
    SETTING_BETA2,
    SETTING_BETA1_POWER,
    SETTING_BETA2_POWER,
    SETTING_EPSILON,
    SETTING_RHO,
    SETTING_MOMENTUM,
    SETTING_L1,
    SETTING_L2,
    SETTING_L2_SHRINKAGE,
    SETTING_LR_POWER,
    SETTING_LOGBASE,
    SETTING_SIGN_DECAY,
    SETTING_GLOBAL_STEP, // an int64; the others have the rule's dtype
    SETTING_COUNT,
};

enum { MOST_OPTIMIZER_VARIABLES = 4 };

struct optimizer_step {
    const void *settings[SETTING_COUNT]; // NULL where the op has none
    bool nesterov, update_slots, multiply_linear_by_lr, sparse;
};

// A run of elements of the variable and of its slots, in the order of the op's inputs, and their gradients.
struct optimizer_row {
    void *variables[MOST_OPTIMIZER_VARIABLES];
    const void *gradient;
    size_t count;
};

// A row's `loop`.
typedef void optimizer_rule(const struct optimizer_step *step, const struct optimizer_row *row);

// A row's `variant`: when TensorFlow insists on the signs of the learning rate and the penalties.
enum { OPTIMIZER_SIGNS_NEVER, OPTIMIZER_SIGNS_IF_SPARSE, OPTIMIZER_SIGNS_ALWAYS };

MUST_USE gdbg_status *optimizer_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *optimizer_compute(struct kernel_call *call);
