// Picks a graph's natural outputs.
#include "runtime/state/variable.h"
#include "src/debugger/defaults.h"

// What a node is, or depends on.
enum {
    TRAIT_INPUT = 1, // a placeholder or a queue
    TRAIT_VARIABLE = 2,
    TRAIT_HOUSEKEEPING = 4, // saving, restoring, summaries, initialising
    TRAIT_GRADIENT = 8,
    TRAIT_UPDATE = 16,
    TRAIT_UNRUNNABLE = 32,
};

struct facts {
    unsigned traits;
    int loop_depth;
    bool on_branch; // it may be dead
    bool consumed;  // by the model's own computation
    bool followed;  // by any node at all
    enum { UNSEEN, OPEN, DONE } visit;
};

static bool op_has(const struct node *node, const char *part) { return strstr(node->op->name, part) != NULL; }

static bool is_housekeeping(const struct node *node) {
    static const char *const parts[] = {"Save",        "Restore",   "Summary",           "Checkpoints",
                                        "ShardedFile", "Initializ", "LookupTableImport", "QueueEnqueue",
                                        "QueueClose",  "QueueSize", "IteratorToString"};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        if (op_has(node, parts[i])) return true;
    }
    return strncmp(node->name, "save", 4) == 0 &&
           (strchr("/_", node->name[4]) || strcmp(node->name, "saver_filename") == 0) && node->name[4];
}

static unsigned own_traits(const struct session *session, const struct node *node) {
    unsigned traits = 0;
    if (node_is_placeholder(node) || node_is(node, "PlaceholderWithDefault") || op_has(node, "QueueDequeue") ||
        op_has(node, "IteratorGetNext"))
        traits |= TRAIT_INPUT;
    if (node_is_variable(node)) traits |= TRAIT_VARIABLE;
    if (is_housekeeping(node)) traits |= TRAIT_HOUSEKEEPING;
    if (strstr(node->name, "gradients/") || strstr(node->name, "gradients_") || strstr(node->name, "gradient_tape/"))
        traits |= TRAIT_GRADIENT;
    if (op_has(node, "Assign") || op_has(node, "Apply")) traits |= TRAIT_UPDATE;
    if (!session_can_run(session, node)) traits |= TRAIT_UNRUNNABLE;
    return traits;
}

static const struct node *source_at(const struct node *node, int index) {
    return index < node->input_count ? node->inputs[index].node : node->controls[index - node->input_count];
}

static void derive_facts(const struct session *session, const struct node *node, struct facts *all) {
    struct facts *facts = &all[node->id];
    unsigned own = own_traits(session, node);
    facts->traits = own;
    for (int i = 0; i < node->input_count + node->control_count; i++) {
        const struct node *source = source_at(node, i);
        struct facts *from = &all[source->id];
        facts->traits |= from->traits;
        facts->loop_depth = MAX(facts->loop_depth, from->loop_depth);
        facts->on_branch |= from->on_branch;
        from->followed = true;
        from->consumed |= !(own & TRAIT_GRADIENT) && !op_has(node, "Summary");
    }
    if (node_is_iterator_read(node)) facts->traits = TRAIT_INPUT; // it is fed, so its pipeline does not matter
    facts->loop_depth += op_has(node, "Enter") - op_has(node, "Exit");
    facts->on_branch = op_has(node, "Switch") || (facts->on_branch && !op_has(node, "Merge"));
    if (op_has(node, "Exit")) facts->on_branch = false;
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
            if (facts[source->id].visit == UNSEEN && !op_has(source, "NextIteration")) TRY(VEC_PUSH(&stack, source));
        }
    }
    return NULL;
}

// How good an output a node makes; 0 is none. Only the best rank that a graph has is used.
static int output_rank(const struct node *node, const struct facts *facts) {
    bool fetchable = node->output_count > 0 && !facts->on_branch && facts->loop_depth <= 0 &&
                     dtype_kind(node->outputs[0].dtype) != KIND_OPAQUE;
    if (facts->consumed || !fetchable || (facts->traits & (TRAIT_HOUSEKEEPING | TRAIT_GRADIENT))) return 0;
    if (node->outputs[0].is_ref && !node_is_variable(node)) return 0;
    if (node->input_count == 0) return 1;
    if (op_has(node, "Exit") || op_has(node, "Shape") || (facts->traits & TRAIT_UNRUNNABLE)) return 2;
    if (facts->traits & TRAIT_INPUT) return 5;
    return facts->traits & TRAIT_VARIABLE ? 3 : 4;
}

static bool is_training(const struct facts *facts) {
    unsigned wanted = TRAIT_GRADIENT | TRAIT_UPDATE;
    return !facts->followed && (facts->traits & (wanted | TRAIT_HOUSEKEEPING)) == wanted;
}

gdbg_status *find_natural_outputs(struct session *session, struct natural_outputs *out) {
    const struct model *model = session_model(session);
    for (size_t i = 0; model->signature && i < model->signature->output_count; i++) {
        TRY(VEC_PUSH(&out->tensors, model->signature->outputs[i].tensor));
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
