// Opening and closing a debugging session.
#include "src/debugger/debugger.h"

#include "base/file.h"
#include "base/memory_limit.h"
#include "runtime/graph/names.h"
#include "src/debugger/assign.h"
#include "src/debugger/host.h"
#include "src/debugger/moving.h"
#include "src/job/find.h"
#include "src/job/startup.h"
#include "src/training/set_precision.h"
#include "src/values/value.h"
#include "src/watch/profile.h"

gdbg_status *debugger_note_feed(struct debugger *debugger, const char *value) {
    TRY(input_files_add(&debugger->inputs, value, value_is_file(value) ? INPUT_FEED : INPUT_NAMED));
    AUTO(gdbg_tensor) names = NULL;
    if (!*value || !strchr("[\"'", *value)) return NULL;
    AUTO(gdbg_status) failure =
        value_parse(value, &(struct value_target){.dtype = DT_STRING, .shape.rank = SHAPE_UNKNOWN}, &names);
    if (failure) return failure->code == GDBG_RESOURCE_EXHAUSTED ? STEAL(failure) : NULL;
    for (size_t i = 0; i < names->count; i++)
        TRY(input_files_add(&debugger->inputs, ((const struct bytes *)names->data)[i].data, INPUT_NAMED));
    return NULL;
}

static gdbg_status *note_feeds(struct debugger *debugger) {
    const struct debugger_options *options = debugger->options;
    for (size_t i = 0; i < options->feed_files.count; i++)
        TRY(input_files_add(&debugger->inputs, options->feed_files.items[i], INPUT_FEED));
    for (size_t i = 0; i < options->feeds.count; i++) {
        // A name may hold the sign too.
        for (const char *equals = options->feeds.items[i]; (equals = strchr(equals, '='));)
            TRY(debugger_note_feed(debugger, ++equals));
    }
    return NULL;
}

static gdbg_status *make_debugger(const struct debugger_options *options, const struct notifier *notifier,
                                  struct debugger **out) {
    AUTO(debugger) debugger = NULL;
    TRY(NEW(debugger, 1));
    debugger->options = options;
    debugger->notifier = notifier;
    debugger->thread = MAIN_THREAD;
    AUTO(gdbg_status) bad_config = config_load(&debugger->config);
    if (bad_config) notify(notifier, "Warning: %s", bad_config->message);
    for (size_t i = 0; i < options->filters.count; i++) {
        const char *definition = options->filters.items[i], *equals = strchr(definition, '=');
        if (!equals) return INVALID("--filter takes NAME=EXPRESSION, not '%s'", definition);
        TRY(status_prefix(
            filters_add(&debugger->filters, (struct bytes){definition, (size_t)(equals - definition)}, equals + 1),
            "--filter"));
    }
    TRY(note_feeds(debugger));
    *out = STEAL(debugger);
    return NULL;
}

static void pass_on_output(void *context, const struct node *node, struct bytes text) {
    (void)node;
    const struct notifier *notifier = ((const struct debugger *)context)->notifier;
    notifier->output(notifier->context, text);
}

static gdbg_status *log_placement(const struct debugger *debugger) {
    SCOPED(text) lines = {0};
    for (size_t id = 0; id < debugger->model->nodes.count; id++) {
        const struct node *node = debugger->model->nodes.items[id];
        node_write_name(node, &lines);
        text_printf(&lines, ": (%s): %s\n", node->op->name, session_device_of(debugger->session, node));
    }
    TRY(text_status(&lines));
    if (lines.size) debugger->notifier->output(debugger->notifier->context, (struct bytes){lines.data, lines.size - 1});
    return NULL;
}

static gdbg_status *open_session(struct debugger *debugger) {
    const struct debugger_options *options = debugger->options;
    const struct notifier *notifier = debugger->notifier;
    for (size_t i = 0; i < debugger->model->notices.count; i++)
        notify(notifier, "%s", debugger->model->notices.items[i]);
    struct session_options session = {(int)options->threads, (uint64_t)options->seed, options->allow_writes,
                                      notifier->interrupt,   pass_on_output,          debugger};
    session.device = options->device;
    TRY(session_new(debugger->model, &session, &debugger->session));
    session_env(debugger->session)->inputs = &debugger->inputs;
    return options->log_device_placement ? log_placement(debugger) : NULL;
}

static gdbg_status *open_writer(struct debugger *debugger) {
    const struct debugger_options *options = debugger->options;
    const struct notifier *notifier = debugger->notifier;
    struct dump_writer_options dumps = {options->dump_root, options->dump_limit, debugger_pool(debugger),
                                        notifier->notice, notifier->context};
    TRY(dump_writer_new(&dumps, &debugger->writer));
    if (options->keep_dumps) debugger_keep_dumps(debugger);
    return NULL;
}

uint64_t debugger_planned_runs(const struct debugger *debugger) {
    const struct capture *capture = debugger->model ? debugger->model->capture : NULL;
    uint64_t asked = (uint64_t)debugger->options->runs;
    return capture && (!asked || asked > capture->run_count) ? capture->run_count : asked;
}

static gdbg_status *open_driver(struct debugger *debugger) {
    const struct debugger_options *options = debugger->options;
    AUTO(regex) thread_filter = NULL;
    TRY(status_prefix(regex_compile(bytes_of(options->thread_filter), REGEX_FROM_START, &thread_filter),
                      "--thread-filter"));
    struct job *job = NULL;
    TRY(job_new(debugger->session, options, debugger->notifier, &job));
    struct driver *driver = &debugger->driver;
    TRY(driver_init(driver, debugger->session, job, thread_filter, debugger->notifier));
    driver->starts_runners = !options->no_queue_runners;
    driver->timeline.budget = MIN(options->history_limit, memory_limit_room() / 2); // the runs need the rest
    driver->timeline.forgets = options->plain;
    debugger->last_run = debugger_planned_runs(debugger);
    debugger->fidelity.is_altered = options->feeds.count || options->feed_files.count || options->inits.count ||
                                    options->sets.count || options->precision;
    return NULL;
}

gdbg_status *debugger_open(const struct debugger_options *options, const struct notifier *notifier,
                           struct debugger **out, bool *run_failed) {
    struct model *model = NULL;
    TRY(model_load(options->path, &options->load, &model));
    return debugger_open_model(model, options, notifier, out, run_failed);
}

gdbg_status *debugger_open_model(struct model *model, const struct debugger_options *options,
                                 const struct notifier *notifier, struct debugger **out, bool *run_failed) {
    AUTO(model) owned = model;
    AUTO(debugger) debugger = NULL;
    TRY(make_debugger(options, notifier, &debugger));
    debugger->model = STEAL(owned);
    if (options->precision) TRY(status_prefix(model_set_precision(model, options->precision), "--precision"));
    TRY(input_files_add_all(&debugger->inputs, &debugger->model->files));
    TRY(open_session(debugger));
    TRY(open_writer(debugger));
    if (options->inits.count && debugger->model->dialect == DIALECT_ONNX)
        return INVALID("--init: an ONNX model has no variables or tables to initialise; its weights are in its file");
    AUTO_FREE node_list init_nodes = {0};
    for (size_t i = 0; i < options->inits.count; i++) {
        const struct node *node = NULL;
        TRY(status_prefix(model_find_node(debugger->model, options->inits.items[i], &node), "--init"));
        TRY(VEC_PUSH(&init_nodes, node));
    }
    TRY(open_driver(debugger));
    struct job *job = driver_next_job(&debugger->driver);
    TRY(init_log_begin(&debugger->init_log, debugger->session, job, notifier));
    gdbg_status *status = initialise(&debugger->init_log, job, &init_nodes, notifier);
    *run_failed = status != NULL;
    if (!status) status = debugger_set_from_options(debugger);
    if (!status) *out = STEAL(debugger);
    return status;
}

gdbg_status *debugger_open_hosted(const struct debugger_options *options, const struct notifier *notifier,
                                  struct session *session, struct host *host, struct debugger **out) {
    AUTO(debugger) debugger = NULL;
    TRY(make_debugger(options, notifier, &debugger));
    struct driver *driver = &debugger->driver;
    driver->host = host;
    driver->hooks = host ? &host_hooks : NULL;
    debugger->session = session;
    debugger->model = (struct model *)session_model(session);
    TRY(input_files_add_all(&debugger->inputs, &debugger->model->files));
    TRY(open_writer(debugger));
    AUTO(regex) thread_filter = NULL;
    TRY(regex_compile(bytes_of(options->thread_filter), REGEX_FROM_START, &thread_filter));
    struct job *none = NULL;
    TRY(NEW(none, 1));
    TRY(driver_init(driver, session, none, thread_filter, notifier));
    driver->timeline.budget = options->history_limit;
    driver->timeline.forgets = options->plain;
    *out = STEAL(debugger);
    return NULL;
}

gdbg_status *debugger_open_stored_run(struct debugger *debugger, const struct dump_run *stored) {
    struct dump *dump = NULL;
    TRY(dump_open_run(stored, &dump));
    for (size_t i = 0; i < dump->notices.count; i++) notify(debugger->notifier, "%s", dump->notices.items[i]);
    struct recorder *recorder = NULL;
    TRY(recorder_of_dump(dump, &recorder));
    recorder_release(debugger->recorder);
    debugger->recorder = recorder;
    return NULL;
}

gdbg_status *debugger_inspect(const struct debugger_options *options, const struct notifier *notifier,
                              struct debugger **out) {
    AUTO(debugger) debugger = NULL;
    TRY(make_debugger(options, notifier, &debugger));
    TRY(options->root_count ? dump_runs_merge(options->roots, options->root_count, &debugger->stored_runs)
                            : dump_runs_find(options->path, &debugger->stored_runs));
    size_t count = debugger->stored_runs.list.count;
    TRY(debugger_goto(debugger, debugger->stored_runs.list.items[count - 1].run));
    *out = STEAL(debugger);
    return NULL;
}

void debugger_keep_dumps(struct debugger *debugger) {
    debugger->keeps_dumps = true;
    dump_writer_keep(debugger->writer);
}

gdbg_status *debugger_close(struct debugger *debugger) {
    if (!debugger->keeps_dumps) return NULL;
    TRY(debugger_leave_run(debugger));
    const char *root = dump_writer_root(debugger->writer);
    if (!root || !path_exists(root)) return NULL;
    SCOPED(text) word = {0};
    text_add_shell_word(&word, root);
    notify(debugger->notifier, "The dumps are kept. To browse them: `gdbg inspect %s`", text_string(&word));
    return NULL;
}

void debugger_free(struct debugger *debugger) {
    if (!debugger) return;
    recorder_release(debugger->recorder);
    dump_runs_free(&debugger->stored_runs);
    kernel_registry_free(&debugger->kernels);
    profile_free(debugger->profile);
    breakpoints_free(&debugger->breakpoints);
    filters_free(&debugger->filters);
    input_files_free(&debugger->inputs);
    named_tensors_free(&debugger->fetched);
    dump_writer_free(debugger->writer);
    init_log_free(&debugger->init_log);
    debugger_forget_stepper(debugger);
    bool owns_session = !debugger->driver.host;
    driver_free(&debugger->driver);
    if (owns_session) session_free(debugger->session);
    if (owns_session) model_free(debugger->model);
    free(debugger->failure);
    free(debugger);
}

void debugger_prefer_current_function(const struct debugger *debugger, const char *name, node_list *nodes) {
    const struct node *next = debugger->driver.at.node;
    const struct node *local = next && next->graph->name ? graph_find(next->graph, bytes_of(name)).node : NULL;
    if (!local) return;
    const struct node *namesake = graph_node(next->graph, bytes_of(name));
    if (namesake && node_list_has(nodes, namesake)) local = namesake;
    nodes->items[0] = local;
    nodes->count = 1;
}

static size_t count_debugged_runners(const struct debugger *debugger) {
    size_t count = 0;
    for (size_t i = 0; i < session_thread_count(debugger->session); i++)
        count += driver_debugs_thread(&debugger->driver, i);
    return count;
}

const char *debugger_thread_advice(const struct debugger *debugger) {
    return count_debugged_runners(debugger) < session_thread_count(debugger->session)
               ? "; to debug the queue runners too, start with `--thread-filter 'Main|Queue'`"
               : "";
}

bool debugger_may_reach(struct debugger *debugger, const node_list *nodes) {
    const struct driver *driver = &debugger->driver;
    struct job *job = driver_in_run(driver) ? driver_job(driver) : driver_next_job(driver);
    if (count_debugged_runners(debugger) || driver->at.thread != MAIN_THREAD ||
        !status_ok(job_plan(job, debugger->session, debugger->notifier)))
        return true;
    for (size_t i = 0; i < nodes->count; i++) {
        if (plan_includes(job->plan, nodes->items[i])) return true;
    }
    return false;
}
