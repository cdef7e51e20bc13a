#include "src/job/pipelines.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/kernels/data/iterator.h"
#include "src/job/choices.h"
#include "src/job/graph_hints.h"

static bool is_fatal(const gdbg_status *error) {
    return error && (error->code == GDBG_CANCELLED || error->code == GDBG_RESOURCE_EXHAUSTED);
}

static gdbg_status *is_started(struct session *session, const struct node *initialiser, bool *out) {
    const struct node *iterator = initialiser->defect ? NULL : initialiser->inputs[1].node;
    resource_id slot = 0;
    *out = true;
    if (!iterator || node_purpose(iterator) != PURPOSE_ITERATOR) return NULL;
    TRY(iterator_slot(session_env(session)->store, iterator, &slot));
    *out = iterator_peek(session_env(session)->store, slot) != NULL;
    return NULL;
}

// Of the several that one iterator may have, the first that works. `*failure` is why the first of the others did not.
static gdbg_status *run_initialisers(struct init_log *init_log, const struct node *reader, node_list *done,
                                     gdbg_status **failure) {
    SCOPED(pipeline) pipeline = {0};
    TRY(pipeline_find(reader, &pipeline));
    for (size_t i = 0; i < pipeline.initialisers.count; i++) {
        const struct node *initialiser = pipeline.initialisers.items[i];
        bool started = false;
        TRY(is_started(init_log->session, initialiser, &started));
        if (started) continue;
        AUTO(gdbg_status) error = init_log_run(init_log, initialiser);
        if (is_fatal(error)) return STEAL(error);
        if (!error) TRY(VEC_PUSH(done, initialiser));
        if (error) init_log->initialisers.count--;
        if (error && !*failure) *failure = STEAL(error);
    }
    return NULL;
}

// Runs one node with the job's feeds, and with nothing printed, saved or logged.
static gdbg_status *try_node(struct session *session, const struct job *job, const struct node *node) {
    AUTO_FREE edge_list fed = {0};
    AUTO_VEC(gdbg_tensor *) values = {0};
    for (size_t i = 0; i < job->feeds.count; i++) {
        TRY(VEC_PUSH(&fed, job->feeds.items[i].tensor));
        TRY(VEC_PUSH(&values, job->feeds.items[i].value));
    }
    struct run_request request = {.feeds = fed.items, .feed_count = fed.count, .targets = &node, .target_count = 1};
    struct kernel_env *env = session_env(session);
    struct file_log *log = STEAL(env->file_log);
    env->replaying = true;
    gdbg_status *error = session_run(session, &request, values.items, NULL);
    env->replaying = false;
    env->file_log = log;
    return error;
}

// A fault in the data is no reason to do without them: it is what the user has come to see.
static bool is_for_want_of_something(const gdbg_status *error) {
    return error->code == GDBG_NOT_FOUND || error->code == GDBG_PERMISSION_DENIED ||
           error->code == GDBG_UNIMPLEMENTED ||
           (error->code == GDBG_FAILED_PRECONDITION && error->details[STATUS_ORIGIN]);
}

// Sets `*obstacle` if no element can be had.
static gdbg_status *try_reader(struct session *session, const struct job *job, const struct node *reader,
                               gdbg_status **obstacle) {
    AUTO(session_snapshot) start = NULL;
    TRY(session_snapshot(session, &start));
    AUTO(gdbg_status) error = try_node(session, job, reader->inputs[0].node);
    bool has_iterator = !error;
    if (has_iterator) error = try_node(session, job, reader);
    TRY(session_restore(session, start));
    if (is_fatal(error)) return STEAL(error);
    if (error && (!has_iterator || is_for_want_of_something(error))) *obstacle = STEAL(error);
    return NULL;
}

static gdbg_status *start_pipeline(struct init_log *init_log, struct job *job, const struct node *reader,
                                   const struct notifier *notifier) {
    AUTO_FREE node_list done = {0};
    AUTO(gdbg_status) failure = NULL;
    AUTO(gdbg_status) obstacle = NULL;
    TRY(run_initialisers(init_log, reader, &done, &failure));
    if (node_is_iterator_read(reader))
        TRY(try_reader(init_log->session, job, reader, &obstacle));
    else if (failure && !done.count) // an optional cannot be fed
        return STEAL(failure);
    for (size_t i = 0; !obstacle && i < done.count; i++) {
        notify(notifier, "Initialising the iterator %s with %s. To change that: `--init NODE`",
               done.items[i]->inputs[1].node->name, done.items[i]->name);
    }
    if (!obstacle) return NULL;
    const char *reason = (failure && obstacle->code == GDBG_FAILED_PRECONDITION ? failure : obstacle)->message;
    const char *rest = strchr(reason, '\n');
    if (rest && rest > reason && rest[-1] == ':') rest = strchr(rest + 1, '\n'); // the first of a list
    notify(notifier, "The input pipeline of %s cannot run here, so its outputs are fed: %.*s", reader->name,
           (int)(rest ? (size_t)(rest - reason) : strlen(reason)), reason);
    return job_do_without(job, session_model(init_log->session), reader);
}

gdbg_status *start_pipelines(struct init_log *init_log, struct job *job, const struct notifier *notifier) {
    const struct model *model = session_model(init_log->session);
    AUTO_FREE node_list needed = {0};
    TRY(job_find_needs(job, model, &needed));
    for (size_t i = 0; i < needed.count; i++) {
        if (node_purpose(needed.items[i]) == PURPOSE_READ_ITERATOR && !needed.items[i]->defect)
            TRY(start_pipeline(init_log, job, needed.items[i], notifier));
    }
    return NULL;
}
