// Tries one execution of a node in the narrow type, apart from any session, on the inputs that it had in the wide one.
#pragma once

#include "runtime/exec/run.h"
#include "src/precision/deviation.h"

struct lone_execution {
    const struct kernel_registry *registry;
    const struct kernel_env *env;
    const struct node *wide, *narrow; // the node in each type
    // If its op lacks the narrow type, that type: its inputs and outputs are rounded to it. Otherwise DT_INVALID.
    enum dtype rounding;
    gdbg_tensor *const *inputs, *const *outputs; // of `wide`
    gdbg_tensor *const *narrow_inputs;           // those that have been converted already; NULL for the others
};

enum lone_cause {
    CAUSE_OVERFLOW,
    CAUSE_UNDERFLOW,
    CAUSE_DIGITS,
    CAUSE_REFUSAL, // its kernel fails
};

struct lone_result {
    struct deviation deviation; // of its worst output
    int slot;                   // of that
    struct shape shape;         // likewise
    enum dtype dtype;           // the narrow type
    double largest;             // the greatest finite magnitude in its wide float outputs

    // If the error is over the limit.
    enum lone_cause cause;
    enum { IN_INPUT, IN_OUTPUT, IN_ARITHMETIC } place; // where rounding does the harm
    int input;
    double value; // there, that the type cannot hold well enough
};

// Finds the cause only if the error is over `limit`.
MUST_USE gdbg_status *lone_execution_try(const struct lone_execution *execution, double limit, struct lone_result *out);
