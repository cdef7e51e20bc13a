// Picks a graph's natural outputs.
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/job/graph_hints.h"

// What a node is, or depends on.
enum {
    MARK_INPUT = 1, // a placeholder or a queue
    MARK_VARIABLE = 2,
    MARK_HOUSEKEEPING = 4, // saving, restoring, summaries, initialising
    MARK_GRADIENT = 8,
    MARK_UPDATE = 16,
    MARK_UNRUNNABLE = 32,
};

struct facts {
    unsigned marks;
    int loop_depth;
    bool on_branch; // it may be dead
    bool consumed;  // by the model's own computation
    bool followed;  // by any node at all
    enum { UNSEEN, OPEN, DONE } visit;
};

static bool is_housekeeping(const struct node *node) {
    if (node_has(node, OP_HOUSEKEEPING)) return true;
    return strncmp(node->name, "save", 4) == 0 &&
           (strchr("/_", node->name[4]) || strcmp(node->name, "saver_filename") == 0) && node->name[4];
}

static unsigned own_marks(const struct session *session, const struct node *node) {
    unsigned marks = 0;
    if (node_is_model_input(node) || node_purpose(node) == PURPOSE_DEQUEUE ||
        node_purpose(node) == PURPOSE_READ_ITERATOR)
        marks |= MARK_INPUT;
    if (node_is_variable(node)) marks |= MARK_VARIABLE;
    if (is_housekeeping(node)) marks |= MARK_HOUSEKEEPING;
    if (strstr(node->name, "gradients/") || strstr(node->name, "gradients_") || strstr(node->name, "gradient_tape/"))
        marks |= MARK_GRADIENT;
    if (node_updates_variable(node)) marks |= MARK_UPDATE;
    if (!session_can_run(session, node)) marks |= MARK_UNRUNNABLE;
    return marks;
}

static const struct node *source_at(const struct node *node, int index) {
    return index < node->input_count ? node->inputs[index].node : node->controls[index - node->input_count];
}

static void derive_facts(const struct session *session, const struct node *node, struct facts *all) {
    struct facts *facts = &all[node->id];
    unsigned own = own_marks(session, node);
    facts->marks = own;
    for (int i = 0; i < node->input_count + node->control_count; i++) {
        const struct node *source = source_at(node, i);
        struct facts *from = &all[source->id];
        facts->marks |= from->marks;
        facts->loop_depth = MAX(facts->loop_depth, from->loop_depth);
        facts->on_branch |= from->on_branch;
        from->followed = true;
        from->consumed |= !(own & MARK_GRADIENT) && node_purpose(node) != PURPOSE_SUMMARY;
    }
    if (node_is_iterator_read(node)) facts->marks = MARK_INPUT; // it is fed, so its pipeline does not matter
    facts->loop_depth += (node_flow(node) == FLOW_ENTER) - (node_flow(node) == FLOW_EXIT);
    facts->on_branch = node_flow(node) == FLOW_SWITCH || (facts->on_branch && node_flow(node) != FLOW_MERGE);
    if (node_flow(node) == FLOW_EXIT) facts->on_branch = false;
    facts->visit = DONE;
}

// Depth first, with a stack of our own: chains can be very long.
static gdbg_status *gather_facts(const struct session *session, struct facts *facts) {
    const node_list *nodes = &session_model(session)->main.nodes;
    AUTO_FREE node_list stack = {0};
    for (size_t i = nodes->count; i-- > 0;) TRY(VEC_PUSH(&stack, nodes->items[i]));
    while (stack.count) {
        const struct node *node = stack.items[stack.count - 1];
        if (facts[node->id].visit != UNSEEN) {
            if (facts[node->id].visit == OPEN) derive_facts(session, node, facts);
            stack.count--;
            continue;
        }
        facts[node->id].visit = OPEN;
        for (int i = 0; i < node->input_count + node->control_count; i++) {
            const struct node *source = source_at(node, i);
            if (facts[source->id].visit == UNSEEN && node_flow(source) != FLOW_NEXT_ITERATION)
                TRY(VEC_PUSH(&stack, source));
        }
    }
    return NULL;
}

// How good an output a node makes; 0 is none. Only the best rank that a graph has is used.
static int output_rank(const struct node *node, const struct facts *facts) {
    bool fetchable = node->output_count > 0 && !facts->on_branch && facts->loop_depth <= 0 &&
                     dtype_kind(node->outputs[0].dtype) != KIND_OPAQUE;
    if (facts->consumed || !fetchable || (facts->marks & (MARK_HOUSEKEEPING | MARK_GRADIENT))) return 0;
    if (node->outputs[0].is_ref && !node_is_variable(node)) return 0;
    if (node->input_count == 0) return 1;
    if (node_flow(node) == FLOW_EXIT || node_math(node) == MATH_SHAPE || (facts->marks & MARK_UNRUNNABLE)) return 2;
    if (facts->marks & MARK_INPUT) return 5;
    return facts->marks & MARK_VARIABLE ? 3 : 4;
}

static bool is_training(const struct facts *facts) {
    unsigned wanted = MARK_GRADIENT | MARK_UPDATE;
    return !facts->followed && (facts->marks & (wanted | MARK_HOUSEKEEPING)) == wanted;
}

gdbg_status *find_natural_outputs(struct session *session, struct natural_outputs *out) {
    const struct model *model = session_model(session);
    for (size_t i = 0; model->signature && i < model->signature->output_count; i++) {
        TRY(VEC_PUSH(&out->tensors, model->signature->outputs[i].tensor));
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        struct edge output = model->outputs.items[i].tensor;
        if (!edge_list_has(&out->tensors, output)) TRY(VEC_PUSH(&out->tensors, output));
    }
    if (out->tensors.count) return NULL;

    AUTO_FREE struct facts *facts = NULL;
    TRY(NEW(facts, model->nodes.count));
    TRY(gather_facts(session, facts));
    int best = 1;
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (!out->training && is_training(&facts[node->id])) out->training = node;
        int rank = output_rank(node, &facts[node->id]);
        if (rank > best) out->tensors.count = 0;
        best = MAX(best, rank);
        if (rank == best) TRY(VEC_PUSH(&out->tensors, (struct edge){node, 0}));
    }
    return NULL;
}

void natural_outputs_free(struct natural_outputs *outputs) { free(STEAL(outputs->tensors.items)); }
