// Finds the steps of a trace at which a NaN or Inf vanishes and leaves its mark on an ordinary number. Each step that
// was given one is run again with numbers in its place. Whether the mark matters in the end is for harm.h to say.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

enum hiding_kind {
    HIDING_DECIDES,  // it stands for no number, and with some numbers the result is another
    HIDING_OVERFLOW, // it stands for a number that is too large for its type, with which the result is another
    HIDING_TESTED,   // the step asks whether it is finite
    HIDING_UNKNOWN,  // the step cannot be run again
};

enum { MOST_ALTERNATIVES = 3 };

struct hiding {
    enum hiding_kind kind;
    const struct trace_step *step;
    size_t occurrence; // how often its node had run in the trace before, on any thread
    uint8_t kinds;     // BAD_* bits: what vanished
    uint8_t born;      // BORN_* bits: how that was made

    // One of its outputs, with the operands as they were and with numbers in place of the bad ones. Not of
    // HIDING_UNKNOWN.
    int slot;
    gdbg_tensor *result, *alternatives[MOST_ALTERNATIVES];
    size_t alternative_count;
};

// A zeroed one is empty.
struct hidings {
    VEC(struct hiding) list; // in the order of their steps
};
void hidings_free(struct hidings *hidings);

// Looks at the first `step_count` steps. Afterwards `born` is set on their bad values.
MUST_USE gdbg_status *find_hidings(const struct kernel_registry *registry, struct trace *trace, size_t step_count,
                                   struct hidings *out);

// The first element from `from` on that is not bad itself and differs in an alternative, or NO_INDEX.
size_t hiding_next_change(const struct hiding *hiding, size_t alternative, size_t from);
