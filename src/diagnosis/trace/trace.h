// What happened in a stretch of a program, as a graph of executions and the values between them. Calls, loops and
// variables are already resolved: each pass has steps of its own, and each write makes a new value. Traces come from
// replayed runs (tracer.h) and from dumps (dump_trace.h), and the rest of the diagnosis cannot tell which.
#pragma once

#include "dumps/format/dump.h"
#include "runtime/state/store.h"
#include "src/diagnosis/trace/calls.h"

// What is known of an element, or of any element of a value.
enum {
    BAD_NAN = 1,
    BAD_POS_INF = 2,
    BAD_NEG_INF = 4,
    BAD_INF = BAD_POS_INF | BAD_NEG_INF,
    BAD_ANY = BAD_NAN | BAD_INF,
    BLAMED = 8,        // the tensor asked about is bad because of it
    BLAMED_ALONE = 16, // and not only by its meeting another infinity
    BLAME_ANY = BLAMED | BLAMED_ALONE,
};

// How the bad elements of a value came to be.
enum {
    BORN_MEANT = 1,      // a constant's or a variable's infinity, or the log of 0
    BORN_OVERFLOW = 2,   // of a number that is too large for its type
    BORN_AT_POLE = 4,    // by a division by 0
    BORN_IN_DATA = 8,    // an infinity that was fed or read
    BORN_UNDEFINED = 16, // a NaN that no wider type would spare
};

#define NO_INDEX SIZE_MAX

// The component of a pipeline's element that a value is (pipelines.h).
struct delivery {
    const struct data_lineage *lineage; // NULL if it is none
    int component;
};

struct trace_value {
    struct trace *trace;
    struct trace_step *step;   // NULL if the value is older than the trace
    struct edge name;          // for a variable's value, the variable's node
    gdbg_tensor *tensor;       // read it with value_tensor
    const struct shape *shape; // in a replayed run, even if the tensor was not kept
    const struct dump_entry *entry;
    struct trace_value *copy_of;         // set if the step only passed it on
    const struct trace_value *container; // of a handle or a list: the first value that stood for the same container
    const struct trace_value *version;   // the value of a variable that this is, or is a copy of
    resource_id variable;                // of a version in a replayed run
    int updated_input;                   // of a version that a step wrote: the input that named the variable
    uint8_t bad;                         // BAD_* bits
    bool guessed;                        // nothing was recorded of it, and `bad` is that of its inputs
    bool injected, consumed;
    struct delivery delivery;

    // Filled by follow.h.
    uint8_t blame;                   // BLAME_* bits
    uint8_t *elements;               // BAD_* and BLAME_* bits for each; NULL without a tensor
    struct trace_value *toward;      // the next value on the way to the one asked about
    uint8_t made;                    // BLAME_* bits of the elements that its own step made bad
    size_t first_made;               // the first of those, or NO_INDEX
    const struct data_lineage *lead; // what made a blamed element before the trace began, until that is followed

    // Filled by widening.h.
    uint8_t born;      // BORN_* bits
    gdbg_tensor *wide; // in float64, with each infinity as what it stands for; NULL if all stand for themselves

    bool doubted;         // it may have left a mark that matters
    bool kept;            // it is near a bad value, so its tensor is not let go of
    const void *identity; // private to tracer.c
};
typedef VEC(struct trace_value *) value_list;

struct trace_step {
    const struct node *node;
    struct trace_step *previous;  // the same node's execution before this one
    struct trace_value **inputs;  // NULL where dead or unknown
    struct trace_value **outputs; // the node's, NULL where dead; then the values that it gave to variables
    int input_count, output_count;
    uint64_t run;
    int64_t iteration;                  // -1 outside loops
    size_t order;                       // among the trace's steps
    uint32_t runner;                    // the queue runner that it ran on, plus one; 0 for the main thread
    const struct data_lineage *subject; // the pipeline's call that it ran in, or NULL
    bool fed, pending;
};

// A bad tensor that was put into a list, an array, a stack or a queue.
struct container_put {
    const struct trace_step *step;
    int input;
    size_t order; // how many steps had ended by then

    // Set by container_items.h, in the list that it is part of.
    const void *container;
    uint8_t bad_so_far; // BAD_* bits of it and of those before it
    uint8_t blamed_for; // the BAD_* and BLAME_* bits with which it and all those before it were last blamed
};

struct trace {
    struct arena arena;
    const struct model *model;
    struct thread_pool *pool; // may be NULL
    const struct dump *dump;  // that values are read from, or NULL
    struct dump *own_dump;
    uint64_t first_run, last_run;   // run 0 is the initialisers'
    VEC(struct trace_step *) steps; // in the order in which they ended
    value_list values;
    value_list fetches;   // of the last run, if it finished
    value_list variables; // the last value of each
    VEC(struct container_put) container_puts;
    struct put_index *put_index;   // once it is needed
    struct trace_step *next;       // at which the last run failed or is paused: it has inputs but no outputs
    struct strmap pipeline_parts;  // private to pipelines.c
    VEC(struct object *) lineages; // that its steps and values point into
    uint8_t born_in_containers;    // the BORN_* bits of what has been put into them
    bool too_short;                // a blamed element came out of a queue that it entered before the trace began
};

MUST_USE gdbg_status *trace_new(const struct model *model, struct thread_pool *pool, struct trace **out);
void trace_free(struct trace *trace);
DEFINE_AUTO(trace, trace_free)

// Whether a variable's last value holds NaN, or an infinity that it did not begin the trace with.
bool goes_bad_in_trace(const struct trace_value *version);

// Lets go of the tensors that have nothing to do with a bad one.
void trace_shed(struct trace *trace);

// A step with room for its inputs and outputs, which is not yet among the trace's.
MUST_USE gdbg_status *trace_new_step(struct trace *trace, const struct node *node, struct trace_step **out);
MUST_USE gdbg_status *trace_add_step(struct trace *trace, struct trace_step *step);
MUST_USE gdbg_status *trace_new_value(struct trace *trace, struct trace_step *step, struct edge name,
                                      struct trace_value **out);
// Notes what a step whose inputs are set does with them.
MUST_USE gdbg_status *trace_note_inputs(struct trace *trace, const struct trace_step *step);
struct trace_value *first_bad_input(const struct trace_step *step); // NULL if there is none
// The input that a step makes the whole value of a variable; NULL for any other step.
struct trace_value *assigned_value(const struct trace_step *step);
// Says which container an opaque output stands for.
void value_find_container(struct trace_value *value);

// Borrowed. NULL if the value was not kept, or cannot be read.
gdbg_tensor *value_tensor(struct trace_value *value);
// DT_INVALID if it is not known.
enum dtype value_dtype(const struct trace_value *value);
// The node that computed or wrote it; failing that, the one that it is named after.
static inline const struct node *value_maker(const struct trace_value *value) {
    // By its id, since a proxy's step has a copy of the node (handover.h).
    return value->step ? value->trace->model->nodes.items[value->step->node->id] : value->name.node;
}
// The value that it is a copy of, through any number of copies.
struct trace_value *value_source(struct trace_value *value);
// The same, but not past a variable into what it was assigned.
struct trace_value *value_nearest_source(struct trace_value *value);
static inline bool value_is_version(const struct trace_value *value) { return value->version == value; }

// Whether it is what a variable held when the trace began.
static inline bool value_is_inherited(const struct trace_value *value) {
    return value_is_version(value) && !value->step && !value->injected;
}

// Whether an iterator gave it, in a dump. What that was made from can only be guessed.
static inline bool comes_from_pipeline(const struct trace_value *value) {
    return value->trace->dump && value->step && !value->step->fed &&
           node_purpose(value->step->node) == PURPOSE_READ_ITERATOR;
}

// One element of a value; with NO_INDEX, the value as a whole.
struct element {
    struct trace_value *value;
    size_t index;
};
// As a real number: a complex one's magnitude. NaN if it is not at hand.
double number_at(struct element element);

// Of two tensors of one dtype. NaN is equal to the same NaN.
bool elements_are_equal(const gdbg_tensor *a, const gdbg_tensor *b, size_t index);
// In a tensor that is the caller's to change.
void set_number(gdbg_tensor *tensor, size_t index, double number);

static inline bool dtype_can_be_bad(enum dtype dtype) { return dtype_is_float(dtype) || dtype_is_complex(dtype); }

// Whether it makes tensors of the bytes of a record or a file.
static inline bool node_parses(const struct node *node) {
    return node_purpose(node) >= PURPOSE_DECODE_PICTURE && node_purpose(node) <= PURPOSE_PARSE;
}

// The greatest finite one; float32's if the dtype is not known.
double largest_number(enum dtype dtype);

// The gap between 1 and the next number.
double dtype_epsilon(enum dtype dtype);

// "NaN", "-inf".
const char *badness_name(uint8_t kinds);
// BAD_* bits.
uint8_t badness_of_stats(const struct tensor_stats *stats);
uint8_t badness_of_tensor(struct thread_pool *pool, gdbg_tensor *tensor);
uint8_t badness_at(const gdbg_tensor *tensor, size_t index);
