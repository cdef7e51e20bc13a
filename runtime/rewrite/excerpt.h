// A small program that is cut out of a model: some of its nodes, from any of its graphs and any number of times each,
// wired into one graph, with the values that stand in for the rest.
#pragma once

#include "runtime/graph/model.h"

// An output of a piece.
struct piece_link {
    size_t piece;
    int slot;
};

struct excerpt_piece {
    enum piece_kind {
        PIECE_NODE,  // a copy of source.node, with the functions that it calls
        PIECE_INPUT, // a placeholder in place of `source`
        PIECE_READ,  // of the variable that is its input, which is source.node
    } kind;
    struct edge source;
    struct piece_link *inputs; // one for each of the node's
    size_t *controls;
    int input_count, control_count;
    gdbg_tensor *value; // of a variable before the first run, or of a constant in place of its own; may be NULL
};

struct piece_value {
    size_t piece;
    gdbg_tensor *value;
};
typedef VEC(struct piece_value) piece_value_list;
typedef VEC(size_t) piece_list;

struct excerpt_run {
    uint64_t step;
    piece_value_list feeds, state; // as in a capture
    VEC(struct piece_link) fetches;
    piece_list targets;
};

// Zeroed but for its model, which must outlive it, it is empty. In ONNX a node must come after those that it reads.
struct excerpt {
    const struct model *model;
    VEC(struct excerpt_piece) pieces;
    VEC(struct excerpt_run) runs;
    piece_list inits;
    VEC(gdbg_tensor *) held; // references, which all the values above borrow
    struct arena arena;
};
void excerpt_free(struct excerpt *excerpt);

// The piece has room for its node's controls, and for one more for each input. It has none yet.
MUST_USE gdbg_status *excerpt_add(struct excerpt *excerpt, enum piece_kind kind, struct edge source, size_t *out);
// Keeps a reference to `tensor`, which may be NULL.
MUST_USE gdbg_status *excerpt_hold(struct excerpt *excerpt, gdbg_tensor *tensor);
// Holds the value, and appends it to a list of one of the runs.
MUST_USE gdbg_status *excerpt_give(struct excerpt *excerpt, piece_value_list *list, size_t piece, gdbg_tensor *value);

// Makes the run fetch the piece's tensors, or with none of those target it.
MUST_USE gdbg_status *excerpt_end_at(const struct excerpt *excerpt, struct excerpt_run *run, size_t piece);
// Sets the entry of each piece that another reads or waits for.
void excerpt_mark_used(const struct excerpt *excerpt, bool *used);

// Makes whatever reads or fetches the piece's only output take one of its inputs instead.
void excerpt_bypass(struct excerpt *excerpt, size_t piece, int input);
