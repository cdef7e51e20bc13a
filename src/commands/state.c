// Commands about the session's state: its variables, queues and threads.
#include "src/commands/tables.h"

#include "base/number.h"
#include "base/suggest.h"
#include "runtime/checkpoint/save.h"
#include "runtime/kernels/queues/queue.h"
#include "runtime/kernels/queues/usage.h"
#include "runtime/state/variable.h"
#include "src/job/find.h"
#include "src/views/devices_view.h"
#include "src/views/iterators_view.h"
#include "src/views/summary.h"

#include <inttypes.h>

static gdbg_status *info_variables(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    struct debugger *debugger = shell->debugger;
    AUTO_FREE node_list changed = {0};
    if (debugger->stepper.open) TRY(debugger_find_changes(debugger, &changed));
    struct json *json = page_json(page);
    json_open(json, "variables", '[');
    const node_list *nodes = &debugger_model(debugger)->main.nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = nodes->items[i];
        if (!node_is_variable(node) || node->defect) continue;
        gdbg_tensor *value = NULL;
        TRY(debugger_variable_value(debugger, node, &value));
        struct shown_tensor shown = shown_live(debugger, (struct edge){node, 0}, value);
        shown.is_variable = true;
        struct row *row = page_row(page);
        row_add_summary(row, &shown);
        json_open(json, NULL, '{');
        summary_json(json, &shown, (size_t)debugger_setting(debugger, SETTING_PRINT_ELEMENTS));
        if (node_list_has(&changed, node)) {
            row_add(row, STYLE_WARNING, "  changed");
            json_bool(json, "changed", true);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    if (page_row_count(page) == 0) page_say(page, STYLE_PLAIN, "The graph has no variables.");
    return NULL;
}

struct name_args {
    const char *name;
};

static gdbg_status *save(struct shell *shell, const void *args, struct page *page) {
    const char *prefix = ((const struct name_args *)args)->name;
    size_t count = 0;
    if (debugger_model(shell->debugger)->dialect == DIALECT_ONNX)
        return INVALID("an ONNX model has no variables to save; `pt -w FILE TENSOR` saves one tensor");
    TRY(checkpoint_guard_inputs(&shell->debugger->inputs, prefix, INPUT_ANY));
    TRY(checkpoint_save_variables(debugger_model(shell->debugger), session_env(shell->debugger->session)->store, prefix,
                                  &count));
    json_text(page_json(page), "checkpoint", prefix);
    json_uint(page_json(page), "variables", count);
    SCOPED(text) word = {0};
    text_add_shell_word(&word, prefix);
    page_say(page, STYLE_PLAIN, "Saved a checkpoint with %zu variable%s. To start from it: `--checkpoint %s`", count,
             PLURAL(count), text_string(&word));
    return NULL;
}

// Threads

// The main thread comes first.
static size_t thread_at(size_t index) { return index == 0 ? MAIN_THREAD : index - 1; }

static const char *thread_state(const struct debugger *debugger, size_t thread) {
    const struct driver *driver = &debugger->driver;
    if (driver_in_run(driver) && driver->at.thread == thread)
        return driver->phase == PHASE_FAILED ? "failed" : "stopped";
    if (thread != MAIN_THREAD) return thread_state_name(session_thread(debugger->session, thread).state);
    return driver_in_run(driver) && run_position(driver->run) ? "blocked" : "ready";
}

// The node at which a thread waits on `queue`, or NULL.
static const struct node *waiting_node(const struct debugger *debugger, size_t thread, resource_id queue) {
    const char *state = thread_state(debugger, thread);
    bool may_wait = strcmp(state, "blocked") == 0 || strcmp(state, "failed") == 0;
    const struct run *run =
        thread == MAIN_THREAD ? debugger->driver.run : session_thread(debugger->session, thread).run;
    for (size_t i = 0; may_wait && run && i < run_wait_count(run); i++) {
        struct run_wait wait = run_wait_at(run, i);
        if (wait.queue == queue && (i > 0 || wait.node == run_next_node(run))) return wait.node;
    }
    return NULL;
}

static gdbg_status *info_threads(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    const struct debugger *debugger = shell->debugger;
    struct json *json = page_json(page);
    row_add(page_row(page), STYLE_HEADING, "  %-3s %-12s %-9s %8s  %s", "num", "state", "debugged", "runs", "thread");
    json_open(json, "threads", '[');
    for (size_t i = 0; i <= session_thread_count(debugger->session); i++) {
        size_t thread = thread_at(i);
        struct thread_info info = i ? session_thread(debugger->session, thread)
                                    : (struct thread_info){debugger_thread_name(debugger, thread),
                                                           .completed_runs = debugger_run_number(debugger) -
                                                                             driver_in_run(&debugger->driver)};
        bool debugged = driver_debugs_thread(&debugger->driver, thread);
        json_open(json, NULL, '{');
        json_text(json, "name", info.name);
        json_bool(json, "debugged", debugged);
        json_text(json, "state", thread_state(debugger, thread));
        json_uint(json, "runs", info.completed_runs);
        json_text(json, "queue", info.waits_on ? info.waits_on->name : NULL);
        json_text(json, "failure", info.error ? info.error->message : NULL);
        json_close(json, '}');
        struct row *row = page_row(page);
        row_add(row, STYLE_PLAIN, "%c %-3zu %-12s %-9s %8" PRIu64 "  ", thread == debugger->thread ? '*' : ' ', i + 1,
                thread_state(debugger, thread), debugged ? "yes" : "no", info.completed_runs);
        row_add(row, STYLE_NAME, "%s", info.name);
        row_link(row, "thread %zu", i + 1);
        if (info.waits_on) row_add(row, STYLE_QUIET, " waits on %s", info.waits_on->name);
        if (info.error) row_add(row, STYLE_BAD, " %s", info.error->message);
    }
    json_close(json, ']');
    return NULL;
}

static gdbg_status *find_thread(const struct debugger *debugger, const char *name, size_t *out) {
    size_t count = session_thread_count(debugger->session) + 1;
    int64_t number = 0;
    bool numbered = status_ok(number_parse_int(name, 1, (int64_t)count, &number));
    struct suggestions near = {.wanted = bytes_of(name)};
    for (size_t i = 0; i < count; i++) {
        const char *candidate = debugger_thread_name(debugger, thread_at(i));
        if (numbered ? (size_t)number == i + 1 : strcmp(candidate, name) == 0) {
            *out = thread_at(i);
            return NULL;
        }
        suggestions_offer(&near, candidate);
    }
    return suggestions_attach(&near, status_new(GDBG_NOT_FOUND, "there is no thread '%s'; see `info threads`", name));
}

static gdbg_status *choose_thread(struct shell *shell, const void *args, struct page *page) {
    struct debugger *debugger = shell->debugger;
    const char *name = ((const struct name_args *)args)->name;
    size_t thread = debugger->thread;
    if (name) TRY(find_thread(debugger, name, &thread));
    name = debugger_thread_name(debugger, thread);
    if (thread != MAIN_THREAD && !driver_debugs_thread(&debugger->driver, thread)) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "%s runs unwatched; to debug it, start with `--thread-filter 'Main|Queue'`", name);
    }
    debugger->thread = thread;
    json_text(page_json(page), "thread", name);
    row_add(page_row(page), STYLE_PLAIN, "Browsing %s.", name);
    return NULL;
}

// Queues

static void add_elements(const struct debugger *debugger, const struct queue *queue, struct page *page) {
    enum { MOST_SHOWN = 3 };
    struct json *json = page_json(page);
    json_open(json, "first", '[');
    for (size_t element = 0; element < MIN(queue_size(queue), MOST_SHOWN); element++) {
        struct row *row = page_row(page);
        row_add(row, STYLE_QUIET, "  [%zu] ", element);
        json_open(json, NULL, '[');
        for (size_t i = 0; i < queue->spec.component_count; i++) {
            struct shown_tensor shown =
                shown_value((struct edge){0}, queue_component(queue, element, i), debugger_pool(debugger));
            row_add(row, STYLE_QUIET, "%s", i ? ";  " : "");
            row_add_value(row, &shown);
            json_open(json, NULL, '{');
            summary_json(json, &shown, (size_t)debugger_setting(debugger, SETTING_PRINT_ELEMENTS));
            json_close(json, '}');
        }
        json_close(json, ']');
    }
    json_close(json, ']');
    if (queue_size(queue) > MOST_SHOWN) page_say(page, STYLE_QUIET, "  and %zu more", queue_size(queue) - MOST_SHOWN);
}

static void add_waiters(const struct debugger *debugger, resource_id queue, struct page *page) {
    json_open(page_json(page), "waiting", '[');
    for (size_t i = 0; i <= session_thread_count(debugger->session); i++) {
        const struct node *node = waiting_node(debugger, thread_at(i), queue);
        if (!node) continue;
        const char *name = debugger_thread_name(debugger, thread_at(i));
        json_text(page_json(page), NULL, name);
        struct row *row = page_row(page);
        row_add(row, STYLE_WARNING, "  waiting for %s: ", queue_role_of(node) & QUEUE_FILLS ? "room" : "elements");
        row_add(row, STYLE_PLAIN, "%s at ", name);
        row_add_node_name(row, node);
    }
    json_close(page_json(page), ']');
}

static void add_queue(const struct debugger *debugger, const struct node *node, resource_id id, struct page *page) {
    const struct queue *queue = queue_peek(session_env(debugger->session)->store, id);
    struct json *json = page_json(page);
    int64_t capacity = attr_int(node, "capacity"), minimum = attr_int(node, "min_after_dequeue");
    size_t size = queue ? queue_size(queue) : 0;
    json_text(json, "name", node->name);
    json_text(json, "op", node->op->name);
    json_uint(json, "size", size);
    if (capacity >= 0) json_int(json, "capacity", capacity);
    if (minimum) json_int(json, "min_after_dequeue", minimum);
    json_bool(json, "closed", queue && queue->closed);
    struct row *row = page_row(page);
    row_add_node_name(row, node);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    if (capacity >= 0)
        row_add(row, STYLE_PLAIN, "  %zu of %" PRId64, size, capacity);
    else
        row_add(row, STYLE_PLAIN, "  %zu, with no limit", size);
    if (minimum) row_add(row, STYLE_PLAIN, ", min_after_dequeue %" PRId64, minimum);
    if (queue && queue->closed) row_add(row, STYLE_WARNING, ", closed");
    add_waiters(debugger, id, page);
    if (queue) add_elements(debugger, queue, page);
}

static gdbg_status *info_queues(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    const struct debugger *debugger = shell->debugger;
    json_open(page_json(page), "queues", '[');
    for (size_t id = 0; id < debugger_model(debugger)->nodes.count; id++) {
        const struct node *node = debugger_model(debugger)->nodes.items[id];
        if (!node_is_queue(node) || node->defect) continue;
        resource_id slot = 0;
        TRY(queue_slot(session_env(debugger->session), node, &slot));
        json_open(page_json(page), NULL, '{');
        add_queue(debugger, node, slot, page);
        json_close(page_json(page), '}');
    }
    json_close(page_json(page), ']');
    if (page_row_count(page) == 0) page_say(page, STYLE_PLAIN, "The graph has no queues.");
    return NULL;
}

static gdbg_status *info_iterators(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    const struct driver *driver = &shell->debugger->driver;
    return iterators_view(shell->debugger->session, driver_in_run(driver) ? driver_current_run(driver) : NULL, page);
}

static gdbg_status *info_devices(struct shell *shell, const void *args, struct page *page) {
    (void)args;
    return devices_view(shell->debugger->session, page);
}

const struct command state_commands[] = {
    {"info variables", NULL, "Show each variable as it is now.", info_variables, NO_ARGS, "info variables",
     .live = true},
    {"info queues", NULL, "Show each queue: how full it is, who waits on it, and its first elements.", info_queues,
     NO_ARGS, "info queues", .live = true},
    {"info iterators", NULL, "Show each tf.data iterator: its stages, and where each has got to.", info_iterators,
     NO_ARGS, "info iterators",
     "The stages are in the order in which elements pass them, with a second input indented. Each count is of the "
     "stage's present pass. Stages that change no element, such as prefetch, are left out.",
     .live = true},
    {"info threads", NULL, "List the main thread and the queue runners.", info_threads, NO_ARGS, "info threads",
     .live = true},
    {"info devices", NULL, "List the CPU and the GPUs, with how many nodes each runs.", info_devices, NO_ARGS,
     "info devices", "Only --device puts nodes on a GPU."},
    {"thread", NULL, "Browse the tensors of another thread.", choose_thread,
     ARGS(name_args, {"NAME", ARG_THREAD, 0, "A name or number from `info threads`.", .optional = true}),
     "thread MainThread", "A queue runner's tensors are those of all its runs during the main thread's current one.",
     .live = true},
    {"save", NULL, "Write the variables as a checkpoint that TensorFlow can restore.", save,
     ARGS(name_args, {"PREFIX", ARG_PATH, 0, "The files are PREFIX.index and PREFIX.data-00000-of-00001."}),
     "save model.ckpt", .live = true},
    {0},
};
