// A loaded model: the main graph, its functions, and what the file says about how to run them.
#pragma once

#include "base/input_files.h"
#include "runtime/graph/graph.h"

// An input or output of a signature.
struct binding {
    const char *key;
    struct edge tensor;
    struct shape shape; // may be partly or wholly unknown
};

struct signature {
    const char *key;
    struct binding *inputs, *outputs; // sorted by key
    size_t input_count, output_count;
};

// A run that must happen before the user's first: restoring a checkpoint, filling tables.
struct startup_run {
    const char *purpose; // for messages: "restoring model.ckpt"
    const struct node **targets;
    struct edge *feeds;
    gdbg_tensor **values; // of the feeds
    size_t target_count, feed_count;
    bool optional; // the user did not ask for it, so its failure is only reported
};

// A variable's value from a checkpoint, put in place before any startup run.
struct stored_variable {
    const struct node *node;
    gdbg_tensor *value;
};

// What a saver reads that is neither a variable nor a table, such as TensorFlow 2's object graph. It is kept for
// saving.
struct checkpoint_extra {
    struct bytes key, slice;
    gdbg_tensor *value;
};

struct queue_runner_def {
    const struct node *queue, *close, *cancel; // `close` and `cancel` may be NULL
    const struct node **enqueues;              // one thread for each
    gdbg_code *closed_codes;                   // the errors that end a thread normally
    size_t enqueue_count, closed_code_count;
};

// A value whose type an ONNX graph gives.
struct declared_value {
    struct edge tensor;
    struct shape shape;                 // may be partly or wholly unknown
    const char *const *dimension_names; // one for each dimension: "batch", or NULL
};

typedef VEC(struct opset) opset_list;

struct model {
    struct arena arena; // holds every node, name and attribute
    const char *path;
    struct input_files files; // that it was loaded from
    const char *format;       // for people: "binary GraphDef"
    int producer;             // the version of the graph format
    enum dialect dialect;     // DIALECT_TENSORFLOW or DIALECT_ONNX
    struct graph main;
    VEC(struct graph *) functions;
    struct strmap functions_by_name, ops_by_name;
    VEC(struct node *) nodes;   // of all graphs, by id
    VEC(gdbg_tensor *) tensors; // references that attributes and startup runs borrow

    // ONNX's alone.
    const char *producer_name; // "pytorch 2.9", or NULL
    opset_list opsets;
    VEC(struct declared_value) inputs, outputs; // the inputs include those that have defaults
    VEC(struct declared_value) inner_values;    // what the file says of those that the main graph computes
    VEC(struct object *) weights_files;         // weights.h
    struct text outline;                        // the file without the elements of its large tensors

    VEC(struct signature) signatures;
    const struct signature *signature; // the one in use, or NULL
    VEC(struct stored_variable) stored_variables;
    VEC(struct startup_run) startup_runs;
    VEC(struct queue_runner_def) queue_runners;
    const char *checkpoint;    // the prefix that variables are restored from, or NULL
    bool found_own_checkpoint; // as a .meta does; otherwise the user has named it
    node_list restored_variables;
    VEC(struct checkpoint_extra) checkpoint_extras;
    const struct node *restore_op; // of the model's own saver, or NULL
    const struct capture *capture; // that it came in (capture.h), or NULL
    VEC(const char *) notices;     // what the user should hear about the loading: choices made, parts left out

    VEC(struct source_file *) source_files; // that the nodes' stacks name (source.h)
    struct strmap source_files_by_path;

    VEC(struct unlinked) unlinked; // the builder's
};

MUST_USE gdbg_status *model_new(struct model **out);
void model_free(struct model *model);
DEFINE_AUTO(model, model_free)

// Whether tensors have names of their own, in place of "node:slot".
static inline bool model_names_values(const struct model *model) { return model->dialect != DIALECT_TENSORFLOW; }
// Whether its kernels take denormal numbers for zero.
static inline bool model_flushes_denormals(const struct model *model) { return model->dialect == DIALECT_TENSORFLOW; }

const struct graph *model_function(const struct model *model, struct bytes name);

// What an ONNX file says of a value of its main graph, or NULL.
const struct declared_value *model_declaration(const struct model *model, struct edge tensor);

MUST_USE PRINTF_LIKE(2) gdbg_status *model_add_notice(struct model *model, const char *format, ...);

// Hands a reference over to the model, which releases it last of all (or at once, on failure).
MUST_USE gdbg_status *model_keep_tensor(struct model *model, gdbg_tensor *tensor);
