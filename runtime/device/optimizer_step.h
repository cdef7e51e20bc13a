// What an optimizer's update rule is given.
#pragma once

#include "base/compiler.h"

// clang-format off
#define OPTIMIZER_RULES(X)                                                                                 \
    X(gradient_descent) X(momentum) X(keras_momentum) X(adagrad) X(adadelta) X(adam) X(rms_prop)           \
    X(centered_rms_prop) X(amsgrad) X(adamax) X(proximal_descent) X(proximal_adagrad) X(dual_averaging)    \
    X(ftrl) X(add_sign) X(power_sign)
// clang-format on
#define OPTIMIZER_KIND(rule) OPTIMIZER_##rule,
enum optimizer_kind { OPTIMIZER_RULES(OPTIMIZER_KIND) };

// The scalar inputs.
enum optimizer_setting {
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
