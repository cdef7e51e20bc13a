// The files of a run in tfdbg's layout, and what their paths say.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

// The most informative first.
enum debug_op { DEBUG_IDENTITY, DEBUG_NUMERIC_SUMMARY, DEBUG_NAN_COUNT, DEBUG_OP_COUNT };

struct tensor_file {
    const char *path;
    struct bytes node; // within the path
    size_t device;     // in the listing's
    uint64_t time;
    int slot;
    enum debug_op op;
};

struct graph_file {
    const char *path;
    size_t device;
};

struct tfdbg_listing {
    struct arena *arena; // for strings
    VEC(const char *) devices;
    VEC(struct tensor_file) tensors; // in no order
    VEC(struct graph_file) graphs;
    VEC(const char *) metadata; // one file for each Session.run
    VEC(const char *) strays;   // files and folders among the tensors' that are not understood or not readable
};

MUST_USE gdbg_status *listing_add_folder(struct tfdbg_listing *listing, const char *folder);
void tfdbg_listing_free(struct tfdbg_listing *listing);
