#include "src/compare/repeat_run.h"

#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/compare/pairing/pairing.h"
#include "src/compare/same_feeds.h"
#include "src/job/graph_hints.h"

struct repetition {
    const struct dump *dump;
    struct debugger *debugger;
    struct job *job;
    bool *lost; // by node id: the model cannot repeat what it did
};

static void repetition_free(struct repetition *self) { free(self->lost); }

// The model's tensor that an entry could be fed to; its node is NULL if there is none.
static struct edge place_of(const struct repetition *self, const struct dump_entry *entry) {
    return entry->value == DUMP_STORED && !entry->frame ? counterpart_by_name(self->debugger->model, entry->tensor)
                                                        : (struct edge){0};
}

static void report(const struct repetition *self, const char *what, const node_list *nodes) {
    enum { MOST_NAMED = 4 };
    SCOPED(text) names = {0};
    for (size_t i = 0; i < MIN(nodes->count, MOST_NAMED); i++)
        text_printf(&names, "%s%s", i ? ", " : "", nodes->items[i]->name);
    if (nodes->count > MOST_NAMED) text_printf(&names, " and %zu more", nodes->count - MOST_NAMED);
    if (nodes->count) notify(self->debugger->notifier, "Taken from the dump, %s: %s", what, text_string(&names));
}

// Variables

// The variable whose value a tensor is, or NULL.
static const struct node *variable_behind(const struct node *node) {
    bool reads = node->input_count == 1 && (node_reads_whole_variable(node) || node_flow(node) == FLOW_IDENTITY);
    const struct node *source = reads && !node->defect ? node->inputs[0].node : node;
    return node_is_variable(source) && !source->defect ? source : NULL;
}

// A variable's earliest value in the dump is the one that the run started with.
static gdbg_status *set_variables(const struct repetition *self) {
    struct store *store = session_env(self->debugger->session)->store;
    AUTO_FREE node_list set = {0};
    for (size_t i = 0; i < self->dump->entries.count; i++) {
        const struct dump_entry *entry = &self->dump->entries.items[i];
        const struct node *node = place_of(self, entry).node, *variable = node ? variable_behind(node) : NULL;
        if (!variable || entry->dtype != attr_type(variable, "dtype")) continue;
        resource_id id = 0;
        TRY(variable_slot(store, variable, &id));
        if (variable_peek(store, id)) continue;
        AUTO(gdbg_tensor) value = NULL;
        TRY(dump_read_tensor(self->dump, entry, &value));
        TRY(variable_assign(store, id, value));
        TRY(VEC_PUSH(&set, variable));
    }
    report(self, "as variables that nothing else set", &set);
    return NULL;
}

// Feeds

// Those that the dump's run was fed, and the user has not given.
static gdbg_status *repeat_feeds(const struct repetition *self, node_list *fed) {
    AUTO(job) recorded = NULL;
    TRY(NEW(recorded, 1));
    for (size_t i = 0; i < self->dump->entries.count; i++) {
        const struct dump_entry *entry = &self->dump->entries.items[i];
        if (!entry->fed || entry->value != DUMP_STORED || entry->frame) continue;
        TRY(VEC_PUSH(&recorded->feeds, (struct feed){entry->tensor}));
        TRY(dump_read_tensor(self->dump, entry, &recorded->feeds.items[recorded->feeds.count - 1].value));
    }
    size_t given = self->job->feeds.count;
    TRY(status_prefix(share_feeds(recorded, self->debugger, "The model", false), "a feed from the dump"));
    for (size_t i = given; i < self->job->feeds.count; i++) {
        const struct node *node = self->job->feeds.items[i].tensor.node;
        if (!node_list_has(fed, node)) TRY(VEC_PUSH(fed, node));
    }
    return NULL;
}

// Feeds the outputs of lost nodes.
static gdbg_status *feed_lost_entries(const struct repetition *self, node_list *fed) {
    for (size_t i = 0; i < self->dump->entries.count; i++) {
        const struct dump_entry *entry = &self->dump->entries.items[i];
        struct feed feed = {place_of(self, entry)};
        if (!feed.tensor.node || job_find_feed(self->job, feed.tensor)) continue;
        if (!self->lost[feed.tensor.node->id] || feed.tensor.node->outputs[feed.tensor.slot].is_ref) continue;
        AUTO(gdbg_tensor) value = NULL;
        TRY(dump_read_tensor(self->dump, entry, &value));
        feed.value = value;
        TRY(status_prefix(job_feed_as(self->job, feed), "the dump's '%s'", feed.tensor.node->name));
        if (!node_list_has(fed, feed.tensor.node)) TRY(VEC_PUSH(fed, feed.tensor.node));
    }
    return NULL;
}

// Whether the node's outputs come from chance, from earlier runs or from outside the graph.
static bool is_unrepeatable(const struct repetition *self, const struct node *node) {
    if (node_is_placeholder(node) || !session_can_run(self->debugger->session, node)) return true;
    enum op_purpose purpose = node_purpose(node);
    if (node_has(node, OP_RANDOM) || purpose == PURPOSE_DEQUEUE || purpose == PURPOSE_READ_RECORDS ||
        purpose == PURPOSE_READ_ITERATOR || purpose == PURPOSE_PYTHON)
        return true;
    const struct node *recorded = graph_node(&self->dump->model->main, bytes_of(node->name));
    return recorded && edge_list_has(&self->dump->feeds, (struct edge){recorded, 0});
}

static bool has_lost_input(const struct repetition *self, const struct node *node) {
    for (int i = 0; i < node->input_count; i++) {
        struct edge input = node->inputs[i];
        if (input.node && self->lost[input.node->id] && !job_find_feed(self->job, input)) return true;
    }
    return false;
}

// What is lost and not in the dump either (TensorFlow 1 dumps no feeds) takes its consumers with it, until the dump has
// their outputs.
static gdbg_status *feed_what_is_lost(struct repetition *self, node_list *fed) {
    const struct model *model = self->debugger->model;
    TRY(NEW(self->lost, model->nodes.count));
    for (bool spreads = true; spreads;) {
        AUTO_FREE edge_list feeds = {0};
        struct run_request request = {0};
        TRY(job_request(self->job, &feeds, &request));
        AUTO_FREE node_list needed = {0};
        TRY(find_needed_nodes(model, &request, &needed));
        AUTO_FREE node_list newly = {0};
        for (size_t i = 0; i < needed.count; i++) {
            const struct node *node = needed.items[i];
            if (!self->lost[node->id] && (is_unrepeatable(self, node) || has_lost_input(self, node)))
                TRY(VEC_PUSH(&newly, node));
        }
        for (size_t i = 0; i < newly.count; i++) self->lost[newly.items[i]->id] = true;
        spreads = newly.count > 0;
        TRY(feed_lost_entries(self, fed));
    }
    return NULL;
}

gdbg_status *repeat_dumped_run(const struct dump *dump, struct debugger *debugger) {
    SCOPED(repetition) self = {dump, debugger, driver_next_job(&debugger->driver)};
    debugger->driver.starts_runners = false;
    AUTO_FREE node_list feeds = {0}, others = {0};
    TRY(repeat_feeds(&self, &feeds));
    report(&self, "as feeds", &feeds);
    TRY(set_variables(&self));
    TRY(feed_what_is_lost(&self, &others));
    report(&self, "since the model cannot repeat them", &others);
    return NULL;
}
