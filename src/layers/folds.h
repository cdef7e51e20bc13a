// A run's tensors as a tree: by stage, layer, call, loop and loop pass. Each fold knows its output and the worst of
// what is inside.
#pragma once

#include "base/arena.h"
#include "dumps/format/dump.h"
#include "src/layers/layer_map.h"

// Items refer to each other by index. The first holds all the others, and also stands for none.
enum { FOLDS_ROOT = 0 };

struct tensor_fold {
    enum { FOLD_LAYER, FOLD_STAGE, FOLD_CALL, FOLD_LOOP, FOLD_PASS, FOLD_STORED } kind;
    bool open; // at first: so the items that no closed fold hides are the model's layers
    struct bytes label;
    const struct node *caller; // of a call or a loop
    uint64_t key;              // the same for its like in another run

    size_t tensor_count, bad_count, child_count, last_child;
    size_t op_count, product_count; // of the nodes that are no plumbing, and the products and convolutions among them
    const struct node *chief;       // the first product, or else the first of those nodes; may be NULL
    // The last value to leave it, or else its last. NULL for a stage, an optimizer, or gradients that pass none on.
    const struct dump_entry *output;
    const struct dump_entry *worst; // the first with NaN or Inf, or else the float of greatest magnitude; may be NULL
    struct dump_entry sum;          // the counts and the range of all its floats
    bool output_leaves;
};

struct fold_item {
    size_t parent, first_child, next;
    const struct dump_entry *entry; // a fold's is its first
    struct tensor_fold *fold;       // NULL for a tensor
    size_t depth, name_start;       // a tensor's name starts after what its folds say
};

struct folding {
    bool layers;    // otherwise only calls and loops are folds
    bool plumbing;  // is listed too. What is fed or fetched, or holds NaN or Inf, always is.
    bool passes;    // each pass of a loop has a fold of its own
    bool open;      // loops too, at first
    bool is_midway; // the run is, so a layer that it is still in has no output yet
};

// A zeroed one has no items.
struct folds {
    struct folding folding;
    VEC(struct fold_item) items;
    size_t hidden_count; // of the entries that were left out as plumbing
    struct arena arena;
};

// Replaces the items with those for some of a dump's entries, which stay in the order given as far as folds allow. NULL
// stands for the first `count`. The map is of the dump's model.
MUST_USE gdbg_status *folds_build(struct folds *folds, struct folding folding, const struct layer_map *map,
                                  const struct dump *dump, const size_t *entries, size_t count);
void folds_free(struct folds *folds);

// The item after `index` from top to bottom, inside it only if `descend`; FOLDS_ROOT after the last.
size_t folds_next(const struct folds *folds, size_t index, bool descend);

enum stage entry_stage(const struct layer_map *map, const struct dump_entry *entry);
// The greatest absolute value: infinite with any NaN or Inf, and -1 with no elements.
double stats_magnitude(const struct tensor_stats *stats);
