// Reads the answer off traces that have been followed.
#include "src/diagnosis/inquiry.h"

// Whether no float that was fed, stored or taken from a container goes into the value, as far as a short search shows.
static bool is_built_from_constants(struct trace_value *value) {
    enum { MOST_VISITED = 64 };
    struct trace_value *queue[MOST_VISITED] = {value};
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct trace_step *step = value_source(queue[next])->step;
        if (!step || step->fed || queue[next]->version || op_role(step->node).family == FAMILY_TAKE) return false;
        for (int i = 0; i < step->input_count; i++) {
            if (!step->inputs[i] || !dtype_can_be_bad(value_dtype(step->inputs[i]))) continue;
            if (count == MOST_VISITED) return false;
            queue[count++] = step->inputs[i];
        }
    }
    return true;
}

// A mask or a bound that only met another infinity did what it was meant to. It is the origin only if nothing else is.
static bool is_innocent(struct trace_value *value) {
    bool may_be_meant = op_is_one_of(value_maker(value), "Const Cast Log Log1p Div RealDiv Reciprocal");
    return !(value->made & BLAMED_ALONE) && may_be_meant && is_built_from_constants(value);
}

static bool has_node(const value_list *values, const struct trace_value *value) {
    const struct node *node = value_maker(value);
    for (size_t i = 0; i < values->count; i++) {
        const struct node *other = value_maker(values->items[i]);
        bool same_name = values->items[i]->trace->model != value->trace->model && strcmp(other->name, node->name) == 0;
        if (other == node || same_name) return true;
    }
    return false;
}

static gdbg_status *add_origin(value_list *origins, struct trace_value *value, bool innocent) {
    if (!value || !value->made || has_node(origins, value) || is_innocent(value) != innocent) return NULL;
    return VEC_PUSH(origins, value);
}

// In the order in which they were made.
static gdbg_status *add_origins(value_list *origins, const struct trace *trace, bool innocent) {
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
    size_t left = 0;
    for (size_t i = 0; i < verdict->traces.count; i++) left += verdict->traces.items[i]->values.count;
    for (struct trace_value *value = verdict->origins.items[0]; value && left--; value = value->toward) {
        size_t at = value->step && value->step->iteration >= 0 ? 0 : path->count;
        while (at < path->count && !is_another_pass(path->items[at], value)) at++;
        if (at < path->count && value->toward)
            path->count = at + 1;
        else
            TRY(VEC_PUSH(path, value));
    }
    return NULL;
}

static bool makes_bad(const struct trace_value *value) {
    const struct trace_step *step = value->step;
    if (!value->bad || !step || value->copy_of || value->guessed || first_bad_input(step)) return false;
    return op_role(step->node).family != FAMILY_TAKE;
}

static gdbg_status *add_bystanders(struct verdict *verdict, const struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        if (makes_bad(value) && value->step->run == trace->last_run && !has_node(&verdict->origins, value) &&
            !has_node(&verdict->bystanders, value))
            TRY(VEC_PUSH(&verdict->bystanders, value));
    }
    return NULL;
}

gdbg_status *find_origins(struct verdict *verdict) {
    for (int innocent = 0; innocent <= 1 && !verdict->origins.count; innocent++) {
        for (size_t i = verdict->traces.count; i-- > 0;)
            TRY(add_origins(&verdict->origins, verdict->traces.items[i], innocent));
    }
    if (verdict->origins.count) TRY(find_path(verdict, &verdict->path));
    return add_bystanders(verdict, verdict->traces.items[0]);
}
