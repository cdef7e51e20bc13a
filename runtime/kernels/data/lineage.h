// Where an element of a pipeline came from: the records behind it, and the calls and batches on its way. It holds no
// values. Errors name records by it, and `why` follows a bad number back along it.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/tensor/object.h"

enum lineage_kind {
    LINEAGE_RECORD,    // record or line `number` of `file`, counting from 1
    LINEAGE_INPUT,     // row `number` of the stage's inputs; with -1, the whole of them
    LINEAGE_GENERATED, // element `number` of a range or the like
    LINEAGE_CALL,      // a function's results for part 0; `number` values of state come before both
    LINEAGE_PARSED,    // part 0, row for row
    LINEAGE_BATCH,     // each part is a row
    LINEAGE_ROW,       // row `number` of part 0
    LINEAGE_ZIP,       // the components of all parts
    LINEAGE_COMPONENT, // the components of part 0 from `number` on
    LINEAGE_WITHIN,    // part 0, of a dataset that was made from part 1
};

// Immutable once it is shared.
struct data_lineage {
    struct object object;
    enum lineage_kind kind;
    int width; // the element's components
    const struct node *stage;
    int64_t number;
    // Of a call or an input. A replay gives the same: the run in which the call was made or the stage executed, and how
    // often that had happened.
    uint64_t run, serial;
    // Of a call: its function, and where its other arguments came from. Without `state`, the state is the stage's
    // inputs from 1 on.
    const struct graph *function;
    struct data_lineage *state, *inputs;
    int first_capture; // among the inputs

    gdbg_tensor *file; // a string
    const char *unit;  // "line" or "record"
    size_t part_count;
    struct data_lineage *parts[];
};
extern const struct object_type lineage_type;

// With room for that many parts, which it will own. NULL if memory has run out.
MUST_USE struct data_lineage *lineage_new(enum lineage_kind kind, const struct node *stage, int64_t number,
                                          size_t parts);
// The same with one part, which is retained, or with NULL none.
MUST_USE struct data_lineage *lineage_from(enum lineage_kind kind, const struct node *stage, int64_t number,
                                           struct data_lineage *part);
static inline struct data_lineage *lineage_retain(struct data_lineage *lineage) {
    return (struct data_lineage *)object_retain((struct object *)lineage);
}
static inline void lineage_release(struct data_lineage *lineage) { object_release((struct object *)lineage); }
DEFINE_AUTO(data_lineage, lineage_release)

// One number of an element.
struct lineage_place {
    const struct data_lineage *lineage;
    int component;
    struct shape coordinates;
};
// Follows it back through the stages that only move numbers, to a record, an input, a call or a parser. For padding,
// the coordinates lie outside what it comes to.
struct lineage_place lineage_follow(struct lineage_place place);

// The part that says which records it is of: a record itself, a batch, a row of one, or a zip.
const struct data_lineage *lineage_essence(const struct data_lineage *lineage);
// The batch that an element is, or that was made into it by calls and parsers. NULL if there is none.
const struct data_lineage *lineage_batch(const struct data_lineage *lineage);
// "record 7 of train.tfrecord", "a batch of rows 5, 0, 2 of 'x'". Nothing for a call that had no element.
void lineage_describe(const struct data_lineage *lineage, struct text *out);
// Adds that to an error, which may be NULL, as a line of its own.
MUST_USE gdbg_status *lineage_explain(const struct data_lineage *lineage, gdbg_status *error);
