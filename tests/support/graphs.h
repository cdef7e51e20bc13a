// Models from text such as "x = Placeholder(dtype=float32)  y = Log(Mul(x, 2.0))" (see tests/kernels/README.md).
#pragma once

#include "runtime/graph/model.h"
#include "tests/support/tensors.h"

// Text that starts with `opset` is an ONNX model (onnx_graphs.h).
// The caller owns the result, which is linked: `AUTO(model) model = model_of("...");`
#define model_of(text) scan_model(&SCANNER_OF(text))
struct model *scan_model(struct scanner *scanner);

// "node", "node:slot" or an ONNX value of the main graph, which must be there.
struct edge edge_of(const struct model *model, const char *name);

// For readers of larger languages. What they add stays unlinked until they call model_link.
struct graph_reader {
    struct scanner *scanner;
    struct model *model;
    struct graph *graph;  // the function being read, or the main graph
    struct arena arena;   // for everything below
    struct strmap dtypes; // "function/node:slot", or "function/:result", to the dtype as far as it is known
};
void graph_reader_free(struct graph_reader *reader);

struct graph_operand {
    const char *name; // "node", "node:slot" or "^node"
    bool is_call;     // written as Op(...), so that it can stand for all of the outputs
};

// Reads `name = ...` or a function, if one comes next.
bool graph_read_definition(struct graph_reader *reader);
struct graph_operand graph_read_operand(struct graph_reader *reader);
