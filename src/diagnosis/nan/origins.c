// Reads the answer off traces that have been followed.
#include "src/diagnosis/nan/why_context.h"

#include "src/diagnosis/harm/widening.h"

// A mask or a bound that only met another infinity did what it was meant to. It is the origin only if nothing else is.
static bool is_innocent(struct trace_value *value) {
    bool may_be_meant =
        node_flow(value_maker(value)) == FLOW_CONSTANT ||
        NODE_COMPUTES(value_maker(value), MATH_CAST, MATH_LOG, MATH_LOG1P, MATH_DIVIDE, MATH_RECIPROCAL);
    return !(value->made & BLAMED_ALONE) && may_be_meant && is_built_from_constants(value);
}

// One value for each node. Each dump has a model of its own, so nodes are told apart by name.
struct origins {
    value_list *list;
    struct strmap names;
    struct arena arena;
};

static void origins_free(struct origins *origins) {
    strmap_free(&origins->names);
    arena_free(&origins->arena);
}

static gdbg_status *add_origin(struct origins *origins, struct trace_value *value, bool innocent) {
    if (!value || !value->made || is_innocent(value) != innocent) return NULL;
    const struct node *node = value_maker(value);
    const char *name =
        node->graph->name ? arena_printf(&origins->arena, "%s\n%s", node->graph->name, node->name) : node->name;
    TRY(ALLOCATED(name));
    if (strmap_get(&origins->names, bytes_of(name))) return NULL;
    TRY(strmap_put(&origins->names, bytes_of(name), value));
    return VEC_PUSH(origins->list, value);
}

// In the order in which they were made.
static gdbg_status *add_origins(struct origins *origins, const struct trace *trace, bool innocent) {
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        if (!value->step && !value->injected) TRY(add_origin(origins, value, innocent));
    }
    for (size_t i = 0; i < trace->steps.count; i++) {
        const struct trace_step *step = trace->steps.items[i];
        for (int input = 0; input < step->input_count; input++) {
            if (step->inputs[input] && step->inputs[input]->injected)
                TRY(add_origin(origins, value_source(step->inputs[input]), innocent));
        }
        for (int slot = 0; slot < step->output_count; slot++) TRY(add_origin(origins, step->outputs[slot], innocent));
    }
    for (size_t i = 0; i < trace->variables.count; i++) TRY(add_origin(origins, trace->variables.items[i], innocent));
    return NULL;
}

static bool is_another_pass(const struct trace_value *a, const struct trace_value *b) {
    return edge_equal(a->name, b->name) && a->step && b->step && a->trace == b->trace && a->step->run == b->step->run &&
           a->step->iteration != b->step->iteration;
}

// When it comes round to a value that it has, the path goes on from there. A dump that contradicts itself could lead it
// in a circle, so its length is bounded.
static gdbg_status *find_path(const struct verdict *verdict, value_list *path) {
    size_t left = 0, node_count = 0;
    for (size_t i = 0; i < verdict->traces.count; i++) {
        left += verdict->traces.items[i]->values.count;
        node_count = MAX(node_count, verdict->traces.items[i]->model->nodes.count);
    }
    AUTO_FREE size_t *places = NULL; // where each node was last put on the path
    TRY(NEW(places, node_count));
    for (struct trace_value *value = verdict->origins.items[0]; value && left--; value = value->toward) {
        size_t *place = &places[value->name.node->id];
        if (value->toward && *place < path->count && is_another_pass(path->items[*place], value)) {
            path->count = *place + 1;
            continue;
        }
        *place = path->count;
        TRY(VEC_PUSH(path, value));
    }
    return NULL;
}

gdbg_status *find_origins(struct verdict *verdict) {
    SCOPED(origins) origins = {&verdict->origins};
    for (int innocent = 0; innocent <= 1 && !verdict->origins.count; innocent++) {
        for (size_t i = verdict->traces.count; i-- > 0;) TRY(add_origins(&origins, verdict->traces.items[i], innocent));
    }
    return verdict->origins.count ? find_path(verdict, &verdict->path) : NULL;
}
