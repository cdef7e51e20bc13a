// What `why` finds in a program, in a form that can be held against what it finds in a smaller one.
#pragma once

#include "src/debugger/debugger.h"
#include "src/diagnosis/nan/why.h"

// A zeroed one is none. Its nodes are those of the program's model.
struct program_fault {
    enum { FAULT_NONE, FAULT_BAD_VALUE, FAULT_HIDDEN, FAULT_FAILURE } kind;
    uint64_t run;
    const struct node *node;   // that made the NaN or Inf, or failed
    const struct node *hider;  // of FAULT_HIDDEN
    const struct node *origin; // of the NaN or Inf that a node failed on, or NULL
    bool is_given;             // the bad value is fed, read or constant, and not computed
    bool needs_nan;            // it is an infinity that is a fault only for the NaN that it leads to
    bool has_nan;              // in the end
    gdbg_status *failure;
    struct text words; // the cause, or the error's message
};
void program_fault_free(struct program_fault *fault);

// Does the program's runs as `gdbg why` does. `verdict` gets the traces.
MUST_USE gdbg_status *fault_find(struct debugger *debugger, struct verdict *verdict, struct program_fault *out);
// Does them all, and finds only a failure.
MUST_USE gdbg_status *fault_find_failure(struct debugger *debugger, struct program_fault *out);

// Whether a fault in a part of a program may stand for that of the whole.
bool fault_resembles(const struct program_fault *whole, const struct program_fault *part);
// Whether it is also told in the same words and with the same numbers, but for positions and shapes.
bool fault_equals(const struct program_fault *whole, const struct program_fault *part);

// The first value on the verdict's path that holds NaN, or NULL.
struct trace_value *first_nan_on_path(const struct verdict *verdict);
