// A place in a dataset. Cursors form a tree like the datasets', which snapshots share: one is copied when it is first
// changed, and its buffer never is (shelf.h).
//
// A stage that needs a function called cannot wait for it. pull_call returns a special status, which every stage passes
// up as it would an error. When the function has ended, the same cursors are asked again from the root down, and each
// must come straight back to the pull_input or pull_call that it was in. What it had gathered for its next element is
// in its `struct level`, which belongs to the run and is emptied when `next` ends in any other way. So an error or an
// abandoned run loses the element that was being made, as in TensorFlow, and nothing else.
#pragma once

#include "runtime/kernels/calls.h"
#include "runtime/kernels/data/dataset.h"
#include "runtime/kernels/io/reader_formats.h"
#include "runtime/kernels/random/philox.h"

struct cursor {
    struct object object;
    struct dataset *dataset;
    // One for each input of the dataset, NULL until its first pass; then those of datasets that a function has made.
    VEC(struct cursor *) inputs;

    // Emptied at the start of each pass. Each stage uses what it needs.
    struct cursor_place {
        int64_t given; // elements
        bool ended;
        int64_t index, count, taken;
        struct philox_reader random;
        struct reader_cursor record;
        struct data_file *file;
        struct data_element *element;
        struct shelf held;
        size_t held_bytes;
        int64_t held_news; // the elements held that are not `seen_before`
    } at;

    struct dataset_memory memory;        // for when the node has made another dataset since
    int64_t calls[MOST_STAGE_FUNCTIONS]; // of each function
    bool spent;                          // it has given a whole pass over its data, and can only repeat that
    bool gave_news;                      // it was not so before its last element
};

static inline void cursor_release(struct cursor *cursor) { object_release((struct object *)cursor); }

// What a stage has done towards its next element.
struct level {
    struct level *below;
    int phase;
    int64_t number;
    struct data_element *element;
    VEC(struct data_element *) gathered;
};
// Leaves `below`.
void level_clear(struct level *level);

// One call of a kernel that takes an element.
struct pull {
    struct kernel_call *call;
    struct iterator *iterator;
    struct errand *errand; // NULL if it only begins a pass
    struct level *level;   // of the cursor that is being asked
    int depth;
    bool foresees; // it is a look ahead on a copy of the cursors, which must leave no trace
    int ignoring;  // how many of the stages above ignore errors
};

// Whether a status from `next` is no error, but means that it will be asked again.
bool pull_is_suspended(const gdbg_status *status);

// Fails in a look ahead. For what would leave a trace, or cost too much to do twice.
static inline MUST_USE gdbg_status *pull_must_be_real(const struct pull *pull) {
    return pull->foresees ? status_new(GDBG_UNIMPLEMENTED, "it cannot be foreseen") : NULL;
}

// Starts a pass over `dataset`. `*cursor` is NULL, or has made earlier passes over it.
MUST_USE gdbg_status *cursor_begin(struct pull *pull, struct dataset *dataset, struct cursor **cursor);
// The next element, or NULL at the end.
MUST_USE gdbg_status *cursor_next(struct pull *pull, struct cursor **cursor, struct data_element **out);

// Calls `visit` for each element that has been made and may still come out: those in buffers, and a scan's last
// results.
MUST_USE gdbg_status *cursor_visit_waiting(const struct cursor *cursor, element_visitor *visit, void *context);

// For stages.

MUST_USE gdbg_status *pull_begin_input(struct pull *pull, struct cursor *cursor, size_t index);
static inline MUST_USE gdbg_status *pull_input(struct pull *pull, struct cursor *cursor, size_t index,
                                               struct data_element **out) {
    return cursor_next(pull, &cursor->inputs.items[index], out);
}
// Puts the next element of input 0 in the level's `element`, unless one is there.
MUST_USE gdbg_status *pull_hold_input(struct pull *pull, struct cursor *cursor);
// Adds it to the level's `gathered`. Sets `*ended` if there is none.
MUST_USE gdbg_status *pull_gather(struct pull *pull, struct cursor *cursor, size_t index, bool *ended);

// Makes input `index` a cursor over the dataset that is a function's one result, or with NULL nothing.
MUST_USE gdbg_status *pull_open_inner(struct pull *pull, struct cursor *cursor, size_t index,
                                      const struct data_element *results, bool is_news);

// For a shelf that is a ring of the settings' `count` places, in which the cursor's `count` elements start at `index`.
static inline uint64_t cursor_ring_place(const struct cursor *cursor, int64_t offset) {
    return (uint64_t)(cursor->at.index + offset) % (uint64_t)cursor->dataset->settings.count;
}
MUST_USE gdbg_status *cursor_visit_ring(const struct cursor *cursor, element_visitor *visit, void *context);

// Counts an element into and out of a buffer. The first may replace it with a copy; it must have come from input 0.
MUST_USE gdbg_status *pull_count_in(struct pull *pull, struct cursor *cursor, struct data_element **element);
void cursor_count_out(struct cursor *cursor, const struct data_element *element);
// For anything else that the cursor has come to hold.
void pull_count_bytes(struct pull *pull, struct cursor *cursor, size_t bytes);

// What the dataset remembers across iterators. The first brings the cursor's `memory` up to date, and the second
// publishes it.
void pull_recall(const struct pull *pull, struct cursor *cursor);
MUST_USE gdbg_status *pull_remember(const struct pull *pull, const struct cursor *cursor);
// Gives the cursor the random stream of the dataset's next pass. It can serve as a `begin`.
MUST_USE gdbg_status *pull_seed_pass(struct pull *pull, struct cursor *cursor);

// stage_calls.c

struct stage_call {
    int function;
    struct tensor_span state;     // the first arguments
    struct data_element *element; // the next; may be NULL
    bool may_end;                 // OutOfRange from the function is the end of the data
    bool is_parallel;             // the input's next elements will get the same call, which may as well be made now
    const struct data_lineage *earlier; // the call whose results the state is; may be NULL
};
// The function's results, or NULL at the end of the data. The state is among them.
MUST_USE gdbg_status *pull_call(struct pull *pull, struct cursor *cursor, struct stage_call call,
                                struct data_element **out);
// The lineage of the state among a call's results. It has no parts, so that states make no chain.
MUST_USE struct data_lineage *state_lineage(const struct data_lineage *call);
// Fails unless they are one scalar of that dtype.
MUST_USE gdbg_status *expect_scalar_result(const struct data_element *results, enum dtype dtype);

// Says which stage an error is from. NULL passes through.
MUST_USE gdbg_status *stage_error(const struct cursor *cursor, gdbg_status *error);
