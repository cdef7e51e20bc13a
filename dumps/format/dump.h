// The tensors of one watched run: a summary of each in memory, and its value in a file. docs/dumps.md has the layout.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/tensor/stats.h"

enum dump_value {
    DUMP_STORED,
    DUMP_OVER_LIMIT,    // only the summary was kept, to stay within the disk budget
    DUMP_UNINITIALISED, // a variable without a value
    DUMP_OPAQUE,        // a resource or a variant, which `description` puts in words
    DUMP_SUMMARY,       // TensorFlow was asked for a summary and not the value
    DUMP_DAMAGED,       // `description` names the file and says what is wrong with it
};

// How much of an entry's `stats` is known; the rest is zero. Only TensorFlow's dumps have less than all.
enum dump_detail {
    DETAIL_ALL,
    DETAIL_COUNTS,     // the six counts, without the least, greatest, mean or deviation
    DETAIL_BAD_COUNTS, // of NaN and of each infinity
    DETAIL_NAN_COUNT,  // and nothing of infinities
    DETAIL_FLAG,       // whether any element is NaN or infinite: then `nan` is 1, so that stats_are_finite can tell
    DETAIL_NONE,
};

// A call or a loop pass that tensors were computed in.
struct dump_frame {
    const struct dump_frame *parent; // NULL if it is directly in the main graph
    const struct node *node;         // the call, or an Enter of a v1 loop
    int64_t iteration;               // -1 unless it is a loop
};

// One execution of one tensor.
struct dump_entry {
    struct edge tensor;
    const struct dump_frame *frame; // NULL in the main graph, outside loops
    const char *device;
    const char *description; // may be NULL
    uint64_t time;           // microseconds since 1970; strictly increasing within a dump that gdbg wrote
    uint64_t size;           // of the elements, in bytes; 0 if that is not known
    uint64_t count;          // of the elements, where that is known and the shape is not; otherwise 0
    enum dump_value value;
    enum dump_detail detail;
    enum dtype dtype; // DT_INVALID if it is not known
    bool fed;
    bool redundant; // a second, poorer record of an execution: tfdbg was given several debug ops
    int rank;       // in a summary this, or any dimension, may be SHAPE_UNKNOWN
    const int64_t *dims;
    struct tensor_stats stats;
    const struct dump_source *source; // private to dumps/
};

// The `error` of a run that was left while it was paused.
#define DUMP_LEFT_UNFINISHED "the run was left unfinished"

struct dump {
    const struct model *model; // what the entries point into
    const char *folder;
    uint64_t run;       // counting from 1
    const char *thread; // the thread whose run it was
    edge_list feeds, fetches;
    node_list targets;
    VEC(struct dump_entry) entries; // in execution order
    const char *error;              // the message of the error that ended the run, or NULL
    bool finished;                  // not while it is being written, nor if its writer was killed
    VEC(const char *) notices;      // what the user should hear on opening it: damage, and what the dump does not say

    struct dump_storage *storage; // private to dumps/
};

struct shape dump_entry_shape(const struct dump_entry *entry);
// The number of elements, or -1 if that is not known.
int64_t dump_entry_count(const struct dump_entry *entry);
// The pass of the innermost loop, or -1.
int64_t dump_entry_iteration(const struct dump_entry *entry);

void dump_free(struct dump *dump);
DEFINE_AUTO(dump, dump_free)

// The op of a node that a dump names without describing it.
#define UNRECORDED_OP "Unrecorded"

enum dump_format {
    DUMP_GDBG,
    DUMP_TFDBG,
    DUMP_DEBUGGER_V2,
};

// The runs under a root, in their order. A run's own folder counts as a root too.
struct dump_runs {
    VEC(struct dump_run {
        uint64_t run;
        enum dump_format format;
        const char *folder; // of its first part
        // What each process of a distributed job wrote: folders, or the prefixes of Debugger V2's sets of files.
        const char **parts;
        size_t part_count;
    }) list;
    struct arena arena;
};
