// What the builder leaves for the linker: names that may refer to nodes not yet added.
#pragma once

#include "runtime/graph/graph.h"

struct unlinked {
    struct graph *graph;
    const char *op; // NULL for a function's result
    union {
        struct {
            struct node *node;
            struct opset opset;
            const char **inputs;
            size_t input_count;
        };
        struct {
            struct op_arg result; // without a name for a control result
            const char *source;
        };
    };
};
