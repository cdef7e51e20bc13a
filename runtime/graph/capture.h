// What a capture says of the program whose model it holds (docs/captures.md). All of it lies in the model's arena.
//
// Tensors and nodes are given by name, so that it holds for a rewritten model too. runtime/import/capture.h reads one.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"

enum { CAPTURE_VERSION = 1 };
#define CAPTURE_FORMAT "gdbg capture"
#define CAPTURE_INDEX "capture.json"

struct name_list {
    const char **items;
    size_t count;
};

// An .npz file, which is read each time that it is needed. A zeroed one stands for none, and has no arrays.
struct capture_file {
    const char *path;
    struct name_list keys;
    struct file_stamp stamp; // when the capture was opened
};

struct capture_run {
    uint64_t step;                // of the user's program
    struct capture_file feeds;    // besides the capture's
    struct capture_file state;    // variables that the program set just before
    struct capture_file recorded; // what the framework got: tensors, and variables as they were afterwards
    struct name_list fetches, targets;
    const char *error; // that the framework raised, or NULL
    size_t kind;       // runs of one kind feed, fetch and target the same things; numbered from 0 as they first come
};

// A weight that is an input of the graph, since its optimizer is outside.
struct capture_parameter {
    const char *name, *value;
    const char *gradient;  // may be NULL
    double first_largest;  // the largest magnitude that it had in the program's first step; NaN if unknown
    bool learns_otherwise; // it changes with no gradient here: in another backward pass, or by a moving average
};

// What the recorder saw go wrong outside the graph. `check` reports it, and passes over a kind that it does not know.
struct capture_loop_fault {
    const char *finding, *tensor, *evidence, *remedy;
    bool is_note;
};

// One of the replicas whose nodes a capture holds.
struct capture_replica {
    const char *name, *device;
};

struct capture {
    const char *folder;
    struct capture_file feeds; // of every run
    const char *loss;          // may be NULL
    const char *replica;       // may be NULL
    struct name_list notes;
    struct capture_parameter *parameters;
    struct capture_loop_fault *loop_faults;
    struct capture_replica *replicas;
    struct capture_run *runs; // at least one
    size_t parameter_count, loop_fault_count, replica_count, run_count, kind_count;
};

// Runs count from 1. NULL if there is no capture, or it has no such run.
static inline const struct capture_run *capture_run(const struct capture *capture, uint64_t run) {
    return capture && run >= 1 && run <= capture->run_count ? &capture->runs[run - 1] : NULL;
}

// What a name in a capture means: a tensor of the graph, or else one of its keys.
MUST_USE gdbg_status *capture_find_tensor(const struct model *model, const char *name, struct edge *out);

// The weight that this tensor is, or NULL.
const struct capture_parameter *capture_parameter_of(const struct model *model, struct edge tensor);

// What people call a run of that model: "run 4", or in a capture "step 193 (run 4)". Each is valid until the end of the
// enclosing block.
#define RUN_TEXT(model, run) runs_format(model, run, run, (char[RUNS_TEXT_SIZE]){0})
// "runs 1 to 4", or "steps 190 to 193 (runs 1 to 4)".
#define RUNS_TEXT(model, first, last) runs_format(model, first, last, (char[RUNS_TEXT_SIZE]){0})
enum { RUNS_TEXT_SIZE = 112 };
const char *runs_format(const struct model *model, uint64_t first, uint64_t last, char buffer[RUNS_TEXT_SIZE]);
