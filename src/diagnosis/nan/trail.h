// Follows one finite element back, to say where a zero, a negative or a huge operand came from, until it reaches
// something that the user controls. At each op it goes to the operand that did most to make the result so.
#pragma once

#include "runtime/graph/capture.h"
#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

// What is odd about an element.
enum trait {
    TRAIT_NONE,
    TRAIT_ZERO, // or tiny
    TRAIT_NEGATIVE,
    TRAIT_LARGE,
    TRAIT_EMPTY, // its tensor has no elements
    TRAIT_VALUE, // nothing but that it is what it is
};

enum { GROWTH_SAMPLES = 5 };

struct growth {
    double factor; // from one run or pass to the next; 0 if there was no steady growth
    size_t count;  // how many of them were compared with the one before
};
// `sizes` are the largest magnitudes, the latest last.
struct growth growth_of(const double *sizes, size_t count);

struct clue {
    struct element element;
    const char *remark;   // may be NULL
    struct growth growth; // of a variable over runs, or of anything else over a loop's passes
};

// How large tensors were when the program began, which tells a weight that has grown from a pixel that is as it always
// was. `measure` gives the largest magnitude of each node's outputs or variable, by id, or NULL. It is asked only if
// needed.
struct usual_sizes {
    gdbg_status *(*measure)(void *context, const double **out);
    void *context;
};

// Zeroed but for `registry` and perhaps `usual`, it is empty.
struct trail {
    const struct kernel_registry *registry;
    struct usual_sizes usual;
    VEC(struct clue) clues; // the nearest first

    bool ends_large; // the last clue is a number that is large
    double grown_by; // that, over the largest of its tensor when the program began; 0 if unknown
    bool grows_in_loop;
    bool spans_rows;    // so that no one row of the data is to blame, as for a sum of zeros along the first axis
    bool lost_epsilon;  // a small number that was meant as a guard has been rounded away
    bool ends_at_queue; // that its element entered before the trace began

    struct arena arena; // holds the remarks
};
void trail_free(struct trail *trail);

MUST_USE gdbg_status *trail_follow(struct trail *trail, struct element start, enum trait trait);

// The same from the operand that did most to make a result overflow.
MUST_USE gdbg_status *trail_follow_operands(struct trail *trail, struct element result);

// The last clue's element; without a value if there is none.
struct element trail_end(const struct trail *trail);
// The weight that a value is, where a capture feeds those. Else NULL.
const struct capture_parameter *value_parameter(const struct trace_value *value);
// The last clue's value, if that is a variable's or such a weight's, and large. Else NULL.
const struct trace_value *trail_large_variable(const struct trail *trail);
