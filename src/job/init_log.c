#include "src/job/init_log.h"

#include "base/number.h"
#include "runtime/state/variable.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"

// find_initialisers passes over one whose value is fed, but TensorFlow's name for it is proof enough.
static gdbg_status *find_restored_initialisers(const struct model *model, node_list *out) {
    if (!model->restored_variables.count) return NULL;
    AUTO_FREE const struct node **by_variable = NULL;
    TRY(NEW(by_variable, model->nodes.count));
    find_initialisers(model, by_variable);
    SCOPED(text) name = {0};
    for (size_t i = 0; i < model->restored_variables.count; i++) {
        const struct node *variable = model->restored_variables.items[i];
        text_truncate(&name, 0);
        text_printf(&name, "%s/Assign", variable->name);
        TRY(text_status(&name));
        const struct node *own = graph_node(&model->main, text_bytes(&name));
        if (!own || own->input_count != 2 || own->inputs[0].node != variable) own = by_variable[variable->id];
        if (own) TRY(VEC_PUSH(out, own));
    }
    return NULL;
}

gdbg_status *init_log_begin(struct init_log *init_log, struct session *session, const struct job *job,
                            const struct notifier *notifier) {
    init_log->session = session;
    init_log->notifier = notifier;
    TRY(job_copy(job, &init_log->job));
    TRY(find_restored_initialisers(session_model(session), &init_log->restored));
    TRY(session_snapshot(session, &init_log->before));
    return session_start_up(session);
}

// One run of an initialiser

struct setup {
    node_list targets;
    edge_list feeds;
    VEC(gdbg_tensor *) values; // borrowed
};

static void setup_free(struct setup *setup) {
    free(setup->targets.items);
    free(setup->feeds.items);
    free(setup->values.items);
}

static struct run_request request_of(const struct setup *setup) {
    return (struct run_request){.feeds = setup->feeds.items,
                                .feed_count = setup->feeds.count,
                                .targets = setup->targets.items,
                                .target_count = setup->targets.count};
}

// A tensor that is fed already keeps its value.
static gdbg_status *add_feed(struct setup *setup, struct edge tensor, gdbg_tensor *value) {
    for (size_t i = 0; i < setup->feeds.count; i++) {
        if (edge_equal(setup->feeds.items[i], tensor)) return NULL;
    }
    TRY(VEC_PUSH(&setup->feeds, tensor));
    return VEC_PUSH(&setup->values, value);
}

// Appends those of the restored variables' initialisers that the targets need.
static gdbg_status *find_overwriters(const struct init_log *init_log, const node_list *targets, node_list *out) {
    const struct model *model = session_model(init_log->session);
    if (!init_log->restored.count) return NULL;
    AUTO_FREE node_list needed = {0};
    AUTO_FREE bool *overwrites = NULL;
    TRY(NEW(overwrites, model->nodes.count));
    TRY(find_needed_nodes(model, &(struct run_request){.targets = targets->items, .target_count = targets->count},
                          &needed));
    for (size_t i = 0; i < init_log->restored.count; i++) overwrites[init_log->restored.items[i]->id] = true;
    for (size_t i = 0; i < needed.count; i++) {
        if (overwrites[needed.items[i]->id]) TRY(VEC_PUSH(out, needed.items[i]));
    }
    return NULL;
}

// It does nothing but wait for other nodes.
static bool is_group(const struct node *node) {
    return node->op->known && !node->op->stateful && !node->input_count && !node->output_count && node->control_count;
}

// The targets become the members of a group, less the restored variables' initialisers. If one of those is needed all
// the same, because another waits for it, then it is fed the value that its variable has.
static gdbg_status *spare_restored(const struct init_log *init_log, const struct node *target, struct setup *setup) {
    AUTO_FREE bool *done = NULL;
    TRY(NEW(done, session_model(init_log->session)->nodes.count));
    for (size_t i = 0; i < init_log->restored.count; i++) done[init_log->restored.items[i]->id] = true;
    AUTO_FREE node_list members = {0};
    TRY(VEC_PUSH(&members, target));
    for (size_t i = 0; i < members.count; i++) {
        const struct node *node = members.items[i];
        if (done[node->id]) continue;
        done[node->id] = true;
        if (!is_group(node)) TRY(VEC_PUSH(&setup->targets, node));
        for (int c = 0; is_group(node) && c < node->control_count; c++) TRY(VEC_PUSH(&members, node->controls[c]));
    }
    AUTO_FREE node_list awaited = {0};
    TRY(find_overwriters(init_log, &setup->targets, &awaited));
    for (size_t i = 0; i < awaited.count; i++) {
        gdbg_tensor *value = NULL;
        TRY(variable_value(init_log->session, awaited.items[i]->inputs[0].node, &value));
        if (value) TRY(add_feed(setup, awaited.items[i]->inputs[1], value));
    }
    return NULL;
}

static gdbg_status *run_once(const struct init_log *init_log, const struct node *target,
                             const struct observer *observer) {
    SCOPED(setup) setup = {0};
    bool spares = init_log->restored.count && !session_model(init_log->session)->found_own_checkpoint;
    TRY(spares ? spare_restored(init_log, target, &setup) : VEC_PUSH(&setup.targets, target));
    if (!setup.targets.count) return NULL;
    for (size_t i = 0; i < init_log->job->feeds.count; i++) {
        const struct feed *feed = &init_log->job->feeds.items[i];
        if (!node_is_variable(feed->tensor.node)) TRY(add_feed(&setup, feed->tensor, feed->value));
    }
    struct run_request request = request_of(&setup);
    AUTO(plan) plan = NULL;
    TRY(session_plan(init_log->session, &request, &plan));
    AUTO(run) run = NULL;
    TRY(run_new(plan, setup.values.items, &run));
    enum run_state state = RUN_FINISHED;
    TRY(session_resume(init_log->session, run, observer, &state));
    return state == RUN_FINISHED ? NULL : status_new(GDBG_CANCELLED, "interrupted");
}

static gdbg_status *tell_of_restored(const struct init_log *init_log, const struct node *initialiser) {
    const struct model *model = session_model(init_log->session);
    AUTO_FREE node_list met = {0};
    TRY(find_overwriters(init_log, &(node_list){&initialiser, 1}, &met));
    if (met.count && model->found_own_checkpoint) {
        notify(init_log->notifier,
               "Initialising with %s has replaced the %zu variable%s restored from %s. To keep what was restored: "
               "`--checkpoint %s`",
               initialiser->name, met.count, PLURAL(met.count), model->checkpoint, model->checkpoint);
    } else if (met.count) {
        notify(init_log->notifier, "Initialising with %s has kept the %zu variable%s restored from %s.",
               initialiser->name, met.count, PLURAL(met.count), model->checkpoint);
    }
    return NULL;
}

gdbg_status *init_log_run(struct init_log *init_log, const struct node *initialiser) {
    TRY(VEC_PUSH(&init_log->initialisers, initialiser));
    TRY(status_prefix(run_once(init_log, initialiser, NULL), "while running %s", initialiser->name));
    return tell_of_restored(init_log, initialiser);
}

gdbg_status *init_log_repeat(const struct init_log *init_log, const struct observer *observer) {
    TRY(session_restore(init_log->session, init_log->before));
    TRY(session_start_up(init_log->session));
    for (size_t i = 0; i < init_log->initialisers.count; i++)
        TRY(run_once(init_log, init_log->initialisers.items[i], observer));
    return NULL;
}

void init_log_free(struct init_log *init_log) {
    session_snapshot_free(init_log->before);
    job_free(init_log->job);
    free(init_log->initialisers.items);
    free(init_log->restored.items);
    *init_log = (struct init_log){0};
}
