// A dataset is a recipe, with no position: a stage, its settings, and the datasets that it reads. It lives in a scalar
// variant and never changes. A cursor (cursor.h) goes through it.
#pragma once

#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/data/element.h"
#include "runtime/kernels/data/shelf.h"

enum { CARDINALITY_INFINITE = -1, CARDINALITY_UNKNOWN = -2, MOST_STAGE_FUNCTIONS = 3 };

struct cursor;
struct dataset;
struct pull;

// One kind of dataset.
struct data_stage {
    const char *name; // as in Python
    // Reads the settings, and sets the cardinality if it is known. May be NULL.
    gdbg_status *(*set_up)(struct dataset *dataset);
    // Gives the next element, or leaves `*out` NULL at the end. cursor.h has the rules.
    gdbg_status *(*next)(struct pull *pull, struct cursor *cursor, struct data_element **out);
    // At the start of each pass. NULL starts a pass over each input.
    gdbg_status *(*begin)(struct pull *pull, struct cursor *cursor);
    // Its settings and its place, in a few words. May be NULL.
    void (*describe)(const struct cursor *cursor, struct text *out);
    // Visits the elements in its buffer. NULL if it has none.
    gdbg_status *(*visit_held)(const struct cursor *cursor, element_visitor *visit, void *context);
};

// Some of a node's inputs.
struct tensor_span {
    gdbg_tensor *const *items;
    int count;
};

struct stage_function {
    const struct graph *graph;
    struct tensor_span captures;
    int first_capture; // among the node's inputs
};

struct dataset {
    struct object object;
    const struct data_stage *stage;
    const struct node *node;
    resource_id memory;   // the node's slot in the session's store
    uint64_t run, serial; // in which it was made; among those that the node has made
    uint64_t session_seed;
    struct data_lineage *origin; // of its `values`
    struct tensor_vector values; // the node's inputs
    VEC(struct dataset *) inputs;
    struct stage_function functions[MOST_STAGE_FUNCTIONS];
    int depth, size; // of the tree of datasets that it is the root of
    int64_t cardinality;

    // Each stage has those that apply to it.
    struct stage_settings {
        int64_t count, start, step, shift;
        uint64_t seeds[2];
        bool drops_remainder, reshuffles, may_end;
        int compression;
    } settings;
    struct shelf elements; // of a window
};
extern const struct object_type dataset_type;

static inline struct dataset *dataset_retain(struct dataset *dataset) {
    return (struct dataset *)object_retain((struct object *)dataset);
}
static inline void dataset_release(struct dataset *dataset) { object_release((struct object *)dataset); }
DEFINE_AUTO(dataset, dataset_release)

// The dataset in a scalar variant, borrowed.
MUST_USE gdbg_status *dataset_in(const gdbg_tensor *tensor, struct dataset **out);
MUST_USE gdbg_status *dataset_to_tensor(struct dataset *dataset, gdbg_tensor **out);

// Makes the dataset of a node from its inputs and attributes. Several stages are put one after another.
MUST_USE gdbg_status *dataset_of_call(struct kernel_call *call, const struct data_stage *const *stages,
                                      struct dataset **out);
// One with no settings, for a stage to fill in.
MUST_USE gdbg_status *dataset_new(const struct data_stage *stage, const struct node *node, struct dataset **out);

MUST_USE gdbg_status *dataset_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *dataset_compute(struct kernel_call *call);
// `{DATASET_ROW("MapAndBatchDataset", &map_stage, &batch_stage)}`
#define DATASET_ROW(op, ...) \
    op, DT_ANY, dataset_compute, dataset_prepare, .data = (const struct data_stage *const[]) { __VA_ARGS__, NULL }

// Of row `row` of its values, or with -1 of the whole of them. NULL if memory has run out.
MUST_USE struct data_lineage *dataset_lineage(const struct dataset *dataset, int64_t row);

// Settings, by the name of the op's input. Versions of an op differ in which they have.

// None if the op has no such input.
struct tensor_span dataset_values(const struct dataset *dataset, const char *name);
// A scalar. These leave `*out` alone if the op has no such input.
MUST_USE gdbg_status *dataset_int(const struct dataset *dataset, const char *name, int64_t least, int64_t *out);
MUST_USE gdbg_status *dataset_bool(const struct dataset *dataset, const char *name, bool *out);
MUST_USE gdbg_status *dataset_string(const struct dataset *dataset, const char *name, struct bytes *out);
// The inputs `seed` and `seed2`. If both are 0, others that differ each time that the node runs.
MUST_USE gdbg_status *dataset_read_seeds(struct dataset *dataset);

static inline int64_t input_cardinality(const struct dataset *dataset) { return dataset->inputs.items[0]->cardinality; }

// What the datasets of one node have to remember, whichever iterator reads them.
struct stage_memory {
    struct object object;
    uint64_t datasets, calls; // how many it has made
    // Of the latest dataset.
    struct dataset_memory {
        uint64_t passes; // that have begun
        bool is_cached;
        struct shelf cache;
        size_t cached_bytes;
    } latest;
};
extern const struct object_type stage_memory_type;
