// Two runs, tensor by tensor: which of them pair, which differ, and whose fault that is.
#pragma once

#include "src/compare/pairing/pair.h"

// What keeps a comparison that finds no difference from being an all-clear.
struct shortfall {
    struct text reasons; // the first few, one a line
    size_t count;
    bool run_failed;
};

// A tensor that one side quantises and the other does not.
struct quantised_place {
    const struct sample *plain, *quantised;
    double own_error;    // relative, in that tensor
    double output_error; // in the worst output, when nothing else is quantised
    bool spans_nodes;    // the error may be made by nodes before it, which have no partners
};

struct quantisation_ranking {
    int side;                           // that is quantised
    VEC(struct quantised_place) places; // those that were tried alone, the worst first
    size_t grouped;                     // the others
    double worst_group;                 // the output error of the worst group of those
};

// Set the labels and what `pairing` asks for, and zero the rest.
struct comparison {
    struct pairing pairing;
    const char *labels[2];
    uint64_t run;         // to mention; 0 if there is no need
    pair_list pairs;      // in A's order
    sample_list lone[2];  // without a partner, but for copies
    sample_list apart[2]; // those of them that lead straight to the first difference
    struct quantisation_ranking quantisation;

    // What the verdict covers.
    uint64_t run_count; // how many runs have been compared, this one included; 0 if the labels say which
    int64_t minibatch;  // the rows of the feeds that each run took; 0 for all
    bool made_up;       // some feeds were
    bool repeated;      // side B was fed values from side A
    VEC(struct compared_fetch {
        struct edge tensor;      // A's, unless only B has it
        const struct pair *pair; // may be NULL
    }) fetches;
    size_t fetches_with_nan;
    struct shortfall shortfall;
};
void comparison_free(struct comparison *comparison);

// How one side's run ended.
struct ending {
    const edge_list *fetches;
    const char *error; // or NULL
    bool unfinished;
};
struct ending ending_of_dump(const struct dump *dump);

// Once both of `pairing.sides` are filled: pairs and compares them, and adds to the shortfall whatever was not compared
// and should have been.
MUST_USE gdbg_status *comparison_make(struct comparison *comparison, const struct ending endings[2]);

// Then, if they differ: finds where they part, and gives each pair its role. A side that has a driver, at the end of
// its run, is run again for that. If they still differ afterwards, B's state is of no use.
MUST_USE gdbg_status *comparison_explain(struct comparison *comparison, struct driver *const drivers[2]);

// Compares a variable as the two runs left it. It gets a pair only if it differs.
MUST_USE gdbg_status *comparison_take_variable(struct comparison *comparison, const struct pair *variable,
                                               gdbg_tensor *const values[2]);

PRINTF_LIKE(2) void comparison_fall_short(struct comparison *comparison, const char *format, ...);

enum diff_verdict {
    VERDICT_AGREE,
    VERDICT_DIFFER,
    VERDICT_INCOMPLETE, // no difference was found, but not all was compared
    VERDICT_FAILED,     // the same, and a run had failed
};
enum diff_verdict comparison_verdict(const struct comparison *comparison);

// The first pair that differs, or NULL.
const struct pair *comparison_first(const struct comparison *comparison);
// Whether a pair is among those of the fetches.
bool comparison_fetched(const struct comparison *comparison, const struct pair *pair);
// The narrowest 16-bit float that any compared tensor has been through, or DT_INVALID.
enum dtype comparison_narrowest(const struct comparison *comparison);
