// How values pass between an ONNX Loop, Scan, SequenceMap or FlexAttention and its subgraphs.
//
// Where such a node does more than hand a value on, the trace gets a proxy: a step of its own for that part of the
// node's work, with a kernel that probes can run. The rest of the diagnosis then follows it like any other op.
#pragma once

#include "runtime/kernels/onnx/control/flex_attention.h"
#include "runtime/kernels/onnx/control/pieces.h"
#include "src/diagnosis/trace/trace.h"

enum handover_kind {
    HANDOVER_NONE, // it comes from no tensor
    HANDOVER_COPY,
    HANDOVER_CUT,
    HANDOVER_JOIN,
    HANDOVER_TAKE,
    HANDOVER_PUT,
    HANDOVER_ATTEND,
    HANDOVER_MIX, // any element may come from any
};

// What a value is made of: the results first, and then the inputs.
struct handover {
    enum handover_kind kind;
    struct edge result; // of a subgraph; its node may be NULL
    enum { LATEST_PASS, PASS_BEFORE, EVERY_PASS } passes;
    int first_input, input_count; // of the node

    struct tensor_piece piece; // of HANDOVER_CUT, with an axis that may count from the end
    struct joining joining;    // of HANDOVER_JOIN, without its items; `is_reversed` is also for HANDOVER_CUT
    enum flex_stage from, to;  // of HANDOVER_ATTEND
};

// Whether it is one of those ops.
bool node_hands_over(const struct node *node);
// `iteration` is that of the node's own frame.
struct handover handover_of_argument(const struct node *node, const struct node *argument, int64_t iteration);
struct handover handover_of_output(const struct node *node, int slot, bool made_passes);

// For results that were found from the last pass to the first.
void values_reverse(value_list *values);

// A step of `node` that makes `name` of `sources`, some of which may be NULL. It is not yet among the trace's, and
// lacks its one output, which belongs at name.slot.
MUST_USE gdbg_status *proxy_new(struct trace *trace, const struct node *node, const struct handover *handover,
                                struct edge name, const value_list *sources, struct trace_step **out);
bool node_is_proxy(const struct node *node);
// NULL if it has none.
const struct kernel_def *proxy_kernel(const struct node *node);
