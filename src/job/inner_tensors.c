#include "src/job/inner_tensors.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"

// Who calls what

static gdbg_status *note_callee(const struct graph *function, struct strmap *called, node_list *waiting) {
    if (strmap_get(called, bytes_of(function->name))) return NULL;
    TRY(strmap_put(called, bytes_of(function->name), called));
    for (size_t i = 0; i < function->nodes.count; i++) TRY(VEC_PUSH(waiting, function->nodes.items[i]));
    return NULL;
}

// A dataset only names its function, which the node that reads it calls.
static gdbg_status *note_callees(const struct node *node, struct strmap *called, node_list *waiting) {
    SCOPED(pipeline) pipeline = {0};
    if (node_has(node, OP_REQUESTS_CALLS) && !node->defect) TRY(pipeline_find(node, &pipeline));
    for (size_t i = 0; i < pipeline.functions.count; i++)
        TRY(note_callee(pipeline.functions.items[i], called, waiting));
    for (int i = 0; node_purpose(node) != PURPOSE_DATASET && node_callee(node, i); i++)
        TRY(note_callee(node_callee(node, i), called, waiting));
    return NULL;
}

// Adds the names of the functions that running these nodes may call, directly or not.
static gdbg_status *find_called(const struct node *const *nodes, size_t count, struct strmap *called) {
    AUTO_FREE node_list waiting = {0};
    for (size_t i = 0; i < count; i++) TRY(note_callees(nodes[i], called, &waiting));
    while (waiting.count) TRY(note_callees(waiting.items[--waiting.count], called, &waiting));
    return NULL;
}

static bool is_among(const struct graph *function, const struct strmap *called) {
    return strmap_get(called, bytes_of(function->name)) != NULL;
}

static gdbg_status *find_nodes_of_job(const struct job *job, const struct model *model, node_list *out) {
    AUTO_FREE edge_list fed = {0};
    struct run_request request = {0};
    TRY(job_request(job, &fed, &request));
    return find_needed_nodes(model, &request, out);
}

// None if the model does not say what its outputs are.
static gdbg_status *find_nodes_of_outputs(const struct model *model, node_list *out) {
    AUTO_FREE edge_list outputs = {0};
    for (size_t i = 0; model->signature && i < model->signature->output_count; i++)
        TRY(VEC_PUSH(&outputs, model->signature->outputs[i].tensor));
    for (size_t i = 0; i < model->outputs.count; i++) TRY(VEC_PUSH(&outputs, model->outputs.items[i].tensor));
    return find_needed_nodes(model, &(struct run_request){.fetches = outputs.items, .fetch_count = outputs.count}, out);
}

// Names

// Keeps the candidates whose functions those nodes call, unless that leaves none.
static gdbg_status *prefer_called(const node_list *callers, node_list *candidates) {
    SCOPED(strmap) called = {0};
    TRY(find_called(callers->items, callers->count, &called));
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        if (is_among(candidates->items[i]->graph, &called)) candidates->items[kept++] = candidates->items[i];
    }
    if (kept) candidates->count = kept;
    return NULL;
}

static gdbg_status *refuse_ambiguous(const char *name, const node_list *candidates) {
    enum { MOST_NAMED = 4 };
    SCOPED(text) names = {0};
    for (size_t i = 0; i < MIN(candidates->count, MOST_NAMED); i++) {
        struct bytes title = function_title(candidates->items[i]->graph);
        text_printf(&names, "%s%.*s/%s", i ? ", " : "", BYTES_ARGS(title), name);
    }
    return INVALID("%zu functions have '%s', so say which: %s%s", candidates->count, name, text_string(&names),
                   candidates->count > MOST_NAMED ? ", ..." : "");
}

static bool suggests_key(const struct model *model, const gdbg_status *error) {
    const char *names = error->details[STATUS_SUGGESTIONS];
    AUTO_FREE char *first = names ? memory_string((struct bytes){names, strcspn(names, "\n")}) : NULL;
    return first && model_find_binding(model, first);
}

gdbg_status *job_find_tensor(const struct job *job, const struct model *model, const char *name, struct edge *out) {
    AUTO(gdbg_status) outside = model_find_tensor(model, name, out);
    if (!outside || outside->code != GDBG_NOT_FOUND || !model->functions.count) return STEAL(outside);
    AUTO_FREE node_list candidates = {0}, of_job = {0}, of_outputs = {0};
    AUTO(gdbg_status) inside = find_nodes(model, name, &candidates, &(int){0});
    if (inside) return suggests_key(model, outside) ? STEAL(outside) : STEAL(inside);
    TRY(find_nodes_of_job(job, model, &of_job));
    TRY(prefer_called(&of_job, &candidates));
    TRY(find_nodes_of_outputs(model, &of_outputs));
    TRY(prefer_called(&of_outputs, &candidates));
    if (candidates.count > 1) return refuse_ambiguous(name, &candidates);
    const struct node *node = candidates.items[0];
    *out = (struct edge){node, MAX(find_in_graph(node->graph, name, false).slot, 0)};
    if (out->slot < node->output_count) return NULL;
    return INVALID("there is no tensor '%s': that %s has %d output%s", name, node->op->name, node->output_count,
                   PLURAL(node->output_count));
}

const char *find_equals_after_name(const struct model *model, const char *assignment) {
    for (const char *equals = assignment; (equals = strchr(equals, '=')); equals++) {
        if (graph_find(&model->main, (struct bytes){assignment, (size_t)(equals - assignment)}).node) return equals;
    }
    return strchr(assignment, '=');
}

// Reaching them

static gdbg_status *find_callers(const node_list *among, const struct graph *function, node_list *out) {
    for (size_t i = 0; i < among->count; i++) {
        SCOPED(strmap) called = {0};
        TRY(find_called(&among->items[i], 1, &called));
        if (is_among(function, &called)) TRY(VEC_PUSH(out, among->items[i]));
    }
    return NULL;
}

static gdbg_status *reach(struct job *job, const struct model *model, struct edge tensor) {
    const struct graph *function = tensor.node->graph;
    AUTO_FREE node_list of_job = {0}, of_outputs = {0}, callers = {0};
    SCOPED(strmap) called = {0};
    TRY(find_nodes_of_job(job, model, &of_job));
    TRY(find_called(of_job.items, of_job.count, &called));
    if (is_among(function, &called)) return NULL;
    TRY(find_nodes_of_outputs(model, &of_outputs));
    TRY(find_callers(&of_outputs, function, &callers));
    if (!callers.count) TRY(find_callers(&model->main.nodes, function, &callers));
    if (!callers.count) {
        return INVALID("'%s%s' cannot be fetched: it is in the function %s, which the graph never calls",
                       EDGE_ARGS(tensor), function->name);
    }
    for (size_t i = 0; i < callers.count; i++) TRY(VEC_PUSH(&job->targets, callers.items[i]));
    return NULL;
}

gdbg_status *job_reach_fetches(struct job *job, const struct model *model) {
    for (size_t i = 0; i < job->fetches.count; i++) {
        if (job->fetches.items[i].node->graph->name) TRY(reach(job, model, job->fetches.items[i]));
    }
    return NULL;
}
