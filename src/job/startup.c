#include "src/job/startup.h"

#include "base/number.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/job/choices.h"
#include "src/job/find.h"
#include "src/job/graph_hints.h"
#include "src/job/pipelines.h"

gdbg_status *find_used_nodes(const struct model *model, const struct job *job, node_list *out) {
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

static gdbg_status *run_named(struct init_log *init_log, const char *name, const struct notifier *notifier) {
    const struct node *node = graph_node(&session_model(init_log->session)->main, bytes_of(name));
    if (!node || node_flow(node) != FLOW_NO_OP || node->control_count == 0) return NULL;
    if (node_list_has(&init_log->initialisers, node)) return NULL;
    notify(notifier, "Initialising with the graph's own node %s. To change that: `--init NODE`, `--checkpoint PREFIX`",
           name);
    return init_log_run(init_log, node);
}

static gdbg_status *initialise_the_rest(struct init_log *init_log, const node_list *used,
                                        const struct notifier *notifier) {
    const struct model *model = session_model(init_log->session);
    AUTO_FREE const struct node **initialisers = NULL;
    TRY(NEW(initialisers, model->nodes.count));
    find_initialisers(model, initialisers);
    size_t count = 0;
    for (size_t i = 0; i < used->count; i++) {
        const struct node *variable = used->items[i];
        gdbg_tensor *value = NULL;
        if (initialisers[variable->id]) TRY(variable_value(init_log->session, variable, &value));
        if (value || !initialisers[variable->id]) continue;
        TRY(init_log_run(init_log, initialisers[variable->id]));
        count++;
    }
    if (count)
        notify(
            notifier,
            "Initialising %zu variable%s that nothing else set. To change that: `--init NODE`, `--checkpoint PREFIX`",
            count, PLURAL(count));
    return NULL;
}

static gdbg_status *initialise_unasked(struct init_log *init_log, const struct notifier *notifier) {
    const struct model *model = session_model(init_log->session);
    AUTO_FREE node_list used = {0};
    TRY(find_used_nodes(model, init_log->job, &used));
    size_t set = 0, unset = 0;
    TRY(count_unset(init_log->session, &used, &set, &unset));
    if (unset && !set) TRY(run_named(init_log, "init", notifier));
    if (unset) TRY(initialise_the_rest(init_log, &used, notifier));
    return model->startup_runs.count ? NULL : run_named(init_log, "init_all_tables", notifier);
}

gdbg_status *initialise(struct init_log *init_log, struct job *job, const node_list *init_nodes,
                        const struct notifier *notifier) {
    for (size_t i = 0; i < init_nodes->count; i++) TRY(init_log_run(init_log, init_nodes->items[i]));
    if (!job->automatic) return NULL;
    TRY(initialise_unasked(init_log, notifier));
    TRY(start_pipelines(init_log, job, notifier));
    TRY(job_fit_choices(job, init_log->session));
    job_announce_choices(job, NULL, session_model(init_log->session), notifier);
    return NULL;
}
