// Inside a plan: each graph that it needs, compiled to a straight list of steps over numbered value slots.
//
// The order is fixed when the plan is made, so running needs no ready queue. An untaken branch is steps that find an
// input's slot empty ("dead") and are skipped. A v1 loop is the stretch between a STEP_LOOP_BEGIN and its
// STEP_LOOP_END.
#pragma once

#include "runtime/exec/plan.h"

enum step_kind {
    STEP_KERNEL,
    STEP_CONST,
    STEP_GIVEN,   // a feed or a function's argument: the value is in its slot already
    STEP_FORWARD, // Identity, LoopCond, Enter, Exit
    STEP_NEXT_ITERATION,
    STEP_SWITCH,
    STEP_MERGE,
    STEP_NO_OP,
    STEP_CONTROL_TRIGGER, // a NoOp that is never dead
    STEP_UNRUNNABLE,      // fails if it is reached
    // These push a frame.
    STEP_CALL,
    STEP_IF,
    STEP_CASE,
    STEP_WHILE,
    // These are not nodes.
    STEP_LOOP_BEGIN,
    STEP_LOOP_END,
    STEP_RETURN,
};

struct step_operand {
    int slot;
    enum dtype dtype; // what the step takes: DT_REF for a reference
};

struct step {
    enum step_kind kind : 8;
    bool may_be_dead, widened, fed;
    bool requests_calls;     // of a kernel (kernels/calls.h)
    bool fuses_others;       // likewise (fusion.c)
    const struct node *node; // for a loop's two ends, one of its Enters
    const struct step_operand *inputs;
    const int *releases; // slots that nothing reads after this step (for STEP_LOOP_END, after the loop)
    int input_count, release_count;
    int first_output, output_count; // slots
    uint32_t expiring;              // as in kernel_call
    int control_count;
    const int *controls;      // steps
    const struct step *feeds; // the step that gives some of this node's outputs in its place, or NULL
    union {
        struct {
            const struct kernel_def *def;
            void *params;
            const struct port *outputs; // the node's, so that an unwatched run need not read the node
            enum dtype dtype;
            unsigned callee_effects;
        } kernel;
        gdbg_tensor *constant;
        struct {
            const struct program **programs; // a While's are its condition and its body
            int count;
        } callees;
        int partner; // the other end of a loop
        struct {
            gdbg_code code;
            const char *message;
        } problem;
    };
};

// What of a function is to run, besides its control results.
struct function_needs {
    const bool *results; // whether each is needed; NULL if all are
    bool stateful_nodes; // even those that no result needs
};

// The request's feeds, or its fetches, that lie in one function. Such a feed holds in every call. Such a fetch has its
// value in the last call, which the rest of the request must bring about.
struct inner_edges {
    struct inner_edge {
        size_t index; // in the request
        int slot;
    } * items;
    size_t count;
};

struct program {
    const struct graph *graph;
    size_t index;       // among the plan's
    struct step *steps; // the last is STEP_RETURN, whose inputs are the fetches or results
    int step_count, slot_count;
    int *slot_owners; // the step that fills each slot
    int *given_slots; // for each argument, then each feed; -1 if it is not needed
    size_t given_count;
    struct inner_edges inner_feeds, inner_fetches;
    struct function_needs needs; // STEP_RETURN takes only the results that are needed
    unsigned effects;
    struct forecast **forecast; // the place of a cache, which runs fill (forecast.h)
    bool may_unblock_itself;    // it has several ops on queues
};

struct plan {
    struct arena arena;
    const struct model *model;
    const struct kernel_registry *registry;
    const struct kernel_env *env;
    struct run_request request;
    VEC(struct program *) programs;        // the main graph's first
    struct strmap programs_by_key;         // a graph and its needs
    VEC(const struct program *) requested; // the functions that kernels may ask to have called
    uint8_t *included;                     // by node id
    size_t node_count;
    int most_inputs;
    int nesting; // of the functions being compiled
    const char *warning;
};

// Compiles the main graph for the plan's request, or a function, once. Callees are compiled too.
MUST_USE gdbg_status *program_compile(struct plan *plan, const struct graph *graph, struct function_needs needs,
                                      const struct program **out);
void program_release(struct program *program);
// NULL if it is not among those that the plan's kernels may ask for.
const struct program *plan_requested_program(const struct plan *plan, const struct graph *function);

// Decides how a node runs, and fills that part of `step`.
MUST_USE gdbg_status *step_bind(struct plan *plan, const struct node *node, struct step *step);
unsigned step_effects(const struct step *step);
void step_release(struct step *step);

// Whether TensorFlow turns this branch or loop into Switch and Merge.
static inline bool node_is_lowered(const struct node *node) { return attr_bool(node, "_lower_using_switch_merge"); }

static inline bool step_calls(const struct step *step) { return step->kind >= STEP_CALL && step->kind <= STEP_WHILE; }

// Fails if a run is sure to reach a STEP_UNRUNNABLE, and otherwise sets plan->warning for those that it might.
MUST_USE gdbg_status *plan_check(struct plan *plan);

// Says which node an error is about.
static inline gdbg_status *status_at(gdbg_status *status, const struct node *node) {
    if (!status || status->details[STATUS_NODE]) return status;
    status_detail(status, STATUS_NODE, node->name);
    status_detail(status, STATUS_FUNCTION, node->graph->name);
    return status;
}
