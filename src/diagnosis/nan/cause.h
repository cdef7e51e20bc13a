// Puts into words how a value came to be bad: the rule of arithmetic, the operands, where the decisive one came from,
// and what people usually do about it.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

// What is wrong with an operand.
enum trait { TRAIT_NONE, TRAIT_ZERO, TRAIT_NEGATIVE, TRAIT_LARGE };

enum { MOST_OPERANDS = 12, GROWTH_SAMPLES = 5 };

struct operands {
    struct operand_of {
        struct element element;
        int input;
        bool is_guess; // it is the most telling of its whole tensor, and may have no part in the result
    } items[MOST_OPERANDS];
    size_t count;
    bool exact; // otherwise the op combines many elements, and each is the most telling of its tensor
};

struct growth {
    double factor; // from one run or pass to the next; 0 if there was no steady growth
    size_t count;  // how many of them were compared with the one before
};
// `sizes` are the largest magnitudes, the latest last.
struct growth growth_of(const double *sizes, size_t count);

// A zeroed one is empty.
struct cause {
    struct element element; // the first that was made bad here and did harm
    size_t first_bad;       // in its tensor; it may have done none
    struct operands operands, first_operands;
    struct text words; // "log of 0"
    const char *remedy;

    // The operand that decided the result, and the elements that it came from, the nearest first.
    enum trait trait;
    VEC(struct clue {
        struct element element;
        const char *remark; // may be NULL
    }) clues;
    const struct trace_value *large_variable; // that the clues lead to
    struct growth growth;                     // of that over runs, or else of the last clue over passes
    struct arena arena;
};
void cause_free(struct cause *cause);

MUST_USE gdbg_status *cause_find(const struct kernel_registry *registry, struct trace_value *origin, struct cause *out);
// Once `growth` is known: improves on the rule's remedy if the clues allow.
void cause_choose_remedy(struct cause *cause);

// How an op makes a NaN of infinities: "0 * inf". NULL if there is no short way to say it.
const char *nan_from_infinity(const struct node *node);
