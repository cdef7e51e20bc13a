#include "src/diagnosis/trace/dump_trace.h"

#include "base/interrupt.h"
#include "runtime/graph/consumers.h"
#include "runtime/state/variable.h"
#include "src/diagnosis/trace/dump_links.h"

struct trace_builder {
    struct trace *trace;
    struct dump_links links;
    struct consumers consumers;
    value_list bad;                 // the recorded values that are, so far
    value_list poisoned;            // the versions that were written bad, in order
    struct trace_value **variables; // by node id: the latest version
    struct trace_step **updates;    // by node id: the latest step of a node that leaves no record
};

static void trace_builder_free(struct trace_builder *self) {
    dump_links_free(&self->links);
    consumers_free(&self->consumers);
    free(self->bad.items);
    free(self->poisoned.items);
    free(self->variables);
    free(self->updates);
}

static int64_t size_of(const struct trace_value *value) { return value->entry ? dump_entry_count(value->entry) : -1; }

// Variables

static bool reads_variable(const struct node *node) {
    return node->input_count && node_purpose(node) == PURPOSE_READ_VARIABLE;
}

// The node that made the handle or reference. In an eager program that is the first to have held it. NULL if the dump
// does not say what a function was called with.
static const struct node *variable_behind_handle(struct trace_value *handle) {
    const struct node *node = handle ? value_nearest_source(handle)->name.node : NULL;
    return node && (node_is_variable(node) || !node->graph->name) ? node : NULL;
}

static gdbg_status *new_version(struct trace_builder *self, struct trace_step *step, const struct node *name,
                                struct trace_value **out) {
    TRY(trace_new_value(self->trace, step, (struct edge){name, 0}, out));
    (*out)->version = *out;
    return NULL;
}

// The version that a step wrote. Its value is known if the op has an output, as those on reference variables do.
static gdbg_status *add_update(struct trace_builder *self, struct trace_step *step, struct trace_value *output) {
    const struct node *variable = variable_behind_handle(step->inputs[0]);
    struct trace_value *version = NULL;
    TRY(new_version(self, step, variable ? variable : step->node->inputs[0].node, &version));
    struct trace_value *assigned = assigned_value(step);
    version->copy_of = assigned && assigned->bad ? assigned : NULL;
    version->updated_input = 0;
    step->outputs[step->output_count++] = version;
    guess_value(version);
    if (output && !output->guessed) {
        version->entry = output->entry;
        version->bad = output->bad;
        version->guessed = false;
    }
    if (output) output->version = version;
    if (output) link_copy(output, version);
    if (variable) self->variables[variable->id] = version;
    return version->bad ? VEC_PUSH(&self->poisoned, version) : NULL;
}

static bool was_given_size(const struct trace_step *step, int64_t size) {
    for (int i = 0; i < step->input_count; i++) {
        const struct trace_value *input = step->inputs[i];
        if (input && input->bad && (size < 0 || size_of(input) < 0 || size_of(input) == size)) return true;
    }
    return false;
}

// The first bad update of the variable. If either side's is not known, the first that was given as many elements.
static struct trace_value *find_poisoning(const struct trace_builder *self, const struct node *variable, int64_t size) {
    for (size_t i = 0; i < self->poisoned.count; i++) {
        struct trace_value *version = self->poisoned.items[i];
        const struct node *written = variable_behind_handle(version->step->inputs[0]);
        if (variable && written ? variable == written : was_given_size(version->step, size)) return version;
    }
    return NULL;
}

// Gives what a step read the version that it came from.
static gdbg_status *add_read(struct trace_builder *self, struct trace_value *value, const struct node *variable) {
    struct trace_step *step = value->step;
    bool whole = node_family(step->node) != FAMILY_MOVE;
    struct trace_value *known = variable ? self->variables[variable->id] : NULL, *version = NULL;
    if (value->bad) version = known && known->bad ? known : find_poisoning(self, variable, whole ? size_of(value) : -1);
    if (!version) {
        TRY(new_version(self, NULL, variable ? variable : step->node, &version));
        version->entry = whole ? value->entry : NULL;
        version->bad = value->bad;
    }
    if (variable && (!known || !known->step)) self->variables[variable->id] = version;
    value->version = whole ? version : NULL;
    if (whole)
        link_copy(value, version);
    else
        step->inputs[0] = version;
    return NULL;
}

// A reference variable is read when its consumer runs, which may be after an update. Returns whether that spoiled it.
static bool reread_references(const struct trace_builder *self, struct trace_value *value) {
    const struct trace_step *step = value->step;
    for (int i = 0; i < step->input_count; i++) {
        const struct trace_value *read = step->inputs[i] ? value_nearest_source(step->inputs[i]) : NULL;
        if (!read || !value_is_version(read) || !node_is_variable(read->name.node) ||
            !read->name.node->outputs[0].is_ref)
            continue;
        struct trace_value *latest = self->variables[read->name.node->id];
        if (!latest || !latest->bad) continue;
        step->inputs[i] = latest;
        if (node_family(step->node) == FAMILY_COPY) link_copy(value, latest);
    }
    return first_bad_input(step) != NULL;
}

// An op that updates a resource variable or fills a queue has no outputs, and so no entries. It gets a step once one of
// its inputs is bad.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static gdbg_status *add_silent_users(struct trace_builder *self, const struct node *node, struct moment moment,
                                     int depth) {
    enum { MOST_COPIES = 4 };
    size_t count = 0;
    const struct neighbour *users = consumers_of(&self->consumers, node, &count);
    for (size_t i = 0; i < count; i++) {
        const struct node *user = users[i].node;
        if (users[i].is_control || node_is_recorded(&self->links, user)) continue;
        enum op_family family = node_family(user);
        if (!node_updates_variable(user) && family != FAMILY_PUT) {
            if (family == FAMILY_COPY && depth < MOST_COPIES) TRY(add_silent_users(self, user, moment, depth + 1));
            continue;
        }
        if (self->updates[user->id] && family != FAMILY_PUT) continue;
        struct trace_step *step = NULL;
        TRY(trace_new_step(self->trace, user, &step));
        TRY(link_step(&self->links, step, moment));
        if (!first_bad_input(step)) continue;
        self->updates[user->id] = step;
        if (family != FAMILY_PUT) TRY(add_update(self, step, NULL));
        TRY(trace_add_step(self->trace, step));
    }
    return NULL;
}

// Calls that Debugger V2 does not record

enum { REACH = 1000 }; // how many of the latest bad values are searched

static bool looks_the_same(const struct dump_entry *a, const struct dump_entry *b) {
    return dump_entry_count(a) == dump_entry_count(b) && a->stats.nan == b->stats.nan &&
           a->stats.pos_inf == b->stats.pos_inf && a->stats.neg_inf == b->stats.neg_inf;
}

// The latest bad value from another function: one that looks like `entry`, or without one, that nothing has used.
static struct trace_value *find_twin(const struct trace_builder *self, const struct node *node,
                                     const struct dump_entry *entry) {
    for (size_t i = self->bad.count; i-- > self->bad.count - MIN(self->bad.count, REACH);) {
        struct trace_value *value = self->bad.items[i];
        if (value->name.node->graph != node->graph && (entry ? looks_the_same(entry, value->entry) : !value->consumed))
            return value;
    }
    return NULL;
}

// Nor is it recorded which results of the functions in a pipeline an iterator gives. Its elements come in order, so it
// is taken to be the earliest bad value of another function that nothing has used.
static void bridge_pipeline(struct trace_builder *self, const struct trace_value *value) {
    const struct graph *own = value->name.node->graph;
    for (size_t i = self->bad.count - MIN(self->bad.count, REACH); i < self->bad.count; i++) {
        struct trace_value *element = self->bad.items[i];
        const struct graph *graph = element->name.node->graph;
        if (element->consumed || !graph->name || graph == own || !(element->bad & value->bad)) continue;
        element->consumed = true;
        value->step->inputs[0] = element;
        return;
    }
}

// A bad value with no bad input may have had one across a call, if it is an argument or a result or uses one. In an
// eager op, it may have had a variable's value, whose reading is not recorded either.
static void bridge_calls(const struct trace_builder *self, struct trace_value *value) {
    const struct trace_step *step = value->step;
    const struct node *node = step->node;
    bool is_argument = node->graph->name && (node_flow(node) == FLOW_ARGUMENT || node_is_placeholder(node));
    if (is_argument || node_flow(node) == FLOW_CALL) link_copy(value, find_twin(self, node, value->entry));
    for (int i = 0; !value->copy_of && i < step->input_count; i++) {
        struct trace_value *input = step->inputs[i], *source = input ? value_source(input) : NULL;
        if (!source || !source->guessed || source->step->input_count) continue;
        struct trace_value *twin =
            source->name.node->graph->name ? find_twin(self, node, NULL) : find_poisoning(self, NULL, -1);
        if (!twin) return;
        twin->consumed = true;
        step->inputs[i] = twin;
        return;
    }
}

// Entries

static gdbg_status *add_entry(struct trace_builder *self, struct trace_value *value, size_t position) {
    struct trace_step *step = value->step;
    const struct node *node = step->node;
    struct moment moment = {position, value->entry->frame};
    TRY(link_step(&self->links, step, moment));
    bool says_nothing = value->entry->detail == DETAIL_NONE || value->entry->value == DUMP_DAMAGED;
    if (says_nothing && value->entry->value != DUMP_OPAQUE) guess_value(value);
    if (node_is_variable(node) && node->outputs[0].is_ref && !step->fed) {
        TRY(add_read(self, value, node));
    } else if (reads_variable(node) && !step->fed) {
        TRY(add_read(self, value, variable_behind_handle(step->inputs[0])));
    } else if (value->bad && node_purpose(node) == PURPOSE_READ_ITERATOR && step->input_count && !step->fed) {
        bridge_pipeline(self, value);
    } else if (value->bad && !value->copy_of && !first_bad_input(step) && !reread_references(self, value)) {
        bridge_calls(self, value);
    }
    if (node_updates_variable(node) && !step->fed) TRY(add_update(self, step, value));
    TRY(trace_add_step(self->trace, step));
    if (!value->bad || !value->entry) return NULL;
    TRY(VEC_PUSH(&self->bad, value));
    return add_silent_users(self, node, (struct moment){position + 1, moment.frame}, 0);
}

// Those at the top of the program if there are any, and else the NaNs in its functions.
static gdbg_status *add_loose_ends(struct trace_builder *self) {
    for (int anywhere = 0; anywhere <= 1 && !self->trace->fetches.count; anywhere++) {
        for (size_t i = 0; i < self->bad.count; i++) {
            struct trace_value *value = self->bad.items[i];
            if (!value->consumed && (anywhere ? value->bad & BAD_NAN : !value->name.node->graph->name))
                TRY(VEC_PUSH(&self->trace->fetches, value));
        }
    }
    return NULL;
}

// A fetch that was not dumped is as bad as what it was computed from.
static gdbg_status *add_fetches(struct trace_builder *self) {
    const struct dump *dump = self->trace->dump;
    if (!dump->fetches.count || dump->error) return add_loose_ends(self);
    for (size_t i = 0; i < dump->fetches.count; i++) {
        struct trace_value *value = NULL;
        TRY(link_edge(&self->links, dump->fetches.items[i], (struct moment){dump->entries.count}, &value));
        if (value) TRY(VEC_PUSH(&self->trace->fetches, value));
    }
    return NULL;
}

gdbg_status *dump_trace(const struct dump *dump, struct trace **out) {
    size_t node_count = dump->model->nodes.count;
    AUTO(trace) trace = NULL;
    TRY(trace_new(dump->model, NULL, &trace));
    trace->dump = dump;
    trace->first_run = trace->last_run = dump->run;
    SCOPED(trace_builder) self = {trace};
    TRY(dump_links_init(&self.links, trace));
    TRY(consumers_init(&self.consumers, dump->model));
    TRY(NEW(self.variables, node_count));
    TRY(NEW(self.updates, node_count));
    for (size_t i = 0; i < dump->entries.count; i++) {
        TRY(interrupt_check());
        if (self.links.values[i]) TRY(add_entry(&self, self.links.values[i], i));
    }
    TRY(add_fetches(&self));
    for (size_t id = 0; id < node_count; id++) {
        if (self.variables[id]) TRY(VEC_PUSH(&trace->variables, self.variables[id]));
    }
    *out = STEAL(trace);
    return NULL;
}
