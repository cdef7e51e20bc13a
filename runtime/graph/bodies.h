// How the inputs and outputs of ONNX's ops with subgraphs line up with those subgraphs' arguments and results.
//
// A subgraph is a function of the model. The outer values that it reads are its last arguments, and the last inputs of
// its node; where a node has two subgraphs, both take all of them.
#pragma once

#include "runtime/graph/model.h"

// The position, in node->input_positions, of the first outer value. No op defines so many inputs.
enum { FIRST_CAPTURE = MOST_PORTS };

// How many of the node's inputs are outer values.
int node_capture_count(const struct node *node);

// The subgraph in an attribute, or NULL.
const struct graph *node_subgraph(const struct node *node, const char *attr);

// The ops whose kernels have their subgraphs called. A node with a defect is none of them.
enum subgraph_use { USE_NONE, USE_LOOP, USE_SCAN, USE_MAP, USE_ATTENTION };
enum subgraph_use node_subgraph_use(const struct node *node);

// Of a Loop, a Scan or a SequenceMap, whose body runs once in each pass.
//
//   inputs      (trip count, condition or lengths)   carried   divided    outer
//   arguments   (pass, condition)                    carried   divided    outer
//   results     (condition)                          carried   gathered
//   outputs                                          carried   gathered
struct body_layout {
    const struct graph *body;
    int first_input, first_argument, first_result; // of what follows the parentheses
    int carried;                                   // from one pass to the next
    int divided;                                   // each pass gets its own part
    int gathered;                                  // each pass makes a part
    bool is_batched;                               // the Scan of opset 8, which runs over each row of its inputs
};

bool node_has_body(const struct node *node);
struct body_layout body_layout_of(const struct node *node);

// Which way the passes go through a tensor.
struct pass_axis {
    int64_t axis; // may count from the end
    bool is_reversed;
};
// `index` counts among the divided inputs, or among the gathered outputs.
struct pass_axis divided_axis(const struct node *node, int index);
struct pass_axis gathered_axis(const struct node *node, int index);
