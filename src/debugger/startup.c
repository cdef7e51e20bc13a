#include "src/debugger/startup.h"

#include "runtime/state/variable.h"
#include "src/debugger/choices.h"
#include "src/debugger/defaults.h"
#include "src/debugger/find.h"
#include "src/page/number.h"

// The nodes that the job and the queue runners need.
static gdbg_status *find_used_nodes(const struct model *model, const struct job *job, node_list *out) {
    AUTO_FREE node_list targets = {0};
    for (size_t i = 0; i < job->targets.count; i++) TRY(VEC_PUSH(&targets, job->targets.items[i]));
    for (size_t i = 0; i < model->queue_runners.count; i++) {
        const struct queue_runner_def *runner = &model->queue_runners.items[i];
        for (size_t e = 0; e < runner->enqueue_count; e++) TRY(VEC_PUSH(&targets, runner->enqueues[e]));
    }
    struct run_request request = {.fetches = job->fetches.items,
                                  .fetch_count = job->fetches.count,
                                  .targets = targets.items,
                                  .target_count = targets.count};
    return find_needed_nodes(model, &request, out);
}

static gdbg_status *count_unset(struct session *session, const node_list *nodes, size_t *set, size_t *unset) {
    *set = *unset = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        if (!node_is_variable(nodes->items[i])) continue;
        gdbg_tensor *value = NULL;
        TRY(variable_value(session, nodes->items[i], &value));
        ++*(value ? set : unset);
    }
    return NULL;
}

static gdbg_status *run_named(struct prologue *prologue, const char *name, const struct notifier *notifier) {
    const struct node *node = graph_node(&session_model(prologue->session)->main, bytes_of(name));
    if (!node || !node_is(node, "NoOp") || node->control_count == 0) return NULL;
    notify(notifier, "Initialising with the graph's own node %s. To change that: `--init NODE`, `--checkpoint PREFIX`",
           name);
    return prologue_run(prologue, node);
}

static gdbg_status *initialise_the_rest(struct prologue *prologue, const node_list *used,
                                        const struct notifier *notifier) {
    const struct model *model = session_model(prologue->session);
    AUTO_FREE const struct node **initialisers = NULL;
    TRY(NEW(initialisers, model->nodes.count));
    find_initialisers(model, initialisers);
    size_t count = 0;
    for (size_t i = 0; i < used->count; i++) {
        const struct node *variable = used->items[i];
        gdbg_tensor *value = NULL;
        if (initialisers[variable->id]) TRY(variable_value(prologue->session, variable, &value));
        if (value || !initialisers[variable->id]) continue;
        TRY(prologue_run(prologue, initialisers[variable->id]));
        count++;
    }
    if (count)
        notify(
            notifier,
            "Initialising %zu variable%s that nothing else set. To change that: `--init NODE`, `--checkpoint PREFIX`",
            count, PLURAL(count));
    return NULL;
}

static gdbg_status *initialise_unasked(struct prologue *prologue, const struct notifier *notifier) {
    const struct model *model = session_model(prologue->session);
    AUTO_FREE node_list used = {0};
    TRY(find_used_nodes(model, prologue->job, &used));
    size_t set = 0, unset = 0;
    TRY(count_unset(prologue->session, &used, &set, &unset));
    if (unset && !set) TRY(run_named(prologue, "init", notifier));
    if (unset) TRY(initialise_the_rest(prologue, &used, notifier));
    return model->startup_runs.count ? NULL : run_named(prologue, "init_all_tables", notifier);
}

gdbg_status *initialise(struct prologue *prologue, struct job *job, const node_list *init_nodes,
                        const struct notifier *notifier) {
    for (size_t i = 0; i < init_nodes->count; i++) TRY(prologue_run(prologue, init_nodes->items[i]));
    if (!job->automatic) return NULL;
    if (!init_nodes->count) TRY(initialise_unasked(prologue, notifier));
    TRY(job_fit_choices(job, prologue->session));
    job_announce_choices(job, NULL, session_model(prologue->session), notifier);
    return NULL;
}

// The group that runs `initialiser` with all the others, else that node itself.
static const struct node *group_of(const struct model *model, const struct node *initialiser) {
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        for (int c = 0; node_is(node, "NoOp") && c < node->control_count; c++) {
            if (node->controls[c] == initialiser) return node;
        }
    }
    return initialiser;
}

static gdbg_status *advise_on_variable(const struct model *model, const struct node *variable, gdbg_status *error) {
    AUTO_FREE const struct node **initialisers = memory_zeroed(model->nodes.count, sizeof *initialisers);
    if (!initialisers) return error;
    find_initialisers(model, initialisers);
    const struct node *initialiser = initialisers[variable->id];
    if (!initialiser)
        return status_append(error, "\nThe graph has no initialiser for it: restore it with `--checkpoint PREFIX`");
    return status_append(
        error, "\nIts initialiser is %s. Run that first with `--init %s`, or restore it with `--checkpoint PREFIX`",
        initialiser->name, group_of(model, initialiser)->name);
}

gdbg_status *advise(const struct model *model, gdbg_status *error) {
    if (!error) return NULL;
    const char *origin = error->details[STATUS_ORIGIN], *place = error->details[STATUS_NODE];
    const struct node *variable = origin ? find_variable(model, origin) : NULL;
    if (variable && (error->code == GDBG_FAILED_PRECONDITION || error->code == GDBG_NOT_FOUND))
        return advise_on_variable(model, variable, error);
    const struct node *node =
        place && !error->details[STATUS_FUNCTION] ? graph_node(&model->main, bytes_of(place)) : NULL;
    if (node && node_is_placeholder(node) && !node->defect) {
        return status_append(
            error, "\nGive one with `--feed %s=VALUE` (a literal, a file, or random), or at the prompt with `feed`",
            place);
    }
    return error;
}
