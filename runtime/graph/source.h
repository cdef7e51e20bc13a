// Where in the user's program each node was made, for the models and dumps that record it.
#pragma once

#include "base/text.h"
#include "runtime/graph/graph.h"

struct source_file {
    const char *path;  // on the machine that built the graph
    struct bytes text; // lines that each end in a newline; empty unless a dump kept them
    size_t id;         // its place in model->source_files
    bool is_library;   // part of TensorFlow, Keras, PyTorch or Python itself
};

struct source_frame {
    const struct source_file *file;
    const char *function; // "" if unknown
    const char *code;     // the line's text, where that was recorded apart from its file's; may be NULL
    int line;             // from 1
};

struct source_stack {
    const struct source_frame **frames; // outermost first
    size_t count;
};

// The stack that made the node. Empty if that is not known.
struct source_stack node_stack(const struct node *node);

// The innermost frame outside those libraries, or NULL.
const struct source_frame *node_user_frame(const struct node *node);

// Appends the file's text: what the dump kept, or else the file at that path here. NotFound if there is neither.
MUST_USE gdbg_status *source_file_text(const struct source_file *file, struct text *out);

// Appends the frame's line without its indentation, or nothing if its text is not at hand.
void source_frame_code(const struct source_frame *frame, struct text *out);

// Takes the first line, without its ending, off `*text`.
struct bytes source_next_line(struct bytes *text);

// For importers: the model's file of that path, which is added if it is new.
MUST_USE gdbg_status *model_source_file(struct model *model, struct bytes path, struct source_file **out);
