// One side of a comparison: every execution of every tensor in a run, with its value and the executions that it was
// computed from. Calls and loops are unrolled, so a graph and its inlined form look alike.
#pragma once

#include "dumps/format/dump.h"
#include "src/compare/record/stash.h"
#include "src/replay/driver.h"

// What a node does to the numbers of its first input, where it leaves them what they were meant to be.
enum carriage {
    CARRIES_NOTHING, // it computes
    CARRIES_COPY,
    CARRIES_CAST, // to another float, or from one integer to another
    CARRIES_QUANTISED,
    CARRIES_DEQUANTISED,
};

struct sample {
    struct edge tensor;
    int64_t iteration;      // -1 outside loops
    size_t order;           // among the samples, each of which comes after its inputs
    struct sample **inputs; // NULL where one is dead or unknown; a copy has only what it is a copy of
    int input_count;
    struct sample *source; // what it is a copy of, through any number of copies; else itself
    struct sample *root;   // the same, through casts and quantisation too
    struct sample *next;   // execution of the same tensor

    const struct dump_entry *summary; // NULL if there is nothing to compare, as in a handle
    struct stashed value;             // of a live run
    enum carriage carriage;
    enum dtype narrowest; // of the 16-bit floats that it has been through, or DT_INVALID
    int branch;           // if its function is one of several that its caller chooses from: which, from 1; else 0
    bool fed;
    bool fixed;      // it comes of constants, variables and shapes alone
    bool unrecorded; // a dump left it out, and it only links others

    // For src/compare/pairing.
    struct pair *pair;
    struct sample *namesake, *output_partner;
    struct sample **users; // of it or of what carries it, if it is a root
    size_t user_count, first_free_user;
    bool has_telling_name, is_output, suspect;
};
typedef VEC(struct sample *) sample_list;

// A zeroed one is empty. The model, and the dump if there is one, must outlive it.
struct samples {
    sample_list list;
    const struct model *model;
    const struct dump *dump;

    // Private.
    size_t *first_track; // by node id
    struct sample_track {
        struct sample *first, *latest;
        size_t count;
        bool is_awaited;
    } * tracks; // one for each tensor
    size_t track_count;
    struct stash stash;
    struct arena arena;
};
void samples_free(struct samples *samples);

// These fill it: from the main thread of one run, or from a dump.
struct listener samples_listener(struct samples *samples);
MUST_USE gdbg_status *samples_take_dump(struct samples *samples, const struct dump *dump);
// A value from outside the run, which is not among the others.
MUST_USE gdbg_status *samples_make(struct samples *samples, struct edge tensor, gdbg_tensor *value,
                                   struct sample **out);

// A tensor's executions. All zero if it has none.
struct sample_track samples_of(const struct samples *samples, struct edge tensor);

// NULL if there is only a summary, or not even that.
MUST_USE gdbg_status *sample_value(const struct samples *samples, const struct sample *sample, gdbg_tensor **out);

// Does the run again, and shows `visit` each new value along with its sample. The rest of the run sees what it puts in
// `*output`, which is a handle or a reference where `value` is a variable's. A run that cannot digest that ends early,
// and is no error.
typedef gdbg_status *sample_visitor(void *context, struct sample *sample, gdbg_tensor *value, gdbg_tensor **output);
MUST_USE gdbg_status *samples_replay(const struct samples *samples, struct driver *driver, sample_visitor *visit,
                                     void *context);

static inline bool sample_is_carrier(const struct sample *sample) { return sample->root != sample; }
static inline enum dtype sample_dtype(const struct sample *sample) {
    return sample->summary ? sample->summary->dtype : DT_INVALID;
}
// The number of elements, or -1 if that is not known.
static inline int64_t sample_count(const struct sample *sample) {
    return sample->summary ? dump_entry_count(sample->summary) : -1;
}
static inline bool sample_has_only_summary(const struct sample *sample) {
    return sample->summary && sample->summary->value != DUMP_STORED;
}
// Whether its op only puts elements in other places.
bool sample_only_moves(const struct sample *sample);
// Whether it works on the data, and neither moves nor carries it.
static inline bool sample_computes(const struct sample *sample) {
    return !sample->fixed && !sample->unrecorded && !sample_is_carrier(sample) && !sample_only_moves(sample);
}
// Whether its op makes or reads numbers that stand for floats in 8 bits or fewer.
bool sample_is_quantised(const struct sample *sample);
