// Reads the .cases files that README.md describes. A mistake in one ends the test.
#pragma once

#include "base/path.h"
#include "tests/support/onnx_graphs.h"

// All that are in this folder and in onnx/. The program must be running in the project's root.
struct path_list case_files(struct arena *arena);

struct op_case {
    const char *file, *title, *text; // the text follows the `case` line
    int line;
};

// A zeroed one is empty.
struct case_list {
    VEC(struct op_case) all;
    struct arena arena;
};
// Appends a file's cases, with `scratch` in place of $SCRATCH.
void case_list_read(struct case_list *cases, const char *path, const char *scratch);
void case_list_free(struct case_list *cases);

// One `run` line.
struct case_step {
    VEC(struct graph_operand) wanted;
    VEC(const char *) fed;
    VEC(gdbg_tensor *) values;
    struct scanner expectation; // at the first `>` or `!`, if there is one
    double tolerance;
    bool is_reasoned;
};

struct script {
    struct model *model;
    VEC(struct case_step) steps;
    // One of these holds the steps' names.
    struct graph_reader reader;
    struct onnx_reader onnx;
};
// Leaves a TensorFlow model for the caller to link. The case's text must outlive the script.
void script_read(const struct op_case *op_case, struct script *out);
void script_free(struct script *script);

// What a step gave.
struct case_outcome {
    gdbg_status *error;
    gdbg_tensor **results;
    size_t count;
};
void case_outcome_free(struct case_outcome *outcome);

// Reads to the end of an expectation, and says what is first found to differ from it.
MUST_USE gdbg_status *check_outcome(struct scanner *scanner, const struct case_outcome *outcome, double tolerance);
